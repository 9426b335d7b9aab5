"""A running deployment, and ways to look behind its routes."""

import json
import secrets
from contextlib import contextmanager
from urllib.parse import quote

from sqlalchemy import text

from afterword.archive.database import Database
from tests.harness.processes import until
from tests.harness.stack import Stack

TABLES = ("afterword_users", "afterword_sessions", "afterword_runs", "afterword_saved")


class Deployment(Stack):
    def start(self):
        self.api = self.hub(wait=False)
        self.worker("tests.store.agents:app", wait=False)
        self.notifier(wait=False)
        return self.ready()

    async def get(self, user, path):
        response = await self.api.http("GET", path, user)
        assert response.status == 200, response.text
        return response.json

    async def put(self, user, path, body, method="PUT", **options):
        response = await self.api.http(method, path, user, body, **options)
        assert response.status == 200, response.text
        return response.json

    async def ask(self, user, input, agent="echo", **fields):
        """The ended run."""
        return await self.api.ended(user, await self.api.submit(user, agent, input, **fields))

    async def bring_in(self, user, session, turns, start=1_700_000_000):
        """Imports questions and answers, a second apart."""
        runs = [
            {"key": str(n), "agent": "echo", "input": question, "text": answer, "created_at": start + n}
            for n, (question, answer) in enumerate(turns)
        ]
        path = f"/v1/sessions/{quote(session, safe='')}/import"
        return await self.put(user, path, {"runs": runs}, "POST", backend=True)

    async def walk(self, user, path, field):
        """Every page."""
        page = await self.get(user, path)
        found = page[field]
        while page["next"]:
            page = await self.get(user, f"{path}&before={quote(page['next'], safe='')}")
            found += page[field]
        return found

    async def export(self, user):
        response = await self.api.http("GET", "/v1/user/export", user)
        assert response.status == 200, response.text
        return [json.loads(line) for line in response.text.split("\n")[:-1]]

    def keys_of(self, user, *runs):
        """But for the count of this minute's submits, which expires by itself."""
        names = (f":u:{quote(user, safe='')}:", *runs)
        return [key for key in self.keys() if any(it in key for it in names) and not key.endswith(":submits")]

    async def gone_cold(self, user, *runs):
        try:
            await until(lambda: not self.keys_of(user, *runs))
        except AssertionError:
            raise AssertionError(f"these stay in Redis: {self.keys_of(user, *runs)}") from None

    async def sql(self, query, **values):
        database = Database(self.settings["database_url"], 30)
        try:
            rows = await database.read(lambda connection: connection.execute(text(query), values))
            return [tuple(row) for row in rows] if rows.returns_rows else None
        finally:
            await database.aclose()

    async def rows_of(self, user):
        """By table, how many."""
        counts = ", ".join(f"(SELECT count(*) FROM {table} WHERE user_id = :user)" for table in TABLES)
        (row,) = await self.sql(f"SELECT {counts}", user=user)
        return {table: count for table, count in zip(TABLES, row, strict=True) if count}

    async def has_archived(self, user, runs):
        async def is_there():
            return (await self.rows_of(user)).get("afterword_runs") == runs

        await until(is_there, f"the database to have {runs} runs")


@contextmanager
def deployment(redis, folder, start=True, **settings):
    files = folder / f"files-{secrets.token_hex(4)}"
    with Deployment(redis, folder, **{"files_url": files.as_uri(), "notify_grace": 0} | settings) as stack:
        stack.files = files
        yield stack.start() if start else stack
