"""The `afterword` command. Each subcommand imports only what it runs, so that all of them start quickly."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from afterword.cli.admin import agents, doctor, notify, timeouts
from afterword.cli.chat import command as chat
from afterword.cli.job import command as job
from afterword.core.accounts import check_tenant
from afterword.core.errors import AfterwordError, SetupError
from afterword.settings.loading import DATA_DIR, load_config

commands = typer.Typer(
    help="A real-time push server for AI agents. Settings are AFTERWORD_* variables, or lines in .env.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="Default: PORT, or 8700.")]
Remote = Annotated[
    str | None,
    typer.Option(metavar="URL", help="In place of an app: a chat endpoint to put behind Afterword."),
]
Protocol = Annotated[str | None, typer.Option(help="What it speaks: ai-sdk (the default), ag-ui or openai.")]
Model = Annotated[str | None, typer.Option(help="The model to ask an openai endpoint for.")]
Repeatable = Annotated[
    bool | None, typer.Option(help="Send it a request again if a restart cut it. Default: only for openai.")
]
Ids = Annotated[str | None, typer.Option(help="client: it gets the page's own ids, and names its answers.")]
History = Annotated[
    bool, typer.Option(help="Send it the earlier messages. Turn off if it loads them itself.")
]
BrowserTimeout = Annotated[
    float | None, typer.Option(help="Seconds that a page has to run one of its tools. Default: 60.")
]


@commands.command()
def dev(
    app: Annotated[str | None, typer.Argument(metavar="[MODULE:APP]", help="Default: the demo.")] = None,
    remote: Remote = None,
    protocol: Protocol = None,
    model: Model = None,
    repeatable: Repeatable = None,
    ids: Ids = None,
    history: History = True,
    browser_timeout: BrowserTimeout = None,
    port: Port = None,
    data_dir: Annotated[Path, typer.Option(help="Where answers and caught mail are kept.")] = DATA_DIR,
    reload: Annotated[
        bool, typer.Option("--reload", help="Restart the worker when a .py file changes.")
    ] = False,
) -> None:
    """Run everything at once on 127.0.0.1: Redis, hub, worker, notifier and a mail catcher."""
    from afterword.cli.apps import Target
    from afterword.cli.dev.serve import run_dev

    target = Target(
        app or (None if remote else "afterword.demo:app"),
        remote,
        protocol,
        model,
        repeatable,
        ids,
        history,
        browser_timeout,
    )
    run_dev(load_config(port=port, host="127.0.0.1"), target.arguments(), data_dir, reload=reload)


@commands.command()
def hub(
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")] = None,
    port: Port = None,
    processes: Annotated[int, typer.Option(min=1, help="How many cores to use.")] = 1,
) -> None:
    """Serve WebSocket and HTTP."""
    from afterword.cli.hubs import run_hubs

    run_hubs(load_config(host=host, port=port), processes)


@commands.command()
def worker(
    app: Annotated[str | None, typer.Argument(metavar="[MODULE:APP]")] = None,
    remote: Remote = None,
    protocol: Protocol = None,
    model: Model = None,
    repeatable: Repeatable = None,
    ids: Ids = None,
    history: History = True,
    browser_timeout: BrowserTimeout = None,
) -> None:
    """Run the agents that this app defines, or an endpoint as the agent `assistant`."""
    import asyncio

    from afterword.cli.apps import Target
    from afterword.cli.process import run_role
    from afterword.upgrade.upgrade import open_upgraded
    from afterword.worker.service import serve

    config = load_config()
    loaded = Target(app, remote, protocol, model, repeatable, ids, history, browser_timeout).load(config)

    async def role(stop: asyncio.Event) -> None:
        async with open_upgraded(config, stop) as store:
            await serve(loaded, store, stop)

    run_role(config, role)


@commands.command()
def token(
    user: str,
    ttl: Annotated[float, typer.Option(help="Seconds until it expires.")] = 3600,
    tenant: Annotated[str | None, typer.Option(help="The user's, if they have one.")] = None,
) -> None:
    """Print a signed token for a user."""
    from afterword.cli.tokens import mint

    if not user or not 0 < ttl < 1e10:
        raise SetupError("Give a user's name, and a --ttl above 0.")
    config = load_config(dev_fallback=True)
    if tenant is not None and config.tenant_claim is None:
        raise SetupError("Set AFTERWORD_TENANT_CLAIM to the claim that names a token's tenant.")
    claims = {} if tenant is None else {str(config.tenant_claim): check_tenant(tenant)}
    print(mint(config, user, ttl, **claims))


for module in (agents, notify, timeouts, job, chat, doctor):
    commands.add_typer(module.commands)


def main() -> None:
    try:
        commands()
    except AfterwordError as error:
        sys.exit(f"afterword: {error}")
