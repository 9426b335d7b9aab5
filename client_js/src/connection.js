/** @import {Http} from "./http.js" */
/** @import {Tokens} from "./tokens.js" */
/** @import {Codec, Frame, Link, LinkListener, Platform} from "./types.js" */
import { AfterwordError, unavailable } from "./errors.js";
import { backoff } from "./platform.js";
import { RESTARTING, SILENT, SocketLink, TOKEN_EXPIRED } from "./socket.js";
import { SseLink } from "./sse.js";
import { Store } from "./store.js";
import { claims } from "./tokens.js";

/**
 * @typedef {object} ConnectionState
 * @property {"connecting" | "open" | "reconnecting" | "closed"} status `closed` is final.
 * @property {"websocket" | "sse" | null} transport
 * @property {AfterwordError | null} error Why the last attempt failed, or why the hub refused for good.
 */

/**
 * @typedef {object} Setup
 * @property {string} base
 * @property {Tokens} tokens
 * @property {Http} http
 * @property {Platform} platform
 * @property {Codec} [codec]
 * @property {"websocket" | "sse"} [transport]
 * @property {(frame: Frame) => void} onFrame
 */

const STABLE_AFTER = 5;
const ATTEMPT_TIMEOUT = 30;

/**
 * Keeps one link open. Each `#restart` begins a new round, and whatever an earlier round still had under
 * way is dropped when it finishes.
 * @extends {Store<ConnectionState>}
 */
export class Connection extends Store {
  /** @type {Link | null} The open link. */
  link = null;
  #setup;
  /** @type {Set<() => void>} How to undo each timer and link of this round. */
  #round = new Set();
  #failures = 0;
  #silences = 0;
  #openedAt = 0;
  #stopWaking;

  /** @type {LinkListener} */
  #listener = {
    onFrame: (frame) => {
      this.#silences = 0;
      this.#setup.onFrame(frame);
    },
    onLost: (link, code) => {
      if (link !== this.link) return;
      if (this.#setup.platform.now() - this.#openedAt >= STABLE_AFTER) this.#failures = 0;
      if (code === SILENT) this.#silences++;
      // All of a hub's clients are told at once, so they spread over two seconds.
      if (code === RESTARTING) this.#failures = Math.max(2, this.#failures);
      this.#fail(unavailable("The connection was lost."), code);
    },
  };

  /** @param {Setup} setup */
  constructor(setup) {
    super({ status: "connecting", transport: null, error: null });
    this.#setup = setup;
    this.#stopWaking = setup.platform.onWake(() => {
      this.#failures = 0;
      if (this.link) this.link.probe();
      else if (this.state.status === "reconnecting") this.#connect();
    });
    this.#connect();
  }

  /** @param {AfterwordError | null} error */
  close(error = null) {
    if (this.state.status === "closed") return;
    this.#restart();
    this.#stopWaking();
    this.update({ status: "closed", transport: null, error });
  }

  /**
   * A timer that ends with the current link, or with the current wait for one.
   * @param {() => void} action
   * @param {number} seconds
   */
  after(action, seconds) {
    const cancel = this.#setup.platform.after(() => {
      this.#round.delete(cancel);
      action();
    }, seconds);
    this.#round.add(cancel);
  }

  #restart() {
    for (const undo of this.#round) undo();
    this.link = null;
    return (this.#round = new Set());
  }

  async #connect() {
    const { tokens, http, platform, transport } = this.#setup;
    const round = this.#restart();
    /** @type {Link | null} */
    let link = null;
    this.after(() => {
      tokens.forget(); // its callback may be what hangs
      this.#fail(unavailable());
    }, ATTEMPT_TIMEOUT);
    try {
      const token = await tokens.get();
      if (round === this.#round && transport !== "sse") link = await this.#openSocket();
      if (round !== this.#round) return;
      if (!link && transport === "websocket") throw unavailable();
      link ??= this.#own(new SseLink(http, platform, this.#listener));
      const hello = await link.request("hello", { token }).catch(async (error) => {
        // Only the close code that follows tells an expired token from a bad one.
        if (error.code === "unauthorized") await link?.ended;
        throw error;
      });
      tokens.learn(token, hello.tenant_claim);
      if (round === this.#round) this.#adopt(link, token);
    } catch (error) {
      if (round !== this.#round) return;
      this.#fail(error instanceof AfterwordError ? error : unavailable(`${error}`), link?.code);
    }
  }

  /** Null if the upgrade is blocked, or the hub is away. */
  async #openSocket() {
    const { base, platform, codec } = this.#setup;
    try {
      const link = this.#own(new SocketLink(base, platform, this.#listener, codec));
      link.patience += this.#silences;
      await link.opened;
      return link;
    } catch {
      return null;
    }
  }

  /**
   * @template {Link} Kind
   * @param {Kind} link
   */
  #own(link) {
    this.#round.add(link.close);
    return link;
  }

  /**
   * @param {Link} link
   * @param {string} token
   */
  #adopt(link, token) {
    if (link.code) return this.#fail(unavailable(), link.code);
    this.#round.delete(link.close);
    this.#restart();
    this.link = this.#own(link);
    this.#openedAt = this.#setup.platform.now();
    if (link.transport === "websocket") this.#refreshLater(link, token);
    else if (!this.#setup.transport && this.#setup.platform.WebSocket) this.#upgradeLater(STABLE_AFTER);
    this.update({ status: "open", transport: link.transport, error: null });
  }

  /**
   * @param {AfterwordError} error
   * @param {number} [code] The socket's close code.
   */
  #fail(error, code) {
    const { tokens, platform } = this.#setup;
    const expired = code === TOKEN_EXPIRED;
    if (expired) tokens.forget();
    if (code && ((code >= 4100 && code < 4200) || (expired && !tokens.renewable))) {
      const message = expired ? "The token has expired." : `The hub refused the connection (${code}).`;
      return this.close(error.retry ? new AfterwordError({ code: "unauthorized", message }) : error);
    }
    if (!code && ["unauthorized", "forbidden"].includes(error.code)) return this.close(error);
    this.#restart();
    this.after(() => this.#connect(), backoff(platform, this.#failures++));
    this.update({ status: "reconnecting", transport: null, error });
  }

  /**
   * If this fails, the hub closes the socket at expiry, and reconnecting tries again.
   * @param {Link} link
   * @param {string} token
   */
  #refreshLater(link, token) {
    const { tokens, platform } = this.#setup;
    const left = (claims(token).exp ?? 0) - platform.now();
    const refresh = async () => {
      tokens.forget();
      const fresh = await tokens.get();
      await link.request("hello", { token: fresh });
      if (link === this.link) this.#refreshLater(link, fresh);
    };
    if (tokens.renewable && left > 1) this.after(() => refresh().catch(() => {}), 0.8 * left);
  }

  /**
   * The socket may have failed for a passing reason, so it is tried again, ever more rarely.
   * @param {number} seconds
   */
  #upgradeLater(seconds) {
    const round = this.#round;
    this.after(async () => {
      const link = await this.#openSocket();
      if (round !== this.#round) return;
      if (link) this.#connect();
      else this.#upgradeLater(4 * seconds);
    }, seconds);
  }
}
