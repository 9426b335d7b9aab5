"""Rename, search, feedback, import and export: the same with either database."""

import asyncio
import json
import random
import time
from urllib.parse import quote

from afterword.core.wire.requests import NAME_LENGTH
from tests.harness.processes import until

ODD = "a\0b %00 {x}:s:/ 季报 😀"


async def test_rename(live, user):
    await live.ask(user, "hello")
    (before,) = (await live.get(user, "/v1/sessions"))["sessions"]
    renamed = await live.put(user, "/v1/sessions/s", {"title": " Q3\n<b>plans</b> "}, "PATCH")
    assert renamed == {**before, "title": "Q3 <b>plans</b>"}
    await live.ask(user, "again")
    assert (await live.get(user, "/v1/sessions"))["sessions"][0]["title"] == "Q3 <b>plans</b>"

    for title in ("", "  ", "x" * 201, None, 3):
        assert (await live.api.http("PATCH", "/v1/sessions/s", user, {"title": title})).code == "bad_request"
    assert (await live.api.http("PATCH", "/v1/sessions/s", "other", {"title": "x"})).code == "not_found"


async def test_search(live, user):
    await live.bring_in(user, "zh", [("请分析第三季度的财报", "收入增长了，毛利下降。")])
    await live.bring_in(user, "en", [("Revenue", "It grew 5% in Straße_7."), ({"topic": "Ｍargin"}, "Flat.")])
    await live.bring_in(f"{user}-other", "theirs", [("Revenue 财报", "Secret")])
    fresh = await live.ask(user, "giraffe revenue", session="new")
    await live.put(user, "/v1/sessions/zh", {"title": "Quarterly"}, "PATCH")

    async def find(query):
        return [it["session"] for it in await live.walk(user, f"/v1/sessions?limit=1&q={query}", "sessions")]

    assert await find("giraffe") == ["new"]
    assert await find("财报") == await find("毛利") == await find("QUARTER") == ["zh"]
    assert await find("REVENUE") == ["new", "en"]
    assert await find("grew%20revenue") == await find("strasse") == await find("margin") == ["en"]
    assert await find("%25") == await find("_") == ["en"]
    for nothing in ("secret", "topic", "grew%20flat", "财利", "%5C", "'", "g_ew"):
        assert await find(nothing) == [], nothing
    assert len(await find("%20")) == 3

    (found,) = (await live.get(user, "/v1/sessions?q=Giraffe"))["sessions"]
    assert found["match"] == {"run": fresh["id"], "snippet": "giraffe revenue You said: giraffe revenue"}


async def test_search_ignores_accents(live, user):
    await live.bring_in(user, "fr", [("Who?", "C'est Hélène.")])
    await live.put(user, "/v1/sessions/fr", {"title": "Zoë"}, "PATCH")
    for query in ("helene", "HÉLÈNE", "hèlene"):
        (found,) = (await live.get(user, f"/v1/sessions?q={query}"))["sessions"]
        assert found["match"]["snippet"] == "Who? C'est Hélène."
    assert len((await live.get(user, "/v1/sessions?q=zoe"))["sessions"]) == 1


async def test_an_import_may_begin_with_a_byte_order_mark(live, user):
    run = {"key": "a", "agent": "old", "input": "q", "text": "Grüße", "created_at": 1_600_000_000}
    body = json.dumps({"runs": [run]}, ensure_ascii=False).encode("utf-8-sig")
    await live.put(user, "/v1/sessions/s/import", None, "POST", backend=True, data=body)
    assert [it["text"] for it in (await live.get(user, "/v1/sessions/s"))["runs"]] == ["Grüße"]


async def test_search_finds_what_was_said_during_a_run(live, user):
    run = await live.api.submit(user, "interviewer", "hello")

    async def question():
        return (await live.api.run(user, run))["question"]

    await until(question)
    await live.put(user, f"/v1/runs/{run}/steer", {"input": "Zambia only"}, "POST")
    answer = {"question": (await question())["question"], "value": {"name": "okapi"}}
    await live.put(user, f"/v1/runs/{run}/answer", answer, "POST")
    await live.api.ended(user, run)
    for query, runs in {"zambia": [run], "mammal": [run], "okapi": [run], "musing": []}.items():
        found = (await live.get(user, f"/v1/sessions?q={query}"))["sessions"]
        assert [it["match"]["run"] for it in found] == runs, query


