"""Which bot serves which tenant, and which user a member of its workspace is."""

import asyncio
from functools import lru_cache, partial
from typing import Any

import aiohttp
import structlog

from afterword.core.accounts import account, tenant_of
from afterword.notifier.channels.apprise import Slack
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.configured import Channels
from afterword.notifier.slack.bot import Bot, Declined
from afterword.store import slack, tenants
from afterword.store.store import Store

_KEPT_OPEN = 4096
_ASKED_AT_ONCE = 16
_NOT_FULL_MEMBERS = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted")
log = structlog.get_logger()


class Workspaces:
    def __init__(self, store: Store, channels: Channels, http: aiohttp.ClientSession) -> None:
        self._store, self._channels = store, channels
        self._bot = lru_cache(_KEPT_OPEN)(partial(Bot, store.config, http))
        self._tenants: dict[str, str | None] = {}
        """By workspace, as last seen."""

    async def bot_of(self, tenant: str | None, team: str | None = None) -> Bot | None:
        """The tenant's own or else the deployment's, if it is installed in that workspace."""
        bot = await self._identified((await self._channels.of(tenant)).get("slack"), tenant)
        return bot if bot and team in (None, bot.team) else None

    async def find(self, team: str) -> tuple[Bot, str | None] | None:
        """The workspace's bot, and the tenant whose own it is."""
        if bot := await self.bot_of(known := self._tenants.get(team), team):
            return bot, known
        own = sorted((await tenants.with_channel(self._store, "slack")).items())
        channels: list[tuple[str | None, Channel | None]] = [(None, self._channels.shared.get("slack"))]
        channels += [(tenant, self._channels.own(tenant, "slack", url)) for tenant, url in own]
        trouble = None
        for start in range(0, len(channels), _ASKED_AT_ONCE):
            some = channels[start : start + _ASKED_AT_ONCE]
            bots = await asyncio.gather(
                *(self._identified(it, by) for by, it in some), return_exceptions=True
            )
            for (tenant, _), found in zip(some, bots, strict=True):
                if isinstance(found, BaseException):
                    trouble = found
                elif found and found.team == team:
                    self._tenants[team] = tenant
                    return found, tenant
        if trouble:
            raise trouble
        return None

    async def users(self, bot: Bot, tenant: str | None, member: str) -> list[str]:
        """The accounts that this member may act as, the likeliest first. `tenant` is the workspace's."""
        if known := await self._with_contact(bot, member):
            return known
        try:
            person: dict[str, Any] = (await bot.call(bot.api.users_info, user=member))["user"]
        except Declined as refusal:
            log.warning("Slack would not say who a member is", reason=str(refusal))
            return []
        if bot.team not in (person.get("team_id"), *person.get("enterprise_user", {}).get("teams", ())):
            return []  # another organisation vouches for its address
        email = person.get("profile", {}).get("email")
        if email and (known := await self._with_contact(bot, email)):
            return known
        is_welcome = self._store.config.slack_users == "workspace" and not any(
            map(person.get, _NOT_FULL_MEMBERS)
        )
        return [account(f"slack:{member}", tenant)] if is_welcome else []

    async def _with_contact(self, bot: Bot, contact: str) -> list[str]:
        users = await slack.users_with_contact(self._store, contact)
        return [user for user in users if await self.bot_of(tenant_of(user), bot.team)]

    async def _identified(self, channel: Channel | None, tenant: str | None) -> Bot | None:
        """Raises `Unreachable`."""
        if not isinstance(channel, Slack) or channel.bot_token is None:
            return None
        bot = self._bot(channel.bot_token)
        try:
            await bot.identify()
        except Declined as refusal:
            log.error("Slack refuses a bot token", tenant=tenant, reason=str(refusal))
            return None
        return bot
