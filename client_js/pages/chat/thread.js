/** @import {Client, Run, Session, SessionState} from "../../src/index.js" */
/** @import {Agents} from "./agents.js" */
/** @import {Aim} from "./aim.js" */
/** @import {Context} from "./answer/context.js" */
/** @import {Sender} from "./sender.js" */
import { arrange, attempt, byId, el, toast } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { Exchange } from "./answer/exchange.js";
import { drawAsked, drawSending } from "./controls.js";
import { Dock } from "./dock.js";
import { questionOf } from "./runs.js";
import { Scroller } from "./scroller.js";
import { words } from "./words.js";

/** The open conversation's current branch. It draws at most once a frame. */
export class Thread {
  #client;
  #session;
  /** @type {Context} */
  #context;
  /** @type {Map<string, Exchange>} */
  #exchanges = new Map();
  /** @type {Map<string, string | null>} What was last announced of each run. */
  #announced = new Map();
  #scroller = new Scroller();
  #dock;
  #isNew = !readAddress().session;
  #sought;
  /** @type {string | undefined} The newest run when the sought one was last selected. A newer one undoes that. */
  #soughtAt;
  #frame = 0;
  #undo;

  /**
   * @param {Session} session
   * @param {{client: Client, sender: Sender, agents: Agents, aim: Aim}} parts
   * @param {string | null} sought The run to scroll to.
   */
  constructor(session, { client, sender, agents, aim }, sought) {
    this.#client = client;
    this.#session = session;
    this.#sought = sought;
    this.#context = { client, session, sender, select: (run) => this.#showVersion(run) };
    this.#dock = new Dock({ client, agents, aim, reveal: (run) => this.#reveal(run) });
    const drawSoon = () => (this.#frame ||= requestAnimationFrame(() => this.#draw()));
    this.#undo = [
      session.subscribe(drawSoon),
      client.connection.subscribe(drawSoon),
      agents.changes.add(drawSoon),
    ];
    byId("earlier").onclick = () => attempt(() => session.loadEarlier());
  }

  follow() {
    this.#sought = null;
    this.#scroller.follow();
  }

  close() {
    cancelAnimationFrame(this.#frame);
    this.#scroller.close();
    for (const undo of this.#undo) undo();
    for (const exchange of this.#exchanges.values()) exchange.close();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { state } = this.#session;
    const { runs, branch, pending, loaded, hasMore } = state;
    const isConnected = this.#client.connection.state.status === "open";
    const before = this.#exchanges;
    this.#exchanges = new Map();
    for (const run of branch) {
      const exchange = before.get(run.id) ?? new Exchange(run, this.#context);
      before.delete(run.id);
      this.#exchanges.set(run.id, exchange);
      exchange.show(run, { isLast: run === branch.at(-1) && !pending.length, isConnected });
      this.#announce(run);
    }
    for (const gone of before.values()) gone.leaveBranch();

    const unsent = pending.map((each) => drawPending(each, isConnected));
    const elements = [...[...this.#exchanges.values()].map(({ element }) => element), ...unsent];
    const show = () => {
      arrange(byId("thread"), elements);
      byId("earlier").hidden = !hasMore;
    };
    const oldFirst = elements.find((element) => element.isConnected);
    if (oldFirst && oldFirst !== elements[0]) this.#scroller.keepPlace(oldFirst, show);
    else show();
    this.#isNew &&= !runs.length;
    const isEmpty = loaded && !elements.length;
    byId("welcome").hidden = !(isEmpty && this.#isNew);
    byId("missing").hidden = !(isEmpty && !this.#isNew);
    this.#dock.show(state, isConnected);
    if (loaded && this.#sought) this.#seek(this.#sought);
    else if (loaded && !pending.length) this.#nameVersion();
  }

  /** So that a reload shows the same version, however the page came to it. */
  #nameVersion() {
    const [{ runs, branch, hasMore }, { session, run }] = [this.#session.state, readAddress()];
    const isHeld = runs.some(({ id }) => id === run);
    if (session !== this.#session.name || (run && (this.#exchanges.has(run) || (!isHeld && hasMore)))) return;
    const version = branch.at(-1) === runs.at(-1) ? undefined : branch.at(-1)?.id;
    if (version || isHeld) history.replaceState(null, "", addressOf(session, version));
  }

  /** Draws the branch that has this run, and gives the run's element. @param {string} run */
  #bringUp(run) {
    this.#sought = null;
    if (!this.#exchanges.has(run)) {
      this.#session.select(run);
      this.#draw();
    }
    return this.#exchanges.get(run)?.element;
  }

  /** @param {string} run */
  #seek(run) {
    const { runs, hasMore } = this.#session.state;
    if (runs.some(({ id }) => id === run)) {
      const element = this.#bringUp(run);
      if (element) this.#scroller.hold(element.querySelector("form.question") ?? element);
    } else if (!hasMore) {
      this.#sought = null;
      if (runs.length) toast(words.missingAnswer);
    } else if (this.#soughtAt !== runs.at(-1)?.id) {
      this.#soughtAt = runs.at(-1)?.id;
      this.#session.select(run);
    }
  }

  /** @param {string} run */
  #reveal(run) {
    const question = this.#bringUp(run)?.querySelector("form.question");
    if (!question) return;
    this.#scroller.hold(question);
    // Not a choice's button, which one more Enter would press.
    question.querySelector("input")?.focus({ preventScroll: true });
  }

  /** The address names it, so that a reload shows the same version. @param {Run} run */
  #showVersion({ id }) {
    const pressed = document.activeElement?.getAttribute("aria-label");
    const element = this.#bringUp(id);
    if (!element) return;
    history.replaceState(null, "", addressOf(this.#session.name, id));
    const steps = [...element.querySelectorAll(".versions button:enabled")];
    const step = steps.find((it) => it.getAttribute("aria-label") === pressed) ?? steps[0];
    this.#scroller.letGo();
    /** @type {HTMLElement | undefined} */ (step)?.focus();
  }

  /** Screen readers hear the turns that a run takes, and not each word. @param {Run} run */
  #announce(run) {
    const ended = run.ended_at !== null;
    const news = ended
      ? `${words.states[run.state]}. ${run.summary ?? ""}`
      : (questionOf(run)?.prompt ?? run.message);
    const isNews = this.#announced.has(run.id) ? this.#announced.get(run.id) !== news : !ended;
    this.#announced.set(run.id, news);
    if (isNews && news) byId("announcer").textContent = news;
  }
}

/**
 * @param {SessionState["pending"][number]} pending
 * @param {boolean} isConnected
 */
const drawPending = ({ input, files }, isConnected) =>
  el(
    "div",
    "exchange",
    el(
      "div",
      "request",
      files?.length ? el("p", "chip", words.files(files.length)) : null,
      input !== "" && drawAsked(input),
      drawSending(isConnected),
    ),
  );
