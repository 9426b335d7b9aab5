/** @import {Client} from "../../src/index.js" */
import { Listeners } from "../../src/store.js";
import { button, byId, el, fill, icon } from "../dom.js";
import { keepLoaded } from "./loading.js";
import { words } from "./words.js";

/** The choice of agent, and its suggested questions. */
export class Agents {
  /** @type {Listeners<void>} */
  changes = new Listeners();
  #client;
  #ask;
  #choice = byId("agent", HTMLSelectElement);
  /** @type {{name: string, examples: string[], steerable: boolean}[]} */
  #agents = [];
  /** @type {string | undefined} */
  #preferred;

  /**
   * @param {Client} client
   * @param {(agent: string, text: string) => void} ask
   */
  constructor(client, ask) {
    this.#client = client;
    this.#ask = ask;
    this.#choice.onchange = () => this.prefer(this.#choice.value);
    keepLoaded(client, () => this.#read());
  }

  /** Undefined until the agents are known. */
  get current() {
    return this.#agents.find(({ name }) => name === this.#preferred) ?? this.#agents.at(0);
  }

  /** @param {string} agent */
  isSteerable(agent) {
    return this.#agents.some(({ name, steerable }) => name === agent && steerable);
  }

  async chosen() {
    if (!this.current) await this.#read();
    if (!this.current) throw new Error(words.noAgents);
    return this.current.name;
  }

  /** Chooses this agent, now or once it is known. @param {string | undefined} name */
  prefer(name) {
    this.#preferred = name;
    const { name: agent = "", examples = [] } = this.current ?? {};
    this.#choice.value = agent;
    fill(
      byId("examples"),
      ...examples.map((text) => button("", () => this.#ask(agent, text), text, icon("send"))),
    );
    this.changes.tell();
  }

  async #read() {
    const { agents } = await this.#client.http("GET", "/v1/agents");
    if (JSON.stringify(agents) === JSON.stringify(this.#agents)) return;
    this.#agents = agents;
    fill(this.#choice, ...this.#agents.map(({ name }) => el("option", { value: name }, name)));
    this.#choice.hidden = agents.length < 2;
    this.prefer(this.#preferred);
  }
}
