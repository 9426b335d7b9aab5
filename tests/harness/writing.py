"""A run whose worker is the test itself."""

import secrets
from contextlib import asynccontextmanager
from functools import partial

from afterword.core.rules.attempts import finish
from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.ending import Ending
from afterword.core.runs.submission import Submission
from afterword.producer.writers import open_writers
from afterword.store import attempts, runs
from afterword.store.settings import register


@asynccontextmanager
async def writing(store, user, session="s"):
    """Gives a new run's writer, and completes the run afterwards."""
    await register(store, [AgentSpec(name="by hand", if_busy="parallel")], {})
    run = (await runs.submit(store, Submission(user=user, session=session, agent="by hand"))).run
    async with open_writers(store) as writers:
        writers.tokens.add(token := secrets.token_hex(6))
        job = attempts.Job("start", "by hand", run, store.user_key(user), 0)
        with writers.writer(*await attempts.begin(store, job, token)) as writer:
            yield writer
            await writer.end(partial(finish, outcome="completed", cause=None, ending=Ending()))
