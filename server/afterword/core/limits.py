"""Every bound on what a user or an agent may bring. docs/settings.md has their table."""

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
    max_body_bytes: PositiveInt = 8 * MIB
    # orjson writes 254 levels, and a value sits a few levels down in a snapshot.
    max_nesting: Annotated[int, Field(gt=0, le=200)] = 100
    max_draft_chars: PositiveInt = 32 * MIB
    max_data_bytes: PositiveInt = 32 * MIB
    max_journal_bytes: PositiveInt = 32 * MIB
    max_unconfirmed_bytes: PositiveInt = 64 * MIB
    max_socket_buffer_bytes: PositiveInt = MIB
    max_sockets_per_user: PositiveInt = 1000
    max_subscriptions: PositiveInt = 1000
    max_active_runs: PositiveInt = 500
    max_waiting_runs: PositiveInt = 10_000
    max_submits_per_minute: PositiveInt = 3000
    max_schedules: PositiveInt = 1000
    max_schedule_bytes: PositiveInt = 256 * 1024
    min_schedule_interval: Seconds = 60
    hello_timeout: Seconds = 10
    stall_timeout: Seconds = 60
