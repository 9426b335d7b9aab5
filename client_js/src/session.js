/** @import {Action} from "./actions.js" */
/** @import {Connection} from "./connection.js" */
/** @import {Http} from "./http.js" */
/** @import {Entry, Outbox} from "./outbox.js" */
/** @import {Frame, Link, Platform, Run} from "./types.js" */
import { announces, awaits, countMessages, isSame, randomId } from "./actions.js";
import { branchOf, wholeInput } from "./branches.js";
import { AfterwordError } from "./errors.js";
import { fold } from "./fold.js";
import { path } from "./http.js";
import { backoff } from "./platform.js";
import { Listeners, reuse, Store } from "./store.js";

/**
 * @typedef {object} Pending A submit whose run has not arrived yet.
 * @property {string} key
 * @property {string} agent
 * @property {unknown} input
 * @property {string} [replaces] The run that it edits or regenerates.
 * @property {string[]} [files]
 * @property {string} [run] Set once the hub has replied.
 */

/**
 * @typedef {object} SessionState
 * @property {readonly Run[]} runs Of all branches, oldest first.
 * @property {readonly Run[]} branch The runs to show, oldest first. It stops before one that is being replaced.
 * @property {readonly Pending[]} pending
 * @property {readonly Action[]} actions Answers, stops, detaches and steers that their run doesn't show yet.
 * @property {unknown} uiState The last `ui_state` of `branch`, or null.
 * @property {boolean} loaded Whether the first snapshot has come.
 * @property {boolean} hasMore Whether `loadEarlier` would find more.
 * @property {AfterwordError | null} error Why it could not be read. With `retry`, the client keeps trying.
 */

/**
 * @typedef {object} SubmitOptions
 * @property {string} [key] The idempotency key.
 * @property {string} [locale]
 * @property {number} [detachAfter]
 * @property {unknown} [options] Your own JSON, which the agent gets as `run.options`.
 * @property {unknown} [uiState] The page's state, which the agent gets as `run.ui_state`.
 * @property {{description: string, value: string}[]} [uiContext] The agent's `run.ui_context`.
 * @property {string[]} [files] Ids from `client.upload`.
 * @property {string | null} [parent] The run to follow, in place of the last one of `branch`.
 * @property {string} [replaces] The run of which this is a new version.
 */

/**
 * @typedef {object} Signal What the agent gave to `run.data(name, value, transient=True)`.
 * @property {string} run
 * @property {string} name
 * @property {unknown} value
 */

export { randomId };

/**
 * One conversation. It follows the hub's log while it has a listener, and keeps its place in between.
 * @extends {Store<SessionState>}
 */
export class Session extends Store {
  /** @internal @type {Frame[] | undefined} What submits declare. `tools.js` keeps it. */
  browserTools;
  #parts;
  /** @type {Listeners<any>} */
  #signals = new Listeners();
  /** @type {{epoch: string, after: number} | null} */
  #cursor = null;
  /** @type {string | undefined} The run before which the next page starts. */
  #earliest;
  #snapshots = 0;
  /** @type {Link | null} The link that was last asked to subscribe. */
  #link = null;
  #subscribing = false;
  #completing = false;
  #watched = false;
  /** @type {(() => void) | undefined} */
  #stopFollowing;
  /** @type {string | undefined} */
  #selected;
  /** @type {Map<Action, boolean>} Whether the hub has replied to each. */
  #actions = new Map();
  /** @type {Map<string, Promise<Frame>>} The reply to each pending submit, by its key. */
  #replies = new Map();

  /**
   * @param {string} name
   * @param {{connection: Connection, outbox: Outbox, http: Http, platform: Platform}} parts
   */
  constructor(name, parts) {
    super({
      runs: [],
      branch: [],
      pending: [],
      actions: [],
      uiState: null,
      loaded: false,
      hasMore: false,
      error: null,
    });
    /** @readonly */
    this.name = name;
    this.#parts = parts;
    for (const entry of parts.outbox.queue) this.track(entry);
  }

