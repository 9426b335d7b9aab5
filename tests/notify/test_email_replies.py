"""A conversation that goes on by email, through a hub, a worker, a notifier and an SMTP server."""

import asyncio
from base64 import b64encode
from email.message import EmailMessage
from email.utils import make_msgid

import aiohttp
import pytest

from afterword.hub.email.receiving import MOST_IN_A_ROW
from tests.harness.agents import Board
from tests.harness.processes import until
from tests.harness.stack import Stack

SECRET = "the-inbound-secret-for-tests-which-is-long"
BEARER = {"Authorization": f"Bearer {SECRET}"}


@pytest.fixture(scope="module")
def site(redis, folder, smtp):
    settings = {"reply_address": "Reply+{token}@in.example.com", "inbound_secret": SECRET, "notify_grace": 0}
    with Stack(
        redis, folder, channels__email=smtp.url, files_url=f"file://{folder}/mailed", **settings
    ) as stack:
        stack.hubs = [stack.hub(wait=False), stack.hub(wait=False, submit="backend", max_file_bytes=1000)]
        stack.worker("tests.notify.email_app:app", wait=False)
        stack.notifier(wait=False)
        stack.ready()
        yield stack


class Mailbox:
    def __init__(self, hub, smtp, user):
        self.hub, self.smtp, self.user, self.address = (
            hub,
            smtp,
            user,
            f"{make_msgid(domain='x')[1:-3]}@example.com",
        )
        self.read = 0

    async def move_in(self):
        assert (await self.call("PUT", "/v1/contacts", {"email": self.address})).status < 300

    async def call(self, method, path, body=None):
        return await self.hub.http(method, path, self.user, body, backend=True)

    async def next(self):
        await until(lambda: len(self.smtp.to(self.address)) > self.read)
        self.read += 1
        return self.smtp.to(self.address)[self.read - 1]

    async def summary(self, question="Analyse Q3"):
        await self.hub.submit(self.user, "analyst", question)
        return await self.next()

    def reply(self, mail, text, **headers):
        reply, original = EmailMessage(), mail.message
        usual = {
            "From": self.address,
            "To": original["Reply-To"],
            "Subject": f"Re: {mail.subject.removeprefix('Re: ')}",
        }
        usual |= {"Message-ID": make_msgid(domain="example.com"), "In-Reply-To": original["Message-ID"]}
        for name, value in (usual | headers).items():
            reply[name] = value
        quoted = "".join(f"> {line}\n" for line in mail.text.splitlines())
        reply.set_content(
            f"{text}\n\nOn 4 May 2026, at 09:00, Afterword <bot@example.com> wrote:\n\n{quoted}"
        )
        return reply

    async def post(self, reply, hub=None):
        response = await (hub or self.hub).http("POST", "/v1/email", data=bytes(reply), headers=BEARER)
        assert response.status == 200, response.text
        return response.json

    async def runs(self):
        return (await self.call("GET", "/v1/sessions/s")).json["runs"]


@pytest.fixture
async def ann(site, smtp, user):
    mailbox = Mailbox(site.hubs[0], smtp, user)
    await mailbox.move_in()
    return mailbox


async def test_a_reply_is_taken_once_with_its_files_and_answered_in_its_thread(ann):
    summary = await ann.summary()
    address = summary.message["Reply-To"].addresses[0]
    assert len(address.username) <= 64
    assert "Reply to this email" in summary.text
    reply = ann.reply(summary, "now by region", To=address.addr_spec.swapcase(), From=ann.address.upper())
    reply.add_attachment(b"EU,US", "text", "csv", filename="regions.csv")
    first, again = await asyncio.gather(ann.post(reply), ann.post(reply))
    assert first == again == {"outcome": "taken", "run": first["run"]}

    answer = await ann.next()
    assert answer.text.startswith("Heard 'now by region' via email after 1 ['regions.csv=EU,US']")
    assert (answer.subject, answer.message["In-Reply-To"]) == (reply["Subject"], reply["Message-ID"])
    assert answer.message["References"].split() == [summary.message["Message-ID"], reply["Message-ID"]]
    await ann.post(ann.reply(answer, "and by month"))
    assert "after 2" in (await ann.next()).text
    assert [it["via"] for it in await ann.runs()] == [None, "email", "email"]


