"""compose.yaml without Docker: each service's own command, settings and health check, on loopback."""

import os
import re
import shlex
import subprocess
import sysconfig
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml

from tests.harness.postgres import PASSWORD, Postgres
from tests.harness.processes import ROOT, Process, free_port, until
from tests.harness.servers import Single
from tests.harness.stack import API_KEY, SECRET, Hub

DOT_ENV = {"AFTERWORD_SECRET": SECRET, "AFTERWORD_API_KEY": API_KEY, "POSTGRES_PASSWORD": PASSWORD}


def services(replacements, **dot_env):
    text = (ROOT / "compose.yaml").read_text()
    text = re.sub(r"\$\{(\w+)(?::[-?]([^}]*))?\}", lambda it: (DOT_ENV | dot_env).get(it[1], it[2]), text)
    for in_a_container, here in replacements.items():
        assert in_a_container in text
        text = text.replace(in_a_container, here)
    return yaml.safe_load(text)["services"]


@pytest.mark.slow
async def test_the_services_make_a_working_deployment(tmp_path, user):
    with ExitStack() as cleanup:
        valkey = cleanup.enter_context(
            closing(Single(tmp_path, *services({})["valkey"]["command"][1:], valkey=True))
        )
        postgres, port = cleanup.enter_context(Postgres(tmp_path)), free_port()
        postgres.run("psql", postgres.url("postgres"), "-c", "CREATE DATABASE afterword")
        (tmp_path / "data").mkdir()
        here = services(
            {
                "8700": str(port),
                "0.0.0.0": "127.0.0.1",
                "valkey:6379": f"127.0.0.1:{valkey.servers[0].port}",
                "postgres:5432": f"127.0.0.1:{postgres.port}",
                "file:///data": (tmp_path / "data").as_uri(),
            }
        )
        path = {"PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"}
        env = DOT_ENV | here["hub"]["environment"] | path
        hub = Hub(here["hub"]["command"], tmp_path / "hub.log", port=port, env=env, cwd=tmp_path)
        others = [
            Process(here[role]["command"], tmp_path / f"{role}.log", ready="is ready", env=env, cwd=tmp_path)
            for role in ("worker", "notifier")
        ]
        assert here["worker"]["environment"] == here["notifier"]["environment"] == here["hub"]["environment"]

        def run(*command):
            return subprocess.run(command, env=hub.env, cwd=tmp_path, capture_output=True, text=True)

        assert run(*here["hub"]["healthcheck"]["test"][1:]).returncode == 1
        for process in (hub, *others):
            cleanup.callback(process.start(wait=False).kill)
        for process in (hub, *others):
            process.wait_until_ready()
        await until(lambda: run(*here["hub"]["healthcheck"]["test"][1:]).returncode == 0)
        doctor = run("afterword", "doctor")
        assert doctor.returncode == 0, doctor.stdout
        ended = await hub.ended(user, await hub.submit(user, "analyst", "Hello"))
        assert ended["state"] == "completed"
        as_analyst = "CREATE ROLE analyst; GRANT SELECT ON afterword_report TO analyst; SET ROLE analyst"
        query = postgres.url("afterword"), "-qAt", "-c", as_analyst, "-c", "SELECT id FROM afterword_report"
        assert postgres.run("psql", *query).split() == [ended["id"]]
        assert "stored in PostgreSQL" in doctor.stdout

        postgres.kill()
        ready = await hub.http("GET", "/readyz")
        assert (ready.status, "The database is unavailable" in ready.text) == (503, True)
        doctor = run("afterword", "doctor")
        assert (doctor.returncode, PASSWORD in doctor.stdout) == (1, False)
        assert "AFTERWORD_DATABASE_URL" in doctor.stdout
        assert "AFTERWORD_DATABASE_URL" in run("afterword", "agents").stderr


def test_the_image_is_given_all_that_the_package_is_built_from():
    copied = [
        shlex.split(line)[:-1]
        for line in re.findall(r"^COPY (?!--)(.+)", (ROOT / "Dockerfile").read_text(), re.M)
    ]
    sources = {source for line in copied for source in line}
    assert sources == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [project["project"]["readme"], *wheel["packages"], *wheel["force-include"]]
    assert [it for it in needed if not any(Path(it).is_relative_to(source) for source in sources)] == []
    extras = re.findall(r"pip install .*\[(\w+)\]", (ROOT / "Dockerfile").read_text())
    assert set(extras) <= project["project"].get("optional-dependencies", {}).keys()


def test_nothing_is_built_over_the_workers_own_image():
    found = services({}, WORKER_IMAGE="mine")
    assert [it["image"] for it in found.values() if "build" in it] == ["afterword"]
    assert (found["worker"]["image"], found["notifier"]["image"]) == ("mine", "afterword")
