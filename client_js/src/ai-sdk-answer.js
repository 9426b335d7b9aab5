/** @import {ChatInit, ChatState, ChatStatus, UIMessage} from "ai" */
/** @import {Hub, HubOptions} from "./ai-sdk-hub.js" */
/** @import {RunStatus} from "./ai-sdk-messages.js" */
import { AbstractChat, DefaultChatTransport, isToolUIPart } from "ai";
import { BrowserCalls } from "./ai-sdk-calls.js";
import { platform, resolve } from "./ai-sdk-hub.js";
import { forPage, isLive } from "./ai-sdk-messages.js";
import { AfterwordError } from "./errors.js";
import { path } from "./http.js";
import { backoff } from "./platform.js";

/**
 * @template {UIMessage} Message
 * @typedef {HubOptions & Omit<ChatInit<Message>, "id" | "transport" | "sendAutomaticallyWhen">} ChatOptions
 */
/** @typedef {{body: object, headers?: Record<string, string> | Headers}} Post */
/**
 * @template {UIMessage} Message
 * @typedef {object} Listener
 * @property {(answer: Answer<Message>, earlier: Message | undefined) => void} onMessage
 * @property {(answer: Answer<Message>) => void} onState
 * @property {(answer: Answer<Message>) => void} onResponseEnd
 * @property {() => Message[]} messages
 */

// A deploy or a restarted draft is over within this many tries, and is not worth an error on the page.
const QUIET_FAILURES = 3;
// A replay begins with an empty message, which is not shown until it has had this long to fill.
const REPLAY_TIME = 0.15;

/**
 * One run's message. Each response is read by a chat of the SDK that holds only this message: the page's own chat
 * can follow no more than its last one, and its releases differ in what a resume keeps.
 * @template {UIMessage} Message
 */
export class Answer {
  /** @type {RunStatus | undefined} */
  run;
  /** @type {Message | undefined} */
  message;
  /** @type {Error | undefined} */
  error;
  reconnecting = false;
  isReading = false;
  /** Set if the user has stopped it before the hub had accepted it. */
  isUnwanted = false;
  #hub;
  #listener;
  #failures = 0;
  #cancelRetry = () => {};
  #response = new AbortController();

  /**
   * @param {Hub<ChatOptions<Message>>} hub
   * @param {Listener<Message>} listener
   */
  constructor(hub, listener) {
    this.#hub = hub;
    this.#listener = listener;
    this.calls = new BrowserCalls(hub, ({ call, tool, input }) => {
      listener.onState(this);
      const toolCall = /** @type {any} */ ({ toolCallId: call, toolName: tool, input });
      return hub.options.onToolCall?.({ toolCall });
    });
  }

  /**
   * As with a route of its own, a chat is ready while a tool of the page is at work.
   * @returns {ChatStatus}
   */
  get status() {
    if (this.reconnecting) return "streaming";
    if (this.error) return "error";
    return !this.isReading || this.calls.isOurs ? "ready" : this.message ? "streaming" : "submitted";
  }

  /** @param {Post} post */
  ask(post) {
    this.calls.goesFirst = true;
    return this.#read(post);
  }

  resume() {
    return this.#read();
  }

  /**
   * Does nothing unless this message has asked for that approval.
   * @param {{id: string, approved: boolean, reason?: string}} approval
   */
  approve({ id, approved, reason }) {
    const asked = this.message?.parts.find(
      (part) => isToolUIPart(part) && part.state === "approval-requested" && part.approval.id === id,
    );
    if (!this.message || !asked) return;
    const responded = { ...asked, state: "approval-responded", approval: { id, approved, reason } };
    const message = {
      ...this.message,
      parts: this.message.parts.map((it) => (it === asked ? responded : it)),
    };
    this.#show(message);
    void this.#read({ body: { message, messageId: message.id } }, structuredClone(message));
  }

  /** Lets the run go on. */
  leave() {
    this.#response.abort();
    this.#cancelRetry();
    this.calls.follow(undefined);
  }

