/** @import {Call, Run} from "../../src/index.js" */
import { attempt, button, el, fill, rowsIn } from "../dom.js";
import { admin, clock, confirmed, nameOf, seconds, tag, toneOf, track } from "./admin.js";

/**
 * @typedef {{type: string, message: string, causes?: string[]}} Raised
 * @typedef {Pick<Run, "session" | "agent" | "state" | "cause" | "attempt" | "created_at" | "deadline_at" | "ended_at">
 *   & {run: string, user: string, tenant: string | null, canceled_by: string | null, exception: Raised | null}
 *   & {pauses: {kind: Exclude<keyof typeof PAUSES, "queued">, began_at: number, ended_at: number | null}[]}
 *   & Record<"started_at" | "first_text_at" | "detached_at" | "input_tokens" | "output_tokens", number | null>} Entry
 * @typedef {{tools: (Call & {began_at: number | null, exception: Raised | null})[], milestones: Run["milestones"]}} Timeline
 * @typedef {{at: number, to: number, look: string, name: string, state?: string, raised?: Raised | null}} Step
 */

const PAUSES = {
  queued: "Queued",
  no_worker: "Without a worker",
  waiting: "Waiting for the user",
  sleeping: "Sleeping",
  browser: "Waiting for a tool in the browser",
  unreachable: "Its endpoint can't be reached",
};
const CAUSES = {
  user_canceled: "canceled by the user",
  disconnected: "canceled, as the user had left",
  superseded: "canceled by a newer question",
  request_timeout: "its deadline passed",
  agent_error: "the agent raised an exception",
  worker_lost: "its worker was lost",
};

/** @type {(entry: Entry, kind: string) => boolean} */
const isPaused = ({ pauses }, kind) => pauses.some((it) => it.kind === kind && !it.ended_at);

/** @param {Entry} entry */
export const isUnreachable = (entry) => isPaused(entry, "unreachable");

/** @param {Raised} raised */
const drawException = ({ type, message, causes = [] }) =>
  el("pre", "exception", [message ? `${type}: ${message}` : type, ...causes].join("\nCaused by "));

/** @param {Step & {start: number, end: number}} step */
function drawStep({ at, to, look, name, state, raised, start, end }) {
  const isMoment = look.startsWith("moment");
  const step = el(
    "div",
    "step",
    state ? tag(state) : el("span", "muted", isMoment && "milestone"),
    el("span", "clip", name),
    track(start, end, [[look, at, to]]),
    el("span", "length", !isMoment && seconds(to - at)),
  );
  return el("div", {}, step, raised && drawException(raised));
}

/** A run's tiers. Opened, it also shows its tool calls and milestones on the same axis. */
export class RunRow {
  #entry;
  #now;
  #summary = el("summary");
  #facts = el("p", "facts");
  #exception = el("div");
  #steps = el("div");
  #drawSteps = rowsIn(this.#steps, drawStep);
  #details = el("details", {}, this.#summary, el("div", "steps", this.#facts, this.#exception, this.#steps));
  #cancel;

