"""A notifier's share of the work in Slack. Each piece is leased, so any number of notifiers may run."""

import asyncio
import logging
import secrets
from contextlib import suppress
from functools import partial

import aiohttp
import structlog
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from afterword.core.errors import Refused, plain_traceback
from afterword.core.notify.slack import Heard
from afterword.notifier.channels.configured import Channels
from afterword.notifier.slack.bot import Declined, Unreachable, web_client
from afterword.notifier.slack.hearing import act_on
from afterword.notifier.slack.showing import Showing, Shown, close_question, look_at
from afterword.notifier.slack.workspaces import Workspaces
from afterword.store import slack
from afterword.store.alarm import guarded, keep_looking, repeat
from afterword.store.slack import LeaseLost, Work
from afterword.store.store import Store, patiently

_MOST_AT_ONCE = 500
_LONGEST_BACKOFF = 60.0
_HANDING_BACK = 2.0
log = structlog.get_logger()


class SlackWork:
    def __init__(self, store: Store, channels: Channels, http: aiohttp.ClientSession) -> None:
        self._store, self._token = store, secrets.token_hex(6)
        self._workspaces = Workspaces(store, channels, http)
        self._held: dict[str, asyncio.Task[object]] = {}

    async def run(self) -> None:
        """Until canceled. What is under way is then handed back, for another notifier to go on with at once."""
        store = self._store
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(keep_looking(store, slack.TOPIC, self._start_due))
                tasks.create_task(
                    repeat(partial(slack.renew, store, self._token, self._held), store.config.lease / 4)
                )
                tasks.create_task(repeat(partial(slack.forget_old_events, store), 600))
        finally:
            held = dict(self._held)
            for task in held.values():
                task.cancel()
            await asyncio.gather(*held.values(), return_exceptions=True)
            with suppress(Refused, TimeoutError):  # their leases run out
                async with asyncio.timeout(_HANDING_BACK):
                    await slack.release(store, self._token, held)

    async def _start_due(self) -> float | None:
        looked_at = self._store.now()
        for work in await slack.claim(self._store, self._token, self._held, _MOST_AT_ONCE - len(self._held)):
            self._held[work.id] = task = asyncio.create_task(guarded(partial(self._carry_out, work)))
            task.add_done_callback(partial(self._let_go, work.id))
        return await slack.next_due(self._store, looked_at)

    def _let_go(self, id: str, _: object) -> None:
        del self._held[id]
        self._store.hints.send(slack.TOPIC)  # the thread's next event may be waiting

    async def _carry_out(self, work: Work) -> None:
        store, config = self._store, self._store.config
        try:
            return await {"event": self._hear, "run": self._show, "buttons": self._close}[work.kind](work)
        except LeaseLost:
            return None
        except (Unreachable, Refused) as trouble:
            work.state["failing_since"] = work.state.get("failing_since") or store.now()
            failing_for = store.now() - work.state["failing_since"]
            if failing_for < config.notify_give_up_after:
                log.warning("work in Slack will be retried", work=work.id, reason=str(trouble))
                delay = min(max(failing_for, config.notify_retry_after), _LONGEST_BACKOFF)
                return await patiently(lambda: slack.put_back(store, work, delay))
            log.error("work in Slack has failed for too long", work=work.id, reason=str(trouble))
        except Declined as refusal:
            log.error("Slack refused a call", work=work.id, reason=str(refusal))
        except Exception as error:
            log.error("work in Slack raised", work=work.id, exception=plain_traceback(error))
        return await patiently(lambda: slack.end(store, work, is_done=False))

    async def _hear(self, work: Work) -> None:
        await act_on(self._store, self._workspaces, Heard(**work.state))
        await patiently(lambda: slack.end(self._store, work, is_done=True))

    async def _close(self, work: Work) -> None:
        run, tenant, channel, ts, question = (
            work.state[it] for it in ("run", "tenant", "channel", "ts", "question")
        )
        if bot := await self._workspaces.bot_of(tenant):
            await close_question(bot, channel, ts, await look_at(self._store, run), question)
        await patiently(lambda: slack.end(self._store, work, is_done=True))

    async def _show(self, work: Work) -> None:
        store, shown = self._store, Shown(**work.state)
        if (bot := await self._workspaces.bot_of(shown.tenant, shown.thread.team)) is None:
            raise Declined("the channel slack is no longer for this workspace")
        if (waiting := await Showing(store, bot, work, shown).show()) is None:
            await patiently(lambda: slack.end(store, work, is_done=True))
        else:
            await patiently(lambda: slack.park(store, work, waiting))


async def listen(store: Store, http: aiohttp.ClientSession, app_token: str) -> None:
    """Socket Mode, until canceled. The SDK reconnects by itself, and Slack repeats what was not acknowledged."""

    async def hear(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        await slack.hear(store, request.payload)
        await client.send_socket_mode_response({"envelope_id": request.envelope_id})

    logger = logging.Logger("slack_sdk.socket_mode", logging.WARNING)
    logger.addHandler(_Brief())
    client = SocketModeClient(app_token, logger, web_client(store.config, http))
    client.socket_mode_request_listeners.append(hear)
    try:
        await client.connect()  # type: ignore[no-untyped-call]
        log.info("Slack is connected by Socket Mode")
        await asyncio.Event().wait()
    finally:
        await client.close()  # type: ignore[no-untyped-call]


class _Brief(logging.Handler):
    """The SDK's own lines can hold the socket's URL, which is a secret."""

    def emit(self, record: logging.LogRecord) -> None:
        if error := record.exc_info and record.exc_info[1]:
            data = getattr(getattr(error, "response", None), "data", None)
            reason = data.get("error") if isinstance(data, dict) else type(error).__name__
            log.warning("Socket Mode met an error, and tries again", reason=reason)
