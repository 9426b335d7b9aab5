// A chat page on the real `useChat`. With `socket` in its query it uses the WebSocket transport.
import { useChat } from "@ai-sdk/react";
import * as ai from "ai";
import { createRoot } from "react-dom/client";
import { useAgent } from "./use-agent.js";

const query = new URLSearchParams(location.search);
const api = query.get("api");
const headers = async () => ({ Authorization: `Bearer ${query.get("token")}` });
const transport = query.has("socket") && new ai.WebSocketChatTransport({ url: `${api}/ws`, headers });
const useAnswers = transport
  ? () => useChat({ id: "s", transport, resume: true })
  : () => useAgent({ api, headers, id: "s" });

function Part({ part }) {
  if (part.type === "text") return part.text;
  return part.type === "data-progress" ? <progress value={part.data.fraction} /> : null;
}

function Page() {
  const { messages, status, error, sendMessage, stop } = useAnswers();
  return (
    <form onSubmit={(event) => (event.preventDefault(), sendMessage({ text: event.target.question.value }))}>
      {messages.map((message) => (
        <p key={message.id} className={message.role}>
          {message.parts.map((part, index) => (
            <Part key={index} part={part} />
          ))}
        </p>
      ))}
      <output>{error?.message ?? status}</output>
      <input name="question" />
      <button type="button" onClick={() => stop()}>
        Stop
      </button>
    </form>
  );
}

createRoot(document.querySelector("main")).render(<Page />);
