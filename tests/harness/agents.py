"""Agents that do what their input says, so that a test reads as one story.

The input is a list of steps. Text is written; `["gate", name]` waits until the test opens that gate;
`["note", name]` leaves a line that the test can read from another process.
"""

import asyncio
import json
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

from afterword import AnswerTimeout, App, Budget, Failure


def tokens(start, stop):
    return "".join(f"{number} " for number in range(start, stop))


class Board:
    """What a test and its agents share, through files."""

    def __init__(self, folder, user):
        self._folder, self._user = Path(folder), user.encode().hex()[:100]

    def open(self, gate):
        self._path(gate).touch()

    def is_open(self, gate):
        return self._path(gate).exists()

    def note(self, name, value=True):
        with self._path(name).open("a") as file:
            file.write(json.dumps(value) + "\n")

    def notes(self, name):
        return (
            [json.loads(line) for line in self._path(name).read_text().splitlines()]
            if self.is_open(name)
            else []
        )

    def _path(self, name):
        return self._folder / f"{self._user}.{name}"


def board_of(user):
    return Board(os.environ["TEST_FOLDER"], user)


@asynccontextmanager
async def lifespan():
    yield {"pool": "open"}


app = App(lifespan=lifespan)


@app.tool(writes=True)
async def order(user, name):
    board_of(user).note("orders", name)


@app.tool(timeout=3)
async def look_for(user, gate):
    board_of(user).note("looking")
    while not board_of(user).is_open(gate):
        await asyncio.sleep(0.02)


async def play(run):
    board = board_of(run.user)
    board.note("starts", {"attempt": run.attempt, "pid": os.getpid()})
    try:
        for step in run.input:
            match step:
                case str():
                    yield step
                case ["count", start, stop, gap]:
                    for number in range(start, stop):
                        yield f"{number} "
                        await asyncio.sleep(gap)
                case ["flood", chunks, size]:
                    for _ in range(chunks):
                        yield "x" * size
                case ["codes", *points]:
                    for point in points:
                        yield chr(point)
                case _:
                    await act(run, board, step)
    finally:
        board.note("halts", run.attempt)


async def act(run, board, step):
    match step:
        case ["gate", name]:
            while not board.is_open(name):
                await asyncio.sleep(0.02)
        case ["block", name]:
            board.note("blocks")
            while not board.is_open(name):
                time.sleep(0.02)
        case ["stubborn", name]:
            try:
                await asyncio.sleep(600)
            except asyncio.CancelledError:
                run.write("late")
                board.note(name)
        case ["on_attempt", number, inner]:
            if run.attempt == number:
                await act(run, board, inner)
        case ["raise", message]:
            raise RuntimeError(message)
        case ["fail", message]:
            raise Failure(message)
        case ["attach", name, content]:
            await run.attach(name, content)
        case ["crash"]:
            os._exit(1)
        case ["exit"]:
            raise SystemExit(1)
        case ["odd_data"]:
            run.data("odd", {"nan": float("nan"), "huge": 2**70, "half": "\ud83d", 1: {2}})
        case ["history", limit]:
            run.data("history", [[it["input"], it["text"]] for it in await run.history(limit=limit)])
        case ["order", name]:
            await order(run.user, name)
        case ["usage", usage]:
            run.metadata(usage=usage)
        case ["look_for", gate]:
            await look_for(run.user, gate)
        case ["sleep", seconds]:
            await run.sleep(seconds)
        case ["browser_tool", name]:
            await run.browser_tool(name)
        case ["incoming"]:
            run.data("incoming", await run.incoming())
        case ["transcript"]:
            run.data("transcript", await run.transcript())
        case ["count_history"]:
            run.write(str(len(await run.history())))
        case ["save", name, value]:
            await run.save(name, value)
        case ["load", name]:
            run.data(name, await run.load(name))
        case ["show", *names]:
            run.data("shown", {name: getattr(run, name) for name in names})
        case ["ask", prompt, options]:
            try:
                run.write(str(await run.ask(prompt, **options)))
            except AnswerTimeout:
                run.write("unanswered")
        case [method, *arguments]:
            getattr(run, method)(*arguments)


AGENTS = {
    "play": {"ack": "On it."},
    "tiers": {"budget": Budget(reassure_after=0.4, detach_after=1, deadline=60)},
    "short": {"budget": Budget(reassure_after=0.4, detach_after=1, deadline=3)},
    "foreground": {"budget": Budget(detach_after=None), "ack": lambda run: f"Hello, {run.user}."},
    "attached": {"on_disconnect": "cancel"},
    "once": {"attempts": 1},
    "reject": {"if_busy": "reject"},
    "interrupt": {"if_busy": "interrupt"},
    "steerable": {"steerable": True},
    "durable": {"durable": True, "steerable": True},
    "parallel": {"if_busy": "parallel"},
}
for name, options in AGENTS.items():
    app.agent(name=name, **options)(play)


@app.agent
async def echo(run):
    return run.input if isinstance(run.input, str) else json.dumps(run.input)


@app.agent(steerable=True)
async def listener(run):
    """Never reads its messages."""
    if run.input == "wait":
        await act(run, board_of(run.user), ["gate", "go"])
        return "Done."
    transcript = [message["content"] for message in await run.transcript()]
    return run.data("heard", {"context": run.context, "options": run.options, "transcript": transcript})


@app.on_end
async def keep(run):
    board = board_of(run["user"])
    if run["input"] == "fail the hook once" and not board.is_open("hook_failed"):
        board.open("hook_failed")
        raise RuntimeError("the database is down")
    board.note("ends", {name: run[name] for name in ("id", "state", "user")} | {"text": run["text"][:100]})