async def test_feedback_reaches_other_devices_once(live, user):
    async with live.api.client(user) as client:
        view = await client.subscribe()
        run = (await view.ended(await client.submit("echo", "hello")))["id"]
        path, given = f"/v1/runs/{run}/feedback", {"rating": -1, "comment": "Wrong year."}
        for _ in range(2):
            assert (await live.put(user, path, given))["feedback"] == given
        assert (await live.put(user, path, {"rating": None}))["feedback"] is None
        await until(lambda: len(view.of(run, "run.feedback")) == 2)
        assert [event["feedback"] for event in view.of(run, "run.feedback")] == [given, None]

    for body in (
        {},
        {"rating": 0},
        {"rating": True},
        {"rating": "1"},
        {"rating": 1, "comment": "x" * 10_001},
    ):
        assert (await live.api.http("PUT", path, user, body)).code == "bad_request", body
    assert (await live.api.http("PUT", path, "other", given)).code == "not_found"


async def test_an_import_keeps_dates_is_silent_and_can_be_repeated(live, user):
    runs = [
        {
            "key": "b",
            "agent": "old",
            "input": "second",
            "text": "2",
            "created_at": "2021-03-04T06:06:08+01:00",
        },
        {"key": "a", "agent": "old", "input": "first", "text": "1", "created_at": 1_600_000_000},
    ]
    path = "/v1/sessions/s/import"
    assert (await live.api.http("POST", path, user, {"runs": runs})).code == "forbidden"
    done = await live.put(user, path, {"runs": runs}, "POST", backend=True)
    assert done["imported"] == 2
    assert await live.put(user, path, {"runs": runs}, "POST", backend=True) == {**done, "imported": 0}

    found = (await live.get(user, "/v1/sessions/s"))["runs"]
    assert [run["id"] for run in found] == done["runs"][::-1]
    assert [(it["text"], it["state"], it["seen"], it["created_at"], it["ended_at"]) for it in found] == [
        ("1", "completed", True, 1_600_000_000, 1_600_000_000),
        ("2", "completed", True, 1_614_834_368, 1_614_834_368),
    ]
    listed = (await live.get(user, "/v1/sessions"))["sessions"]
    assert listed == [{"session": "s", "title": "first", "updated_at": 1_614_834_368, "role": "owner"}]
    assert (await live.get(user, "/v1/inbox"))["items"] == []
    assert (await live.ask(user, "third", "recall"))["data"]["history"] == ["first", "second"]


async def test_a_bad_import_adds_nothing(live, user):
    good = {"key": "a", "agent": "old", "input": "q", "text": "a", "created_at": 1_600_000_000}
    faults = [{"created_at": it} for it in (time.time() * 1000, -1, "yesterday", "2021-03-04T06:06:08", None)]
    for fault in (*faults, {"key": "a"}, {"text": 3}):
        body = {"runs": [good, {**good, "key": "b", **fault}]}
        response = await live.api.http("POST", "/v1/sessions/s/import", user, body, backend=True)
        assert (response.code, f"runs.1.{next(iter(fault))}" in response.text) == ("bad_request", True)
    assert (await live.get(user, "/v1/sessions"))["sessions"] == []


async def test_sessions_of_one_instant_are_each_listed_once(live, user):
    names = ["a", "B", "a b", "a-b", "é", "~", "a%", "_"]
    for name in names:
        await live.bring_in(user, name, [("q", "a")])
    whole = [it["session"] for it in (await live.get(user, "/v1/sessions"))["sessions"]]
    assert sorted(whole) == sorted(names)
    assert [it["session"] for it in await live.walk(user, "/v1/sessions?limit=2", "sessions")] == whole


async def test_export_has_what_routes_show_and_nothing_private(live, user):
    await live.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
    run = await live.ask(user, "line\nbreak", "recall", backend=True, context={"plan": "private-context"})
    await live.bring_in(user, "old", [("q", "a")] * 2)
    await live.ask(f"{user}-other", "not theirs")
    lines = await live.export(user)
    assert [line.pop("type") for line in lines] == [
        "user",
        "session",
        "run",
        "session",
        "run",
        "run",
        "inbox",
    ]
    assert lines[0]["contacts"] == {"email": "ada@example.com"}
    assert lines[2] == run
    assert "private-context" not in str(lines)


