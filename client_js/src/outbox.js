/** @import {Connection} from "./connection.js" */
/** @import {Frame, Platform} from "./types.js" */
import { AfterwordError, hasCode } from "./errors.js";
import { backoff } from "./platform.js";

/**
 * Requests that outlast a link. Each is sent again until the hub answers it, and they go one at a time, so
 * that they take effect in order. Every op may be repeated: a submit has its key.
 */
export class Outbox {
  #connection;
  #platform;
  /** @type {{op: string, fields: Frame, resolve: (reply: Frame) => void, reject: (why: unknown) => void}[]} */
  #queue = [];
  #sending = false;
  #failures = 0;

  /**
   * @param {Connection} connection
   * @param {Platform} platform
   */
  constructor(connection, platform) {
    this.#connection = connection;
    this.#platform = platform;
    connection.subscribe(() => this.#pump());
  }

  /**
   * @param {string} op
   * @param {Frame} fields
   * @returns {Promise<Frame>}
   */
  send(op, fields) {
    return new Promise((resolve, reject) => {
      // Copied, so that a repeat is the same request whatever the caller does with its objects meanwhile.
      this.#queue.push({ op, fields: JSON.parse(JSON.stringify(fields)), resolve, reject });
      this.#pump();
    });
  }

  async #pump() {
    const { link, state } = this.#connection;
    if (state.status === "closed") {
      const error = state.error ?? new AfterwordError({ code: "closed", message: "The client is closed." });
      for (const { reject } of this.#queue.splice(0)) reject(error);
    }
    const [next] = this.#queue;
    if (!next || !link || this.#sending) return;
    this.#sending = true;
    try {
      next.resolve(await link.request(next.op, next.fields));
    } catch (error) {
      if (hasCode(error, "unavailable")) {
        if (link !== this.#connection.link) queueMicrotask(() => this.#pump());
        else this.#connection.after(() => this.#pump(), backoff(this.#platform, this.#failures++));
        return;
      }
      next.reject(error);
    } finally {
      this.#sending = false;
    }
    this.#failures = 0;
    this.#queue.shift();
    this.#pump();
  }
}
