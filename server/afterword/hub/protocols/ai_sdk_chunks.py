"""A run as the AI SDK's UI message stream."""

import re
from collections import Counter
from typing import Any

from afterword.core.runs.parts import FilePart, Part, QuestionPart, SourcePart, Words
from afterword.core.runs.run import Call, RunObject
from afterword.hub.protocols import messages
from afterword.hub.protocols.ai_sdk_opening import Opening
from afterword.hub.protocols.changes import INTERRUPTIONS, Interruption, Note
from afterword.hub.protocols.chats import Chat
from afterword.hub.protocols.file_links import file_at
from afterword.hub.protocols.questions import question_id, verdicts
from afterword.hub.protocols.responses import Emit

_FINISH_REASONS = {
    "stop": "stop",
    "length": "length",
    "content_filter": "content-filter",
    "refusal": "content-filter",
}
# `run.relay` keeps several data parts of one type as "city", "city#2" and so on.
_REPEAT = re.compile(r"#[0-9]+\Z")
_OWN_METADATA = ("typed_tools", "answer_id")


class Chunks:
    """One run as one assistant message. Early releases of version 6 fail on any field that they don't know."""

    def __init__(
        self,
        emit: Emit,
        chat: Chat,
        *,
        can_reset: bool,
        may_pause: bool = True,
        continued: messages.Message | None = None,
        awaits_id: bool = False,
    ) -> None:
        """`continued` is the client's own copy of that message, if this response adds to it."""
        self._emit = Opening(emit, awaits_id and continued is None)
        self._chat, self._can_reset = chat, can_reset
        self._id = continued and continued.id
        self._may_pause = may_pause and chat.opts_into("Afterword-Approvals")
        self._is_live = may_pause
        self._takes_calls = may_pause and not chat.opts_into("Afterword-Claims")
        self._run = ""
        self._counts: Counter[Words] = Counter()
        self._open: tuple[Words, str] | None = None
        self._in_step = continued is not None
        self._typed_tools: list[Any] = []
        self._typed_calls: set[str] = set()
        self._approved = {
            part.get("toolCallId"): part.get("approval", "approved")
            for part in (continued.pieces if continued else ())
            if part.get("approval") and isinstance(part.get("toolCallId"), str)
        }

    def begin(self, run: str) -> None:
        self._run = run
        self._emit.begin(self._id or run)

    def words(self, kind: Words, delta: str) -> None:
        if self._open is None or self._open[0] != kind:
            self._start_part()
            self._counts[kind] += 1
            self._open = kind, f"{kind}:{self._counts[kind]}"
            self._emit({"type": f"{kind}-start", "id": self._open[1]})
        self._emit({"type": f"{kind}-delta", "id": self._open[1], "delta": delta})

    def make_room(self, part: Part) -> None:
        self._start_part()

    def start_call(self, call: Call) -> None:
        if call.get("browser"):  # `onToolCall` is written for the tools that the page has types for
            self._typed_calls.add(call["call"])
        self._emit_input(call["call"], call["tool"], call["input"], call["label"])

    def end_call(self, call: Call) -> None:
        if call["state"] == "ok" or (call["fallback"] and call["output"] is not None):
            output = {"state": "ok"} if call["output"] is None else call["output"]
            self._emit_call("tool-output-available", call["call"], output=output)
        elif call["state"] == "user_canceled" and self._approved.get(call["call"]) is False:
            self._emit({"type": "tool-output-denied", "toolCallId": call["call"]})
        else:
            self._emit_call("tool-output-error", call["call"], errorText=call["state"])

    def source(self, name: str, source: SourcePart) -> None:
        title = {"title": source["title"]} if source["title"] else {}
        self._emit({"type": "source-url", "sourceId": name, "url": source["url"], **title})

    def file(self, name: str, file: FilePart) -> None:
        # The chunk has no field for a name.
        about = {"afterword": {"file": file["file"], "name": file["name"], "size": file["size"]}}
        url = self._chat.link_to(file["file"])
        self._emit({"type": "file", "url": url, "mediaType": file["media_type"], "providerMetadata": about})

    def note(self, kind: Note, name: str, value: dict[str, Any]) -> None:
        if kind == "run" and (question := value["question"]) and question.get("browser"):
            value = value | {
                "question": None,
                "browser_call": {"question": question["question"]} | question["details"],
            }
        self._emit({"type": f"data-{kind}", "id": name, "data": value})
        if kind == "question" and name in self._approved and value["state"] != "open":
            self._settle_approval(name, value)

    def data(self, name: str, value: Any) -> None:
        self._emit({"type": f"data-{_REPEAT.sub('', name)}", "id": f"data:{name}", "data": value})

    def signal(self, name: str, value: Any) -> None:
        self._emit({"type": f"data-{name}", "data": value, "transient": True})

    def ui_state(self, value: Any) -> None:
        """The SDK has no such thing."""

    def metadata(self, fields: dict[str, Any]) -> None:
        if isinstance(named := fields.get("answer_id"), str):
            self._emit.start(named)
        typed = fields.get("typed_tools")
        self._typed_tools = typed if isinstance(typed, list) else []
        if shown := {name: value for name, value in fields.items() if name not in _OWN_METADATA}:
            self._emit({"type": "message-metadata", "messageMetadata": shown})

    def restart(self) -> bool:
        if self._can_reset:
            self._open, self._approved = None, {}
            self._emit({"type": "reset-step"})
        return self._can_reset

    def pause(self, question: QuestionPart, call: Call | None) -> bool:
        if not (self._may_pause and verdicts(question["choices"])):
            return False
        details = question["details"] if isinstance(question["details"], dict) else {}
        self._end_words()
        if call is None:  # an approval has to be on a call, so the question poses as one
            tool = details["tool"] if isinstance(details.get("tool"), str) else "question"
            asked = f"question:{question['question']}"
            self._emit_input(asked, tool, details.get("input", question["details"]), question["prompt"])
        else:
            asked = call["call"]
            self._emit_input(asked, call["tool"], details.get("input", call["input"]), call["label"])
        approval = {"approvalId": question_id(self._run, question)} | self._reason(question["prompt"])
        self._emit({"type": "tool-approval-request", "toolCallId": asked, **approval})
        self._leave_to_client()
        return True

    def runs_tool(self, name: str) -> bool:
        return self._takes_calls

    def hand_over(self, question: QuestionPart) -> None:
        call, tool, input = (question["details"][field] for field in ("call", "tool", "input"))
        self._emit_call("tool-input-available", call, toolName=tool, input=input, providerExecuted=False)
        self._leave_to_client()

    def rest(self) -> bool:
        if self._is_live:
            self._end_step()
            self._emit({"type": "finish", "finishReason": "other"})
        return self._is_live

    def end(self, run: RunObject) -> None:
        self._end_step()
        if run["state"] == "completed":
            reason = str(run["metadata"].get("finish_reason")) if run["partial"] else "stop"
            self._emit({"type": "finish", "finishReason": _FINISH_REASONS.get(reason, "other")})
        elif run["state"] == "canceled":
            self._emit({"type": "abort"} | self._reason(run["cause"]))
        else:
            self._emit({"type": "error", "errorText": self._chat.explain(run)})

    def interrupt(self, why: Interruption) -> None:
        self._emit({"type": "error", "errorText": INTERRUPTIONS[why]})

    def _reason(self, reason: str | None) -> dict[str, Any]:
        """Only for version 7."""
        return {"reason": reason} if self._can_reset else {}

    def _leave_to_client(self) -> None:
        self._end_step()
        self._emit({"type": "finish", "finishReason": "tool-calls"})

    def _settle_approval(self, call: str, question: dict[str, Any]) -> None:
        choices = verdicts(question["choices"])
        if question["state"] == "unanswered" or choices is None:
            self._emit_call("tool-output-error", call, errorText="unanswered")
        elif question["value"] == choices[True]:
            self._emit_call("tool-output-available", call, output={"value": question["value"]})
        else:
            self._emit({"type": "tool-output-denied", "toolCallId": call})

    def _start_part(self) -> None:
        self._end_words()
        # The whole run is one step, because a step is what `reset-step` takes back.
        if not self._in_step:
            self._in_step = True
            self._emit({"type": "start-step"})

    def _end_step(self) -> None:
        self._end_words()
        if self._in_step:
            self._emit({"type": "finish-step"})

    def _end_words(self) -> None:
        if self._open is not None:
            self._emit({"type": f"{self._open[0]}-end", "id": self._open[1]})
            self._open = None

    def _emit_input(self, call: str, tool: str, input: Any, title: str | None) -> None:
        shown = {"input": {} if input is None else input} | ({"title": title} if title else {})
        if tool in self._typed_tools:
            self._typed_calls.add(call)
        self._emit_call("tool-input-available", call, toolName=tool, **shown)

    def _emit_call(self, kind: str, call: str, **fields: Any) -> None:
        # Dynamic, unless the page has a type for the tool; executed, or the page would run the tool too.
        dynamic = {} if call in self._typed_calls else {"dynamic": True}
        self._emit({"type": kind, "toolCallId": call, **dynamic, "providerExecuted": True, **fields})


def responded(message: messages.Message) -> list[messages.Part]:
    return [part for part in message.pieces if part.get("state") == "approval-responded"]


def results(message: messages.Message) -> list[messages.Part]:
    """The calls that the page has run itself."""
    ended = [part for part in message.pieces if part.get("state") in ("output-available", "output-error")]
    return [part for part in ended if not part.get("providerExecuted")]


def run_of(message: messages.Message) -> str:
    named = (part.get("data", "id") for part in message.pieces if part.type == "data-run")
    return str(next(named, message.id))


def held_parts(message: messages.Message) -> list[Part]:
    """The parts of the client's message that would be doubled if they were sent again."""
    held: list[Part] = []
    for part in message.pieces:
        if part.type == "text" or part.type == "reasoning":
            held.append({"type": "text" if part.type == "text" else "reasoning", "text": part.text or ""})
        elif part.type == "source-url":
            held.append({"type": "source", "url": str(part.get("url")), "title": None})
        elif part.type == "file":
            file = file_at(str(part.get("url"))) or ""
            held.append({"type": "file", "file": file, "name": "", "media_type": "", "size": 0})
    return held
