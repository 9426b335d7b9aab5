/** @import {Connection} from "./connection.js" */
/** @import {AfterwordError} from "./errors.js" */
/** @import {Http} from "./http.js" */
/** @import {Frame, Platform, RunState} from "./types.js" */
import { path } from "./http.js";
import { backoff } from "./platform.js";
import { Store } from "./store.js";

/**
 * @typedef {object} Result
 * @property {undefined} [notice]
 * @property {string} run
 * @property {string} session
 * @property {RunState} state
 * @property {string | null} summary
 * @property {boolean} seen
 * @property {number} ended_at
 */

/**
 * @typedef {object} Notice
 * @property {string} notice
 * @property {undefined} [run]
 * @property {undefined} [session]
 * @property {string} title
 * @property {string} summary Its text.
 * @property {string | null} url
 * @property {boolean} seen
 * @property {number} ended_at
 */

/** @typedef {Result | Notice} InboxItem */

/**
 * @typedef {object} WaitingQuestion
 * @property {string} run
 * @property {string} session
 * @property {string} agent
 * @property {string} question
 * @property {string} prompt
 * @property {number} asked_at
 */

/**
 * @typedef {object} InboxState
 * @property {readonly WaitingQuestion[]} questions Oldest first. `unread` doesn't count them.
 * @property {readonly InboxItem[]} items Newest first.
 * @property {number} unread Also counts items that are not held.
 * @property {boolean} loaded
 * @property {boolean} hasMore
 * @property {AfterwordError | null} error Why it could not be read. With `retry`, the client keeps trying.
 */

/**
 * The user's results, notices and waiting questions, from all sessions. While it has a listener, it is read anew on each connection.
 * @extends {Store<InboxState>}
 */
export class Inbox extends Store {
  #parts;
  #version = 0;
  #questionsVersion = 0;
  /** @type {string | null} */
  #next = null;
  /** @type {Frame[] | null} What came during the read under way, whose reply may be older. */
  #meanwhile = null;
  /** @type {(() => void) | undefined} */
  #stopFollowing;

  /** @param {{connection: Connection, http: Http, platform: Platform}} parts */
  constructor(parts) {
    super({ items: [], questions: [], unread: 0, loaded: false, hasMore: false, error: null });
    this.#parts = parts;
  }

  /** Replaces what is held by the first page. */
  async reload() {
    /** @type {Frame[]} */
    const meanwhile = (this.#meanwhile = []);
    try {
      const page = await this.#parts.http.json("GET", "/v1/inbox");
      const { items, questions = [], unread, version, next } = page;
      if (meanwhile !== this.#meanwhile) return;
      this.#version = version;
      this.#questionsVersion = page.questions_version ?? 0;
      this.#next = next;
      /** @type {InboxState} */
      const read = { items, questions, unread, loaded: true, hasMore: Boolean(next), error: null };
      this.update(
        meanwhile.reduce((/** @type {InboxState} */ state, frame) => this.#apply(state, frame), read),
      );
    } finally {
      if (meanwhile === this.#meanwhile) this.#meanwhile = null;
    }
  }

  /** Adds the next page of older items. */
  async loadMore() {
    const before = this.#next;
    if (!before) return;
    const page = await this.#parts.http.json("GET", path`/v1/inbox?before=${before}`);
    if (before !== this.#next) return;
    this.#next = page.next;
    this.update({ items: merged([...page.items, ...this.state.items]), hasMore: Boolean(page.next) });
  }

  /** @param {string} notice */
  async markRead(notice) {
    await this.#parts.http.json("POST", path`/v1/notices/${notice}/seen`);
  }

  /** Says `seen` for all that the inbox has had so far, also beyond the pages that are held. */
  async markAllRead() {
    if (!this.state.loaded) await this.reload();
    await this.#parts.http.json("POST", "/v1/inbox/seen", { version: this.#version });
    // Frames mark the items, but one for an item of a later page would leave a gap in the list.
    await this.reload();
  }

  /**
   * @internal
   * @param {Frame} frame
   */
  receive(frame) {
    this.#meanwhile?.push(frame);
    if (frame.type === "questions") return this.update(this.#apply(this.state, frame));
    if (frame.version <= this.#version) return;
    this.update(this.#apply(this.state, frame));
    // Frames aren't numbered. A count that the items can't explain is the sign of a missed one.
    const { items, unread, hasMore } = this.state;
    const held = items.filter((item) => !item.seen).length;
    if (this.#stopFollowing && !this.#meanwhile && (hasMore ? held > unread : held !== unread)) this.#load();
  }

  /**
   * @protected
   * @override
   * @param {boolean} watched
   */
  onWatched(watched) {
    this.#stopFollowing?.();
    this.#stopFollowing = watched
      ? this.#parts.connection.subscribe(({ status }) => status === "open" && this.#load())
      : undefined;
  }

  /**
   * @param {InboxState} state
   * @param {Frame} frame
   */
  #apply(state, { item, questions, unread, version }) {
    if (questions) {
      // Its version is the time, which two changes may share.
      if (version < this.#questionsVersion) return state;
      this.#questionsVersion = version;
      return { ...state, questions };
    }
    if (version <= this.#version) return state;
    this.#version = version;
    const items = merged([...state.items, item]).filter((each) => !(each === item && item.erased));
    return { ...state, items, unread };
  }

  #load(failures = 0) {
    const { connection, platform } = this.#parts;
    this.reload().catch((error) => {
      this.update({ error });
      if (!error.retry || !connection.link || !this.#stopFollowing) return;
      connection.after(() => this.#load(failures + 1), backoff(platform, failures));
    });
  }
}

/**
 * Newest first. Of two items about one thing, the later in the list wins.
 * @param {InboxItem[]} items
 */
const merged = (items) =>
  [...new Map(items.map((item) => [item.notice ?? item.run, item])).values()].sort(
    (a, b) => b.ended_at - a.ended_at,
  );
