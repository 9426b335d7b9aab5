"""Real Apprise against a real SMTP server and the Slack stand-in: what is said, and how a send is judged."""

import email.policy
import html
import json
import logging
import socket
import ssl
import uuid
from dataclasses import replace
from urllib.parse import quote

import pytest
import trustme
from aiohttp import web
from aiosmtpd.smtp import AuthResult
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.notifier.channels.apprise import open_channels
from afterword.notifier.channels.mail import write_mail
from afterword.notifier.channels.outcome import UNSTATED_PAUSE, Outcome
from afterword.notifier.dispatcher import backoff
from afterword.notifier.render import as_text
from tests.harness.slack import TOKEN
from tests.harness.smtp import Smtp, Threaded
from tests.notify.messages import LINK, compose, ended, send

AWKWARD = "<!channel> <@U1> a & b <script>alert(1)</script>"


def call(tool, state, **flags):
    return {"tool": tool, "state": state, "stale": False, "partial": False, **flags}


@pytest.fixture
def address():
    return f"{uuid.uuid4().hex}@example.com"


@pytest.fixture
def member():
    return f"U1{uuid.uuid4().hex[:9].upper()}"


def test_an_email_has_the_question_the_summary_the_link_and_one_click_unsubscribe(smtp, address):
    leave = "https://hub.example.com/v1/unsubscribe/" + "x" * 120
    assert send(smtp.url, address, compose(unsubscribe_url=leave)) == Outcome("sent")
    [mail] = smtp.to(address)
    assert mail.subject == "Ready: Analyse Q3"
    assert mail.message["From"].addresses[0].display_name == "Acme 助手"
    assert all(part in mail.text for part in ("Revenue rose.", LINK, leave))
    assert f'href="{html.escape(LINK)}"' in mail.html
    assert f"List-Unsubscribe: <{leave}>\r\n".encode() in mail.source
    assert mail.message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert "apprise" not in (mail.source.decode() + mail.html).lower()


def test_a_models_text_stays_text_in_an_email(smtp, address):
    send(smtp.url, address, compose(ended(AWKWARD, input="Hi\r\nBcc: b@example.com =?utf-8?q?=0A?=")))
    [mail] = smtp.to(address)
    assert mail.recipients == [address]
    assert mail.subject == "Ready: Hi Bcc: b@example.com = ?utf-8?q?=0A?="
    assert AWKWARD in mail.text
    assert html.escape(AWKWARD) in mail.html


def test_a_long_chinese_answer_gives_a_short_summary_with_its_link(smtp, address):
    answer = (
        "# 第三季度财报\n\n"
        + "**收入**同比增长了百分之十二，主要来自[华东](http://example.com)地区🎉。" * 1200
    )
    assert len(answer) > 50_000
    send(smtp.url, address, compose(ended(answer, input="请分析第三季度的财务状况，" * 20), locale="zh-CN"))
    [mail] = smtp.to(address)
    assert mail.subject.startswith("已完成：请分析第三季度")
    assert len(mail.subject) < 70
    [summary] = [line for line in mail.text.splitlines() if line.startswith("第三季度财报：收入同比")]
    assert len(summary) <= 280
    assert summary.endswith("华东地区🎉。")
    assert LINK in mail.text.splitlines()


@pytest.mark.parametrize("address", ["o'brien@example.com", "a+b@example.com", "r&d=1@example.com"])
def test_an_unusual_address_gets_its_own_mail(smtp, address):
    assert send(smtp.url, address).state == "sent"
    assert smtp.mails[-1].recipients == [address]


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("password", ["p@ss/w:rd", "pässwört密码"])
def test_smtp_with_starttls_and_a_password(address, password, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"bot@example.com", password.encode()), handled=False)

    with Smtp(tls_context=context, require_starttls=True, auth_required=True, authenticator=check) as server:

        def url(password):
            login = f"bot%40example.com:{quote(password, safe='')}"
            return f"mailtos://{login}@127.0.0.1:{server.port}?from=bot@example.com&to={{address}}"

        assert send(url(password) + "&verify=no", address) == Outcome("sent")
        assert send(url(password), address) == Outcome("retry", "the server's certificate is not trusted")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        refused = send(url("wrong"), address)
        assert (refused.state, refused.reason[:8]) == ("failed", "SMTP 535")
        assert send(url(password), address) == Outcome("sent")


def test_smtp_sends_nothing_without_the_encryption_or_the_login_that_its_url_asks_for(smtp, address):
    for start, lacking in (("mailtos://", "STARTTLS"), ("mailto://me:hunter2@", "AUTH")):
        outcome = send(smtp.url.replace("mailto://", start), address)
        assert (outcome.state, lacking in outcome.reason) == ("failed", True)
    assert smtp.to(address) == []