async def test_the_answer_comes_whole_and_at_once_whatever_the_user_has_turned_off(ann):
    summary = await ann.summary()
    quiet = {"when": "never", "digest": 3600, "quiet_hours": {"from": "00:00", "to": "23:59"}}
    assert (await ann.call("PUT", "/v1/preferences", quiet)).status == 200
    await ann.post(ann.reply(summary, "report"))
    answer = await ann.next()
    assert all(it in answer.text for it in ("<R199>", "The end.", "https://example.com/q3", "huge.bin"))
    assert all(it in answer.html for it in ("<strong>Sales</strong>", "<td>&lt;R199&gt;</td>", ">Q3</a>"))
    assert [(it.get_filename(), it.get_content()) for it in answer.message.iter_attachments()] == [
        ("报告.csv", "a,b\n")
    ]

    await ann.post(ann.reply(answer, "fail"))
    failure = await ann.next()
    assert all(it in failure.text for it in ("Half of it", "could not be finished", "The ledger is locked."))
    assert "<strong>in bo</strong>" in failure.html


async def test_a_user_who_chose_links_gets_no_content(ann):
    summary = await ann.summary()
    await ann.call("PUT", "/v1/preferences", {"content": "link"})
    run = (await ann.post(reply := ann.reply(summary, "report")))["run"]
    answer = await ann.next()
    assert (run in answer.text, answer.message["In-Reply-To"]) == (True, reply["Message-ID"])
    assert not any(it in answer.subject + answer.text + answer.html for it in ("Sales", "Q3", "huge.bin"))
    assert not list(answer.message.iter_attachments())


async def test_an_email_answers_only_the_question_that_it_is_about(ann):
    refund = await ann.summary("ask twice")
    await ann.post(ann.reply(refund, "no"))
    close = await ann.next()
    assert "Close?" in close.text
    await ann.post(ann.reply(refund, "No"))
    assert (await ann.runs())[0]["question"]["prompt"] == "Close?"
    await ann.post(ann.reply(close, "Yes"))
    assert sorted([(await ann.next()).text[:10].strip() for _ in range(2)]) == ["Heard 'No'", "No Yes"]


async def test_a_question_that_was_not_asked_by_link_stays_open(ann):
    asking = await ann.summary("ask on the page")
    assert "Reply to this email" not in asking.text
    assert (await ann.post(ann.reply(asking, "Yes")))["outcome"] == "taken"
    assert (await ann.runs())[0]["state"] == "waiting"


async def test_a_reply_steers_a_working_run_whose_answer_then_comes_by_email(ann, folder):
    summary = await ann.summary()
    working = await ann.hub.submit(ann.user, "analyst", "wait")
    assert (await ann.post(ann.reply(summary, "only Europe")))["run"] == working
    Board(folder, ann.user).open("go")
    assert (await ann.next()).text.startswith("Steered: ['only Europe']")


async def test_strangers_machines_and_our_own_mail_start_nothing(ann):
    summary = await ann.summary()
    address = summary.message["Reply-To"].addresses[0]
    forged = f"{address.username[:-1]}{int(address.username[-1] == '0')}@{address.domain}"
    before_moving = ann.reply(summary, "Hi")
    ann.address = f"new.{ann.address}"
    await ann.move_in()
    for mail in (
        before_moving,
        ann.reply(summary, "Hi", From=f'"{ann.address}" <eve@example.com>'),
        ann.reply(summary, "Hi", To=forged),
        ann.reply(summary, "I am away", **{"Auto-Submitted": "auto-replied"}),
        f"Delivered-To: {address.addr_spec}\r\n".encode() + summary.source,
        b"\xff\x00 no email",
    ):
        assert (await ann.post(mail))["outcome"] == "ignored"
    assert len(await ann.runs()) == 1
    assert (await ann.post(ann.reply(summary, "Hi")))["outcome"] == "taken"
    await ann.call("DELETE", "/v1/sessions/s")
    assert (await ann.post(ann.reply(summary, "Hi")))["outcome"] == "ignored"


