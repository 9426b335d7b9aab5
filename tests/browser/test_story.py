"""The product's main job, on `afterword dev` as a newcomer gets it. In all three engines."""

import re

import pytest

from tests.browser.tabs import ROOMY, backend, serious_violations, worker_paused
from tests.harness.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_ask_reload_detach_leave_and_come_back_by_the_email(browse, tabs, dev, user):
    await backend(tabs, dev, "PUT", "/v1/admin/timeouts", **ROOMY)
    page = await browse(f"{dev.url}/?user={user}")
    await page.press("Analyse the finances of Q3")
    await page.mentions(".reply", "Looking into it…")
    await page.mentions(".reply", "Sales data fetched")
    await page.mentions(".draft", "gross margin")

    with worker_paused(dev):
        before_reload = "".join(await page.texts(".reply > .parts > .text"))
        await page.reload()
        await page.mentions(".note", "goes on in the background")
        kept = "".join(await page.texts(".reply > .parts > .text"))
        # A star shows until the one that closes its emphasis comes.
        assert kept.replace("*", "").startswith(before_reload.replace("*", "").rstrip())
        assert kept.count("Q3 finances") == 1
        run = await page.evaluate("() => document.querySelector('article').dataset.run")
        await page.close()

    mails = await until(lambda: [mail for mail in dev.smtp.to(f"{user}@example.com") if run in mail.text])
    headline = re.search(r"Q3 revenue was \$[\d,]+\d", kept)[0]
    assert headline in mails[0].text

    page = await browse(re.search(rf"http\S+{run}", mails[0].text)[0])
    await page.shows("#user", user)
    await page.mentions("h3", "What stands out")
    await page.mentions(".text", headline)
    await page.mentions(".chart", "Q3 by month")
    assert (await page.texts(".calls .grow")).count("Querying the sales database") == 4
    await page.shows(".after .tag", "Email · sent")
    await page.click("#bell")
    await page.mentions(f"#inbox a[href*={run}]", headline)
    await page.shows(f"#inbox a[href*={run}] .tag")
    assert await serious_violations(page) == []
