"""Schemathesis against a real hub's own /openapi.json."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.stack import API_KEY, Stack

SETTINGS = Path(__file__).with_name("schemathesis.toml")


@pytest.fixture(scope="module")
def hub(redis, folder):
    with Stack(redis, folder, lease=300) as stack:  # the outside job stays open
        hub = stack.hub(wait=False)
        stack.worker(wait=False)
        stack.ready()
        yield hub


async def operations(hub):
    paths = (await hub.http("GET", "/openapi.json")).json["paths"]
    return {operation["operationId"]: operation for path in paths.values() for operation in path.values()}


@pytest.mark.timeout(240)
async def test_the_hub_does_what_its_description_says(hub, user, tmp_path):
    steps = ["Hello", ["progress", "Half", 0.5], ["milestone", "Found"], ["data", "sources", [1]]]
    ended = await hub.submit(user, "play", steps)
    assert (await hub.ended(user, ended))["progress"]
    job = await hub.submit(user, "export", backend=True, external=True)
    (tmp_path / "runs.dict").write_text(f'"{ended}"\n"{job}"\n')
    (tmp_path / "schemathesis.toml").write_text(SETTINGS.read_text())
    # A stream may never end. Each has tests of its own.
    streams = [
        f"--exclude-operation-id={name}"
        for name, operation in (await operations(hub)).items()
        if "text/event-stream" in json.dumps(operation["responses"])
    ]
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{hub.url}/openapi.json", *streams],
        cwd=tmp_path,
        env=hub.env | {"API_KEY": API_KEY, "TEST_USER": user},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"level": "error"' not in hub.log
