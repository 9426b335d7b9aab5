import html
import re

from tests.cli.test_dev import AGENT, dev
from tests.harness.processes import until


async def test_the_reply_box_goes_round_the_whole_circle_with_no_settings(tmp_path):
    (tmp_path / "bot.py").write_text(AGENT.replace("{!r}", "f'You said: {run.input}'"))
    process = dev(tmp_path, "bot:app", env={"AFTERWORD_NOTIFY_GRACE": "0"}).start()

    async def page_with(words):
        page = html.unescape((await process.http("GET", "/dev/mail")).text)
        return words in page and page

    try:
        token = (await process.http("POST", "/dev/token")).json["token"]
        question, headers = {"agent": "mine", "input": "Q3"}, {"Authorization": f"Bearer {token}"}
        await process.http("POST", "/v1/sessions/s/runs", body=question, headers=headers)
        mail = re.search(r'name="mail" value="(\d+)"', await until(lambda: page_with("You said: Q3")))[1]
        reply = {"mail": mail, "text": "按地区"}
        elsewhere = {"Origin": "https://elsewhere.example"}
        assert (await process.http("POST", "/dev/mail", data=reply, headers=elsewhere)).status == 403
        assert (await process.http("POST", "/dev/mail", data=reply)).status == 200
        assert "Re: Ready: Q3" in await until(lambda: page_with("You said: 按地区"))
    finally:
        process.kill()
