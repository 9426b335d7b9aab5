/** @import {Call, Run} from "../../src/index.js" */
/** @import {IconName} from "../dom.js" */
import { el, fill, icon, place, rowsIn } from "../dom.js";
import { duration, number, words } from "./words.js";

/** @type {Partial<Record<Call["state"], [string, IconName]>>} */
const LOOKS = {
  running: ["good", "spinner"],
  ok: ["good", "check"],
  tool_timeout: ["warn", "clock"],
  request_timeout: ["warn", "clock"],
  unknown: ["warn", "alert"],
  user_canceled: ["neutral", "stop"],
  deferred: ["neutral", "clock"],
};

/** What the agent is doing: progress, tool calls and milestones. */
export class Work {
  #headline = el("span", "headline");
  #filled = el("div");
  #bar = el("div", { className: "bar", role: "progressbar", "aria-label": words.progress }, this.#filled);
  #calls = el("ul", { className: "plain", "aria-label": words.tools });
  #milestones = el("ul", { className: "plain milestones", "aria-label": words.milestones });
  element = el(
    "details",
    "work",
    el("summary", {}, this.#headline),
    this.#bar,
    this.#calls,
    this.#milestones,
  );
  #showCalls = rowsIn(this.#calls, drawCall);
  #showMilestones = rowsIn(this.#milestones, drawMilestone);

  /** An old answer's steps start folded away, unless one of them went wrong. @param {Run} run */
  constructor(run) {
    this.element.open = run.ended_at === null || run.tools.some((call) => call.state !== "ok");
  }

  /** @param {Run} run */
  show({ progress, tools, milestones, created_at, ended_at, state }) {
    const fraction = ended_at === null ? (progress?.fraction ?? null) : null;
    this.element.hidden = !tools.length && !milestones.length && (!progress || ended_at !== null);
    const headline =
      ended_at === null
        ? (state !== "waiting" && progress?.message) || words.states[state]
        : `${words.workedFor} ${duration(ended_at - created_at)}`;
    fill(
      this.#headline,
      el("span", "grow", headline),
      fraction !== null && el("small", {}, percent(fraction)),
    );
    this.#bar.hidden = fraction === null;
    this.#bar.setAttribute("aria-valuenow", String(Math.round(100 * (fraction ?? 0))));
    place(this.#filled, { width: fraction ?? 0 });
    this.#showCalls(gathered(tools));
    this.#showMilestones(milestones.map(({ message }, index) => ({ message, index })));
  }
}

/** @param {number} fraction */
const percent = (fraction) => number(fraction, { style: "percent" });

/** @param {{message: string}} milestone */
const drawMilestone = ({ message }) => el("li", {}, icon("flag"), el("span", "grow", message));

/** Successes of one tool in a row share a line, with the longest one's time. @param {readonly Call[]} calls */
function gathered(calls) {
  /** @type {(Call & {times: number})[]} */
  const lines = [];
  const isPlain = (/** @type {Call} */ call) => call.state === "ok" && !call.stale && !call.partial;
  for (const call of calls) {
    const last = lines.at(-1);
    if (last && isPlain(last) && isPlain(call) && last.tool === call.tool && last.label === call.label) {
      last.times++;
      last.elapsed = Math.max(last.elapsed ?? 0, call.elapsed ?? 0);
    } else lines.push({ ...call, times: 1 });
  }
  return lines;
}

/** @param {Call & {times: number}} call */
function drawCall({ tool, label, state, stale, partial, fraction, message, elapsed, times }) {
  const [tone, picture] = LOOKS[state] ?? ["bad", "alert"];
  const running = state === "running";
  const name = label ?? tool;
  return el(
    "li",
    tone,
    icon(picture),
    el(
      "span",
      "grow",
      running ? name : name.replace(/(…|\.\.\.)$/, ""),
      times > 1 && el("span", "muted", ` × ${times}`),
      running && message && el("span", "muted", ` ${message}`),
    ),
    el("span", tone === "good" ? "unseen" : "tag", words.calls[state] ?? state),
    stale && el("span", "tag neutral", words.stale),
    partial && el("span", "tag neutral", words.partlyDone),
    running && fraction !== null && el("small", {}, percent(fraction)),
    elapsed !== null && el("small", {}, duration(elapsed)),
  );
}
