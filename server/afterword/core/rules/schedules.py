"""When a schedule runs, and when it has failed often enough to be paused."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from afterword.core.errors import Refused
from afterword.core.rules import notices
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run, Schedule
from afterword.core.text.plain import shorten

FAILURES_IN_A_ROW = 3
_TICKS_CHECKED = 100
_MAY_QUEUE_FOR = 3600
_YEAR = 366 * 86400
_LAST_TIME = 2**33


def set_times(change: Change, schedule: Schedule, at: float | str | None, not_before: float = 0) -> None:
    """`at` is as it was given. A time with no zone is in the schedule's."""
    if (schedule.cron is None) == (at is None):
        raise Refused("bad_request", "Give either `cron` or `at`.")
    if schedule.cron is None:
        schedule.at = _timestamp(at, ZoneInfo(schedule.timezone))
        if schedule.at <= change.now and not schedule.paused:
            raise Refused("bad_request", "at: that time has passed")
        schedule.at = max(schedule.at, not_before)
    else:
        try:
            upcoming = _ticks(schedule, change.now)
            ticks = list(islice(upcoming, 2))
            if ticks and ticks[-1] < change.now + _YEAR:  # finding a hundred rare ones would take centuries
                ticks += islice(takewhile(lambda at: at < change.now + _YEAR, upcoming), _TICKS_CHECKED)
        except CronSimError as error:
            raise Refused("bad_request", f"cron: {error}. It has five fields, as in `0 9 * * MON`.") from None
        if not ticks:
            raise Refused("bad_request", "cron: that time never comes")
        if any(later - it < (least := change.config.min_schedule_interval) for it, later in pairwise(ticks)):
            raise Refused("bad_request", f"cron: its runs must be {least:g} seconds apart at least")
    plan_next(change, schedule)


def plan_next(change: Change, schedule: Schedule) -> None:
    """From now on, so one run makes up for all the ticks that were missed."""
    upcoming = schedule.at if schedule.cron is None else next(_ticks(schedule, change.now), None)
    schedule.next_at = None if schedule.paused else upcoming


def set_paused(change: Change, schedule: Schedule, paused: bool, because: str | None = None) -> None:
    if paused != schedule.paused:
        schedule.paused, schedule.paused_because, schedule.failures = paused, because, 0
        plan_next(change, schedule)


def note_tick(schedule: Schedule, run: Run) -> None:
    """Nobody is waiting for it, so it may stand in the queue for a while before its budget begins."""
    run.schedule, schedule.last_run = schedule.name, run.id
    run.deadline_at = run.deadline_at and run.deadline_at + _MAY_QUEUE_FOR


def note_ending(change: Change, schedule: Schedule, run: Run) -> None:
    if run.outcome == "completed":
        schedule.failures = 0
    elif run.outcome != "canceled":
        code = "outcome_worker_lost" if run.cause == "worker_lost" else f"outcome_{run.outcome}"
        note_failure(change, schedule, run.error or change.texts.get(code, _locale(change, schedule)))


def note_failure(change: Change, schedule: Schedule, why: str) -> None:
    """One that has a single time gets no second try."""
    schedule.failures += 1
    if not schedule.paused and (schedule.failures >= FAILURES_IN_A_ROW or schedule.cron is None):
        set_paused(change, schedule, True, why := shorten(why, 500))
        locale, user = _locale(change, schedule), change.users[schedule.user]
        title = change.texts.get("schedule_paused", locale, name=schedule.name)
        text = change.texts.get("schedule_paused_because", locale, reason=why)
        id = notices.id_of(user.key, schedule.name, str(change.now))
        notices.add(change, user, {"notice": id, "title": title, "text": text, "url": None}, locale)


def in_words(schedule: Schedule) -> str | None:
    return schedule.cron and CronSim(schedule.cron, datetime.now(ZoneInfo("UTC"))).explain()


def _ticks(schedule: Schedule, after: float) -> Iterator[float]:
    """A fixed time that a clock change skips or repeats comes once, as in Debian's cron."""
    ticks = CronSim(schedule.cron or "", datetime.fromtimestamp(after, ZoneInfo(schedule.timezone)))
    return (at for tick in ticks if (at := tick.timestamp()) > after)


def _timestamp(at: float | str | None, zone: ZoneInfo) -> float:
    if isinstance(at, str):
        try:
            parsed = datetime.fromisoformat(at)
            at = parsed.replace(tzinfo=parsed.tzinfo or zone).timestamp()
        except (ValueError, OverflowError):
            raise Refused(
                "bad_request", "at: must be a time as in 2030-01-31T09:00, or Unix seconds"
            ) from None
    if at is None or not at < _LAST_TIME:
        raise Refused(
            "bad_request", "at: that is centuries away. Unix time counts seconds, not milliseconds."
        )
    return at


def _locale(change: Change, schedule: Schedule) -> str | None:
    return change.users[schedule.user].preferences.get("locale") or schedule.locale
