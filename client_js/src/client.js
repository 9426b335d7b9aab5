/** @import {Action} from "./actions.js" */
/** @import {ConnectionState} from "./connection.js" */
/** @import {Push} from "./push.js" */
/** @import {Store} from "./store.js" */
/** @import {TokenSource} from "./tokens.js" */
/** @import {Codec, FileEntry, Frame, Platform} from "./types.js" */
import { isSame } from "./actions.js";
import { Connection } from "./connection.js";
import { AfterwordError } from "./errors.js";
import { Http, path } from "./http.js";
import { Inbox } from "./inbox.js";
import { Outbox } from "./outbox.js";
import { defaultPlatform } from "./platform.js";
import { whenLookedAt } from "./seen.js";
import { Session } from "./session.js";
import { Listeners } from "./store.js";
import { claims, Tokens } from "./tokens.js";

/**
 * @typedef {object} Options
 * @property {Codec} [codec] Speak MessagePack on the socket.
 * @property {"websocket" | "sse"} [transport] Use only this one.
 * @property {string | ServiceWorkerRegistration} [pushWorker] Where your site serves `push-worker.js`, or the
 *   registration of your own worker that imports it.
 * @property {Storage} [storage] With `localStorage`, what hasn't reached the hub when the tab closes is sent by
 *   this user's next client.
 * @property {(error: AfterwordError, action: Action) => void} [onRefused] Hears when the hub refuses one of those.
 * @property {Partial<Platform>} [platform] Stand-ins for the socket, `fetch`, timers and randomness.
 */

/**
 * @typedef {object} SessionEntry
 * @property {string} session
 * @property {string} title
 * @property {number} updated_at
 * @property {"owner" | "writer" | "reader"} role
 * @property {{run: string, snippet: string} | null} [match] In a search. It is null if only the title matched.
 */

/**
 * @typedef {object} SessionList
 * @property {SessionEntry[]} sessions The most recently used first.
 * @property {string | null} next The `before` of the next page.
 */

/**
 * @typedef {object} SessionChange
 * @property {string} session
 * @property {boolean} [gone] The user no longer has it.
 */

/**
 * Starts connecting, and keeps at it until `close`.
 * @param {string | URL} url The hub's address. In a page it may be relative.
 * @param {TokenSource} token A token, or a function that gives a fresh one.
 * @param {Options} [options]
 */
export const connect = (url, token, options) => new Client(url, token, options);

/** `cancel`, `detach`, `answer`, `seen` and `feedback` wait while the hub is away, and take effect in order. */
export class Client {
  #parts;
  /** @type {() => Promise<Push>} Its code is fetched on first use. */
  #push;
  /** @type {Listeners<any>} */
  #changes = new Listeners();
  /** @type {Map<string, WeakRef<Session>>} The connection holds on to those that have a listener. */
  #sessions = new Map();

