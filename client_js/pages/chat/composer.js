/** @import {Client, SessionState} from "../../src/index.js" */
/** @import {Agents} from "./agents.js" */
/** @import {Sender} from "./sender.js" */
import { attempt, byId } from "../dom.js";
import { onceKnown } from "./account.js";
import { readAddress } from "./address.js";
import { Aim } from "./aim.js";
import { isTouchScreen, submitOnEnter, typedIn } from "./controls.js";
import { Attachments } from "./files.js";
import { Unsent } from "./unsent.js";
import { choiceLabel, words } from "./words.js";

/** The message box. It shows what is unsent in the open conversation. */
export class Composer {
  #sender;
  #agents;
  #attachments;
  #box = byId("message", HTMLTextAreaElement);
  #unsent = Unsent.of(null);
  /** A conversation goes on with the agent that it last asked. */
  #hasOwnAgent = false;

  /**
   * @param {Client} client
   * @param {Sender} sender
   * @param {Agents} agents
   */
  constructor(client, sender, agents) {
    this.#sender = sender;
    this.#agents = agents;
    this.aim = new Aim(client, agents);
    this.#attachments = new Attachments(client, () => this.#unsent);
    Unsent.changes.add((unsent) => unsent === this.#unsent && this.#draw());
    this.#box.onkeydown = submitOnEnter;
    this.#box.oninput = () => Object.assign(this.#unsent, { text: this.#box.value }).save();
    byId("composer").onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#send());
    };
    onceKnown(() => this.adopt());
  }

  /** Shows what is unsent in the conversation that the address names. */
  open() {
    this.#hasOwnAgent = false;
    this.#unsent = Unsent.of(readAddress().session);
    this.#draw();
    this.focus();
  }

  /** The user is known now, or the new conversation has its address. What is unsent goes along. */
  adopt() {
    const before = this.#unsent;
    this.#unsent = Unsent.of(readAddress().session);
    if (before !== this.#unsent) before.moveTo(this.#unsent);
  }

  /** Not on a phone, where the keyboard would cover the page. */
  focus() {
    if (!isTouchScreen()) this.#box.focus();
  }

  /** @param {SessionState} state */
  show(state) {
    if (!this.#hasOwnAgent && state.branch.length) {
      this.#hasOwnAgent = true;
      this.#agents.prefer(state.branch.findLast((run) => run.input !== null)?.agent);
    }
    this.aim.show(state);
  }

  async #send() {
    const [unsent, aim] = [this.#unsent, this.aim.resolve()];
    const agent = aim?.run.agent ?? (await this.#agents.chosen());
    if (unsent !== this.#unsent || unsent.isEmpty || this.#box.readOnly) return;
    if (unsent.attachments.some(({ entry }) => !entry)) throw new Error(words.stillUploading);
    const text = typedIn(this.#box);
    const value = aim?.question ? choose(text, aim.question.choices) : text;
    const attachments = unsent.attachments.splice(0);
    unsent.text = "";
    this.aim.reset();
    unsent.save();
    if (!aim) this.#sender.ask(agent, text, attachments);
    else if (aim.question) this.#sender.answer(aim.run, aim.question.question, value, text);
    else this.#sender.steer(aim.run, text);
  }

  #draw() {
    const unsent = this.#unsent;
    if (this.#box.value !== unsent.text) this.#box.value = unsent.text;
    byId("send", HTMLButtonElement).disabled = unsent.isEmpty;
    this.#attachments.show();
    this.aim.hold(unsent);
  }
}

/**
 * The choice that was typed. It is never guessed, as it may approve something.
 * @param {string} text
 * @param {readonly unknown[] | null} choices
 */
function choose(text, choices) {
  if (!choices?.length) return text;
  const [exact, loose] = [
    choices.filter((it) => choiceLabel(it) === text),
    choices.filter((it) => choiceLabel(it).toLowerCase() === text.toLowerCase()),
  ];
  if (exact.length === 1 || loose.length === 1) return [...exact, ...loose][0];
  throw new Error(words.chooseOne(choices.map(choiceLabel)));
}
