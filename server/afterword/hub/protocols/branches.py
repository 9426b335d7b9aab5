"""Finding a client's messages among the runs of its session."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from pydantic import BaseModel, Field

from afterword.core.runs.run import RunObject
from afterword.hub.protocols.messages import Message
from afterword.store.reading import read_history, read_snapshot
from afterword.store.store import Store


class Page(BaseModel):
    before: str | None = Field(None, description="The id of the oldest run that the client has.")
    limit: Annotated[int, Field(ge=1, le=200, description="In runs, each a question and its answer.")] = 50


def message_id(run: RunObject) -> str:
    """Of the run's question. Only one that came by a protocol's route has an id from its client."""
    return run["message_id"] or f"{run['id']}-input"


def answer_id(run: RunObject) -> str:
    """Of the run's answer, as an AI SDK client holds it."""
    named = run["metadata"].get("answer_id")
    return named if isinstance(named, str) else run["id"]


class Branches:
    def __init__(self, store: Store, user: str, session: str) -> None:
        self._store, self._user, self._session = store, user, session

    async def newest(self, page: Page) -> tuple[list[RunObject], bool]:
        """A stretch of the branch that ends in the newest run, oldest first; and whether more precedes it."""
        tip = [] if page.before else await self._newest_run()
        if not (after := tip[0]["id"] if tip else page.before):
            return [], False
        runs = await read_history(self._store, self._user, self._session, after, page.limit + 1) + tip
        return runs[-page.limit :], len(runs) > page.limit

    async def answer_to(
        self, agent: str, question: Message, messages: list[Message], *, is_repeated: bool
    ) -> str | None:
        """The newest run that this message started. `is_repeated` if the client says that there is one.

        Most messages are new, so the search stops at a run that the client has before this message. A client
        that sends no earlier messages is looked for among the recent runs.
        """
        position = next(index for index, message in enumerate(messages) if message is question)
        earlier = {message.id for message in messages[:position]}
        may_lack_id = is_repeated
        async with aclosing(self._runs(only_recent=not is_repeated and not earlier)) as runs:
            async for run in runs:
                # A run of the first release kept no message id. Only for the newest is the same text proof enough.
                is_alike = may_lack_id and run["message_id"] is None and run["input"] == question.text
                may_lack_id = False
                if answer_id(run) in earlier or (message_id(run) in earlier and not is_repeated):
                    break
                if run["agent"] == agent and (message_id(run) == question.id or is_alike):
                    return run["id"]
        return None

    async def _newest_run(self) -> list[RunObject]:
        return (await read_snapshot(self._store, self._user, self._session, limit=1))["runs"][-1:]

    async def _runs(self, *, only_recent: bool) -> AsyncGenerator[RunObject]:
        """Newest first."""
        runs, has_more = await self._newest_run(), True
        while runs:
            for run in reversed(runs):
                yield run
            if not has_more:
                return
            page = await read_snapshot(self._store, self._user, self._session, before=runs[0]["id"])
            runs, has_more = page["runs"], page["has_more"] and not only_recent
