/** @import {Client, Run, Session} from "../../src/index.js" */
import { arrange, attempt, byId, el, toast } from "../dom.js";
import { Dock } from "./dock.js";
import { drawAsked, Exchange } from "./exchange.js";
import { words } from "./words.js";

const NEAR_THE_END = 48;

/** The open conversation. It draws at most once a frame, and follows the end unless the reader scrolls up. */
export class Thread {
  #client;
  #session;
  #ask;
  /** @type {Map<string, Exchange>} */
  #exchanges = new Map();
  /** @type {Map<string, string | null>} What was last announced of each run. */
  #announced = new Map();
  #scroller = byId("scroller");
  #dock;
  #following;
  #sought;
  #seeking = false;
  #frame = 0;
  #undo;

  /**
   * @param {Client} client
   * @param {Session} session
   * @param {string | null} sought The run to scroll to.
   * @param {(agent: string, input: unknown) => void} ask
   */
  constructor(client, session, sought, ask) {
    this.#client = client;
    this.#session = session;
    this.#sought = sought;
    this.#following = !sought;
    this.#ask = ask;
    this.#dock = new Dock(client);
    const drawSoon = () => (this.#frame ||= requestAnimationFrame(() => this.#draw()));
    const resizes = new ResizeObserver(() => this.#keepUp());
    resizes.observe(byId("content"));
    resizes.observe(this.#scroller);
    this.#undo = [
      session.subscribe(drawSoon),
      client.connection.subscribe(drawSoon),
      () => resizes.disconnect(),
    ];

    let lastTop = 0;
    this.#scroller.onscroll = () => {
      const { scrollTop } = this.#scroller;
      if (!this.#sought && this.#isNearTheEnd()) this.#following = true;
      else if (scrollTop < lastTop) this.#following = false;
      lastTop = scrollTop;
      byId("latest").hidden = this.#following || this.#isNearTheEnd();
    };
    for (const type of /** @type {const} */ (["onwheel", "onpointerdown", "onkeydown"])) {
      this.#scroller[type] = () => void (this.#sought = null);
    }
    byId("latest").onclick = () => this.follow();
    byId("earlier").onclick = () => attempt(() => session.loadEarlier());
  }

  follow() {
    this.#sought = null;
    this.#following = true;
    this.#keepUp();
  }

  close() {
    cancelAnimationFrame(this.#frame);
    for (const undo of this.#undo) undo();
    for (const exchange of this.#exchanges.values()) exchange.close();
  }

  #isNearTheEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    return scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
  }

  /** The sought run stays at the top, while answers around it take their shape, until the reader moves. */
  #keepUp() {
    if (this.#sought) this.#exchanges.get(this.#sought)?.element.scrollIntoView();
    else if (this.#following && this.#exchanges.size) this.#scroller.scrollTop = this.#scroller.scrollHeight;
    byId("latest").hidden = this.#following || this.#isNearTheEnd();
  }

  #draw() {
    this.#frame = 0;
    const { runs, pending, loaded, hasMore } = this.#session.state;
    const before = this.#exchanges;
    this.#exchanges = new Map();
    for (const run of runs) {
      const exchange = before.get(run.id) ?? new Exchange(run, this.#client, this.#ask);
      before.delete(run.id);
      this.#exchanges.set(run.id, exchange);
      exchange.show(run);
      this.#announce(run);
    }
    for (const gone of before.values()) gone.close();

    const status = this.#client.connection.state.status === "open" ? words.sending : words.waitingToSend;
    const unsent = pending.map(({ input }) =>
      el("div", "exchange", drawAsked(input), el("p", "sending", status)),
    );
    arrange(byId("thread"), [...[...this.#exchanges.values()].map(({ element }) => element), ...unsent]);
    byId("welcome").hidden = !loaded || runs.length + pending.length > 0;
    byId("earlier").hidden = !hasMore;
    this.#dock.show(runs);
    if (loaded && this.#sought && !this.#exchanges.has(this.#sought)) this.#seek();
  }

  async #seek() {
    if (!this.#session.state.hasMore) return this.follow();
    if (this.#seeking) return;
    this.#seeking = true;
    await this.#session.loadEarlier().catch((error) => toast(error.message));
    this.#seeking = false;
  }

  /** Screen readers hear the turns that a run takes, and not each word. @param {Run} run */
  #announce(run) {
    const ended = run.ended_at !== null;
    const news = ended
      ? `${words.states[run.state]}. ${run.summary ?? ""}`
      : (run.question?.prompt ?? run.message);
    const isNews = this.#announced.has(run.id) ? this.#announced.get(run.id) !== news : !ended;
    this.#announced.set(run.id, news);
    if (isNews && news) byId("announcer").textContent = news;
  }
}
