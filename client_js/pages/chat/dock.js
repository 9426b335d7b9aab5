/** @import {Client, Run} from "../../src/index.js" */
import { arrange, asText, button, byId, el, fill, icon } from "../dom.js";
import { words } from "./words.js";

/** A row for each unended run. It stands above the composer, where growing text can't move Stop away. */
export class Dock {
  #client;
  /** @type {Map<string, Row>} */
  #rows = new Map();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {readonly Run[]} runs */
  show(runs) {
    const live = runs.filter((run) => run.ended_at === null);
    this.#rows = new Map(live.map(({ id }) => [id, this.#rows.get(id) ?? new Row(this.#client, id)]));
    for (const run of live) this.#rows.get(run.id)?.show(run, live.length > 1);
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
  #detach;

  /**
   * @param {Client} client
   * @param {string} run
   */
  constructor(client, run) {
    const act = (/** @type {"cancel" | "detach"} */ op) => () => {
      // The button is about to go, and would take the focus with it.
      byId(matchMedia("(pointer: coarse)").matches ? "scroller" : "message").focus();
      return client[op](run);
    };
    this.#detach = button("quiet", act("detach"), icon("moon"), words.detach);
    const stop = button("", act("cancel"), icon("stop"), words.stop);
    this.element = el("li", {}, this.#spinner, this.#clock, this.#status, this.#detach, stop);
  }

  /**
   * @param {Run} run
   * @param {boolean} isOneOfSeveral
   */
  show({ state, detached, detach_at, progress, input, agent }, isOneOfSeveral) {
    const running = state === "running";
    const status = running && detached ? words.inBackground : words.states[state];
    const about = isOneOfSeveral ? asText(input ?? agent).slice(0, 200) : running && progress?.message;
    fill(this.#status, status, about && ` · ${about}`);
    this.#spinner.toggleAttribute("hidden", !running);
    this.#clock.toggleAttribute("hidden", running);
    this.#detach.hidden = detached || detach_at === null;
  }
}
