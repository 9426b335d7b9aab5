"""What people can do in Slack, and who may."""

import asyncio
import json
import time

import pytest

from afterword.core.notify.preferences import Preferences
from afterword.store import erasure, members, profiles
from tests.harness.processes import until
from tests.harness.slack_app import signed
from tests.notify.desk import settings

ASK = ["ask", "Refund 40 €?", {"choices": ["Approve", "Reject"], "details": {"order": "A-17"}}]


async def question_in(person, root):
    return (await until(lambda: [it for it in person.sees(root) if "Approve" in it.buttons], "buttons"))[0]


def fate(message):
    return message.blocks[-1]["elements"][0].get("text")


@pytest.mark.parametrize("office", ["http", "socket"], indirect=True)
async def test_a_direct_message_starts_a_conversation_that_streams_into_its_thread(office, ann):
    office.scripts["Q3 & <Q4>"] = [
        *("Looking.", ["ledger", "read"], ["milestone", "Half way"], "**Revenue** rose."),
        *(["source", "https://example.com/a(b)", "The [Q3] ledger"], ["attach", "q3.csv", "a,b"]),
    ]
    root = await ann.say("Q3 &amp; &lt;Q4&gt;")
    [answer] = await until(lambda: [it for it in ann.sees(root) if len(it.tasks) == 2], "the tool's task")
    assert (answer.text, office.workspace.statuses[root.ts]) == ("Looking.", "processing")
    [run] = await office.runs(root)
    assert (run["text"], run["via"], run["author"], run["state"]) == ("Looking.", "slack", "ann", "running")

    office.board.open("read")
    await office.idle()
    sources = "**Sources**\n- [The \\[Q3\\] ledger](https://example.com/a%28b%29)"
    assert answer.text == f"Looking.\n\n**Revenue** rose.\n\n{sources}"
    assert [it["title"] for it in answer.tasks.values()] == ["Ready", "Reading the ledger", "Half way"]
    assert [(it["name"], it["content"]) for it in ann.sees(root)[1].files] == [("q3.csv", b"a,b")]
    assert office.workspace.statuses[root.ts] == "active"

    await ann.press(answer, answer.buttons["Bad answer"])
    await ann.say("Now by region", root)
    await office.idle()
    first, second = await office.runs(root)
    assert (first["feedback"]["rating"], first["seen"], first["deliveries"]) == (-1, True, [])
    assert (second["parent"], ann.sees(root)[-1].text) == (first["id"], "You said: Now by region")
    assert "Now by region" not in str(office.stack.sql("SELECT * FROM afterword_slack_work"))


@pytest.mark.parametrize("office", ["socket"], indirect=True)
async def test_socket_mode_goes_on_after_slack_refreshes_the_connection(office, ann):
    await ann.say("One")
    office.slack.refresh_sockets()
    root = await ann.say("Two")
    await office.idle()
    assert ann.reads(root) == "You said: Two"


async def test_a_reply_to_a_summary_continues_that_branch(office, ann):
    first = await office.hub.submit("ann", "steerable", "Q3")
    summary = await office.summary(ann)
    await office.hub.submit("ann", "plain", "Another branch", parent=None)
    await office.summary(ann, 2)
    await ann.say("By region", summary)
    await office.idle()
    *_, run = (await office.hub.http("GET", "/v1/sessions/s", "ann")).json["runs"]
    assert (run["parent"], run["agent"], ann.reads(summary)) == (first, "steerable", "You said: By region")


@pytest.mark.parametrize("office", ["http", "socket"], indirect=True)
async def test_a_button_answers_once_and_only_for_whoever_asked(office, ann):
    bob, office.scripts["Refund"] = await office.person("bob"), [ASK]
    root = await ann.mention("Refund")
    asked = await question_in(ann, root)
    buttons = asked.buttons
    assert "A-17" in json.dumps(asked.blocks)
    await bob.press(asked, buttons["Reject"])
    await office.idle()
    assert "Only the person who asked" in bob.sees(root)[-1].text
    assert (asked.buttons, office.workspace.statuses[root.ts]) == (buttons, "suspended")

    await ann.press(asked, buttons["Approve"])
    await ann.press(asked, buttons["Reject"])
    await office.idle()
    assert (asked.buttons, fate(asked)) == ({}, f"<@{ann.id}> answered: Approve")
    assert [run["text"] for run in await office.runs(root)] == ["Approve"] == [ann.sees(root)[-1].text]


@pytest.mark.parametrize("is_typed", [False, True])
async def test_a_question_from_the_page_is_answered_in_its_summary(office, ann, is_typed):
    office.scripts["Refund"] = ["Checked. ", ASK]
    run = await office.hub.submit("ann", "plain", "Refund")
    summary = await office.summary(ann)
    await (ann.say("reject", summary) if is_typed else ann.press(summary, summary.buttons["Reject"]))
    await office.idle()
    assert (fate(summary), ann.reads(summary)) == (f"<@{ann.id}> answered: Reject", "Checked. Reject")
    assert [it["kind"] for it in (await office.hub.run("ann", run))["deliveries"]] == ["question"]


