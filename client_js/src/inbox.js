/** @import {Connection} from "./connection.js" */
/** @import {Http} from "./http.js" */
/** @import {Frame, Platform, RunState} from "./types.js" */
import { path } from "./http.js";
import { backoff } from "./platform.js";
import { Store } from "./store.js";

/**
 * @typedef {object} InboxItem
 * @property {string} run
 * @property {string} session
 * @property {RunState} state
 * @property {string | null} summary
 * @property {boolean} seen
 * @property {number} ended_at
 */

/**
 * @typedef {object} InboxState
 * @property {readonly InboxItem[]} items Newest first.
 * @property {number} unread Also counts items that are not held.
 * @property {boolean} loaded
 * @property {boolean} hasMore
 */

/**
 * The user's results, from all sessions. While it has a listener, it is read anew on each connection.
 * @extends {Store<InboxState>}
 */
export class Inbox extends Store {
  #parts;
  #version = 0;
  /** @type {string | null} */
  #next = null;
  /** @type {Frame[] | null} What came during the read under way, whose reply may be older. */
  #meanwhile = null;
  /** @type {(() => void) | undefined} */
  #stopFollowing;

  /** @param {{connection: Connection, http: Http, platform: Platform}} parts */
  constructor(parts) {
    super({ items: [], unread: 0, loaded: false, hasMore: false });
    this.#parts = parts;
  }

  /** Replaces what is held by the first page. */
  async reload() {
    /** @type {Frame[]} */
    const meanwhile = (this.#meanwhile = []);
    try {
      const { items, unread, version, next } = await this.#parts.http.json("GET", "/v1/inbox");
      if (meanwhile !== this.#meanwhile) return;
      this.#version = version;
      this.#next = next;
      /** @type {InboxState} */
      const read = { items, unread, loaded: true, hasMore: Boolean(next) };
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

  /**
   * @internal
   * @param {Frame} frame
   */
  receive(frame) {
    this.#meanwhile?.push(frame);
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
  #apply(state, { item, unread, version }) {
    if (version <= this.#version) return state;
    this.#version = version;
    const items = merged([...state.items, item]).filter((each) => !(each === item && item.erased));
    return { ...state, items, unread };
  }

  #load(failures = 0) {
    const { connection, platform } = this.#parts;
    this.reload().catch((error) => {
      if (!error.retry || !connection.link || !this.#stopFollowing) return;
      connection.after(() => this.#load(failures + 1), backoff(platform, failures));
    });
  }
}

/**
 * Newest first. Of two items about one run, the later in the list wins.
 * @param {InboxItem[]} items
 */
const merged = (items) =>
  [...new Map(items.map((item) => [item.run, item])).values()].sort((a, b) => b.ended_at - a.ended_at);
