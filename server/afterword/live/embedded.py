"""A real Redis for `afterword dev`: the one on PATH, or conda-forge's Valkey, fetched once."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from afterword.core.errors import SetupError

_PACKAGE = "valkey-server"


async def find_server() -> str:
    for name in (_PACKAGE, "redis-server"):
        if (path := shutil.which(name)) and _major_version(path) >= 7:
            return path
    return await fetch_valkey()


async def fetch_valkey() -> str:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "afterword"
    server, complete = cache / "valkey" / "bin" / _PACKAGE, cache / "valkey" / "complete"
    if not complete.exists():
        print(f"Fetching Valkey from conda-forge into {cache}, once ...", file=sys.stderr)
        # In a process of its own, as rattler's threads outlive the call.
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", __name__, str(complete.parent), stderr=subprocess.PIPE
        )
        _, complaints = await process.communicate()
        if not complete.exists():
            cause = complaints.decode(errors="replace").strip().rpartition("\n")[2]
            raise SetupError(
                f"Valkey could not be fetched ({cause}). Install redis-server 7 or later, or set AFTERWORD_REDIS_URL."
            )
    return str(server)


def server_command(server: str, data_dir: Path, socket: Path) -> list[str]:
    """It has no TCP port: only this user can reach it."""
    options = {
        "port": 0,
        "unixsocket": socket,
        "unixsocketperm": 600,
        "dir": data_dir,
        "logfile": "redis.log",
        # Only to load what an earlier release left there, for the upgrade.
        "appendonly": "yes" if (data_dir / "appendonlydir").exists() else "no",
        "save": "",
    }
    return [server, *(part for name, value in options.items() for part in (f"--{name}", str(value)))]


def socket_folder() -> tempfile.TemporaryDirectory[str]:
    """Not the data folder, whose path may be longer than a socket's is allowed to be."""
    return tempfile.TemporaryDirectory(prefix="afterword-")


def _major_version(path: str) -> int:
    printed = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    match = re.search(r"v=(\d+)", printed)
    return int(match[1]) if match else 0


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [_PACKAGE], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)
    (prefix / "complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1])))
