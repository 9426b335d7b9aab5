"""One seed: a deployment, its users, the faults, and the evidence for the checks."""

import asyncio
import json
import random
import re
import sys
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, closing, suppress
from datetime import datetime

from afterword.core.accounts import account, name_of
from tests.chaos import checks, repliers
from tests.chaos.conversation import SESSION, Conversation
from tests.chaos.faults import Faults
from tests.chaos.flood import Flood
from tests.chaos.model import Model
from tests.chaos.witness import Witness
from tests.harness.agents import Board
from tests.harness.databases import new_database
from tests.harness.postgres import Postgres
from tests.harness.processes import until
from tests.harness.relay import Relay
from tests.harness.servers import start_redis
from tests.harness.slack_app import SlackApp
from tests.harness.smtp import Smtp
from tests.harness.stack import Stack
from tests.harness.webhooks import Receiver

LEASE = 3
TENANTS = ("acme", "zeta")
"""Their users and sessions have the same names."""
TIMING = {
    "lease": LEASE,
    "heartbeat": LEASE,
    "drain_timeout": 1,
    "database_timeout": LEASE,
    "notify_grace": 2,
    "notify_timeout": 3,
    "log_retention": 10,
}
# The fault that shows each safeguard's absence.
PROVOKED_BY = {"fencing": ["freeze worker"], "gap-repair": ["cut pub/sub"], "deadline": ["drop clients"]}


class Balancer(Relay):
    """Each connection goes to any of the hubs."""

    target = property(lambda self: random.choice(self._ports), lambda self, it: setattr(self, "_ports", it))


class Deployment:
    """Two of each role, on Redis and a database, with all that they talk to."""

    async def start(self, cleanup, folder, shape, database, sabotage):
        self.redis = cleanup.enter_context(closing(start_redis(folder, shape)))
        postgres = cleanup.enter_context(Postgres(folder)) if database == "postgresql" else None
        url = postgres.new_database() if postgres else new_database(folder, "sqlite")
        self.smtp, self.receiver = cleanup.enter_context(Smtp()), cleanup.enter_context(Receiver())
        self.model = await cleanup.enter_async_context(Model())
        self.board = Board(folder, "shop")
        settings = {"channels__email": self.smtp.url, "database_url": url, "tenant_claim": "org"}
        self.slack = cleanup.enter_context(SlackApp())
        self.workspace = self.slack.install()
        settings |= repliers.settings(self.slack, self.workspace)
        stack = self.stack = Stack(self.redis, folder, **settings, **self.receiver.settings, **TIMING)
        cleanup.enter_context(stack)
        if sabotage:
            stack.program = [sys.executable, "-m", "tests.chaos.sabotage"]
        env = {"CHAOS_BREAK": sabotage or "", "CHAOS_MODEL": self.model.url}
        self.roles = {
            "hub": [stack.hub(wait=False, env=env) for _ in range(2)],
            "worker": [
                stack.worker("tests.chaos.agents:app", wait=False, env=env | {"CHAOS_WORKER": name})
                for name in ("worker 1", "worker 2")
            ],
            "notifier": [stack.notifier(wait=False, env=env) for _ in range(2)],
            "database": [postgres],
        }
        stack.ready()
        ports = [hub.port for hub in self.roles["hub"]]
        self.balancers = [await cleanup.enter_async_context(Balancer(ports)) for _ in range(2)]
        return self

    async def share(self, guests):
        for guest in guests:
            path, hub = f"/v1/sessions/{SESSION}/members/{name_of(guest.reader)}", self.roles["hub"][0]
            while (await hub.http("PUT", path, guest.user, {"role": "reader"})).status == 404:
                await asyncio.sleep(0.1)

    async def evidence(self, people, witnesses, blows):
        stored, users = {}, {}
        for person in people:
            page = await self.roles["hub"][0].http("GET", f"/v1/sessions/{SESSION}?limit=1000", person.user)
            stored |= {run["id"]: run for run in page.json["runs"]}
            users |= {run["id"]: person.user for run in page.json["runs"]}
        report = await asyncio.to_thread(self.stack.sql, "SELECT id, state, ended_at FROM afterword_report")
        hooked = [event["data"] for event in self.receiver.events(type="run.ended")]
        mails = list(self.smtp.mails)
        usage = await self.roles["hub"][0].http("GET", "/v1/admin/usage?by=tenant", backend=True)
        return checks.Evidence(
            stored=stored,
            users=users,
            asked={run: asked for person in people for run, asked in person.asked.items()},
            blows=blows,
            held=[(it.user, it.session.runs) for it in people]
            + [(it.user, it.view.runs) for it in witnesses],
            views=[witness.view for witness in witnesses],
            orders=[order["run"] for order in self.board.notes("orders")],
            mailed=Counter(run for it in mails if _is_result(it) for run in _runs_named_in(it)),
            endings={
                "on_end": [(note["run"], note["state"], note["at"]) for note in self.board.notes("ends")],
                "the webhook": [(run["id"], run["state"], run["ended_at"]) for run in hooked],
                "afterword_report": report,
            },
            mailed_to=[(run, it.recipients) for it in mails for run in _runs_named_in(it)],
            guests=[it.view for it in witnesses if it.reader != it.user],
            usage={it["tenant"]: it for it in usage.json["usage"] if it["tenant"] in TENANTS},
            scarce=self.board.notes("scarce"),
            modest=self.flood.asked_at,
            starts=_starts(self.roles["worker"]),
            replies=list(self.model.finished),
            taken=self.board.notes("taken"),
        )


