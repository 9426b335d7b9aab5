/** @import {QuestionPart} from "./blocks.js" */
/** @import {Field} from "./field.js" */
import { button, el, icon } from "../../dom.js";
import { drawAuthor, drawSending, typedIn } from "../controls.js";
import { choiceLabel, words } from "../words.js";

const DEEPEST = 6;

/**
 * An agent's question: open, or with what became of it.
 * @param {QuestionPart & {isConnected?: boolean, waitsFor?: string}} question `isConnected` is there while the
 *   answer is on its way, and `waitsFor` if it is another member's to answer.
 * @param {Field} typed
 * @param {(value: unknown, text?: string) => void} answer
 */
export function drawQuestion(
  { author, prompt, choices, details, state, value, isConnected, waitsFor },
  typed,
  answer,
) {
  const asked = [el("p", { dir: "auto" }, prompt), details !== null && drawDetails(details, DEEPEST)];
  if (state !== "open") {
    typed.rescue(words.replyMoved);
    const outcome =
      state === "answered" ? [icon("check"), choiceLabel(value)] : [icon("close"), words.unanswered];
    const sending = isConnected !== undefined && drawSending(isConnected);
    return el(
      "div",
      `question closed ${state}`,
      ...asked,
      el("div", "outcome", el("b", {}, ...outcome), drawAuthor(author), sending),
    );
  }
  if (waitsFor) return el("div", "question closed", ...asked, el("p", "muted", words.waitingFor(waitsFor)));
  const field = el("input", { required: true, dir: "auto", "aria-label": words.yourAnswer });
  typed.bind(field);
  const controls = choices?.length
    ? choices.map((choice, index) =>
        button(index ? "" : "primary", () => answer(choice), choiceLabel(choice)),
      )
    : [field, el("button", "primary", words.reply)];
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    typed.forget();
    answer(typedIn(field), typedIn(field));
  };
  const heading = el("b", "writes", words.needsAnswer);
  return el(
    "form",
    { className: "question", onsubmit },
    heading,
    ...asked,
    el("div", "buttons writes", ...controls),
  );
}

/**
 * Any JSON value, as names beside their values. What lies below `depth` stays JSON, as does a list on that level.
 * @param {unknown} value
 * @returns {HTMLElement}
 */
export function drawDetails(value, depth = 1) {
  const entries = value && typeof value === "object" && depth ? Object.entries(value) : [];
  if (!entries.length || (Array.isArray(value) && depth === 1)) {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return el("div", { className: "details", dir: "auto" }, text);
  }
  const inner = (/** @type {unknown} */ it) => drawDetails(it, depth - 1);
  if (Array.isArray(value)) return el("ol", "details", ...value.map((it) => el("li", {}, inner(it))));
  return el(
    "dl",
    "details",
    ...entries.flatMap(([name, it]) => [el("dt", {}, name), el("dd", {}, inner(it))]),
  );
}
