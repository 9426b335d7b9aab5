// A platform in which the test is the network and the clock.
import { setImmediate as settle } from "node:timers/promises";
import { connect } from "../src/index.js";

export const jwt = (claims) => `x.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.y`;

export const accepted = (seq, run = "r1") => ({
  type: "run.accepted",
  session: "s",
  seq,
  run,
  agent: "a",
  at: seq,
});
export const delta = (seq, text) => ({ type: "draft.delta", session: "s", seq, run: "r1", text });
export const snapshot = (fields) => ({
  type: "snapshot",
  session: "s",
  epoch: "e",
  seq: 0,
  runs: [],
  has_more: false,
  ...fields,
});

class Socket {
  sent = [];
  closed = false;

  send(data) {
    this.sent.push(JSON.parse(data));
  }

  close() {
    this.closed = true;
  }

  ops(op) {
    return this.sent.filter((frame) => frame.op === op);
  }

  async push(...frames) {
    for (const frame of frames) {
      this.onmessage({ data: JSON.stringify(frame) });
      await settle();
    }
  }

  reply(op, fields) {
    return this.push({ id: this.ops(op).at(-1).id, ok: true, ...fields });
  }

  refuse(op, code, retry = false) {
    return this.push({ id: this.ops(op).at(-1).id, ok: false, error: { code, message: code, retry } });
  }

  async open() {
    this.onopen();
    await settle();
  }

  async drop(code = 1006) {
    this.onclose({ code });
    await settle();
  }
}

export class World {
  now = 0;
  random = 1;
  sockets = [];
  requests = [];
  timers = new Set();
  /** Answers `fetch`. By default the hub is away. */
  respond = () => Promise.reject(new TypeError("Failed to fetch"));

  static async start(token = "t", options = {}) {
    const world = new World();
    world.client = connect("http://hub.test/", token, { ...options, platform: world.#platform() });
    await settle();
    return world;
  }

  /** With the client connected, and following the session `s`. */
  static async following(token) {
    const world = await World.start(token);
    world.session = world.client.session("s");
    world.leave = world.session.subscribe(() => {});
    await world.accept();
    await world.socket.reply("subscribe");
    await world.socket.push(snapshot());
    return world;
  }

  get socket() {
    return this.sockets.at(-1);
  }

  get status() {
    return this.client.connection.state.status;
  }

  async accept(fields) {
    await this.socket.open();
    await this.socket.reply("hello", { user: "u", heartbeat: 21, ...fields });
  }

  async reconnect(code) {
    await this.socket.drop(code);
    await this.untilNextSocket();
    await this.accept();
  }

  async pass(seconds) {
    const end = this.now + seconds;
    await settle();
    while (this.#next?.at <= end) await this.#fire();
    this.now = end;
  }

  /** Gives the seconds that the client waited. */
  async untilNextSocket() {
    const [start, count] = [this.now, this.sockets.length];
    while (this.sockets.length === count) await this.#fire();
    return this.now - start;
  }

  get #next() {
    return [...this.timers].sort((a, b) => a.at - b.at)[0];
  }

  async #fire() {
    const timer = this.#next;
    this.timers.delete(timer);
    this.now = timer.at;
    timer.action();
    await settle();
  }

  #platform() {
    const { sockets } = this;
    return {
      WebSocket: class extends Socket {
        constructor() {
          super();
          sockets.push(this);
        }
      },
      fetch: async (url, init) => {
        const request = { path: url.replace("http://hub.test", ""), ...init };
        this.requests.push(request);
        return this.respond(request);
      },
      now: () => this.now,
      random: () => this.random,
      after: (action, seconds) => {
        const timer = { action, at: this.now + seconds };
        this.timers.add(timer);
        return () => this.timers.delete(timer);
      },
      onWake: (action) => {
        this.wake = action;
        return () => (this.wake = null);
      },
    };
  }
}
