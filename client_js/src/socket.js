/** @import {Codec, Frame, Link, LinkListener, Platform} from "./types.js" */
import { AfterwordError, unavailable } from "./errors.js";

export const BROKEN = 1006;
export const RESTARTING = 4000;
export const TOKEN_EXPIRED = 4001;
export const SILENT = 4099;
const TOO_LARGE = 1009;
const OPEN_TIMEOUT = 5;

/** @implements {Link} */
export class SocketLink {
  transport = /** @type {const} */ ("websocket");
  /** How many checks a ping may stay unanswered for. A large snapshot on a slow network needs more. */
  patience = 1;
  #socket;
  #platform;
  #listener;
  #codec;
  /** @type {Map<number, {resolve: (reply: Frame) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  #lastId = 0;
  #closed = false;
  #checkEvery = OPEN_TIMEOUT;
  #quietChecks = 0;
  #cancelCheck;
  #onEnd = () => {};
  /** @type {Promise<void>} */
  ended = new Promise((resolve) => (this.#onEnd = resolve));
  /** @type {number | undefined} The close code, unless this side ended the link. */
  code;

  /**
   * @param {string} base
   * @param {Platform} platform
   * @param {LinkListener} listener
   * @param {Codec} [codec]
   */
  constructor(base, platform, listener, codec) {
    if (!platform.WebSocket) throw unavailable();
    this.#platform = platform;
    this.#listener = listener;
    this.#codec = codec;
    const url = `${base.replace(/^http/, "ws")}/v1/ws`;
    const socket = new platform.WebSocket(url, `afterword.v1.${codec ? "msgpack" : "json"}`);
    this.#socket = socket;
    /** @type {Promise<unknown>} Rejects if the upgrade fails. */
    this.opened = new Promise((resolve, reject) => this.#waiting.set(0, { resolve, reject }));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#receive({ id: 0, ok: true });
    socket.onerror = () => {}; // `close` follows; without a handler, `ws` would throw
    socket.onclose = (/** @type {{code: number}} */ { code }) => this.#lose(code);
    socket.onmessage = (/** @type {{data: string | ArrayBuffer}} */ { data }) => this.#read(data);
    this.#cancelCheck = platform.after(() => this.#lose(BROKEN), OPEN_TIMEOUT);
  }

  /**
   * @param {string} op
   * @param {Frame} [fields]
   * @returns {Promise<Frame>}
   */
  async request(op, fields) {
    if (this.#closed) throw unavailable();
    const frame = { ...fields, id: ++this.#lastId, op };
    this.#socket.send(this.#codec ? this.#codec.encode(frame) : JSON.stringify(frame));
    /** @type {Frame} */
    const reply = await new Promise((resolve, reject) => this.#waiting.set(frame.id, { resolve, reject }));
    if (op === "hello" && !this.#closed) {
      this.#checkEvery = Math.max(1, reply.heartbeat / 3);
      this.#checkLater();
    }
    return reply;
  }

  probe() {
    this.#quietChecks = this.patience + 1;
    this.#ping();
    this.#checkLater(Math.min(3, this.#checkEvery));
  }

  close = () => {
    this.#closed = true;
    this.#cancelCheck();
    this.#socket.close();
    for (const { reject } of this.#waiting.values()) reject(unavailable());
    this.#waiting.clear();
    this.#onEnd();
  };

  /** @param {string | ArrayBuffer} data */
  #read(data) {
    let frame;
    try {
      frame = typeof data === "string" ? JSON.parse(data) : this.#codec?.decode(new Uint8Array(data));
    } catch {
      return this.#lose(BROKEN);
    }
    this.#receive(frame);
  }

  /** @param {Frame} frame */
  #receive(frame) {
    if (this.#closed) return;
    this.#quietChecks = 0;
    if (frame.id === 0) this.#checkLater();
    if (frame.type) return this.#listener.onFrame(frame);
    // A request that the hub couldn't parse is refused without its id. Replies come in order.
    const id = frame.id ?? this.#waiting.keys().next().value;
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (frame.ok) waiting?.resolve(frame);
    else waiting?.reject(new AfterwordError(frame.error));
  }

  /** Browsers don't show the hub's own pings, so a quiet link is asked. */
  #checkLater(seconds = this.#checkEvery) {
    this.#cancelCheck();
    this.#cancelCheck = this.#platform.after(() => {
      if (++this.#quietChecks > this.patience + 1) return this.#lose(SILENT);
      if (this.#quietChecks === 2) this.#ping();
      this.#checkLater();
    }, seconds);
  }

  #ping() {
    this.request("ping").catch(() => {});
  }

  /** @param {number} code */
  #lose(code) {
    if (this.#closed) return;
    if (code === TOO_LARGE) {
      const error = new AfterwordError({ code: "too_large", message: "The request is too large." });
      this.#waiting.values().next().value?.reject(error);
    }
    this.code = code;
    this.close();
    this.#listener.onLost(this, code);
  }
}
