/** @import {Child, IconName} from "../dom.js" */
import { asText, button, byId, el, icon, toast } from "../dom.js";
import { currentUser } from "./account.js";
import { explain, words } from "./words.js";

const IME_KEY_CODE = 229;

/**
 * A button that is only a picture.
 * @param {IconName} picture
 * @param {string} label
 * @param {() => unknown} action
 */
export function iconButton(picture, label, action) {
  const element = button("quiet", action, icon(picture));
  element.setAttribute("aria-label", (element.title = label));
  return element;
}

/**
 * @param {string} tone
 * @param {IconName} picture
 * @param {Child} title
 * @param {Child[]} text
 */
export const note = (tone, picture, title, ...text) =>
  el(
    "div",
    `note ${tone}`,
    icon(picture),
    el("div", {}, title && el("b", {}, title), el("p", { dir: "auto" }, ...text)),
  );

/** @param {unknown} input */
export const drawAsked = (input) => el("p", { className: "asked", dir: "auto" }, asText(input));

/** The user's own name shows only where the conversation is shared. @param {string | null | undefined} author */
export const drawAuthor = (author) =>
  author && el("p", { className: `author${author === currentUser() ? " own" : ""}`, dir: "auto" }, author);

/**
 * A control that a reader doesn't get.
 * @template {Element} Control
 * @param {Control} control
 */
export function forWriters(control) {
  control.classList.add("writes");
  return control;
}

/** @param {boolean} isConnected */
export const drawSending = (isConnected) =>
  el("p", "sending", isConnected ? words.sending : words.waitingToSend);

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast(words.copied, 1.5);
}

/**
 * A dialog with one field. It doesn't wait for `save`, but comes back, with the text and the reason, if that fails.
 * @param {{title: string, text: string, maxLength: number, ifBlank?: string, problem?: string}} prompt
 * @param {(text: string) => Promise<unknown>} save
 */
export function askForText(prompt, save) {
  const { title, text, maxLength, ifBlank, problem = "" } = prompt;
  const [dialog, field] = [byId("prompt", HTMLDialogElement), byId("prompt-text", HTMLInputElement)];
  byId("prompt-title").textContent = title;
  byId("prompt-problem").textContent = problem;
  byId("prompt-cancel").onclick = () => dialog.close();
  dialog.onsubmit = (event) => {
    event.preventDefault();
    const text = typedIn(field);
    if (!text && ifBlank) return void (byId("prompt-problem").textContent = ifBlank);
    dialog.close();
    save(text).catch((error) => askForText({ ...prompt, text, problem: explain(error) }, save));
  };
  Object.assign(field, { value: text, maxLength });
  dialog.showModal();
  field.select();
}

/** Half an emoji, which a paste can leave, has no JSON form. @param {{value: string}} field */
export const typedIn = ({ value }) => value.trim().replace(/\p{Surrogate}/gu, "\ufffd");

/** A text area's `onkeydown`. A phone has no Shift, so there Enter starts a new line. @param {KeyboardEvent} event */
export function submitOnEnter(event) {
  if (isTouchScreen() && !event.ctrlKey && !event.metaKey) return;
  // Safari ends a composition before the Enter that ended it arrives; only the key code tells.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/** The second click of a double click would repeat the action, or hit whatever has taken the button's place. */
export function ignoreSecondClicks() {
  const ignore = (/** @type {MouseEvent} */ event) => {
    if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button:not(.repeats)"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}

export const isTouchScreen = () => matchMedia("(pointer: coarse)").matches;

/**
 * Calls `draw` whenever a value differs from the last call's.
 * @template {unknown[]} Values
 * @param {(...values: Values) => unknown} draw
 * @returns {(...values: Values) => void}
 */
export function onChange(draw) {
  /** @type {Values | undefined} */
  let last;
  return (...values) => {
    if (last && values.every((value, index) => value === last?.[index])) return;
    last = values;
    draw(...values);
  };
}
