"""Replies as mail programs write them, into the user's new words and files."""

from email.message import EmailMessage

import pytest

from afterword.hub.email.reading import Email

WORDS = "Now by region.\nAnd in euros?"
CHINESE = "请按地区再分析一次，并且换算成欧元，谢谢你的帮助。"
OLD = "Revenue rose."
OUTLOOK = f"From: Acme <bot@example.com>\nSent: Monday, May 4, 2026 9:00 AM\nTo: Ann\nSubject: Ready\n\n{OLD}"
QQ = f'发件人: "Acme" <bot@example.com>;\n发送时间: 2026年5月4日(星期一) 上午9:00\n主题: 已完成\n\n{OLD}'
LINES = "<div>Now by region.</div><div>And in euros?</div>"
WROTE = (
    'On Mon, May 4, 2026 at 9:00 AM Acme &lt;<a href="mailto:bot@example.com">bot@example.com</a>&gt; wrote:'
)
GMAIL_QUOTE = f'<div class="gmail_quote"><div>{WROTE}<br></div><blockquote><p>{OLD}</p></blockquote></div>'
OUTLOOK_QUOTE = (
    "<b>From:</b> Acme &lt;bot@example.com&gt;<br><b>Sent:</b> Monday, May 4, 2026 9:00 AM<br>"
    f"<b>To:</b> Ann<br><b>Subject:</b> Ready</div><p>{OLD}</p>"
)


def written(text=None, html=None):
    mail = EmailMessage()
    mail["From"] = "Ann Lee <ann@example.com>"
    if text is not None:
        mail.set_content(text)
    if html:
        (mail.set_content if text is None else mail.add_alternative)(html, subtype="html")
    return mail


def words_of(mail):
    return Email(mail.as_bytes()).content()[0]


BELOW = {
    "gmail": f"\nOn Mon, May 4, 2026 at 9:00\u202fAM Acme <bot@example.com> wrote:\n\n> {OLD}\n>\n\n-- \nAnn, CFO",
    "gmail, wrapped": f"\nOn Mon, May 4, 2026 at 9:00 AM Acme Assistant <\nbot@example.com> wrote:\n\n> {OLD}",
    "gmail in Chinese": f"\nAcme <bot@example.com> 于2026年5月4日周一 09:00写道：\n\n> {OLD}",
    "gmail in German": f"\nAm Mo., 4. Mai 2026 um 09:00 Uhr schrieb Acme <\nbot@example.com>:\n\n> {OLD}",
    "gmail in Finnish": f"\nma 4.5.2026 klo 9.00 Acme (bot@example.com) kirjoitti:\n\n> {OLD}",
    "apple": f"\nSent from my iPhone\n\n> On May 4, 2026, at 09:00, Acme <bot@example.com> wrote:\n>\n> \ufeff{OLD}",
    "apple in Chinese": f"\n发自我的iPhone\n\n> 在 2026年5月4日，09:00，Acme <bot@example.com> 写道：\n>\n> {OLD}",
    "outlook": f"\nBest regards,\nAnn Lee\nCFO | Shop Inc.\n+1 555 0100\n\n{OUTLOOK}",
    "outlook on a phone": f"\nGet Outlook for iOS<https://aka.ms/o0ukef>\n{'_' * 32}\n{OUTLOOK}",
    "old outlook": f"\n-----Original Message-----\n{OUTLOOK}",
    "outlook in Chinese": f"{'_' * 32}\n{QQ}",
    "qq": f"\n\nAnn Lee\nann@example.com\n\n&nbsp;\n\n\n{'-' * 18}&nbsp;原始邮件&nbsp;{'-' * 18}\n{QQ}",
    "qq on a phone": f"\n发自我的QQ邮箱\n\n---原始邮件---\n{QQ}",
    "qq in English": f"\n---Original---\n{OUTLOOK}",
}
AS_HTML = {
    "gmail": f'{LINES}<br><div class="gmail_signature">Ann, who is the CFO</div>{GMAIL_QUOTE}',
    "outlook": f'<style>p {{}}</style>{LINES}<div id="Signature">Ann</div><hr><div id="divRplyFwdMsg">{OUTLOOK_QUOTE}',
    "outlook for Windows": f'{LINES}<p><o:p>&nbsp;</o:p></p><div style="border-top:solid #E1E1E1">{OUTLOOK_QUOTE}',
    "apple": f'{LINES}<br id="lineBreakAtBeginningOfSignature"><div>Ann, on the road</div>'
    f'<div><blockquote type="cite">{WROTE}<br></blockquote></div><blockquote type="cite">{OLD}</blockquote>',
    "qq": f"{LINES}<div><sign>Ann</sign></div><div>{'-' * 18}&nbsp;原始邮件&nbsp;{'-' * 18}</div>"
    f"<div><div><b>发件人:</b> Acme &lt;bot@example.com&gt;</div></div><div>{OLD}</div>",
}