  /**
   * @param {string | URL} url
   * @param {TokenSource} token
   * @param {Options} [options]
   */
  constructor(url, token, { codec, transport, pushWorker, storage, onRefused, platform: standIns } = {}) {
    const { origin, pathname } = new URL(url, globalThis.location?.href);
    if (!/^(http|ws)/.test(origin)) throw new TypeError(`${url} must start with http:// or https://`);
    const base = origin.replace(/^ws/, "http") + pathname.replace(/(\/v1\/ws)?\/*$/, "");
    const platform = { ...defaultPlatform(), ...standIns };
    const tokens = new Tokens(token, (first) => {
      const prefix = `afterword.outbox.${JSON.stringify([base, claims(first).sub])}`;
      if (storage && first) outbox.restore(storage, prefix, first, tokens, onRefused);
    });
    const http = new Http(base, tokens, platform);
    const onFrame = (/** @type {Frame} */ frame) => {
      if (frame.type === "sessions") this.#changes.tell(frame);
      else if (frame.type === "inbox" || frame.type === "questions") this.inbox.receive(frame);
      else this.#sessions.get(frame.session)?.deref()?.receive(frame);
    };
    const connection = new Connection({ base, tokens, http, platform, codec, transport, onFrame });
    const outbox = new Outbox(connection, http, platform, (entry) => {
      for (const session of this.#sessions.values()) session.deref()?.track(entry);
    });
    this.#parts = { connection, http, platform, outbox };
    this.#push = async () => new (await import("./push.js")).Push(http, base, pushWorker);
    /** @readonly @type {Store<ConnectionState>} */
    this.connection = connection;
    /** @readonly @type {Inbox} */
    this.inbox = new Inbox(this.#parts);
  }

  /**
   * The same object for the same name. Nothing is sent until it has a listener or submits.
   * @param {string} name
   */
  session(name) {
    if (!name || name === "." || name === "..") {
      throw new AfterwordError({ code: "bad_request", message: 'A session needs a name, not "." or "..".' });
    }
    const session = this.#sessions.get(name)?.deref() ?? new Session(name, this.#parts);
    this.#sessions.set(name, new WeakRef(session));
    return session;
  }

  /** @param {string} run */
  async cancel(run) {
    await this.#parts.outbox.send("cancel", { run });
  }

  /** @param {string} run */
  async detach(run) {
    await this.#parts.outbox.send("detach", { run });
  }

  /**
   * The first answer wins, so another one is a `conflict` even while the first is still waiting to be sent.
   * @param {string} run
   * @param {string} question
   * @param {unknown} value
   * @param {Frame} [fields] The op's other fields, which the result of a browser tool has.
   */
  async answer(run, question, value, fields) {
    const first = this.#parts.outbox.queue.find(
      ({ action }) => action.run === run && action.question === question,
    );
    if (first && !isSame(first.action.value, value)) {
      throw new AfterwordError({ code: "conflict", message: "The question has been answered already." });
    }
    await this.#parts.outbox.send("answer", { ...fields, run, question, value });
  }

  /** @param {string} run */
  async seen(run) {
    await this.#parts.outbox.send("seen", { run });
  }

  /**
   * Says `seen` for an ended run once its element is on screen in a visible, focused tab.
   * Returns how to stop waiting.
   * @param {string} run
   * @param {Element} element
   */
  seenWhenShown(run, element) {
    // If it is refused, the run is gone or the client is closed, and there is nobody to tell.
    return whenLookedAt(element, () => this.seen(run).catch(() => {}));
  }

  /**
   * A page of the user's sessions; with `q`, of those that have its words.
   * @param {{q?: string, before?: string | null}} [query]
   * @returns {Promise<SessionList>}
   */
  sessions({ q, before } = {}) {
    return this.http("GET", path`/v1/sessions?q=${q ?? ""}&before=${before ?? ""}`);
  }

  /**
   * Hears when a session is renamed, deleted or shared, on any device. Returns how to stop.
   * @param {(change: SessionChange) => void} listener
   * @returns {() => void}
   */
  onSessionChange(listener) {
    return this.#changes.add(listener);
  }

  /**
   * @param {string} run
   * @param {1 | -1 | null} rating
   * @param {string} [comment]
   */
  async feedback(run, rating, comment) {
    await this.#parts.outbox.send("feedback", { run, body: { rating, comment } });
  }

  /**
   * Stores a file for a submit's `files`. It takes as long as it takes, unless `signal` ends it.
   * @param {Blob & {name?: string}} file
   * @param {{name?: string, signal?: AbortSignal}} [options]
   * @returns {Promise<FileEntry>}
   */
  upload(file, { name = file.name ?? "file", signal } = {}) {
    return this.#parts.http.read("json", path`/v1/files?name=${name}`, {
      method: "POST",
      body: file,
      signal,
    });
  }

  /**
   * @param {string} file
   * @returns {Promise<Blob>}
   */
  download(file) {
    return this.#parts.http.read("blob", path`/v1/files/${file}`, {});
  }

  /** Whether this browser gets the user's notifications by Web Push. */
  async pushState() {
    return (await this.#push()).state();
  }

  /** Asks for permission and subscribes this browser. Call it from a click. */
  async enablePush() {
    return (await this.#push()).enable();
  }

  /** Call it when the user signs out, before their token goes. */
  async disablePush() {
    return (await this.#push()).disable();
  }

  /**
   * Any of the hub's HTTP routes, with the current token. It is not repeated if it fails.
   * @param {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} method
   * @param {string} route
   * @param {unknown} [body]
   * @returns {Promise<any>}
   */
  http(method, route, body) {
    return this.#parts.http.json(method, route, body);
  }

  /** Requests that are still waiting are rejected, but stay in `storage`. Runs go on. */
  close() {
    this.#parts.connection.close();
  }
}
