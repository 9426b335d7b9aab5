"""Every bound on what a user or an agent may bring."""

from typing import Annotated

from pydantic import BaseModel, Field, PositiveInt

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
SecondsOrZero = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MIB = 1024 * 1024
NAME_LENGTH = 200
MAX_VALUES = 250_000
MAX_MESSAGES = 1000


class Limits(BaseModel):
    max_frame_bytes: PositiveInt = 4 * MIB
    """A WebSocket frame. One of twice this size closes the socket."""
    max_body_bytes: PositiveInt = 8 * MIB
    """A request's body."""
    # orjson writes 254 levels, and a value sits a few levels down in a snapshot.
    max_nesting: Annotated[int, Field(gt=0, le=200)] = 100
    """Levels in a JSON value."""
    max_draft_chars: PositiveInt = 32 * MIB
    """An answer's text. Beyond it, the run fails and keeps its draft."""
    max_data_bytes: PositiveInt = 32 * MIB
    """A run's `data`, and each saved value."""
    max_journal_bytes: PositiveInt = 32 * MIB
    """A run's [recorded calls](durable.md). Beyond it, the run fails."""
    max_unconfirmed_bytes: PositiveInt = 64 * MIB
    """A run's output that is waiting to be stored. Beyond it, the attempt is given up."""
    max_socket_buffer_bytes: PositiveInt = MIB
    """How far a reader may fall behind before it is skipped, and caught up later."""
    max_sockets_per_user: PositiveInt = 1000
    """Sockets and event streams, in each hub process. Long polls get as many again."""
    max_subscriptions: PositiveInt = 1000
    """Subscriptions on one socket."""
    max_active_runs: PositiveInt = 500
    """A user's unended runs."""
    max_waiting_runs: PositiveInt = 10_000
    """Runs that may wait outside `CONCURRENCY`, for each agent in each worker. Further ones keep their place."""
    max_submits_per_minute: PositiveInt = 3000
    """A user's submits and ratings. Each 64 KiB of a request counts as one more."""
    max_schedules: PositiveInt = 1000
    """A user's [schedules](later.md)."""
    max_schedule_bytes: PositiveInt = 256 * 1024
    """One schedule, with its input and context."""
    min_schedule_interval: Seconds = 60
    """The least time between two runs of a schedule."""
    hello_timeout: Seconds = 10
    """How long a new socket has to say `hello`."""
    stall_timeout: Seconds = 60
    """How long a skipped reader, or an upload, may stand still before it is dropped."""
