"""Stories that need a deployment of their own."""

from tests.harness.processes import until
from tests.harness.smtp import Smtp
from tests.interop.clients import KINDS, history
from tests.interop.test_approvals import DELETE, OPT_IN, ended, paused
from tests.interop.test_parts import outline

APP = "tests.interop.app:app"


async def test_whoever_left_is_notified_and_whoever_stayed_is_not(stack, open_page, user, board):
    with Smtp() as smtp:
        stack.settings |= {"notify_grace": 2, "channels__email": smtp.url}
        hub = stack.hub(wait=False)
        stack.worker(APP, wait=False)
        stack.notifier(wait=False)
        stack.ready()
        address = f"{user}@example.com"
        await hub.http("PUT", "/v1/contacts", user, {"email": address}, backend=True)
        for kind in KINDS:
            stayed, left = (open_page(kind, id=f"{name} {kind}", hub=hub.url) for name in ("stayed", "left"))
            stayed.ask("Read at once.")
            await stayed.settled()
            left.ask(f"Missed on {kind}.", ["gate", "go"])
            await left.reads(f"Missed on {kind}.")
            await left.leave()
        board.open("go")
        await until(lambda: len(smtp.to(address)) >= len(KINDS))
        assert all("Missed on" in mail.text for mail in smtp.to(address))


async def test_a_killed_workers_draft_is_never_doubled(stack, open_page, board):
    stack.settings |= {"lease": 2}
    hub, worker = stack.hub(wait=False), stack.worker(APP, wait=False)
    stack.ready()
    pages = {kind: open_page(kind, id=kind, hub=hub.url) for kind in KINDS}
    for page in pages.values():
        page.ask("one ", ["gate", "go"], "two")
        await page.reads("one ")
    worker.kill()
    board.open("go")
    stack.worker(APP)
    for kind, page in pages.items():
        view = await page.settled()
        if kind in ("ai60", "ai6", "ai7"):
            assert view["text"] == "one " and "started again" in view["error"]
            page.do("resume")
            view = await page.settled()
        assert (view["text"], view["succeeded"]) == ("one two", True)


async def test_an_approval_outlasts_its_worker(stack, open_page):
    stack.settings |= {"lease": 2}
    hub, worker = stack.hub(wait=False), stack.worker(APP, wait=False)
    stack.ready()
    pages = [open_page(kind, "durable", id=kind, hub=hub.url, headers=OPT_IN) for kind in KINDS]
    for page in pages:
        page.ask(["reason", "Hm."], "Well: ", DELETE, ".")
        await paused(page)
    worker.kill()
    stack.worker(APP)
    for page in pages:
        page.do("approve", True)
    for page in pages:
        assert (await ended(page))["text"] == "Well: Approve."


async def test_an_expired_answer_is_loaded_as_its_summary(stack, user):
    stack.settings |= {"keep_answers": 1}
    hub = stack.hub(wait=False)
    stack.worker(APP, wait=False)
    stack.ready()
    await hub.submit(user, "play", '[["summary", "In short."], "At length."]')

    async def expired_answer():
        answer = (await history(hub, user, "ai7", "play"))["messages"][-1]
        return answer.get("metadata") == {"expired": True} and answer

    assert outline([await until(expired_answer)]) == [["text", "In short."]]


async def test_with_no_file_store_photos_reach_the_agent_as_sent_and_break_no_chat(stack, open_page):
    hub = stack.hub(wait=False)
    stack.worker(APP, wait=False)
    stack.ready()
    page = open_page("ai6", "viewer", hub=hub.url)
    page.do("sendPhotos", ["a.png", 3_200_000], ["b.png", 3_200_000])
    assert "too_large" in (await page.settled())["error"]
    page.do("sendPhotos", ["c.png", 3_200_000])
    shown = (await page.settled())["data"]["shown"]
    assert shown == {"input": "[Attached: c.png]", "files": [], "kinds": [["text", "text"], ["file"]]}


async def test_only_the_backend_submits_where_that_is_set(deployment, open_page):
    hub = deployment.hub(submit="backend")
    for kind in KINDS:
        page = open_page(kind, hub=hub.url)
        page.ask("one")
        assert "Only the backend may submit" in (await page.settled())["error"]
    hub.kill()


async def test_a_request_that_was_sent_in_another_form_is_replayed_by_the_next_worker(
    stack, open_page, routes, user
):
    stack.settings |= {"lease": 2}
    hub, worker = stack.hub(wait=False), stack.worker(APP, wait=False, env={"TEST_ROUTES": routes})
    stack.ready()
    page = open_page("ai7", "either-ai7", id=user, hub=hub.url, headers={"Afterword-Approvals": "1"})
    page.do("send", "refund refund")
    await paused(page)
    page.do("approve", True)
    await page.shows(lambda view: len(view["finishes"]) == 2)
    worker.kill()
    worker.start()
    page.do("approve", True)
    assert (await ended(page))["text"] == "refund refund: refund 1: refund 2"
