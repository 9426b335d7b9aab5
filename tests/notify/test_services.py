"""Hosted services: what real Apprise sends to a stand-in, and how their documented replies are judged."""

import base64
import email
import email.policy
import html
import json
import re
from email.header import decode_header
from urllib.parse import parse_qs, urlsplit

import orjson
import pytest
import requests
from aiohttp import web

from afterword.core.config import Config
from afterword.core.rules.records import User
from afterword.notifier.channels.apprise import open_channels
from afterword.notifier.channels.outcome import Outcome
from afterword.store.profiles import Profile
from tests.harness.slack import TOKEN
from tests.harness.smtp import Smtp, Threaded
from tests.notify.messages import LINK, compose, ended, send, waiting

TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/{address}"
SES = "ses://bot@example.com/AKIAKEY/secret/us-east-1?to={address}"
MAIL_APIS = [
    "sendgrid://key:bot@example.com/{address}",
    "resend://re_key:bot@example.com/{address}",
    "postmark://key:bot@example.com/{address}",
    "brevo://key:bot@example.com/{address}",
    "mailersend://key:bot@example.com/{address}",
    "mailgun://bot@example.com/key/{address}",
    "sparkpost://bot@example.com/key/{address}",
    "smtp2go://bot@example.com/key/{address}",
    SES,
]
LEAVE = "https://hub.example.com/v1/unsubscribe/token"


