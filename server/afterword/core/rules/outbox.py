"""What is owed to a user who may not be looking, and to the operator's backend.

News is owed in the change that causes it. After its grace, a notifier turns it into a delivery for each channel.
A webhook has no grace, and is a delivery at once.
"""

from collections.abc import Sequence
from typing import cast, get_args

from afterword.core.errors import Refused
from afterword.core.rules.change import Change
from afterword.core.rules.profiles import WEBHOOKS, Route, why_unreachable
from afterword.core.rules.records import Delivery, Kind, NewsKind, Run
from afterword.core.runs.run import DeliveryState

_KEPT_WEBHOOKS = 20


def is_webhook(delivery: Delivery) -> bool:
    return "event_at" in delivery


def queue_of(delivery: Delivery) -> str:
    return WEBHOOKS.name if is_webhook(delivery) else delivery.get("queue", delivery["channel"])


def owes_webhook(run: Run) -> bool:
    """Also one that has failed, as the operator may resend it."""
    return any(is_webhook(it) and it["state"] != "sent" for it in run.deliveries.values())


def owe_news(change: Change, run: Run, kind: NewsKind) -> None:
    """Milestones that come close together share their news, and the message tells the latest."""
    if kind != "milestone" and (thread := run.reply_to.get("email")):
        owe_email(change, run, kind, thread)
    else:
        run.news.setdefault(kind, change.now)
    withdraw_unwanted(change, run)


def owe_email(change: Change, run: Run, kind: NewsKind, thread: dict[str, str]) -> None:
    """Whoever writes by email is answered in that thread, at once, and on no other channel."""
    delivery = _pending(change, kind, thread["channel"], change.now)
    delivery["thread"], delivery["queue"] = thread, thread["queue"]
    _add(change, run, delivery)


def owe_webhook(change: Change, run: Run, kind: Kind, question: str | None = None) -> None:
    if not change.has_webhook:
        return
    sent = [name for name, it in run.deliveries.items() if is_webhook(it) and it["state"] == "sent"]
    for name in sent[:-_KEPT_WEBHOOKS]:  # feedback can change without end
        del run.deliveries[name]
    run.webhooks_made += 1
    delivery = run.deliveries[f"w{run.webhooks_made}"] = _pending(change, kind, "webhook", change.now)
    delivery["event_at"] = change.now
    if question:
        delivery["question"] = question


def withdraw_unwanted(change: Change, run: Run) -> None:
    """A delivery that is being sent right now is left to its notifier, which knows whether it arrived."""
    asking = run.question and run.question["question"]
    run.news = {kind: at for kind, at in run.news.items() if not _why_unwanted(change, run, kind, asking)}
    for name, delivery in run.deliveries.items():
        if delivery["state"] == "pending" and "token" not in delivery:
            _skip_if_unwanted(change, run, name)


def plan(change: Change, run: Run, routes: Sequence[Route], *, is_watched: bool) -> None:
    """Turns the news whose grace is over into deliveries."""
    withdraw_unwanted(change, run)
    grace = change.config.notify_grace
    for kind, since in list(run.news.items()):
        if since + grace > change.now:
            continue
        del run.news[kind]
        if kind == "milestone" and (is_watched or not _takes_milestone(change, run)):
            continue
        for route in routes:
            if route != WEBHOOKS and not why_unreachable(change.author(run), route):
                _add_message(change, run, kind, route, since + grace)


def take(change: Change, run: Run, name: str, route: Route, token: str) -> bool:
    """Leases a due delivery, if it is still wanted."""
    delivery = run.deliveries.get(name)
    if delivery is None or delivery["state"] != "pending":
        return False
    if delivery.get("token") == token:
        return True
    if delivery["due_at"] > change.now or _skip_if_unwanted(change, run, name):
        return False
    reason = None if is_webhook(delivery) else why_unreachable(change.author(run), route)
    if reason == "no contact" or (reason and "thread" not in delivery):
        _set_state(change, run, name, "skipped", reason)
    elif change.now - delivery["due_at"] > change.config.notify_give_up_after:
        _set_state(change, run, name, "failed", "No notifier got to it in time.")
    else:
        delivery.pop("held", None)
        delivery["token"], delivery["due_at"] = token, change.now + change.config.lease
    return "token" in delivery


def renew(change: Change, delivery: Delivery, token: str) -> None:
    if delivery.get("token") == token:
        delivery["due_at"] = change.now + change.config.lease


def hold_for_quiet_hours(delivery: Delivery, until: float) -> None:
    """It is due again sooner if the user's preferences change."""
    del delivery["token"]
    delivery["held"], delivery["due_at"] = "quiet", until


def put_back(change: Change, run: Run, name: str, token: str, due_at: float) -> None:
    """Without counting a try."""
    delivery = run.deliveries[name]
    if delivery.get("token") == token:
        del delivery["token"]
        delivery["due_at"] = due_at
        _skip_if_unwanted(change, run, name)


