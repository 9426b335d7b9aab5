"""A run's conversation, as a model is shown it."""

from collections.abc import Mapping
from contextvars import ContextVar

from afterword.core.accounts import name_of
from afterword.core.runs.transcript import Message, Turn, has_others, named, turn_of
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.journal import Request
from afterword.worker.tools.declaration import Declaration

declared_tools: ContextVar[Mapping[str, Declaration]] = ContextVar("declared_tools")
"""Of the running agent's app. A call of any other tool may have been a write."""


async def transcript(attempt: Attempt, limit: int | None) -> list[Message]:
    return [it for question, turn in await turns(attempt, limit) for it in (*question, *turn["answer"])]


async def turns(attempt: Attempt, limit: int | None) -> list[tuple[list[Message], Turn]]:
    """One for each earlier run, and last this run's own. Each comes with its question as a message."""

    async def read() -> list[Turn]:
        runs = [] if limit is not None and limit <= 0 else await attempt.host.history(limit)
        reads = {it for it, tool in declared_tools.get({}).items() if not tool.writes}
        is_named = has_others(runs, name)
        return [turn_of(run, reads, is_named=is_named) for run in runs]

    request, name = attempt.start.request, name_of(attempt.start.user)
    found: list[Turn] = await attempt.stable(Request.of("transcript", limit=limit), read)
    input = named(request["input"], name) if found and found[0].get("is_named") else request["input"]
    found.append({"input": input, "files": request.get("files", []), "answer": []})
    asked = await attempt.host.files.questions([(turn["input"], turn["files"]) for turn in found])
    return list(zip(asked, found, strict=True))
