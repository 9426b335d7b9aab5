/** @import {Client, SessionState} from "../../src/index.js" */
/** @import {Agents} from "./agents.js" */
import { isSame } from "../../src/actions.js";
import { asText, byId } from "../dom.js";
import { asksMe, isAsleep, isOwn, questionOf } from "./runs.js";
import { Unsent } from "./unsent.js";
import { words } from "./words.js";

/** @typedef {{run: string, question?: string}} Target A question to answer, or else a run to steer. */

/**
 * Where the message in the box will go, and the line that says so. An empty box answers the open question if
 * there is one, and otherwise steers the working run if it can. Under typed text, only the user changes that.
 */
export class Aim {
  #client;
  #agents;
  #unsent = Unsent.of(null);
  /** @type {Pick<SessionState, "runs" | "branch" | "pending" | "actions" | "loaded">} */
  #state = { runs: [], branch: [], pending: [], actions: [], loaded: false };
  /** @type {Target | null} What the empty box last took by itself. */
  #taken = null;
  /** The browser knows before the socket does. */
  #hasLostNetwork = false;

  /**
   * @param {Client} client
   * @param {Agents} agents
   */
  constructor(client, agents) {
    this.#client = client;
    this.#agents = agents;
    const heed = (/** @type {boolean} */ hasLostNetwork) => {
      this.#hasLostNetwork = hasLostNetwork;
      this.#draw();
    };
    client.connection.subscribe(() => heed(false));
    addEventListener("online", () => heed(false));
    addEventListener("offline", () => heed(true));
    agents.changes.add(() => this.#draw());
    byId("agent").addEventListener("change", () => {
      const { text, target } = this.#unsent;
      const isSteered = text && target && !target.question;
      if (isSteered && this.#openRun(target)?.agent !== agents.current?.name) this.choose(null);
    });
  }

  /** @param {Unsent} unsent */
  hold(unsent) {
    if (unsent !== this.#unsent && !unsent.text) unsent.target = this.#taken = null;
    this.#unsent = unsent;
    this.#draw();
  }

  /** @param {SessionState} state */
  show(state) {
    this.#state = state;
    this.#draw();
  }

  /** @param {Target | null} target */
  choose(target) {
    this.#unsent.target = target;
    this.#unsent.save();
    byId("message").focus();
  }

  /** After a message, the next one starts afresh. */
  reset() {
    this.#unsent.target = this.#taken = null;
  }

  /** Null for a new question, which words for a run that has ended become. */
  resolve() {
    const target = this.#target();
    if (target && !this.#state.loaded) throw new Error(words.stillLoading);
    const run = this.#openRun(target);
    if (target?.question && !run) throw new Error(words.questionClosed);
    return run ? { run, question: target?.question ? run.question : null } : null;
  }

  /** Files go only with a new question. */
  #target() {
    return this.#unsent.attachments.length ? null : this.#unsent.target;
  }

  /** The target's run, if it can still take the message. @param {Target | null} target */
  #openRun(target) {
    const run = target && this.#state.runs.findLast(({ id }) => id === target.run);
    if (!run || run.ended_at !== null) return;
    const actions = this.#state.actions.filter((it) => it.run === run.id);
    const { question } = target;
    if (question && (run.question?.question !== question || actions.some((it) => it.question === question)))
      return;
    return actions.some(({ op }) => op === "cancel") ? undefined : run;
  }

  /** Where a message that is begun now would go. @returns {Target | null} */
  #offered() {
    const { branch, pending } = this.#state;
    const [last, agent] = [branch.at(-1), this.#agents.current];
    // Offline, nobody knows how far the answer has got.
    const isLive = this.#client.connection.state.status === "open" && !this.#hasLostNetwork;
    const canSteer =
      last && isOwn(last) && !isAsleep(last) && isLive && !pending.length && agent?.name === last.agent;
    const targets = [
      ...(canSteer && agent.steerable ? [{ run: last.id }] : []),
      ...branch.filter(asksMe).map((run) => ({ run: run.id, question: run.question?.question })),
    ];
    return targets.findLast((target) => this.#openRun(target)) ?? null;
  }

  #draw() {
    const [unsent, offered] = [this.#unsent, this.#offered()];
    if (!unsent.text) {
      const isChosen = unsent.target
        ? !isSame(unsent.target, this.#taken) && this.#openRun(unsent.target)
        : isSame(offered, this.#taken);
      if (!isChosen) unsent.target = offered;
      this.#taken = offered;
    }
    const target = this.#target();
    const other = target || unsent.attachments.length ? null : offered;
    const [line, away] = [byId("aim-text"), byId("aim-away")];
    const text = this.#state.loaded ? this.#describe(target, other) : "";
    byId("aim").hidden = !text;
    if (line.textContent !== text) line.textContent = text;
    const label = !other ? words.askAnew : other.question ? words.replyInstead : words.steerInstead;
    if (away.textContent !== label) away.textContent = label;
    away.onclick = () => this.choose(other);
    const placeholder = !target
      ? words.placeholder
      : target.question
        ? words.yourAnswer
        : words.steerPlaceholder;
    byId("message").setAttribute("placeholder", placeholder);
  }

  /**
   * @param {Target | null} target
   * @param {Target | null} other
   */
  #describe(target, other) {
    if (!target) return other ? words.asNewQuestion : "";
    const run = this.#openRun(target);
    if (!run) return target.question ? words.questionClosed : words.steeredHasEnded;
    if (target.question) return words.replyingTo(questionOf(run)?.prompt ?? "");
    return run === this.#state.branch.at(-1) ? words.steering : words.correcting(asText(run.input));
  }
}
