/** @import {Client} from "./client.js" */
/** @import {SessionState} from "./session.js" */
import { randomId } from "./actions.js";
import { AfterwordError, hasCode } from "./errors.js";
import { path } from "./http.js";

/**
 * @typedef {object} Tool
 * @property {(input: any, call: {run: string, call: string, signal: AbortSignal}) => unknown} run Its result
 *   goes to the agent as JSON, and so does the message of what it throws. `signal` says that nobody waits any more.
 * @property {string} [description]
 * @property {Record<string, unknown>} [parameters] A JSON Schema.
 */

/** @typedef {{run: string, question: string, tool: string, input: unknown, call: string}} Request */

/** The hub keeps a claim for ten seconds. */
const CLAIM_EVERY = 2;

/**
 * Lets the session's agents call these tools in this page. Returns how to stop.
 * @param {Client} client
 * @param {string} name The session's.
 * @param {Record<string, Tool>} tools
 * @param {{uiState?: () => unknown}} [options] `uiState` gives the page's state, to go with each result.
 * @returns {() => void}
 */
export function offerTools(client, name, tools, { uiState } = {}) {
  const session = client.session(name);
  const declared = Object.entries(tools).map(([name, { description, parameters }]) => ({
    name,
    description,
    parameters,
  }));
  session.browserTools = [...(session.browserTools ?? []), ...declared];

  /** @type {Map<string, AbortController>} */
  const taken = new Map();
  const stopListening = session.subscribe((state) => {
    const open = openRequests(state);
    for (const [id, control] of taken) {
      if (open.has(id)) continue;
      control.abort();
      taken.delete(id);
    }
    for (const [id, request] of open) {
      const isAnswered = state.actions.some((it) => `${it.run} ${it.question}` === id);
      if (taken.has(id) || isAnswered || !Object.hasOwn(tools, request.tool)) continue;
      const control = new AbortController();
      taken.set(id, control);
      serve(client, request, tools[request.tool], control, uiState);
    }
  });
  return () => {
    stopListening();
    for (const control of taken.values()) control.abort();
    session.browserTools = session.browserTools?.filter((it) => !declared.some((own) => own === it));
  };
}

/** @param {SessionState} state */
function openRequests({ runs }) {
  /** @type {Map<string, Request>} */
  const open = new Map();
  for (const { id: run, question: asked } of runs) {
    if (!asked?.browser) continue;
    const { question, details } = asked;
    open.set(`${run} ${question}`, { .../** @type {Request} */ (details), run, question });
  }
  return open;
}

/**
 * Claims the call again and again: until this page gets it, and then to keep it from other pages.
 * @param {Client} client
 * @param {Request} request
 * @param {Tool} tool
 * @param {AbortController} control
 * @param {() => unknown} [uiState]
 */
async function serve(client, request, tool, control, uiState) {
  const [{ run, question }, by] = [request, randomId()];
  let hasBegun = false;
  while (!control.signal.aborted && client.connection.state.status !== "closed") {
    try {
      await client.http("POST", path`/v1/runs/${run}/claim`, { question, by });
      if (!hasBegun && !control.signal.aborted) carryOut(client, request, tool, control.signal, uiState);
      hasBegun = true;
    } catch (error) {
      const mayBeOurs = error instanceof AfterwordError && (error.retry || error.code === "conflict");
      if (!mayBeOurs) return;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000 * CLAIM_EVERY));
  }
}

/**
 * @param {Client} client
 * @param {Request} request
 * @param {Tool} tool
 * @param {AbortSignal} signal
 * @param {() => unknown} [uiState]
 */
async function carryOut(client, { run, question, input, call }, tool, signal, uiState) {
  try {
    const value = (await tool.run(input, { run, call, signal })) ?? null;
    await client.answer(run, question, value, { ui_state: uiState?.() });
  } catch (error) {
    // A result that the hub refuses, or that has no JSON form, is a failure too.
    if (signal.aborted || hasCode(error, "closed")) return;
    const message = (error instanceof Error ? error.message : String(error)) || "The tool failed.";
    await client.answer(run, question, null, { error: message.slice(0, 1000) }).catch(() => {});
  }
}
