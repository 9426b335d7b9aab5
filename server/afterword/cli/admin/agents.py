"""`afterword agents`: the agents that hubs offer."""

import asyncio

import typer

commands = typer.Typer()
agents = typer.Typer()
commands.add_typer(agents, name="agents")


@agents.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """List the agents that hubs offer, or remove one that is no longer deployed."""
    if context.invoked_subcommand is None:
        asyncio.run(_list(without=None))


@agents.command()
def remove(name: str) -> None:
    """Stop offering an agent that no worker runs. Its runs stay."""
    asyncio.run(_list(without=name))


async def _list(without: str | None) -> None:
    from afterword.cli.admin.deployment import open_deployment
    from afterword.store.roster import list_processes, remove_agent
    from afterword.store.settings import list_agents

    async with open_deployment() as store:
        if without is not None:
            await remove_agent(store, without)
        specs, processes = await list_agents(store), await list_processes(store)
    for spec in specs:
        workers = [each["name"] for each in processes if spec.name in each.get("agents", ())]
        print(f"{spec.name}  {', '.join(workers) or 'no worker is running it'}")
    if not specs:
        print("No agent is declared.")
