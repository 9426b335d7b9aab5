"""Files, in a folder and on a real S3-compatible server."""

import asyncio
import base64
import gzip
import hashlib
import io
import random
import sqlite3
from urllib.parse import quote

import aiohttp
import psutil
import pytest
from PIL import Image

from afterword import Refused
from afterword.files.blobs import Blobs
from afterword.hub.protocols.data_urls import store_data_url
from afterword.store import files
from afterword.store.erasure import erase_user
from afterword.store.opening import open_store
from afterword.store.trial import try_files
from afterword.testing import run_agent
from tests.harness.databases import new_database
from tests.harness.processes import until
from tests.harness.stack import token
from tests.store import agents
from tests.store.deployment import deployment

MIB = 1024 * 1024


@pytest.fixture(scope="module", params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def new_store(request, tmp_path_factory):
    """Gives the URL of an empty file store."""
    if request.param == "s3":
        return request.getfixturevalue("s3").url
    return lambda: tmp_path_factory.mktemp("my files").as_uri()


@pytest.fixture(scope="module")
def live(redis, folder, new_store):
    """Each kind of file store is tried with one kind of database."""
    url = new_store()
    database = new_database(folder, "postgresql" if url.startswith("s3") else "sqlite")
    with deployment(redis, folder, files_url=url, database_url=database) as running:
        yield running


async def upload(stack, user, name, data, media_type="application/octet-stream"):
    path = f"/v1/files?name={quote(name, safe='')}"
    return await stack.api.http("POST", path, user, data=data, headers={"Content-Type": media_type})


async def stored(stack):
    return {it["path"] async for it in Blobs(stack.settings["files_url"]).under("")}


async def chunks(count, digest=None):
    for seed in range(count):
        chunk = random.Random(seed).randbytes(MIB)
        if digest:
            digest.update(chunk)
        yield chunk


async def test_an_agent_reads_a_file_and_hands_one_back(live, user):
    sent = (
        await upload(live, user, "C:\\docs/季报 \u202e.txt", "收入".encode(), "Text/Plain; charset=utf-8")
    ).json
    assert sent == {"file": sent["file"], "name": "季报 .txt", "media_type": "text/plain", "size": 6}
    run = await live.ask(user, None, "clerk", files=[sent["file"]])
    assert run["files"] == [sent]
    assert run["data"]["digests"] == {"季报 .txt": hashlib.sha256("收入".encode()).hexdigest()}

    report = run["parts"][-1]
    assert report == {
        "type": "file",
        "file": report["file"],
        "name": "report.csv",
        "media_type": "text/csv",
        "size": 8,
    }
    assert (await live.api.http("GET", f"/v1/files/{report['file']}", user)).text == "files\n1\n"
    assert len((await live.get(user, "/v1/sessions?q=report.csv"))["sessions"]) == 1

    for file in (sent["file"], report["file"], "f_" + "0" * 32, "..%2F..%2Fetc"):
        assert (await live.api.http("GET", f"/v1/files/{file}", "other")).code == "not_found"
        body = {"agent": "clerk", "files": [file]}
        assert (await live.api.http("POST", "/v1/sessions/s/runs", "other", body)).code == "not_found"


async def test_sixty_megabytes_are_streamed_both_ways(live, user):
    hub, sent, received = psutil.Process(live.api.pid), hashlib.sha256(), hashlib.sha256()
    await upload(live, user, "warm-up", chunks(6))
    peak = before = hub.memory_info().rss
    uploading = asyncio.ensure_future(upload(live, user, "big.bin", chunks(60, sent)))
    while not (await asyncio.wait([uploading], timeout=0.01))[0]:
        peak = max(peak, hub.memory_info().rss)
    file = uploading.result().json
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {token(user)}"}) as http,
        http.get(f"{live.api.url}/v1/files/{file['file']}") as response,
    ):
        async for chunk in response.content.iter_chunked(MIB):
            received.update(chunk)
            peak = max(peak, hub.memory_info().rss)
    assert (file["size"], received.digest()) == (60 * MIB, sent.digest())
    assert peak - before < 45 * MIB


