"""A job's way through a hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast
from urllib.parse import quote

import aiohttp
import orjson
from yarl import URL

from afterword.core.accounts import name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.wire.jobs import Receipt
from afterword.core.wire.requests import Submit


class HubLink:
    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self._http = http
        self._base = str(URL(url).with_user(None).with_query(None)).rstrip("/")

    async def open(self, new: Submit) -> tuple[str, bool]:
        status, run = await self._post(
            f"/v1/sessions/{quote(new.session, safe='')}/runs", new.model_dump(exclude_unset=True)
        )
        return run["id"], status == 202

    async def send(self, run: str, batch: dict[str, Any]) -> Receipt:
        return cast(Receipt, (await self._post(f"/v1/runs/{run}/events", batch))[1])

    async def _post(self, path: str, body: dict[str, Any]) -> tuple[int, Any]:
        url = URL(self._base + path, encoded=True)
        try:
            async with self._http.post(url, data=orjson.dumps(body), allow_redirects=False) as response:
                status, content = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            why = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise Refused("unavailable", f"The hub at {self._base} can't be reached: {why}") from None
        try:
            reply = orjson.loads(content)
            if status in (200, 202):
                return status, reply
            code = reply["error"]["code"]
            # A hub takes an unknown key for a user's token, and would say what is wrong with that.
            message = "That is not the API key." if code == "unauthorized" else reply["error"]["message"]
            refusal = Refused(code, message)
        except (ValueError, LookupError, TypeError):
            passing = status >= 500 or status in (408, 429)
            message = f"{self._base} answered with status {status}, and not as a hub does."
            refusal = Refused("unavailable" if passing else "bad_request", message)
        raise refusal


@asynccontextmanager
async def open_hub_link(url: str, api_key: str, user: str) -> AsyncIterator[HubLink]:
    headers = {
        "Authorization": f"Bearer {api_key}",
        "Afterword-User": quote(name_of(user), safe=""),
        "Afterword-Tenant": quote(tenant_of(user) or "", safe=""),
        "Content-Type": "application/json",
    }
    # Well within the default lease, so that one request into a dead connection doesn't lose the job.
    timeout = aiohttp.ClientTimeout(total=30, sock_connect=3, sock_read=6)
    async with aiohttp.ClientSession(headers=headers, timeout=timeout) as http:
        yield HubLink(http, url)
