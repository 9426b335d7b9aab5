/** @import {UIMessage} from "ai" */
/** @import {ChatOptions} from "./ai-sdk-answer.js" */
import { useChat } from "@ai-sdk/react";
import { useCallback, useEffect, useMemo, useSyncExternalStore } from "react";
import { HubChat } from "./ai-sdk-chat.js";

export { runOf } from "./ai-sdk-messages.js";

/**
 * `useChat` for an Afterword agent. It loads the conversation and follows it on every device, resumes after a reload
 * or a cut, sends only the new message, stops the agent and not only the stream, and says when an answer has been seen.
 * @template {UIMessage} [Message=UIMessage]
 * @param {ChatOptions<Message> & {experimental_throttle?: number}} options
 */
export function useAgent(options) {
  const agent = useMemo(() => new HubChat(options), [options.api, options.id]);
  useEffect(() => void (agent.hub.options = options));
  useEffect(() => agent.open(), [agent]);
  const subscribe = useCallback((/** @type {() => void} */ onChange) => agent.subscribe(onChange), [agent]);
  const read = () => agent.state;
  const { error, ...state } = useSyncExternalStore(subscribe, read, read);
  const chat = useChat({ chat: agent.chat, experimental_throttle: options.experimental_throttle });
  const { stop, answer, steer, loadEarlier, clearError, addToolOutput, addToolApprovalResponse } = agent;
  return {
    ...chat,
    ...state,
    ...{ error, stop, answer, steer, loadEarlier, clearError, addToolOutput, addToolApprovalResponse },
    addToolResult: addToolOutput,
    resumeStream: /** @type {typeof chat.resumeStream} */ (agent.refresh),
    run: agent.runShownBy(chat.messages.at(-1)),
  };
}
