"""A running deployment, and ways to look behind its routes."""

import json
import secrets
from contextlib import contextmanager
from urllib.parse import quote

from tests.harness.processes import until
from tests.harness.stack import Stack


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

    async def reaches(self, user, run, field):
        """That field of the run, once it has a value."""

        async def value():
            return (await self.api.run(user, run))[field]

        return await until(value, f"the run's {field}")

    def stored_files(self):
        return [it.read_bytes() for it in self.files.rglob("*") if it.is_file()]


@contextmanager
def deployment(redis, folder, start=True, **settings):
    files = folder / f"files-{secrets.token_hex(4)}"
    with Deployment(redis, folder, **{"files_url": files.as_uri(), "notify_grace": 0} | settings) as stack:
        stack.files = files
        yield stack.start() if start else stack
