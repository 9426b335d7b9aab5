"""Emails one result to each of many users, through real notifiers, a database, Redis and SMTP on this machine.

With --notice or --schedules, measures what such a crowd does to other users' answers and summaries.
"""

import argparse
import asyncio
import email
import email.policy
import itertools
import os
import secrets
import socket
import statistics
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
from aiosmtpd.smtp import SMTP, Envelope, Session

from afterword import App, Run
from afterword.cli.children import child
from afterword.cli.process import configure_logs
from afterword.core.config import Config
from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch
from afterword.core.wire.requests import ScheduleBody
from afterword.live import embedded
from afterword.store import runs, schedules
from afterword.store.console.deliveries import read_page
from afterword.store.opening import open_store
from afterword.store.profiles import set_contacts
from afterword.store.store import Store

QUIET_QUESTIONS, BETWEEN_QUESTIONS = 40, 0.2
app = App()


@app.agent
async def echo(run: Run) -> str:
    return str(run.input)


class Mailbox:
    def __init__(self) -> None:
        self.arrivals: list[tuple[float, list[str], bytes]] = []
        self.first_at: dict[str, float] = {}

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        self.arrivals.append((time.monotonic(), envelope.rcpt_tos, envelope.original_content or b""))
        self.first_at.setdefault(envelope.rcpt_tos[0], time.monotonic())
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


@dataclass
class Deployment:
    store: Store
    mailbox: Mailbox
    start: Callable[..., Awaitable[object]]
    """Takes a role and its arguments."""
    url: str
    key: str

    async def until_sent(self, emails: int) -> None:
        async with asyncio.timeout(60 + emails / 2):
            while (
                len(self.mailbox.arrivals) < emails
                or (await read_page(self.store, ["pending"], 1))["deliveries"]
            ):
                await asyncio.sleep(0.2)

    def report(self, expected: Counter[tuple[str, str]], setup: str) -> int:
        received = self.mailbox.received()
        missing, extra = (expected - received).total(), (received - expected).total()
        print(f"{setup}, {os.cpu_count()} cores: {missing} missing, {extra} extra")
        return 1 if missing or extra else 0


@asynccontextmanager
async def deployed(database: str | None) -> AsyncIterator[Deployment]:
    mailbox, key = Mailbox(), secrets.token_hex(32)
    smtp = await asyncio.get_running_loop().create_server(
        lambda: SMTP(mailbox, hostname="bench"), "127.0.0.1", 0
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        hub_port, mail_port = free.getsockname()[1], smtp.sockets[0].getsockname()[1]
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(embedded.socket_folder()))
        redis = folder / "redis.sock"
        await stack.enter_async_context(
            child(*embedded.server_command(await embedded.find_server(), folder, redis))
        )
        async with asyncio.timeout(30):
            while not redis.exists():
                await asyncio.sleep(0.05)
        database = database or f"sqlite:///{folder}/bench.db"
        config = Config.model_validate(
            {"redis_url": f"unix://{redis}", "database_url": database, "log_level": "warning"}
        )
        configure_logs(config)
        store = await stack.enter_async_context(open_store(config))
        environment = {name: it for name, it in os.environ.items() if not name.startswith("AFTERWORD_")} | {
            "AFTERWORD_REDIS_URL": f"unix://{redis}",
            "AFTERWORD_CHANNELS__EMAIL": f"mailto://127.0.0.1:{mail_port}?from=bot@example.com&to={{address}}",
            "AFTERWORD_DATABASE_URL": database,
            "AFTERWORD_NOTIFY_GRACE": "0",
            "AFTERWORD_LOG_LEVEL": "warning",
            "AFTERWORD_API_KEY": key,
            "AFTERWORD_SECRET": secrets.token_hex(32),
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path]),
        }

        async def start(role: str, *arguments: str) -> object:
            address = ("--host", "127.0.0.1", "--port", str(hub_port)) if role == "hub" else ()
            command = (sys.executable, "-m", "afterword", role, *arguments, *address)
            return await stack.enter_async_context(child(*command, env=environment, cwd=folder))

        yield Deployment(store, mailbox, start, f"http://127.0.0.1:{hub_port}", key)


async def measure_results(site: Deployment, users: int, notifiers: int) -> int:
    expected = await end_runs(site.store, users)
    for _ in range(notifiers):
        await site.start("notifier")
    await site.until_sent(users)
    status = site.report(expected, f"{users} users, {notifiers} notifier(s)")
    seconds = site.mailbox.arrivals[-1][0] - site.mailbox.arrivals[0][0]
    print(f"{seconds:.1f} s from the first email to the last: {(users - 1) / seconds:.0f} a second")
    return status


