/** @import {ChatStatus, ChatTransport, UIMessage} from "ai" */
/** @import {ChatOptions, Listener} from "./ai-sdk-answer.js" */
/** @import {RunStatus, Turn} from "./ai-sdk-messages.js" */
import { Chat } from "@ai-sdk/react";
import { isToolUIPart } from "ai";
import { randomId } from "./actions.js";
import { Answer } from "./ai-sdk-answer.js";
import { failure } from "./ai-sdk-calls.js";
import { Hub, platform } from "./ai-sdk-hub.js";
import { MessageList } from "./ai-sdk-list.js";
import { isLive, turnsOf } from "./ai-sdk-messages.js";
import { AfterwordError } from "./errors.js";
import { backoff } from "./platform.js";
import { whenLookedAt } from "./seen.js";
import { Store } from "./store.js";

/**
 * @typedef {object} ChatState
 * @property {boolean} loading
 * @property {boolean} hasMore
 * @property {boolean} reconnecting
 * @property {ChatStatus} status
 * @property {Error} [error]
 * @property {RunStatus} [run]
 */

const PAGE = 50;
const LARGEST_PAGE = 200;

/**
 * What a run waits for. Its response may end there, and is resumed once that has changed.
 * @param {RunStatus | undefined} run
 */
const waitOf = (run) => [run?.state, run?.question?.question, run?.wakes_at].join();

/**
 * An AI SDK `Chat` that the hub fills and keeps up to date.
 * @template {UIMessage} Message
 * @extends {Store<ChatState>}
 */
export class HubChat extends Store {
  #list;
  /** @type {Set<Answer<Message>>} Those that are being followed. */
  #answers = new Set();
  /** @type {Answer<Message> | undefined} The one that the chat's status is about. */
  #newest;
  /** @type {Error | undefined} */
  #loadError;
  #isLoaded = false;
  #isOutdated = false;
  #isRefreshing = false;
  #failures = 0;
  /** @type {Set<string>} */
  #seen = new Set();
  #open = new AbortController();

  /** @param {ChatOptions<Message>} options */
  constructor(options) {
    super({ loading: !options.messages, hasMore: false, reconnecting: false, status: "ready" });
    this.hub = new Hub(options);
    const sendMessages = this.#send;
    /** @type {Chat<Message>} */
    this.chat = new Chat({
      ...options,
      ...{ onFinish: undefined, sendAutomaticallyWhen: undefined },
      transport: { sendMessages, reconnectToStream: async () => null },
    });
    this.#list = new MessageList(this.chat, !!options.messages);
  }

