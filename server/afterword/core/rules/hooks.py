"""What a worker owes a run besides running it: `on_end`, and confirming writes that were left unknown."""

from afterword.core.rules.change import Change
from afterword.core.rules.records import Hook, Run

_LONGEST_PAUSE = 300


def owe(change: Change, run: Run, hook: Hook) -> None:
    """A worker that has it now may have missed what it is owed for, so its report will not count."""
    run.hooks[hook] = change.now
    run.hook_tokens.pop(hook, None)


def take(change: Change, run: Run, hook: Hook, token: str) -> bool:
    """Takes a due hook, or renews the lease on it."""
    if hook not in run.hooks or (run.hooks[hook] > change.now and run.hook_tokens.get(hook) != token):
        return False
    run.hooks[hook], run.hook_tokens[hook] = change.now + change.config.lease, token
    return True


def report(change: Change, run: Run, hook: Hook, token: str, *, done: bool) -> None:
    """One that is not done is tried again, at growing intervals."""
    if run.hook_tokens.get(hook) != token:
        return
    del run.hook_tokens[hook]
    if done:
        del run.hooks[hook]
    else:
        run.hooks[hook] = change.now + min(
            _LONGEST_PAUSE, 2 + (change.now - (run.ended_at or change.now)) / 2
        )