async def test_a_sender_whom_the_provider_could_not_prove_starts_nothing(ann):
    summary = await ann.summary()

    async def outcome(*results, **fields):
        source = "".join(f"Authentication-Results: {it}\n" for it in results) + str(ann.reply(summary, "Hi"))
        form = aiohttp.FormData({"email": source} | fields, default_to_multipart=True)
        return (await ann.hub.http("POST", "/v1/email", data=form, headers=BEARER)).json["outcome"]

    passed = "mx.cloudflare.net; dkim=none;\n\tdmarc=pass header.from=example.com policy.dmarc=none"
    elsewhere = {"SPF": "pass", "envelope": '{"from": "eve@notexample.com"}', "dkim": "{@eve.test : pass}"}
    assert await outcome(passed.replace("=pass", "=fail"), passed) == "refused"
    assert "SPF" in (await ann.next()).text
    for forged in (
        "mx; dmarc=none header.from=example.com; spf=pass smtp.mailfrom=eve@eve.test",
        'mx; spf=fail (x; spf=pass smtp.mailfrom=example.com ) smtp.mailfrom="; dkim=pass header.d=com "@eve.test',
        "spf=fail smtp.mailfrom=example.com; dmarc=fail action=none header.from=example.com",
    ):
        assert await outcome(forged) == "refused"
    assert await outcome(passed, **elsewhere) == "refused"
    assert len(await ann.runs()) == 1
    assert {
        await outcome(passed),
        await outcome("mx; spf=none smtp.helo=a.test; spf=pass (ok) smtp.mailfrom=b@bounces.Example.com"),
        await outcome("dkim=none (message not signed) header.d=none;dmarc=none header.from=example.com;"),
        await outcome(**elsewhere | {"dkim": "{@eve.test : fail, @example.com : pass}"}),
        await outcome(**elsewhere | {"envelope": f'{{"from": "{ann.address}"}}', "dkim": "none"}),
    } == {"taken"}


async def test_an_autoresponder_that_does_not_say_so_is_stopped(ann):
    mail = await ann.summary()
    while mail.message["Reply-To"]:
        await ann.post(ann.reply(mail, "We have received your message."))
        mail = await ann.next()
    assert "many emails in a row" in mail.text
    assert len(await ann.runs()) == 1 + MOST_IN_A_ROW
    assert (await ann.post(ann.reply(await ann.summary(), "Back again")))["outcome"] == "taken"


async def test_the_sender_is_told_once_of_each_refusal(ann, site):
    summary = await ann.summary()
    large, plain = ann.reply(summary, "See this"), ann.reply(summary, "Hi")
    large.add_attachment(bytes(2_000_000), "image", "png", filename="large.png")
    for _ in range(2):
        assert (await ann.post(plain, site.hubs[1]))["outcome"] == "refused"
    told = await ann.next()
    assert all(it in told.text for it in ("takes no replies by email", "/?session=s"))
    assert (told.message["In-Reply-To"], told.message["Reply-To"]) == (plain["Message-ID"], None)
    await ann.post(large, site.hubs[1])
    assert "1000 bytes at most" in (await ann.next()).text
    await ann.post(ann.reply(summary, ""))
    assert "no new words" in (await ann.next()).text
    assert len(await ann.runs()) == 1


async def test_a_provider_may_post_a_form_with_a_password(ann):
    reply = bytes(ann.reply(await ann.summary(), "按地区"))

    async def post(password, field="email"):
        form = aiohttp.FormData({"to": "anyone@example.com"}, default_to_multipart=True)
        form.add_field(field, reply.decode())
        basic = {"Authorization": f"Basic {b64encode(f'any:{password}'.encode()).decode()}"}
        return (await ann.hub.http("POST", "/v1/email", data=form, headers=basic)).status

    assert (await ann.hub.http("POST", "/v1/email", ann.user, data=reply)).status == 401
    assert [await post("wrong"), await post(SECRET, "text"), await post(SECRET)] == [401, 400, 200]
    assert "'按地区'" in (await ann.next()).text
