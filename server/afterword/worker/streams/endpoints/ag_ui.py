"""Requests to an AG-UI agent, as `HttpAgent` makes them."""

import uuid
from dataclasses import asdict
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from afterword.core.runs.run import RunObject
from afterword.core.runs.transcript import Message
from afterword.core.tool import ToolResult
from afterword.worker.streams.endpoints.base import ANSWER_TIME, NO_RESULT, Exchange, attachment, blocks
from afterword.worker.streams.readers.ag_ui import AgUiReader
from afterword.worker.streams.readers.base import json_or_text
from afterword.worker.streams.said import Call, Interrupt

if TYPE_CHECKING:
    from afterword.worker.run import Run

_MEDIA = ("image", "audio", "video", "document")


class AgUiExchange(Exchange):
    """It builds the answer's messages as a client would: an agent with a memory knows them by their ids."""

    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self.reader = AgUiReader()
        self._requests = 0
        self._answer: dict[str, Message] = {}
        self._calls: dict[str, dict[str, str]] = {}
        self._latest_message = self._latest_call = ""
        self._resume: list[dict[str, Any]] = []
        self._command: dict[str, Any] = {}

    async def begin(self) -> None:
        history = await self.run.history()
        ancestors = [it["id"] for it in history if not _was_left_asking(it)]
        self._thread_id = self.run.session if self.has_client_ids else await self._choose_thread(ancestors)
        states = (it["ui_state"] for it in reversed(history) if it["ui_state"] is not None)
        if self.run.ui_state is None and (state := next(states, None)) is not None:
            self.run.set_ui_state(state)  # an AG-UI client would have sent it back
        self._messages = await self.conversation(history, _message, all_kept=True)
        if isinstance((sent := self.question_as_sent()).get("content"), list):
            if self._messages and self._messages[-1]["role"] == "user":
                sent = sent | {"id": self._messages.pop()["id"]}
            self._messages.append(sent)

    def body(self) -> dict[str, Any]:
        self._requests += 1
        resume, command, self._resume, self._command = self._resume, self._command, [], {}
        return {
            "threadId": self._thread_id,
            "runId": str(uuid.uuid5(self.thread, f"{self.run.id} {self._requests}")),
            "messages": [*self._messages, *self._answer.values()],
            "state": {} if (state := self.run.ui_state) is None else state,
            "tools": [asdict(tool) for tool in self.run.browser_tools],
            "context": self.run.ui_context,
            "forwardedProps": {name: it for name, it in self.options.items() if name != "command"} | command,
        } | ({"resume": resume} if resume else {})

    def hear(self, event: Any) -> bool:
        match event["type"]:
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                self._add_text(event, event.get("role") or "assistant")
            case "REASONING_MESSAGE_START" | "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK":
                self._add_text(event, "reasoning")
            case "REASONING_ENCRYPTED_VALUE" if event["entityId"] in self._answer:
                self._answer[event["entityId"]]["encryptedValue"] = event["encryptedValue"]
            case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
                self._add_to_call(event)
            case "TOOL_CALL_RESULT":
                result = {"role": "tool", "toolCallId": event["toolCallId"], "content": event["content"]}
                self._answer[event["messageId"]] = {"id": event["messageId"]} | result
            case "STATE_SNAPSHOT" if _has_langgraphs_messages(event["snapshot"]):
                del event["snapshot"]["messages"]
            case "MESSAGES_SNAPSHOT":
                answer = list(takewhile(lambda it: it["role"] != "user", reversed(event["messages"])))
                self._answer = {it["id"]: it for it in reversed(answer)}
        return event["type"] in ("TOOL_CALL_END", "TOOL_CALL_RESULT")

    async def answer(self, interrupt: Interrupt, call: Call | None) -> bool:
        schema = interrupt.schema or {}
        if "approved" in schema.get("properties", ()) or (interrupt.call and not schema):
            goes_on = await self.approves(interrupt, call)
            reply: dict[str, Any] = {"status": "resolved", "payload": {"approved": goes_on}}
        else:
            try:
                goes_on, reply = True, {"status": "resolved", "payload": await self._ask(interrupt, schema)}
            except TimeoutError:
                if interrupt.id is None:
                    raise
                goes_on, reply = False, {"status": "cancelled"}
        if interrupt.id is None:  # LangGraph's adapter by default asks, and is answered, in a way of its own
            self._command = {"command": {"resume": reply["payload"]}}
        else:
            self._resume.append({"interruptId": interrupt.id} | reply)
        return goes_on

    def runs_in_browser(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self.run.browser_tools)

    def take_result(self, call: Call, result: ToolResult[Any]) -> None:
        id = f"{call.id}-result"
        content = result.value if _is_content(result.value) else result.for_model()
        self._answer[id] = {"id": id, "role": "tool", "toolCallId": call.id, "content": content}
        if not result.ok:
            self._answer[id]["error"] = result.error

    def called(self) -> list[str]:
        return [call["name"] for call in self._calls.values()]

    def worth_keeping(self) -> list[Message]:
        answered = {it.get("toolCallId") for it in self._answer.values()}
        messages = []
        for message in self._answer.values():
            calls = message.get("toolCalls") or []
            made = [it for it in calls if it["id"] in answered or _is_whole(it["function"]["arguments"])]
            if made == calls:
                messages.append(message)
            elif made or message.get("content"):
                messages.append(message | {"toolCalls": made})
            messages += [
                {"id": f"{it['id']}-result", "role": "tool", "toolCallId": it["id"], "content": NO_RESULT}
                for it in made
                if it["id"] not in answered
            ]
        return messages

    def ended(self, kept: list[Message], words: str, otherwise: str) -> list[Message]:
        last = next((it for it in reversed(kept) if it["role"] in ("assistant", "tool")), {})
        if last.get("role") == "assistant" and not last.get("toolCalls"):
            text = ((last.get("content") or "") + words) or otherwise
            return [it | {"content": text} if it is last else it for it in kept]
        closing = {"id": f"{kept[-1]['id']}-end", "role": "assistant", "content": words or otherwise}
        return [*kept, closing] if closing["content"] else kept

    async def _choose_thread(self, ancestors: list[str]) -> str:
        """An agent that remembers its thread would go on from what the user has discarded, so a branch gets its own.

        So does the run after an interrupt that was never resumed, as the agent would take nothing else.
        """
        name = f"afterword.thread.{self.run._attempt.agent}"
        latest = await self.run.load(name) or {"run": self.run.id, "thread": str(self.thread)}
        follows = latest["run"] in (self.run.id, *ancestors)
        thread: str = latest["thread"] if follows else str(uuid.uuid5(self.thread, self.run.id))
        await self.run.save(name, {"run": self.run.id, "thread": thread})
        return thread

    async def _ask(self, interrupt: Interrupt, schema: dict[str, Any]) -> Any:
        """A schema for one value becomes choices or free text. Any other goes to the client as `details`."""
        fields = schema.get("properties") or {}
        if len(fields) == 1:
            [(name, only)] = fields.items()
            return {name: await self._ask(interrupt, only)}
        if schema.get("type") == "boolean":
            return await self.approves(interrupt, None)
        value = interrupt.value if isinstance(interrupt.value, dict) else {"prompt": interrupt.value}
        prompts = (interrupt.message, value.get("prompt"), value.get("message"), value.get("question"))
        prompt = next(
            (it for it in prompts if it and isinstance(it, str)), "The assistant needs your answer."
        )
        choices = schema.get("enum") or value.get("choices")
        details = {
            name: it for name, it in (("schema", schema), ("value", interrupt.value)) if it and it != prompt
        }
        answer = await self.run.ask(
            prompt,
            choices if isinstance(choices, list) else None,
            timeout=ANSWER_TIME,
            details=details or None,
        )
        return answer if choices or schema.get("type") in (None, "string") else json_or_text(answer)

    def _add_text(self, event: Any, role: str) -> None:
        id = self._latest_message = event.get("messageId") or self._latest_message
        message = self._answer.setdefault(id, {"id": id, "role": role})
        message["content"] = (message.get("content") or "") + (event.get("delta") or "")

    def _add_to_call(self, event: Any) -> None:
        id = self._latest_call = event.get("toolCallId") or self._latest_call
        if id not in self._calls:
            self._calls[id] = {"name": event["toolCallName"], "arguments": ""}
            parent = event.get("parentMessageId") or id
            message = self._answer.setdefault(parent, {"id": parent, "role": "assistant"})
            message.setdefault("toolCalls", []).append(
                {"id": id, "type": "function", "function": self._calls[id]}
            )
        if event["type"] == "TOOL_CALL_START":  # a call may be announced again once it is approved
            self._calls[id]["arguments"] = ""
        self._calls[id]["arguments"] += event.get("delta") or ""