  /**
   * @param {Post} [post] Without it, the run is replayed.
   * @param {Message} [continued]
   */
  async #read(post, continued) {
    this.#response.abort();
    this.#cancelRetry();
    const { signal } = (this.#response = new AbortController());
    const [hub, listener] = [this.#hub, this.#listener];
    let [latest, isHeld] = [continued, !post];
    const show = () => {
      isHeld = false;
      if (latest && !signal.aborted) this.#show(latest);
    };
    /** @param {Message} message */
    const take = (message) => {
      if (isHeld && !latest) platform.after(show, REPLAY_TIME);
      latest = message;
      if (!isHeld) show();
    };
    /** @type {ChatState<Message>} */
    const state = {
      status: "ready",
      error: undefined,
      messages: continued ? [continued] : [],
      pushMessage: take,
      replaceMessage: (_, message) => take(message),
      popMessage() {},
      snapshot: (value) => value,
    };
    /** @type {Parameters<NonNullable<ChatInit<Message>["onFinish"]>>[0] | undefined} */
    let finish;
    // @ts-expect-error It is abstract only so that a framework supplies its state.
    const chat = new AbstractChat({
      state,
      messageMetadataSchema: hub.options.messageMetadataSchema,
      dataPartSchemas: hub.options.dataPartSchemas,
      transport: { sendMessages: () => this.#open(post, signal) },
      /** @param {any} part */
      onData: (part) => {
        if (signal.aborted) return;
        if (part.type === "data-run") this.#onRun(part.data);
        hub.options.onData?.(part);
      },
      onFinish: (/** @type {typeof finish} */ event) => (finish = event),
    });
    this.isReading = true;
    if (post) this.#recover();
    listener.onState(this);
    await chat.sendMessage();
    if (signal.aborted) return;

    show();
    const { error } = state;
    // A proxy may end a response early without any error.
    const isCut = isLive(this.run) && !finish?.finishReason && !(error instanceof AfterwordError);
    [this.isReading, this.error, this.reconnecting] = [
      false,
      error,
      isCut && this.#failures < QUIET_FAILURES,
    ];
    if (isCut) this.#cancelRetry = platform.after(() => this.resume(), backoff(platform, this.#failures++));
    listener.onResponseEnd(this);
    if (this.reconnecting) return;
    if (error) hub.options.onError?.(error);
    if (finish) hub.options.onFinish?.({ ...finish, messages: listener.messages() });
  }

  /**
   * @param {Post | undefined} post
   * @param {AbortSignal} signal
   */
  async #open(post, signal) {
    const { api, options, streamHeaders } = this.#hub;
    const body = post && { ...(await resolve(options.body ?? {})), ...post.body, id: options.id };
    /** @type {DefaultChatTransport<Message>} */
    const transport = new DefaultChatTransport({
      api,
      headers: streamHeaders,
      fetch: (url, init) => fetch(url, { ...init, signal }),
      prepareSendMessagesRequest: () => ({ api: options.sendTo, body: body ?? {} }),
      prepareReconnectToStreamRequest: () => ({ api: api + path`/${options.id}/stream` }),
    });
    if (post) return transport.sendMessages(/** @type {any} */ ({ headers: post.headers }));
    const headers = { "Afterword-Run": this.run?.id ?? "" };
    const stream = await transport.reconnectToStream({ chatId: options.id, headers });
    if (!stream) throw new AfterwordError({ code: "not_found", message: "This answer is gone." });
    return stream;
  }

  /** @param {Message} message */
  #show(message) {
    const earlier = this.message;
    this.message = forPage(message);
    this.#listener.onMessage(this, earlier);
  }

  /** @param {RunStatus} run */
  #onRun(run) {
    this.run = run;
    this.#recover();
    this.calls.follow(run);
    this.#listener.onState(this);
  }

  #recover() {
    [this.#failures, this.error, this.reconnecting] = [0, undefined, false];
  }
}
