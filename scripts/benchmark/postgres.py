"""The machine's PostgreSQL on a new folder, at its default settings: every commit waits for the disk."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from .processes import Process, free_port, spawn

_IS_ROOT, _NOBODY = os.geteuid() == 0, 65534
# It refuses to run as root.
_AS_USER = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"] if _IS_ROOT else []


def find_postgres() -> Path:
    for found in (shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1]):
        if found:
            return Path(found).resolve().with_name("postgres")
    raise RuntimeError("PostgreSQL's initdb is not on PATH")


@asynccontextmanager
async def postgres() -> AsyncIterator[tuple[Process, str]]:
    """With its URL."""
    server, port = find_postgres(), free_port()
    with tempfile.TemporaryDirectory(prefix="afterword-bench-") as folder:
        os.chown(folder, _NOBODY if _IS_ROOT else -1, -1)
        made = [
            str(server.with_name("initdb")),
            "-D",
            "data",
            "-U",
            "bench",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(_AS_USER + made, cwd=folder, check=True, capture_output=True)
        command = [*_AS_USER, server, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        async with spawn("postgres", command, Path(folder), {}) as process:
            await process.logged("ready to accept connections")
            yield process, f"postgresql://bench@127.0.0.1:{port}/postgres"
