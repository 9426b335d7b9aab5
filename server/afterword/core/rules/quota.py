"""What one user may submit and store."""

from afterword.core.errors import Refused
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run, User

_BYTES_PER_SUBMIT = 64 * 1024


def count_submit(change: Change, size: int) -> None:
    """Call it after every other check: it counts unless it refuses."""
    user, limit = change.user, change.config.max_submits_per_minute
    is_new_minute = change.now >= user.submits_since + 60
    count = (0 if is_new_minute else user.submits) + 1 + size // _BYTES_PER_SUBMIT
    if count > limit:
        raise Refused("rate_limited", f"This user has submitted too much this minute. The limit is {limit}.")
    user.submits = count
    if is_new_minute:
        user.submits_since = change.now


def check_room(change: Change, size: int, user: User | None = None) -> None:
    if size > 0 and (user or change.user).bytes + size > (limit := change.config.max_user_bytes):
        raise Refused(
            "too_large",
            f"This user's storage is full: it takes {limit} bytes. Delete some conversations to make room.",
        )


def resize(change: Change, run: Run, size: int) -> None:
    change.author(run).bytes += size - run.bytes
    run.bytes = size
