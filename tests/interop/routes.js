// Chat routes that keep their own conversations and know nothing of Afterword, at /MANNER/VERSION.
// `last` reads only `message`. `either` takes a user's `message`, or else the whole list, which it stores.
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";
import * as ai60 from "ai60";
import * as ai7 from "ai7";
import { z } from "zod";

const chats = new Map();
const TOOLS = { refund: "refund", essay: "write", where: "locate" };

/** Calls a tool for each word that names one, a step each, or at once after "both". Then it tells what it has read. */
function reply(prompt) {
  const asked = prompt.filter((it) => it.role === "user").map((it) => it.content[0].text);
  const since = prompt.slice(prompt.findLastIndex((it) => it.role === "user"));
  const results = since.flatMap((it) => it.content).filter((it) => it.type === "tool-result");
  const words = asked.at(-1).split(" ");
  const due = words.filter((word) => word in TOOLS).slice(results.length);
  const calls = due.slice(0, words.includes("both") ? 2 : 1).map((word, index) => {
    const input = JSON.stringify({ what: `${word} ${results.length + index}` });
    return { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: TOOLS[word], input };
  });
  const outcomes = results.map(({ output }) => (output.type === "text" ? output.value : output.type));
  const delta = [asked.join("+"), ...outcomes].join(": ");
  const text = ["text-start", "text-delta", "text-end"].map((type) => ({ type, id: "t", delta }));
  const finishReason = { unified: calls.length ? "tool-calls" : "stop" };
  const usage = { inputTokens: {}, outputTokens: {} };
  return [...(calls.length ? calls : text), { type: "finish", finishReason, usage }];
}

const model = {
  specificationVersion: "v3",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  doStream: async ({ prompt }) => ({ stream: ReadableStream.from(reply(prompt)) }),
};

function toolsFor(writer, chat) {
  const inputSchema = z.object({ what: z.string() });
  const write = async () => {
    for (let word = 0; word < 200; word++) writer.write({ type: "data-word", data: word, transient: true });
    for (const data of ["draft", "draft"]) writer.write({ type: "data-version", data });
    return "written";
  };
  const refund = async () => {
    writer.write({ type: "data-word", data: "refunding", transient: true });
    return `refund ${++chat.refunds}`;
  };
  return {
    write: { inputSchema, execute: write },
    refund: { inputSchema, needsApproval: true, execute: refund },
    locate: { inputSchema },
  };
}

function upTo(messages, message) {
  const position = messages.findIndex((it) => it.id === message.id);
  return [...(position < 0 ? messages : messages.slice(0, position)), message];
}

createServer(async (request, response) => {
  const [, manner, name] = request.url.split("/");
  if (manner === "chats") return response.end(JSON.stringify(chats.get(name) ?? null));
  const ai = { ai60, ai7 }[name];
  const { id, message, messages } = await json(request);
  if (manner === "either" && message && message.role !== "user") return response.writeHead(400).end();
  const chat = chats.get(id) ?? chats.set(id, { messages: [], refunds: 0 }).get(id);
  chat.messages = manner === "either" && messages ? messages : upTo(chat.messages, message);
  const stream = ai.createUIMessageStream({
    originalMessages: chat.messages,
    generateId: () => `answer-${crypto.randomUUID()}`,
    async execute({ writer }) {
      const messages = await ai.convertToModelMessages(chat.messages);
      const tools = toolsFor(writer, chat);
      writer.merge(
        ai.streamText({ model, messages, tools, stopWhen: ai.stepCountIs(5) }).toUIMessageStream(),
      );
    },
    onFinish: ({ messages }) => void (chat.messages = messages),
  });
  ai.pipeUIMessageStreamToResponse({ response, stream });
}).listen(Number(process.argv[2]), "127.0.0.1", () => console.log("the routes are ready"));
