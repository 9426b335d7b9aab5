"""One rule for a reply: it answers, steers or asks, exactly once."""

import asyncio

import pytest

from afterword.core.errors import Refused
from afterword.store import members, replies
from afterword.store.replies import Reply


async def reply(hub, user, text, **fields):
    return await replies.take(
        hub.store, Reply(**{"user": user, "session": "s", "via": "email", "key": text, "text": text} | fields)
    )


async def asking(hub, user, **options):
    run = await hub.submit(user, "steerable", [["ask", "Refund?", options]])
    await hub.reaches(user, run, lambda it: it["question"])
    return run


@pytest.mark.parametrize(
    ("choices", "text", "value"),
    [
        (None, "Only half", "Only half"),
        (["Approve", "Reject"], " reject. ", "Reject"),
        ([True, False], "NO", "False"),
        (["us", "US"], "US", "US"),
        ([{"label": "Two"}, 2], "2", "2"),
    ],
)
async def test_a_reply_that_fits_answers_once(clocked, user, choices, text, value):
    run = await asking(clocked, user, choices=choices)
    taken = await asyncio.gather(*(reply(clocked, user, text, after=run) for _ in range(2)))
    assert [(it.run, it.how, it.is_new) for it in taken] == [(run, "answer", True), (run, "answer", False)]
    assert (await clocked.ended(user, run))["text"] == value
    assert (await reply(clocked, user, text, after=run)).is_new is False


async def test_a_reply_that_may_not_answer_is_the_next_question(clocked, user):
    run = await asking(clocked, user, choices=["Approve"])
    await members.put(clocked.store, user, "s", "colleague", "writer")
    for number, (who, text, fields) in enumerate(
        [
            (user, "Why?", {}),
            (user, "Approve", {"needs_link": True}),
            (user, "Approve", {"question": "an earlier one"}),
            ("colleague", "Approve", {}),
        ]
    ):
        taken = await reply(clocked, who, text, after=run, key=str(number), **fields)
        assert (taken.how, (await clocked.ended(who, taken.run))["via"]) == ("question", "email")
    assert (await reply(clocked, user, "Approve", after=taken.run)).run == run


async def test_a_reply_steers_only_a_run_that_can_be_steered(clocked, user):
    for session, agent, how in (("s", "steerable", "steer"), ("t", "play", "question")):
        run = await clocked.submit(user, agent, [["gate", "never"]], session=session)
        assert (await reply(clocked, user, "Only Europe", after=run, session=session)).how == how


async def test_a_reply_follows_its_own_branch_to_the_end(clocked, user):
    first = await clocked.submit(user, "echo", "Q3")
    second = await clocked.submit(user, "echo", "More")
    other = await clocked.submit(user, "echo", "Elsewhere", parent=None)
    await clocked.ended(user, other)
    taken = await reply(clocked, user, "By region", after=first)
    assert (await clocked.ended(user, taken.run))["parent"] == second
    assert (await clocked.run(user, first))["seen"]


async def test_a_reply_is_refused_as_a_submit_would_be_and_can_then_be_repeated(clocked, user):
    run, config = await clocked.submit(user, "echo", "Q3"), clocked.store.config
    with pytest.raises(Refused, match="not_found"):
        await reply(clocked, "another", "More", after=run)
    for name, value, code in (
        ("max_submits_per_minute", 1, "rate_limited"),
        ("submit", "backend", "forbidden"),
    ):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Refused, match=code):
            patch.setattr(config, name, value)
            await reply(clocked, user, "More", after=run)
    config.submit, config.allow_replies = "backend", True
    assert (await reply(clocked, user, "More", after=run)).is_new