async def test_a_question_loses_its_buttons_when_it_is_answered_in_words_or_on_the_page(office, ann):
    office.scripts["Refund"] = [ASK, ASK]
    root = await ann.say("Refund")
    first = await question_in(ann, root)
    await ann.say("approve!", root)
    await until(lambda: not first.buttons)
    second, [run] = await question_in(ann, root), await office.runs(root)
    body = {"question": run["question"]["question"], "value": "Reject"}
    await office.hub.http("POST", f"/v1/runs/{run['id']}/answer", "ann", body)
    await office.idle()
    assert [fate(first), fate(second)] == [f"<@{ann.id}> answered: Approve", "Answered: Reject"]


@settings(slack_agent="steerable")
async def test_a_message_that_the_run_never_read_is_answered_in_the_thread_too(office, ann):
    office.scripts["Q3"] = ["First.", ["gate", "go"]]
    root = await ann.say("Q3")
    await ann.say("Only Europe", root)

    async def is_steered():
        return any(part["type"] == "message" for run in await office.runs(root) for part in run["parts"])

    await until(is_steered)
    office.board.open("go")
    await office.idle()
    assert [it.text for it in ann.sees(root)] == ["First.", "You said: Only Europe"]
    assert [run["deliveries"] for run in await office.runs(root)] == [[], []]


async def test_stop_ends_the_run_but_not_for_a_stranger(office, ann):
    stranger, office.scripts["Q3"] = (
        await office.person(),
        ["So far.\n", ["gate", "more"], "More.\n", ["gate", "never"]],
    )
    root = await ann.mention("Q3")
    await until(lambda: ann.reads(root))
    await stranger.stop(root)
    office.board.open("more")
    await until(lambda: ann.reads(root) == "So far.\nMore.\n", "the answer to go on")
    await ann.stop(root)
    await office.idle()
    assert ann.reads(root).startswith("So far.\nMore.\n\n\nStopped.\n\nThis is a partial answer.")
    assert [(run["state"], run["cause"]) for run in await office.runs(root)] == [
        ("canceled", "user_canceled")
    ]
    assert office.workspace.statuses[root.ts] == "active"


async def test_a_thread_in_a_channel_is_a_shared_conversation(office, ann):
    bob, cy = await office.person("bob", email="Bob@example.com"), await office.person("cy")
    stranger, outsider = await office.person(), await office.person("eve", "acme")
    root = await ann.mention("Q3")
    await bob.say("And Q4?", root)
    await office.idle()
    await members.put(office.store, "ann", f"slack-{root.channel}-{root.ts}", "cy", "reader")
    for person in (cy, stranger, outsider):
        await person.say("Me too", root)
    chatter = await ann.say("Lunch?", channel=root.channel)
    await bob.say("Sushi", chatter)
    await office.idle()
    assert [(run["author"], run["input"]) for run in await office.runs(root, "bob")] == [
        ("ann", "Q3"),
        ("bob", "And Q4?"),
    ]
    assert [it.text for it in ann.sees(root)] == ["You said: Q3", "You said: And Q4?"]
    assert "to read only" in cy.sees(root)[-1].text
    assert (
        stranger.sees(root)[-1].text == outsider.sees(root)[-1].text == "You don't have access to Afterword."
    )
    assert (ann.sees(chatter), office.stack.sql("SELECT count(*) FROM afterword_run")[0][0]) == ([], 2)
    assert chatter.ts not in office.stack.dump()


async def test_nobody_joins_by_themselves_once_removed_or_once_the_page_has_been_used(office, ann):
    bob, cy = await office.person("bob"), await office.person("cy")
    root = await ann.mention("Q3")
    session = f"slack-{root.channel}-{root.ts}"

    async def is_heard(person):
        await person.say("Me too", root)
        await office.idle()
        return "Only its owner can add you" not in person.sees(root)[-1].text

    assert await is_heard(bob)
    await members.remove(office.store, "ann", session, "bob")
    assert not await is_heard(bob)
    await members.put(office.store, "ann", session, "bob", "writer")
    await members.remove(office.store, "bob", session, "bob")
    assert await is_heard(bob)
    await office.hub.submit("ann", "plain", "Salaries", session=session)
    assert (await is_heard(cy), await is_heard(bob), await office.runs(root, "cy")) == (False, True, [])


@settings(slack_users="workspace")
async def test_erasing_a_user_takes_what_they_said_and_no_notifier_has_heard(office, ann):
    by_email, unknown = await office.person("bob", email="bob@example.com"), await office.person()
    stays = await office.person("cy")
    for person in (by_email, unknown):
        await person.say("Hi")
    await office.idle()
    await office.stop("notifier")
    for person in (ann, by_email, unknown):
        await person.say("walrus")
    root = await stays.say("Mine")
    await asyncio.gather(
        *(erasure.erase_user(office.store, it) for it in ("ann", "bob", f"slack:{unknown.id}"))
    )
    assert not [it for it in ("walrus", ann.id, by_email.id, unknown.id) if it in office.stack.dump()]
    await office.start("notifier")
    await office.idle()
    assert (stays.reads(root), "walrus" in office.stack.dump()) == ("You said: Mine", False)


