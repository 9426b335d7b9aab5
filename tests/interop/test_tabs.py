"""`useAgent` in Chromium with more than one tab, with the page's own tools, and with the app's own database."""

import json

import pytest
from playwright.async_api import expect

from tests.harness.processes import PATIENCE, until
from tests.interop.clients import stored

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]
expect.set_options(timeout=PATIENCE * 1000)
each_version = pytest.mark.parametrize("version", [60, 7])
APPROVAL = "chat.messages.at(-1)?.parts.find((it) => it.state === 'approval-requested')"
APPROVE = f"chat.addToolApprovalResponse({{ id: ({APPROVAL}).approval.id, approved: true }})"
HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


async def all_show(tabs, answers):
    for tab in tabs:
        await expect(tab.locator(".assistant")).to_have_text(answers)
        await expect(tab.locator(".user")).to_have_count(len(answers))


async def is_ready(tab):
    await tab.wait_for_function("window.chat?.status === 'ready' && !chat.loading")


@each_version
async def test_a_tab_follows_steers_and_approves_what_another_asks(
    version, page, other_page, visit, ask, hub, user, board
):
    tabs = page, other_page
    for tab in tabs:
        await visit(version, "durable", tab=tab)
    await ask("Zero")
    await all_show(tabs, ["Zero"])
    await ask("One", ["gate", "1"], ["incoming"], " more ", ["ask", "Sure?", {"choices": ["Yes", "No"]}])
    await all_show(tabs, ["Zero", "One"])
    for tab in tabs:
        await tab.evaluate("drawn = []")
    await other_page.evaluate("chat.steer('shorter')")
    board.open("1")
    for tab in tabs:
        await tab.wait_for_function(APPROVAL)
    await other_page.evaluate(APPROVE)
    await all_show(tabs, ["Zero", "One more Yes"])
    run = await page.evaluate("chat.run")
    assert ((await hub.ended(user, run["id"]))["data"], run["author"]) == ({"incoming": ["shorter"]}, user)
    for tab in tabs:
        await is_ready(tab)
        assert set(await tab.evaluate("drawn")) == {run["id"]}

    await ask("Two", ["gate", "2"], " ends", tab=other_page)
    await all_show(tabs, ["Zero", "One more Yes", "Two"])
    await ask("Three", ["gate", "never"])
    await all_show(tabs, ["Zero", "One more Yes", "Two", ""])
    board.open("2")
    await all_show(tabs, ["Zero", "One more Yes", "Two ends", "Three"])
    run = await other_page.evaluate("chat.run.id")
    assert (await hub.http("POST", f"/v1/admin/runs/{run}/cancel", backend=True)).status == 200
    for tab in tabs:
        await tab.wait_for_function("chat.run.canceled_by === 'operator' && chat.status === 'ready'")


@each_version
async def test_a_tab_follows_edits_and_catches_up_on_what_came_while_it_was_hidden(
    version, page, other_page, visit, ask
):
    tabs = page, other_page
    for tab in tabs:
        await visit(version, "parrot", tab=tab)
    await ask(text="a")
    await all_show(tabs, ["a"])
    await other_page.evaluate(HIDE, True)
    for text in "bcde":
        await page.evaluate("(text) => chat.sendMessage({ text })", text)
    await all_show([other_page], ["a"])
    await other_page.evaluate(HIDE, False)
    await all_show(tabs, ["a", "a+b", "a+b+c", "a+b+c+d", "a+b+c+d+e"])

    await other_page.evaluate("chat.sendMessage({ text: 'B', messageId: chat.messages[2].id })")
    await all_show(tabs, ["a", "a+B"])
    await expect(page.locator(".user")).to_have_text(["a", "B"])
    await page.evaluate("chat.setMessages([]), chat.sendMessage({ text: 'anew' })")
    await all_show(tabs, ["anew"])


async def test_the_hook_resumes_a_response_that_a_proxy_has_ended_cleanly(page, visit, ask, board):
    await visit(7)
    await ask("one ", ["gate", "1"], "two", ["gate", "never"])
    await all_show([page], ["one "])
    chunk = {"type": "data-run", "id": "run", "data": await page.evaluate("chat.run")}
    early = {"body": f"data: {json.dumps(chunk)}\n\n", "headers": {"Access-Control-Allow-Origin": "*"}}
    await page.route("**/stream", lambda route: route.fulfill(**early), times=1)
    async with page.expect_response("**/stream"):
        await page.reload()
    board.open("1")
    await all_show([page], ["one two"])
    await page.evaluate("chat.stop()")