def test_only_the_users_own_copy_decides_an_emails_fate(smtp, address):
    smtp.refuse(f"copy.{address}", "550 No such user")
    assert send(f"{smtp.url}&cc=copy.{address}", address) == Outcome("sent")
    smtp.refuse(address, "550 No such user")
    assert send(f"{smtp.url}&cc=copy.{address}", address) == Outcome("failed", "SMTP 550: No such user")


WORDS = ["a", "Q3,", "Müller,", '"x"', "(b)", "<c@d>", "财务状况", "😀😀", "w" * 40, "é" * 30, "a.b:"]
PHRASES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(PHRASES, PHRASES, st.sampled_from(["ann@example.com", "josé@example.com"]))
def test_any_subject_and_senders_name_arrive_as_they_were(subject, name, to):
    people = {"From": [(name, "bot@example.com")], "To": [("", to)]}
    source = write_mail(replace(compose(), title=subject), people, {}, html=False)
    assert source.isascii() == to.isascii()
    mail = email.message_from_string(source.decode(), policy=email.policy.default)
    [sender] = mail["From"].addresses
    assert (mail["Subject"], sender.addr_spec, mail["To"]) == (subject, "bot@example.com", to)
    # Python's parser keeps the space between two encoded words of a name, which RFC 2047 drops.
    assert sender.display_name.replace(" ", "") == name.replace(" ", "")


@pytest.mark.parametrize(("reply", "state"), [("451 Try later", "retry"), ("550 No such user", "failed")])
def test_an_smtp_refusal_is_passing_or_permanent(smtp, address, reply, state):
    smtp.refuse(address, reply)
    assert send(smtp.url, address) == Outcome(state, f"SMTP {reply[:3]}:{reply[3:]}")


@pytest.mark.parametrize(("taken", "state"), [(False, "retry"), (True, "unknown")])
def test_an_smtp_timeout_is_unknown_only_once_the_message_is_handed_over(smtp, address, taken, state):
    smtp.hang(address, after_taking_it=taken)
    outcome = send(smtp.url, address, notify_timeout=1.5 if taken else 0.2)
    assert outcome.state == state
    assert outcome.reason.endswith("no answer in time")


@pytest.mark.parametrize("url", ["mailto://127.0.0.1:{}?from=a@example.com", "json://127.0.0.1:{}/secret"])
def test_a_service_that_is_down_is_retried(url):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert send(url.format(unused.getsockname()[1]), True) == Outcome(
            "retry", "the connection was refused"
        )


def test_a_tls_handshake_that_hangs_has_sent_nothing():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = send(f"jsons://127.0.0.1:{silent.getsockname()[1]}/", True, notify_timeout=0.2)
    assert outcome == Outcome("retry", "no answer in time")


def test_slack_gets_the_summary_in_the_preview_escaped_once(slack, hook):
    assert send(f"https://hooks.slack.com/services/{hook}", True, compose(ended(AWKWARD))).state == "sent"
    [payload] = slack.to(hook)
    assert payload["text"].splitlines() == [
        "Ready: Analyse Q3",
        "&lt;!channel&gt; &lt;@U1&gt; a &amp; b &lt;script&gt;alert(1)&lt;/script&gt;",
        "Your answer is ready.",
        f"Open in Acme 助手: {html.escape(LINK)}",
    ]
    assert payload["mrkdwn"] is payload["unfurl_links"] is False
    assert "apprise" not in json.dumps(payload).lower()


def test_a_slack_bot_finds_a_person_by_id_or_by_email(slack, member, address):
    slack.members[address] = f"{member}2"
    assert send(slack.bot_url, member).state == send(slack.bot_url, address).state == "sent"
    assert len(slack.to(member)) == len(slack.to(f"{member}2")) == 1
    assert send(slack.bot_url, "nobody@example.com") == Outcome("failed", "HTTP 200: users_not_found")


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ((429, "rate_limited", 7), Outcome("retry", "HTTP 429: rate_limited", 7)),
        ((429, "rate_limited"), Outcome("retry", "HTTP 429: rate_limited", UNSTATED_PAUSE)),
        ((500, "rollup_error"), Outcome("retry", "HTTP 500: rollup_error")),
        ((404, "no_service"), Outcome("failed", "HTTP 404: no_service")),
        ((410, "channel_is_archived"), Outcome("failed", "HTTP 410: channel_is_archived")),
        ((403, "Not for /T000/B000"), Outcome("failed", "HTTP 403: Not for /…/…")),
    ],
)
def test_a_webhooks_refusals(slack, hook, fault, outcome):
    slack.refuse(hook, *fault)
    assert send(f"slack://{hook}", True) == outcome


