"""A stored sample of the current format. `python -m tests.format.sample` writes it; a released one never changes."""

import asyncio
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from afterword.db.opening import FORMAT
from afterword.store.opening import open_store
from afterword.store.retention import shrink_old_answers
from tests.harness.processes import until
from tests.harness.servers import Single
from tests.harness.stack import Stack

USER = "ada:季度"
CENTURY = 100 * 365 * 86400
SESSIONS = ["q3", "open", "tree", "parked"]
READS = ["/v1/sessions", *(f"/v1/sessions/{it}" for it in SESSIONS), "/v1/inbox", "/v1/preferences"]


def path_of(version, ending):
    return Path(__file__).with_name(f"format-{version}.{ending}")


async def read_all(hub, paths=READS):
    """Without the cursor, which belongs to Redis, and the questions' version, which is the time."""
    passing = ("epoch", "seq", "questions_version")
    replies = {path: (await hub.http("GET", path, USER)).json for path in paths}
    return {
        path: {name: it for name, it in reply.items() if name not in passing}
        for path, reply in replies.items()
    }


async def record(folder):
    settings = {"result_ttl": CENTURY, "drain_timeout": 0, "database_url": f"sqlite:///{folder}/sample.db"}
    with closing(Single(folder)) as redis, Stack(redis, folder, **settings) as stack:
        hub, worker = stack.hub(), stack.worker()
        await hub.http("PUT", "/v1/contacts", USER, {"email": "ada@example.com"}, backend=True)
        await hub.http("PUT", "/v1/preferences", USER, {"locale": "zh", "timezone": "Asia/Shanghai"})
        budget = {"deadline": 365 * 86400, "reassure_after": None}
        timeouts = {"agents": {"play": budget, "durable": budget}}
        assert (await hub.http("PUT", "/v1/admin/timeouts", body=timeouts, backend=True)).status == 200

        async def ask(steps, session="q3", **fields):
            run = await hub.submit(USER, "play", steps, session=session, **fields)
            return (await hub.ended(USER, run))["id"]

        await ask(["Long expired."])
        async with open_store(stack.config()) as store:
            await shrink_old_answers(store, 0)
        rich = [
            ["milestone", "Fetched"],
            ["data", "rows", [1.5]],
            ["save", "notes", {"n": 1}],
            "收入 **rose**. 😀",
        ]
        await hub.http("POST", f"/v1/runs/{await ask(rich, key='kept')}/seen", USER)
        parts = [["reason", "Hm."], "Before. ", ["order", "chair"], ["source", "https://a.example"], "After."]
        await ask(parts, "tree")
        await ask(["Kept."], "tree", replaces=await ask(["Discarded."], "tree"))
        await ask(["Cut short", ["raise", "failed"]])
        waiting = await hub.submit(USER, "play", [["ask", "Go on?", {"timeout": CENTURY}]], session="open")

        async def is_waiting():
            return (await hub.run(USER, waiting))["question"]

        await until(is_waiting)
        steps = [["order", "desk"], "Ordered. ", ["ask", "Deliver it?", {"timeout": CENTURY}], ["incoming"]]
        parked = await hub.submit(USER, "durable", steps, session="parked")
        await until(
            lambda: stack.sql("SELECT 1 FROM afterword_run WHERE state = 'waiting' AND process IS NULL")
        )
        assert (await hub.http("POST", f"/v1/runs/{parked}/steer", USER, {"input": "By noon."})).status == 200
        worker.terminate()
        await worker.exited()
        await hub.submit(USER, "play", [["load", "notes"], "Queued."], session="q3")
        path_of(FORMAT, "json").write_text(json.dumps({"reads": await read_all(hub)}, indent=1) + "\n")
    stack.sql("DELETE FROM afterword_process")  # they name the machine
    with closing(sqlite3.connect(folder / "sample.db")) as database:
        path_of(FORMAT, "sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch)))