async def storm(
    folder,
    *,
    seed,
    conversations=200,
    seconds=45,
    rate=10,
    shape="single",
    database="postgresql",
    sabotage=None,
):
    async with AsyncExitStack() as cleanup:
        deployment = await Deployment().start(cleanup, folder, shape, database, sabotage)
        urls = [balancer.url for balancer in deployment.balancers]
        people = [
            Conversation(
                account(f"u{n // 2}", TENANTS[n % 2]), random.Random(f"{seed}/{n}"), urls[n % 2], rate
            )
            for n in range(conversations)
        ]
        witnesses = [Witness(person.user, urls[n % 2]) for n, person in enumerate(people[::4])]
        guests = [
            Witness(it.user, urls[n % 2], account(f"guest{n}", TENANTS[1]))
            for n, it in enumerate(people[1::4])
        ]
        witnesses += guests
        for client in (*people, *witnesses):
            await cleanup.enter_async_context(client)
        flood = deployment.flood = Flood(urls[0], deployment.roles["hub"][0])
        await flood.fill()
        hub = deployment.roles["hub"][0]
        absent = [
            await repliers.ByEmail(hub).begin(deployment.smtp, urls[0]),
            await repliers.InSlack(hub).begin(deployment.slack, deployment.workspace, urls[1]),
        ]

        faults = Faults(random.Random(seed), deployment, LEASE)
        found = await _talk_through(
            faults, [*people, flood, *absent], seconds, sabotage, deployment.share(guests)
        )

        async def all_is_well():
            await asyncio.sleep(1)
            return not checks.violations(await deployment.evidence(people, witnesses, faults.blows))

        # Mail and hooks are told at least once, and may take a retry.
        with suppress(AssertionError):
            await until(all_is_well, timeout=3 if sabotage else 60)
        evidence = await deployment.evidence(people, witnesses, faults.blows)
        found += checks.violations(evidence)
        found += [it for person in absent for it in await person.violations()]
        found += [
            f"a traceback in {it.log_path.name}" for it in deployment.stack.processes if "Traceback" in it.log
        ]
        found += ["a webhook had a wrong signature"] * bool(deployment.receiver.forged)
        (folder / "runs.json").write_text(
            json.dumps({"blows": faults.blows, "starts": evidence.starts, "runs": evidence.stored})
        )
        return {
            "seed": seed,
            "redis": shape,
            "database": database,
            "faults": faults.done.total(),
            "reconnects": sum(person.connections - 1 for person in people),
            "replies": sum(len(it.said) for it in absent),
            **_figures(evidence),
            "violations": found,
        }


async def _talk_through(faults, people, seconds, sabotage, sharing):
    """Gives what went wrong for the users themselves."""
    last_call = asyncio.Event()
    talking = {asyncio.create_task(person.talk(last_call)): person.user for person in people}
    try:
        await asyncio.sleep(2)
        await sharing
        count = max(int(seconds / 1.5), len(faults.kinds))
        if sabotage:
            count = max(1, int(seconds / (6 if sabotage == "fencing" else 0.2)))
        await faults.strike(count, seconds / count, PROVOKED_BY.get(sabotage))
        last_call.set()
        done, stuck = await asyncio.wait(talking, timeout=15 if sabotage else 120)
        return [f"{talking[task]} is stuck" for task in stuck] + [
            f"{talking[task]} got {task.exception()!r}" for task in done if task.exception()
        ]
    finally:
        for task in talking:
            task.cancel()


def _figures(evidence):
    runs, repeats = evidence.stored.values(), Counter(why for _, why in checks.repeated_replies(evidence))
    outcomes = defaultdict(Counter)
    for run in runs:
        outcomes[run["agent"]][run["cause"] or run["state"]] += 1
    parts = Counter(part.get("state", part["type"]) for run in runs for part in run["parts"])
    return {
        "outcomes": {agent: dict(ends) for agent, ends in sorted(outcomes.items())},
        "accepted": len(evidence.stored) + len(evidence.taken_back),
        "taken_back": len(evidence.taken_back),
        "restarted": sum(run["attempt"] > 1 for run in runs),
        "model_calls": len(evidence.replies),
        "repeated_model_calls": repeats.total(),
        **{f"repeated_{why}": repeats[why] for why in ("instant", "frozen", "outage", "slow")},
        "questions": parts["answered"],
        "messages": parts["message"],
        "behind_flood": len(evidence.modest),
        "writes": len(evidence.orders),
        "mails": evidence.mailed.total(),
        "repeated_mails": evidence.mailed.total() - len(evidence.mailed),
        "webhooks": len(evidence.endings["the webhook"]),
    }


def _is_result(mail):
    """Mail about a waiting question names its run too."""
    return "Go on after word" not in mail.text


def _starts(workers):
    starts = defaultdict(list)
    for worker in workers:
        for line in worker.log.splitlines():
            if '"attempt started"' in line:
                said = json.loads(line)
                at = datetime.fromisoformat(said["timestamp"]).timestamp()
                starts[said["run"]].append(checks.Start(at, worker.env["CHAOS_WORKER"]))
            elif "waits for its answer with no worker" in line:
                own = starts[json.loads(line)["run"]]
                own[-1] = own[-1]._replace(has_parked=True)
    return {run: sorted(own) for run, own in starts.items()}


def _runs_named_in(mail):
    return set(re.findall(r"r_[0-9a-f]{19}", mail.text))