@pytest.mark.parametrize(
    ("error", "state"), [("channel_not_found", "failed"), ("internal_error", "retry"), ("NOT_OK", "failed")]
)
def test_the_web_apis_refusals_come_with_status_200(slack, member, error, state):
    slack.refuse(member, 404, error)
    assert send(slack.bot_url, member).state == state


def test_a_post_that_is_never_answered_is_unknown(slack, hook):
    slack.hang(hook)
    assert send(f"slack://{hook}?cto=30", True, notify_timeout=0.3).state == "unknown"


def test_secrets_stay_out_of_a_debug_log(slack, member, caplog):
    caplog.set_level(logging.DEBUG)
    assert send(f"slack://T000/B000/{member}", True).state == send(slack.bot_url, member).state == "sent"
    assert member not in caplog.text
    assert TOKEN not in caplog.text


class Catcher(Threaded):
    async def _listen(self):
        async def take(request):
            self.path, self.body = request.path, await request.json()
            return web.json_response({})

        runner = web.ServerRunner(web.Server(take))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.host = f"127.0.0.1:{runner.addresses[0][1]}"
        return runner.cleanup


def test_other_services_work_by_configuration_alone():
    message = compose(ended("Tell @channel and a@example.com."))
    with Catcher() as server:
        assert send(f"json://{server.host}/users/{{address}}", "ann", message).state == "sent"
        assert (server.path, server.body["title"]) == ("/users/ann", "Ready: Analyse Q3")
        assert server.body["message"].startswith("Tell @channel and")
        assert send(f"mmost://{server.host}/token", True, message).state == "sent"
        assert "Tell @\u200bchannel and a@example.com." in server.body["text"]
        assert LINK in server.body["text"]


def test_a_short_message_keeps_its_link():
    text = as_text(compose(ended("Revenue rose in every region. " * 20)), 160)
    assert text == ("Revenue rose in every region. " * 3).strip() + f"\n{LINK}"
    assert len(text) <= 160


def test_what_is_partial_stale_or_unconfirmed_is_said():
    tools = [
        call("place_order", "unknown"),
        call("rates", "tool_timeout", stale=True),
        call("parse_pdf", "tool_timeout", partial=True),
        call("search", "connection_failed"),
        call("lookup", "invalid_arguments"),
        call("lookup", "ok"),
    ]
    [item] = compose(ended(state="timed_out", partial=True, tools=tools)).items
    assert item.title == "Ran out of time: Analyse Q3"
    assert item.notes == (
        "This is a partial answer. What was written so far is saved.",
        "Unconfirmed: place_order may or may not have gone through. Check before you try again.",
        "Some data may be out of date: rates used an earlier result.",
        "Some data is incomplete: parse_pdf returned only part of its result.",
        "Some data may be missing: search did not succeed.",
    )


def test_an_agents_own_summary_is_markdown_but_the_drafts_is_not_read_twice():
    assert compose(ended(summary="Up **12%**")).items[0].summary == "Up 12%"
    assert compose(ended("Call `__init__`.")).items[0].summary == "Call __init__."
    parts = [
        {"type": "text", "text": "I'll look."},
        {"type": "tool", "call": "c1"},
        {"type": "text", "text": "`*a*`"},
    ]
    assert compose(ended("I'll look.`*a*`", parts=parts, summary="*a*")).items[0].summary == "*a*"
    assert compose(ended("", summary="*a*", expired=True)).items[0].summary == "*a*"


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        ("smtp://me:hunter2@example.com", "is not a URL that Apprise can use"),
        ("slack://hunter2/{user}", r"has \{user\}"),
        ("mailto://me:hunter2@example.com?cc={address}", "as a whole recipient"),
    ],
)
def test_a_wrong_url_is_refused_at_the_start_without_being_repeated(url, fault, caplog):
    with pytest.raises(SetupError, match=f"AFTERWORD_CHANNELS__TEAM .*{fault}") as refusal:
        open_channels(Config(channels={"team": url}))
    assert "hunter2" not in str(refusal.value) + caplog.text


def test_retries_back_off_with_jitter_up_to_a_limit():
    for failures, longest in ((0, 2), (3, 16), (5000, 600)):
        pauses = {backoff(failures, 2) for _ in range(50)}
        assert len(pauses) > 1
        assert longest / 2 <= min(pauses) <= max(pauses) <= longest
