"""AG-UI: the route that `HttpAgent` posts to, and a thread's earlier messages."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from afterword.core.wire.requests import FromPage, Name, Request, SessionName, UiContext, validate
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.protocols.ag_ui_events import Events
from afterword.hub.protocols.ag_ui_results import last_answers, take_results
from afterword.hub.protocols.branches import Page, message_id
from afterword.hub.protocols.chats import Chat, Options, Place, Stopped
from afterword.hub.protocols.history import ag_ui_messages
from afterword.hub.protocols.messages import ChatBody, Message
from afterword.hub.protocols.questions import verdicts
from afterword.hub.protocols.responses import EventResponse
from afterword.store import runs

routes = Routes()


class _Tool(Request):
    name: Name
    description: str | None = None
    parameters: dict[str, Any] | None = None


class RunAgentInput(ChatBody):
    thread_id: SessionName = Field(alias="threadId")
    run_id: Name = Field(alias="runId", description="The submit's key, or a run's id. A repeat resumes.")
    messages: list[Message] = Field(default_factory=list)
    protocol_version: str | None = Field(None, alias="protocolVersion")
    forwarded_props: Annotated[
        Any, Field(alias="forwardedProps", description="The agent's `run.options`. May hold `afterword`.")
    ] = None
    resume: Any = Field(None, description="The answer to an interrupt.")
    tools: list[_Tool] | None = Field(None, description="The agent's `run.browser_tools`.")
    state: Any = Field(None, description="The agent's `run.ui_state`.")
    context: list[UiContext] | None = Field(None, description="The agent's `run.ui_context`.")

    @property
    def page(self) -> dict[str, Any]:
        tools = None if self.tools is None else [it.model_dump(exclude_none=True) for it in self.tools]
        fields = {"browser_tools": tools, "ui_state": self.state, "ui_context": self.context}
        return validate(FromPage, fields).page

    @property
    def options(self) -> Options:
        props = self.forwarded_props if isinstance(self.forwarded_props, dict) else {}
        return validate(Options, props.get("afterword") or {})

    @property
    def agent_options(self) -> Any:
        if not isinstance(self.forwarded_props, dict):
            return self.forwarded_props
        return {name: value for name, value in self.forwarded_props.items() if name != "afterword"}


class _ResumeEntry(Request):
    interrupt_id: str = Field(alias="interruptId")
    status: Literal["resolved", "cancelled"]
    payload: Any = None


class _Resume(Request):
    resume: Annotated[list[_ResumeEntry], Field(max_length=1)]


class Thread(TypedDict):
    messages: list[dict[str, Any]]
    has_more: bool
    state: Any
    unended: str | None
    """The newest run's id, while it goes on."""


@routes("POST", "/ag-ui/{agent}", replies={200: "text/event-stream"})
async def ag_ui_run(
    request: web.Request, hub: Hub, caller: Caller, agent: str, body: RunAgentInput
) -> web.StreamResponse:
    """Asks the last user message, or takes a tool's result. With no messages, replays the newest run."""
    chat = Chat(request, hub, caller, agent, body.thread_id, body.options)
    response = EventResponse(request, chat)
    page, tools = body.page, {tool.name for tool in body.tools or ()}
    events = Events(
        response.emit,
        chat,
        body.run_id,
        body.messages,
        is_versioned=bool(body.protocol_version),
        tools=tools,
        state=body.state,
    )
    if body.resume:
        place = await _resume(chat, body)
    elif place := await take_results(chat, body.messages, tools, page):
        place = replace(place, held=events.go_on_from(last_answers(body.messages)[-1]))
    else:
        place = await _replayed(chat, body)
    place = place or await chat.ask(body.messages, body.run_id, body.agent_options, page=page)
    if (place.start or place.after is None) and (replayed := place.start or await chat.find(place.run)):
        events.expect(ag_ui_messages(chat, replayed))
    return await response.carry(place, events)


@routes("GET", "/ag-ui/{agent}/{thread}/messages")
async def ag_ui_thread(
    request: web.Request, hub: Hub, caller: Caller, agent: str, thread: str, query: Page
) -> Thread:
    """The thread's newest branch as AG-UI messages, oldest first."""
    chat = Chat(request, hub, caller, agent, thread, Options())
    runs, has_more = await chat.history(query)
    return {
        "messages": [message for run in runs for message in ag_ui_messages(chat, run)],
        "has_more": has_more,
        "state": next((run["ui_state"] for run in reversed(runs) if run["ui_state"] is not None), {}),
        "unended": next((it["id"] for it in runs[-1:] if it["agent"] == agent and not it["ended_at"]), None),
    }


@routes("POST", "/ag-ui/{agent}/{thread}/stop")
async def ag_ui_stop(request: web.Request, hub: Hub, caller: Caller, agent: str, thread: str) -> Stopped:
    """Cancels the thread's newest run, and earlier ones that have not detached."""
    return await Chat(request, hub, caller, agent, thread, Options()).stop()


async def _replayed(chat: Chat, body: RunAgentInput) -> Place | None:
    if body.run_id.startswith("r_") and (run := await chat.find(body.run_id)) and run["agent"] == chat.agent:
        return Place(run["id"])
    newest = [] if body.messages else await chat.runs()
    return Place(newest[0]["id"]) if newest else None


async def _resume(chat: Chat, body: RunAgentInput) -> Place | None:
    """Answers or abandons the interrupt. None if the request goes on to ask something new."""
    [entry] = validate(_Resume, {"resume": body.resume}).resume
    run, question = await chat.question(entry.interrupt_id)
    value, choices = entry.payload, verdicts(question["choices"])
    if choices and isinstance(value, dict) and isinstance(value.get("approved"), bool):
        value = choices[value["approved"]]
    place = Place(run["id"])
    if entry.status == "resolved":
        place = await chat.answer(run, question, value)
    elif question["state"] == "open":
        await runs.cancel(chat.hub.store, run["id"], chat.caller.user)
    asks_anew = any(last.role == "user" and last.id != message_id(run) for last in body.messages[-1:])
    return None if asks_anew else place
