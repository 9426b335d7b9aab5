"""Real Redis, in each shape that Afterword supports. TEST_REDIS picks the shape that the suite runs on."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from afterword.live.embedded import fetch_valkey, find_server
from tests.harness.processes import Process, free_port, wait_for


@cache
def _program(valkey):
    with ThreadPoolExecutor(1) as pool:  # a test's event loop may be running in this thread
        return pool.submit(asyncio.run, fetch_valkey() if valkey else find_server()).result()


class Server(Process):
    """It keeps nothing. After a kill it starts empty, or from the snapshot of its last SAVE."""

    def __init__(self, folder, *options, valkey=False, config="", sentinel=False):
        self.port = free_port()
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir(parents=True)
        # Sentinels record a server's new role in this file, so that it keeps the role over a restart.
        (self.folder / "redis.conf").write_text(config)
        command = [_program(valkey), self.folder / "redis.conf"]
        if sentinel:
            command += ["--sentinel"]
        else:
            command += ["--appendonly", "no", "--save", "", "--repl-diskless-sync-delay", 0]
        command += ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, *options]
        super().__init__(command, self.folder / "log", ready="+monitor" if sentinel else "Ready to accept")
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(
            "127.0.0.1", self.port, decode_responses=True, protocol=2, retry=Retry(NoBackoff(), 1)
        )
        self.start()

    def ask(self, *command):
        """None while it can't answer."""
        with suppress(redis.RedisError):
            return self.client.execute_command(*command) if self.alive else None

    @property
    def replication(self):
        return self.ask("INFO", "replication") or {}


class Single:
    def __init__(self, folder, *options, valkey=False):
        self.servers = [Server(folder, *options, valkey=valkey)]
        self.url = self.servers[0].url

    @property
    def primaries(self):
        return [server for server in self.servers if server.replication.get("role") == "master"]

    def keys(self, pattern="*"):
        return sorted(key for server in self.primaries for key in server.client.scan_iter(pattern, 1000))

    def channels(self, pattern="*"):
        return sorted(name for it in self.primaries for name in it.client.pubsub_shardchannels(pattern))

    def drop_subscribers(self):
        for server in self.servers:
            server.ask("CLIENT", "KILL", "TYPE", "pubsub")

    def is_whole(self):
        """Every server is up, and every replica has its primary's data."""
        states = [server.replication for server in self.servers]
        return all(it.get("role") == "master" or it.get("master_link_status") == "up" for it in states)

    def close(self):
        for server in self.servers:
            server.client.close()
            server.kill()


class Sentinel(Single):
    """A primary, a replica and three sentinels."""

    def __init__(self, folder):
        primary = Server(folder)
        self.servers = [primary, Server(folder, config=f"replicaof 127.0.0.1 {primary.port}\n")]
        wait_for(super().is_whole, "the replica")
        config = (
            f"sentinel monitor main 127.0.0.1 {self.servers[0].port} 2\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n"
        )
        self.sentinels = [Server(folder, config=config, sentinel=True) for _ in range(3)]
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{it.port}' for it in self.sentinels)}/main"
        wait_for(self.is_whole, "the sentinels to meet")

    def is_whole(self):
        views = [it.client.sentinel_master("main") for it in self.sentinels]
        met = all(view["num-other-sentinels"] == 2 and view["num-slaves"] == 1 for view in views)
        # One reading: between two, a former primary can turn into a replica that has none of the data yet.
        states = [
            it.get("master_link_status", it.get("role")) for it in (s.replication for s in self.servers)
        ]
        return met and set(states) == {"master", "up"}

    def close(self):
        self.servers += self.sentinels
        super().close()


class Cluster(Single):
    """Three primaries, each with a replica."""

    def __init__(self, folder):
        options = (
            "--cluster-enabled",
            "yes",
            "--cluster-node-timeout",
            2000,
            "--cluster-replica-validity-factor",
            0,
        )
        buses = [free_port() for _ in range(6)]
        self.servers = [Server(folder, *options, "--cluster-port", bus) for bus in buses]
        for index, server in enumerate(self.servers):
            server.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            if index < 3:
                server.client.execute_command(
                    "CLUSTER", "ADDSLOTSRANGE", 16384 * index // 3, 16384 * (index + 1) // 3 - 1
                )
        for index, server in enumerate(self.servers):
            for other, bus in zip(self.servers[:index], buses, strict=False):
                server.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        for primary, replica in zip(self.servers[:3], self.servers[3:], strict=True):
            name = primary.ask("CLUSTER", "MYID")
            wait_for(
                lambda replica=replica, name=name: replica.ask("CLUSTER", "REPLICATE", name), "the nodes"
            )
        self.url = f"redis+cluster://{','.join(f'127.0.0.1:{it.port}' for it in self.servers[:3])}"
        wait_for(self.is_whole, "the cluster")

    def is_whole(self):
        agreed = all(
            "cluster_state:ok" in (it.ask("CLUSTER", "INFO") or "")
            and (it.ask("CLUSTER", "NODES") or "").count("slave") == 3
            for it in self.servers
        )
        return agreed and super().is_whole()


def start_redis(folder, shape=None):
    shape = shape or os.environ.get("TEST_REDIS", "single")
    if shape in ("single", "valkey"):
        return Single(folder, valkey=shape == "valkey")
    return {"sentinel": Sentinel, "cluster": Cluster}[shape](folder)