  /**
   * @param {Entry} entry
   * @param {number} now
   * @param {boolean} open
   */
  constructor(entry, now, open) {
    this.#details.open = open;
    this.#entry = entry;
    this.#now = now;
    this.#cancel = button("", () => this.#askToCancel(), "Cancel");
    this.#details.ontoggle = () => attempt(() => this.#showSteps());
    this.element = el("li", { "data-run": entry.run }, this.#details, this.#cancel);
  }

  /**
   * @param {Entry} entry
   * @param {number} now
   */
  async show(entry, now) {
    this.#entry = entry;
    this.#now = now;
    const { run, session, agent, state, cause, attempt, created_at, started_at, detached_at, ended_at } =
      entry;
    const reached = ended_at ?? now;
    /** @type {Parameters<typeof track>[2]} */
    const tiers = [
      ["left", created_at, this.#end],
      ["queued", created_at, started_at ?? reached],
    ];
    if (started_at) tiers.push(["foreground", started_at, reached]);
    if (started_at && detached_at) tiers.push(["background", Math.max(started_at, detached_at), reached]);
    for (const pause of entry.pauses) tiers.push([pause.kind, pause.began_at, pause.ended_at ?? reached]);
    fill(
      this.#summary,
      tag(["unreachable", "sleeping"].find((kind) => isPaused(entry, kind)) ?? state),
      el(
        "span",
        "who",
        el("span", "clip", el("b", {}, agent), el("span", "muted", ` for ${nameOf(entry)}`)),
        el("time", { dateTime: new Date(1000 * created_at).toISOString() }, clock(created_at)),
      ),
      track(created_at, this.#end, tiers),
      el("span", "length", seconds(reached - created_at)),
    );

    const after = (/** @type {string} */ what, /** @type {number | null} */ at) =>
      at && `${what} after ${seconds(at - created_at)}`;
    const times = [
      after("started", started_at),
      after("first text", entry.first_text_at),
      after("detached", detached_at),
      after("deadline", entry.deadline_at),
    ];
    const facts = [
      `session ${session}`,
      ...times,
      attempt > 1 && `attempt ${attempt}`,
      entry.canceled_by ? `canceled by the ${entry.canceled_by}` : ended_at && cause && CAUSES[cause],
      entry.output_tokens && `${entry.input_tokens ?? 0} tokens in, ${entry.output_tokens} out`,
    ];
    const text = facts.filter(Boolean).join(" · ");
    const link = el("a", { href: `#run=${run}` }, run);
    // Only on a change, so that the text can be selected.
    if (this.#facts.textContent !== `${run} · ${text}`) fill(this.#facts, link, ` · ${text}`);
    if (entry.exception && !this.#exception.firstChild) fill(this.#exception, drawException(entry.exception));
    this.#cancel.hidden = ended_at !== null;
    await this.#showSteps();
  }

  async #askToCancel() {
    const { run, agent, session } = this.#entry;
    const details = `${run}, in the session ${session}. The user keeps what was written, and is told.`;
    if (await confirmed(`Cancel ${agent} for ${nameOf(this.#entry)}?`, details, "Cancel the run")) {
      await admin("POST", `runs/${run}/cancel`);
    }
  }

  get isLive() {
    return this.#entry.ended_at === null;
  }

  get #end() {
    return this.#entry.ended_at ?? Math.max(this.#now, this.#entry.deadline_at ?? 0);
  }

  async #showSteps() {
    if (!this.#details.open) return;
    /** @type {Timeline} */
    const { tools, milestones } = await admin("GET", `runs/${this.#entry.run}/timeline`);
    const { created_at: start, started_at, ended_at, canceled_by } = this.#entry;
    /** @type {Step[]} */
    const calls = tools.map(({ tool, state, began_at, elapsed, exception }) => {
      const at = began_at ?? start;
      return {
        at,
        to: elapsed === null ? this.#now : at + elapsed,
        look: toneOf(state),
        name: tool,
        state: canceled_by && state === "user_canceled" ? "canceled" : state,
        raised: exception,
      };
    });
    const moments = milestones.map(({ message, at }) => ({
      at,
      to: at,
      look: "moment neutral",
      name: message,
    }));
    const stills = [
      { kind: /** @type {const} */ ("queued"), began_at: start, ended_at: started_at },
      ...this.#entry.pauses,
    ];
    const pauses = stills.map(({ kind, began_at: at, ended_at: until }) => {
      return { at, to: until ?? ended_at ?? this.#now, look: kind, name: PAUSES[kind] };
    });
    const steps = [...pauses, ...calls, ...moments].sort((a, b) => a.at - b.at);
    this.#drawSteps(steps.map((step) => ({ ...step, start, end: this.#end })));
  }
}
