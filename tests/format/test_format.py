"""Stored samples of each format, and what a later release may have written."""

import asyncio
import itertools
import json
import sqlite3
import time
from contextlib import closing, suppress

import pytest
from redis import Redis

from afterword.core.errors import SetupError
from afterword.db.database import Database
from afterword.db.opening import FORMAT
from afterword.store.opening import open_store
from afterword.upgrade import importer
from afterword.upgrade import upgrade as upgrading
from afterword.upgrade.upgrade import open_current, open_upgraded
from tests.format.sample import CENTURY, USER, path_of, read_all
from tests.harness.agents import Board
from tests.harness.databases import new_database
from tests.harness.servers import Single
from tests.harness.stack import Stack


@pytest.fixture
def own(tmp_path):
    with (
        closing(Single(tmp_path)) as redis,
        Stack(redis, tmp_path, prefix="sample", result_ttl=CENTURY) as stack,
    ):
        yield stack


def restore(stack, version):
    """Gives what was read when it was recorded."""
    sample = json.loads(path_of(version, "json").read_text())
    if version >= 3:
        stack.settings["database_url"] = f"sqlite:///{stack.folder}/sample.db"
        with closing(sqlite3.connect(stack.folder / "sample.db")) as database:
            database.executescript(path_of(version, "sql").read_text())
    else:
        restore_keys(stack, sample["keys"])
    return {path: {**reply, "seq": None} for path, reply in sample["reads"].items()}


def restore_keys(stack, keys):
    """Some stored values are not text, and have crossed the JSON file as surrogates."""
    with Redis.from_url(stack.redis.url, encoding_errors="surrogateescape", protocol=2) as client:
        writers = {
            "string": client.set,
            "hash": lambda key, value: client.hset(key, mapping=value),
            "set": lambda key, value: client.sadd(key, *value),
            "zset": client.zadd,
            "list": lambda key, value: client.rpush(key, *value),
            "stream": lambda key, value: [client.xadd(key, fields, entry) for entry, fields in value],
        }
        for key, typed in keys.items():
            [(kind, value)] = typed.items()
            writers[kind](key, value)


def stop_the_clocks(stack):
    """They have run on since the sample was recorded."""
    for id, stored in stack.sql("SELECT id, record FROM afterword_run WHERE ended_at IS NULL"):
        record = json.loads(stored) | {"detach_at": None, "turn_ends_at": None, "quiet_since": time.time()}
        record["deadline_at"] = time.time() + 3600
        text = json.dumps(record).replace("'", "''")
        stack.sql(f"UPDATE afterword_run SET record = '{text}', wake_at = NULL WHERE id = '{id}'")


async def upgrade(stack):
    async with open_upgraded(stack.config(), asyncio.Event()):
        pass


def old_keys(stack):
    return [key for key in stack.keys() if ":u:" in key or ":r:" in key]


def as_far_as(stored, read):
    """What was read, without the fields that have been added since."""
    if isinstance(stored, dict) and stored and isinstance(read, dict):
        return {name: as_far_as(stored[name], it) for name, it in read.items() if name in stored}
    if isinstance(stored, list) and len(stored) == len(read):
        return [as_far_as(*pair) for pair in zip(stored, read, strict=True)]
    return read


async def check_reads(hub, reads):
    found = await read_all(hub, reads)
    assert as_far_as(reads, {path: {**reply, "seq": None} for path, reply in found.items()}) == reads


@pytest.mark.parametrize(
    ("version", "kind"),
    [*((n, "sqlite") for n in range(1, FORMAT + 1)), (1, "postgresql"), (2, "postgresql")],
)
async def test_a_stored_sample_opens_whole_and_its_work_goes_on(own, folder, version, kind):
    own.settings["database_url"] = new_database(folder, kind)
    reads = restore(own, version)
    _, kept, _, queued = reads["/v1/sessions/q3"]["runs"]
    [waiting] = reads["/v1/sessions/open"]["runs"]
    await upgrade(own)
    assert old_keys(own) == []
    stop_the_clocks(own)
    hub = own.hub()
    await check_reads(hub, reads)
    assert await hub.submit(USER, "play", kept["input"], session="q3", key="kept") == kept["id"]
    answer = {"question": waiting["question"]["question"], "value": "Yes."}
    assert (await hub.http("POST", f"/v1/runs/{waiting['id']}/answer", USER, answer)).json[
        "state"
    ] == "running"
    own.worker()
    resumed = await hub.ended(USER, queued["id"])
    assert (resumed["text"], resumed["data"]) == ("Queued.", {"notes": {"n": 1}})
    assert (await hub.ended(USER, waiting["id"]))["text"] == "Yes."
    if version >= 2:
        await check_the_tree_and_the_parked_run(hub, reads, Board(own.folder, USER))


async def check_the_tree_and_the_parked_run(hub, reads, board):
    told = await hub.ended(USER, await hub.submit(USER, "play", [["transcript"]], session="tree"))
    answers = [it["content"] for it in told["data"]["transcript"] if it["role"] == "assistant"]
    assert answers == ["Before.\n\n[Called order. It succeeded.]\n\nAfter.", "Kept."]
    [parked] = reads["/v1/sessions/parked"]["runs"]
    answer = {"question": parked["question"]["question"], "value": "Yes."}
    await hub.http("POST", f"/v1/runs/{parked['id']}/answer", USER, answer)
    woken = await hub.ended(USER, parked["id"])
    assert (woken["text"], woken["data"]) == ("Ordered. Yes.", {"incoming": ["By noon."]})
    assert (woken["tools"], board.notes("orders")) == (parked["tools"], [])


