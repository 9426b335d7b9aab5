"""All that an answer holds besides its text: live, replayed, and loaded from the hub."""

import json

import aiohttp
import pytest
from yarl import URL

from afterword.hub.auth import Caller
from afterword.hub.protocols import file_links
from tests.interop.clients import AI_SDK, history, notes


def outline(messages):
    """The answers' parts in order, in the same words for both protocols."""
    shown = []
    for it in (
        part for message in messages if message["role"] != "user" for part in message.get("parts", [message])
    ):
        match it:
            case {"type": "text" | "reasoning" as kind, "text": text} | {
                "role": "reasoning" as kind,
                "content": text,
            }:
                shown.append([kind, text])
            case {"role": "assistant", "toolCalls": [call]}:
                shown.append([call["function"]["name"], json.loads(call["function"]["arguments"])])
            case {"role": "assistant", "content": text}:
                shown.append(["text", text])
            case {"role": "tool", "content": result}:
                shown[-1].append(json.loads(result))
            case {"type": "dynamic-tool"}:
                shown.append([it["toolName"], it["input"], it.get("output")])
            case {"type": "source-url"} | {"activityType": "afterword.source"}:
                source = it.get("content", it)
                shown.append(["source", source["url"], source["title"]])
            case {"type": "file", "providerMetadata": {"afterword": file}} | {
                "activityType": "afterword.file",
                "content": file,
            }:
                shown.append(["file", file["name"], file["size"]])
    return shown


RICH = [
    ["reasoning", "Let me look."],
    ["text", "Looking. "],
    ["weather", {"city": "Oslo"}, {"city": "Oslo", "degrees": 21}],
    ["source", "https://example.com/oslo", "Oslo"],
    ["file", "report.csv", 11],
    ["reasoning", "Found it."],
    ["text", "Mild. Done."],
]


async def download(url):
    async with aiohttp.ClientSession() as http, http.get(url) as response:
        return response.status, await response.read()


async def test_every_part_keeps_its_place_live_replayed_and_loaded(kind, open_page, hub, user, board):
    live = open_page(kind, "rich")
    live.do("send", "Weather?")
    held = (await live.reads("Looking. Mild. "))["messages"]
    replayed = open_page(kind, "rich", messages=held)
    # By name, or there is nothing to resume once the first page has seen the end.
    replayed.do("resume", *([] if kind == "ag-ui" else [{"Afterword-Run": held[-1]["id"]}]))
    board.open("go")
    views = [await live.settled(), await replayed.settled()]
    loaded = open_page(kind, "rich", messages=(await history(hub, user, kind, "rich"))["messages"])
    loaded.do("validate")
    views.append(await loaded.settled())
    metadata = {"model": "m", "usage": {"input_tokens": 3}}
    for view in views:
        drops_file_names = kind == "ai60" and view is not views[-1]
        assert outline(view["messages"]) == [it for it in RICH if it[0] != "file" or not drops_file_names]
        assert view["messages"][0] == held[0] and view["run"]["state"] == "completed"
        assert (notes(view, "metadata") or [view["messages"][-1]["metadata"]]) == [metadata]
        if kind != "ag-ui":
            cities = [part["data"] for part in view["messages"][-1]["parts"] if part["type"] == "data-city"]
            assert cities == ["Oslo", "Bergen"]
    if kind == "ag-ui":
        assert notes(views[-1], "data")[0] == {"name": "city", "value": "Oslo"}


@pytest.mark.parametrize(
    ("kind", "headers"), [("ai7", {"Afterword-AI-SDK": "7"}), ("ai7-socket", {}), ("ag-ui", {})]
)
async def test_a_reset_doubles_no_other_part(kind, headers, open_page, board):
    page = open_page(kind, headers=headers)
    page.ask(["reason", "Hm."], "Old", ["source", "https://a.example", "A"], ["gate", "go"], ["reset"], "New")
    await page.shows(lambda view: len(outline(view["messages"])) == 3)
    board.open("go")
    view = await page.settled()
    assert outline(view["messages"]) == [
        ["reasoning", "Hm."],
        ["source", "https://a.example", "A"],
        ["text", "New"],
    ]


@pytest.mark.parametrize("kind", AI_SDK)
async def test_an_early_stop_has_its_finish_reason(kind, open_page):
    page = open_page(kind)
    for reason in ("length", "refusal", "unknown"):
        page.ask("Half", ["incomplete", reason])
        view = await page.settled()
    assert view["finishes"] == ["length", "content-filter", "other"]


