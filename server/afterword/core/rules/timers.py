"""What happens to a run by the clock. Its timers follow from its record, so none can be forgotten or left over."""

import math
from typing import Literal

from afterword.core.config import Config
from afterword.core.rules import budget, line, questions
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.rules.stopping import stop

Timer = Literal["deadline", "detach", "reassure", "turn", "question", "silence", "collect", "forget"]

SAYS_IT_WAITS_AFTER = 2.5
"""For a place with a worker. Any sooner, and each submit would have to wake the hubs' timers."""
LAST_WORDS_TIME = 3.0
"""How long a writer gets to hand in its last words itself, when the log can't give them."""


def forgotten_at(run: Run, config: Config) -> float:
    """When an ended run's request and writes go at the latest, and its hooks are given up."""
    return (run.ended_at or 0) + config.result_ttl


def timers(run: Run, config: Config) -> dict[Timer, float]:
    if run.ended_at is not None:
        return {"forget": forgotten_at(run, config)} if run.keeps_items else {}
    due: dict[Timer, float | None] = {}
    if run.outcome or (run.lease and "revoked_at" in run.lease):
        due["collect"] = run.lease.get("revoked_at", 0) + LAST_WORDS_TIME if run.lease else run.created_at
    elif run.question:
        due["question"] = run.question["closes_at"]
    else:
        due["deadline"] = run.deadline_at
        due["detach"] = None if run.detached else run.detach_at
        due["turn"] = run.turn_ends_at if run.place == "turn" else None
        if run.terms.get("reassure_after", math.inf) < run.terms.get("deadline", math.inf):
            due["reassure"] = run.quiet_since + run.terms["reassure_after"]
            if run.ready_at is not None and not run.attempt and run.quiet_since <= run.ready_at:
                due["reassure"] = min(
                    run.quiet_since + run.terms["reassure_after"], run.ready_at + SAYS_IT_WAITS_AFTER
                )
        if run.is_external and run.lease:
            due["silence"] = run.lease["renewed_at"] + config.lease
    return {timer: at for timer, at in due.items() if at is not None}


def fire_due(change: Change, run: Run, reachable_since: float) -> None:
    """In the order of their times. `collect` needs the log, and is left to the caller.

    Before `reachable_since`, a job may have been unable to renew its lease, so that silence doesn't count.
    """
    if run.is_external and run.lease:
        run.lease["renewed_at"] = max(run.lease["renewed_at"], min(reachable_since, change.now))
    while due := [(at, timer) for timer, at in timers(run, change.config).items() if at <= change.now]:
        match min(due)[1]:
            case "deadline":
                stop(change, run, "timed_out", "request_timeout")
            case "silence":
                stop(change, run, "failed", "worker_lost")
            case "detach":
                budget.detach(change, run, "by_clock")
            case "reassure":
                budget.reassure(change, run)
            case "turn":
                line.yield_turn(change, run)
            case "question":
                questions.close(change, run)
            case "forget":
                run.hooks, run.hook_tokens = {}, {}
        if run.outcome or "collect" in timers(run, change.config):
            return
