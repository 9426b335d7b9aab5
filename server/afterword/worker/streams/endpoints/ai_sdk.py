"""Requests to an AI SDK route, as `useChat` makes them."""

from itertools import takewhile
from typing import TYPE_CHECKING, Any

from afterword.core.runs.transcript import Message
from afterword.worker.streams.endpoints.base import NO_RESULT, Exchange, attachment, blocks
from afterword.worker.streams.readers.ai_sdk import AiSdkReader
from afterword.worker.streams.said import Call, Interrupt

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

    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self.reader = AiSdkReader()
        self._id = run.id
        self._parts: list[dict[str, Any]] = []
        self._words: dict[tuple[str, Any], dict[str, Any]] = {}
        self._calls: dict[str, dict[str, Any]] = {}

    async def begin(self) -> None:
        self._messages = await self.conversation(await self.run.history(), _ui_message, all_kept=False)
        if (sent := self.question_as_sent()).get("parts"):
            if self._messages and self._messages[-1]["role"] == "user":
                sent = sent | {"id": self._messages.pop()["id"]}
            self._messages.append(sent)

    def body(self) -> dict[str, Any]:
        options = {name: value for name, value in self.options.items() if name not in _OWN_FIELDS}
        body = options | {"id": str(self.thread), "messages": self._messages, "trigger": "submit-message"}
        if self._parts:
            body |= {"messages": [*self._messages, self._message()], "messageId": self._id}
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
                self._id = event.get("messageId") or self._id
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
        return kind in _TOOL_STATES and not event.get("preliminary")

    async def answer(self, interrupt: Interrupt, call: Call | None) -> bool:
        approved = await self.approves(interrupt, call)
        self._decide(interrupt.id, approved)
        return approved

    def called(self) -> list[str]:
        return [it.get("toolName") or it["type"].removeprefix("tool-") for it in self._calls.values()]

    def worth_keeping(self) -> list[Message]:
        if not self._calls:
            return []
        message = self._message()
        return [message | {"parts": [_with_result(part) for part in message["parts"]]}]

    def ended(self, kept: list[Message], words: str, otherwise: str) -> list[Message]:
        [message] = kept
        parts = message["parts"]
        after_calls = takewhile(lambda it: "toolCallId" not in it, reversed(parts))
        has_words = any(it["type"] == "text" and it["text"].strip() for it in after_calls)
        if text := words or ("" if has_words else otherwise):
            step = [] if has_words or parts[-1:] == [{"type": "step-start"}] else [{"type": "step-start"}]
            parts = [*parts, *step, {"type": "text", "text": text, "state": "done"}]
        return [message | {"parts": parts}]

    def _message(self) -> Message:
        parts = [it | {"text": "".join(it["text"])} if "text" in it else it for it in self._parts]
        return {"id": self._id, "role": "assistant", "parts": parts}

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