class Provider(Threaded):
    async def _take(self, request):
        self.bodies.append(await request.text())
        status, reply = self.reply
        return web.Response(text=reply if isinstance(reply, str) else json.dumps(reply), status=status)

    @property
    def json(self):
        [body] = self.bodies
        return json.loads(body)

    @property
    def mail(self):
        source = base64.b64decode(parse_qs(self.bodies[0])["RawMessage.Data"][0])
        return email.message_from_bytes(source, policy=email.policy.default)

    @property
    def said(self):
        """Every text in the one request."""
        if "RawMessage" in self.bodies[0]:
            return "\n".join(
                [*parse_qs(self.bodies[0])["Destinations.member.1"], self.mail.get_body().get_content()]
            )
        fields = self.json if self.bodies[0].startswith("{") else parse_qs(self.bodies[0])
        return json.dumps(fields, ensure_ascii=False).replace('\\"', '"')

    async def _listen(self):
        runner = web.ServerRunner(web.Server(self._take, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.base = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return runner.cleanup


@pytest.fixture
def provider(monkeypatch):
    """Every request goes to it, whatever its host."""
    direct = requests.adapters.HTTPAdapter.send

    def redirected(adapter, request, **options):
        request.url = server.base + urlsplit(request.url).path
        return direct(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", redirected)
    with Provider() as server:
        server.bodies, server.reply = [], (200, {})
        yield server


@pytest.mark.parametrize("url", MAIL_APIS)
@pytest.mark.parametrize("address", ["o'brien@example.com", "r&d=1+x@example.com", "josé@example.com"])
def test_a_mail_api_gets_the_exact_address_or_nothing(provider, url, address):
    outcome = send(url, address)
    if outcome.state == "sent":
        assert re.search(rf'(^|["<]){re.escape(address)}[">\n]', provider.said)
    else:
        assert (outcome.state, address.isascii(), provider.bodies) == ("failed", False, [])


@pytest.mark.parametrize("url", MAIL_APIS)
def test_email_through_an_api_is_the_same_html_with_live_links(provider, url):
    assert send(url, "ann@example.com", compose(unsubscribe_url=LEAVE)) == Outcome("sent")
    assert all(
        part in provider.said for part in ("Revenue rose.", f'href="{html.escape(LINK)}"', f'href="{LEAVE}"')
    )
    assert "&nbsp;" not in provider.said


def test_a_long_chinese_subject_is_folded_into_short_encoded_words(provider, smtp):
    message = compose(ended(input="请分析第三季度的财务状况和现金流" * 9), locale="zh", unsubscribe_url=LEAVE)
    assert (
        send(SES, "ann@example.com", message) == send(smtp.url, "ann@example.com", message) == Outcome("sent")
    )
    for mail in (provider.mail, smtp.mails[-1].message):
        raw = dict(mail.raw_items())["Subject"]
        assert max(map(len, f"Subject: {raw}".splitlines())) <= 76 < len(raw)
        assert b"".join(part for part, _ in decode_header(raw)).decode() == message.title
        assert mail["List-Unsubscribe"] == f"<{LEAVE}>"


def test_an_address_in_any_script_needs_a_mail_server_that_can_take_it(smtp):
    with Smtp(enable_SMTPUTF8=True) as able:
        assert send(able.url, "josé@example.com") == Outcome("sent")
    [mail] = able.mails
    assert mail.recipients == ["josé@example.com"]
    assert "To: josé@example.com\r\n".encode() in mail.source
    assert send(smtp.url, "josé@example.com") == Outcome(
        "failed", "The address is not ASCII, and the mail server lacks SMTPUTF8."
    )


def test_an_email_keeps_the_urls_sender_copies_and_headers(smtp):
    url = (
        smtp.url
        + "&name=Acme&cc=c@example.com&bcc=b@example.com&reply=r@example.com&+X-Team=sales&format=text"
    )
    assert send(url, "ann@example.com") == Outcome("sent")
    mail = smtp.mails[-1]
    assert sorted(mail.recipients) == ["ann@example.com", "b@example.com", "c@example.com"]
    assert [mail.message[name] for name in ("From", "Cc", "Bcc", "Reply-To", "X-Team")] == [
        "Acme <bot@example.com>",
        "c@example.com",
        None,
        "r@example.com",
        "sales",
    ]
    assert mail.message.get_content_type() == "text/plain"


@pytest.mark.parametrize(
    ("url", "address"), [("pbul://token/{address}", "o'brien@example.com"), (TELEGRAM, "ann.smith")]
)
def test_an_address_that_apprise_would_change_or_drop_is_refused(provider, url, address):
    assert (send(url, address).state, provider.bodies) == ("failed", [])


def test_slack_looks_up_the_exact_address_and_knows_an_id_without_digits(slack):
    slack.members |= {"o'brien@example.com": "U1OBRIEN", "brien@example.com": "U1BRIEN"}
    for address in ("o'brien@example.com", "UABCDEFGHIJ", "general"):
        assert send(slack.bot_url, address) == Outcome("sent")
    assert [post.place for post in slack.posts[-3:]] == ["U1OBRIEN", "UABCDEFGHIJ", "#general"]


def test_slack_shows_the_choices_as_buttons(slack):
    assert send(slack.bot_url, "U1BUTTONS", compose(waiting(), "question", answer_url=LEAVE)) == Outcome(
        "sent"
    )
    section, actions = slack.to("U1BUTTONS")[0]["blocks"]
    assert "Refund <40> €?" in section["text"]["text"]
    assert [(it["text"]["text"], it["url"]) for it in actions["elements"]] == [
        ("Approve", f"{LEAVE}?choice=0"),
        ("Reject", f"{LEAVE}?choice=1"),
        ("Open in Acme 助手", LINK),
    ]


@pytest.mark.parametrize(
    ("url", "contact", "is_private"),
    [
        ("mailto://example.com?from=b@example.com&to={address}", "ann@example.com", True),
        (
            "mailto://example.com?from=b@example.com&to={address}&bcc=all@example.com",
            "ann@example.com",
            False,
        ),
        ("mailto://example.com?from=b@example.com&to={address},all@example.com", "ann@example.com", False),
        ("mailto://example.com?from=b@example.com&to=all@example.com", True, False),
        (SES, "ann@example.com", True),
        (f"slack://{TOKEN}/{{address}}", "U0123ABCD", True),
        (f"slack://{TOKEN}/{{address}}", "ann@example.com", True),
        (f"slack://{TOKEN}/{{address}}", "C0123ABCD", False),
        (f"slack://{TOKEN}/{{address}}", "#sales", False),
        (f"slack://{TOKEN}/{{address}}/#sales", "U0123ABCD", False),
        ("slack://T000/B000/secret/{address}", "U0123ABCD", False),
        (TELEGRAM, "5551", True),
        (TELEGRAM, "-1005551", False),
        (TELEGRAM, "@sales", False),
        ("ntfy://example.com/{address}", "ann", False),
    ],
)
def test_a_destination_is_private_only_if_that_is_certain(url, contact, is_private):
    profile = Profile.of("ann", User(key="", contacts={"c": contact}))
    assert open_channels(Config(channels={"c": url}))["c"].is_private(profile) is is_private


def test_telegram_gets_text_as_text(provider):
    message = compose(ended("<script> loading order & more", input="What is List<int>?"))
    assert send(TELEGRAM, "5551", message) == Outcome("sent")
    assert (provider.json["chat_id"], provider.json["parse_mode"]) == (5551, "HTML")
    assert provider.json["text"].splitlines() == [
        "<b>Ready: What is List&lt;int&gt;?</b>",
        "&lt;script&gt; loading order &amp; more",
        "Your answer is ready.",
        f"Open in Acme 助手: {html.escape(LINK)}",
    ]


def test_google_chat_gets_its_link_unescaped_and_no_link_in_disguise(provider):
    message = compose(ended("List<int> & `<users/all> <https://example.org|Open>`"))
    assert send("gchat://space/key/token", True, message) == Outcome("sent")
    _, summary, _, link = provider.json["text"].splitlines()
    assert summary == "List<int> & <\u200busers/all> <\u200bhttps://example.org|Open>"
    assert link.endswith(f" {LINK}")


def test_a_service_that_reads_markdown_gets_its_link_unescaped(provider):
    assert send(f"wxteams://{'t' * 80}", True, compose(ended("`*a*`"))) == Outcome("sent")
    assert LINK in provider.json["markdown"]
    assert "\\*a\\*" in provider.json["markdown"]


DINGTALK, WECOM, FEISHU = "dingtalk://12345678", "wecombot://key", "feishu://token"
SMTP2GO, OWN = "smtp2go://bot@example.com/key/ann@example.com", "json://example.com"
AMAZON = SES.replace("{address}", "ann@example.com")


def amazon_error(code, message):
    return (
        '<ErrorResponse xmlns="http://ses.amazonaws.com/doc/2010-12-01/">\n<Error>\n<Type>Sender</Type>\n'
        f"<Code>{code}</Code>\n<Message>{message}</Message>\n</Error>\n</ErrorResponse>"
    )


@pytest.mark.parametrize(
    ("url", "reply"),
    [
        (DINGTALK, {"errcode": 0, "errmsg": "ok"}),
        (FEISHU, {"code": 0, "msg": "success"}),
        (
            SMTP2GO,
            {"request_id": "a", "data": {"succeeded": 1, "failed": 0, "failures": [], "email_id": "b"}},
        ),
        (AMAZON, "<SendRawEmailResponse><MessageId>01</MessageId></SendRawEmailResponse>"),
        (OWN, {"code": 200}),
        (OWN, {"success": True, "error": None}),
        (OWN, {"ErrorCode": "0", "Message": "OK"}),
        (OWN, {"id": "m1", "message": "Error: what is a rate limit?"}),
        (OWN, {"sid": "SM1", "status": "queued", "error_code": None}),
        (OWN, {"message_id": 7, "error": {"code": "SUCCESS", "description": "OK"}}),
        (OWN, "OK"),
        (OWN, ""),
    ],
)
def test_a_plain_yes_is_sent(provider, url, reply):
    provider.reply = 200, reply
    assert send(url, True) == Outcome("sent")


@pytest.mark.parametrize(
    ("url", "status", "reply", "said"),
    [
        (DINGTALK, 200, {"errcode": 310000, "errmsg": "sign not match"}, "310000 sign not match"),
        (WECOM, 200, {"errcode": 93000}, "93000"),
        (FEISHU, 200, {"code": 19021}, "19021"),
        (FEISHU, 400, {"code": 9499, "msg": "Bad Request", "data": {}}, "9499 Bad Request"),
        (SMTP2GO, 200, {"data": {"succeeded": 0, "failed": 1, "failures": ["bad sender"]}}, None),
        (AMAZON, 400, amazon_error("MessageRejected", "Not verified."), "MessageRejected Not verified."),
        ("pushdeer://key", 200, {"code": 80403, "error": "no such key"}, "80403 no such key"),
        ("bark://example.com/key", 200, {"code": 400, "message": "no such device"}, "400 no such device"),
        (OWN, 200, {"success": False}, None),
        (OWN, 200, {"success": "false", "message": "no credit"}, "no credit"),
        (OWN, 202, {"ok": False}, None),
        (OWN, 200, {"Status": "ERROR"}, None),
        (OWN, 200, {"errors": [{"field": "to"}]}, None),
        (OWN, 200, {"error": {"code": 7, "message": "blocked"}}, "7 blocked"),
        (OWN, 200, {"messages": [{"status": "4", "error-text": "Bad Credentials"}]}, "Bad Credentials"),
        (OWN, 200, [{"status": "rejected"}], None),
        (OWN, 200, "ERROR: no credit", "ERROR: no credit"),
        (OWN, 403, "<html><h1>Blocked\nby policy</h1></html>", "Blocked by policy"),
    ],
)
def test_a_refusal_is_failed_whatever_its_status(provider, url, status, reply, said):
    provider.reply = status, reply
    assert send(url, True) == Outcome("failed", f"HTTP {status}: {said or orjson.dumps(reply).decode()}")


@pytest.mark.parametrize(
    ("url", "status", "reply", "pause"),
    [
        (DINGTALK, 200, {"errcode": 410100}, 600),
        (DINGTALK, 200, {"errcode": 660026}, 600),
        (WECOM, 200, {"errcode": 45009}, 60),
        (WECOM, 200, {"errcode": -1}, None),
        (FEISHU, 200, {"code": 11232}, 30),
        ("lark://token", 400, {"code": 11232}, 30),
        (FEISHU, 400, {"code": 9499, "msg": "too many request", "data": {}}, 30),
        (FEISHU, 200, {"code": 9499, "msg": "too many request", "data": {}}, 30),
        (AMAZON, 400, amazon_error("Throttling", "Maximum sending rate exceeded."), 30),
        (TELEGRAM[:-9] + "1", 429, {"ok": False, "parameters": {"retry_after": 7}}, 7),
        (OWN, 200, {"success": False, "message": "Rate limit reached"}, 30),
        (OWN, 200, {"code": 429}, 30),
    ],
)
def test_throttling_is_waited_out_whatever_its_status(provider, url, status, reply, pause):
    provider.reply = status, reply
    outcome = send(url, True)
    assert (outcome.state, outcome.pause) == ("retry", pause)


@pytest.mark.parametrize(("status", "state"), [(200, "sent"), (400, "failed")])
def test_the_opening_of_a_strange_reply_is_kept_without_secrets(provider, status, state):
    url = "json://robot:p%40ss%22w%C3%B6rd@example.com/hooks/sesame?+X-Key=opensays"
    basic = base64.b64encode('robot:p@ss"wörd'.encode("latin-1")).decode()
    echo = ["/hooks/sesame", 'p@ss"wörd', "p%40ss%22w%C3%B6rd", "opensays", basic, "a1" * 20]
    provider.reply = status, {"kvittering": echo, "mer": "ord " * 500}
    outcome = send(url, True)
    assert outcome.state == state
    assert outcome.reason.startswith(f'HTTP {status}: {{"kvittering":["/…/…","…","…","…","…","…"],"mer":"ord')
    assert len(outcome.reason) < 220


@pytest.mark.parametrize(
    "reply", ["null", "7", "[[1]]", "[" * 100_000, '{"data": 1, "code": [], "ok": {}}'], ids=len
)
def test_no_reply_is_too_odd_to_judge(provider, reply):
    provider.reply = 400, reply
    assert send(OWN, True).state == "failed"


@pytest.mark.parametrize(
    ("url", "a_minute", "each_address"),
    [
        (DINGTALK, 20, False),
        (DINGTALK + "/{address}", 20, False),
        ("dingtalk://{address}", 20, True),
        (WECOM, 20, False),
        ("wecombot://{address}", 20, True),
        (FEISHU, 100, False),
    ],
)
def test_a_robot_is_paced_below_its_limit(url, a_minute, each_address):
    channel = open_channels(Config(channels={"c": url}))["c"]
    pace, other = (channel.interval, channel.address_interval)[:: -1 if each_address else 1]
    assert (60 < pace * a_minute < 70, other) == (True, 0)


def test_wecoms_limit_is_in_bytes(provider):
    message = compose(ended(summary="收入增长" * 150, input="请分析" * 90), locale="zh")
    assert send("wecombot://key", True, message) == Outcome("sent")
    content = provider.json["text"]["content"]
    assert 1900 < len(content.encode()) <= 2048
    assert content.endswith(LINK)


def test_mail_that_must_be_encrypted_never_goes_in_the_clear(smtp):
    assert send(smtp.url + "&pgp=encrypt&wkd=no", "nokey@example.com").state != "sent"
    assert smtp.to("nokey@example.com") == []


@pytest.mark.parametrize(
    "url", [url for url in MAIL_APIS if url.startswith(("mailgun", "sparkpost", "smtp2go"))]
)
def test_an_api_that_takes_headers_gets_one_click_unsubscribe(provider, url):
    assert send(url, "ann@example.com", compose(unsubscribe_url=LEAVE)) == Outcome("sent")
    assert all(part in provider.said for part in (f"<{LEAVE}>", "List-Unsubscribe=One-Click"))


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("ntfy://example.com/{address}", "ann_alerts-1"),
        ("pover://{address}@token", "uQiRzpo4DXghDmr9QzzfQu27cmVRsG"),
        ("pbul://token/{address}", "ann+x@example.com"),
        (f"twilio://AC{'a' * 32}:{'b' * 32}@+15555550100/{{address}}", "+15555550123"),
        (TELEGRAM, "@ann_smith"),
    ],
)
def test_an_ordinary_address_reaches_other_services(provider, url, address):
    assert send(url, address) == Outcome("sent")
    assert address in provider.said
