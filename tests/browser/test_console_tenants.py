"""The console of a deployment with tenants."""

import re
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from afterword.core.accounts import account
from tests.browser.tabs import button, serious_violations
from tests.browser.test_console import MARKUP, open_console
from tests.harness.processes import until
from tests.harness.smtp import Smtp
from tests.harness.stack import Stack

pytestmark = pytest.mark.asyncio(loop_scope="module")

ZETA = f"zeta &{MARKUP}"


@pytest.fixture(scope="module")
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def hub(redis, folder, smtp):
    with Stack(redis, folder, tenant_claim="org", notify_grace=0, channels__email=smtp.url) as stack:
        hub, _, _ = stack.hub(wait=False), stack.worker(wait=False), stack.notifier(wait=False)
        stack.ready()
        yield hub


async def admin(hub, method, path, **body):
    response = await hub.http(method, f"/v1/admin/{path}", body=body or None, backend=True)
    assert response.status == 200, response.text
    return response.json


async def test_runs_deliveries_and_usage_are_told_apart_by_tenant(tabs, hub, smtp):
    for tenant, tokens in (("acme", 500), (ZETA, 2000), (None, 10)):
        ann, address = account("ann", tenant), f"ann{tokens}@example.com"
        smtp.refuse(address, "550 No such mailbox")
        await hub.http("PUT", "/v1/contacts", ann, {"email": address}, backend=True)
        await hub.submit(ann, "play", [["usage", {"input_tokens": tokens, "output_tokens": tokens}], "Hi"])

    async def have_failed():
        return (await admin(hub, "GET", "deliveries"))["totals"]["failed"] == 3

    await until(have_failed)
    page = await open_console(tabs, hub)
    who, tenants = page.locator("#runs .who .clip"), page.locator("#tenants tr")
    await expect(who).to_have_text(["play for ann", f"play for ann of {ZETA}", "play for ann of acme"])
    await expect(tenants.locator("th")).to_have_text([ZETA, "acme", "No tenant"])
    await expect(tenants.locator("td:nth-of-type(2)")).to_have_text(["4K", "1K", "20"])
    heights = "columns => columns.map((it) => it.style.height)"
    assert await tenants.locator(".foreground i").evaluate_all(heights) == ["100%", "25%", "0.5%"]
    [used] = (await admin(hub, "GET", "usage?by=day&tenant=acme"))["usage"]
    waited = f"{round(1000 * used['waited'])} ms" if used["waited"] < 1 else " s"
    await expect(tenants.nth(1).locator("td").nth(3)).to_contain_text(waited)
    await expect(tenants.nth(1).get_by_title(f"{used['day']}: 1K")).to_be_attached()
    assert await serious_violations(page) == []

    await page.set_viewport_size({"width": 375, "height": 600})
    assert await page.locator(".wide").evaluate_all(
        "(all) => all.every((it) => it.scrollWidth <= it.clientWidth)"
    )
    await expect(tenants.first.locator("td").first).to_have_attribute("data-name", "Runs")

    await tenants.get_by_role("link", name="zeta").click()
    await expect(who).to_have_text([f"play for ann of {ZETA}"])
    await expect(page.get_by_label("Tenant of runs")).to_have_value(ZETA)
    [entry] = (await admin(hub, "GET", "runs?user=ann&tenant=acme"))["runs"]
    assert (entry["user"], entry["tenant"]) == ("ann", "acme")

    await page.get_by_label("Tenant of deliveries").fill("acme")
    await page.get_by_label("State of deliveries").select_option("failed")
    await expect(page.locator("#deliveries td:nth-child(2)")).to_have_text(["ann of acme"])
    await button(page, "Resend all failed").click()
    await button(page, "Resend them").click()
    await until(lambda: smtp.to("ann500@example.com"))
    failed = (await admin(hub, "GET", "deliveries?state=failed"))["deliveries"]
    assert {it["tenant"] for it in failed} == {ZETA, None}


