"""A real PostgreSQL on loopback: the machine's, or conda-forge's."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from afterword.cli.children import follow_parent
from tests.harness.conda import conda_programs
from tests.harness.processes import PATIENCE, Process, free_port, wait_for

PASSWORD = "a-password-for-tests"
# Neither it nor PgBouncer runs as root.
_OWNER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@cache
def programs():
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    installed = on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if installed:
        return installed[-1].parent
    # Where that other user can reach it.
    return conda_programs("postgresql", Path(tempfile.gettempdir()) if _OWNER else None)


class _Unprivileged(Process):
    def start(self, wait=True):
        self._log_start = len(self.log)
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, cwd=self.cwd, stdout=log, stderr=log, preexec_fn=follow_parent, **_OWNER
            )
        return self.wait_until_ready() if wait else self


class Postgres(_Unprivileged):
    """`with Postgres(folder) as server`, then `server.new_database()` for a URL.

    It can `kill()` and `start()` again, `freeze()` and `thaw()`.
    """

    def __init__(self, folder, *options):
        self.port = free_port()
        self._home = Path(tempfile.mkdtemp(prefix="afterword-postgres-"))
        (self._home / "password").write_text(PASSWORD)
        if _OWNER:
            os.chown(self._home, _OWNER["user"], _OWNER["group"])
        data = self._home / "data"
        settings = ["-U", "afterword", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        made = [programs() / "initdb", "-D", data, "--no-sync", "--locale", "C", *settings]
        subprocess.run(made, cwd=self._home, check=True, stdout=subprocess.DEVNULL, **_OWNER)
        # With no fsync, a commit still reaches the kernel before its reply, and outlives a kill.
        command = [programs() / "postgres", "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]
        log = folder / f"postgres-{self.port}.log"
        super().__init__([*command, *options], log, ready="ready to accept connections", cwd=self._home)
        self.start()

    def url(self, database):
        return f"postgresql://afterword:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"d{secrets.token_hex(4)}"
        self.run("psql", self.url("postgres"), "-c", f"CREATE DATABASE {name}")
        return self.url(name)

    def run(self, program, *arguments):
        """What one of its programs, such as psql or pg_dump, prints."""
        done = subprocess.run([programs() / program, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def own_file(self, name, text):
        """One that only the server's user can read."""
        (path := self._home / name).write_text(text)
        path.chmod(0o600)
        if _OWNER:
            os.chown(path, _OWNER["user"], _OWNER["group"])
        return path

    def kill(self):
        if self.alive:
            children = self._signal(signal.SIGKILL)
            self.popen.wait()
            wait_for(lambda: not any(map(_is_running, children)), "its processes to end", PATIENCE)

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def close(self):
        if self.alive:
            self.thaw()
            self.popen.send_signal(signal.SIGQUIT)  # unlike a kill, this frees its shared memory
            self.popen.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _signal(self, number):
        """Each connection is a process of its own."""
        self.popen.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)
        self.popen.send_signal(number)
        return children


class PgBouncer(_Unprivileged):
    """In transaction mode, with two connections to each of the server's databases."""

    def __init__(self, folder, server):
        self.port = free_port()
        users = server.own_file("users", f'"afterword" "{PASSWORD}"\n')
        settings = (
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {users}\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        command = [program, server.own_file(f"pgbouncer-{self.port}.ini", settings)]
        super().__init__(command, folder / f"pgbouncer-{self.port}.log", ready="process up", cwd=server.cwd)
        self.start()


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
