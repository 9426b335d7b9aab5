import asyncio
import subprocess

import jwt

from afterword.core.accounts import account
from afterword.store.reading import read_snapshot
from tests.harness.processes import clean_environment
from tests.harness.stack import AFTERWORD, API_KEY, SECRET


def afterword(folder, *arguments, **settings):
    environment = clean_environment() | {f"AFTERWORD_{name.upper()}": it for name, it in settings.items()}
    return subprocess.run(
        [*AFTERWORD, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_a_token_names_its_tenant_in_the_configured_claim(tmp_path):
    arguments = (tmp_path, "token", "ann", "--tenant", "acme")
    assert "AFTERWORD_TENANT_CLAIM" in afterword(*arguments, secret=SECRET).stderr
    token = afterword(*arguments, secret=SECRET, tenant_claim="org_id").stdout.strip()
    assert jwt.decode(token, SECRET, ["HS256"])["org_id"] == "acme"


async def test_a_job_is_its_tenants(clocked, tmp_path):
    arguments = ("job", "--user", "ann", "--tenant", "acme", "--session", "s", "--", "echo", "hi")
    await asyncio.to_thread(afterword, tmp_path, *arguments, url=clocked.url, api_key=API_KEY)
    [run] = (await read_snapshot(clocked.store, account("ann", "acme"), "s"))["runs"]
    assert run["text"].strip() == "hi"
