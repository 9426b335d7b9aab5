"""Emails one result to each of many users, through real notifiers, a database, Redis and SMTP on this machine."""

import argparse
import asyncio
import email
import email.policy
import os
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

from aiosmtpd.smtp import SMTP, Envelope, Session

from afterword.cli.children import child
from afterword.cli.process import configure_logs
from afterword.core.config import Config
from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch
from afterword.live import embedded
from afterword.store import runs
from afterword.store.console.deliveries import read_page
from afterword.store.opening import open_store
from afterword.store.profiles import set_contacts
from afterword.store.store import Store


class Mailbox:
    def __init__(self) -> None:
        self.arrivals: list[tuple[float, list[str], bytes]] = []

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        self.arrivals.append((time.monotonic(), envelope.rcpt_tos, envelope.original_content or b""))
        return "250 OK"

    def received(self) -> Counter[tuple[str, str]]:
        return Counter(
            (to, email.message_from_bytes(source, policy=email.policy.default)["Subject"])
            for _, recipients, source in self.arrivals
            for to in recipients
        )


async def end_runs(store: Store, users: int) -> Counter[tuple[str, str]]:
    """The emails that these runs should cause."""
    expected = Counter[tuple[str, str]]()
    events = [{"type": "draft.delta", "text": "Revenue **rose**. " * 40}, {"type": "run.ended"}]
    answer = JobBatch.model_validate({"batch": 1, "events": events})
    for number in range(users):
        user, address = f"user{number}", f"user{number}@example.com"
        await set_contacts(store, user, {"email": address})
        job = await runs.submit(
            store, Submission(user=user, session="s", agent="job", input=user), is_job=True
        )
        await runs.write_batch(store, job.run, user, answer)
        expected[address, f"Ready: {user}"] = 1
    return expected


async def main(users: int, notifiers: int, database: str | None) -> int:
    mailbox = Mailbox()
    smtp = await asyncio.get_running_loop().create_server(
        lambda: SMTP(mailbox, hostname="bench"), "127.0.0.1", 0
    )
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(embedded.socket_folder()))
        socket = folder / "redis.sock"
        await stack.enter_async_context(
            child(*embedded.server_command(await embedded.find_server(), folder, socket))
        )
        async with asyncio.timeout(30):
            while not socket.exists():
                await asyncio.sleep(0.05)
        database = database or f"sqlite:///{folder}/bench.db"
        config = Config.model_validate(
            {"redis_url": f"unix://{socket}", "database_url": database, "log_level": "warning"}
        )
        configure_logs(config)
        store = await stack.enter_async_context(open_store(config))
        expected = await end_runs(store, users)

        port = smtp.sockets[0].getsockname()[1]
        environment = {name: it for name, it in os.environ.items() if not name.startswith("AFTERWORD_")} | {
            "AFTERWORD_REDIS_URL": f"unix://{socket}",
            "AFTERWORD_CHANNELS__EMAIL": f"mailto://127.0.0.1:{port}?from=bot@example.com&to={{address}}",
            "AFTERWORD_DATABASE_URL": database,
            "AFTERWORD_NOTIFY_GRACE": "0",
            "AFTERWORD_LOG_LEVEL": "warning",
        }
        for _ in range(notifiers):
            command = (sys.executable, "-m", "afterword", "notifier")
            await stack.enter_async_context(child(*command, env=environment, cwd=folder))
        async with asyncio.timeout(60 + users / 2):
            while len(mailbox.arrivals) < users or (await read_page(store, ["pending"], 1))["deliveries"]:
                await asyncio.sleep(0.2)

    received = mailbox.received()
    missing, extra = (expected - received).total(), (received - expected).total()
    seconds = mailbox.arrivals[-1][0] - mailbox.arrivals[0][0]
    print(f"{users} users, {notifiers} notifier(s), {os.cpu_count()} cores: {missing} missing, {extra} extra")
    print(f"{seconds:.1f} s from the first email to the last: {(users - 1) / seconds:.0f} a second")
    return 1 if missing or extra else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/bench-notify", description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--notifiers", type=int, default=1)
    parser.add_argument("--database", help="the URL of an empty one; by default, SQLite")
    options = parser.parse_args()
    if options.users < 2 or options.notifiers < 1:
        parser.error("needs at least 2 users and 1 notifier")
    sys.exit(asyncio.run(main(options.users, options.notifiers, options.database)))
