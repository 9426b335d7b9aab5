"""Reply addresses. Nothing is stored for one: it names a run, and is signed with its author's key."""

import hmac
import re
from dataclasses import dataclass

from afterword.core.rules import outbox
from afterword.core.rules.records import Delivery, Run
from afterword.core.wire.codec import canonical
from afterword.store.changes.rows import load_run, load_user
from afterword.store.changes.scope import Scope
from afterword.store.profiles import Profile
from afterword.store.store import Store

_SIGNATURE_LENGTH = 20
_MOST_REFUSALS = 20


@dataclass(frozen=True)
class Summary:
    """The email that a reply address was in."""

    run: Run
    profile: Profile
    delivery: Delivery


def reply_address(pattern: str, profile: Profile, run: str, channel: str, question: str | None) -> str:
    return pattern.replace("{token}", run.removeprefix("r_") + _signature(profile, run, channel, question))


async def find_summary(store: Store, address: str) -> Summary | None:
    """Mail servers may change the case of an address."""
    before, _, after = (store.config.reply_address or "").lower().partition("{token}")
    token = f"([0-9a-z]+)([0-9a-f]{{{_SIGNATURE_LENGTH}}})"
    if not (found := re.fullmatch(re.escape(before) + token + re.escape(after), address.lower())):
        return None
    for record, stored_user in await store.database.fetch(
        "SELECT r.record, u.record FROM afterword_run r JOIN afterword_user u ON u.key = r.user_key "
        "WHERE r.id = $1 AND r.conversation IS NOT NULL",
        f"r_{found[1]}",
    ):
        run, user = load_run(record), load_user(stored_user)
        profile = Profile.of(user.name or "", user)
        for delivery in reversed(run.deliveries.values()) if profile.link_key else ():
            signature = _signature(profile, run.id, delivery["channel"], delivery.get("question"))
            if hmac.compare_digest(found[2], signature):
                return Summary(run, profile, delivery)
    return None


async def emails_in_a_row(store: Store, conversation: str) -> int:
    """How many replies it has taken since a question last came another way."""
    found = await store.database.fetch(
        "SELECT record FROM afterword_run WHERE unended_in = $1 UNION ALL "
        "SELECT record FROM afterword_run WHERE conversation = $1 AND position = "
        "(SELECT max(position) FROM afterword_run WHERE conversation = $1)",
        conversation,
    )
    return max((int(load_run(it).reply_to.get("email", {}).get("number", 0)) for (it,) in found), default=0)


async def refuse(store: Store, run: Run, thread: dict[str, str], reason: str) -> None:
    """Tells the sender, once, why their reply to this run's email was not taken."""

    def step(scope: Scope, run: Run) -> None:
        refused = [it["thread"]["key"] for it in run.deliveries.values() if "refusal" in it.get("thread", ())]
        if thread["key"] not in refused and len(refused) < _MOST_REFUSALS:
            outbox.owe_email(scope, run, "result", thread | {"refusal": reason})

    await store.change_run(run.id, run.user, step)


def _signature(profile: Profile, run: str, channel: str, question: str | None) -> str:
    return profile.sign(canonical(["reply", run, channel, question])).hex()[:_SIGNATURE_LENGTH]
