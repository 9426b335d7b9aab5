"""The loop of `afterword chat`: read a line, follow its run."""

import asyncio
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

import aiohttp

from afterword.cli.chat.run_view import RunView, as_text
from afterword.cli.chat.screen import Screen
from afterword.client import Client, Session, connect
from afterword.client.connection import socket_url
from afterword.core.errors import Refused, SetupError
from afterword.core.runs.run import Question, RunObject

_REDRAW_EVERY = 0.03
_RUNS_RECALLED = 3


async def converse(url: str, token: Callable[[], str], name: str, agent: str | None) -> bool:
    """False if a question that was piped in didn't get a completed answer."""
    async with connect(url, token) as client:
        agents = await _list_agents(url, token())
        if not agents:
            raise SetupError("The hub knows no agent yet. Start `afterword worker MODULE:APP`.")
        if agent is not None and agent not in agents:
            raise SetupError(f"There is no agent {agent!r}. The hub has: {', '.join(agents)}.")
        conversation = _Conversation(client, await client.subscribe(name), agent or agents[0], agents)
        return await conversation.hold()


async def _list_agents(url: str, token: str) -> list[str]:
    address = "http" + socket_url(url).removeprefix("ws").replace("/v1/ws", "/v1/agents")
    try:
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {token.strip()}"}) as http,
            http.get(address, raise_for_status=True, timeout=aiohttp.ClientTimeout(10)) as response,
        ):
            return [entry["name"] for entry in (await response.json())["agents"]]
    except (aiohttp.ClientError, TimeoutError) as error:
        raise SetupError(f"The hub didn't list its agents ({type(error).__name__}).") from None


class _Keyboard:
    def __init__(self) -> None:
        self.is_person = sys.stdin.isatty()
        self.lines: deque[str] = deque()
        self.closed = self.interrupted = False
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, setattr, self, "interrupted", True)
        Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # Unbuffered: a daemon thread that holds stdin's lock would abort the interpreter's exit.
        with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            for line in keys:
                self.lines.append(line.decode(errors="replace").strip())
        self.closed = True


class _Conversation:
    def __init__(self, client: Client, session: Session, agent: str, agents: list[str]) -> None:
        self._client = client
        self._session = session
        self._agent = agent
        self._agents = agents
        self._screen = Screen()
        self._keyboard = _Keyboard()
        self._shown = {run["id"] for run in session.runs.values() if run["ended_at"] is not None}
        self._unconfirmed: list[str] = []
        """Ended runs that were shown while the person may have been away."""
        self._leaving = False
        self._all_completed = True

    async def hold(self) -> bool:
        if self._keyboard.is_person:
            self._greet()
        while (line := await self._next_line()) is not None:
            await self._confirm_seen()
            command, _, argument = line.partition(" ")
            if command == "/agent":
                self._agent = argument.strip() if argument.strip() in self._agents else self._agent
                self._screen.note(f"Talking to {self._agent}. The hub has: {', '.join(self._agents)}.")
            elif line:
                await self._ask(line)
        self._screen.prompt("\n")
        await self._confirm_seen()
        return self._keyboard.is_person or self._all_completed

    def _greet(self) -> None:
        self._screen.note(
            f"Talking to {self._agent} as {self._client.user}, in the session {self._session.name}."
        )
        self._screen.note("Ctrl-C stops an answer. Ctrl-D leaves it running. /agent NAME changes the agent.")
        for run in self._session.branch()[-_RUNS_RECALLED:]:
            if run["id"] in self._shown:
                self._introduce(run)
                RunView(self._screen).show(run)
                self._unconfirmed.append(run["id"])

    def _introduce(self, run: RunObject) -> None:
        self._screen.note(f"\n[{run['agent']}] {'' if run['input'] is None else as_text(run['input'])}")

    async def _next_line(self) -> str | None:
        """Meanwhile shows runs that began elsewhere: in another tab, as a job, or before this program."""
        keyboard = self._keyboard
        self._screen.prompt("\n> ")
        while not (self._leaving or keyboard.interrupted):
            closed = keyboard.closed
            if keyboard.lines:
                return keyboard.lines.popleft()
            if closed:
                break
            other = next((run for run in self._runs() if run["id"] not in self._shown), None)
            if other is not None and keyboard.is_person:
                self._introduce(other)
                await self._follow(other)
                self._screen.prompt("\n> ")
            await asyncio.sleep(_REDRAW_EVERY)
        return None

    async def _ask(self, line: str) -> None:
        try:
            run_id = await self._client.submit(self._session.name, self._agent, line)
            run = await self._follow(await anext(self._session.watch(run_id)))
        except Refused as refusal:
            if refusal.code == "unauthorized":
                raise
            self._screen.note(refusal.message)
            self._all_completed = False
            return
        self._all_completed &= run["state"] == "completed"
        if not run["detached"]:
            await self._confirm_seen()

    async def _follow(self, run: RunObject) -> RunObject:
        keyboard, view, asked, answered = self._keyboard, RunView(self._screen), None, None
        self._shown.add(run["id"])
        while True:
            question = run["question"] if run["question"] and not run["question"].get("browser") else None
            if question is None or question != asked or question == answered:
                view.show(run, connected=self._client.connected)
            if run["ended_at"] is not None:
                self._unconfirmed.append(run["id"])
                return run
            if question is not None and question != asked:
                self._pose(asked := question)
            is_open = question is not None and question != answered
            if keyboard.interrupted:
                keyboard.interrupted = False
                await self._client.cancel(run["id"])
            elif question is not None and is_open and keyboard.lines:
                answered = question if await self._answer(run["id"], question) else None
            elif keyboard.closed and (keyboard.is_person or (is_open and not keyboard.lines)):
                self._screen.note("Leaving. Come back to this session for the rest.")
                self._leaving = True
                return run
            await asyncio.sleep(_REDRAW_EVERY)
            if (latest := next((each for each in self._runs() if each["id"] == run["id"]), None)) is None:
                self._screen.note("This run is gone from the session.")
                return run
            run = latest

    def _pose(self, question: Question) -> None:
        self._screen.note(f"? {question['prompt']}")
        for number, choice in enumerate(question["choices"] or (), 1):
            self._screen.note(f"  {number}. {as_text(choice)}")
        self._screen.prompt("? ")

    async def _answer(self, run: str, question: Question) -> bool:
        line, choices = self._keyboard.lines.popleft(), question["choices"] or []
        # A choice's own text wins over its number, as the choices may be numbers themselves.
        by_name = {str(number): choice for number, choice in enumerate(choices, 1)}
        by_name |= {as_text(choice).casefold(): choice for choice in choices}
        try:
            await self._client.answer(run, question["question"], by_name.get(line.casefold(), line))
        except Refused as refusal:
            self._screen.note(refusal.message)
            self._screen.prompt("? ")
            return False
        return True

    async def _confirm_seen(self) -> None:
        while self._unconfirmed and self._client.connected:
            with suppress(Refused):
                await self._client.seen(self._unconfirmed.pop())

    def _runs(self) -> list[RunObject]:
        if self._session.failure is not None:
            raise self._session.failure
        return list(self._session.runs.values())
