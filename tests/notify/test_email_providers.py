"""Reply addresses, threads and files, through the email services' own APIs."""

from base64 import b64encode
from dataclasses import replace

import pytest

from afterword.core.config import Config
from afterword.notifier.channels.apprise import open_channels
from afterword.notifier.message import Attachment
from tests.notify.messages import compose, send
from tests.notify.test_services import MAIL_APIS, SES, provider  # noqa: F401

ADDRESS = "reply+abc@in.example.com"
ANSWER = replace(
    compose(),
    reply_address=ADDRESS,
    references=["<asked@example.com>"],
    attachments=[Attachment("a.csv", "text/csv", b"a,b,c,")],
)


@pytest.mark.parametrize("url", MAIL_APIS)
def test_a_service_that_takes_replies_sends_the_address_and_the_files(provider, url):  # noqa: F811
    if not open_channels(Config(channels={"c": url}))["c"].takes_replies:
        assert url.startswith(("sendgrid", "sparkpost"))
        return
    assert send(url, "ann@example.com", ANSWER).state == "sent"
    [said] = [provider.mail.as_string()] if url == SES else provider.bodies
    assert ADDRESS in said
    assert "a,b,c," in said or b64encode(b"a,b,c,").decode() in said
    assert ("<asked@example.com>" in said) == url.startswith(("ses", "mailgun", "smtp2go"))


def test_long_names_and_threads_fit_the_lines_of_a_plain_mail_server(smtp):
    name, thread = "报告" * 90 + ".csv", [f"<{number}{'x' * 200}@example.com>" for number in range(11)]
    answer = replace(ANSWER, references=thread, attachments=[Attachment(name, "message/rfc822", b"")])
    assert send(f"{smtp.url}&reply=help@example.com", "ann@example.com", answer).state == "sent"
    mail = smtp.mails[-1].message
    assert ([it.get_filename() for it in mail.iter_attachments()], mail["References"].split()) == (
        [name],
        thread,
    )
    assert mail.get_all("Reply-To") == [f"Acme 助手 <{ADDRESS}>"]
