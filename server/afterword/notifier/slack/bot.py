"""Slack's Web API, as one bot token sees it. No error holds the token, or the words of a message."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from afterword.core.config import Config
from afterword.core.errors import AfterwordError
from afterword.notifier.channels.chats import CODES
from afterword.notifier.channels.outcome import UNSTATED_PAUSE, read_retry_after

_FILE_DOMAINS = (".slack.com", ".slack-gov.com")
_TRANSFER = aiohttp.ClientTimeout(total=300, sock_read=30)


class Declined(AfterwordError):
    """Slack said no, and would again. The text is its code."""


class Unreachable(AfterwordError):
    """Worth another try. The call may have been carried out."""


def web_client(config: Config, http: aiohttp.ClientSession, token: str | None = None) -> AsyncWebClient:
    """Without the SDK's own retries, which would append the same words twice."""
    base_url = config.slack_api_url or AsyncWebClient.BASE_URL
    return AsyncWebClient(token, base_url, session=http, retry_handlers=[])


class Bot:
    def __init__(self, config: Config, http: aiohttp.ClientSession, token: str) -> None:
        self.api = web_client(config, http, token)
        self.team = self.user = ""
        self.streams = 0
        """How many this process has open. They share the workspace's rate limit."""
        self._http, self._config = http, config
        self._limited_until: dict[str, float] = {}

    async def identify(self) -> None:
        if not self.team:
            me = await self.call(self.api.auth_test)
            self.team, self.user = me["team_id"], me["user_id"]

    async def call(self, method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any) -> Any:
        """Waits out rate limits, which are per method."""
        while True:
            await asyncio.sleep(max(0, self._limited_until.get(method.__name__, 0) - time.monotonic()))
            try:
                return await method(**arguments)
            except SlackApiError as error:
                response = error.response
            except (aiohttp.ClientError, OSError) as error:
                raise Unreachable(type(error).__name__) from None
            data, status = getattr(response, "data", None), getattr(response, "status_code", 500)
            code = data.get("error") if isinstance(data, dict) else None
            if code in ("ratelimited", "rate_limited") or status == 429:
                pause = read_retry_after(response.headers.get("Retry-After")) or UNSTATED_PAUSE
                self._limited_until[method.__name__] = time.monotonic() + pause
            else:
                is_passing = code in CODES["Slack"].passing or (code is None and not 400 <= status < 500)
                raise (Unreachable if is_passing else Declined)(code or f"HTTP {status}")

    async def try_to(self, method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any) -> bool:
        """For what the answer can do without."""
        try:
            await self.call(method, **arguments)
        except Declined:
            return False
        return True

    async def download(self, url: str, limit: int) -> bytes:
        """A redirect is a refusal: Slack sends a token that may not read the file to its sign-in page."""
        content, headers = bytearray(), {"Authorization": f"Bearer {self.api.token}"}
        try:
            async with self._http.get(
                self._at_slack(url), headers=headers, allow_redirects=False, timeout=_TRANSFER
            ) as response:
                _check(response.status)
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > limit:
                        raise Declined("too_large")
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(type(error).__name__) from None
        return bytes(content)

    async def upload(self, name: str, content: bytes) -> str:
        """The file's id. Nobody sees it until the upload is completed."""
        slot = await self.call(self.api.files_getUploadURLExternal, filename=name, length=len(content))
        try:
            async with self._http.post(slot["upload_url"], data=content, timeout=_TRANSFER) as response:
                _check(response.status)
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(type(error).__name__) from None
        return str(slot["file_id"])

    def _at_slack(self, text: str) -> URL:
        """The token goes nowhere else, and a shared link to another service can have any address."""
        try:
            url, api = URL(text), URL(self.api.base_url)
        except ValueError:
            raise Declined("not_at_slack") from None
        is_api = (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port)
        if not (is_api or (url.scheme == "https" and (url.host or "").endswith(_FILE_DOMAINS))) or url.user:
            raise Declined("not_at_slack")
        return url


def _check(status: int) -> None:
    if status != 200:
        raise (Unreachable if status >= 500 or status == 429 else Declined)(f"HTTP {status}")
