"""Published clients in front of a route that keeps the conversation itself, on the oldest and the newest `ai`."""

import pytest

from tests.interop.clients import history, stored

APPROVALS = {"Afterword-Approvals": "1"}
each_app = pytest.mark.parametrize(
    ("kind", "agent"),
    [("ai60", "last-ai60"), ("ai60", "either-ai60"), ("ai7", "last-ai7"), ("ai7-socket", "either-ai7")],
)


@pytest.fixture
def page(open_page, routes, user, kind, agent):
    return open_page(kind, agent, id=user, headers=APPROVALS)


async def say(page, *command):
    page.do(*command)
    return await page.settled()


def ids(messages):
    return [message["id"] for message in messages]


def parts(view, kind):
    return [part for part in view["messages"][-1]["parts"] if part["type"] == kind]


def last_text(view):
    return "".join(part["text"] for part in parts(view, "text"))


@each_app
async def test_the_page_and_the_route_have_the_same_ids_through_an_edit_and_a_regenerate(
    page, routes, hub, user, agent
):
    await say(page, "send", "one")
    view = await say(page, "send", "two")
    assert last_text(view) == "one+two"
    assert ids(view["messages"]) == ids(stored(routes, user)["messages"])
    assert "metadata" not in view["messages"][-1]

    await say(page, "edit", view["messages"][2]["id"], "three")
    view = await say(page, "regenerate", page.view()["messages"][-1]["id"])
    assert (last_text(view), len(view["messages"])) == ("one+three", 4)
    loaded = (await hub.http("GET", f"/ai-sdk/{agent}/{user}/messages", user)).json["messages"]
    assert ids(view["messages"]) == ids(stored(routes, user)["messages"]) == ids(loaded)


@each_app
async def test_transient_data_arrives_whole_and_only_the_other_data_stays(page, hub, user):
    view = await say(page, "send", "essay")
    assert [value for name, value in view["signals"] if name == "data-word"] == list(range(200))
    assert ([it["data"] for it in parts(view, "data-version")], parts(view, "data-word")) == (
        ["draft"] * 2,
        [],
    )
    assert list((await hub.run(user, view["run"]["id"]))["data"]) == ["version", "version#2"]


@each_app
async def test_approvals_go_on_in_the_stored_message_and_leave_the_earlier_ones_alone(page, routes, user):
    await say(page, "send", "essay")
    earlier = stored(routes, user)["messages"]
    await say(page, "send", "refund refund")
    for approved, finishes in ((True, 3), (False, 4)):
        page.do("approve", approved)
        view = await page.shows(lambda view, finishes=finishes: len(view["finishes"]) == finishes)
    assert last_text(view).startswith("essay+refund refund: refund 1: ")
    assert [it["state"] for it in parts(view, "tool-refund")] == ["output-available", "output-denied"]
    assert view["signals"].count(["data-word", "refunding"]) == 1

    chat = stored(routes, user)
    assert (ids(chat["messages"]), chat["messages"][:2], chat["refunds"]) == (
        ids(view["messages"]),
        earlier,
        1,
    )
    assert [it["state"] for it in parts(chat, "tool-refund")] == ["output-available", "output-denied"]


@pytest.mark.parametrize(("kind", "agent"), [("ai7", "plain")])
async def test_a_route_that_reads_only_the_last_message_needs_no_option(
    open_page, routes, hub, user, kind, agent
):
    page = open_page(kind, agent, headers=APPROVALS)
    await say(page, "send", "one")
    await say(page, "send", "refund")
    page.do("approve", True)
    view = await page.shows(lambda view: len(view["finishes"]) == 3)
    assert last_text(view) == "one+refund: refund 1"
    assert ids((await history(hub, user, kind, agent))["messages"])[-1] == view["run"]["id"]
