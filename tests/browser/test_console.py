"""The operator's console, on the demo."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.tabs import backend, button, serious_violations
from tests.harness.processes import until
from tests.harness.stack import API_KEY
from tests.streams.endpoint import Endpoint

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = '<b class="injected">'


async def open_console(tabs, dev, key=API_KEY, **options):
    page = await tabs.new(**options)
    await page.goto(f"{dev.url}/console")
    await page.get_by_label("API key").fill(key)
    await button(page, "Sign in").click()
    return page


async def ask(tabs, dev, user, question):
    run = await backend(
        tabs, dev, "POST", f"/v1/sessions/{user[:5]}/runs", user, agent="analyst", input=question
    )
    return run["id"]


async def test_a_wrong_key_shows_nothing_and_a_pasted_one_is_tidied(tabs, dev):
    page = await open_console(tabs, dev, "wrong…")
    await expect(page.get_by_text("That is not the API key. What you entered has “…” in it.")).to_be_visible()
    await expect(page.locator("#console")).to_be_hidden()
    await page.get_by_label("API key").fill(f" AFTERWORD_API_KEY=“{API_KEY}\u200b”\u00a0")
    await button(page, "Sign in").click()
    await expect(page.locator("#figures")).to_contain_text("Workers1")


async def test_a_live_run_its_timeline_and_cancel(tabs, dev, user):
    page = await open_console(tabs, dev)
    run = await ask(tabs, dev, user + MARKUP, "Order more")
    row = page.locator(f"[data-run={run}]")
    await expect(row.locator("summary")).to_contain_text(f"waitinganalyst for {user}{MARKUP}")
    await expect(page.locator("#figures")).to_contain_text("Workers1")
    await row.locator("summary").click()
    await expect(row.locator(".step")).to_contain_text(["Queued", "okdb_query", "Waiting for the user"])
    assert await serious_violations(page) == []

    other = await ask(tabs, dev, f"other {user}", "Order more")
    await expect(button(page, "Show 1 newer")).to_be_visible()
    await expect(page.locator(f"[data-run={other}]")).to_have_count(0)
    await button(row, "Cancel").click()
    await expect(page.get_by_role("dialog")).to_contain_text(f"Cancel analyst for {user}{MARKUP}?")
    await button(page, "Leave it").click()
    assert (await backend(tabs, dev, "GET", f"/v1/admin/runs/{run}"))["state"] == "waiting"
    await button(row, "Cancel").click()
    await button(page, "Cancel the run").click()
    await expect(row.locator("summary .tag")).to_have_text("canceled")
    await expect(row.locator(".facts")).to_contain_text("canceled by the operator")
    await expect(row).not_to_contain_text("user_canceled")
    assert (await backend(tabs, dev, "GET", f"/v1/runs/{run}", user + MARKUP))["cause"] == "user_canceled"
    await expect(page.get_by_role("row", name="db_query")).to_contain_text(re.compile(r"\d (ms|s)"))


async def test_a_timeout_is_edited_in_place_and_reset(tabs, dev):
    page = await open_console(tabs, dev)
    others = {"tools": {"pdf_parse": 7}, "agents": {"other": {"deadline": 9}}}
    await backend(tabs, dev, "PUT", "/v1/admin/timeouts", **others)
    field = page.get_by_label("Timeout of web_search")
    await field.fill("12.5")
    await field.press("Enter")
    reset = page.get_by_role("row", name="web_search").get_by_role("button", name="Reset to")
    await expect(reset).to_be_visible()
    changed = others | {"tools": {"pdf_parse": 7, "web_search": 12.5}}
    assert await backend(tabs, dev, "GET", "/v1/admin/timeouts") == changed
    await reset.click()
    await expect(reset).to_be_hidden()
    assert await backend(tabs, dev, "GET", "/v1/admin/timeouts") == others


async def test_a_failed_delivery_is_resent(tabs, dev, user):
    page = await open_console(tabs, dev)
    address = f"{user}@example.com"
    dev.smtp.refuse(address, "550 No such mailbox")
    await backend(tabs, dev, "PUT", "/v1/contacts", user, email=address)
    await ask(tabs, dev, user, "Hello")
    row = page.locator("#deliveries tr", has_text=user)
    await expect(row.locator(".tag")).to_have_text("failed")
    await button(row, "Resend").click()
    await until(lambda: dev.smtp.to(address))
    await expect(row.locator(".tag")).to_have_text("sent")


async def test_deliveries_are_searched_and_resent_together(tabs, dev, user):
    page = await open_console(tabs, dev)
    addresses = [f"{user}-{n}@example.com" for n in range(2)]
    for address in addresses:
        dev.smtp.refuse(address, "550 No such mailbox")
        await backend(tabs, dev, "PUT", "/v1/contacts", address, email=address)
        await ask(tabs, dev, address, "Hello")
    await page.get_by_label("Search deliveries").fill(user)
    await page.get_by_label("State of deliveries").select_option("failed")
    await expect(page.locator("#deliveries tr")).to_have_count(2)
    await expect(page.locator("#delivery-totals")).to_contain_text("2 failed")
    await page.get_by_label("Search deliveries").fill("x" * 1000)
    await expect(page.locator("#deliveries-problem")).to_contain_text("The search failed")
    await expect(page.get_by_role("button", name="Resend")).to_have_count(0)
    await page.get_by_label("Search deliveries").fill(f"{user} ")
    await button(page, "Resend all failed").click()
    await button(page, "Resend them").click()
    await until(lambda: all(dev.smtp.to(address) for address in addresses))


async def test_a_failure_is_found_among_many_runs_and_has_an_address(tabs, hub, user):
    failed = await hub.submit(user, "play", [["raise", f"no {MARKUP}"]])
    for _ in range(30):
        last = await hub.submit(user, "echo", "Hi")
    await hub.ended(user, last)
    page = await open_console(tabs, hub)
    rows = page.locator("#runs > li")
    await page.get_by_label("User", exact=True).fill(f"{user[2:].upper()} ")
    await button(page, "Find").click()
    await expect(page).to_have_url(re.compile(f"#user={user[2:].upper()}$"))
    await page.get_by_role("link", name="Older runs").click()
    await expect(rows).to_have_count(6)
    await expect(rows.first.locator("time")).to_have_text(re.compile(r"\d+/\d+/\d+, \d+:\d+"))
    await page.get_by_role("link", name="Newer runs").click()
    await expect(rows).to_have_count(25)
    await page.get_by_role("link", name="Older runs").click()
    await expect(rows).to_have_count(6)
    newcomer = await hub.submit(f"new {user}", "echo", "Hi")
    await page.get_by_label("User", exact=True).fill(f"new {user}")
    await button(page, "Find").click()
    await expect(page.locator(f"[data-run={newcomer}]")).to_be_visible()
    await page.goto(f"{hub.url}/console#run={failed}")
    await page.reload()
    await expect(page.locator(".exception")).to_have_text(f"RuntimeError: no {MARKUP}")
    await expect(page.locator("#hours tr").first).to_be_visible()
    await page.get_by_label("Run id").fill("r_unknown")
    await button(page, "Find").click()
    await expect(page.get_by_text("No run matches.")).to_be_visible()


async def test_a_failed_search_leaves_no_rows_to_act_on(tabs, hub, user):
    run = await hub.submit(user, "play", [["gate", "never"]])
    page = await open_console(tabs, hub)
    await expect(button(page.locator(f"[data-run={run}]"), "Cancel")).to_be_visible()
    await page.get_by_label("Agent", exact=True).fill("x" * 1000)
    await button(page, "Find").click()
    await expect(page.locator("#runs-problem")).to_contain_text("The search failed: agent")
    await expect(page.locator("#runs > li")).to_have_count(0)
    await page.get_by_role("link", name="Clear").click()
    await expect(page.locator(f"[data-run={run}]")).to_be_visible()

    await page.route("**/v1/admin/runs?*", lambda route: route.abort())
    await page.get_by_label("User", exact=True).fill("somebody else")
    await button(page, "Find").click()
    await expect(page.locator("#runs-problem")).to_have_text("The search failed: The hub doesn't answer.")
    await expect(page.locator("#runs > li")).to_have_count(0)
    await page.unroute_all()
    await expect(page.get_by_text("No run matches.")).to_be_visible()
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)


async def test_it_shows_what_a_tool_raised_and_an_endpoint_that_is_down(tabs, stack, user):
    endpoint = Endpoint()
    endpoint.will_send()
    hub = stack.hub(wait=False)
    stack.worker("tests.browser.troubled_app:app", wait=False, env={"TEST_ENDPOINT": endpoint.url})
    stack.ready()
    failed = await hub.ended(user, await hub.submit(user, "accountant"))
    assert "hunter2" not in str(failed)
    page = await open_console(tabs, hub)
    await page.locator(f"[data-run={failed['id']}] summary").click()
    await expect(page.locator(".exception")).to_have_text(
        [
            "RuntimeError: No total.\nCaused by LookupError: No rate for XAU.\nCaused by KeyError: 'hunter2'",
            "LookupError: No rate for XAU.\nCaused by KeyError: 'hunter2'",
        ]
    )

    run = await hub.submit(user, "remote", "Hi")
    chat = await tabs.chat(hub.url, user)
    await expect(chat.locator(f"[data-run={run}]")).to_contain_text("can't be reached right now")
    await page.goto(f"{hub.url}/console#run={run}")
    await expect(page.locator(f"[data-run={run}] summary .tag")).to_have_text("unreachable")
    await expect(page.locator("#alarms")).to_contain_text("The endpoint of the agent remote can't be reached")
    await endpoint.start()
    ended = await hub.ended(user, run)
    await endpoint.runner.cleanup()
    assert ended["progress"]["message"] == "Still working on it…"
    await expect(page.locator(f"[data-run={run}] summary .tag")).to_have_text("completed")
    await expect(page.locator(".step")).to_contain_text(["Queued", "Its endpoint can't be reached"])
    await expect(page.locator("#alarms")).to_be_hidden()
    [outage] = (await hub.http("GET", f"/v1/admin/runs/{run}", backend=True)).json["pauses"]
    assert ended["created_at"] <= outage["began_at"] < outage["ended_at"] <= ended["ended_at"]


async def test_budgets_a_missing_worker_and_an_outage(tabs, stack):
    hub, worker = stack.hub(wait=False), stack.worker("afterword.demo:app", wait=False)
    stack.ready()
    page = await open_console(tabs, hub)
    await expect(page.get_by_text("No runs yet.")).to_be_visible()
    await page.get_by_label("Reserve, for analyst").fill("9000")
    await page.get_by_label("Reserve, for analyst").press("Enter")
    await expect(page.locator("#toasts")).to_contain_text("reserve of analyst must be less than its deadline")
    await page.reload()
    await page.get_by_label("Deadline, for analyst").fill("3")
    await page.get_by_label("Deadline, for analyst").press("Enter")
    await expect(page.get_by_role("row", name="pdf_parse")).to_contain_text("Over the deadline of 3 s")
    assert (await backend(tabs, hub, "GET", "/v1/admin/timeouts"))["agents"] == {"analyst": {"deadline": 3}}
    worker.terminate()
    await expect(page.locator("#alarms")).to_contain_text("No worker runs the agent analyst")
    hub.kill()
    await expect(page.locator("#trouble")).to_contain_text("Not up to date")
    await expect(page.get_by_text("No runs yet.")).to_be_hidden()
