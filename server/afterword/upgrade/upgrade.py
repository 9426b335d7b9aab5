"""Opening a deployment, and the one-time step from an older format.

Only a hub, a worker or a notifier takes that step. It can't be taken back, so it must not happen because someone ran
a newer command. The setting `upgrade` says how far it has got: begun, checked, and then done.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.db.database import Connection, Work
from afterword.db.opening import FORMAT
from afterword.db.tables import Writes
from afterword.live.connection import TIMEOUT, TROUBLE
from afterword.store.changes import rows
from afterword.store.opening import open_store
from afterword.store.settings import put_settings
from afterword.store.store import Store
from afterword.upgrade.old_archive import OldArchive
from afterword.upgrade.old_redis import OldRedis

_LOCK = int.from_bytes(b"upgraded") >> 1
_NOTHING_OLD, _REDIS_STAMPED = "upgrade:nothing_old", "upgrade:from_redis"
_HELD_FOR, _LOOK_EVERY, _LONGEST = 5.0, 0.25, 120.0

log = structlog.get_logger()


class NotUpgraded(SetupError):
    """The stored data has an older format."""


class _TakenOver(Exception):
    """This process was too slow, and another is upgrading."""


@asynccontextmanager
async def open_current(config: Config) -> AsyncIterator[Store]:
    async with open_store(config) as store:
        if await (upgrade := _Upgrade(store)).is_needed():
            raise upgrade.refusal(await upgrade.redis.processes())
        yield store


@asynccontextmanager
async def open_upgraded(config: Config, stop: asyncio.Event) -> AsyncIterator[Store]:
    """It waits for the old release's processes to stop, or for another process to do the upgrade, until `stop`."""
    while True:
        async with open_store(config) as store:
            if not await (upgrade := _Upgrade(store)).is_needed(with_files=True):
                yield store
                return
            try:
                await upgrade.carry_out(stop)
            except (_TakenOver, Refused, *TROUBLE) as error:
                log.warning(
                    "the upgrade was interrupted, and goes on", reason=str(store.database.trouble or error)
                )
                await asyncio.sleep(1)


