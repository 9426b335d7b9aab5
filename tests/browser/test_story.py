"""The product's main job, on `afterword dev` as a newcomer gets it."""

import re
from contextlib import contextmanager

import psutil
import pytest
from playwright.async_api import expect

from tests.browser.tabs import backend, button, serious_violations
from tests.harness.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


@contextmanager
def worker_paused(dev):
    """The demo takes ten seconds, and on a loaded machine so may a reload."""
    (worker,) = [it for it in psutil.Process(dev.pid).children() if "worker" in it.cmdline()]
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


async def test_ask_reload_detach_leave_and_come_back_by_the_email(tabs, dev):
    page = await tabs.new()
    roomy = {"tools": {"db_query": 100, "draw_chart": 100}, "agents": {"analyst": {"deadline": 120}}}
    await backend(tabs, dev, "PUT", "/v1/admin/timeouts", **roomy)
    await page.goto(dev.url)
    reply, draft = page.locator(".reply"), page.locator(".draft")
    await button(page, "Analyse the finances of Q3").click()
    await expect(reply.get_by_text("Looking into it…")).to_be_visible()
    await expect(reply.get_by_text("Sales data fetched")).to_be_visible()
    await expect(draft).to_contain_text("gross margin")

    with worker_paused(dev):
        before_reload = await draft.text_content()
        await page.reload()
        await expect(reply.get_by_text("goes on in the background")).to_be_visible()
        kept = await draft.text_content()
        assert kept.startswith(before_reload)
        assert kept.count("Q3 finances") == 1
        run = await page.locator("article").get_attribute("data-run")
        await page.close()

    mails = await until(lambda: [mail for mail in dev.smtp.to("demo@example.com") if run in mail.text])
    headline = re.search(r"Q3 revenue was \$[\d,]+\d", kept)[0]
    assert headline in mails[0].text

    page = await tabs.new()
    await page.goto(re.search(rf"http\S+{run}", mails[0].text)[0])
    await expect(page.get_by_role("heading", name="What stands out")).to_be_visible()
    await expect(page.locator(".text")).to_contain_text(headline)
    await expect(page.locator(".chart")).to_contain_text("Q3 by month")
    await expect(page.locator(".work")).to_contain_text("Querying the sales database × 4")
    await expect(page.get_by_text("email · sent")).to_have_count(1)
    await page.locator("#bell").click()
    await expect(page.locator(f"#inbox a[href$={run}]")).to_contain_text(headline)
    await expect(page.locator(f"#inbox a[href$={run}] .tag")).to_have_count(0)
    assert await serious_violations(page) == []
