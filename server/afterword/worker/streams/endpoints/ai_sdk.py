"""Requests to an AI SDK route, as `useChat` makes them."""

import asyncio
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from afterword.core.runs.transcript import Message
from afterword.core.tool import ToolResult
from afterword.worker.streams.endpoints.base import NO_RESULT, Exchange, attachment, blocks
from afterword.worker.streams.endpoints.ledger import load_kept
from afterword.worker.streams.readers.ai_sdk import AiSdkReader
from afterword.worker.streams.said import Call, Interrupt
from afterword.worker.transcript import turns

if TYPE_CHECKING:
    from afterword.worker.run import Run

_OWN_FIELDS = ("id", "messages", "message", "trigger", "messageId")
_TOOL_STATES = {
    "tool-input-available": "input-available",
    "tool-input-error": "output-error",
    "tool-approval-request": "approval-requested",
    "tool-output-available": "output-available",
    "tool-output-error": "output-error",
    "tool-output-denied": "output-denied",
}
# From a chunk's field to its part's.
_APPROVAL = {
    "approvalId": "id",
    "signature": "signature",
    "isAutomatic": "isAutomatic",
    "approvalDescriptor": "descriptor",
    "inputSchemaInput": "inputSchemaInput",
    "reason": "requestReason",
}


class AiSdkExchange(Exchange):
    """It builds the answer as the hook would, since the route goes on from that after an approval."""

    def __init__(self, run: "Run", sends_history: bool) -> None:
        super().__init__(run)
        self._sends_history = sends_history
        self._sends_message = True
        self._earlier: list[Message] | None = None
        self._metadata: dict[str, Any] = {}
        self.reader = AiSdkReader()
        self._id = run.id
        self._parts: list[dict[str, Any]] = []
        self._words: dict[tuple[str, Any], dict[str, Any]] = {}
        self._data: dict[tuple[str, Any], dict[str, Any]] = {}
        self._calls: dict[str, dict[str, Any]] = {}

    async def begin(self) -> None:
        sent = self.question_as_sent()
        id = self.question_id(self.run.id, sent.get("id"))
        if self._sends_history:
            history = await self.run.history()
            self._earlier = await self.conversation(history, _ui_message, all_kept=self._is_stored)
            asked = [self._earlier.pop()] if self._earlier and self._earlier[-1]["role"] == "user" else []
        else:
            [(own, _)] = await turns(self.run._attempt, 0)
            asked = [_ui_message(it, id) for it in own]
        self._asked = [sent | {"id": asked[0]["id"] if asked else id}] if sent.get("parts") else asked
        self.question = self._asked[0] if self._asked and self._is_stored else None

    async def go_on(self) -> None:
        """A route may store the messages that come with an approval, so it gets only those that it made itself."""
        if self._earlier is None:
            kept = await asyncio.gather(*(load_kept(self.run, it["id"]) for it in await self.run.history()))
            whole = [it for it in kept if "question" in it and "length" not in it]
            self._earlier = [message for it in whole for message in (it["question"], *it["messages"])]

    def rephrase(self) -> bool:
        """Some routes allow no `message`, and some only a user's."""
        can = self._sends_message and self._earlier is not None
        self._sends_message = False
        return can

    def body(self) -> dict[str, Any]:
        options = {name: value for name, value in self.options.items() if name not in _OWN_FIELDS}
        id = self.run.session if self.has_client_ids else str(self.thread)
        body = options | {"id": id, "trigger": "submit-message"}
        newest = self._asked
        if self._parts:
            newest, body["messageId"] = [*newest, self._message()], self._id
        if self._earlier is not None:
            body["messages"] = [*self._earlier, *newest]
        if self._sends_message and newest:
            body["message"] = newest[-1]
        return body

    def hear(self, event: Any) -> bool:
        match kind := event["type"]:
            case (
                "text-start"
                | "reasoning-start"
                | "text-delta"
                | "reasoning-delta"
                | "text-end"
                | "reasoning-end"
            ):
                self._hear_words(event)
            case "start":
                is_first, self._id = self._id == self.run.id, event.get("messageId") or self._id
                if is_first and self.has_client_ids:
                    self.run.metadata(answer_id=self._id)
            case "source-url" | "source-document" | "file":
                self._parts.append(event)
            case _ if kind.startswith("data-") and not event.get("transient"):
                self._hear_data(event)
            case "start-step":
                self._parts.append({"type": "step-start"})
            case "reset-step":
                step = list(takewhile(lambda it: it["type"] != "step-start", reversed(self._parts)))
                done = [it for it in reversed(step) if it.get("state") == "output-available"]
                self._parts[len(self._parts) - len(step) :] = done
            case "tool-approval-response":
                self._decide(event["approvalId"], event["approved"])
            case _ if kind in _TOOL_STATES and not event.get("preliminary"):
                self._hear_tool(kind, event)
        if isinstance(event.get("messageMetadata"), dict):
            self._metadata |= event["messageMetadata"]
        return kind in _TOOL_STATES and not event.get("preliminary")

    async def answer(self, interrupt: Interrupt, call: Call | None) -> bool:
        approved = await self.approves(interrupt, call)
        self._decide(interrupt.id, approved)
        return approved

    def runs_in_browser(self, call: Call) -> bool:
        return not self._calls[call.id].get("providerExecuted")

    def take_result(self, call: Call, result: ToolResult[Any]) -> None:
        if result.ok:
            self._calls[call.id] |= {"state": "output-available", "output": result.value}
        else:
            self._calls[call.id] |= {"state": "output-error", "errorText": result.for_model()}

    def called(self) -> list[str]:
        return [it.get("toolName") or it["type"].removeprefix("tool-") for it in self._calls.values()]

    def worth_keeping(self) -> list[Message]:
        if not (self._parts if self._is_stored else self._calls):
            return []
        message = self._message()
        parts = [_with_result(it) for it in message["parts"] if self._is_stored or it["type"] != "file"]
        return [message | {"parts": parts}]

    def ended(self, kept: list[Message], words: str, otherwise: str) -> list[Message]:
        [message] = kept
        parts = message["parts"]
        after_calls = takewhile(lambda it: "toolCallId" not in it, reversed(parts))
        has_words = any(it["type"] == "text" and it["text"].strip() for it in after_calls)
        if text := words or ("" if has_words else otherwise):
            step = [] if has_words or parts[-1:] == [{"type": "step-start"}] else [{"type": "step-start"}]
            parts = [*parts, *step, {"type": "text", "text": text, "state": "done"}]
        return [message | {"parts": parts}]

    @property
    def _is_stored(self) -> bool:
        """The route has a copy of each message, which it may replace by the one that it is sent."""
        return self.has_client_ids or not self._sends_history

    def _message(self) -> Message:
        parts = [it | {"text": "".join(it["text"])} if "text" in it else it for it in self._parts]
        message: Message = {"id": self._id, "role": "assistant", "parts": parts}
        return message | ({"metadata": self._metadata} if self._metadata else {})

    def _hear_data(self, event: Any) -> None:
        key = event["type"], event.get("id") or object()
        if key not in self._data:
            self._parts.append(self._data.setdefault(key, {}))
        self._data[key] |= event

    def _hear_words(self, event: Any) -> None:
        kind, _, phase = event["type"].partition("-")
        key = kind, event.get("id")
        if phase == "start" or key not in self._words:
            self._words[key] = {"type": kind, "text": [], "state": "done"}
            self._parts.append(self._words[key])
        if phase == "delta":
            self._words[key]["text"].append(event["delta"])
        if event.get("providerMetadata"):  # such as the signature that a model wants back with its reasoning
            self._words[key]["providerMetadata"] = event["providerMetadata"]

    def _hear_tool(self, kind: str, event: Any) -> None:
        id = event["toolCallId"]
        if kind.startswith("tool-input") and id not in self._calls:
            name = event["toolName"]
            named = (
                {"type": "dynamic-tool", "toolName": name}
                if event.get("dynamic")
                else {"type": f"tool-{name}"}
            )
            self._calls[id] = named | {"toolCallId": id}
            self._parts.append(self._calls[id])
        part = self._calls.get(id, {})
        part["state"] = _TOOL_STATES[kind]
        part |= {
            name: event[name]
            for name in ("input", "output", "errorText", "providerExecuted")
            if name in event
        }
        if event.get("providerMetadata"):
            side = "call" if kind.startswith("tool-input") else "result"
            part[f"{side}ProviderMetadata"] = event["providerMetadata"]
        if kind == "tool-approval-request":
            part["approval"] = {to: event[name] for name, to in _APPROVAL.items() if name in event}

    def _decide(self, approval: str | None, approved: bool) -> None:
        for part in self._calls.values():
            if part.get("approval", {}).get("id") == approval:
                part["state"], part["approval"]["approved"] = "approval-responded", approved


def _with_result(part: dict[str, Any]) -> dict[str, Any]:
    if "toolCallId" not in part or part["state"].startswith("output-"):
        return part
    approval = part.get("approval")
    if approval and not approval.get("approved"):
        return part | {"state": "output-denied", "approval": approval | {"approved": False}}
    return part | {"state": "output-error", "errorText": NO_RESULT}


def _ui_message(message: Message, id: str) -> Message:
    return {"id": id, "role": message["role"], "parts": [_part(block) for block in blocks(message)]}


def _part(block: dict[str, Any]) -> dict[str, Any]:
    if block["type"] == "text":
        return block
    url, media_type, name = attachment(block)
    return {"type": "file", "mediaType": media_type, "url": url} | ({"filename": name} if name else {})
