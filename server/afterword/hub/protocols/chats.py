"""What the protocols ask of a session: start a run, find the one to resume, stop."""

from dataclasses import dataclass
from typing import Annotated, Any, cast

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.runs.events import Event
from afterword.core.runs.fold import fold
from afterword.core.runs.parts import Part, QuestionPart
from afterword.core.runs.run import RunObject
from afterword.core.wire.requests import AboutSession, BrowserTool, Name, NewRun, Request, validate
from afterword.hub.auth import Caller
from afterword.hub.hub import Hub
from afterword.hub.protocols.branches import Branches, Page
from afterword.hub.protocols.data_urls import store_data_url
from afterword.hub.protocols.file_links import file_at, link_to
from afterword.hub.protocols.messages import Message, caption, last_question, within
from afterword.hub.protocols.questions import find_question
from afterword.store.reading import read_run, read_snapshot, where_log_stands
from afterword.store.runs import answer, cancel
from afterword.store.settings import find_agent

_LOCALE_LENGTH = 64
_MOST_ATTACHMENTS = 100


class Options(Request):
    """Fields of a submit that the protocols have no place for."""

    locale: Annotated[str, Field(max_length=_LOCALE_LENGTH)] | None = None
    detach_after: Annotated[float, Field(ge=0)] | None = None
    context: Any = Field(None, description="API key only.")
    browser_tools: list[BrowserTool] | None = Field(None, description="Those that the page can run.")
    parent: Name | None = Field(
        None, description="The run to follow; null for none. Unset: the previous run."
    )


class Stopped(TypedDict):
    canceled: list[str]


@dataclass(frozen=True)
class Place:
    """A run, and where to start reading it: after a cursor that precedes it, or else from a snapshot."""

    run: str
    epoch: str | None = None
    after: int | None = None
    held: list[Part] | None = None
    """What the client keeps of it from an earlier response."""
    start: RunObject | None = None
    """The run as of the cursor, if it began before that."""


