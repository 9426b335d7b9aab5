"""A run's conversation, as a model is shown it."""

from typing import Any

from afterword.core.runs.transcript import Message, answer_messages
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.journal import Request


async def transcript(attempt: Attempt, limit: int | None) -> list[Message]:
    async def read() -> list[dict[str, Any]]:
        runs = [] if limit is not None and limit <= 0 else await attempt.host.history(limit)
        return [{"input": it["input"], "files": it["files"], "answer": answer_messages(it)} for it in runs]

    request = attempt.start.request
    turns = await attempt.stable(Request.of("transcript", limit=limit), read)
    turns.append({"input": request["input"], "files": request.get("files", []), "answer": []})
    asked = await attempt.host.files.questions([(turn["input"], turn["files"]) for turn in turns])
    return [it for question, turn in zip(asked, turns, strict=True) for it in (*question, *turn["answer"])]
