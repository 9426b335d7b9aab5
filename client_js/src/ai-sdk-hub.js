import { asSchema, uiMessageChunkSchema } from "ai";
import { AfterwordError, unavailable } from "./errors.js";
import { path } from "./http.js";
import { backoff, defaultPlatform } from "./platform.js";

/**
 * @template Value
 * @typedef {Value | (() => Value | Promise<Value>)} Source
 */
/**
 * @typedef {object} HubOptions
 * @property {string} api The agent's address, such as "https://hub.example.com/ai-sdk/analyst".
 * @property {string} id The conversation.
 * @property {Source<Record<string, string>>} [headers] Asked for before each request.
 * @property {Source<object>} [body] Sent with each message. The agent gets it as `run.options`.
 * @property {boolean} [approvals] Shows questions of yes or no as tool approvals.
 * @property {string} [sendTo] Your backend's address, if messages have to go through it.
 */

const OPEN_TIMEOUT = 10;
export const platform = defaultPlatform();

/**
 * @template Value
 * @param {Source<Value>} source
 * @returns {Promise<Value>}
 */
export const resolve = async (source) => (source instanceof Function ? source() : source);

/** Version 6 fails on the chunk that takes a draft back, and neither version says which it is. */
const canReset = async () =>
  (await asSchema(uiMessageChunkSchema).validate?.({ type: "reset-step" }))?.success;

/**
 * The hub's routes for one chat.
 * @template {HubOptions} Options
 */
export class Hub {
  #root;
  #chat;

  /** @param {Options} options */
  constructor(options) {
    /** Replaced at each render. */
    this.options = options;
    this.api = options.api.replace(/\/$/, "");
    this.agent = decodeURIComponent(this.api.slice(this.api.lastIndexOf("/") + 1));
    this.#root = this.api.replace(/\/ai-sdk\/[^/]+$/, "");
    this.#chat = this.api + path`/${options.id}`;
  }

  /** For a response that streams an answer. */
  streamHeaders = async () => ({
    "Afterword-Says-Seen": "1",
    "Afterword-Claims": "1",
    ...((await canReset()) && { "Afterword-AI-SDK": "7" }),
    ...(this.options.approvals && { "Afterword-Approvals": "1" }),
    ...(await this.#headers()),
  });

  /** @param {Record<string, string>} query */
  messages(query) {
    return this.#request("GET", `${this.#chat}/messages?${new URLSearchParams(query)}`);
  }

  stop() {
    return this.#request("POST", `${this.#chat}/stop`);
  }

  /**
   * @param {string} run
   * @param {string} action
   * @param {object} [body]
   */
  tell(run, action, body) {
    return this.#request("POST", this.#root + path`/v1/runs/${run}/${action}`, body);
  }

  /**
   * Names each run that changes, or null if any may have. A hidden page doesn't listen: over HTTP/1.1, all of a
   * browser's tabs share six connections.
   * @param {(run: string | null) => void} onChange
   * @param {AbortSignal} signal
   */
  listen(onChange, signal) {
    let failures = 0;
    let hangUp = () => {};
    const connect = () => {
      hangUp();
      if (signal.aborted || globalThis.document?.hidden) return;
      const connection = new AbortController();
      let cancelTimer = () => {};
      /** @param {number} seconds */
      const reconnectIn = (seconds) => {
        cancelTimer();
        if (!connection.signal.aborted) cancelTimer = platform.after(connect, seconds);
      };
      hangUp = () => (connection.abort(), cancelTimer());
      reconnectIn(OPEN_TIMEOUT);
      const retry = () => connection.signal.aborted || reconnectIn(backoff(platform, failures++));
      const hear = (/** @type {string | null} */ run) => ((failures = 0), onChange(run));
      this.#readChanges(connection.signal, hear, reconnectIn).then(retry, retry);
    };
    signal.addEventListener("abort", connect);
    globalThis.document?.addEventListener("visibilitychange", connect, { signal });
    connect();
  }

  /**
   * @param {AbortSignal} signal
   * @param {(run: string | null) => void} onChange
   * @param {(seconds: number) => void} expectMoreWithin
   */
  async #readChanges(signal, onChange, expectMoreWithin) {
    const response = await fetch(`${this.#chat}/changes`, { headers: await this.#headers(), signal });
    if (!response.ok || !response.body) return;
    const heartbeat = Number(response.headers.get("Afterword-Heartbeat")) || 20;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      expectMoreWithin(1.5 * heartbeat + 1);
      const lines = (unfinished + read.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data:")) onChange(JSON.parse(line.slice(5)).run);
    }
  }

  #headers() {
    return resolve(this.options.headers ?? {});
  }

  /**
   * @param {string} method
   * @param {string} url
   * @param {object} [body]
   */
  async #request(method, url, body) {
    const headers = { ...(body && { "Content-Type": "application/json" }), ...(await this.#headers()) };
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => undefined);
    const reply = await response?.json().catch(() => undefined);
    if (response?.ok && reply) return reply;
    throw reply?.error?.code ? new AfterwordError(reply.error) : unavailable();
  }
}
