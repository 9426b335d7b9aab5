"""Reading AFTERWORD_FILES_URL, and stores that are not quite S3."""

from urllib.parse import quote

import pytest

from afterword.core.errors import SetupError
from afterword.files.blobs import Blobs
from tests.harness.s3 import SECRET_KEY, with_no_bulk_delete

LOCAL = "endpoint=http://127.0.0.1:1"


@pytest.mark.slow
@pytest.mark.parametrize("secret", [SECRET_KEY, quote(SECRET_KEY, safe="")], ids=["as issued", "encoded"])
async def test_a_secret_may_have_a_slash(s3, secret):
    assert "/" in SECRET_KEY
    blobs = Blobs(s3.url(secret=secret))
    await blobs.put("a/b", b"kept")
    assert await blobs.get("a/b") == b"kept"


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (f"s3://key:hush@hush/hush@bucket?{LOCAL}", "Write each @ as %40"),
        (f"s3://key:hush/hush?{LOCAL}", "must be file:///"),
        (f"s3://key:[hush]@?{LOCAL}", "must be file:///"),
        (f"s3://bucket?{LOCAL}&secret=hush", "takes only these options"),
        ("file://relative/hush", "must be file:///"),
        ("/hush", "must be file:///"),
    ],
)
def test_a_url_that_is_unclear_is_refused_and_not_quoted(url, words):
    with pytest.raises(SetupError, match=words) as raised:
        Blobs(url)
    assert "hush" not in str(raised.value)


@pytest.mark.slow
async def test_deleting_needs_no_bulk_delete(s3):
    async with with_no_bulk_delete(s3) as endpoint:
        blobs = Blobs(s3.url(endpoint=endpoint))
        for path in ("user/a", "user/b"):
            await blobs.put(path, b"x")
        await blobs.delete("user/gone", "user/a")
        assert [it["path"] async for it in blobs.under("user")] == ["user/b"]


@pytest.mark.slow
@pytest.mark.parametrize("host", ["localhost", "files.localhost"])
async def test_the_virtual_hosted_style_keeps_the_bucket(s3, monkeypatch, host):
    url = s3.url()
    by_path = Blobs(url)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{s3.port}")  # so that no name has to resolve
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    await Blobs(url.replace("127.0.0.1", host) + "&virtual_hosted_style_request=true").put("a", b"kept")
    assert await by_path.get("a") == b"kept"
