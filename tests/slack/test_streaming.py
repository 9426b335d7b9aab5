"""Whatever happens on the way, the thread ends with the whole answer, once."""

import asyncio
import re

import pytest

from afterword.core.timeouts import Timeouts
from afterword.notifier.slack import markdown, stream
from afterword.notifier.slack.bot import Bot
from afterword.store import slack
from afterword.store.settings import write_timeouts
from tests.harness.processes import until
from tests.harness.slack_api import SlackError
from tests.notify.desk import settings

CODE = ["Here:\n```py\na = 1\n", ["gate", "go"], "b = 2\n```\nDone."]
CODE_IN_TWO = ["Here:\n```py\na = 1\n```", "```py\nb = 2\n```\nDone."]


async def half_way(office, ann, script=CODE):
    office.scripts["Q3"] = script
    root = await ann.say("Q3")
    await until(lambda: ann.reads(root) == script[0], "the first words")
    await until(lambda: f'"end":{len(script[0])}' in office.stack.dump(), "them to be recorded")
    return root


async def texts_at_the_end(office, ann, root):
    office.board.open("go")
    await office.idle()
    assert "Good answer" in ann.sees(root)[-1].buttons
    return [it.text for it in ann.sees(root)]


async def test_a_long_answer_goes_on_in_further_messages(office, ann):
    lines = [f"line_{number} = {number}" for number in range(1500)]
    milestones = [["milestone", f"Step {number} " + "x" * 300] for number in range(40)]
    office.scripts["Q3"] = [*milestones, "```py\n" + "\n".join(lines) + "\n```\n", "字" * 12_000]
    texts = await texts_at_the_end(office, ann, root := await ann.say("Q3"))
    assert re.findall(r"line_.*", "\n".join(texts)) == lines
    assert "".join(texts).count("字") == 12_000
    assert all(text.count("```") in (0, 2) for text in texts)
    titles = [task["title"] for it in ann.sees(root) for task in it.tasks.values()]
    assert [int(it.split()[1]) for it in titles if it.startswith("Step")] == list(range(40))


@pytest.mark.parametrize("words", ["It is **very", "It is **very "])
async def test_an_answer_that_is_stopped_inside_bold_has_it_closed(office, ann, words):
    root = await half_way(office, ann, [words, ["gate", "never"]])
    await ann.stop(root)
    await office.idle()
    assert ann.reads(root).startswith("It is **very**\n\nStopped.")


async def test_an_expired_stream_goes_on_in_a_new_message(office, ann):
    root = await half_way(office, ann)
    ann.sees(root)[0].streaming_until = 0
    assert await texts_at_the_end(office, ann, root) == CODE_IN_TWO


async def test_a_stream_is_left_before_it_expires(office, ann, monkeypatch):
    root = await half_way(office, ann, ["First.\n", ["ledger", "go"], "Second."])
    monkeypatch.setattr(stream, "LONGEST_STREAM", 0.3)
    await until(lambda: office.workspace.calls["chat.delete"], "a message without words to be replaced")
    monkeypatch.setattr(stream, "LONGEST_STREAM", 240)
    assert await texts_at_the_end(office, ann, root) == ["First.\n", "Second."]
    assert [task["title"] for task in ann.sees(root)[1].tasks.values()] == ["Ready", "Reading the ledger"]


@settings(slack_agent="steerable")
async def test_a_sleeping_run_keeps_no_stream_open_and_a_reply_wakes_it(office, ann):
    office.scripts["Q3"] = ["Later.", ["sleep", 86400], " Awake."]
    root = await ann.say("Q3")
    await until(lambda: office.stack.sql("SELECT 1 FROM afterword_slack_work WHERE asked_at IS NOT NULL"))
    assert await slack.claim(office.store, "another notifier", [], 10) == []
    assert (ann.sees(root)[0].is_streaming, office.workspace.statuses[root.ts]) == (False, "suspended")
    await ann.say("Now", root)
    await until(lambda: "You said: Now" in ann.reads(root))
    assert sorted(await texts_at_the_end(office, ann, root)) == [" Awake.", "Later.", "You said: Now"]


async def test_rate_limits_and_outages_are_waited_out(office, ann):
    for method in ("auth.test", "chat.startStream", "chat.stopStream"):
        office.slack.faults[method] += [SlackError("ratelimited", 1), SlackError("internal_error")]
    assert await texts_at_the_end(office, ann, await ann.say("Q3")) == ["You said: Q3"]


@pytest.mark.parametrize(
    "method",
    [
        "chat.startStream",
        "chat.appendStream",
        "chat.stopStream",
        "chat.postMessage",
        "files.completeUploadExternal",
    ],
)
async def test_a_call_whose_reply_is_lost_repeats_nothing(office, ann, method):
    office.scripts["Q3"] = ["One\n", ["gate", "go"], "Two\n", ["ask", "Go on?", {}], ["attach", "a.csv", "a"]]
    office.slack.faults[method].append("cut")
    root = await ann.say("Q3")
    await until(lambda: ann.reads(root))
    office.board.open("go")
    await office.idle()
    await ann.say("Yes", root)
    await office.idle()
    assert not office.slack.faults[method]
    assert ann.reads(root) == "One\nTwo\nGo on?Yes"
    assert [bool(it.text) != bool(it.files) for it in ann.sees(root)].count(False) == 0
    assert sum(len(it.files) for it in ann.sees(root)) == 1


