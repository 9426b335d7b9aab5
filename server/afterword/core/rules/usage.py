"""What a run adds to the usage. It follows from the record, so each change adds exactly its difference."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from afterword.core.limits import NAME_LENGTH
from afterword.core.rules.records import Run
from afterword.core.runs.events import MetadataSet
from afterword.core.runs.usage import tokens_in

TOKENS = ("input_tokens", "output_tokens")
_MOST_MODELS = 100


def note(run: Run, event: MetadataSet) -> None:
    """An event's `usage` is the run's total, and its `model` the one that has added to it. An agent's has none."""
    paid, named = (
        it[:NAME_LENGTH] if isinstance(it, str) else ""
        for it in (event.get("model"), event["fields"].get("model"))
    )
    run.model = named or run.model or paid
    if run.estimated is not None:
        run.estimated += event.get("estimated", 0)
    if "usage" in event["fields"]:
        before, run.usage = run.usage, dict(tokens_in(event["fields"]["usage"]))
        if run.usage and "model" not in event:
            run.estimated = None
        if any(run.usage.get(kind, 0) < before.get(kind, 0) for kind in TOKENS):  # the agent knows better
            run.spent = {}
        elif paid and (paid in run.spent or len(run.spent) < _MOST_MODELS):
            spent = run.spent.setdefault(paid, dict.fromkeys(TOKENS, 0))
            for kind in TOKENS:
                spent[kind] += run.usage.get(kind, 0) - before.get(kind, 0)


def added(run: Run, before: Run | None) -> dict[str, Counter[str]]:
    """By model. Turns from another system have no terms, and count for nothing."""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for it, sign in ((run, 1), (before, -1)):
        if it and it.terms and (it.usage or it.estimated or it.ended_at is not None):
            sums[it.model].update(estimated_tokens=sign * (it.estimated or 0))
            sums[it.model].update({kind: sign * it.usage.get(kind, 0) for kind in TOKENS})
            for model, spent in it.spent.items():
                sums[model].update({kind: sign * count for kind, count in spent.items()})
                sums[it.model].subtract({kind: sign * count for kind, count in spent.items()})
            if it.ended_at is not None:
                waited = round(1000 * ((it.started_at or it.ended_at) - it.created_at))
                sums[it.model].update(runs=sign, waited_ms=sign * waited)
    return {model: it for model, it in sums.items() if any(it.values())}


def day_of(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()