async def test_names_and_texts_may_have_any_character(live, user):
    user, path = f"{user} {ODD}", f"/v1/sessions/{quote(ODD, safe='')}"
    run = await live.ask(user, ODD, session=ODD, key=ODD)
    await live.put(user, f"/v1/runs/{run['id']}/feedback", {"rating": -1, "comment": ODD})
    await live.put(user, path, {"title": f"My {ODD}"}, "PATCH")
    [found] = (await live.get(user, path))["runs"]
    assert (found["session"], found["text"], found["feedback"]["comment"]) == (ODD, f"You said: {ODD}", ODD)
    assert await live.api.submit(user, "echo", ODD, session=ODD, key=ODD) == run["id"]
    for query in ("", "%00", quote(ODD, safe="")):
        assert [it["session"] for it in (await live.get(user, f"/v1/sessions?q={query}"))["sessions"]] == [
            ODD
        ]
    assert [it["session"] for it in (await live.get(user, "/v1/inbox"))["items"]] == [ODD]
    assert (await live.api.http("GET", "/v1/inbox?before=%00", user)).status < 500
    for route in ("/v1/runs/%00", "/v1/files/%00", f"{path}?before=%00"):
        assert 400 <= (await live.api.http("GET", route, user)).status < 500, route
    await live.put(user, path, None, "DELETE")
    assert (await live.get(user, "/v1/sessions"))["sessions"] == []


async def test_the_longest_names_fit_in_four_byte_characters(live):
    def incompressible(length):
        return "".join(chr(random.randrange(0x20000, 0x2A6DF)) for _ in range(length))

    user, session, key = incompressible(512), incompressible(NAME_LENGTH), incompressible(NAME_LENGTH)
    async with live.api.client(user) as client:
        view = await client.subscribe(session)
        run = await view.ended(await client.submit("recall", "hello", session, key=key))
    assert (run["state"], run["data"]["turns"]) == ("completed", 1)
    assert live.sql(f"SELECT user_id, session FROM afterword_report WHERE id = '{run['id']}'") == [
        (user, session)
    ]


async def test_the_report_has_a_row_for_each_run_even_with_a_nul(live, user):
    run = await live.api.submit(f"{user}\0", "echo", "\0", session="s\0")
    await live.api.ended(f"{user}\0", run)
    past = {"key": "a", "agent": "old\0", "input": "q\0", "text": "a\0", "created_at": 1_600_000_000}
    await live.put(user, "/v1/sessions/s/import", {"runs": [past]}, "POST", backend=True)
    await live.put(f"{user}\0", f"/v1/runs/{run}/feedback", {"rating": 1})
    columns = "tenant, user_id, session, agent, state, cause, input_tokens, output_tokens, rating"
    assert live.sql(
        f"SELECT {columns} FROM afterword_report WHERE user_id LIKE '{user}%' AND ended_at >= created_at "
        "ORDER BY created_at"
    ) == [
        (None, user, "s", "old\ufffd", "completed", None, None, None, None),
        (None, f"{user}\ufffd", "s\ufffd", "echo", "completed", None, 7, 3, 1),
    ]


async def test_pages_of_sessions_and_of_the_inbox(live, user):
    runs = [(await live.ask(user, "hello", session=name))["id"] for name in "abcdeb"]
    for limit in (1, 2, 3, 50):
        sessions = await live.walk(user, f"/v1/sessions?limit={limit}", "sessions")
        assert [it["session"] for it in sessions] == list("bedca")
        assert [it["run"] for it in await live.walk(user, f"/v1/inbox?limit={limit}", "items")] == runs[::-1]
    assert [it["run"] for it in (await live.get(user, f"/v1/inbox?before={runs[2]}"))["items"]] == runs[1::-1]
    inbox = await live.get(user, "/v1/inbox")
    assert inbox["unread"] == 6
    await live.put(user, "/v1/inbox/seen", {"version": inbox["version"]}, "POST")
    assert (await live.get(user, "/v1/inbox"))["unread"] == 0


async def test_many_readers_at_once_get_a_long_conversation_whole(live, user):
    turns = [(f"question {n}", "x" * (600_000 if n == 300 else 10)) for n in range(620)]
    await live.bring_in(user, "s", turns)
    for snapshot in await asyncio.gather(*(live.get(user, "/v1/sessions/s?limit=700") for _ in range(3))):
        assert [(run["input"], run["text"]) for run in snapshot["runs"]] == turns
        assert not snapshot["has_more"]