def record_try(
    change: Change,
    run: Run,
    name: str,
    token: str,
    state: DeliveryState,
    reason: str | None,
    retry_after: float,
    reached: Sequence[str],
) -> None:
    """A notifier that has lost the lease is believed only if it says `sent`, which spares the user a second copy."""
    delivery = run.deliveries[name]
    if delivery.get("token") != token and (state != "sent" or delivery["state"] == "sent"):
        return
    delivery["attempts"] += 1
    delivery["due_at"], delivery["reached"] = change.now + retry_after, list(reached)
    _set_state(change, run, name, state, reason)
    if state == "pending":
        delivery.setdefault("failing_since", change.now)
        _skip_if_unwanted(change, run, name)


def resend(change: Change, run: Run, name: str) -> None:
    if (delivery := run.deliveries.get(name)) is None:
        raise Refused("not_found", "There is no such delivery.")
    if delivery["state"] in ("sent", "skipped"):
        raise Refused(
            "conflict", f"This delivery was {delivery['state']}. Only a failed or unknown one can be resent."
        )
    if delivery["state"] != "pending":
        delivery["attempts"], delivery["due_at"] = 0, change.now
        _set_state(change, run, name, "pending", None)


def reconsider(change: Change, run: Run) -> None:
    """The user's preferences have changed, so what the old ones held back is looked at again."""
    digest = change.author(run).preferences.get("digest", 0)
    for delivery in run.deliveries.values():
        if delivery["state"] == "pending" and "held" in delivery:
            at = change.now + (digest if delivery["held"] == "digest" else 0) + delivery.get("delay", 0)
            delivery["due_at"] = min(delivery["due_at"], at)


def _takes_milestone(change: Change, run: Run) -> bool:
    allowed_at = (run.milestone_told_at or 0) + change.config.notify_milestone_interval
    if allowed_at > change.now:
        run.news["milestone"] = allowed_at - change.config.notify_grace
        return False
    run.milestone_told_at = change.now
    for name, earlier in run.deliveries.items():
        if earlier["kind"] == "milestone" and earlier["state"] == "pending" and "token" not in earlier:
            _set_state(change, run, name, "skipped", "a later milestone replaced it")
    return True


def _add_message(change: Change, run: Run, kind: NewsKind, route: Route, due_at: float) -> None:
    user, delivery = change.author(run), _pending(change, kind, route.name, due_at + route.delay)
    if kind == "result" and (length := user.preferences.get("digest")):
        # The first result opens a window, and all that come due within it wait for its end.
        if user.digest_ends_at is None or not change.now < user.digest_ends_at <= change.now + length:
            user.digest_ends_at = change.now + length
        delivery["held"], delivery["due_at"] = "digest", user.digest_ends_at + route.delay
    if route.tenant:
        delivery["queue"] = route.queue
    if route.delay:
        delivery["delay"] = route.delay
    _add(change, run, delivery)


def _add(change: Change, run: Run, delivery: Delivery) -> None:
    if delivery["kind"] == "question" and run.question:
        delivery["question"] = run.question["question"]
    run.messages_made += 1
    run.deliveries[name := f"d{run.messages_made}"] = delivery
    _announce(change, run, name)


def _pending(change: Change, kind: Kind, channel: str, due_at: float) -> Delivery:
    return {
        "kind": kind,
        "channel": channel,
        "state": "pending",
        "changed_at": change.now,
        "due_at": due_at,
        "attempts": 0,
    }


def _why_unwanted(change: Change, run: Run, kind: Kind, question: str | None) -> str | None:
    preferences = change.author(run).preferences
    if list(run.reply_to) == ["slack"] and kind in get_args(NewsKind):
        return "it is shown in Slack"
    if kind == "result" and run.seen and preferences.get("when") != "always":
        return "seen"
    if kind == "question" and (run.outcome or not run.question or run.question["question"] != question):
        return "the question is closed"
    if kind == "milestone" and (run.outcome or not preferences.get("milestones")):
        return "the run has ended" if run.outcome else "turned off"
    return None


def _skip_if_unwanted(change: Change, run: Run, name: str) -> bool:
    delivery = run.deliveries[name]
    if "thread" in delivery and delivery["kind"] == "result":
        return False
    if reason := _why_unwanted(change, run, delivery["kind"], delivery.get("question")):
        _set_state(change, run, name, "skipped", reason)
    return reason is not None


def _set_state(change: Change, run: Run, name: str, state: DeliveryState, reason: str | None) -> None:
    delivery = run.deliveries[name]
    before = delivery["state"]
    delivery["state"], delivery["reason"], delivery["changed_at"] = state, reason, change.now
    delivery.pop("token", None)
    if state != "pending":
        delivery.pop("failing_since", None)
    if state != before:
        _announce(change, run, name)


def _announce(change: Change, run: Run, name: str) -> None:
    delivery = run.deliveries[name]
    if not is_webhook(delivery) and not run.expired:
        kind, channel, state = cast(NewsKind, delivery["kind"]), delivery["channel"], delivery["state"]
        change.emit(
            run, {"type": "delivery", "delivery": name, "kind": kind, "channel": channel, "state": state}
        )
