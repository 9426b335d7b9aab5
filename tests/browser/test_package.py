"""The npm package as other projects get it: packed, and in Node."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.processes import ROOT
from tests.harness.stack import token

CLIENT = ROOT / "client_js"
TOOLS = CLIENT / "node_modules/.bin"


def output(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Another project, which has installed the packed client."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(Path(__file__).parent / "consumer", folder, dirs_exist_ok=True)
    output("npm", "pack", "--pack-destination", folder, cwd=CLIENT)
    output("npm", "install", "--offline", "--no-audit", *folder.glob("*.tgz"), cwd=folder)
    assert [path.name for path in (folder / "node_modules").glob("[!.]*")] == ["@afterword"]
    for name in ("ws", "@msgpack"):
        (folder / "node_modules" / name).symlink_to(CLIENT / "node_modules" / name)
    return folder


def test_it_type_checks_in_another_project(project):
    output(TOOLS / "tsc", "--strict", "--noEmit", "--module", "nodenext", "types.ts", cwd=project)


def test_it_is_under_10_kb(project):
    entry = "node_modules/@afterword/client/src/index.js"
    flags = ["--bundle", "--minify", "--format=esm", "--external:./push.js"]
    bundle = output(TOOLS / "esbuild", entry, *flags, cwd=project)
    assert 'import("./push.js")' in bundle and 'from"./push.js"' not in bundle, "push is fetched on first use"
    assert len(gzip.compress(bundle.encode())) < 10_000


@pytest.mark.parametrize("wire", ["json", "msgpack", "sse"])
def test_it_runs_in_node_and_lets_node_exit(project, dev, user, wire):
    seen = json.loads(output("node", "ask.mjs", dev.url, token(user), wire, cwd=project))
    assert seen["transport"] == ("sse" if wire == "sse" else "websocket")
    assert seen["followed"]["state"] == "completed"
    assert seen["followed"]["text"] == seen["stored"]["text"] != ""
    assert seen["followed"]["tools"] == seen["stored"]["tools"] != []
