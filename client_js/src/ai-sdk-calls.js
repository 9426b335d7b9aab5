/** @import {Hub} from "./ai-sdk-hub.js" */
/** @import {BrowserCall, RunStatus} from "./ai-sdk-messages.js" */
import { randomId } from "./actions.js";
import { platform } from "./ai-sdk-hub.js";
import { hasCode } from "./errors.js";

/** @typedef {{value: unknown, error?: string}} Result */

/** The hub keeps a claim for ten seconds. */
const CLAIM_EVERY = 2;
const LONGEST_ERROR = 1000;

/** @param {unknown} error */
export const failure = (error) => ({
  value: null,
  error: (String(error instanceof Error ? error.message : (error ?? "")) || "It failed.").slice(
    0,
    LONGEST_ERROR,
  ),
});

/** One run's calls of the page's tools. The run waits for one at a time, and one tab gets each. */
export class BrowserCalls {
  /** Whether this tab has the open call. */
  isOurs = false;
  /** The tab that asked goes first, and then the one that had the last call, which may have run the next with it. */
  goesFirst = false;
  #hub;
  #onTaken;
  #by = randomId();
  /** @type {Map<string, Result>} By call. That of a later call waits for its turn. */
  #results = new Map();
  /** @type {BrowserCall & {run: string} | undefined} */
  #open;
  #cancelTimer = () => {};

  /**
   * @param {Hub<any>} hub
   * @param {(call: BrowserCall) => unknown} onTaken
   */
  constructor(hub, onTaken) {
    this.#hub = hub;
    this.#onTaken = onTaken;
  }

  /** @param {RunStatus | undefined} run */
  follow(run) {
    if (run?.browser_call?.question === this.#open?.question) return;
    this.#cancelTimer();
    this.#open = run?.browser_call && { ...run.browser_call, run: run.id };
    this.isOurs = false;
    this.#cancelTimer = platform.after(() => this.#attend(), this.goesFirst ? 0 : CLAIM_EVERY);
  }

  /**
   * @param {string} call
   * @param {Result} result
   */
  give(call, result) {
    this.#results.set(call, result);
    if (call === this.#open?.call) void this.#attend();
  }

  /** Again and again while the call is open: a claim lapses, and a request may be lost. */
  async #attend() {
    const open = this.#open;
    if (!open) return;
    this.#attendSoon();
    const { run, question, call } = open;
    const result = this.#results.get(call);
    try {
      await this.#hub.tell(run, result ? "answer" : "claim", { question, ...(result ?? { by: this.#by }) });
      if (result || this.isOurs || open !== this.#open) return;
      this.isOurs = this.goesFirst = true;
      Promise.resolve(open)
        .then(this.#onTaken)
        .catch((error) => this.give(call, failure(error)));
    } catch (error) {
      if (hasCode(error, "conflict") && !result && !this.isOurs) this.goesFirst = false;
      const isUnfit =
        error instanceof TypeError || hasCode(error, "too_large") || hasCode(error, "bad_request");
      if (isUnfit && result && !result.error) this.give(call, failure(error));
    } finally {
      // In a hidden tab, timers that set each other are slowed to one a minute, and the claim would lapse.
      if (open === this.#open) this.#attendSoon();
    }
  }

  #attendSoon() {
    this.#cancelTimer();
    this.#cancelTimer = platform.after(() => this.#attend(), CLAIM_EVERY);
  }
}
