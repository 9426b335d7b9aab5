// A chat page of assistant-ui's own components.
import {
  ActionBarPrimitive,
  AssistantRuntimeProvider,
  ComposerPrimitive,
  makeAssistantTool,
  MessagePrimitive,
  ThreadPrimitive,
} from "@assistant-ui/react";
import { createRoot } from "react-dom/client";
import { useAfterwordRuntime } from "./use-runtime.js";

const query = new URLSearchParams(location.search);
const headers = { Authorization: `Bearer ${query.get("token")}` };

const Tool = ({ toolName, args, result, approval, respondToApproval }) => (
  <div className="tool">
    {toolName} {JSON.stringify(args)} {JSON.stringify(result)}
    {approval && approval.approved === undefined && (
      <button onClick={() => respondToApproval({ approved: true })}>Approve</button>
    )}
  </div>
);
const parts = {
  Text: ({ text }) => <span className="text">{text}</span>,
  Reasoning: ({ text }) => <i>{text}</i>,
  Source: ({ url, title }) => <a href={url}>{title}</a>,
  tools: { Fallback: Tool },
};
const messages = {
  UserMessage: () => (
    <MessagePrimitive.Root className="user">
      <MessagePrimitive.Parts />
      <ActionBarPrimitive.Edit>Edit</ActionBarPrimitive.Edit>
    </MessagePrimitive.Root>
  ),
  EditComposer: () => (
    <ComposerPrimitive.Root>
      <ComposerPrimitive.Input name="edit" />
    </ComposerPrimitive.Root>
  ),
  AssistantMessage: () => (
    <MessagePrimitive.Root className="assistant">
      <MessagePrimitive.Parts components={parts} />
      <ActionBarPrimitive.Reload>Again</ActionBarPrimitive.Reload>
    </MessagePrimitive.Root>
  ),
};

window.located = [];
const Locate = makeAssistantTool({
  toolName: "locate",
  type: "frontend",
  parameters: { type: "object" },
  execute: async ({ what }) => (window.located.push(what), window.isStuck ? new Promise(() => {}) : "Oslo"),
});

function Page() {
  const runtime = useAfterwordRuntime({ api: query.get("api"), headers, id: query.get("id") });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Locate />
      <ThreadPrimitive.Messages components={messages} />
      <ComposerPrimitive.Root>
        <ComposerPrimitive.Input name="question" />
        <ComposerPrimitive.Cancel>Stop</ComposerPrimitive.Cancel>
      </ComposerPrimitive.Root>
    </AssistantRuntimeProvider>
  );
}

createRoot(document.querySelector("main")).render(<Page />);
