/** @import {QuestionPart} from "./blocks.js" */
/** @import {Field} from "./field.js" */
import { asText, button, el, icon } from "../../dom.js";
import { drawAuthor, drawSending, typedIn } from "../controls.js";
import { words } from "../words.js";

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
  const asked = [el("p", { dir: "auto" }, prompt), details !== null && drawDetails(details)];
  if (state !== "open") {
    typed.rescue(words.replyMoved);
    const outcome = state === "answered" ? [icon("check"), asText(value)] : [icon("close"), words.unanswered];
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
    ? choices.map((choice, index) => button(index ? "" : "primary", () => answer(choice), asText(choice)))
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

/** Any JSON value. An object's fields each get a line. @param {unknown} value */
export function drawDetails(value) {
  const text = (/** @type {unknown} */ it) => (typeof it === "string" ? it : JSON.stringify(it, null, 2));
  if (typeof value !== "object" || !value || Array.isArray(value)) return el("div", "details", text(value));
  const fields = Object.entries(value).flatMap(([name, it]) => [
    el("dt", {}, name),
    el("dd", { dir: "auto" }, text(it)),
  ]);
  return el("dl", "details", ...fields);
}