async def test_limits_are_edited_and_what_was_not_touched_stays(tabs, hub, smtp):
    await admin(hub, "PUT", "tenants/delta", concurrency=2, channels={"email": smtp.url})
    page = await open_console(tabs, hub, viewport={"width": 375, "height": 700})
    await button(page, "Edit the limits of delta").click()
    await expect(page.get_by_label("Runs at once")).to_have_value("2")
    await admin(hub, "PUT", "tenants/delta", concurrency=3)
    await page.get_by_label("Tokens a month").fill("0")
    await page.get_by_label("Days to keep").fill("0")
    await button(page, "Save").click()
    await button(page, "Save and erase").click()
    await expect(page.locator("#limits-problem")).to_contain_text("greater than 0")
    await page.get_by_label("Days to keep").fill("30")
    await button(page, "Save").click()
    await button(page, "Leave it").click()
    assert (await admin(hub, "GET", "tenants/delta"))["delete_after"] is None
    await button(page, "Save").click()
    await button(page, "Save and erase").click()
    limits = page.locator("#tenants tr", has_text="delta").locator(".tag")
    await expect(limits).to_have_text(["0 of 0 tokens this month", "3 at once", "kept for 30 days"])
    stored = await admin(hub, "GET", "tenants/delta")
    assert (stored["delete_after"], stored["channels"]) == (30 * 86400, ["email"])
    assert await page.evaluate("document.documentElement.scrollWidth") == 375

    await page.get_by_label("Tenant to show").fill("new")
    await page.get_by_label("Tenant to show").press("Enter")
    await button(page, "Edit the limits of new").click()
    await page.get_by_label("Runs at once").fill("5")
    await button(page, "Save").click()
    await expect(page.locator("#tenants .tag")).to_have_text(["5 at once"])


async def test_schedules_are_listed_and_a_notice_is_no_run(tabs, hub, smtp):
    eve, address = account("eve", "later"), "eve@example.com"
    smtp.refuse(address, "550 No such mailbox")
    await hub.http("PUT", "/v1/contacts", eve, {"email": address}, backend=True)
    weekly = {"agent": "echo", "input": "Secret", "cron": "0 9 * * 1", "timezone": "Asia/Shanghai"}
    wishes = [(account(f"user {n}", "many"), "weekly", weekly) for n in range(50)]
    wishes += [
        (eve, MARKUP, weekly),
        (eve, "once", {"agent": "echo", "input": "Hi", "at": 4e9, "paused": True}),
    ]
    for who, name, body in wishes:
        assert (await hub.http("PUT", f"/v1/schedules/{quote(name)}", who, body)).status == 200
    await hub.http("POST", "/v1/notices", body={"tenant": "later", "title": "Maintenance"}, backend=True)

    page = await open_console(tabs, hub)
    rows = page.locator("#schedules tr")
    await expect(rows).to_have_count(50)
    await button(page, "More schedules").click()
    await expect(rows).to_have_count(2)
    await page.get_by_label("Tenant of schedules").fill("later")
    await expect(rows.filter(has_text=MARKUP).locator("td")).to_have_text(
        [
            "eve of later",
            MARKUP,
            "echo",
            "At 09:00 on Monday, Asia/Shanghai",
            "",
            re.compile(r"\d+/\d+/\d+, "),
        ]
    )
    await expect(rows.filter(has_text="Once, at").locator(".tag")).to_have_text("paused")

    delivery = page.locator("#deliveries tr", has_text="eve of later")
    await expect(delivery).to_contain_text("noticeemailfailed")
    await expect(delivery.get_by_role("link")).to_have_count(0)
    cursor = (await admin(hub, "GET", "deliveries?tenant=later"))["deliveries"][0]
    assert cursor["run"].startswith("n_")
    await admin(hub, "GET", f"deliveries?before={cursor['at']}:{cursor['run']}:{cursor['delivery']}")
    await button(delivery, "Resend").click()
    await until(lambda: smtp.to(address))
    assert (await admin(hub, "GET", "runs?tenant=later"))["runs"] == []
