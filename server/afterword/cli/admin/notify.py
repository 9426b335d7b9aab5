"""The commands for notifications."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from afterword.core.accounts import account, check_tenant
from afterword.core.errors import SetupError
from afterword.core.notify.push import new_push_key
from afterword.core.text.plain import one_line
from afterword.settings.loading import load_config

if TYPE_CHECKING:
    from afterword.core.runs.run import DeliveryState
    from afterword.store.store import Store

T = TypeVar("T")
commands = typer.Typer()


class State(StrEnum):
    pending = "pending"
    sent = "sent"
    failed = "failed"
    unknown = "unknown"
    skipped = "skipped"


_UNDELIVERED = (State.failed, State.unknown)


@commands.command()
def notifier() -> None:
    """Send email, Slack and other messages to users who have left."""
    from afterword.cli.process import run_role
    from afterword.notifier.service import serve
    from afterword.upgrade.upgrade import open_upgraded

    config = load_config()

    async def role(stop: asyncio.Event) -> None:
        async with open_upgraded(config, stop) as store:
            await serve(config, store, stop)

    run_role(config, role)


@commands.command()
def notify_test(user: str, tenant: str | None = None) -> None:
    """Send a real test message to a user, and report on each channel."""
    from afterword.notifier.test_message import try_channels

    reports = _with_store(lambda store: try_channels(store, account(user, tenant and check_tenant(tenant))))
    if not reports:
        raise SetupError("No channel is set. Set one, such as AFTERWORD_CHANNELS__EMAIL.")
    for report in reports:
        print(f"{report.channel}: {report.state}" + (f" ({report.detail})" if report.detail else ""))
    if {report.state for report in reports} - {"skipped"} != {"sent"}:
        raise typer.Exit(1)


@commands.command()
def push_key() -> None:
    """Print a new key for AFTERWORD_PUSH_KEY, which turns on Web Push."""
    print(new_push_key())


@commands.command()
def slack_manifest(
    socket_mode: Annotated[
        bool | None, typer.Option("--socket-mode/--http", help="Default: HTTP if PUBLIC_URL is set.")
    ] = None,
) -> None:
    """Print the manifest from which to create the Slack app."""
    from afterword.core.notify.slack import manifest

    config = load_config()
    if socket_mode is None:
        socket_mode = bool(config.slack_app_token) or config.public_url is None
    if not socket_mode and config.public_url is None:
        raise SetupError("Set AFTERWORD_PUBLIC_URL to the address at which Slack can reach the hub.")
    print(json.dumps(manifest(config, socket_mode=socket_mode), indent=2, ensure_ascii=False))


@commands.command()
def deliveries(
    state: Annotated[list[State] | None, typer.Option(help="Default: failed and unknown.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=5000)] = 50,
) -> None:
    """List notifications that did not arrive, newest first."""
    from afterword.store.console.deliveries import read_page

    states: list[DeliveryState] = [each.value for each in dict.fromkeys(state or _UNDELIVERED)]
    records = _with_store(lambda store: read_page(store, states, limit))["deliveries"]
    for it in records:
        at = datetime.fromtimestamp(it["at"]).isoformat(timespec="seconds")
        fields = (at, it["run"], it["delivery"], it["state"], it["channel"], it["user"], it["reason"] or "")
        print("  ".join(map(one_line, fields)).rstrip())
    if not records:
        print(f"No delivery is {' or '.join(states)}.")


@commands.command()
def resend(
    run: Annotated[str | None, typer.Argument()] = None,
    delivery: Annotated[str | None, typer.Argument()] = None,
    all_failed: Annotated[
        bool, typer.Option("--all-failed", help="Every failed one, on any channel.")
    ] = False,
) -> None:
    """Have the notifier try a failed or unknown delivery again."""
    from afterword.store.console import deliveries as records

    if all_failed == bool(run) or bool(run) != bool(delivery):
        raise SetupError("Give a run and a delivery, as `afterword deliveries` lists them, or --all-failed.")

    async def queue(store: "Store") -> int:
        if run and delivery:
            await records.resend(store, run, delivery)
            return 1
        return await records.resend_all(store, "failed")

    print(f"Queued again: {_with_store(queue)}")


def _with_store(work: Callable[["Store"], Awaitable[T]]) -> T:
    from afterword.cli.admin.deployment import open_deployment

    async def main() -> T:
        async with open_deployment() as store:
            return await work(store)

    return asyncio.run(main())
