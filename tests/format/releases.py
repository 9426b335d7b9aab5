"""Earlier releases, each installed once from the repository's history into the user's cache."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from tests.harness.processes import ROOT

FORMAT_1, FORMAT_2 = "fe2bef4", "d772d39"


def program_of(commit):
    """The command that stands for `afterword`. It heeds no PYTHONPATH, which may lead to today's code."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "afterword"
    folder = cache / f"release-{commit}-{sys.implementation.cache_tag}"
    source, python = folder / "source", folder / "venv/bin/python"
    source.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((folder / "complete").exists() and python.exists()):
            uv, tree = Path(sys.executable).with_name("uv"), folder / "source.tar"
            for command in (
                ["git", "-C", ROOT, "archive", "--output", tree, commit],
                ["tar", "-xf", tree],
                [uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder / "venv"],
                [
                    uv,
                    "pip",
                    "install",
                    "--quiet",
                    "--python",
                    python,
                    "-c",
                    "scripts/constraints.txt",
                    ".[postgres]",
                ],
            ):
                subprocess.run(command, cwd=source, check=True)
            (folder / "complete").touch()
    return [python, "-E", "-m", "afterword"]
