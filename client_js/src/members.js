/** @import {Client} from "./client.js" */
/** @import {AfterwordError} from "./errors.js" */
import { path } from "./http.js";
import { backoff, defaultPlatform } from "./platform.js";
import { Store } from "./store.js";

/**
 * @typedef {object} Member
 * @property {string} user
 * @property {"owner" | "writer" | "reader"} role
 */

/**
 * @typedef {object} MembersState
 * @property {readonly Member[]} members The owner first. It is empty while the user has no such session.
 * @property {boolean} mayShare Whether this user may add members.
 * @property {AfterwordError | null} error Why they could not be read. With `retry`, the client keeps trying.
 */

/** @type {MembersState} */
const NOBODY = { members: [], mayShare: false, error: null };

/**
 * Who has a session. While it has a listener, it follows what is changed on any device.
 * @extends {Store<MembersState>}
 */
export class Members extends Store {
  #client;
  #name;
  #reads = 0;
  #cancelRetry = () => {};
  /** @type {(() => void)[]} */
  #undo = [];

  /**
   * @param {Client} client
   * @param {string} name The session's.
   */
  constructor(client, name) {
    super(NOBODY);
    this.#client = client;
    this.#name = name;
  }

  /**
   * Adds a member, or changes their role.
   * @param {string} user
   * @param {"writer" | "reader"} role
   */
  async share(user, role) {
    await this.#client.http("PUT", path`/v1/sessions/${this.#name}/members/${user}`, { role });
    await this.#read();
  }

  /**
   * The owner removes anyone. A member leaves by removing themselves.
   * @param {string} user
   */
  async remove(user) {
    await this.#client.http("DELETE", path`/v1/sessions/${this.#name}/members/${user}`);
    await this.#read();
  }

  /**
   * @protected
   * @override
   * @param {boolean} watched
   */
  onWatched(watched) {
    for (const undo of [this.#cancelRetry, ...this.#undo.splice(0)]) undo();
    if (!watched) return;
    const client = this.#client;
    // A session has members from its first run until it is gone.
    let exists = false;
    this.#undo = [
      client.connection.subscribe(({ status }) => status === "open" && exists && this.#read()),
      client.onSessionChange(({ session }) => session === this.#name && this.#read()),
      client.session(this.#name).subscribe(({ runs }) => {
        if (exists === runs.length > 0) return;
        exists = !exists;
        this.#read();
      }),
    ];
  }

  async #read(failures = 0) {
    const read = ++this.#reads;
    this.#cancelRetry();
    /** @type {Partial<MembersState>} */
    const found = await this.#client.http("GET", path`/v1/sessions/${this.#name}/members`).then(
      ({ members, may_share }) => ({ members, mayShare: may_share, error: null }),
      (error) => (error.code === "not_found" ? NOBODY : { error }),
    );
    if (read !== this.#reads) return;
    this.update(found);
    if (!found.error?.retry || !this.#undo.length || this.#client.connection.state.status !== "open") return;
    const platform = defaultPlatform();
    this.#cancelRetry = platform.after(() => this.#read(failures + 1), backoff(platform, failures));
  }
}
