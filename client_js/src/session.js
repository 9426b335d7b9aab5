/** @import {Connection} from "./connection.js" */
/** @import {AfterwordError} from "./errors.js" */
/** @import {Http} from "./http.js" */
/** @import {Outbox} from "./outbox.js" */
/** @import {Frame, Link, Platform, Run} from "./types.js" */
import { fold } from "./fold.js";
import { path } from "./http.js";
import { backoff } from "./platform.js";
import { Store } from "./store.js";

/**
 * @typedef {object} Pending A submit whose run has not arrived yet.
 * @property {string} key
 * @property {string} agent
 * @property {unknown} input
 * @property {string} [run] Set once the hub has replied.
 */

/**
 * @typedef {object} SessionState
 * @property {readonly Run[]} runs Oldest first.
 * @property {readonly Pending[]} pending
 * @property {boolean} loaded Whether the first snapshot has come.
 * @property {boolean} hasMore Whether `loadEarlier` would find more.
 * @property {AfterwordError | null} error Why the hub refuses to subscribe.
 */

/** 128 random bits as text. Unlike `crypto.randomUUID`, it also works on pages served over plain HTTP. */
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");

/**
 * The event may overtake the reply, and has no key. A wrong match only shortens `pending` early.
 * @param {Frame} accepted
 * @param {Pending} pending
 */
const announces = (accepted, { run, agent, input = null }) =>
  run
    ? run === accepted.run
    : agent === accepted.agent && JSON.stringify(input) === JSON.stringify(accepted.input);

/**
 * One conversation. It follows the hub's log while it has a listener, and keeps its place in between.
 * @extends {Store<SessionState>}
 */
export class Session extends Store {
  #parts;
  /** @type {{epoch: string, after: number} | null} */
  #cursor = null;
  /** @type {string | undefined} The run before which the next page starts. */
  #earliest;
  #snapshots = 0;
  /** @type {Link | null} The link that was last asked to subscribe. */
  #link = null;
  #subscribing = false;
  #watched = false;
  /** @type {(() => void) | undefined} */
  #stopFollowing;

  /**
   * @param {string} name
   * @param {{connection: Connection, outbox: Outbox, http: Http, platform: Platform}} parts
   */
  constructor(name, parts) {
    super({ runs: [], pending: [], loaded: false, hasMore: false, error: null });
    /** @readonly */
    this.name = name;
    this.#parts = parts;
  }

  /**
   * Asks an agent, and gives the run's id. Offline, it waits; if the reply is lost, it is sent again under
   * the same key. Either way there is one run.
   * @param {string} agent
   * @param {unknown} input
   * @param {{key?: string, locale?: string, detachAfter?: number}} [options]
   * @returns {Promise<string>}
   */
  async submit(agent, input, { key = randomId(), locale, detachAfter } = {}) {
    const others = () => this.state.pending.filter((each) => each.key !== key);
    this.update({ pending: [...others(), { key, agent, input }] });
    try {
      const fields = { session: this.name, agent, input, key, locale, detach_after: detachAfter };
      const { run } = await this.#parts.outbox.send("submit", fields);
      const coming = this.#watched && !this.state.runs.some(({ id }) => id === run);
      const marked = this.state.pending.map((each) => (each.key === key ? { ...each, run } : each));
      this.update({ pending: coming ? marked : others() });
      return run;
    } catch (error) {
      this.update({ pending: others() });
      throw error;
    }
  }

  /** Adds the page of runs before those held. */
  async loadEarlier() {
    if (!this.state.hasMore || !this.#earliest) return;
    const snapshots = this.#snapshots;
    const route = path`/v1/sessions/${this.name}?before=${this.#earliest}`;
    /** @type {{runs: Run[], has_more: boolean}} */
    const page = await this.#parts.http.json("GET", route);
    if (snapshots !== this.#snapshots) return;
    this.#earliest = page.runs[0]?.id;
    const byId = new Map([...page.runs, ...this.state.runs].map((run) => [run.id, run]));
    const runs = [...byId.values()].sort((a, b) => a.created_at - b.created_at);
    this.update({ runs, hasMore: page.has_more });
  }

  /**
   * @internal
   * @param {Frame} frame
   */
  receive(frame) {
    const { runs, pending } = this.state;
    if (frame.type === "snapshot") {
      /** @type {Run[]} */
      const runs = frame.runs;
      this.#cursor = { epoch: frame.epoch, after: frame.seq };
      this.#snapshots++;
      // A snapshot has every unended run, however old, so only an ended one marks where its page starts.
      this.#earliest = (runs.find((run) => run.ended_at !== null) ?? runs.at(-1))?.id;
      const unanswered = pending.filter((each) => !each.run);
      this.update({ runs, pending: unanswered, loaded: true, hasMore: frame.has_more, error: null });
    } else if (this.#cursor && frame.seq === this.#cursor.after + 1) {
      this.#cursor.after++;
      const arrived = frame.type === "run.accepted" && pending.find((each) => announces(frame, each));
      const rest = arrived ? pending.filter((each) => each !== arrived) : pending;
      this.update({ runs: fold(runs, [frame]), pending: rest });
    } else if (this.#cursor && frame.seq > this.#cursor.after && !this.#subscribing) {
      this.#subscribe();
    }
  }

  /**
   * @protected
   * @override
   * @param {boolean} watched
   */
  onWatched(watched) {
    const { connection } = this.#parts;
    this.#watched = watched;
    if (watched) {
      this.#stopFollowing ??= connection.subscribe(() => connection.link === this.#link || this.#subscribe());
      return;
    }
    // React's StrictMode, and any re-render that swaps listeners, leaves and comes back in one step.
    queueMicrotask(() => {
      if (this.#watched) return;
      this.#stopFollowing?.();
      this.#link?.request("unsubscribe", { session: this.name }).catch(() => {});
      this.#stopFollowing = undefined;
      this.#link = null;
    });
  }

  async #subscribe(failures = 0) {
    const { connection, platform } = this.#parts;
    const link = (this.#link = this.#watched ? connection.link : null);
    if (!link) return;
    this.#subscribing = true;
    try {
      await link.request("subscribe", { session: this.name, ...this.#cursor });
      if (this.state.error) this.update({ error: null });
    } catch (thrown) {
      const error = /** @type {AfterwordError} */ (thrown);
      if (link !== this.#link) return;
      if (error.code !== "unavailable") this.update({ error });
      if (error.retry) connection.after(() => this.#subscribe(failures + 1), backoff(platform, failures));
    } finally {
      if (link === this.#link) this.#subscribing = false;
    }
  }
}
