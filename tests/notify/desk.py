"""One user of a deployment whose store and notifiers run in the test's own process."""

import asyncio
import uuid
from contextlib import AsyncExitStack, asynccontextmanager

from afterword.core.notify.preferences import Preferences
from afterword.core.rules import questions
from afterword.core.runs.journal import Asked
from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch
from afterword.notifier.service import serve
from afterword.store import profiles, runs
from afterword.store.console import deliveries
from afterword.store.opening import open_store
from afterword.store.reading import read_run, read_stored
from tests.harness.processes import until
from tests.harness.stack import Stack


class Desk:
    def __init__(self, stack, store, exits):
        self.stack, self.store, self._exits = stack, store, exits
        name = uuid.uuid4().hex[:10]
        self.user, self.address, self.member = f"ann {{{name}}}:é", f"{name}@example.com", f"U1{name.upper()}"

    def start_notifier(self):
        async def notify():
            async with open_store(self.store.config) as own:
                await serve(own.config, own, stop)

        stop = asyncio.Event()
        task = asyncio.create_task(notify())

        async def finish():
            stop.set()
            await task

        self._exits.push_async_callback(finish)
        return finish

    async def reach_by(self, *channels, **contacts):
        own = {"email": self.address, "slack": self.member, "team": True}
        await profiles.set_contacts(self.store, self.user, {name: own[name] for name in channels} | contacts)

    async def prefer(self, **preferences):
        await profiles.set_preferences(self.store, self.user, Preferences(**preferences))

    async def begin(self, question="Analyse Q3", *, user=None, session="q3", **fields):
        submission = Submission(
            user=user or self.user, session=session, agent="job", input=question, **fields
        )
        return (await runs.submit(self.store, submission, is_job=True)).run

    async def write(self, run, *events):
        number = (await read_stored(self.store, run)).run.lease["saved"] + 1
        await runs.write_batch(self.store, run, None, JobBatch(batch=number, events=list(events)))

    async def end(self, run, text="Revenue rose.", state="completed"):
        await self.write(run, {"type": "draft.delta", "text": text}, {"type": "run.ended", "state": state})
        return run

    async def result(self, text="Revenue rose.", **fields):
        return await self.end(await self.begin(**fields), text)

    async def ask(self, run, prompt, choices):
        asked = Asked(question=f"q{uuid.uuid4().hex[:6]}", key=prompt, prompt=prompt, choices=choices)
        await self.change(run, lambda scope, it: questions.ask(scope, it, asked, 99, by_link=False))
        return asked.question

    async def change(self, run, rule):
        await self.store.change_run(run, self.store.user_key(self.user), rule)

    async def answer(self, run, question, value):
        await runs.answer(self.store, run, self.user, question, value)

    async def cancel(self, run):
        await runs.cancel(self.store, run, self.user)

    async def see(self, run):
        await runs.mark_seen(self.store, run, self.user)

    async def read(self, run):
        return await read_run(self.store, run, None)

    async def states(self, run):
        return {it["channel"]: it["state"] for it in (await self.read(run))["deliveries"]}

    async def becomes(self, run, **states):
        async def is_so():
            return await self.states(run) == states

        await until(is_so, f"the deliveries to be {states}")

    async def due_at(self, run, channel):
        sql = "SELECT max(due_at) FROM afterword_delivery WHERE run = $1 AND queue = $2"
        return (await self.store.database.fetch(sql, run, channel))[0][0]

    async def records(self, *states):
        return (await deliveries.read_page(self.store, states, 1000))["deliveries"]

    async def planned(self):
        await self._none("afterword_run WHERE news_at IS NOT NULL", "every notice to be planned")

    async def idle(self):
        """Until nothing is owed: whatever has not been sent by then never will be."""
        await self.planned()
        await self._none("afterword_delivery WHERE state = 'pending'", "every delivery to settle")

    async def _none(self, rows, what):
        async def is_so():
            return not await self.store.database.fetch(f"SELECT 1 FROM {rows}")

        await until(is_so, what)


@asynccontextmanager
async def open_desk(redis, folder, channels, **settings):
    stack = Stack(redis, folder, notify_grace=0, notify_retry_after=0.05, drain_timeout=0, channels=channels)
    async with open_store(stack.config(**settings)) as store, AsyncExitStack() as exits:
        yield Desk(stack, store, exits)


def settings(**values):
    """Gives a test's desk these settings."""

    def mark(test):
        test.settings = values
        return test

    return mark
