/** @import {UIMessage} from "ai" */
/** @import {RunStatus, Turn} from "./ai-sdk-messages.js" */
import { forPage, hasOpenCall, isLive, runOf, textOf } from "./ai-sdk-messages.js";

/**
 * The page's messages, and which runs they show. A message is replaced only when it has changed.
 * @template {UIMessage} Message
 */
export class MessageList {
  #chat;
  #hasOwnHistory;
  #isLoaded = false;
  /** @type {Map<string, RunStatus>} Every run that the page has heard of, as it last stood. */
  #runs = new Map();
  /** @type {Map<string, string>} From an answer's id to its run's. The page's own copy of it doesn't say. */
  #runIds = new Map();
  /** @type {string | undefined} The newest run that the page has shown. */
  #newest;

  /**
   * @param {{messages: Message[]}} chat
   * @param {boolean} hasOwnHistory
   */
  constructor(chat, hasOwnHistory) {
    this.#chat = chat;
    this.#hasOwnHistory = hasOwnHistory;
  }

  /** @param {Message | undefined} message */
  runShownBy(message) {
    return this.#runs.get(this.#runIds.get(message?.id ?? "") ?? "") ?? runOf(message);
  }

  /** @param {string} run */
  hasEnded(run) {
    return this.#runs.has(run) && !isLive(this.#runs.get(run));
  }

