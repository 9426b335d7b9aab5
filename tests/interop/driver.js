// Runs the published clients for pytest: one JSON command a line in, one JSON reply a line out.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";
import { MessageSchema } from "@ag-ui/core/schemas";
import * as ai6 from "ai6";
import * as ai60 from "ai60";
import * as ai7 from "ai7";
import WebSocket from "ws";

const photo = (size) => Buffer.alloc(size, size % 251).toString("base64");

class SdkClient {
  finishes = [];
  toolCalls = [];
  signals = [];

  constructor(ai, transport, { id, messages }) {
    this.ai = ai;
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
      snapshot: (value) => structuredClone(value),
    };
    this.transport = transport;
    this.chat = new ai.AbstractChat({
      id,
      state,
      transport,
      onFinish: ({ finishReason }) => this.finishes.push(finishReason ?? null),
      onToolCall: ({ toolCall }) => {
        this.finishes.push("asked to run a tool");
        if (!toolCall.dynamic) this.toolCalls.push(toolCall);
      },
      onData: ({ type, data, transient }) => transient && this.signals.push([type, data]),
      sendAutomaticallyWhen: (chat) =>
        ai.lastAssistantMessageIsCompleteWithToolCalls(chat) ||
        chat.messages.at(-1).parts.some((part) => part.state === "approval-responded"),
    });
  }

  send(text, afterword, options) {
    return this.chat.sendMessage({ text }, { body: { afterword, ...options } });
  }

  sendPhotos(...photos) {
    const files = photos.map(([filename, size]) => {
      return { type: "file", mediaType: "image/png", filename, url: `data:image/png;base64,${photo(size)}` };
    });
    return this.chat.sendMessage({ files });
  }

  regenerate(messageId) {
    return this.chat.regenerate({ messageId });
  }

  edit(messageId, text) {
    return this.chat.sendMessage({ text, messageId });
  }

  approve(approved) {
    const { approval } = this.chat.lastMessage.parts.find((it) => it.state === "approval-requested");
    return this.chat.addToolApprovalResponse({ id: approval.id, approved });
  }

  giveResult(result) {
    const { toolName, toolCallId } = this.toolCalls.at(-1);
    return this.chat.addToolOutput({ tool: toolName, toolCallId, ...result });
  }

  async validate() {
    await this.ai.validateUIMessages({ messages: this.chat.messages });
    await this.ai.convertToModelMessages(this.chat.messages);
  }

  resume(headers) {
    // The first releases add a replay to the answer that they hold.
    if (this.ai === ai60 && this.chat.lastMessage?.role === "assistant") this.chat.messages.pop();
    return this.chat.resumeStream({ headers });
  }

  stop() {
    return this.chat.stop();
  }

  leave() {
    return this.transport.close ? this.transport.close() : this.chat.stop();
  }

  view() {
    const { messages, error } = this.chat;
    const parts = messages.filter((it) => it.role === "assistant").flatMap((it) => it.parts);
    const notes = parts.filter((it) => it.type.startsWith("data-") && !it.id.startsWith("data:"));
    const data = parts.filter((it) => it.id?.startsWith("data:"));
    return {
      messages,
      following: this.chat.status === "streaming",
      error: error?.message ?? null,
      succeeded: this.finishes.at(-1) === "stop",
      finishes: this.finishes,
      toolCalls: this.toolCalls.map((it) => [it.toolName, it.input]),
      signals: this.signals,
      text: parts.map((it) => (it.type === "text" ? it.text : "")).join(""),
      notes: notes.map((it) => [it.type.slice("data-".length), it.data]),
      data: Object.fromEntries(data.map((it) => [it.type.slice("data-".length), it.data])),
      story: parts.flatMap((it) => {
        if (it.type === "text") return [it.text];
        if (it.type !== "dynamic-tool") return [];
        return [[it.toolName, it.errorText ?? it.output?.state ?? "running"]];
      }),
    };
  }
}

class AgUiClient {
  data = {};
  last = null;

  constructor(url, headers, { id, messages }) {
    this.agent = new HttpAgent({ url, headers, threadId: id, initialMessages: messages });
  }

  send(content, afterword, options) {
    this.agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return this.resume(afterword, options);
  }

