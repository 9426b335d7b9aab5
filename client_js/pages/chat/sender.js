/** @import {Action, Client, Run, Session} from "../../src/index.js" */
/** @import {Attachment} from "./files.js" */
import { hasCode } from "../../src/errors.js";
import { toast } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { Unsent } from "./unsent.js";
import { explain, localeOf, words } from "./words.js";

/**
 * @typedef {object} Listener
 * @property {() => void} onNamed The new conversation has its address now.
 * @property {() => void} onSent
 */

/**
 * @typedef {object} Message What goes back into the box if the hub refuses.
 * @property {unknown} [text]
 * @property {Attachment[]} [attachments]
 * @property {string} [conflict] What that refusal means here.
 */

/** Sends what the user writes to the open conversation. Words that the hub refuses are handed back. */
export class Sender {
  /** The open conversation. */
  session = /** @type {Session} */ (/** @type {unknown} */ (null));
  #client;
  #listener;

  /**
   * @param {Client} client
   * @param {Listener} listener
   */
  constructor(client, listener) {
    this.#client = client;
    this.#listener = listener;
  }

  /** @type {(agent: string, text: string, attachments?: Attachment[]) => void} */
  ask = (agent, text, attachments = []) => {
    const files = attachments.flatMap(({ entry }) => entry?.file ?? []);
    const options = { locale: localeOf(text), ...(files.length && { files }) };
    this.#send(this.session.submit(agent, text, options), { text, attachments });
  };

  /** @type {(run: Run, text: string) => void} */
  edit = (run, text) =>
    this.#send(this.session.edit(run.id, text, { locale: localeOf(text) }), {
      text,
      conflict: words.cannotReplace,
    });

  /** @type {(run: Run) => void} */
  regenerate = (run) =>
    this.#send(this.session.regenerate(run.id, { locale: localeOf(run.input) }), {
      conflict: words.cannotReplace,
    });

  /** If the run has ended by the time that the words arrive, they are a new question. @type {(run: Run, text: string) => void} */
  steer = (run, text) => {
    const { session } = this;
    const request = session.steer(run.id, text).catch((error) => {
      if (!hasCode(error, "conflict")) throw error;
      return session.submit(run.agent, text, { locale: localeOf(text) });
    });
    this.#send(request, { text });
  };

  /** @type {(run: Run, question: string, value: unknown, text?: string) => void} */
  answer = (run, question, value, text) =>
    this.#send(this.#client.answer(run.id, question, value), { text, conflict: words.questionClosed });

  /**
   * The hub has refused what an earlier page left unsent.
   * @param {unknown} error
   * @param {Action} action
   */
  async recover(error, { op, key, session, run, input, value }) {
    try {
      if (!run || (op !== "steer" && op !== "answer")) throw error;
      /** @type {Run} */
      const found = await this.#client.http("GET", `/v1/runs/${run}`).catch(() => Promise.reject(error));
      session = found.session;
      if (op === "answer" || !hasCode(error, "conflict")) throw error;
      await this.#client.session(session).submit(found.agent, input, { key, locale: localeOf(input) });
    } catch (error) {
      const conflict = op === "answer" ? words.questionClosed : undefined;
      this.#handBack(error, session, { text: input ?? value, conflict });
    }
  }

  /**
   * @param {Promise<unknown>} request
   * @param {Message} message
   */
  #send(request, message) {
    const { name } = this.session;
    request.catch((error) => this.#handBack(error, name, message));
    const isNew = !readAddress().session;
    history.replaceState(null, "", addressOf(name));
    if (isNew) this.#listener.onNamed();
    this.#listener.onSent();
  }

  /**
   * @param {unknown} error
   * @param {string | undefined} session
   * @param {Message} message
   */
  #handBack(error, session, { text, attachments, conflict }) {
    // A closed client's requests are still in storage, for when the user is back.
    if (this.#client.connection.state.status === "closed") return;
    toast((hasCode(error, "conflict") && conflict) || explain(error));
    if (session && typeof text === "string") Unsent.of(session).restore(text, attachments);
  }
}
