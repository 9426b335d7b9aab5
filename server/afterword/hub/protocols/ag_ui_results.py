"""The results of browser tools, which an AG-UI client brings as tool messages."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.core.runs.parts import QuestionPart
from afterword.core.runs.run import RunObject
from afterword.core.wire.codec import parse_object
from afterword.hub.protocols.ag_ui_events import calls_in, result_id
from afterword.hub.protocols.chats import Chat, Place
from afterword.hub.protocols.messages import Message
from afterword.hub.protocols.questions import browser_question

_MOVED_ON = "The user went on to another question before it had a result."


def last_answers(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The messages between the last two questions, and those after the last."""
    asked = [-1, -1, *(index for index, message in enumerate(messages) if message.role == "user")]
    return messages[asked[-2] + 1 : max(asked[-1], 0)], messages[asked[-1] + 1 :]


async def take_results(
    chat: Chat, messages: list[Message], tools: Container[str], page: dict[str, Any]
) -> Place | None:
    """Where to read on, if the client has made a call for the last question.

    A client may keep a result until the user's next question, which would then wait behind the call.
    """
    previous, last = last_answers(messages)
    if found := await _last_call(chat, last or previous, tools, needs_result=bool(last)):
        run, question, result = found
        if question is None or question["state"] != "open":
            return Place(run["id"]) if last else None
        try:
            value, error = (None, _MOVED_ON) if result is None else _outcome(chat, result)
            place = await chat.answer(run, question, value, error, page)
        except Refused as refusal:  # the client would send it again with every later request
            if refusal.code not in ("too_large", "bad_request"):
                raise
            place = await chat.answer(run, question, None, refusal.message)
        if last:
            return replace(place, start=place.start and {**place.start, "ui_state": None})
    return None


async def _last_call(
    chat: Chat, answer: list[Message], tools: Container[str], *, needs_result: bool
) -> tuple[RunObject, QuestionPart | None, Message | None] | None:
    """Only one is open at a time, and nothing is sent after it."""
    results = {call: message for message in answer if message.role == "tool" for call in calls_in(message)}
    made = [call for message in answer if message.role == "assistant" for call in calls_in(message)]
    own = [call for call, message in results.items() if message.id != result_id(*call)]
    candidates = (
        own if needs_result else [it for it in made[-1:] if tools and (it in own or it not in results)]
    )
    if not candidates or (run := await chat.find(candidates[-1][0])) is None:
        return None
    asked = [(browser_question(run, call), (id, call)) for id, call in candidates if id == run["id"]]
    question, call = next((it for it in asked if it[0] and it[0]["state"] == "open"), asked[-1])
    return run, question, results.get(call)


def _outcome(chat: Chat, result: Message) -> tuple[Any, str | None]:
    if error := (result.model_extra or {}).get("error"):
        return None, str(error)
    content = result.as_sent().get("content")
    if not isinstance(content, str):
        return content, None
    try:
        orjson.loads(content)
    except orjson.JSONDecodeError:
        return content, None
    return parse_object(f'{{"value":{content}}}', chat.hub.config.max_nesting)["value"], None
