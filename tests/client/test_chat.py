import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from afterword.cli.chat.run_view import RunView
from afterword.cli.chat.screen import Screen
from afterword.core.runs.fold import fold
from tests.harness.processes import until
from tests.harness.stack import AFTERWORD, token


class Terminal:
    def __init__(self, command, env):
        self._keys, theirs = pty.openpty()
        os.set_blocking(self._keys, False)
        self.process = subprocess.Popen(command, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._output = b""

    @property
    def output(self):
        with suppress(OSError):
            self._output += os.read(self._keys, 1 << 16)
        return self._output.decode(errors="replace")

    def type(self, text):
        os.write(self._keys, text.encode())

    async def shows(self, text):
        await until(lambda: text in self.output, repr(text))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)


@pytest.fixture
def terminal(shared, hub, user):
    opened = Terminal([*AFTERWORD, "chat", "echo", "--user", user], shared.environment(url=hub.url))
    yield opened
    opened.close()


async def test_a_conversation_in_a_terminal(terminal, hub, user, board):
    await terminal.shows("> ")
    terminal.type("hello\n")

    async def first_is_seen():
        runs = (await hub.http("GET", "/v1/sessions/terminal", user)).json["runs"]
        return runs and runs[0]["seen"]

    await until(first_is_seen)
    assert terminal.output.count("hello") == 2

    steps = [
        ["progress", "Charting", 0.6],
        ["gate", "a"],
        ["milestone", "Fetched"],
        ["codes", 27, 99, 90, 90],
    ]
    steps += [["ask", "Go on?", {"choices": ["Yes", "No"]}], ["gate", "never"]]
    run = await hub.submit(user, "play", steps, session="terminal")
    await terminal.shows("60% Charting")
    board.open("a")
    await terminal.shows("2. No")
    assert "✓ Fetched" in terminal.output
    assert "ZZ" in terminal.output and "\x1bc" not in terminal.output
    terminal.type("3\n")
    await terminal.shows("must be one of")
    await until(lambda: terminal.output.endswith("? "), "the prompt")
    terminal.type("2\n")
    await terminal.shows("\nNo")
    terminal.process.send_signal(signal.SIGINT)
    await terminal.shows("Stopped. The answer is incomplete.")
    assert (await hub.run(user, run))["state"] == "canceled"

    run = await hub.submit(user, "play", [["count", 0, 3, 0], ["gate", "never"]], session="terminal")
    await terminal.shows("0 1 2")
    terminal.type("\x04")
    await until(lambda: terminal.process.poll() == 0)
    assert (await hub.run(user, run))["state"] == "running"


def test_piped_questions_give_only_their_answers(shared, hub, user):
    def chat(agent):
        env = shared.environment(url=hub.url, token=token(user), secret=None)
        return subprocess.run(
            [*AFTERWORD, "chat", agent], input="one\n二", env=env, capture_output=True, text=True
        )

    done = chat("echo")
    assert (done.returncode, done.stdout, done.stderr) == (0, "one\n二\n", "")
    wrong = chat("ecko")
    assert wrong.returncode == 1
    assert "echo" in wrong.stderr


async def test_parts_show_once_and_in_order(terminal, hub, user):
    steps = [["reason", "Let me \x1bcthink."], "It rose.", ["source", "https://example.com/a", "The report"]]
    steps += [["ask", "Go on?", {}], ["incomplete", "length"]]
    await terminal.shows("> ")
    await hub.submit(user, "play", steps, session="terminal")
    await terminal.shows("? Go on?")
    terminal.type("Yes\n")
    await terminal.shows("The model stopped early. The answer is incomplete.")
    shown = terminal.output.partition('"length"]]')[2]
    expected = ["Let me think.", "It rose.", "Source: The report <https://example.com/a>", "? Go on? → Yes"]
    assert [shown.count(each) for each in expected] == [1] * 4
    assert sorted(expected, key=shown.index) == expected


def test_a_new_attempt_repeats_nothing_that_it_kept(capsys):
    def show(*events):
        runs.update(fold(runs, [{"run": "r", "session": "s", "at": 0, **event} for event in events]))
        view.show(runs["r"])
        return tuple(capsys.readouterr())

    runs, view = {}, RunView(Screen())
    file = {"type": "file", "file": "f1", "name": "a.csv", "media_type": "text/csv", "size": 1200}
    assert show(
        {"type": "run.accepted", "agent": "a"},
        {"type": "reasoning.delta", "text": "Hm."},
        {"type": "tool.started", "call": "c", "tool": "find", "input": {"q": 3}},
        file,
        {"type": "draft.delta", "text": "Kept."},
        {"type": "reasoning.delta", "text": "Dropped."},
        {"type": "message", "input": "EU only"},
    ) == ("Kept.", 'Hm.\n· find {"q":3}\nFile: a.csv (1,200 bytes) at /v1/files/f1\nDropped.\n> EU only\n')
    assert show(
        {"type": "parts.revised", "parts": runs["r"]["parts"][:4]},
        {"type": "draft.delta", "text": " More."},
    ) == (" More.", "")
    assert show({"type": "draft.reset"}, {"type": "draft.delta", "text": "New."}) == (
        "\nNew.",
        "The answer starts over.\n",
    )
