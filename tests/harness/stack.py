"""A deployment of separate processes on a real Redis, and a user's ways in."""

import json
import secrets
import sys
import time
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
import jwt

from afterword.core.accounts import split
from afterword.core.config import Config
from afterword.db.tables import TABLES
from tests.harness.client import Client
from tests.harness.databases import new_database, query
from tests.harness.processes import Process, clean_environment, free_port

SECRET = "a-secret-for-tests-that-is-long-enough"
API_KEY = "an-api-key-for-tests-that-is-long-enough"
AFTERWORD = [sys.executable, "-m", "afterword"]


def token(user, ttl=3600, **claims):
    """`user` may be an account, whose tenant goes in the claim `org`."""
    user, tenant = split(user)
    claims = claims | ({"org": tenant} if tenant else {})
    return jwt.encode({"sub": user, "iat": time.time(), "exp": time.time() + ttl, **claims}, SECRET)


@dataclass
class Response:
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def code(self):
        return self.json["error"]["code"]


class Hub(Process):
    def __init__(self, *args, port, **options):
        super().__init__(*args, ready="hub is ready", **options)
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    async def http(self, method, path, user=None, body=None, *, backend=False, headers=None, data=None):
        """As `user` with a token; or with `backend`, with the API key and for `user` if there is one."""
        sent = {"Authorization": f"Bearer {API_KEY if backend else token(user)}"} if backend or user else {}
        if backend and user:
            sent["Afterword-User"], sent["Afterword-Tenant"] = (
                quote(it or "", safe="") for it in split(user)
            )
        async with (
            aiohttp.ClientSession() as http,
            http.request(
                method, self.url + path, json=body, data=data, headers=sent | (headers or {})
            ) as got,
        ):
            return Response(got.status, got.headers, await got.text())

    async def submit(self, user, agent, input=None, *, session="s", backend=False, **fields):
        """The new run's id."""
        body = {"agent": agent, "input": input, **fields}
        path = f"/v1/sessions/{quote(session, safe='')}/runs"
        response = await self.http("POST", path, user, body, backend=backend)
        assert response.status in (200, 202), response.text
        return response.json["id"]

    async def run(self, user, run, wait=0):
        response = await self.http("GET", f"/v1/runs/{run}?wait={wait}", user)
        assert response.status == 200, response.text
        return response.json

    async def ended(self, user, run):
        found = await self.run(user, run, wait=40)
        assert found["ended_at"], f"the run has not ended: {found}"
        return found

    async def has_redis(self, expected=True):
        return ("warnings" not in (await self.http("GET", "/readyz")).json) == expected

    def client(self, user, **options):
        """`async with hub.client(user) as client`: connected, and past `hello`."""
        return Client(self.url, token(user), **options)


class Stack:
    """Settings are given as keywords, `lease=1` for AFTERWORD_LEASE. Each has its own prefix and database."""

    def __init__(self, redis, folder, **settings):
        self.redis, self.folder = redis, folder
        base = {
            "redis_url": redis.url,
            "prefix": f"t{secrets.token_hex(4)}",
            "secret": SECRET,
            "api_key": API_KEY,
        }
        self.settings = base | settings
        self.prefix = self.settings["prefix"]
        if "database_url" not in settings:
            self.settings["database_url"] = new_database(folder)
        self.processes = []
        self.program = AFTERWORD

    def environment(self, **settings):
        chosen = {name: value for name, value in (self.settings | settings).items() if value is not None}
        return clean_environment() | {f"AFTERWORD_{name.upper()}": str(it) for name, it in chosen.items()}

    def config(self, **settings):
        """For code that runs in the test's own process."""
        return Config(**(self.settings | settings))

    def hub(self, *flags, wait=True, env=None, **settings):
        port = free_port()
        command = [*self.program, "hub", "--port", port, *flags]
        return self._add(
            Hub(command, self._log("hub"), port=port, env=self.environment(**settings) | (env or {})), wait
        )

    def worker(self, app="tests.harness.agents:app", *, wait=True, env=None, **settings):
        return self._role(["worker", app], wait, env, settings)

    def notifier(self, *, wait=True, env=None, **settings):
        return self._role(["notifier"], wait, env, settings)

    def ready(self):
        """Waits for the processes that were started side by side, with `wait=False`."""
        for process in self.processes:
            process.wait_until_ready()
        return self

    def keys(self):
        return self.redis.keys(f"*{self.prefix}:*")

    def sql(self, statement):
        """The rows of its database."""
        return query(self.settings["database_url"], statement)

    def dump(self):
        """All that its database holds, as text."""
        rows = (row for table in TABLES.values() for row in self.sql(f"SELECT * FROM {table.name}"))
        return "\n".join(map(str, rows))

    def close(self):
        for process in self.processes:
            process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _role(self, arguments, wait, env, settings):
        role, environment = arguments[0], self.environment(**settings) | (env or {})
        environment.setdefault("TEST_FOLDER", str(self.folder))
        process = Process(
            [*self.program, *arguments], self._log(role), ready=f"{role} is ready", env=environment
        )
        return self._add(process, wait)

    def _log(self, role):
        return self.folder / f"{self.prefix}-{role}-{secrets.token_hex(2)}.log"

    def _add(self, process, wait):
        self.processes.append(process)
        return process.start(wait)