@pytest.mark.parametrize(
    ("name", "declared", "served"),
    [
        ("page.html", "text/html", "application/octet-stream"),
        ("logo.svg", "application/x-www-form-urlencoded", "application/octet-stream"),
        ("feed", "application/rss+xml", "application/octet-stream"),
        ('a";b\r\nSet-Cookie: c.png', "application/octet-stream", "image/png"),
    ],
)
async def test_a_download_is_never_a_page(live, user, name, declared, served):
    file = (await upload(live, user, name, b"<script>alert(1)</script>", declared)).json
    headers = (await live.api.http("GET", f"/v1/files/{file['file']}", user)).headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (served, "nosniff")
    assert headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{quote(file['name'], safe='')}"
    assert "sandbox" in headers["Content-Security-Policy"]
    assert "Set-Cookie" not in headers


async def test_a_file_is_erased_with_its_last_conversation(live, user):
    before = await stored(live)
    file = (await upload(live, user, "shared.txt", b"x")).json["file"]
    for session in "ab":
        await live.ask(user, None, "clerk", session=session, files=[file])
    await live.ask(user, None, "prompter", session="b")
    await live.put(user, "/v1/sessions/a", None, "DELETE")
    assert (await live.api.http("GET", f"/v1/files/{file}", user)).text == "x"
    await live.put(user, "/v1/sessions/b", None, "DELETE")
    assert await stored(live) == before

    await live.ask(user, None, "clerk")
    await upload(live, user, "never attached", b"x")
    await live.put(user, "/v1/user", None, "DELETE", backend=True)
    assert await stored(live) == before


async def test_limits_and_expiry(redis, folder, new_store, user):
    limits = {"max_file_bytes": MIB, "max_user_bytes": 2 * MIB + 10, "upload_ttl": 3600}
    with deployment(redis, folder, files_url=new_store(), **limits) as stack:
        for too_large in (b"x" * (MIB + 1), chunks(2)):
            assert f"{MIB} bytes at most" in (await upload(stack, user, "a", too_large)).text
        assert (await upload(stack, user, "", b"x")).code == "bad_request"
        assert "not a form" in (await upload(stack, user, "a", b"x", "multipart/form-data; boundary=x")).text
        assert not await stored(stack)

        kept, refused = [(await upload(stack, user, "a", chunks(1))).json["file"] for _ in range(2)]
        assert "storage for files is full" in (await upload(stack, user, "a", chunks(1))).text
        await stack.ask(user, "hello", files=[kept])
        body = {"agent": "echo", "files": [refused], "parent": "r_none"}
        assert (await stack.api.http("POST", "/v1/sessions/s/runs", user, body)).code == "not_found"

        stack.hub(upload_ttl=0.2)

        async def has_expired():
            return len(await stored(stack)) == 1

        await until(has_expired)
        async with open_store(stack.config()) as store:
            assert len(await files.read(store, user, kept)) == MIB
        assert (await upload(stack, user, "a", chunks(1))).status == 200


