/** @import {Run} from "../../../src/index.js" */
/** @import {Child} from "../../dom.js" */
/** @import {Block} from "./blocks.js" */
/** @import {Action, Context} from "./context.js" */
import { el, fill } from "../../dom.js";
import { note, onChange } from "../controls.js";
import { isAsleep, stateOf, statusOf } from "../runs.js";
import { when, words } from "../words.js";
import { blocksOf } from "./blocks.js";
import { drawNotice, Footer } from "./footer.js";
import { Parts } from "./parts.js";
import { Request } from "./request.js";
import { Work } from "./work.js";

/** A shorter wait is not worth a time of day. */
const LONG_RUN = 30;

/** One question and its answer. Each piece is drawn again only when what it shows has changed. */
export class Exchange {
  #context;
  #request;
  #work;
  #parts;
  #footer;
  #acknowledgement = el("p", "muted");
  #expectation = el("p", "muted expected");
  #preview = el("div");
  #notice = el("div");
  #reply;
  /** @type {Run | undefined} */
  #run;
  #overdue = 0;
  /** @type {(() => void) | undefined} */
  #stopAwaitingLook;

  /**
   * @param {Run} run
   * @param {Context} context
   */
  constructor(run, context) {
    this.#context = context;
    this.#request = new Request(run, context);
    this.#work = new Work(run);
    this.#parts = new Parts(context);
    this.#footer = new Footer(run, context);
    const picture = el("img", { src: "static/pages/icon.svg", alt: "", width: 20, height: 20 });
    const via = run.via && el("span", "tag neutral", words.via[run.via]);
    const byline = el(
      "p",
      "byline",
      picture,
      el("b", {}, run.agent),
      el("time", {}, when(run.created_at)),
      via,
    );
    const before = [byline, this.#acknowledgement, this.#work.element, this.#preview];
    const after = [this.#notice, this.#expectation, this.#footer.element];
    this.#reply = el("div", "reply", ...before, this.#parts.element, ...after);
    this.element = el(
      "article",
      { className: "exchange", "data-run": run.id },
      this.#request.element,
      this.#reply,
    );
  }

  /**
   * @param {Run} run
   * @param {{isLast: boolean, isConnected: boolean}} situation
   */
  show(run, { isLast, isConnected }) {
    const { session } = this.#context;
    this.#request.show(run, session.versions(run.id));
    this.#showReply(run, session.state.actions, isLast, isConnected);
  }

  /** Another version has taken its place. */
  leaveBranch() {
    this.#request.leaveBranch();
    this.close();
  }

  close() {
    clearTimeout(this.#overdue);
    this.#stopAwaitingLook?.();
  }

  /** @type {(run: Run, actions: readonly Action[], isLast: boolean, isConnected: boolean) => void} */
  #showReply = onChange((run, allActions, isLast, isConnected) => {
    const [before, ended] = [this.#run, run.ended_at !== null];
    this.#run = run;
    const changed = (/** @type {(keyof Run)[]} */ ...fields) =>
      fields.some((name) => run[name] !== before?.[name]);
    const actions = allActions.filter((action) => action.run === run.id);

    /** @type {Block[]} */
    const blocks = run.expired ? [{ kind: "text", text: run.summary ?? "" }] : blocksOf(run, actions);
    // The calls that come before all else belong with the progress.
    this.#work.show(run, blocks[0]?.kind === "calls" ? blocks[0].items : []);
    this.#parts.show(blocks.slice(blocks[0]?.kind === "calls" ? 1 : 0), { run, actions, isConnected });
    this.#footer.show(run, isLast);

    if (changed("state", "question")) {
      this.element.dataset.state = stateOf(run);
      this.#parts.element.setAttribute("aria-busy", String(stateOf(run) === "running"));
    }
    // "Working on it" is untrue of a run that waits, or that has said that it is in line.
    const isIdle = stateOf(run) === "waiting" || (run.state === "queued" && run.progress !== null);
    this.#acknowledge(!ended && !run.detached && !isIdle && run.message);
    if (changed("message", "state", "detached", "preview", "expired") || !run.text !== !before?.text) {
      const label = ended ? words.onlyQuickAnswer : words.quickAnswer;
      fill(this.#preview, !run.text && run.preview && note("neutral", "bolt", label, run.preview));
      fill(this.#notice, drawNotice(run));
    }
    if (changed("state", "expected_at", "wakes_at")) this.#expect(run);
    if (ended && !run.seen)
      this.#stopAwaitingLook ??= this.#context.client.seenWhenShown(run.id, this.#reply);
  });

  #acknowledge = onChange((/** @type {Child} */ message) => fill(this.#acknowledgement, message));

  /** @param {Run} run */
  #expect(run) {
    const { state, expected_at, created_at } = run;
    clearTimeout(this.#overdue);
    if (isAsleep(run)) return void fill(this.#expectation, statusOf(run));
    if (state !== "running" || !expected_at || expected_at - created_at < LONG_RUN)
      return void fill(this.#expectation);
    const left = 1000 * expected_at - Date.now();
    // The time is shown to the minute, and "by" must hold, so it is rounded up.
    fill(
      this.#expectation,
      left > 0 ? words.usuallyBy(when(Math.ceil(expected_at / 60) * 60)) : words.longerThanUsual,
    );
    if (left > 0) this.#overdue = setTimeout(() => this.#expect(run), Math.min(left, 3_600_000));
  }
}
