// Tabs on one thread, each with the published HttpAgent. Prints who was handed which call, and what they hold.
import { HttpAgent } from "@ag-ui/client";

const [url, token] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${token}` };
const context = [{ description: "The open map", value: "Norway" }];
const handed = [];

async function openTab(name, ...toolNames) {
  const { messages, state, unended } = await (await fetch(`${url}/s/messages`, { headers })).json();
  const agent = new HttpAgent({
    url,
    headers,
    threadId: "s",
    initialMessages: messages,
    initialState: state,
  });
  const tools = toolNames.map((name) => ({ name, description: "" }));
  /** Gives the call that the response ends with, if any. */
  async function run(runId) {
    const { newMessages } = await agent.runAgent({ runId, tools, context });
    const calls = newMessages.flatMap((it) => it.toolCalls ?? []);
    const call = calls.find(({ id }) => !agent.messages.some((it) => it.toolCallId === id));
    if (call) handed.push([name, call.function.name]);
    return call;
  }
  function answer(call, content) {
    agent.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId: call.id, content });
    return run();
  }
  return { agent, answer, run, resume: () => run(unended) };
}

function held({ agent }) {
  const messages = agent.messages.filter((it) => it.role !== "activity");
  return { state: agent.state, said: messages.map((it) => it.toolCalls?.[0].function.name ?? it.content) };
}

const first = await openTab("first", "zoom");
first.agent.addMessage({ id: "asked", role: "user", content: "Oslo" });
const zoom = await first.run();

const second = await openTab("second", "zoom", "confirm");
const reads = new Promise((resolve) =>
  second.agent.subscribe({ onTextMessageContentEvent: () => resolve() }),
);
const following = second.resume();
await reads;
first.agent.setState({ ...first.agent.state, zoomed: "Oslo" });
const firstDone = first.answer(zoom, '{"shows":"Oslo"}');
await following; // it has the second call now, and is closed

const reloaded = await openTab("reloaded", "zoom", "confirm");
await reloaded.answer(await reloaded.resume(), "booked");
await firstDone;
const loaded = await openTab("loaded");
console.log(JSON.stringify({ handed, first: held(first), reloaded: held(reloaded), loaded: held(loaded) }));
