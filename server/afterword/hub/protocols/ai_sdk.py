"""The Vercel AI SDK: the routes of its HTTP transport, and a chat's earlier messages."""

import hashlib
from dataclasses import replace
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.wire.codec import canonical
from afterword.core.wire.requests import SessionName
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.protocols.ai_sdk_chunks import Chunks, held_parts, responded, results, run_of
from afterword.hub.protocols.branches import Page
from afterword.hub.protocols.chats import Chat, Options, Place, Stopped
from afterword.hub.protocols.history import ui_messages
from afterword.hub.protocols.messages import ChatBody, Message
from afterword.hub.protocols.questions import browser_question, verdicts
from afterword.hub.protocols.responses import EventResponse

routes = Routes()


class ChatRequest(ChatBody):
    """Any other field is one of the agent's `run.options`."""

    model_config = ConfigDict(extra="allow")
    id: SessionName
    messages: list[Message] = Field(default_factory=list)
    message: Message | None = Field(None, description="For clients that send only their last message.")
    trigger: str = "submit-message"
    message_id: str | None = Field(None, alias="messageId")
    afterword: Options = Options()

    async def carry_out(self, chat: Chat, options: dict[str, Any] | None) -> tuple[Place, Message | None]:
        """Gives the run to stream, and the client's message that it continues, if that brought an answer.

        A new message that arrives twice starts one run. Regenerating and editing always start one.
        """
        messages = self.messages or ([self.message] if self.message else [])
        if self.trigger != "submit-message":
            return await chat.ask(messages, None, options, is_repeated=True, answer=self.message_id), None
        if self.message_id is not None:
            named = next((message for message in messages if message.id == self.message_id), None)
            if named and responded(named):
                return replace(await _approve(chat, named), held=held_parts(named)), named
            if named and results(named):
                return replace(await _take_result(chat, named), held=held_parts(named)), named
            return await chat.ask(messages, None, options, is_repeated=True), None
        key = None
        if messages and messages[-1].id:
            identity = canonical([chat.agent, len(messages), messages[-1].as_sent()])
            key = f"ai-sdk:{hashlib.sha256(identity).hexdigest()}"
        return await chat.ask(messages, key, options), None


class History(TypedDict):
    messages: list[dict[str, Any]]
    has_more: bool
    active: str | None
    """The agent's newest run among these that has not ended."""
    unseen: list[str]


async def _approve(chat: Chat, message: Message) -> Place:
    part = responded(message)[-1]  # a run has one open question at a time
    run, question = await chat.question(str(part.get("approval", "id")))
    approved, choices = part.get("approval", "approved"), verdicts(question["choices"])
    if choices is None or not isinstance(approved, bool):
        raise Refused("bad_request", "approval: it must say true or false to a question of yes or no")
    return await chat.answer(run, question, choices[approved])


async def _take_result(chat: Chat, message: Message) -> Place:
    """One that comes too late is dropped, and the response goes on to show how its call ended."""
    if (run := await chat.find(run_of(message))) is None:
        raise Refused("not_found", "This conversation has no such answer.")
    for part in results(message):
        if (question := browser_question(run, str(part.get("toolCallId")))) and question["state"] == "open":
            if part.get("state") == "output-error":
                return await chat.answer(run, question, None, str(part.get("errorText") or "It failed."))
            try:
                return await chat.answer(run, question, part.get("output"))
            except Refused as refusal:
                if refusal.code != "too_large":
                    raise
                return await chat.answer(run, question, None, refusal.message)
    return Place(run["id"])


@routes("POST", "/ai-sdk/{agent}", replies={200: "text/event-stream"})
async def ai_sdk_send(
    request: web.Request, hub: Hub, caller: Caller, agent: str, body: ChatRequest
) -> web.StreamResponse:
    """Asks the last user message, and streams the answer to the AI SDK's `DefaultChatTransport`."""
    chat = Chat(request, hub, caller, agent, body.id, body.afterword)
    response = EventResponse(request, chat)
    return await _stream(request, response, chat, *await body.carry_out(chat, body.model_extra))


@routes("GET", "/ai-sdk/{agent}/{chat}/stream", replies={200: "text/event-stream", 204: None})
async def ai_sdk_resume(
    request: web.Request, hub: Hub, caller: Caller, agent: str, chat: str
) -> web.StreamResponse:
    """Replays the answer that is under way or was missed, or the header `Afterword-Run`'s. 204 if none."""
    found = Chat(request, hub, caller, agent, chat, Options())
    if (place := await found.to_resume(request.headers.get("Afterword-Run"))) is None:
        return web.Response(status=204, headers={"Cache-Control": "no-store"})
    return await _stream(request, EventResponse(request, found), found, place, None)


@routes("GET", "/ai-sdk/{agent}/{chat}/messages")
async def ai_sdk_messages(
    request: web.Request, hub: Hub, caller: Caller, agent: str, chat: str, query: Page
) -> History:
    """The chat's newest branch as `UIMessage`s, oldest first."""
    found = Chat(request, hub, caller, agent, chat, Options())
    runs, has_more = await found.history(query)
    active = [run["id"] for run in runs if run["ended_at"] is None and run["agent"] == agent]
    return {
        "messages": [message for run in runs for message in ui_messages(found, run)],
        "has_more": has_more,
        "active": active[-1] if active else None,
        "unseen": [run["id"] for run in runs if run["ended_at"] is not None and not run["seen"]],
    }


@routes("POST", "/ai-sdk/{agent}/{chat}/stop")
async def ai_sdk_stop(request: web.Request, hub: Hub, caller: Caller, agent: str, chat: str) -> Stopped:
    """Cancels the chat's newest run, and earlier ones that have not detached."""
    return await Chat(request, hub, caller, agent, chat, Options()).stop()


async def _stream(
    request: web.Request, response: EventResponse, chat: Chat, place: Place, continued: Message | None
) -> web.StreamResponse:
    # Versions 6 and 7 send identical requests, and 6 fails on a `reset-step`.
    version = request.headers.get("Afterword-AI-SDK", "").partition(".")[0]
    can_reset = version.isdecimal() and len(version) < 4 and int(version) >= 7
    response.stream.response.headers["X-Vercel-AI-UI-Message-Stream"] = "v1"
    awaits_id = await chat.names_answers()
    chunks = Chunks(response.emit, chat, can_reset=can_reset, continued=continued, awaits_id=awaits_id)
    finished = await response.carry(place, chunks)
    response.stream.send(b"[DONE]")
    return finished
