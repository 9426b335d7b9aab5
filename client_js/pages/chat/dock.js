/** @import {Client, Run, SessionState} from "../../src/index.js" */
/** @import {Agents} from "./agents.js" */
/** @import {Aim} from "./aim.js" */
import { arrange, asText, button, byId, el, fill, icon } from "../dom.js";
import { forWriters, iconButton, isTouchScreen } from "./controls.js";
import { asksMe, isAsleep, isOwn, stateOf, statusOf } from "./runs.js";
import { words } from "./words.js";

/**
 * @typedef {object} Parts
 * @property {Client} client
 * @property {Agents} agents
 * @property {Aim} aim
 * @property {(run: string) => void} reveal Brings the run's question onto the screen.
 */

/** A row for each unended run. It stands above the composer, where growing text can't move Stop away. */
export class Dock {
  #parts;
  /** @type {Map<string, Row>} */
  #rows = new Map();

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
  }

  /**
   * @param {SessionState} state
   * @param {boolean} isConnected
   */
  show({ runs, branch, pending, actions }, isConnected) {
    const live = runs.filter((run) => run.ended_at === null);
    this.#rows = new Map(live.map(({ id }) => [id, this.#rows.get(id) ?? new Row(id, this.#parts)]));
    for (const run of live) {
      const ops = actions.filter((action) => action.run === run.id).map(({ op }) => op);
      const isLast = run === branch.at(-1) && !pending.length;
      // The box offers the user's own last run by itself, while it is awake.
      const canCorrect =
        this.#parts.agents.isSteerable(run.agent) && !(isLast && isOwn(run) && !isAsleep(run));
      this.#rows
        .get(run.id)
        ?.show(run, { ops, isConnected, isNamed: live.length > 1 || !isLast, canCorrect });
    }
    arrange(
      byId("dock"),
      [...this.#rows.values()].map(({ element }) => element),
    );
  }
}

class Row {
  #spinner = icon("spinner");
  #clock = icon("clock");
  #status = el("span", "clip");
  #reveal;
  #correct;
  #detach;
  #stop;

  /**
   * @param {string} run
   * @param {Parts} parts
   */
  constructor(run, { client, aim, reveal }) {
    const act = (/** @type {"cancel" | "detach"} */ op) => () => {
      // The button is about to go, and would take the focus with it.
      byId(isTouchScreen() ? "scroller" : "message").focus();
      return client[op](run);
    };
    this.#reveal = button("reveal warn", () => reveal(run), words.showQuestion);
    this.#correct = iconButton("edit", words.correct, () => aim.choose({ run }));
    this.#detach = button("quiet detach", act("detach"), icon("moon"), words.detach);
    this.#stop = button("", act("cancel"), icon("stop"), words.stop);
    [this.#reveal, this.#correct, this.#detach, this.#stop].forEach(forWriters);
    this.element = el(
      "li",
      {},
      this.#spinner,
      this.#clock,
      this.#status,
      this.#reveal,
      this.#correct,
      this.#detach,
      this.#stop,
    );
  }

  /**
   * @param {Run} run
   * @param {{ops: string[], isConnected: boolean, isNamed: boolean, canCorrect: boolean}} situation `ops` is what
   *   the user has asked of it, and the hub has not yet confirmed.
   */
  show(run, { ops, isConnected, isNamed, canCorrect }) {
    const [{ detach_at, progress, input, agent }, state] = [run, stateOf(run)];
    const [isStopping, isDetached] = [ops.includes("cancel"), run.detached || ops.includes("detach")];
    const [running, isWaiting] = [state === "running", state === "waiting" && !ops.includes("answer")];
    let status = running && isDetached ? words.inBackground : statusOf(run);
    if (isStopping) status = isConnected ? words.stopping : words.waitingToStop;
    else if (state === "waiting" && !isWaiting) status = words.sendingAnswer;
    const about = isNamed
      ? asText(input ?? agent).slice(0, 200)
      : running && !isStopping && progress?.message;
    fill(this.#status, status, about && ` · ${about}`);
    this.#spinner.toggleAttribute("hidden", !running);
    this.#clock.toggleAttribute("hidden", running);
    this.#reveal.hidden = isStopping || !isWaiting || !asksMe(run);
    this.#correct.hidden = isStopping || !canCorrect;
    this.#detach.hidden = isStopping || isWaiting || isDetached || detach_at === null || !isOwn(run);
    this.#stop.hidden = isStopping;
  }
}
