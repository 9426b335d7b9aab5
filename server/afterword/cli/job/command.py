"""`afterword job`: any command as a run."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from afterword.core.errors import SetupError
from afterword.core.limits import NAME_LENGTH
from afterword.settings.loading import load_config

commands = typer.Typer()


class Format(StrEnum):
    plain = "plain"
    markdown = "markdown"


@commands.command(context_settings={"allow_interspersed_args": False})
def job(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    user: Annotated[str, typer.Option(help="Whose run it is.")],
    session: Annotated[str, typer.Option(help="The conversation that it appears in.")],
    tenant: Annotated[str | None, typer.Option(help="The user's, if they have one.")] = None,
    name: Annotated[str | None, typer.Option(help="Default: the program's name.")] = None,
    key: Annotated[str | None, typer.Option(help="Don't run if this key's run has ended.")] = None,
    deadline: Annotated[float | None, typer.Option(help="Seconds after which it is stopped.")] = None,
    format: Annotated[Format, typer.Option(help="How its output is shown.")] = Format.plain,
    url: Annotated[
        str | None, typer.Option(help="A hub's or Redis's. Default: AFTERWORD_URL, or the Redis setting.")
    ] = None,
) -> None:
    """Run a command, stream its output to a user, and tell them how it ended."""
    from afterword.cli.job.runner import run_command
    from afterword.core.wire.values import valid_text
    from afterword.producer.outside.publisher import Publisher

    environment = dict(os.environ)  # before .env, whose secrets are none of the command's business
    config = load_config(dev_fallback=True)
    redis_url = config.redis_url.get_secret_value() if config.redis_url else None
    url = url or os.environ.get("AFTERWORD_URL") or redis_url
    if not url:
        raise SetupError(
            "Set AFTERWORD_URL and AFTERWORD_API_KEY, or AFTERWORD_REDIS_URL, "
            "or run `afterword dev` in this folder first."
        )
    api_key = config.api_key.get_secret_value() if config.api_key else None
    publisher = Publisher(url, api_key, prefix=config.prefix)
    name = valid_text(name or Path(command[0]).name or "job")[:NAME_LENGTH]
    block = publisher.job(
        user=user, tenant=tenant, session=session, name=name, key=key, deadline=deadline, format=format.value
    )
    raise typer.Exit(run_command(block, name, command, environment))