  liveRuns() {
    return [...this.#runs.values()].filter(isLive);
  }

  /** How many answers there are from the oldest that has not ended. */
  unsettledTurns() {
    const answers = this.#chat.messages.filter((message) => message.role === "assistant");
    const oldest = answers.findIndex((message) => isLive(this.runShownBy(message)));
    return oldest < 0 ? 0 : answers.length - oldest;
  }

  /** @param {Turn<Message>[]} turns */
  countNew(turns) {
    return turns.filter(({ run }) => !this.#runs.has(run.id)).length;
  }

  /**
   * Some interfaces edit, or switch branches, by cutting the list and sending a new message.
   * @param {number} position That message's.
   */
  branchAt(position) {
    const previous = this.#chat.messages.slice(0, position).findLast((it) => this.runShownBy(it));
    const parent = this.runShownBy(previous)?.id ?? null;
    return this.#newest && parent !== this.#newest ? { parent } : {};
  }

  /**
   * @param {RunStatus} run
   * @param {string} [message] Its answer's id.
   */
  note(run, message) {
    if (!this.#runs.has(run.id)) this.#newest = run.id;
    this.#remember(run, message);
  }

  /**
   * Shows an answer as it streams, unless the page has taken it or its question out.
   * @param {Message} message
   * @param {string | undefined} earlier The id that it was last shown under.
   * @param {string | undefined} after The id of the message that it follows, if it is new.
   * @param {RunStatus | undefined} run
   */
  show(message, earlier, after, run) {
    if (run) this.#remember(run, message.id);
    const messages = [...this.#chat.messages];
    const index = messages.findLastIndex(({ id }) => id === (earlier ?? after));
    if (index < 0) return;
    messages.splice(earlier ? index : index + 1, earlier ? 1 : 0, message);
    this.#chat.messages = messages;
  }

  /** @param {Turn<Message>[]} turns */
  prepend(turns) {
    const held = new Set(this.#chat.messages.map((message) => message.id));
    const earlier = turns.filter(({ answer }) => !held.has(answer.id));
    for (const { run, answer } of earlier) this.#remember(run, answer.id);
    this.#chat.messages = [...earlier.flatMap(messagesOf), ...this.#chat.messages];
  }

  /**
   * Takes in the end of the hub's newest branch. Gives the turns that the list now has, whether it has a new last
   * one, and whether the first of them is its first.
   * @param {Turn<Message>[]} turns
   * @param {string[]} unseen
   * @param {(run: RunStatus) => boolean} isFollowed Such a run's message comes with its own response.
   */
  merge(turns, unseen, isFollowed) {
    const messages = [...this.#chat.messages];
    const isFirst = !this.#isLoaded;
    const isOwn = isFirst && this.#hasOwnHistory;
    this.#isLoaded = true;
    if (isOwn) this.#recognise(turns, messages);
    const indexOf = (/** @type {Turn<Message>} */ { run }) =>
      messages.findLastIndex((message) => this.runShownBy(message)?.id === run.id);
    const isNew = (/** @type {Turn<Message>} */ { run }) => !this.#runs.has(run.id);

    // An answer that waits for its id has no message yet.
    const last = turns.findLastIndex((turn) => indexOf(turn) >= 0 || isFollowed(turn.run));
    let added = turns.slice(last + 1);
    if (isOwn && last < 0)
      added = added.slice(-1).filter(({ run }) => isLive(run) || unseen.includes(run.id));
    if (!added.some(isNew)) added = []; // the page has chosen another branch

    let next = messages.length;
    for (const turn of turns.slice(0, last + 1).reverse()) {
      const index = indexOf(turn);
      if (index >= 0) {
        if (!isFollowed(turn.run) && isBehind(messages[index], turn)) messages[index] = forPage(turn.answer);
        next = startOfTurn(messages, index);
      } else if (isFollowed(turn.run)) {
        next = startOfTurn(messages, next);
      } else if (isNew(turn) && !isOwn) {
        messages.splice(next, 0, ...messagesOf(turn));
      }
    }
    if (added.length) this.#append(messages, added, turns[last] && indexOf(turns[last]), turns[last]?.run);

    const shown = turns.filter((turn) => indexOf(turn) >= 0 || isFollowed(turn.run));
    for (const turn of turns) {
      if (!isFollowed(turn.run)) this.#remember(turn.run, messages[indexOf(turn)]?.id);
    }
    if (added.length || isFirst) this.#newest = shown.at(-1)?.run.id;
    const held = this.#chat.messages;
    if (messages.length !== held.length || messages.some((it, index) => it !== held[index])) {
      this.#chat.messages = messages;
    }
    const beginsList = !this.#hasOwnHistory && (isFirst || (last < 0 && added.length > 0));
    return { shown, hasGrown: added.length > 0, beginsList };
  }

  /**
   * Puts new turns at the end, in place of the branch that they have replaced.
   * @param {Message[]} messages
   * @param {Turn<Message>[]} turns
   * @param {number | undefined} index Of the answer that they follow.
   * @param {RunStatus | undefined} parent
   */
  #append(messages, turns, index, parent) {
    const replaced = messages.findIndex((it, position) => position > (index ?? -1) && this.runShownBy(it));
    const isBranch = replaced >= 0 && (!parent || parent.id !== this.#newest);
    const { question } = turns[0];
    // The app's own database may have the question already, even under another id.
    const isHeld = (/** @type {Message} */ it) =>
      it.id === question?.id ||
      (it === messages.at(-1) && it.role === "user" && textOf(it) === textOf(question));
    const asked = messages.findLastIndex(isHeld);
    const held = messages[asked];
    const cut = isBranch ? startOfTurn(messages, replaced) : messages.length;
    const fresh = turns.flatMap(messagesOf);
    if (held && textOf(held) === textOf(question)) fresh[0] = held;
    messages.splice(held ? Math.min(asked, cut) : cut, Infinity, ...fresh);
  }

  /**
   * Finds the hub's answers among the app's own: by their ids, or else by their questions'.
   * @param {Turn<Message>[]} turns
   * @param {Message[]} messages
   */
  #recognise(turns, messages) {
    for (const { run, question, answer } of turns) {
      const own =
        messages.find(({ id }) => id === answer.id) ??
        messages.find(
          (it, index) => question && messages[index - 1]?.id === question.id && it.role !== "user",
        );
      if (own) this.#remember(run, own.id);
    }
  }

  /**
   * @param {RunStatus} run
   * @param {string} [message]
   */
  #remember(run, message) {
    this.#runs.set(run.id, run);
    if (message) this.#runIds.set(message, run.id);
  }
}

/**
 * @template {UIMessage} Message
 * @param {Turn<Message>} turn
 */
const messagesOf = ({ question, answer }) => [...(question ? [question] : []), forPage(answer)];

/**
 * @param {UIMessage[]} messages
 * @param {number} answer Its index.
 */
const startOfTurn = (messages, answer) => (messages[answer - 1]?.role === "user" ? answer - 1 : answer);

/**
 * The app's own copy of an answer that has ended is kept: it may have what the hub doesn't show.
 * @param {UIMessage} held
 * @param {Turn<UIMessage>} turn
 */
function isBehind(held, { run, answer }) {
  if (!runOf(held)) return isLive(run) || hasOpenCall(held);
  return isLive(runOf(held)) && JSON.stringify(held) !== JSON.stringify(forPage(answer));
}
