/** @import {Platform} from "./types.js" */
/** @import {Tokens} from "./tokens.js" */
import { AfterwordError, unavailable } from "./errors.js";

const TIMEOUT = 30;
/** @type {Record<number, string>} Repeating these would hold up the outbox for good. */
const PROXY_REFUSALS = { 403: "bad_request", 405: "bad_request", 413: "too_large" };

/**
 * A template tag that percent-encodes each value.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The hub's routes. Every failure is an AfterwordError. */
export class Http {
  #base;
  #tokens;
  #platform;

  /**
   * @param {string} base
   * @param {Tokens} tokens
   * @param {Platform} platform
   */
  constructor(base, tokens, platform) {
    this.#base = base;
    this.#tokens = tokens;
    this.#platform = platform;
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {unknown} [body]
   * @param {AbortController} [control]
   * @returns {Promise<any>}
   */
  async json(method, route, body, control = new AbortController()) {
    const init = { method, body: JSON.stringify(body), signal: control.signal };
    const cancelTimeout = this.#platform.after(() => control.abort(), TIMEOUT);
    try {
      return await this.read("json", route, init, body ? { "Content-Type": "application/json" } : {});
    } finally {
      cancelTimeout();
    }
  }

  /**
   * A successful response's whole body.
   * @param {"json" | "blob"} kind
   * @param {string} route
   * @param {RequestInit} init
   * @param {Record<string, string>} headers
   * @returns {Promise<any>}
   */
  async read(kind, route, init, headers = {}) {
    const response = await this.open(route, init, headers);
    return response[kind]().catch(() => Promise.reject(unavailable()));
  }

  /**
   * A successful response. A refused token is renewed once.
   * @param {string} route
   * @param {RequestInit} init
   * @param {Record<string, string>} headers
   * @returns {Promise<Response>}
   */
  async open(route, init, headers, mayRenew = this.#tokens.renewable) {
    const Authorization = `Bearer ${await this.#tokens.get()}`;
    const response = await this.#platform
      .fetch(this.#base + route, { ...init, headers: { ...headers, Authorization } })
      .catch(() => Promise.reject(unavailable()));
    if (response.ok) return response;
    const { status } = response;
    const error = (await response.json().catch(() => null))?.error;
    if (status === 401 && mayRenew) {
      this.#tokens.forget();
      return this.open(route, init, headers, false);
    }
    if (error?.code) throw new AfterwordError(error);
    // This is a proxy's answer, and not the hub's.
    const message = `HTTP ${status} from ${this.#base}`;
    const code = PROXY_REFUSALS[status];
    throw code ? new AfterwordError({ code, message }) : unavailable(message);
  }
}