def _was_left_asking(run: RunObject) -> bool:
    states = [part["state"] for part in run["parts"] if part["type"] == "question" and "browser" not in part]
    return run["state"] != "completed" and bool(states) and states[-1] != "answered"


def _has_langgraphs_messages(state: Any) -> bool:
    """Its state holds the whole thread, which each run would store again and show with all its tools' results."""
    messages = state.get("messages") if isinstance(state, dict) else None
    return isinstance(messages, list) and any(
        isinstance(it, dict) and "additional_kwargs" in it for it in messages
    )


def _is_content(value: Any) -> bool:
    """A page may give a result as a message's parts, such as a screenshot."""
    parts = value if isinstance(value, list) else []
    kinds = [part.get("type") if isinstance(part, dict) else None for part in parts]
    has_media = any(kind in _MEDIA and "source" in part for kind, part in zip(kinds, parts, strict=True))
    return has_media and all(kind == "text" or kind in _MEDIA for kind in kinds)


def _is_whole(arguments: str) -> bool:
    """A call whose arguments were cut off was never made."""
    return not arguments or isinstance(json_or_text(arguments), dict)


def _message(message: Message, id: str) -> Message:
    content = message["content"]
    return message | {
        "id": id,
        "content": content if isinstance(content, str) else list(map(_part, blocks(message))),
    }


def _part(block: dict[str, Any]) -> dict[str, Any]:
    if block["type"] == "text":
        return block
    url, media_type, name = attachment(block)
    kind = media_type.partition("/")[0]
    return {
        "type": kind if kind in ("image", "audio", "video") else "document",
        "source": {"type": "data", "value": url.partition(",")[2], "mimeType": media_type},
    } | ({"metadata": {"filename": name}} if name else {})
