"""An outside job's batches. Each is written whole, once and in order."""

from typing import cast

from afterword.core.errors import Refused
from afterword.core.rules import output
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run, new_lease
from afterword.core.rules.stopping import stop
from afterword.core.runs.events import Event
from afterword.core.runs.run import Cause, EndState
from afterword.core.wire.jobs import Ended, JobBatch, Receipt

_CAUSES: dict[EndState, Cause] = {
    "failed": "agent_error",
    "canceled": "user_canceled",
    "timed_out": "request_timeout",
}


def write_batch(change: Change, run: Run, batch: JobBatch) -> Receipt:
    """Renews the lease. A repeat changes nothing else, and a skip is a conflict."""
    if not run.is_external:
        raise Refused("forbidden", "This run is an agent's. Only outside jobs take events.")
    lease = run.lease
    if lease and lease["token"] != batch.writer:
        if not batch.claim:
            return {"canceled": True, "state": run.state, "lease": None}
        lease = new_lease(batch.writer, None, change.now)
    if lease:
        # Some senders count their heartbeats and some don't, so a heartbeat's number may be used again or passed.
        counted = max(lease["saved"], lease.get("counted", 0))
        if batch.batch > counted + 1:
            raise Refused("conflict", f"Batch {counted + 1} has not arrived. Send it before any later one.")
        run.lease, lease["renewed_at"], lease["counted"] = lease, change.now, max(counted, batch.batch)
        if not batch.is_empty and batch.batch > lease["saved"]:
            lease["saved"] = batch.batch
            _write(change, run, batch)
    if run.outcome is None:
        return {"canceled": False, "state": run.state, "lease": change.config.lease}
    by_itself = run.outcome == "completed" or run.cause == "agent_error"
    return {"canceled": not by_itself, "state": run.outcome, "lease": None}


def _write(change: Change, run: Run, batch: JobBatch) -> None:
    ended = next((it for it in batch.events[-1:] if isinstance(it, Ended)), None)
    events = [cast(Event, dict(vars(it))) for it in batch.events if it is not ended]
    for event in events:
        change.emit(run, event)
        if event["type"] in ("draft.delta", "reasoning.delta"):
            del event["at"]
    output.take_events(change, run, events, change.now)
    run.summary = (ended and ended.summary) or batch.summary or run.summary
    if ended:
        stop(change, run, ended.state, _CAUSES.get(ended.state))
