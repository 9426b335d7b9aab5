"""A run as AG-UI's events."""

import re
from collections import Counter
from collections.abc import Container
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
_NUMBER = re.compile(r":(?:text|reasoning):([0-9]{1,9})\Z")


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
        tools: Container[str] = (),
        state: Any = None,
    ) -> None:
        """`run_id` is the client's name for this request. It holds the `given` messages, `tools` and `state`."""
        self._tools, self._state = tools, state
        self._emit, self._chat, self._given, self._is_versioned = emit, chat, given, is_versioned
        self._ids = {"threadId": chat.session, "runId": run_id}
        self._may_pause = may_pause and chat.opts_into("Afterword-Interrupts")
        self._run = ""
        self._counts: Counter[Words] = Counter()
        self._open: tuple[Words, str] | None = None
        self._calls: set[str] = set()
        self._results: set[str] = set()
        """The calls whose results the client has from an earlier response, or has made itself."""
        self._goes_on = False
        self._clinging: set[str] = set()
        """Reasoning and activities, which a client keeps when a snapshot leaves them out."""

    def expect(self, held: list[dict[str, Any]]) -> None:
        """The client may hold these messages of the run too. It never sends its activities."""
        kinds = [f"afterword.{kind}" for kind in _ACTIVITIES_OF_PARTS]
        self._clinging |= {message["id"] for message in held if message.get("activityType") in kinds}

    def go_on_from(self, answer: list[Message]) -> list[Part]:
        """The client keeps these messages of the run. Gives their words, which are not to be sent again."""
        self._goes_on = True
        held: list[Part] = []
        for message in answer:
            self._calls.update(call for _, call in calls_in(message))
            if message.role == "tool":
                self._results.update(call for _, call in calls_in(message))
            elif message.role in ("assistant", "reasoning") and message.text:
                kind: Words = "text" if message.role == "assistant" else "reasoning"
                held.append({"type": kind, "text": message.text})
                number = _NUMBER.search(message.id or "")
                self._counts[kind] = max(self._counts[kind] + 1, int(number[1]) if number else 0)
        return held

    def begin(self, run: str) -> None:
        self._run = run
        self._emit({"type": "RUN_STARTED", **self._ids})
        if own := [message for message in self._given if self._is_own(message)]:
            self._clinging |= {message.id for message in own if message.id and message.role == "reasoning"}
            if not self._goes_on:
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
        # A client makes any call of its own tools that lacks a result, so it hears of one only when it has won it.
        if not (call.get("browser") or self.runs_tool(call["tool"])):
            self._announce(call["call"], call["tool"], call["input"])

    def end_call(self, call: Call) -> None:
        if call["call"] in self._results:
            return
        self._announce(call["call"], call["tool"], call["input"])
        result = call["output"]
        if result is None:
            result = {"state": call["state"], "stale": call["stale"], "partial": call["partial"]}
        message = result_id(self._run, call["call"])
        content = result if isinstance(result, str) else _json(result)
        self._emit_call("TOOL_CALL_RESULT", call["call"], messageId=message, role="tool", content=content)

    def source(self, name: str, source: SourcePart) -> None:
        self._emit_activity("source", name, {"url": source["url"], "title": source["title"]})

    def file(self, name: str, file: FilePart) -> None:
        about = {field: value for field, value in file.items() if field != "type"}
        self._emit_activity("file", name, about | {"url": self._chat.link_to(file["file"])})

    def note(self, kind: Note, name: str, value: dict[str, Any]) -> None:
        if kind == "run" and (value["question"] or {}).get("browser"):
            value = value | {"question": None}
        self._emit_activity(kind, name, value)

    def data(self, name: str, value: Any) -> None:
        self._emit({"type": "CUSTOM", "name": name, "value": value})

    def signal(self, name: str, value: Any) -> None:
        self.data(name, value)

    def ui_state(self, value: Any) -> None:
        """Always whole: the page may have changed its copy, and a patch would then not fit."""
        if value != self._state:
            self._state = value
            self._emit({"type": "STATE_SNAPSHOT", "snapshot": {} if value is None else value})

    def metadata(self, fields: dict[str, Any]) -> None:
        self._emit_activity("metadata", "metadata", fields)

    def restart(self) -> bool:
        self._end_words()
        others = [message.as_sent() for message in self._given if not self._is_own(message)]
        if self._clinging:  # once they are ordinary messages, the next snapshot removes them
            blanks = [{"id": name, "role": "assistant", "content": ""} for name in sorted(self._clinging)]
            self._emit({"type": "MESSAGES_SNAPSHOT", "messages": others + blanks})
        self._emit({"type": "MESSAGES_SNAPSHOT", "messages": others})
        self._calls, self._results, self._clinging = set(), set(), set()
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
            interrupt |= {"reason": "tool_call", "toolCallId": self._call_id(call["call"])}
        if question["choices"]:
            interrupt["responseSchema"] = {"enum": question["choices"]}
        if question["details"] is not None:
            interrupt["metadata"] = {"details": question["details"]}
        self._end_words()
        outcome = {"type": "interrupt", "interrupts": [interrupt]}
        self._emit({"type": "RUN_FINISHED", **self._ids, "outcome": outcome})
        return True

    def rest(self) -> bool:
        self._end_words()
        self._emit({"type": "RUN_FINISHED", **self._ids})
        return True

    def runs_tool(self, name: str) -> bool:
        return name in self._tools

    def hand_over(self, question: QuestionPart) -> None:
        self._end_words()
        self._announce(*(question["details"][field] for field in ("call", "tool", "input")))
        self._emit({"type": "RUN_FINISHED", **self._ids})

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
        is_named_so = (message.id or "").startswith(f"{self._run}:")
        return is_named_so or any(run == self._run for run, _ in calls_in(message))

    def _announce(self, call: str, tool: str, input: Any) -> None:
        if call not in self._calls:
            self._calls.add(call)
            self._end_words()
            self._emit_call("TOOL_CALL_START", call, toolCallName=tool)
            self._emit_call("TOOL_CALL_ARGS", call, delta=_json({} if input is None else input))
            self._emit_call("TOOL_CALL_END", call)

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

    def _emit_call(self, kind: str, call: str, **fields: Any) -> None:
        self._emit({"type": kind, "toolCallId": self._call_id(call), **fields})

    def _call_id(self, call: str) -> str:
        return f"{self._run}:call:{call}"


def result_id(run: str, call: str) -> str:
    return f"{run}:result:{call}"


def calls_in(message: Message) -> list[tuple[str, str]]:
    """The run and the id of each of our calls that the message makes, or gives the result of."""
    fields = message.model_extra or {}
    made = fields["toolCalls"] if isinstance(fields.get("toolCalls"), list) else []
    ids = [fields.get("toolCallId"), *(it.get("id") for it in made if isinstance(it, dict))]
    named = (id.partition(":call:") for id in ids if isinstance(id, str))
    return [(run, call) for run, _, call in named if call]


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()