async def test_nothing_old_is_removed_if_a_run_reads_differently_after_its_import(own, monkeypatch):
    restore(own, 2)
    before, draft_row = old_keys(own), importer.rows.draft_row
    with monkeypatch.context() as patch:
        patch.setattr(importer.rows, "draft_row", lambda run, draft: draft_row({**run, "parts": []}, draft))
        with pytest.raises(SetupError, match="reads differently after its import"):
            await upgrade(own)
    assert (old_keys(own), own.sql("SELECT id FROM afterword_run")) == (before, [])


@pytest.mark.slow
async def test_an_upgrade_that_is_cut_off_after_any_commit_comes_to_the_same(own, monkeypatch):
    class Killed(BaseException):
        pass

    async def write_and_die(*arguments):
        nonlocal left
        result = await write(*arguments)
        if (left := left - 1) == 0:
            raise Killed
        return result

    write, outcomes = Database.write, set()
    monkeypatch.setattr(Database, "write", lambda *args, timeout=None: write_and_die(*args))
    monkeypatch.setattr(importer, "_ROWS_PER_COMMIT", 1)
    monkeypatch.setattr(upgrading, "_HELD_FOR", 0.05)
    for commits in itertools.count(1):
        own.settings["database_url"], left = new_database(own.folder, "sqlite"), commits
        own.redis.servers[0].client.flushall()
        restore(own, 2)
        with suppress(Killed):
            await upgrade(own)
        was_killed, left = left <= 0, -1
        await upgrade(own)
        [(stored,)] = own.sql("SELECT record FROM afterword_user")
        counts = [json.loads(stored)[it] for it in ("bytes", "unread", "unended")]
        tables = ("conversation", "run", "draft", "item", "journal", "state")
        counts += [own.sql(f"SELECT count(*) FROM afterword_{it}")[0][0] for it in tables]
        outcomes.add((*counts, len(old_keys(own))))
        if not was_killed:
            break
    assert commits > 8 and len(outcomes) == 1


async def test_an_import_does_not_go_on_without_a_redis_that_is_lost_midway(own, monkeypatch):
    async def lose_redis(*_):
        own.redis.servers[0].client.flushall()

    restore(own, 2)
    monkeypatch.setattr(upgrading, "_HELD_FOR", 0.05)
    with monkeypatch.context() as patch:
        patch.setattr(importer.Importer, "_import_settings", lose_redis)
        for _ in range(2):
            with pytest.raises(SetupError, match="Redis lost its data during the upgrade"):
                await upgrade(own)
    restore(own, 2)
    await upgrade(own)
    assert len(own.sql("SELECT id FROM afterword_run")) == 9


async def test_old_data_is_not_overlooked_because_redis_is_away(own):
    restore(own, 2)
    with pytest.raises(SetupError, match="older format"):  # as for any command, after which Redis is known
        await open_current(own.config()).__aenter__()
    (server := own.redis.servers[0]).kill()
    with pytest.raises(SetupError, match="Redis must be reachable"):
        await upgrade(own)
    server.start()
    restore(own, 2)
    await upgrade(own)
    assert len(own.sql("SELECT id FROM afterword_run")) == 9


async def test_an_old_snapshot_that_turns_up_later_is_not_imported(own):
    restore(own, 2)
    await upgrade(own)
    hub = own.hub()
    assert (await hub.http("DELETE", "/v1/user", USER, backend=True)).status == 200
    hub.kill()
    own.redis.servers[0].client.flushall()
    restore(own, 2)
    assert (await own.hub().http("GET", "/v1/sessions", USER)).json["sessions"] == []
    assert "rose" not in own.dump()


async def test_a_newer_format_or_another_partition_count_is_refused(stack):
    async with open_store(stack.config(partitions=4)), open_store(stack.config()) as second:
        assert second.partitions == 4
    with pytest.raises(SetupError, match="has 4 partitions"):
        await open_store(stack.config(partitions=8)).__aenter__()
    stack.sql(f"UPDATE afterword_setting SET value = '{FORMAT + 1}' WHERE name = 'format'")
    with pytest.raises(SetupError, match=f"has format {FORMAT + 1}.*Upgrade Afterword"):
        await open_store(stack.config()).__aenter__()


async def test_a_record_keeps_the_fields_that_a_later_release_added(clocked, stack, user):
    run = (await clocked.ended(user, await clocked.submit(user, "echo", "Hello.")))["id"]
    tables = ("afterword_run", "afterword_conversation", "afterword_user")
    for table in tables:
        stack.sql(f"""UPDATE {table} SET record = '{{"novel":1,' || substr(record, 2)""")
    await clocked.http("POST", f"/v1/runs/{run}/seen", user)
    await clocked.http("PATCH", "/v1/sessions/s", user, {"title": "New"})
    stored, conversation, owner = (json.loads(stack.sql(f"SELECT record FROM {it}")[0][0]) for it in tables)
    assert (stored["seen"], conversation["title"], owner["unread"]) == (True, "New", 0)
    assert stored["novel"] == conversation["novel"] == owner["novel"] == 1
