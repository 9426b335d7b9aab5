/** @import {UIMessage} from "ai" */
/** @import {Run} from "./types.js" */
import { isToolUIPart } from "ai";

/** @typedef {{question: string, call: string, tool: string, input: unknown}} BrowserCall */
/**
 * @typedef {Pick<Run, "id" | "agent" | "author" | "state" | "cause" | "canceled_by" | "message" | "detached" |
 *   "partial" | "question" | "wakes_at"> & {error?: string, browser_call?: BrowserCall}} RunStatus
 */
/**
 * @template {UIMessage} Message
 * @typedef {{run: RunStatus, question?: Message, answer: Message}} Turn
 */

/**
 * The state of the run that an answer shows.
 * @param {UIMessage | undefined} message
 * @returns {RunStatus | undefined}
 */
export const runOf = (message) =>
  /** @type {{data: RunStatus} | undefined} */ (message?.parts.find((part) => part.type === "data-run"))
    ?.data;

/** @param {RunStatus | undefined} run */
export const isLive = (run) => ["queued", "running", "waiting"].includes(run?.state ?? "");

/** @param {UIMessage} message */
export const hasOpenCall = (message) =>
  message.parts.some((part) => isToolUIPart(part) && !part.state.startsWith("output-"));

/** @param {UIMessage | undefined} message */
export const textOf = (message) => message?.parts.map((it) => (it.type === "text" ? it.text : "")).join("");

/**
 * @template {UIMessage} Message
 * @param {Message[]} messages As the hub lists them.
 * @returns {Turn<Message>[]}
 */
export const turnsOf = (messages) =>
  messages.flatMap((answer, index) => {
    const [run, previous] = [runOf(answer), messages[index - 1]];
    return run ? [{ run, answer, question: previous?.role === "user" ? previous : undefined }] : [];
  });

/**
 * A copy for the page, since the SDK changes parts in place. A typed call that is under way may turn out to be the
 * page's own, and assistant-ui never runs one that it has once seen as the provider's.
 * @template {UIMessage} Message
 * @param {Message} message
 * @returns {Message}
 */
export const forPage = (message) => ({
  ...message,
  parts: message.parts.map((part) =>
    isToolUIPart(part) && part.type !== "dynamic-tool" && part.state === "input-available"
      ? { ...part, providerExecuted: false }
      : { ...part },
  ),
});
