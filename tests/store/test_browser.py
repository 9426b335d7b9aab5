"""The point of it all, on `afterword dev` as a newcomer gets it."""

import re
import shutil
from contextlib import contextmanager

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.tabs import Tabs, answer, launch, start_dev, stop
from tests.harness.processes import PATIENCE, until
from tests.harness.smtp import Smtp
from tests.harness.stack import API_KEY, SECRET

expect.set_options(timeout=PATIENCE * 1000)
QUESTIONS = {"regions": "Which region sold the most?", "greeting": "Hello", "other": "Hello again"}


@contextmanager
def running_dev(folder, smtp):
    dev = start_dev(folder, channels__email=smtp.url, notify_grace=0.2, api_key=API_KEY, secret=SECRET)
    try:
        yield dev
    finally:
        stop(dev)


async def ask_and_leave(dev):
    """The runs' ids, by session."""
    async with aiohttp.ClientSession(dev.url, raise_for_status=True) as http:
        token = (await (await http.post("/dev/token")).json())["token"]
        http.headers["Authorization"] = f"Bearer {token}"
        runs = {}
        for session, question in QUESTIONS.items():
            response = await http.post(
                f"/v1/sessions/{session}/runs", json={"agent": "analyst", "input": question}
            )
            runs[session] = (await response.json())["id"]
        return runs


@pytest.mark.slow
async def test_an_old_email_leads_to_its_conversation_after_redis_is_emptied(tmp_path):
    with Smtp() as smtp:
        with running_dev(tmp_path, smtp) as first:
            run = (await ask_and_leave(first))["regions"]
            (mail,) = await until(lambda: [it for it in smtp.to("demo@example.com") if run in it.text])
        shutil.rmtree(tmp_path / "data" / "appendonlydir", ignore_errors=True)

        with running_dev(tmp_path, smtp) as dev:
            async with async_playwright() as playwright:
                tabs = Tabs(await launch(playwright))
                page = await tabs.new()
                await page.goto(re.search(rf"http\S+{run}", mail.text)[0].replace(first.url, dev.url))
                await expect(answer(page, run)).to_contain_text("sold the most this year")
                await expect(answer(page, run)).to_contain_text("This demo is scripted")
                await expect(page.get_by_text("Hello again").first).to_be_attached()

                await page.get_by_label("Message", exact=True).fill("Hello once more")
                await page.get_by_label("Message", exact=True).press("Enter")
                await expect(page.locator("[data-run] .text")).to_have_count(2)
                await tabs.close()
                assert not tabs.faults