async def test_the_hook_is_ready_while_a_run_sleeps_and_resumes_only_when_that_ends(page, visit, ask):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await visit(7, "sleeper")
    await ask(text="Later")
    await page.wait_for_function("chat.run?.wakes_at && chat.status === 'ready'")
    await page.evaluate("chat.resumeStream()")
    assert not [url for url in requests if url.endswith("/stream")]
    await page.evaluate("chat.stop()")
    await page.wait_for_function("chat.run.state === 'canceled' && chat.status === 'ready'")
    await all_show([page], ["Until then."])


@each_version
async def test_one_tab_runs_each_tool_and_a_later_result_waits_for_its_turn(
    version, page, other_page, visit, ask, routes
):
    tabs = page, other_page
    for tab in tabs:
        await visit(version, "plain", tab=tab)
    await ask(text="both where where")

    async def callers():
        return [tab for tab in tabs if await tab.evaluate("toolCalls.length")]

    [caller] = await until(callers)
    await caller.evaluate(
        """() => {
          const calls = chat.messages.at(-1).parts.filter((it) => it.type === "tool-locate");
          for (const { toolCallId, input } of calls.reverse())
            chat.addToolOutput({ tool: "locate", toolCallId, output: `at ${input.what}` });
        }"""
    )
    await all_show(tabs, ["both where where: at where 0: at where 1"])
    calls = [call for tab in tabs for call in await tab.evaluate("toolCalls")]
    assert [it["toolName"] for it in calls if it["input"] == {"what": "where 0"}] == ["locate"]


@pytest.mark.parametrize(("version", "agent"), [(60, "either-ai60"), (7, "last-ai7")])
async def test_an_app_keeps_its_own_messages_and_ids_across_a_reload(
    version, agent, page, visit, ask, routes, user
):
    ids = "chat.messages.map((it) => it.id)"
    older = [
        {"id": role, "role": role, "parts": [{"type": "text", "text": "Old"}]}
        for role in ("user", "assistant")
    ]

    async def load(messages):
        await page.add_init_script(f"window.ownMessages = {json.dumps(older + messages)}")
        await visit(version, agent, chat=user)

    await load([])
    await ask(text="essay")
    await all_show([page], ["Old", "essay: written"])
    assert await page.evaluate("signals.filter(([type]) => type === 'data-word').length") == 200
    await ask(text="refund")
    await page.wait_for_function(APPROVAL)

    await load(stored(routes, user)["messages"])
    await page.wait_for_function(f"chat.run?.question && ({APPROVAL})?.approval.id.startsWith(chat.run.id)")
    await page.evaluate(APPROVE)
    await all_show([page], ["Old", "essay: written", "essay+refund: refund 1"])
    await is_ready(page)
    own = older + stored(routes, user)["messages"]
    assert await page.evaluate(ids) == [message["id"] for message in own]
    assert await page.evaluate("chat.messages.slice(0, 5)") == own[:5]

    await page.evaluate("chat.setMessages(chat.messages.slice(0, 5)), chat.regenerate()")
    await page.wait_for_function(APPROVAL)
    assert (await page.evaluate(ids))[2:] == [it["id"] for it in stored(routes, user)["messages"]]


@pytest.mark.parametrize(
    ("agent", "question", "answer", "located"),
    [
        ("locator", "me you", ["me: Oslo. ", "you: Oslo. "], ["me", "you"]),
        ("plain", "both where where", ["both where where: Oslo: Oslo"], ["where 0", "where 1"]),
    ],
)
async def test_assistant_ui_runs_its_tools_in_one_tab(
    agent, question, answer, located, page, other_page, visit, ask, routes
):
    tabs = page, other_page
    for tab in tabs:
        await visit("assistant", agent, tab=tab)
    await ask(text=question)
    for tab in tabs:
        await expect(tab.locator(".assistant .text")).to_have_text(answer)
    assert sorted([it for tab in tabs for it in await tab.evaluate("located")]) == located


async def test_assistant_ui_runs_a_call_that_a_reload_has_cut(page, visit, ask):
    await visit("assistant", "locator")
    await page.evaluate("isStuck = true")
    await ask(text="me")
    await page.wait_for_function("located.length")
    await page.reload()
    await expect(page.locator(".assistant .text")).to_have_text(["me: Oslo. "])