@pytest.mark.parametrize("kind", AI_SDK)
async def test_a_tool_that_the_page_has_a_type_for_is_not_dynamic(kind, open_page, hub, user):
    page = open_page(kind, "typed")
    page.ask()
    live = (await page.settled())["messages"][-1]
    loaded = (await history(hub, user, kind, "typed"))["messages"][-1]
    calls = [[part for part in message["parts"] if "toolCallId" in part] for message in (live, loaded)]
    assert calls[0] == calls[1] and "metadata" not in live
    assert [(part["type"], part["state"]) for part in calls[0]] == [
        ("tool-weather", "output-available"),
        ("dynamic-tool", "output-error"),
    ]


async def test_a_steering_message_shows_where_it_arrived(kind, open_page, hub, user, board):
    page = open_page(kind, "durable")
    page.ask("All. ", ["gate", "go"], ["incoming"], "EU.")
    run = (await page.reads("All. "))["run"]["id"]
    await hub.http("POST", f"/v1/runs/{run}/steer", user, {"input": "EU only"})
    await page.shows(lambda view: notes(view, "message") == [{"input": "EU only"}])
    board.open("go")
    assert (await page.settled())["story"] == ["All. ", "EU."]


async def test_the_agents_own_failure_message_is_the_error(kind, open_page):
    page = open_page(kind, "refuser")
    page.ask()
    view = await page.settled()
    assert view["error"] == view["run"]["error"] == "Your plan has run out."


async def test_the_clients_other_fields_are_the_runs_options(kind, open_page):
    page = open_page(kind)
    page.do("send", '[["show", "options"]]', {"locale": "zh"}, {"model": "large"})
    assert (await page.settled())["data"]["shown"] == {"options": {"model": "large"}}
    page.ask(["show", "options"])
    assert (await page.settled())["data"]["shown"] == {"options": None}


async def test_a_photo_becomes_a_file_that_a_loaded_chat_can_show_and_ask_about_again(
    kind, open_page, hub, user
):
    page = open_page(kind, "viewer")
    page.do("sendPhotos", ["cat.png", 100])
    shown = (await page.settled())["data"]["shown"]
    assert (shown["input"], shown["files"]) == ("[Attached: cat.png]", [["cat.png", "image/png", 100]])
    messages = (await history(hub, user, kind, "viewer"))["messages"]
    [photo] = messages[0].get("parts") or messages[0]["content"]
    assert await download(photo.get("url") or photo["source"]["value"]) == (200, bytes([100] * 100))
    page = open_page(kind, "viewer", messages=messages)
    page.do("validate")
    page.do("regenerate")
    assert (await page.settled())["data"]["shown"] == shown


@pytest.mark.parametrize("kind", ["ai6", "ag-ui"])
async def test_photos_past_the_size_of_a_body_break_no_chat(kind, open_page):
    page = open_page(kind, "viewer")
    photo = "file" if kind == "ai6" else "image"
    page.do("sendPhotos", ["a.png", 3_200_000])
    assert (await page.settled())["data"]["shown"]["kinds"] == [[photo]]
    page.do("sendPhotos", ["b.png", 3_200_001])
    shown = (await page.settled())["data"]["shown"]
    assert (shown["files"], shown["kinds"]) == ([["b.png", "image/png", 3_200_001]], [["text"], [photo]])
    page.do("send", "And now?")
    assert (await page.settled())["text"] == "Seen. " * 3


async def test_a_link_opens_one_file_of_one_user_for_a_time(
    open_page, deployment, hub, user, board, monkeypatch
):
    board.open("go")
    page = open_page("ag-ui", "rich")
    page.ask()
    [file] = notes(await page.settled(), "file")
    link = URL(file["url"])
    assert await download(link) == (200, b"day,degrees")
    changes = [{"user": "other"}, {"until": int(link.query["until"]) + 1}, {"signature": "é"}]
    wrong = [link.update_query(change) for change in changes] + [
        str(link).replace(file["file"], "f_" + "0" * 32)
    ]
    assert [(await download(url))[0] for url in [*wrong, link.with_query(None)]] == [404] * 5
    assert (await download(link.update_query(until=2**70)))[0] == 400
    with monkeypatch.context() as patch:
        patch.setattr(file_links, "_LIFE", -7200)
        old = file_links.link_to(file["file"], Caller(user), hub.url, deployment.config())
    assert (await download(old))[0] == 403

    theirs = {"id": "s", "message": {"role": "user", "parts": [{"type": "file", "url": file["url"]}]}}
    assert (await hub.http("POST", "/ai-sdk/viewer", f"not {user}", theirs)).code == "not_found"