  /** Loads and follows the conversation. Returns how to leave it, which lets its runs go on. */
  open() {
    const open = (this.#open = new AbortController());
    void this.refresh();
    this.hub.listen((run) => this.#onChange(run), open.signal);
    return () => {
      open.abort();
      for (const answer of this.#answers) answer.leave();
      this.#answers.clear();
      this.#newest = undefined;
    };
  }

  /** @param {Message | undefined} message */
  runShownBy(message) {
    return message?.role === "user" ? this.state.run : this.#list.runShownBy(message);
  }

  /** Puts the previous page of the conversation in front. */
  loadEarlier = async () => {
    const oldest = this.chat.messages.map((it) => this.#list.runShownBy(it)).find(Boolean);
    if (!oldest) return;
    const { messages, has_more, unseen } = await this.hub.messages({ before: oldest.id });
    this.#list.prepend(turnsOf(messages));
    this.update({ hasMore: has_more });
    this.#sayWhenSeen(unseen);
  };

  /** Cancels the run. The SDK's own `stop` only closes the connection, as a reload does. */
  stop = async () => {
    for (const answer of this.#answers) answer.isUnwanted = !answer.run;
    await this.hub.stop();
    void this.refresh();
  };

  /**
   * Answers the open question.
   * @param {unknown} value
   */
  answer = async (value) => {
    const run = this.#list.liveRuns().findLast((it) => it.question);
    if (!run?.question) throw new AfterwordError({ code: "conflict", message: "No question is open." });
    await this.hub.tell(run.id, "answer", { question: run.question.question, value });
    void this.refresh();
  };

  /**
   * Sends a message to the run that is at work.
   * @param {unknown} input
   */
  steer = async (input) => {
    const live = this.#list.liveRuns().filter((it) => it.agent === this.hub.agent);
    const run = live.findLast((it) => it.state !== "queued") ?? live.at(-1);
    if (!run) throw new AfterwordError({ code: "conflict", message: "No answer is under way." });
    await this.hub.tell(run.id, "steer", { input, key: randomId() });
  };

  /** @type {Chat<Message>["addToolApprovalResponse"]} */
  addToolApprovalResponse = async (approval) => this.#answers.forEach((answer) => answer.approve(approval));

  /** @type {Chat<Message>["addToolOutput"]} */
  addToolOutput = async ({ toolCallId, output, errorText, state }) => {
    const result = state === "output-error" ? failure(errorText) : { value: output ?? null };
    // A call's id is unique only within its run.
    const waiting = [...this.#answers].filter(({ message }) =>
      message?.parts.some(
        (it) => isToolUIPart(it) && it.toolCallId === toolCallId && it.state === "input-available",
      ),
    );
    const asking = [...this.#answers].filter(({ run }) => run?.browser_call?.call === toolCallId);
    (asking[0] ?? waiting.at(-1))?.calls.give(toolCallId, result);
  };

  clearError = () => {
    if (this.#newest) this.#newest.error = undefined;
    this.#loadError = undefined;
    this.#showState();
  };

  /** Reads what the hub has that this page lacks. */
  refresh = async () => {
    this.#isOutdated = true;
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    try {
      while (this.#isOutdated && !this.#isAsking() && !this.#open.signal.aborted) await this.#load();
    } catch (error) {
      const mayPass = !(error instanceof AfterwordError) || error.retry;
      if (mayPass) platform.after(this.refresh, backoff(platform, this.#failures++));
      if (this.#isLoaded) return;
      this.#loadError = /** @type {Error} */ (error);
      this.update({ loading: this.state.loading && mayPass });
    } finally {
      this.#isRefreshing = false;
      this.#showState();
    }
  };

  async #load() {
    this.#isOutdated = false;
    const limit = Math.min(this.#isLoaded ? this.#list.unsettledTurns() + 2 : PAGE, LARGEST_PAGE - PAGE);
    let page = await this.hub.messages({ limit: String(limit) });
    if (this.#isLoaded && page.has_more && this.#list.countNew(turnsOf(page.messages)) > 1) {
      page = await this.hub.messages({ limit: String(limit + PAGE) });
    }
    // The page may have the run of a question that is on its way, whose id is not known yet.
    if (this.#isAsking() || this.#open.signal.aborted) return void (this.#isOutdated = true);
    const turns = turnsOf(/** @type {Message[]} */ (page.messages));
    const isFollowed = (/** @type {RunStatus} */ run) => !!this.#answerTo(run.id);
    const { shown, hasGrown, beginsList } = this.#list.merge(turns, page.unseen, isFollowed);
    if (hasGrown && !this.#newest?.isReading) this.#newest = undefined;
    for (const turn of shown) this.#follow(turn, turn === turns.at(-1));
    [this.#isLoaded, this.#loadError, this.#failures] = [true, undefined, 0];
    this.#showState();
    this.update({ loading: false, ...(beginsList && { hasMore: page.has_more }) });
    this.#sayWhenSeen(page.unseen);
  }

  /**
   * @param {Turn<Message>} turn
   * @param {boolean} isNewest
   */
  #follow({ run, answer: message }, isNewest) {
    let answer = this.#answerTo(run.id);
    if (answer) {
      if (!answer.isReading && waitOf(run) !== waitOf(answer.run)) void answer.resume();
    } else if (isLive(run) && run.agent === this.hub.agent) {
      // Each takes a connection, so those in line or in the background are only shown as they change.
      if (!isNewest && run.state !== "waiting" && (run.detached || run.state === "queued")) return;
      answer = Object.assign(this.#begin(), { run, message });
      void answer.resume();
    }
    if (isNewest) this.#newest = answer ?? this.#newest;
  }

  /** @type {ChatTransport<Message>["sendMessages"]} */
  #send = async ({ messages, trigger, messageId, body, headers, abortSignal }) => {
    const position = messages.findLastIndex((message) => message.role === "user");
    const named = messages.find((message) => message.id === messageId);
    // A page may send by hand after a tool's result or an approval, which have gone already.
    if (trigger !== "submit-message" || !isLive(this.#list.runShownBy(named))) {
      const given = /** @type {{afterword?: object} | undefined} */ (body)?.afterword;
      const afterword = { ...this.#list.branchAt(position), ...given };
      this.#newest = this.#begin();
      const message = messages[position];
      const asking = this.#newest.ask({ body: { ...body, message, trigger, messageId, afterword }, headers });
      await Promise.race([asking, new Promise((resolve) => abortSignal?.addEventListener("abort", resolve))]);
    }
    return new ReadableStream({ start: (stream) => stream.close() });
  };

  #begin() {
    const question = this.chat.messages.at(-1)?.id;
    let isAccepted = false;
    /** @type {Listener<Message>} */
    const listener = {
      messages: () => this.chat.messages,
      onMessage: ({ message, run }, earlier) => {
        if (message) this.#list.show(message, earlier?.id, question, run);
        if (!earlier) this.#showState();
      },
      onState: ({ run, message, isUnwanted }) => {
        if (run) this.#list.note(run, message?.id);
        if (run && !isAccepted) {
          isAccepted = true;
          if (isUnwanted) this.hub.stop().catch((error) => this.hub.options.onError?.(error));
          if (this.#isOutdated) void this.refresh();
        }
        this.#showState();
      },
      onResponseEnd: (answer) => {
        const { run, error } = answer;
        const isGone = error instanceof AfterwordError;
        if (!isLive(run) || isGone) {
          answer.leave();
          this.#answers.delete(answer);
        }
        if (run && !isLive(run)) this.#sayWhenSeen([run.id]);
        // An approval may have been given elsewhere while it was on its way here.
        if (this.#isOutdated || (isLive(run) && !error)) void this.refresh();
        this.#showState();
      },
    };
    const answer = new Answer(this.hub, listener);
    this.#answers.add(answer);
    return answer;
  }

  /** @param {string | null} run */
  #onChange(run) {
    if (!run || !(this.#answerTo(run)?.isReading || this.#list.hasEnded(run))) void this.refresh();
  }

  /** @param {string} run */
  #answerTo(run) {
    return [...this.#answers].find((answer) => answer.run?.id === run);
  }

  #isAsking() {
    return [...this.#answers].some((answer) => !answer.run);
  }

  #showState() {
    const { status = "ready", reconnecting = false, error, run } = this.#newest ?? {};
    const state = { status, reconnecting, run, error: this.#loadError ?? (reconnecting ? undefined : error) };
    const names = /** @type {(keyof typeof state)[]} */ (Object.keys(state));
    if (names.some((name) => state[name] !== this.state[name])) this.update(state);
  }

  /** @param {string[]} ended */
  #sayWhenSeen(ended) {
    const runs = ended.filter((run) => !this.#seen.has(run));
    if (!runs.length || !globalThis.document || this.#open.signal.aborted) return;
    // If this fails, the user is notified of what they have read, which is no reason for an error.
    const say = () => {
      for (const run of runs.filter((it) => !this.#seen.has(it))) {
        this.#seen.add(run);
        this.hub.tell(run, "seen").catch(() => this.#seen.delete(run));
      }
    };
    this.#open.signal.addEventListener("abort", whenLookedAt(document.documentElement, say));
  }
}