async def test_another_notifier_goes_on_after_a_restart(office, ann):
    root = await half_way(office, ann)
    await office.stop("notifier")
    await office.start("notifier")
    assert await texts_at_the_end(office, ann, root) == CODE_IN_TWO


@settings(lease=1.5)
async def test_another_notifier_goes_on_after_a_crash_in_the_middle_of_a_call(office, ann):
    await office.stop("notifier")
    environment = {"AFTERWORD_CHANNELS__SLACK": office.workspace.url}
    doomed = await asyncio.to_thread(office.stack.notifier, env=environment, channels=None)
    root = await half_way(office, ann, ["One\n", ["gate", "two"], "Two\n", ["gate", "go"], "Three"])
    office.slack.faults["chat.appendStream"].append("hang")
    office.board.open("two")
    await until(lambda: "Two" in ann.reads(root))
    doomed.kill()
    await office.start("notifier")
    assert await texts_at_the_end(office, ann, root) == ["One\n", "Two\nThree"]
    assert office.workspace.token not in doomed.log


async def test_what_a_new_attempt_no_longer_says_is_taken_back(office, ann):
    root = await half_way(office, ann, ["A first try.", ["gate", "never"]])
    await office.stop("worker")
    office.scripts["Q3"] = ["A second try, which is longer."]
    await office.start("worker")
    assert await texts_at_the_end(office, ann, root) == ["A second try, which is longer."]


async def test_a_failure_is_told_in_the_thread(office, ann):
    office.scripts["Q3"] = ["```\nhalf", ["fail", "The ledger is *locked*."]]
    [text] = await texts_at_the_end(office, ann, root := await ann.say("Q3"))
    assert text.startswith("```\nhalf\n```\n\nSomething went wrong")
    assert "The ledger is \\*locked\\*." in text
    assert [task["status"] for task in ann.sees(root)[0].tasks.values()] == ["error"]


async def test_a_timeout_is_told_in_the_thread(office, ann):
    await write_timeouts(office.store, Timeouts(agents={"plain": {"deadline": 0.5}}))
    office.scripts["Q3"] = [["gate", "never"]]
    [text] = await texts_at_the_end(office, ann, await ann.say("Q3"))
    assert text == "Time ran out before the answer was finished."


async def test_an_erased_run_leaves_no_open_stream(office, ann):
    root = await half_way(office, ann)
    await office.hub.http("DELETE", f"/v1/sessions/slack-{root.channel}-{root.ts}", "ann")
    await office.idle()
    assert (ann.sees(root), office.workspace.statuses[root.ts]) == ([], "active")


@pytest.mark.parametrize("method", ["chat.startStream", "chat.stopStream"])
async def test_an_answer_that_slack_refuses_comes_as_a_summary(office, ann, method):
    office.slack.faults[method].append(SlackError("restricted_action"))
    root = await ann.mention("Q3")
    assert "You said: Q3" in (await office.summary(ann)).text
    await office.idle()
    assert office.workspace.statuses[root.ts] == "active"


@settings(notify_give_up_after=0.5)
async def test_an_outage_without_end_is_given_up_on(office, ann):
    office.slack.faults["chat.startStream"] += [SlackError("internal_error")] * 1000
    await ann.say("Q3")
    await until(lambda: not office.stack.sql("SELECT 1 FROM afterword_slack_work WHERE due_at IS NOT NULL"))
    assert 0 < len(office.slack.faults["chat.startStream"]) < 999, "it was tried more than once"


def test_no_mention_survives_however_the_text_is_split():
    text = "<!channel> <@U0123456789> @here <!subteam^S1> ![](@U0123456789) <!everyone|all> @Channel"
    whole = markdown.silence(text)
    assert not re.search(r"[@!][a-zA-Z]", whole)
    assert all(whole.startswith(markdown.silence(markdown.settled(text[:end]))) for end in range(len(text)))
    assert markdown.silence(code := "@app.agent <!DOCTYPE html> ann@example.com") == code


def test_a_message_reaches_the_agent_as_it_was_typed():
    sent = (
        "<@UBOT> ask <@U2> in <#C1|sales>, see <https://a.com/?x=1&amp;y|this> <http://b.com|b.com> &amp;lt;"
    )
    assert markdown.as_typed(sent, "UBOT") == "ask @U2 in #sales, see this (https://a.com/?x=1&y) b.com &lt;"


async def test_a_notifier_that_was_frozen_takes_back_the_stream_that_it_opens_late(office, ann, monkeypatch):
    call, calls = Bot.call, []

    async def after_a_freeze(bot, method, **arguments):
        if method.__name__ == "chat_startStream":  # meanwhile, another has shown the whole answer
            await office.store.database.execute("DELETE FROM afterword_slack_work WHERE kind = 'run'")
        reply = await call(bot, method, **arguments)
        calls.append(method.__name__)
        return reply

    monkeypatch.setattr(Bot, "call", after_a_freeze)
    root = await ann.say("Q3")
    await until(lambda: "chat_startStream" in calls and not ann.sees(root))
