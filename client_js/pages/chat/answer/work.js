/** @import {Call, Run} from "../../../src/index.js" */
import { el, fill, icon, place, rowsIn } from "../../dom.js";
import { onChange } from "../controls.js";
import { questionOf, statusOf } from "../runs.js";
import { duration, percent, words } from "../words.js";
import { callList } from "./calls.js";

/** What the agent is doing: progress, its first tool calls, and milestones. */
export class Work {
  #headline = el("span", "headline");
  #filled = el("div");
  #bar = el("div", { className: "bar", role: "progressbar", "aria-label": words.progress }, this.#filled);
  #calls = callList();
  #milestones = el("ul", { className: "plain milestones", "aria-label": words.milestones });
  element = el(
    "details",
    "work",
    el("summary", {}, this.#headline),
    this.#bar,
    this.#calls.element,
    this.#milestones,
  );
  #showMilestones = rowsIn(this.#milestones, drawMilestone);

  /** An old answer's steps start folded away, unless one of them went wrong. @param {Run} run */
  constructor(run) {
    this.element.open = run.ended_at === null || run.tools.some((call) => call.state !== "ok");
  }

  /**
   * @param {Run} run
   * @param {readonly Call[]} calls
   */
  show(run, calls) {
    const { progress, milestones, created_at, ended_at } = run;
    this.element.hidden = !calls.length && !milestones.length && (!progress || ended_at !== null);
    this.#calls.show(calls);
    const status = (!questionOf(run) && progress?.message) || statusOf(run);
    this.#showProgress(progress, milestones, status, ended_at === null ? null : ended_at - created_at);
  }

  /** @type {(progress: Run["progress"], milestones: Run["milestones"], status: string, took: number | null) => void} */
  #showProgress = onChange((progress, milestones, status, took) => {
    const fraction = took === null ? (progress?.fraction ?? null) : null;
    const headline = took === null ? status : `${words.workedFor} ${duration(took)}`;
    fill(
      this.#headline,
      el("span", "grow", headline),
      fraction !== null && el("small", {}, percent(fraction)),
    );
    this.#bar.hidden = fraction === null;
    this.#bar.setAttribute("aria-valuenow", String(Math.round(100 * (fraction ?? 0))));
    place(this.#filled, { width: fraction ?? 0 });
    this.#showMilestones(milestones.map(({ message }, index) => ({ message, index })));
  });
}

/** @param {{message: string}} milestone */
const drawMilestone = ({ message }) => el("li", {}, icon("flag"), el("span", "grow", message));
