"""A backend's notice on each channel, and the link in a schedule's result."""

from datetime import UTC, datetime, timedelta
from html import escape

import pytest

from afterword.notifier.render import as_html, as_mail_text
from afterword.store import notices
from tests.harness.processes import until
from tests.notify.desk import settings
from tests.notify.messages import LINK, compose, ended
from tests.notify.test_push import subscribe

TITLE = "Build <b>7</b> & <!channel>"
TEXT = "*Green* <script>x</script>\n[here](https://other.example) {product}"
URL = "https://ci.example.com/builds/7?a=1&b_c=2"


async def tell(desk, title=TITLE, text=TEXT, url=URL):
    notice = await notices.send_notice(desk.store, None, [desk.user], title, text, url, None)
    await notices.hand_out(desk.store)
    return notice


@settings(reply_address="reply+{token}@in.example.com", slack_signing_secret="a-signing-secret")
async def test_a_notice_reaches_each_channel_as_the_text_that_it_is(desk, smtp, slack, push):
    await desk.reach_by("email", "slack")
    phone = await subscribe(desk, push)
    desk.start_notifier()
    notice = await tell(desk)
    await desk.idle()
    [mail], [post], [pushed] = smtp.to(desk.address), slack.to(desk.member), phone.messages
    assert (mail.subject, mail.message["Reply-To"]) == (TITLE, None)
    assert mail.text.splitlines()[2:6] == [*TEXT.splitlines(), "Open in Afterword:", URL]
    assert escape(TEXT).replace("\n", "<br>") in mail.html
    assert f'href="{escape(URL)}"' in mail.html
    assert post["text"] == escape(f"{TITLE}\n{TEXT}\nOpen in Afterword: {URL}", quote=False)
    assert [pushed[it] for it in ("title", "body", "url", "tag")] == [TITLE, TEXT, URL, notice]


@settings(session_url="https://app.example.com/chat/{session}")
async def test_a_user_who_chose_links_gets_neither_its_title_nor_its_text(desk, smtp):
    await desk.reach_by("email")
    await desk.prefer(content="link")
    desk.start_notifier()
    await tell(desk, url=None)
    await desk.idle()
    [mail] = smtp.to(desk.address)
    assert (mail.subject, "https://app.example.com/" in mail.text.split()) == (
        "A message from Afterword",
        True,
    )
    assert not any(word in mail.text + mail.html for word in ("Build", "Green"))


async def test_notices_wait_out_quiet_hours_and_join_results_in_a_digest_unless_seen(desk, smtp):
    await desk.reach_by("email")
    start, end = (f"{datetime.now(UTC) + timedelta(hours=it):%H:%M}" for it in (-1, 1))
    await desk.prefer(quiet_hours={"from": start, "to": end})
    desk.start_notifier()
    await tell(desk, "Build is green")
    seen, run = await tell(desk, "Old news"), await desk.result()

    async def all_are_held():
        sql = "SELECT 1 FROM afterword_delivery WHERE due_at > $1"
        return len(await desk.store.database.fetch(sql, desk.store.now() + 1800)) == 3

    await until(all_are_held)
    await notices.mark_seen(desk.store, seen, desk.user)
    await desk.prefer(digest=0.1)
    await desk.idle()
    [mail] = smtp.to(desk.address)
    assert mail.subject == "2 results are waiting for you"
    assert [it in mail.text for it in ("Build is green", URL, run, "Old news")] == [True, True, True, False]


@pytest.mark.parametrize("link_only", [False, True])
def test_only_a_schedules_result_links_to_the_schedules(link_only):
    scheduled = compose(ended(via="schedule"), link_only=link_only)
    assert f"Manage your schedules:\n{LINK}#schedules\n" in as_mail_text(scheduled)
    assert f'href="{escape(LINK)}#schedules"' in as_html(scheduled)
    assert "schedules" not in as_mail_text(compose(link_only=link_only))
