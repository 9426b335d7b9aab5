/** @import {Client} from "../../src/index.js" */
import { connect } from "../../src/index.js";
import { randomId } from "../../src/session.js";
import { attempt, byId, toast } from "../dom.js";
import { askToSignIn, tokenSource } from "./account.js";
import { addressOf, readAddress } from "./address.js";
import { Composer } from "./composer.js";
import { Conversations } from "./conversations.js";
import { showInbox } from "./inbox.js";
import { editPreferences } from "./preferences.js";
import { Thread } from "./thread.js";
import { locale, switchLanguage, translatePage, words } from "./words.js";

const UNSENT_PREFIX = "afterword.unsent.";

/** @typedef {{session: string, agent: string, input: unknown, key: string, at: number}} Question */

class Page {
  #client;
  #composer;
  #conversations;
  #session = "";
  #close = () => {};
  /** @type {Thread | undefined} */
  #thread;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    this.#composer = new Composer(client, this.#ask);
    this.#conversations = new Conversations(client);
    showConnection(client);
    showInbox(client);
    byId("settings").onclick = () => attempt(() => editPreferences(client));
    addEventListener("popstate", () => attempt(() => this.#open()));
    attempt(() => this.#open());

    /** @type {Question[]} */
    const unsent = Object.entries(sessionStorage).flatMap(([name, json]) =>
      name.startsWith(UNSENT_PREFIX) ? [JSON.parse(json)] : [],
    );
    for (const question of unsent.sort((a, b) => a.at - b.at)) this.#submit(question);
  }

  #open() {
    const { session: name, run } = readAddress();
    const session = this.#client.session(name ?? randomId());
    this.#close();
    this.#session = session.name;
    const thread = (this.#thread = new Thread(this.#client, session, run, this.#ask));
    let before = { runs: 0, error: /** @type {Error | null} */ (null) };
    const stopListening = session.subscribe(({ runs, error }) => {
      if (error && error.message !== before.error?.message) toast(error.message);
      if (runs.length && !before.runs)
        this.#composer.prefer(runs.findLast((run) => run.input !== null)?.agent);
      if (runs.length !== before.runs) this.#conversations.refresh();
      before = { runs: runs.length, error };
    });
    this.#close = () => {
      thread.close();
      stopListening();
    };
    for (const id of ["sidebar", "inbox"]) byId(id).togglePopover(false);
    this.#conversations.draw();
    this.#composer.focus();
  }

  /** @type {(agent: string, input: unknown) => void} */
  #ask = (agent, input) => {
    history.replaceState(null, "", addressOf(this.#session));
    this.#submit({ session: this.#session, agent, input, key: randomId(), at: Date.now() });
    this.#thread?.follow();
    this.#composer.focus();
  };

  /** A question is kept until the hub replies, so that a reload sends it again under its key. @param {Question} question */
  async #submit(question) {
    const { session, agent, input, key } = question;
    try {
      sessionStorage.setItem(UNSENT_PREFIX + key, JSON.stringify(question));
      await this.#client.session(session).submit(agent, input, { key, locale });
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
      if (typeof input === "string") this.#composer.restore(input);
    }
    sessionStorage.removeItem(UNSENT_PREFIX + key);
  }
}

/** @param {Client} client */
function showConnection({ connection }) {
  const draw = () => {
    const { status, transport, error } = connection.state;
    const shown =
      transport === "sse" ? "sse" : status === "reconnecting" && !navigator.onLine ? "offline" : status;
    const element = byId("connection");
    element.className = { connecting: "neutral", open: "good", reconnecting: "warn", closed: "bad" }[status];
    element.title = error?.message ?? "";
    if (element.textContent !== words.connection[shown]) element.textContent = words.connection[shown];
    if (status === "closed") askToSignIn(error?.message);
  };
  connection.subscribe(draw);
  addEventListener("offline", draw);
}

translatePage();
byId("language").onclick = switchLanguage;
const token = tokenSource();
if (token) new Page(connect(new URL(".", location.href), token));
else askToSignIn();