async def test_the_transcript_shows_attachments_by_their_content(live, user):
    jpeg = io.BytesIO()
    Image.new("RGB", (4, 4)).save(jpeg, "JPEG")
    uploads = [
        ("photo.png", jpeg.getvalue(), "image/png"),
        ("b.pdf", b"%PDF-1.7\n"),
        ("c.csv", "Kunde;Betrag\r\nMüller;12,50 €\r\n".encode("cp1252"), "application/vnd.ms-excel"),
        ("d.gz", gzip.compress(b"packed", mtime=1), "text/plain"),
    ]
    ids = [(await upload(live, user, *it)).json["file"] for it in uploads]
    await live.ask(user, "", "prompter", files=ids[:1])
    run = await live.ask(user, "And these?", "prompter", files=ids[1:])
    first, _, second = run["data"]["transcript"]
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    assert first["content"] == [{"type": "image_url", "image_url": {"url": url}}]
    assert second["content"] == [
        {"type": "text", "text": "And these?"},
        {
            "type": "file",
            "file": {"filename": "b.pdf", "file_data": "data:application/pdf;base64,JVBERi0xLjcK"},
        },
        {"type": "text", "text": "[Attached: c.csv]\nKunde;Betrag\r\nMüller;12,50 €\r\n"},
        {"type": "text", "text": "[Attached, but not shown here: d.gz]"},
    ]


async def test_a_rendition_is_made_once_and_never_outlives_its_file(live, user, monkeypatch):
    before, read = await stored(live), files.read

    async def read_and_erase(*which):
        content = await read(*which)
        await erase_user(store, user)
        return content

    async with open_store(live.config()) as store:
        first, second = [(await files.add(store, user, name, None, b"words"))["file"] for name in "ab"]
        await files.rendition(store, user, first)
        monkeypatch.setattr(files, "read", read_and_erase)
        assert await files.rendition(store, user, first) == ("text/plain", b"words")
        assert await stored(live) != before
        await files.rendition(store, user, second)
    assert await stored(live) == before


async def test_an_upload_does_the_same_work_however_many_files_the_user_has(
    stack, tmp_path, user, monkeypatch
):
    """SQLite counts the steps that its statements take, and the file store is never listed."""
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    async def cost(name):
        steps.clear()
        await files.add(store, user, name, None, b"x")
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    monkeypatch.delattr(Blobs, "under")
    config = stack.config(files_url=tmp_path.as_uri(), database_url=new_database(tmp_path, "sqlite"))
    async with open_store(config) as store:
        costs = [await cost(str(n)) for n in range(200)]
    assert 0 < min(costs[-20:]) <= 1.1 * min(costs[:20])


async def test_a_data_url_becomes_one_file_however_often_it_is_sent(live, user):
    url = f"data:image/png;base64,{base64.b64encode(bytes(range(256))).decode()}"
    async with open_store(live.config()) as store:
        file = await store_data_url(store, user, url)
        assert await store_data_url(store, user, url) == file != await store_data_url(store, "other", url)
        assert await files.read(store, user, file) == bytes(range(256))
        assert (await files.open_file(store, user, file))[0]["name"] == "attachment.png"
        assert await files.read(store, user, await store_data_url(store, user, "data:,a%20b")) == b"a b"
        assert await store_data_url(store, user, "https://example.invalid/a.png") is None
        for broken in ("data:image/png;base64,???", "data:image/png"):
            with pytest.raises(Refused, match="can't be decoded"):
                await store_data_url(store, user, broken)


@pytest.mark.slow
async def test_the_check_says_what_is_wrong_with_s3(stack, s3):
    for url, works in ((s3.url(), True), (s3.url(secret="wrong-secret"), False), (s3.url("missing"), False)):
        async with open_store(stack.config(files_url=url)) as store:
            check = await try_files(store)
        assert (check.level == "ok", "secret" in check.message) == (works, False), check.message


async def test_with_no_file_store_an_upload_is_refused_clearly(hub, user):
    response = await hub.http("POST", "/v1/files?name=a.txt", user, data=b"x")
    assert (response.code, "AFTERWORD_FILES_URL is not set" in response.text) == ("bad_request", True)


async def test_files_in_a_unit_test():
    attached = {}
    run = await run_agent(agents.clerk, files={"a.txt": b"x"}, attached=attached)
    assert run["data"]["digests"] == {"a.txt": hashlib.sha256(b"x").hexdigest()}
    assert ([file["name"] for file in run["files"]], attached) == (["a.txt"], {"report.csv": b"files\n1\n"})
