"""A replay doesn't take a chart, a counter or a progress bar back to an earlier value."""

import asyncio

import pytest

from afterword.producer.writer import Writer
from tests.contract.reading import hang_in, outline, shows

SAY = {
    "data": lambda run, number: run.data("chart", number),
    "metadata": lambda run, number: run.metadata(round=number),
    "progress": lambda run, number: run.progress(str(number)),
    "preview": lambda run, number: run.preview(str(number)),
}
READ = {
    "data": lambda run: run["data"].get("chart"),
    "metadata": lambda run: run["metadata"].get("round"),
    "progress": lambda run: run["progress"] and int(run["progress"]["message"]),
    "preview": lambda run: run["preview"] and int(run["preview"]),
}


@pytest.fixture
def sent(monkeypatch):
    """The numbers that reach the log, in order."""
    numbers, add_event = [], Writer.add_event

    def spy(self, event):
        if event["type"] in SAY and not event.get("auto"):
            [said] = [event[it] for it in ("value", "fields", "message", "text") if it in event]
            numbers.append(int(said["round"] if isinstance(said, dict) else said))
        add_event(self, event)

    monkeypatch.setattr(Writer, "add_event", spy)
    return numbers


@pytest.mark.parametrize("kind", SAY)
async def test_a_value_never_goes_back_and_moves_on_without_new_text(app, play, sent, kind):
    @app.agent(durable=True)
    async def agent(run):
        for number in (1, 2):
            SAY[kind](run, number)
            await run.step("inside", SAY[kind], run, number + 10 * (number == 2))
        await run.step("last", int)
        run.milestone("recorded")
        await hang_in(run, 1)
        SAY[kind](run, 20)
        await hang_in(run, 2)

    run = await play(agent, interrupts=[lambda it: it["milestones"], lambda it: READ[kind](it) == 20])
    assert sent == sorted(sent)
    assert (run["state"], run["attempt"], READ[kind](run)) == ("completed", 3, 20)


@pytest.mark.parametrize("kind", SAY)
async def test_a_value_never_goes_back_when_a_parked_run_wakes(app, play, sent, kind):
    @app.agent(durable=True)
    async def agent(run):
        for number in (1, 2, 3):
            SAY[kind](run, number)
            await run.ask(f"Go on after {number}?")

    run = await play(agent, answers=["yes"] * 3)
    assert sent == sorted(sent)
    assert READ[kind](run) == 3


async def test_a_replay_that_fails_shows_its_last_values(app, play):
    @app.agent(durable=True)
    async def agent(run):
        run.data("chart", run.attempt)
        run.write("Drawn.")
        await hang_in(run, 1)
        await asyncio.sleep(0)
        raise ValueError

    run = await play(agent, interrupts=[shows("Drawn.")])
    assert (run["state"], run["data"], outline(run)) == ("failed", {"chart": 2}, ["<data chart>", "Drawn."])
