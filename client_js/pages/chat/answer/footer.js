/** What follows an ended answer: why it ended as it did, and what can be done with it. */
/** @import {Run} from "../../../src/index.js" */
/** @import {IconName} from "../../dom.js" */
/** @import {Context} from "./context.js" */
import { button, el, fill, icon } from "../../dom.js";
import { askForText, copy, iconButton, note, onChange } from "../controls.js";
import { isOwn } from "../runs.js";
import { channelName, words } from "../words.js";

const LONGEST_COMMENT = 10_000;
/** @type {Partial<Record<Run["state"], [string, IconName]>>} */
const LOOKS = { canceled: ["neutral", "stop"], failed: ["bad", "alert"], timed_out: ["warn", "clock"] };

/** @param {Run} run */
export function drawNotice({
  ended_at,
  detached,
  message,
  state,
  cause,
  error,
  canceled_by,
  partial,
  expired,
}) {
  if (ended_at === null) return detached && note("good", "moon", null, message);
  const why =
    error ??
    (canceled_by
      ? words.stoppedByOperator
      : cause
        ? (words.causes[cause] ?? cause)
        : partial && words.stoppedEarly);
  const text = [why, expired ? words.expired : partial && words.partial].filter(Boolean).join(" ");
  const [tone, picture] = LOOKS[state] ?? (partial ? ["warn", "alert"] : ["neutral", "clock"]);
  return text && note(tone, picture, null, text);
}

export class Footer {
  element = el("div", "after");
  #context;
  #actions = el("div");
  #deliveries = el("div");
  #feedback;

  /**
   * @param {Run} run
   * @param {Context} context
   */
  constructor(run, context) {
    this.#context = context;
    this.#feedback = new Feedback(run.id, context);
    fill(this.element, this.#actions, isOwn(run) && this.#feedback.element, this.#deliveries);
  }

  /**
   * @param {Run} run
   * @param {boolean} isLast
   */
  show(run, isLast) {
    this.element.hidden = run.ended_at === null;
    if (this.element.hidden) return;
    const isCutShort = run.state === "timed_out" || (run.state === "completed" && run.partial);
    this.#run = run;
    this.#showActions(Boolean(run.text), isLast && isCutShort);
    this.#showDeliveries(run.deliveries);
    this.#feedback.show(run.feedback);
  }

  /** @type {Run | undefined} */
  #run;

  #showActions = onChange((/** @type {boolean} */ hasText, /** @type {boolean} */ canGoOn) => {
    const run = /** @type {Run} */ (this.#run);
    const { ask, regenerate } = this.#context.sender;
    const wasAsked = run.input !== null;
    fill(
      this.#actions,
      wasAsked && canGoOn && button("go-on writes", () => ask(run.agent, words.goOnMessage), words.goOn),
      hasText && navigator.clipboard && button("quiet", () => copy(run.text), icon("copy"), words.copy),
      wasAsked && isOwn(run) && button("quiet writes", () => regenerate(run), icon("again"), words.askAgain),
    );
  });

  #showDeliveries = onChange((/** @type {Run["deliveries"]} */ deliveries) => {
    const tags = deliveries.map(
      ({ kind, channel, state }) =>
        kind === "result" &&
        (state === "sent" || state === "failed" || state === "unknown") &&
        el(
          "span",
          `tag ${state === "sent" ? "neutral" : "warn"}`,
          `${channelName(channel)} · ${words.deliveries[state]}`,
        ),
    );
    fill(this.#deliveries, ...tags);
  });
}

/** Thumbs, and a comment. A press shows at once, and is taken back if the hub refuses it. */
class Feedback {
  #save;
  /** @type {Run["feedback"]} */
  #stored = null;
  /** @type {Run["feedback"]} */
  #shown = null;
  #up = iconButton("like", words.good, () => this.#rate(1));
  #down = iconButton("dislike", words.bad, () => this.#rate(-1));
  #comment = button("quiet", () => this.#askForComment(), words.comment);
  element = el("div", "feedback", this.#up, this.#down, this.#comment);

  /**
   * @param {string} run
   * @param {Context} context
   */
  constructor(run, { client }) {
    this.#save = async (/** @type {NonNullable<Run["feedback"]>} */ feedback) => {
      this.#draw(feedback);
      await client.feedback(run, feedback.rating, feedback.comment ?? undefined).catch((error) => {
        this.#draw(this.#stored);
        throw error;
      });
    };
  }

  show = onChange((/** @type {Run["feedback"]} */ feedback) => this.#draw((this.#stored = feedback)));

  /** @param {1 | -1} rating */
  #rate(rating) {
    const isUndone = this.#shown?.rating === rating;
    return this.#save(
      isUndone ? { rating: null, comment: null } : { rating, comment: this.#shown?.comment ?? null },
    );
  }

  #askForComment() {
    const { rating = null, comment } = this.#shown ?? {};
    const prompt = { title: words.comment, text: comment ?? "", maxLength: LONGEST_COMMENT };
    askForText(prompt, (comment) => this.#save({ rating, comment }));
  }

  /** @param {Run["feedback"]} feedback */
  #draw(feedback) {
    this.#shown = feedback;
    this.#up.setAttribute("aria-pressed", String(feedback?.rating === 1));
    this.#down.setAttribute("aria-pressed", String(feedback?.rating === -1));
    this.#comment.hidden = !feedback?.rating;
  }
}
