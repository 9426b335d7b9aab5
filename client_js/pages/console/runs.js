/** @import {Call, Run} from "../../src/index.js" */
import { arrange, attempt, button, byId, el, fill } from "../dom.js";
import { admin, clock, seconds, tag, toneOf, track } from "./admin.js";

/**
 * @typedef {Pick<Run, "session" | "agent" | "state" | "cause" | "attempt" | "created_at" | "deadline_at" | "ended_at">
 *   & {run: string, user: string}
 *   & Record<"started_at" | "first_text_at" | "detached_at", number | null>} Entry
 * @typedef {{tools: (Call & {began_at: number | null})[], milestones: Run["milestones"]}} Timeline
 */

/** @type {Map<string, RunRow>} */
let rows = new Map();

/**
 * @param {Entry[]} entries
 * @param {number} now
 */
export async function showRuns(entries, now) {
  rows = new Map(entries.map((entry) => [entry.run, rows.get(entry.run) ?? new RunRow(entry, now)]));
  arrange(
    byId("runs"),
    [...rows.values()].map(({ element }) => element),
  );
  await Promise.all(entries.map((entry) => rows.get(entry.run)?.show(entry, now)));
}

/** A run's tiers. Opened, it also shows its tool calls and milestones on the same axis. */
class RunRow {
  #entry;
  #now;
  #summary = el("summary");
  #facts = el("p", "facts");
  #steps = el("div");
  #details = el("details", {}, this.#summary, el("div", "steps", this.#facts, this.#steps));
  #cancel;

  /**
   * @param {Entry} entry
   * @param {number} now
   */
  constructor(entry, now) {
    this.#entry = entry;
    this.#now = now;
    this.#cancel = button("", () => admin("POST", `runs/${entry.run}/cancel`), "Cancel");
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
    const {
      run,
      user,
      session,
      agent,
      state,
      cause,
      attempt,
      created_at,
      started_at,
      detached_at,
      ended_at,
    } = entry;
    const reached = ended_at ?? now;
    /** @type {Parameters<typeof track>[2]} */
    const tiers = [
      ["left", created_at, this.#end],
      ["queued", created_at, started_at ?? reached],
    ];
    if (started_at) tiers.push(["foreground", started_at, reached]);
    if (started_at && detached_at) tiers.push(["background", Math.max(started_at, detached_at), reached]);
    fill(
      this.#summary,
      tag(state),
      el("span", "clip", el("b", {}, agent), el("span", "muted", ` for ${user}`)),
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
      run,
      `session ${session}`,
      clock(created_at),
      ...times,
      attempt > 1 && `attempt ${attempt}`,
      cause,
    ];
    const text = facts.filter(Boolean).join(" · ");
    if (this.#facts.textContent !== text) this.#facts.textContent = text; // so that an id can be selected
    this.#cancel.hidden = ended_at !== null;
    await this.#showSteps();
  }

  get #end() {
    return this.#entry.ended_at ?? Math.max(this.#now, this.#entry.deadline_at ?? 0);
  }

  async #showSteps() {
    if (!this.#details.open) return;
    /** @type {Timeline} */
    const { tools, milestones } = await admin("GET", `runs/${this.#entry.run}/timeline`);
    const start = this.#entry.created_at;
    const calls = tools.map(({ tool, state, began_at, elapsed }) => {
      const at = began_at ?? start;
      const length = elapsed ?? this.#now - at;
      return {
        at,
        to: at + length,
        look: toneOf(state),
        label: tag(state),
        name: tool,
        length: seconds(length),
      };
    });
    const moments = milestones.map(({ message, at }) => {
      const label = el("span", "muted", "milestone");
      return { at, to: at, look: "moment neutral", label, name: message, length: "" };
    });
    const steps = [...calls, ...moments].sort((a, b) => a.at - b.at);
    fill(
      this.#steps,
      ...steps.map(({ at, to, look, label, name, length }) =>
        el(
          "div",
          "step",
          label,
          el("span", "clip", name),
          track(start, this.#end, [[look, at, to]]),
          el("span", "length", length),
        ),
      ),
    );
  }
}