  sendPhotos(...photos) {
    return this.send(
      photos.map(([filename, size]) => {
        const source = { type: "data", mimeType: "image/png", value: photo(size) };
        return { type: "image", source, metadata: { filename } };
      }),
    );
  }

  regenerate() {
    const { id, content } = this.agent.messages.findLast((it) => it.role === "user");
    return this.edit(id, content);
  }

  edit(id, content) {
    const position = this.agent.messages.findIndex((it) => it.id === id);
    this.agent.setMessages([...this.agent.messages.slice(0, position), { id, role: "user", content }]);
    return this.run({});
  }

  approve(approved) {
    return this.answer({ status: "resolved", payload: { approved } });
  }

  answer(entry) {
    return this.run({ resume: [{ interruptId: this.agent.pendingInterrupts[0].id, ...entry }] });
  }

  validate() {
    for (const message of this.agent.messages) MessageSchema.parse(message);
  }

  resume(afterword, options) {
    const runId = this.agent.messages.findLast((it) => it.role === "user")?.id;
    return this.run({ runId, forwardedProps: { afterword, ...options } });
  }

  async run(parameters) {
    const subscriber = {
      onEvent: ({ event }) => void (this.last = event),
      onCustomEvent: ({ event }) => void (this.data[event.name] = event.value),
    };
    await this.agent
      .runAgent(parameters, subscriber)
      .catch((error) => (this.last = { type: "THROWN", message: error.message }));
  }

  stop() {
    this.agent.abortRun();
  }

  leave() {
    this.stop();
  }

  view() {
    const { messages } = this.agent;
    const answers = messages.filter((it) => it.role === "assistant");
    const outcome = (call) => JSON.parse(messages.find((it) => it.toolCallId === call.id)?.content ?? "{}");
    return {
      messages,
      following: this.agent.isRunning && this.last !== null,
      last: this.last,
      error: this.last?.message ?? null,
      succeeded: this.last?.type === "RUN_FINISHED" && !this.last.outcome,
      text: answers.map((it) => it.content ?? "").join(""),
      notes: messages
        .filter((it) => it.role === "activity")
        .map((it) => [it.activityType.replace("afterword.", ""), it.content]),
      data: this.data,
      story: answers.flatMap(
        (it) =>
          it.toolCalls?.map((call) => [call.function.name, outcome(call).state ?? "running"]) ?? [it.content],
      ),
    };
  }
}

function open({ kind, hub, agent, token, ...chat }) {
  const headers = { Authorization: `Bearer ${token}`, ...chat.headers };
  const api = `${hub}/ai-sdk/${agent}`;
  if (kind === "ag-ui") return new AgUiClient(`${hub}/ag-ui/${agent}`, headers, chat);
  const ai = { ai60, ai6 }[kind] ?? ai7;
  const prepareReconnectToStreamRequest = ({ id }) => ({ api: `${api}/${encodeURIComponent(id)}/stream` });
  const transport =
    kind === "ai7-socket"
      ? new ai.WebSocketChatTransport({ url: `${api}/ws`, headers, webSocket: WebSocket })
      : new ai.DefaultChatTransport({
          api,
          headers,
          ...(ai === ai60 && { prepareReconnectToStreamRequest }),
        });
  return new SdkClient(ai, transport, chat);
}

const clients = [];
for await (const line of createInterface({ input: process.stdin })) {
  const [index, method, ...args] = JSON.parse(line);
  let reply = null;
  if (method === "open") {
    reply = clients.push({ client: open(args[0]), busy: 0 }) - 1;
  } else if (method === "view") {
    reply = { ...clients[index].client.view(), busy: clients[index].busy, thrown: clients[index].thrown };
  } else {
    const entry = clients[index];
    entry.busy += 1;
    new Promise((resolve) => resolve(entry.client[method](...args)))
      .catch((error) => (entry.thrown = String(error)))
      .finally(() => (entry.busy -= 1));
  }
  const shorten = (_, value) => (typeof value === "string" && value.length > 1e6 ? "(long)" : value);
  process.stdout.write(`reply ${JSON.stringify(reply, shorten)}\n`);
}
process.exit();
