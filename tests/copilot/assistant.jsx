// An assistant-ui app on its AG-UI runtime, which talks to the hub itself.
import { HttpAgent } from "@ag-ui/client";
import {
  AssistantRuntimeProvider,
  ComposerPrimitive,
  makeAssistantTool,
  MessagePrimitive,
  ThreadPrimitive,
} from "@assistant-ui/react";
import { useAgUiRuntime } from "@assistant-ui/react-ag-ui";
import { createRoot } from "react-dom/client";

const { hub, agentId, threadId, token } = Object.fromEntries(new URLSearchParams(location.search));
const headers = { Authorization: `Bearer ${token}` };
const agent = new HttpAgent({ url: `${hub}/ag-ui/${agentId}`, threadId, headers });
window.calls = [];

const Zoom = makeAssistantTool({
  toolName: "zoom",
  type: "frontend",
  description: "Zooms the map.",
  parameters: { type: "object" },
  execute: async ({ city }) => (window.calls.push(city), { shows: city }),
});
const Message = () => <MessagePrimitive.Parts />;

function Page() {
  return (
    <AssistantRuntimeProvider runtime={useAgUiRuntime({ agent })}>
      <Zoom />
      <ThreadPrimitive.Messages components={{ Message }} />
      <ComposerPrimitive.Root>
        <ComposerPrimitive.Input />
      </ComposerPrimitive.Root>
    </AssistantRuntimeProvider>
  );
}

createRoot(document.querySelector("main")).render(<Page />);
