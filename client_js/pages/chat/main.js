import { connect } from "../../src/index.js";
import { randomId } from "../../src/session.js";
import { attempt, byId, explainErrorsWith } from "../dom.js";
import { signIn, watchAccount } from "./account.js";
import { readAddress } from "./address.js";
import { Agents } from "./agents.js";
import { Composer } from "./composer.js";
import { ignoreSecondClicks } from "./controls.js";
import { Conversations } from "./conversations.js";
import { offerNotifications } from "./device.js";
import { showInbox } from "./inbox.js";
import { report, showConnection } from "./loading.js";
import { editPreferences, tellTimezone } from "./preferences.js";
import { offerSchedules } from "./schedules.js";
import { Sender } from "./sender.js";
import { showMembers } from "./sharing.js";
import { Thread } from "./thread.js";
import { explain, switchLanguage, translatePage } from "./words.js";

class Page {
  #client;
  #sender;
  #agents;
  #composer;
  #conversations;
  #close = () => {};
  /** @type {Thread | undefined} */
  #thread;

  /** @param {NonNullable<ReturnType<typeof signIn>>} token */
  constructor(token) {
    const client = (this.#client = connect(new URL(".", location.href), token, {
      storage: localStorage,
      onRefused: (error, action) => this.#sender.recover(error, action),
    }));
    this.#sender = new Sender(client, {
      onNamed: () => this.#composer.adopt(),
      onSent: () => {
        this.#thread?.follow();
        this.#composer.focus();
      },
    });
    this.#agents = new Agents(client, this.#sender.ask);
    this.#composer = new Composer(client, this.#sender, this.#agents);
    this.#conversations = new Conversations(client);
    watchAccount(client);
    showConnection(client);
    showInbox(client);
    offerNotifications(client);
    offerSchedules(client);
    tellTimezone(client);
    byId("settings").onclick = () => attempt(() => editPreferences(client));
    addEventListener("popstate", () => attempt(() => this.#open()));
    attempt(() => this.#open());
  }

  #open() {
    const { session: name, run } = readAddress();
    const session = this.#client.session(name ?? randomId());
    this.#close();
    this.#sender.session = session;
    this.#composer.open();
    const parts = {
      client: this.#client,
      sender: this.#sender,
      agents: this.#agents,
      aim: this.#composer.aim,
    };
    const thread = (this.#thread = new Thread(session, parts, run));
    let before = session.state;
    const stopListening = session.subscribe((state) => {
      report("session", state.error);
      if (state.runs.length !== before.runs.length) this.#conversations.refresh();
      this.#composer.show(state);
      before = state;
    });
    const hideMembers = showMembers(this.#client, session.name);
    this.#close = () => {
      hideMembers();
      thread.close();
      stopListening();
    };
    for (const id of ["sidebar", "inbox"]) byId(id).togglePopover(false);
    this.#conversations.open();
  }
}

translatePage();
byId("language").onclick = switchLanguage;
explainErrorsWith(explain);
ignoreSecondClicks();
const token = signIn();
if (token) new Page(token);