class Askers:
    """Users who each ask one question, and leave."""

    def __init__(self, site: Deployment, http: aiohttp.ClientSession) -> None:
        self.expected = Counter[tuple[str, str]]()
        self._site, self._http, self._numbers = site, http, itertools.count()

    async def keep_asking(self, goes_on: Callable[[int], bool]) -> list[tuple[float, float]]:
        """At a steady pace, so that a slow answer doesn't hide the time in which others would have waited."""
        asking: list[asyncio.Task[tuple[float, float]]] = []
        while not asking or goes_on(len(asking)):
            asking.append(asyncio.create_task(self.ask()))
            await asyncio.sleep(BETWEEN_QUESTIONS)
        return await asyncio.gather(*asking)

    async def ask(self) -> tuple[float, float]:
        """The seconds from the question to its answer, and to its email."""
        user = f"asker{next(self._numbers)}"
        address, headers = f"{user}@example.com", {"Afterword-User": user}
        await set_contacts(self._site.store, user, {"email": address})
        asked_at, question = time.monotonic(), {"agent": "echo", "input": user}
        async with self._http.post("/v1/sessions/s/runs", json=question, headers=headers) as response:
            run = await response.json()
        self.expected[address, f"Ready: {user}"] = 1
        while not run.get("ended_at"):
            async with self._http.get(f"/v1/runs/{run['id']}?wait=30", headers=headers) as response:
                run = await response.json()
        answered_at = time.monotonic()
        while address not in self._site.mailbox.first_at:
            await asyncio.sleep(0.05)
        return answered_at - asked_at, self._site.mailbox.first_at[address] - asked_at


async def send_notice(site: Deployment, http: aiohttp.ClientSession, users: list[str]) -> str:
    """Gives the emails' subject."""
    began_at = time.monotonic()
    async with http.post("/v1/notices", json={"users": users, "title": "News", "text": "It is new."}):
        print(f"The call returned in {(time.monotonic() - began_at) * 1000:.0f} ms")
    return "News"


async def bring_schedules_due(site: Deployment, http: aiohttp.ClientSession, users: list[str]) -> str:
    """Each user also has ten that are not due."""

    async def put(name: str, at: float) -> None:
        wish = ScheduleBody(agent="echo", input="Weekly", at=at)
        for some in (users[first : first + 100] for first in range(0, len(users), 100)):
            await asyncio.gather(
                *(schedules.put(site.store, it, name, wish, sets_context=False) for it in some)
            )

    began_at = time.time()
    for number in range(10):
        await put(f"idle {number}", began_at + 86400)
    await put("due", due_at := time.time() + (time.time() - began_at) / 5 + 1)
    await asyncio.sleep(due_at - time.time())
    return "Ready: Weekly"


async def measure_crowd(
    begin: Callable[[Deployment, aiohttp.ClientSession, list[str]], Awaitable[str]],
    site: Deployment,
    users: int,
    notifiers: int,
) -> int:
    addresses = {f"user{number}": f"user{number}@example.com" for number in range(users)}
    for user, address in addresses.items():
        await set_contacts(site.store, user, {"email": address})
    for role in (["hub"], ["worker", "bench_notify:app"], *[["notifier"]] * notifiers):
        await site.start(*role)
    headers, arrived = {"Authorization": f"Bearer {site.key}"}, site.mailbox.first_at
    async with (
        asyncio.timeout(120 + users / 2),
        aiohttp.ClientSession(site.url, headers=headers, raise_for_status=True) as http,
    ):
        askers = Askers(site, http)
        while not askers.expected:  # until the hub is up, and knows the agent
            with suppress(aiohttp.ClientError):
                await askers.ask()
            await asyncio.sleep(0.5)
        quiet = await askers.keep_asking(lambda asked: asked < QUIET_QUESTIONS)
        subject, began_at = await begin(site, http, list(addresses)), time.monotonic()
        busy = await askers.keep_asking(lambda _: not all(it in arrived for it in addresses.values()))
    expected = askers.expected + Counter((address, subject) for address in addresses.values())
    await site.until_sent(expected.total())
    status = site.report(expected, f"{users} users, {notifiers} notifier(s)")
    took = max(map(arrived.__getitem__, addresses.values())) - began_at
    print(f"The last email came after {took:.1f} s")
    print(f"From a question, in ms: {len(quiet)} asked before, and {len(busy)} while the emails went out")
    for column, what in enumerate(("to its answer", "to its summary")):
        for name, figure in (("median", statistics.median), ("worst", max)):
            before, during = (1000 * figure([it[column] for it in times]) for times in (quiet, busy))
            print(f"  {what}, {name}: {before:.0f} before, {during:.0f} during, {during / before:.2f} times")
    return status


async def main(options: argparse.Namespace) -> int:
    measure = partial(measure_crowd, options.crowd) if options.crowd else measure_results
    async with deployed(options.database) as site:
        return await measure(site, options.users, options.notifiers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/bench-notify", description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--notifiers", type=int, default=1)
    parser.add_argument("--database", help="the URL of an empty one; by default, SQLite")
    add_crowd = partial(
        parser.add_mutually_exclusive_group().add_argument, dest="crowd", action="store_const"
    )
    add_crowd("--notice", const=send_notice, help="one notice to all, in place of a result each")
    add_crowd("--schedules", const=bring_schedules_due, help="a schedule each, all due at the same instant")
    options = parser.parse_args()
    if options.users < 2 or options.notifiers < 1:
        parser.error("needs at least 2 users and 1 notifier")
    sys.exit(asyncio.run(main(options)))