class _Upgrade:
    def __init__(self, store: Store) -> None:
        assert store.redis
        self._store, self._is_redis_up, self._needs_redis = store, store.redis.is_up, False
        self.redis, self._archive = (
            OldRedis(store.redis.client, store.config.prefix),
            OldArchive(store.database),
        )

    async def is_needed(self, *, with_files: bool = False) -> bool:
        """Once the database has said that it is done, no snapshot of Redis is ever looked at again."""
        state = await self._store.database.read(_read_state)
        if "upgrade" in state:
            return state["upgrade"] != "done" or bool(
                with_files and self._store.blobs and "upgrade:files" not in state
            )
        await self._archive.open()
        if self._archive.id is not None:
            return True
        version, is_in_use = await self._version_in_redis(), await self._is_in_use()
        if version is None:
            if not is_in_use and _NOTHING_OLD not in state:
                raise SetupError("Redis must be reachable at the first start, as it may hold data to import.")
            return False
        if version < FORMAT and is_in_use:
            log.warning(
                "Redis has data of an older format, which is ignored, as this database is in use already"
            )
            return False
        if version >= FORMAT and _NOTHING_OLD not in state:
            await put_settings(self._store, {_NOTHING_OLD: "seen"})
        return version < FORMAT

    async def _version_in_redis(self) -> int | None:
        """None if it can't be read."""
        with suppress(*TROUBLE):
            async with asyncio.timeout(TIMEOUT):
                if self._is_redis_up:
                    return int((await self.redis.hash(self.redis.shared("format"))).get("version", FORMAT))
        return None

    def refusal(self, older: list[str]) -> NotUpgraded:
        first = (
            f"Stop the previous release's processes ({', '.join(older)}), then start" if older else "Start"
        )
        return NotUpgraded(
            f"The stored data has an older format than {FORMAT}. {first} a hub, worker or notifier of this release, "
            "which upgrades it."
        )

    async def carry_out(self, stop: asyncio.Event) -> None:
        awaited: list[str] | None = None
        while (older := await self._older_processes()) or not await self._store.database.write(
            self._hold, [_LOCK]
        ):
            if stop.is_set():
                raise self.refusal(older)
            if older != awaited:
                whom = (
                    "the previous release's processes to stop, to upgrade"
                    if older
                    else "another process to upgrade"
                )
                log.warning(f"waiting for {whom}", processes=(awaited := older))
            await asyncio.sleep(_LOOK_EVERY)
        holding, working = asyncio.create_task(self._keep_holding()), asyncio.create_task(self._take_steps())
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise NotUpgraded("Stopped during the upgrade. The next process to start goes on with it.")
            working.result()
        finally:
            for task in (holding, working, stopping):
                task.cancel()
            await asyncio.wait([holding, working])
        await self._set({"upgrade:holder": "- 0"})

    async def _older_processes(self) -> list[str]:
        """A snapshot that turns up after the check may list processes too."""
        is_checked = (await self._store.database.read(_read_state)).get("upgrade") in ("checked", "done")
        return [] if is_checked else await self.redis.processes()

    async def _take_steps(self) -> None:
        from afterword.upgrade.importer import Importer  # only this once
        from afterword.upgrade.old_files import import_files

        state = await self._store.database.read(_read_state)
        await self._archive.open()
        if state.get("upgrade") not in ("checked", "done"):
            began_at = float(state.get("upgrade:began_at", self._store.now()))
            await self._begin(began_at, is_resumed=_REDIS_STAMPED in state)
            await Importer(self._store, self.redis, self._archive, self._commit_imported).run()
            await self._commit(lambda connection: self._finish(connection, self._store.now() - began_at))
        if state.get("upgrade") != "done":
            await self.redis.remove_keys()
            await self._archive.remove()
            await self._set({"upgrade": "done"})
            log.info("the stored data is upgraded", format=FORMAT)
        if self._store.blobs and "upgrade:files" not in state:
            log.info("the files are imported", files=await import_files(self._store, self._store.blobs))
            await self._set({"upgrade:files": "done"})

    async def _begin(self, began_at: float, *, is_resumed: bool) -> None:
        if is_resumed:
            await self._require_same_redis()
        if not (stamp := await self.redis.hash(key := self.redis.shared("format"))):
            log.warning(
                "Redis has nothing of the previous release, so only the database's history is imported"
            )
        recorded = await self.redis.client.get(self.redis.shared("archive"))
        if recorded and recorded.decode() != self._archive.id:
            raise SetupError(
                "AFTERWORD_DATABASE_URL is not the database that this Redis keeps its history in. Give the same one "
                "as before the upgrade."
            )
        self.redis.partitions = int(
            stamp.get("partitions") or self._archive.partitions or self._store.partitions
        )
        await self._set(
            {"upgrade": "begun", "upgrade:began_at": repr(began_at), "partitions": str(self.redis.partitions)}
        )
        await self.redis.client.hset(key, mapping={"version": FORMAT, "partitions": self.redis.partitions})
        if stamp:
            await self._set({_REDIS_STAMPED: "yes"})
        self._needs_redis = bool(stamp)

    async def _require_same_redis(self) -> None:
        """An import that went on would end with a part of the data, and no snapshot is looked at after that."""
        if not await self.redis.hash(self.redis.shared("format")):
            raise SetupError(
                "Redis lost its data during the upgrade. Restore it from a snapshot, or start and stop the previous "
                "release to go on without it. Then start this release again."
            )

    async def _commit_imported(self, work: Work[None]) -> None:
        if self._needs_redis:
            await self._require_same_redis()
        await self._commit(work)

    async def _finish(self, connection: Connection, took: float) -> None:
        """The runs that waited for the import get its time back."""
        writes = Writes()
        for (json,) in await connection.fetch(
            "SELECT record FROM afterword_run WHERE unended_since IS NOT NULL"
        ):
            if (run := rows.load_run(json)).deadline_at and not run.question:
                run.deadline_at += took
                writes.put("run", **rows.run_row(run, self._store.config))
        writes.put("setting", name="upgrade", value="checked")
        await connection.apply(writes)

    async def _is_in_use(self) -> bool:
        return bool(await self._store.database.fetch("SELECT 1 FROM afterword_user LIMIT 1"))

    async def _set(self, settings: dict[str, str]) -> None:
        writes = Writes()
        for name, value in settings.items():
            writes.put("setting", name=name, value=value)
        await self._commit(lambda connection: connection.apply(writes))

    async def _commit(self, work: Work[None]) -> None:
        async def if_still_ours(connection: Connection) -> None:
            if not (await _read_state(connection)).get("upgrade:holder", "").startswith(self._store.process):
                raise _TakenOver
            await self._hold(connection)
            await work(connection)

        await self._store.database.write(if_still_ours, [_LOCK], _LONGEST)

    async def _hold(self, connection: Connection) -> bool:
        holder, until = (await _read_state(connection)).get("upgrade:holder", "- 0").split()
        if is_free := holder == self._store.process or float(until) < self._store.now():
            (writes := Writes()).put(
                "setting",
                name="upgrade:holder",
                value=f"{self._store.process} {self._store.now() + _HELD_FOR}",
            )
            await connection.apply(writes)
        return is_free

    async def _keep_holding(self) -> None:
        while True:
            await asyncio.sleep(_HELD_FOR / 5)
            with suppress(Refused):
                await self._store.database.write(self._hold, [_LOCK])


async def _read_state(connection: Connection) -> dict[str, str]:
    found = await connection.fetch("SELECT name, value FROM afterword_setting WHERE name LIKE 'upgrade%'")
    return dict(found)