async def test_a_summary_that_others_can_read_continues_nothing(office, ann):
    await profiles.set_contacts(office.store, "team", {"slack": "C0GENERAL"})
    await office.hub.submit("team", "plain", "Secret")
    [summary] = await until(lambda: office.workspace.messages)
    await ann.say("More", summary)
    await ann.mention("More", summary)
    await office.idle()
    assert [(run["parent"], run["input"]) for run in await office.runs(summary)] == [(None, "More")]
    assert len((await office.hub.http("GET", "/v1/sessions/s", "team")).json["runs"]) == 1


async def test_a_summary_continues_nothing_once_the_contact_is_another_users(office, ann):
    office.scripts["Secret"] = [ASK]
    await profiles.set_preferences(office.store, "ann", Preferences(content="link"))
    await office.hub.submit("ann", "plain", "Secret")
    summary = await office.summary(ann)
    assert "Refund" not in json.dumps(summary.as_json())
    await profiles.set_contacts(office.store, "ann", {})
    await profiles.set_contacts(office.store, "heir", {"slack": ann.id})
    await ann.say("Approve", summary)
    await office.idle()
    assert [run["text"] for run in await office.runs(summary, "heir")] == ["You said: Approve"]


@settings(slack_users="workspace")
async def test_a_workspace_may_admit_all_its_full_members(office):
    people = [await office.person(**facts) for facts in ({}, {"is_restricted": True}, {"team_id": "T0OTHER"})]
    roots = [await person.say("Hi") for person in people]
    await office.idle()
    refusal = "You don't have access to Afterword."
    assert [it.reads(root) for it, root in zip(people, roots, strict=True)] == [
        "You said: Hi",
        refusal,
        refusal,
    ]
    assert len(await office.runs(roots[0], f"slack:{people[0].id}")) == 1


async def test_a_tenant_has_its_own_workspace(office, ann):
    own = office.slack.install()
    body = {"channels": {"slack": own.url}}
    assert (await office.hub.http("PUT", "/v1/admin/tenants/acme", body=body, backend=True)).status == 200
    acme_ann = await office.person("ann", "acme", own)
    misplaced = await office.person("bob", "acme")
    roots = [await person.say("Hi") for person in (ann, acme_ann, misplaced)]
    await office.idle()
    assert acme_ann.reads(roots[1]) == "You said: Hi"
    assert "access" in misplaced.reads(roots[2])
    assert [len(await office.runs(root, "ann", "acme")) for root in roots] == [0, 1, 0]


@settings(max_file_bytes=10)
async def test_files_reach_the_agent_from_slack_alone_and_within_the_limit(office, ann):
    office.scripts["Read"], elsewhere = [["read"]], f"{office.hub.url}/healthz"
    files = [
        ann.upload("a.txt", b"first"),
        {"id": ann.upload("b.txt", b"second")["id"], "file_access": "check_file_info"},
        ann.upload("large.txt", b"x" * 11, size=1),
        ann.upload("link.txt", b"", url_private=elsewhere),
    ]
    root = await ann.say("Read", subtype="file_share", files=files)
    await office.idle()
    *refusals, answer = [it.text for it in ann.sees(root)]
    assert [it.split()[2] for it in refusals] == ["large.txt", "link.txt"]
    assert json.loads(answer) == [["a.txt", "first"], ["b.txt", "second"]]


@settings(submit="backend", session_url="https://app.example.com/{session}")
async def test_where_only_the_backend_submits_a_reply_gets_a_link_to_the_app(office, ann):
    await office.hub.submit("ann", "plain", "Q3", backend=True)
    summary = await office.summary(ann)
    await ann.say("More", summary)
    await office.idle()
    assert ann.reads(summary) == "Please go on in Afterword: https://app.example.com/s"
    assert office.stack.sql("SELECT count(*) FROM afterword_run")[0][0] == 1


async def test_only_a_fresh_signed_request_from_a_person_counts(office, ann):
    body = json.dumps({"type": "url_verification", "challenge": "c1"}).encode()
    for headers, status in (
        (signed(body), 200),
        (signed(body, at=time.time() - 301), 401),
        (signed(body, secret="another"), 401),
        ({}, 401),
    ):
        reply = await office.hub.http("POST", "/v1/slack", data=body, headers=headers)
        assert (reply.status, "c1" in reply.text) == (status, status == 200)
    for oddity in (
        {"bot_id": "B1"},
        {"subtype": "message_changed"},
        {"edited": {}},
        {"user": office.workspace.bot},
    ):
        assert not ann.sees(await ann.say("Hi", **oddity))
    await office.idle()
    assert not office.stack.sql("SELECT * FROM afterword_run")
    assert not office.workspace.calls["chat.postMessage"]
