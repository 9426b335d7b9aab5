/** @import {Action} from "./actions.js" */
/** @import {Connection} from "./connection.js" */
/** @import {Http} from "./http.js" */
/** @import {Tokens} from "./tokens.js" */
/** @import {Frame, Link, Platform} from "./types.js" */
import { randomId } from "./actions.js";
import { AfterwordError } from "./errors.js";
import { path } from "./http.js";
import { backoff } from "./platform.js";

/**
 * @typedef {object} Entry
 * @property {Action & Frame} action
 * @property {Promise<Frame>} reply
 * @property {(reply: Frame) => void} resolve
 * @property {(why: unknown) => void} reject
 * @property {string} place By which it sorts after those made before it.
 * @property {string} [name] In storage: the prefix, its place, a dot, and the claims under which it was made.
 */

/**
 * Requests that outlast a link, and with a storage, the tab. Each is sent again until the hub answers it, and
 * they go one at a time, so that they take effect in order. Every op may be repeated, also by another tab:
 * a submit and a steer have their key. A submit that `follows` another's key gets that one's run as its parent.
 */
export class Outbox {
  /** @type {Entry[]} */
  queue = [];
  #connection;
  #http;
  #platform;
  #onQueued;
  #sending = false;
  #failures = 0;
  #lastTime = 0;
  /** @type {Storage | undefined} */
  #storage;
  #prefix = "";
  #claims = "";

  /**
   * @param {Connection} connection
   * @param {Http} http
   * @param {Platform} platform
   * @param {(entry: Entry) => void} onQueued
   */
  constructor(connection, http, platform, onQueued) {
    this.#connection = connection;
    this.#http = http;
    this.#platform = platform;
    this.#onQueued = onQueued;
    connection.subscribe(() => this.#pump());
  }

  /**
   * @param {Action["op"]} op
   * @param {Frame} fields
   */
  async send(op, fields) {
    this.#lastTime = Math.max(this.#lastTime + 1, Date.now());
    // As JSON, so that a repeat is the same request whatever the caller does with its objects meanwhile.
    const json = JSON.stringify({ op, key: randomId(), ...fields });
    const entry = newEntry(json, this.#lastTime + randomId());
    this.queue.push(entry);
    this.#keep(entry);
    this.#onQueued(entry);
    this.#pump();
    return entry.reply;
  }

  /**
   * Takes over what earlier clients of this tenant left under the prefix, and keeps requests there from now on.
   * Call it only before the first link opens.
   * @param {Storage} storage
   * @param {string} prefix
   * @param {string} token
   * @param {Tokens} tokens
   * @param {(error: AfterwordError, action: Action) => void} [onRefused]
   */
  restore(storage, prefix, token, tokens, onRefused) {
    this.#storage = storage;
    this.#prefix = prefix;
    this.#claims = token.split(".")[1];
    for (const entry of this.queue) this.#keep(entry);
    for (const name of Array.from(storage, (_, index) => storage.key(index))) {
      if (!name?.startsWith(prefix) || this.queue.some((entry) => entry.name === name)) continue;
      const place = name.slice(prefix.length);
      if (!tokens.isOfTenant(place)) continue;
      try {
        const entry = newEntry(storage.getItem(name) ?? "", place, name);
        entry.reply.catch(
          (error) => this.#isClosed || entry.action.op === "seen" || onRefused?.(error, entry.action),
        );
        this.queue.push(entry);
      } catch {
        storage.removeItem(name);
      }
    }
    for (const entry of this.queue.sort((a, b) => (a.place < b.place ? -1 : 1))) this.#onQueued(entry);
  }

  get #isClosed() {
    return this.#connection.state.status === "closed";
  }

  /** @param {Entry} entry */
  #keep(entry) {
    try {
      this.#storage?.setItem(
        (entry.name ??= `${this.#prefix}${entry.place}.${this.#claims}`),
        JSON.stringify(entry.action),
      );
    } catch {
      // The storage is full. The request is still sent, for as long as the tab lives.
    }
  }

  /**
   * @param {Link} link
   * @param {Frame} action
   */
  #request(link, { op, ...fields }) {
    const { session, run, body } = fields;
    if (op === "feedback") return this.#http.json("PUT", path`/v1/runs/${run}/feedback`, body);
    if (op === "rename") return this.#http.json("PATCH", path`/v1/sessions/${session}`, body);
    if (op === "delete") return this.#http.json("DELETE", path`/v1/sessions/${session}`);
    delete fields.follows;
    return link.request(op, fields);
  }

  async #pump() {
    const { link, state } = this.#connection;
    if (this.#isClosed) {
      const error = state.error ?? new AfterwordError({ code: "closed", message: "The client is closed." });
      for (const { reject } of this.queue.splice(0)) reject(error);
    }
    const [next] = this.queue;
    if (!next || !link || this.#sending) return;
    this.#sending = true;
    try {
      const reply = await this.#request(link, next.action);
      for (const entry of this.queue) {
        if (entry.action.follows !== next.action.key) continue;
        entry.action.parent = reply.run;
        this.#keep(entry);
      }
      next.resolve(reply);
    } catch (error) {
      if (/** @type {AfterwordError} */ (error).code === "unavailable") {
        if (link !== this.#connection.link) queueMicrotask(() => this.#pump());
        else this.#connection.after(() => this.#pump(), backoff(this.#platform, this.#failures++));
        return;
      }
      next.reject(error);
    } finally {
      this.#sending = false;
    }
    this.#failures = 0;
    this.queue.shift();
    this.#storage?.removeItem(/** @type {string} */ (next.name));
    this.#pump();
  }
}

/**
 * @param {string} json
 * @param {string} place
 * @param {string} [name]
 */
function newEntry(json, place, name) {
  const entry = /** @type {Entry} */ ({ action: { ...JSON.parse(json) }, place, name });
  entry.reply = new Promise((resolve, reject) => Object.assign(entry, { resolve, reject }));
  return entry;
}
