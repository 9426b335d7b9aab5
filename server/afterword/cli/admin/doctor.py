"""`afterword doctor`: what is wrong with a deployment, and what to do about it."""

import typer

commands = typer.Typer()


@commands.command()
def doctor() -> None:
    """Check the database, Redis, the secrets, the channels and what is running.

    It tries a run, and erases it. It sends no message.
    The exit status is 1 after an error, and 0 if there are only warnings.
    """
    import asyncio

    from afterword.cli.admin.diagnosis import diagnose
    from afterword.settings.loading import load_config

    sections = asyncio.run(diagnose(load_config(dev_fallback=True)))
    colors = {"ok": "green", "warning": "yellow", "error": "red"}
    for title, findings in sections.items():
        typer.echo(title)
        for level, message in findings:
            typer.echo(f"  {typer.style(f'{level:8}', fg=colors[level])} {message}")
    levels = [finding.level for findings in sections.values() for finding in findings]
    typer.echo(f"\nErrors: {levels.count('error')}. Warnings: {levels.count('warning')}.")
    raise typer.Exit(int("error" in levels))
