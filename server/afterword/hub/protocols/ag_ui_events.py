"""A run as AG-UI's events."""

from collections import Counter
from typing import Any

import orjson

from afterword.core.runs.parts import FilePart, Part, QuestionPart, SourcePart, Words
from afterword.core.runs.run import Call, RunObject
from afterword.hub.protocols.changes import INTERRUPTIONS, Interruption, Note
from afterword.hub.protocols.chats import Chat
from afterword.hub.protocols.messages import Message
from afterword.hub.protocols.questions import question_id, verdicts
from afterword.hub.protocols.responses import Emit

_MESSAGE_EVENTS: dict[Words, str] = {"text": "TEXT_MESSAGE", "reasoning": "REASONING_MESSAGE"}
_ACTIVITIES_OF_PARTS = ("tool", "source", "file", "question", "message")


class Events:
    """The id of every message and tool call starts with the run's, so a replay knows which to replace."""

    def __init__(
        self,
        emit: Emit,
        chat: Chat,
        run_id: str,
        given: list[Message],
        *,
        is_versioned: bool,
        may_pause: bool = True,
    ) -> None:
        """`run_id` is the client's name for this request, and `given` are the messages that it holds."""
        self._emit, self._chat, self._given, self._is_versioned = emit, chat, given, is_versioned
        self._ids = {"threadId": chat.session, "runId": run_id}
        self._may_pause = may_pause and chat.opts_into("Afterword-Interrupts")
        self._run = ""
        self._counts: Counter[Words] = Counter()
        self._open: tuple[Words, str] | None = None
        self._calls: set[str] = set()
        self._clinging: set[str] = set()
        """Reasoning and activities, which a client keeps when a snapshot leaves them out."""

    def expect(self, held: list[dict[str, Any]]) -> None:
        """The client may hold these messages of the run too. It never sends its activities."""
        kinds = [f"afterword.{kind}" for kind in _ACTIVITIES_OF_PARTS]
        self._clinging |= {message["id"] for message in held if message.get("activityType") in kinds}

    def begin(self, run: str) -> None:
        self._run = run
        self._emit({"type": "RUN_STARTED", **self._ids})
        if own := [message for message in self._given if self._is_own(message)]:
            self._clinging |= {message.id for message in own if message.id and message.role == "reasoning"}
            self.restart()

    def words(self, kind: Words, delta: str) -> None:
        if self._open is None or self._open[0] != kind:
            self._end_words()
            self._counts[kind] += 1
            self._open = kind, (message := f"{self._run}:{kind}:{self._counts[kind]}")
            if kind == "reasoning":
                self._clinging.add(message)
                self._emit({"type": "REASONING_START", "messageId": message})
            role = "assistant" if kind == "text" else "reasoning"
            self._emit({"type": f"{_MESSAGE_EVENTS[kind]}_START", "messageId": message, "role": role})
        self._emit({"type": f"{_MESSAGE_EVENTS[kind]}_CONTENT", "messageId": self._open[1], "delta": delta})

    def make_room(self, part: Part) -> None:
        if part["type"] != "data":  # which is no message here
            self._end_words()

    def start_call(self, call: Call) -> None:
        if call["call"] not in self._calls:
            self._calls.add(call["call"])
            self._emit_call("TOOL_CALL_START", call, toolCallName=call["tool"])
            self._emit_call(
                "TOOL_CALL_ARGS", call, delta=_json({} if call["input"] is None else call["input"])
            )
            self._emit_call("TOOL_CALL_END", call)

    def end_call(self, call: Call) -> None:
        result = call["output"]
        if result is None:
            result = {"state": call["state"], "stale": call["stale"], "partial": call["partial"]}
        message = f"{self._run}:result:{call['call']}"
        content = result if isinstance(result, str) else _json(result)
        self._emit_call("TOOL_CALL_RESULT", call, messageId=message, role="tool", content=content)

    def source(self, name: str, source: SourcePart) -> None:
        self._emit_activity("source", name, {"url": source["url"], "title": source["title"]})

    def file(self, name: str, file: FilePart) -> None:
        about = {field: value for field, value in file.items() if field != "type"}
        self._emit_activity("file", name, about | {"url": self._chat.link_to(file["file"])})

    def note(self, kind: Note, name: str, value: dict[str, Any]) -> None:
        self._emit_activity(kind, name, value)

    def data(self, name: str, value: Any) -> None:
        self._emit({"type": "CUSTOM", "name": name, "value": value})

    def metadata(self, fields: dict[str, Any]) -> None:
        self._emit_activity("metadata", "metadata", fields)

    def restart(self) -> bool:
        self._end_words()
        others = [message.as_sent() for message in self._given if not self._is_own(message)]
        if self._clinging:  # once they are ordinary messages, the next snapshot removes them
            blanks = [{"id": name, "role": "assistant", "content": ""} for name in sorted(self._clinging)]
            self._emit({"type": "MESSAGES_SNAPSHOT", "messages": others + blanks})
        self._emit({"type": "MESSAGES_SNAPSHOT", "messages": others})
        self._calls, self._clinging = set(), set()
        return True

    def pause(self, question: QuestionPart, call: Call | None) -> bool:
        if not self._may_pause:
            return False
        interrupt: dict[str, Any] = {
            "id": question_id(self._run, question),
            "reason": "confirmation" if verdicts(question["choices"]) else "input_required",
            "message": question["prompt"],
        }
        if call is not None:
            interrupt |= {"reason": "tool_call", "toolCallId": self._call_id(call)}
        if question["choices"]:
            interrupt["responseSchema"] = {"enum": question["choices"]}
        if question["details"] is not None:
            interrupt["metadata"] = {"details": question["details"]}
        self._end_words()
        outcome = {"type": "interrupt", "interrupts": [interrupt]}
        self._emit({"type": "RUN_FINISHED", **self._ids, "outcome": outcome})
        return True

    def end(self, run: RunObject) -> None:
        self._end_words()
        if run["state"] == "completed":
            self._emit({"type": "RUN_FINISHED", **self._ids})
        elif run["state"] != "canceled":
            self._emit({"type": "RUN_ERROR", "code": run["cause"], "message": self._chat.explain(run)})
        elif self._is_versioned:
            self._emit({"type": "RUN_FINISHED", **self._ids, "outcome": {"type": "cancelled"}})
        else:  # a client from before 1.0 would take any RUN_FINISHED for a success
            self._emit({"type": "RUN_ERROR", "code": run["cause"], "message": "The answer was stopped."})

    def interrupt(self, why: Interruption) -> None:
        self._end_words()
        self._emit({"type": "RUN_ERROR", "code": why, "message": INTERRUPTIONS[why]})

    def _is_own(self, message: Message) -> bool:
        return (message.id or "").startswith(f"{self._run}:")

    def _end_words(self) -> None:
        if self._open is not None:
            kind, message = self._open
            self._emit({"type": f"{_MESSAGE_EVENTS[kind]}_END", "messageId": message})
            if kind == "reasoning":
                self._emit({"type": "REASONING_END", "messageId": message})
            self._open = None

    def _emit_activity(self, kind: str, name: str, content: dict[str, Any]) -> None:
        message = f"{self._run}:{name}"
        if kind in _ACTIVITIES_OF_PARTS:
            self._clinging.add(message)
        activity = {"messageId": message, "activityType": f"afterword.{kind}", "content": content}
        self._emit({"type": "ACTIVITY_SNAPSHOT", **activity})

    def _emit_call(self, kind: str, call: Call, **fields: Any) -> None:
        self._emit({"type": kind, "toolCallId": self._call_id(call), **fields})

    def _call_id(self, call: Call) -> str:
        return f"{self._run}:call:{call['call']}"


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()
