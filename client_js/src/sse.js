/** @import {Http} from "./http.js" */
/** @import {Frame, Link, LinkListener, Platform} from "./types.js" */
import { unavailable } from "./errors.js";
import { path } from "./http.js";
import { BROKEN } from "./socket.js";

const OPEN_TIMEOUT = 10;

/**
 * The socket's ops over plain HTTP, with an event stream for each subscription.
 * @implements {Link}
 */
export class SseLink {
  transport = /** @type {const} */ ("sse");
  #http;
  #platform;
  #listener;
  /** @type {Map<string | symbol, AbortController>} Streams by session, and other requests by a symbol. */
  #open = new Map();
  #closed = false;

  /**
   * @param {Http} http
   * @param {Platform} platform
   * @param {LinkListener} listener
   */
  constructor(http, platform, listener) {
    this.#http = http;
    this.#platform = platform;
    this.#listener = listener;
  }

  /**
   * @param {string} op
   * @param {Frame} [fields]
   * @returns {Promise<Frame>}
   */
  async request(op, { session, run, ...rest } = {}) {
    if (this.#closed) throw unavailable();
    switch (op) {
      case "hello": {
        // The browser may send this down a kept-alive connection that died with the socket.
        const cancelTimeout = this.#platform.after(this.close, OPEN_TIMEOUT);
        return this.#call("GET", "/v1/agents").finally(cancelTimeout);
      }
      case "subscribe":
        return this.#subscribe(session, rest.epoch ? { "Last-Event-ID": `${rest.epoch}:${rest.after}` } : {});
      case "unsubscribe":
        this.#abort(session);
        return {};
      case "submit":
        return { run: (await this.#call("POST", path`/v1/sessions/${session}/runs`, rest)).id };
      default:
        return this.#call("POST", path`/v1/runs/${run}/${op}`, rest);
    }
  }

  /** A stream can't be asked whether it is alive, but resuming it is cheap. */
  probe() {
    this.#lose();
  }

  close = () => {
    this.#closed = true;
    for (const key of this.#open.keys()) this.#abort(key);
  };

  /**
   * @param {string} method
   * @param {string} route
   * @param {Frame} [body]
   */
  #call(method, route, body) {
    const key = Symbol();
    return this.#http.json(method, route, body, this.#begin(key)).finally(() => this.#open.delete(key));
  }

  /**
   * @param {string} session
   * @param {Record<string, string>} headers
   */
  async #subscribe(session, headers) {
    const { signal } = this.#begin(session);
    const lose = () => signal.aborted || this.#lose();
    const cancelTimeout = this.#platform.after(lose, OPEN_TIMEOUT);
    const opening = this.#http.open(path`/v1/sessions/${session}/events`, { signal }, headers);
    this.#read(await opening.finally(cancelTimeout), signal, lose).then(lose, lose);
    return {};
  }

  /**
   * @param {Response} response
   * @param {AbortSignal} signal
   * @param {() => void} onSilence
   */
  async #read(response, signal, onSilence) {
    const heartbeat = Number(response.headers.get("Afterword-Heartbeat")) || 20;
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    while (reader) {
      const cancelTimeout = this.#platform.after(onSilence, 1.5 * heartbeat + 1);
      const { done, value } = await reader.read().finally(cancelTimeout);
      if (done) return;
      const lines = value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("data:") && !signal.aborted) this.#listener.onFrame(JSON.parse(line.slice(5)));
      }
    }
  }

  /** @param {string | symbol} key */
  #begin(key) {
    this.#abort(key);
    const control = new AbortController();
    this.#open.set(key, control);
    return control;
  }

  /** @param {string | symbol} key */
  #abort(key) {
    this.#open.get(key)?.abort();
    this.#open.delete(key);
  }

  #lose() {
    if (this.#closed) return;
    this.close();
    this.#listener.onLost(this, BROKEN);
  }
}
