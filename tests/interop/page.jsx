// A chat page on the real `useChat`. The query's `hook` says how it reaches the hub.
import { useAgent } from "@afterword/client/ai-sdk";
import { useChat } from "@ai-sdk/react";
import * as ai from "ai";
import { Fragment, memo, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { useOwnHook } from "./own-hook.js";

const query = new URLSearchParams(location.search);
const [api, hook] = [query.get("api"), query.get("hook")];
const headers = async () => ({ Authorization: `Bearer ${query.get("token")}` });
const transport = hook === "socket" && new ai.WebSocketChatTransport({ url: `${api}/ws`, headers });
Object.assign(window, { signals: [], toolCalls: [], drawn: [] });
const useAnswers = {
  ours: () =>
    useAgent({
      api,
      headers,
      id: query.get("chat") ?? "s",
      approvals: true,
      sendTo: query.get("sendTo") ?? undefined,
      body: { model: "large" },
      messages: window.ownMessages,
      onData: ({ type, data, transient }) => transient && window.signals.push([type, data]),
      onToolCall: ({ toolCall }) => void window.toolCalls.push(toolCall),
    }),
  own: () => useOwnHook({ api, headers, id: "s" }),
  socket: () => useChat({ id: "s", transport, resume: true }),
}[hook];
const Mode = hook === "ours" ? StrictMode : Fragment;

function Part({ part }) {
  if (part.type === "text") return part.text;
  if (part.type === "file") return <img src={part.url} />;
  return part.type === "data-progress" ? <progress value={part.data.fraction} /> : null;
}

const Message = memo(({ message }) => {
  window.drawn.push(message.id);
  return (
    <p className={message.role}>
      {message.parts.map((part, index) => (
        <Part key={index} part={part} />
      ))}
    </p>
  );
});

function Page() {
  const { messages, status, error, sendMessage, stop, run } = (window.chat = useAnswers());
  window.states?.push(run?.state);
  return (
    <form onSubmit={(event) => (event.preventDefault(), sendMessage({ text: event.target.question.value }))}>
      {messages.map((message) => (
        <Message key={message.id} message={message} />
      ))}
      <output>{error?.message ?? status}</output>
      <input name="question" />
      <button type="button" onClick={() => stop()}>
        Stop
      </button>
    </form>
  );
}

createRoot(document.querySelector("main")).render(
  <Mode>
    <Page />
  </Mode>,
);
