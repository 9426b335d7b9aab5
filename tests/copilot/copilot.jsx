// A CopilotKit app that knows nothing of Afterword.
import {
  CopilotChat,
  CopilotKitProvider,
  useAgent,
  useAgentContext,
  useFrontendTool,
  useHumanInTheLoop,
} from "@copilotkit/react-core/v2";
import { createRoot } from "react-dom/client";
import { z } from "zod";

const { agentId, threadId, token } = Object.fromEntries(new URLSearchParams(location.search));
window.calls = [];
// On a loaded machine, the stock renderer can leave out the last words of a message that it has been given whole.
const messageView = { assistantMessage: { markdownRenderer: ({ content }) => <p>{content}</p> } };

function Trip() {
  const { agent } = useAgent({ agentId });
  useAgentContext({ description: "The open map", value: "Norway" });
  useFrontendTool({
    name: "zoom",
    description: "Zooms the map.",
    parameters: z.object({ city: z.string() }),
    handler: async ({ city }, { agent }) => {
      window.calls.push(city);
      if (city === "Atlantis") throw new Error("No such city.");
      agent.setState({ ...agent.state, zoomed: city });
      return { shows: city };
    },
  });
  useHumanInTheLoop({
    name: "confirm",
    parameters: z.object({}),
    render: ({ respond }) => respond && <button onClick={() => respond("booked")}>Book it</button>,
  });
  return (
    <>
      <button onClick={() => agent.setState({ ...agent.state, stops: ["Home"] })}>Start at home</button>
      <output>{JSON.stringify(agent.state)}</output>
      <CopilotChat agentId={agentId} threadId={threadId} messageView={messageView} />
    </>
  );
}

createRoot(document.querySelector("main")).render(
  <CopilotKitProvider
    runtimeUrl="/api"
    headers={{ Authorization: `Bearer ${token}` }}
    enableInspector={false}
  >
    <Trip />
  </CopilotKitProvider>,
);
