"""From the manifest to a first answer under `afterword dev`, and what `doctor` says of the tokens."""

import asyncio
import json
import subprocess

from afterword.cli.admin.slack import check_slack
from afterword.core.config import Config
from afterword.core.notify.slack import SCOPES, manifest
from afterword.store import tenants
from tests.harness.processes import Process, clean_environment, free_port, until
from tests.harness.slack_app import APP_TOKEN, Person
from tests.harness.stack import AFTERWORD


async def test_a_manifest_two_tokens_and_one_command(slack, tmp_path):
    printed = await asyncio.to_thread(
        subprocess.check_output, [*AFTERWORD, "slack-manifest"], env=clean_environment(), cwd=tmp_path
    )
    app = json.loads(printed)
    assert app["settings"]["socket_mode_enabled"]
    workspace = slack.install(app["oauth_config"]["scopes"]["bot"])
    (tmp_path / "hello.py").write_text(
        "from afterword import App\napp = App()\n@app.agent\nasync def hello(run):\n    return f'Hello, {run.via}.'\n"
    )
    environment = {
        "AFTERWORD_CHANNELS__SLACK": workspace.url,
        "AFTERWORD_SLACK_APP_TOKEN": APP_TOKEN,
        "AFTERWORD_SLACK_USERS": "workspace",
        "AFTERWORD_SLACK_API_URL": slack.api_url,
        "AFTERWORD_LOG_LEVEL": "debug",
    }
    command = [*AFTERWORD, "dev", "hello:app", "--port", free_port()]
    dev = Process(command, tmp_path / "dev.log", ready="is running at", env=environment, cwd=tmp_path)
    try:
        await asyncio.to_thread(dev.start)
        root = await (ann := Person(slack, workspace)).say("Hi")
        await until(lambda: ann.reads(root) == "Hello, slack.", "the answer")
    finally:
        dev.terminate()
        assert await dev.exited() == 0
    assert "secret" not in dev.log


def test_the_manifest_for_http_names_the_hub():
    settings = manifest(Config(public_url="https://hub.example.com/"), socket_mode=False)["settings"]
    urls = {settings[it]["request_url"] for it in ("event_subscriptions", "interactivity")}
    assert urls == {"https://hub.example.com/v1/slack"}


async def test_doctor_checks_each_token_and_its_scopes(office, slack):
    urls = {
        "narrow": slack.install(set(SCOPES) - {"files:read"}).url,
        "revoked": "slack://xoxb-1-2-secretgone/{address}",
        "webhook": "slack://T000/B000/secret",
    }
    for tenant, url in urls.items():
        await tenants.put_tenant(office.store, tenant, {}, {"slack": url})
    office.store.config.slack_agent = None
    findings = sorted(await check_slack(office.store))
    expected = [
        *(("error", "lacks the scopes files:read."), ("error", "invalid_auth"), ("error", "no bot token")),
        *(("ok", "installed in Acme"), ("warning", "one of the agents: plain, steerable")),
    ]
    for finding, (level, words) in zip(findings, expected, strict=True):
        assert (finding.level, words in finding.message, "secret" in finding.message) == (level, True, False)