class Chat:
    """One agent's runs in one session. Other agents' runs and outside jobs are left alone."""

    def __init__(
        self, request: web.Request, hub: Hub, caller: Caller, agent: str, session: str, options: Options
    ) -> None:
        self.hub, self.caller, self.agent = hub, caller, agent
        self.session = validate(AboutSession, {"session": session}).session
        self._branches = Branches(hub.store, caller.user, self.session)
        self._options, self._headers = options, request.headers
        is_secure = request.headers.get("X-Forwarded-Proto", request.scheme).startswith("https")
        self._origin = f"{'https' if is_secure else 'http'}://{request.host}"
        language = request.headers.get("Accept-Language", "").partition(",")[0][:_LOCALE_LENGTH]
        self._locale = options.locale or (language if language.isascii() and language != "*" else "") or None

    def opts_into(self, header: str) -> bool:
        return self._headers.get(header, "").lower() in ("1", "true")

    async def ask(
        self,
        messages: list[Message],
        key: str | None,
        options: Any,
        *,
        is_repeated: bool = False,
        answer: str | None = None,
        page: dict[str, Any] | None = None,
    ) -> Place:
        """A message that has been asked before replaces its run, unless the key is known too.

        `is_repeated` says that the client regenerates or edits, and `answer` may name the run that it discards.
        """
        question, store = last_question(messages), self.hub.store
        if question is None:
            raise Refused("bad_request", 'messages: there is none with the role "user"')
        # With a file store, the agent has the question's own attachments however large they are.
        spared = question if store.blobs is None else None
        besides = [options, self._options.model_dump(include={"context", "browser_tools"}), page]
        sent = within(self.hub.config.max_body_bytes, messages, besides, spared)
        named = await self.find(answer) if answer else None
        replaces = (
            named["id"]
            if named
            else await self._branches.answer_to(self.agent, question, messages, is_repeated=is_repeated)
        )
        fields = self._options.model_dump(exclude_unset=True, exclude={"parent"} if replaces else None) | {
            "agent": self.agent,
            "input": question.text or caption([attachment.name for attachment in question.attachments]),
            "key": key,
            "locale": self._locale,
            "options": options or None,
            "replaces": replaces,
            "files": await self._files_of(question),
        }
        # Reading on from here spares a snapshot.
        before = await where_log_stands(store, self.caller.user, self.session)
        accepted = await self.hub.submit(
            self.caller,
            self.session,
            validate(NewRun, fields | (page or {})),
            messages=sent,
            message_id=question.id if question.id and len(question.id) <= NAME_LENGTH else None,
            traceparent=self._headers.get("traceparent"),
            watched=True,
        )
        return (
            Place(accepted.run, before.epoch, before.seq)
            if before and accepted.created
            else Place(accepted.run)
        )

    async def find(self, run: str) -> RunObject | None:
        """That run, if it is one of this session."""
        try:
            found = await read_run(self.hub.store, run, self.caller.user)
        except Refused as refusal:
            if refusal.code != "not_found":
                raise
            return None
        return found if found["session"] == self.session else None

    async def question(self, wanted: str) -> tuple[RunObject, QuestionPart]:
        """By the id of its approval or interrupt."""
        run = await self.find(wanted.partition(":")[0])
        if run is None or (question := find_question(run, wanted)) is None:
            raise Refused("not_found", "This conversation has no such question.")
        return run, question

    async def answer(
        self,
        run: RunObject,
        question: QuestionPart,
        value: Any,
        error: str | None = None,
        page: dict[str, Any] | None = None,
    ) -> Place:
        """Gives a place from before the answer, since a later snapshot would lack the signals that follow it.

        If the question has been closed meanwhile, the response goes on to show how.
        """
        store, name = self.hub.store, question["question"]
        before = await read_snapshot(store, self.caller.user, self.session, limit=1)
        try:
            await answer(store, run["id"], self.caller.user, name, value, error, page)
        except Refused as refusal:
            if refusal.code != "conflict":
                raise
            return Place(run["id"])
        closed = {"type": "question.closed", "run": run["id"], "answered": error is None, "value": value}
        start = fold({it["id"]: it for it in before["runs"]}, [cast(Event, closed)]).get(run["id"])
        return Place(run["id"], before["epoch"], before["seq"], start=start)

    async def names_answers(self) -> bool:
        return (await find_agent(self.hub.store, self.agent)).names_answers

    async def runs(self) -> list[RunObject]:
        """The recent ones and every unended one, newest first."""
        snapshot = await read_snapshot(self.hub.store, self.caller.user, self.session)
        runs = [run for run in reversed(snapshot["runs"]) if run["agent"] == self.agent]
        if not runs:
            await find_agent(self.hub.store, self.agent)  # a mistyped name must not pass for a stop
        return runs

    async def history(self, page: Page) -> tuple[list[RunObject], bool]:
        """With other agents' runs and outside jobs, since those are part of the conversation."""
        runs, has_more = await self._branches.newest(page)
        if all(run["agent"] != self.agent for run in runs):
            await find_agent(self.hub.store, self.agent)
        return runs, has_more

    async def to_resume(self, wanted: str | None) -> Place | None:
        """The wanted run; or the newest if it ended while nobody looked, or else the newest unended one."""
        if wanted:
            found = await self.find(wanted)
            if found and found["agent"] == self.agent and not found["expired"]:
                return Place(wanted)
            await find_agent(self.hub.store, self.agent)
            return None
        for age, run in enumerate(await self.runs()):
            missed = age == 0 and not (run["seen"] or run["expired"] or run["state"] == "canceled")
            if missed or run["ended_at"] is None:
                return Place(run["id"])
        return None

    async def stop(self) -> Stopped:
        """Spares earlier runs that have moved to the background."""
        canceled = []
        for age, run in enumerate(await self.runs()):
            if run["ended_at"] is None and (age == 0 or not run["detached"]):
                await cancel(self.hub.store, run["id"], self.caller.user)
                canceled.append(run["id"])
        return {"canceled": canceled}

    def explain(self, run: RunObject) -> str:
        """Why a run failed or timed out, in the user's language."""
        outcome = "worker_lost" if run["cause"] == "worker_lost" else run["state"]
        return run["error"] or self.hub.store.texts.get(f"outcome_{outcome}", self._locale)

    def link_to(self, file: str) -> str:
        return link_to(file, self.caller, self._origin, self.hub.config)

    async def _files_of(self, question: Message) -> list[str]:
        """Data URLs are stored, and the hub's own addresses name their files. No other address is fetched."""
        store, attachments = self.hub.store, question.attachments
        if store.blobs is None:
            return []
        if len(attachments) > _MOST_ATTACHMENTS:
            raise Refused("too_large", f"A message may have {_MOST_ATTACHMENTS} attachments at most.")
        files = [
            file_at(it.url) or await store_data_url(store, self.caller.user, it.url, it.name)
            for it in attachments
        ]
        return [file for file in files if file]