@pytest.mark.parametrize("program", BELOW)
def test_the_quoted_mail_and_the_signature_are_cut_from_text(program):
    assert words_of(written(f"{WORDS}\n{BELOW[program]}")) == WORDS


@pytest.mark.parametrize("program", AS_HTML)
def test_they_are_cut_from_html(program):
    assert words_of(written(html=AS_HTML[program])) == WORDS


def test_a_signature_that_only_the_html_marks_is_cut():
    assert words_of(written(f"{WORDS}\n\nAnn, who is the CFO\n{BELOW['gmail']}", AS_HTML["gmail"])) == WORDS


@pytest.mark.parametrize(
    "words",
    [
        "Do these:\n- by region\n- by month",
        "Great.\nThanks,\nand now by region please",
        "Thanks,\nAnn",
        "Book this:\nFrom: Berlin\nTo: Paris\nDate: 4 May",
        "Why does this fail?\n\ndef f():\n    return 1",
        "> Revenue rose.\nBy how much?",
        "Look.\nBest,\nAnn\nP.S. In euros",
        "Send it to bob@example.com.\n---\nThen archive it.",
    ],
)
@pytest.mark.parametrize("program", ["gmail", "old outlook", "outlook in Chinese"])
def test_the_users_own_words_are_all_kept(words, program):
    assert words_of(written(f"{words}\n{BELOW[program]}")) == words


def test_words_between_and_below_the_quoted_lines_count():
    text = "On 4 May 2026, Acme <bot@example.com> wrote:\n> One\nYes.\n\n> Two\n\nNo.\n"
    assert words_of(written(text)) == "Yes.\n\nNo."


@pytest.mark.parametrize(
    ("label", "encoding", "words"),
    [
        ("gb2312", "gb18030", "朱镕基的报告"),
        ("big5", "big5", "請按地區"),
        ("iso-2022-jp", "iso-2022-jp", "地域別に"),
        ("ks_c_5601-1987", "cp949", "똠얌 지역별"),
        ("iso-8859-1", "cp1252", "“Olá” in €"),
        ("x-unheard-of", "gb18030", CHINESE),
        ("us-ascii", "utf-8", CHINESE),
    ],
)
def test_any_character_set_is_read(label, encoding, words):
    source = f"Content-Type: text/plain; charset={label}\r\n\r\n".encode() + words.encode(encoding)
    assert Email(source).content()[0] == words


@pytest.mark.parametrize(
    "html", ["<div>" * 2000 + "Hi", f'<img src="data:image/png;base64,{"A" * 2_000_000}">Hi'], ids=len
)
def test_words_are_found_in_unwieldy_html(html):
    assert Email(f"Content-Type: text/html\r\n\r\n{html}".encode()).content()[0] == "Hi"


def test_flowed_lines_are_joined():
    source = b"Content-Type: text/plain; format=flowed\r\n\r\nNow by \r\nregion.\r\n-- \r\nAnn\r\n"
    assert Email(source).content()[0] == "Now by region."


def test_files_and_pasted_pictures_come_but_not_a_signatures_logo():
    mail = written("See", '<p>See <img src="cid:chart"></p><div id="Signature"><img src="cid:logo"></div>')
    for name in ("chart", "logo"):
        mail.get_body(("html", "related")).add_related(name.encode(), "image", "png", cid=f"<{name}>")
    mail.add_attachment("a,b\n", "csv", filename="数据.csv")
    mail.add_attachment(written("An older mail"))
    words, files = Email(mail.as_bytes()).content()
    assert (words, [it.name for it in files]) == ("See", ["attachment.png", "数据.csv", "attachment.eml"])
    assert (files[0].content, b"An older mail" in files[2].content) == (b"chart", True)


@pytest.mark.parametrize(
    ("header", "is_automatic"),
    [
        ("Auto-Submitted: auto-replied; owner-email=a@example.com", True),
        ("Precedence: Bulk", True),
        ("X-Autoreply: yes", True),
        ("Return-Path: <>", True),
        ("List-Id: <team.example.com>", True),
        ("Content-Type: multipart/report; boundary=x", True),
        ("Subject: Automatic reply: Ready", True),
        ("Subject: =?gb2312?B?19S2r7vYuLQ6IFJlYWR5?=", True),
        ("Auto-Submitted: no", False),
        ("Subject: Re: Ready: Out of office: what should mine say?", False),
        ("Subject: 回复：已完成：自动回复", False),
    ],
)
def test_mail_from_machines_is_known(header, is_automatic):
    assert Email(f"{header}\r\n\r\nHi".encode()).is_automatic is is_automatic