  /**
   * Asks an agent, and gives the run's id. Offline, it waits; if the reply is lost, it is sent again under
   * the same key. Either way there is one run.
   * @param {string} agent
   * @param {unknown} input
   * @param {SubmitOptions} [options]
   * @returns {Promise<string>}
   */
  async submit(agent, input, { key = randomId(), detachAfter, uiState, uiContext, ...options } = {}) {
    const reply = await this.#parts.outbox.send("submit", {
      ...options,
      ...(options.parent === undefined && !options.replaces && this.#placeShown()),
      session: this.name,
      agent,
      input,
      key,
      detach_after: detachAfter,
      ui_state: uiState,
      ui_context: uiContext,
      browser_tools: this.browserTools,
    });
    return reply.run;
  }

  /** Left to itself the hub follows the newest run, which by then may be of another version. */
  #placeShown() {
    const { runs, branch, pending, loaded } = this.state;
    // Unwatched, the state is out of date, and only a selected version says anything.
    const isShown = loaded && (this.#watched || branch.at(-1) !== runs.at(-1));
    const last = pending.at(-1);
    return { parent: last?.run ?? (isShown ? (branch.at(-1)?.id ?? null) : undefined), follows: last?.key };
  }

  /**
   * Asks a run's agent anew with another input and the same files, and gives the new version's id.
   * While that is pending, the same call again gives the same run.
   * @param {string} run
   * @param {unknown} input
   * @param {SubmitOptions} [options]
   * @returns {Promise<string>}
   */
  async edit(run, input, options) {
    const old = this.#find(run);
    if (!old) throw new AfterwordError({ code: "not_found", message: "The session holds no such run." });
    const twin = this.state.pending.find((each) => each.replaces === run && isSame(each.input, input));
    const reply = twin && this.#replies.get(twin.key);
    if (reply) return (await reply).run;
    const files = old.files.length ? old.files.map(({ file }) => file) : undefined;
    return this.submit(old.agent, input, { files, ...options, replaces: run });
  }

  /**
   * An `edit` that keeps the input, and adds the messages that steered the run.
   * @param {string} run
   * @param {SubmitOptions} [options]
   */
  regenerate(run, options) {
    const old = this.#find(run);
    return this.edit(run, old && wholeInput(old), options);
  }

  /**
   * Gives a live run a message, once.
   * @param {string} run
   * @param {unknown} input
   */
  async steer(run, input) {
    const ahead = this.state.actions.filter((it) => it.nth && it.run === run && isSame(it.input, input));
    const nth = countMessages(this.#find(run), input) + ahead.length + 1;
    await this.#parts.outbox.send("steer", { session: this.name, run, input, nth });
  }

  /**
   * The run and its siblings, oldest first.
   * @param {string} run
   */
  versions(run) {
    const parent = this.#find(run)?.parent;
    return this.state.runs.filter((each) => each.parent === parent);
  }

  /**
   * Makes `branch` the newest one through this run, until the session's next run brings every tab to its own.
   * @param {string} run
   */
  select(run) {
    this.#selected = run;
    this.update({});
    this.#complete();
  }

  /** @param {string} title */
  async rename(title) {
    await this.#parts.outbox.send("rename", { session: this.name, body: { title } });
  }

  /** Erases the session, and stops its runs. */
  async delete() {
    await this.#parts.outbox.send("delete", { session: this.name });
  }

  /**
   * Hears each signal once, in order, and follows the session meanwhile. Returns how to stop.
   * @param {(signal: Signal) => void} listener
   */
  onSignal(listener) {
    const undo = [this.#signals.add(listener), this.subscribe(() => {})];
    return () => undo.forEach((each) => each());
  }

  /** Adds the page of runs before those held. */
  async loadEarlier() {
    if (!this.state.hasMore || !this.#earliest) return;
    const snapshots = this.#snapshots;
    const route = path`/v1/sessions/${this.name}?before=${this.#earliest}`;
    /** @type {{runs: Run[], has_more: boolean}} */
    const page = await this.#parts.http.json("GET", route);
    if (snapshots !== this.#snapshots) return;
    this.#earliest = page.runs[0]?.id;
    const byId = new Map([...page.runs, ...this.state.runs].map((run) => [run.id, run]));
    const runs = [...byId.values()].sort((a, b) => a.created_at - b.created_at);
    this.update({ runs, hasMore: page.has_more, error: null });
    this.#complete();
  }

  /**
   * Loads pages while the selected run isn't held, or the branch begins after other versions. Its earlier turns
   * are then further back than a reader would look for them.
   */
  async #complete(failures = 0) {
    const { runs, hasMore } = this.state;
    const selected = this.#selected;
    const isLacking =
      (selected && !this.#find(selected)) ||
      !branchOf(runs, selected).some(({ id }) => id === this.#earliest);
    if (this.#completing || !this.#watched || !hasMore || !this.#earliest || !isLacking)
      return void (failures && this.update({ error: null }));
    this.#completing = true;
    const error = await this.loadEarlier().catch((/** @type {AfterwordError} */ error) => error);
    this.#completing = false;
    if (!error) return void this.#complete();
    this.update({ error });
    const { connection, platform } = this.#parts;
    if (error.retry) connection.after(() => this.#complete(failures + 1), backoff(platform, failures));
  }

  /**
   * @internal
   * @param {Frame} frame
   */
  receive(frame) {
    const { runs, pending } = this.state;
    if (frame.type === "snapshot") {
      /** @type {Run[]} */
      const runs = frame.runs;
      this.#cursor = { epoch: frame.epoch, after: frame.seq };
      this.#snapshots++;
      // A snapshot has every unended run, however old, so only an ended one marks where its page starts.
      this.#earliest = (runs.find((run) => run.ended_at !== null) ?? runs.at(-1))?.id;
      const unanswered = pending.filter((each) => !each.run);
      this.update({ runs, pending: unanswered, loaded: true, hasMore: frame.has_more, error: null });
      this.#complete();
    } else if (this.#cursor && frame.seq === this.#cursor.after + 1) {
      this.#cursor.after++;
      if (frame.type === "signal") return this.#signals.tell(frame);
      const arrived = frame.type === "run.accepted" && pending.find((each) => announces(frame, each));
      const rest = arrived ? pending.filter((each) => each !== arrived) : pending;
      this.update({ runs: fold(runs, [frame]), pending: rest });
      if (frame.type === "run.accepted") this.#complete();
    } else if (this.#cursor && frame.seq > this.#cursor.after && !this.#subscribing) {
      this.#subscribe();
    }
  }

  /**
   * Shows a request of the outbox until the log shows its effect, or the hub refuses it.
   * @internal
   * @param {Entry} entry
   */
  track({ action, reply }) {
    if (action.op === "seen" || (action.session ?? this.name) !== this.name) return;
    if (action.op === "submit") return this.#trackSubmit(action, reply);
    const show = () => (!this.state.loaded || this.#find(action.run)) && this.update({});
    this.#actions.set(action, false);
    reply
      .then(
        () => (this.#watched ? this.#actions.set(action, true) : this.#actions.delete(action)),
        () => this.#actions.delete(action),
      )
      .then(show);
    show();
  }

  /**
   * @param {Frame} submit
   * @param {Promise<Frame>} reply
   */
  #trackSubmit({ key, agent, input, replaces, files }, reply) {
    const others = () => this.state.pending.filter((each) => each.key !== key);
    this.#replies.set(key, reply);
    reply.then(
      ({ run }) => {
        const marked = this.state.pending.map((each) => (each.key === key ? { ...each, run } : each));
        this.update({ pending: this.#watched && !this.#find(run) ? marked : others() });
      },
      () => this.update({ pending: others() }),
    );
    this.update({
      pending: [...others(), { key, agent, input, ...(replaces && { replaces }), ...(files && { files }) }],
    });
  }

  /**
   * Works out `branch` and `actions` too.
   * @protected
   * @override
   * @param {Partial<SessionState>} changes
   */
  update(changes) {
    const before = this.state;
    const { runs, pending, loaded } = { ...before, ...changes };
    if (before.loaded && runs.at(-1)?.id !== before.runs.at(-1)?.id) this.#selected = undefined;
    const replaced = pending.findLast((each) => each.replaces)?.replaces;
    const branch = branchOf(runs, replaced ?? this.#selected);
    const cut = branch.findIndex(({ id }) => id === replaced);
    if (cut >= 0) branch.length = cut;
    const actions = [];
    for (const [action, isReplied] of this.#actions) {
      const run = runs.findLast(({ id }) => id === action.run);
      if (run && awaits(run, action)) actions.push(action);
      else if (isReplied && loaded) this.#actions.delete(action);
    }
    for (const key of this.#replies.keys())
      if (!pending.some((it) => it.key === key)) this.#replies.delete(key);
    super.update({
      ...changes,
      branch: reuse(before.branch, branch),
      actions: reuse(before.actions, actions),
      uiState: branch.findLast((run) => run.ui_state !== null)?.ui_state ?? null,
    });
  }

  /** @param {string} [run] */
  #find(run) {
    return this.state.runs.findLast(({ id }) => id === run);
  }

  /**
   * @protected
   * @override
   * @param {boolean} watched
   */
  onWatched(watched) {
    const { connection } = this.#parts;
    this.#watched = watched;
    if (watched) {
      this.#stopFollowing ??= connection.subscribe(() => connection.link === this.#link || this.#subscribe());
      return;
    }
    // React's StrictMode, and any re-render that swaps listeners, leaves and comes back in one step.
    queueMicrotask(() => {
      if (this.#watched) return;
      this.#stopFollowing?.();
      this.#link?.request("unsubscribe", { session: this.name }).catch(() => {});
      this.#stopFollowing = undefined;
      this.#link = null;
    });
  }

  async #subscribe(failures = 0) {
    const { connection, platform } = this.#parts;
    const link = (this.#link = this.#watched ? connection.link : null);
    if (!link) return;
    this.#subscribing = true;
    try {
      await link.request("subscribe", { session: this.name, ...this.#cursor });
      if (this.state.error) this.update({ error: null });
      this.#complete();
    } catch (thrown) {
      const error = /** @type {AfterwordError} */ (thrown);
      if (link !== this.#link) return;
      this.update({ error });
      if (error.retry) connection.after(() => this.#subscribe(failures + 1), backoff(platform, failures));
    } finally {
      if (link === this.#link) this.#subscribing = false;
    }
  }
}
