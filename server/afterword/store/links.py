"""The question that a message's link is for, open or closed."""

import hmac
from dataclasses import dataclass

from afterword.core.errors import Refused
from afterword.core.rules.records import Run
from afterword.core.runs.parts import QuestionPart
from afterword.core.runs.run import Question
from afterword.store.changes.rows import load_user
from afterword.store.profiles import Profile
from afterword.store.reading import read_stored
from afterword.store.store import Store


@dataclass(frozen=True)
class LinkedQuestion:
    profile: Profile
    run: Run
    part: QuestionPart

    @property
    def is_open(self) -> bool:
        return self.part["state"] == "open" and not self.run.outcome


async def read_answer_token(store: Store, token: str) -> LinkedQuestion | None:
    """None unless the token was made for a question that its run still shows."""
    try:
        stored = await read_stored(store, token.partition(".")[0])
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return None
    run = stored.run
    for (record,) in await store.database.fetch("SELECT record FROM afterword_user WHERE key = $1", run.user):
        user = load_user(record)
        profile = Profile.of(user.name or "", user)
        for part in stored.shown()["parts"] if profile.link_key else ():
            if part["type"] == "question":
                question = Question(question=part["question"], prompt=part["prompt"], choices=part["choices"])
                if hmac.compare_digest(token.encode(), profile.answer_token(run.id, question).encode()):
                    linked = LinkedQuestion(profile, run, part)
                    is_allowed = not linked.is_open or (run.question and run.question["by_link"])
                    return linked if is_allowed else None
    return None
