"""Bytes by path, in a folder or in S3."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

import structlog
from obstore.exceptions import BaseError
from obstore.store import LocalStore, MemoryStore, S3Store

from afterword.core.errors import Refused, SetupError
from afterword.core.limits import MIB

if TYPE_CHECKING:
    from obstore import ObjectMeta

# Not by urlsplit, which takes a secret's "/" for the start of the path. Many of AWS's secrets have one.
_S3_URL = re.compile(
    r"s3://((?P<key>[^:/?#]+):(?P<secret>.+)@)?(?P<bucket>[\w.-]+)(?P<prefix>/[^?#]*)?(\?(?P<options>[^#]*))?"
)
_S3_OPTIONS = ("endpoint", "region", "virtual_hosted_style_request")
log = structlog.get_logger()


class Blobs:
    """A store that fails is `unavailable`."""

    def __init__(self, url: str | None) -> None:
        """With no URL the bytes are kept in memory, for unit tests of agents."""
        self.trouble: str | None = None
        """Why the last use failed, or None if it worked."""
        try:
            self._objects = _open(url) if url else MemoryStore()
        except (BaseError, OSError) as error:
            raise SetupError(f"AFTERWORD_FILES_URL can't be used: {str(error).splitlines()[0]}") from None

    async def put(self, path: str, content: bytes | IO[bytes]) -> None:
        with self._trying():
            await self._objects.put_async(path, content, max_concurrency=2)

    async def get(self, path: str) -> bytes | None:
        with self._trying(), suppress(FileNotFoundError):
            return bytes(await (await self._objects.get_async(path)).bytes_async())
        return None

    async def stream(self, path: str) -> AsyncIterator[bytes]:
        with self._trying():
            try:
                found = await self._objects.get_async(path)
            except FileNotFoundError:
                raise no_such_file() from None
            async for chunk in found.stream(min_chunk_size=MIB // 4):
                yield bytes(chunk)

    async def delete(self, *paths: str) -> None:
        """In this order. One that is gone already is no error."""
        for path in paths:
            with self._trying(), suppress(FileNotFoundError):
                await self._objects.delete_async(path)

    async def under(self, prefix: str) -> AsyncIterator["ObjectMeta"]:
        with self._trying():
            async for page in self._objects.list(prefix, chunk_size=1000):
                for found in page:
                    yield found

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            reason = str(error).partition("\n")[0]
            if self.trouble is None:
                log.error("the file store is unavailable", reason=reason)
            self.trouble = reason
            raise Refused("unavailable", "The file store is unavailable.") from None
        self.trouble = None


def no_such_file() -> Refused:
    return Refused("not_found", "There is no such file.")


def _open(url: str) -> LocalStore | S3Store:
    if re.fullmatch(r"file:(//)?/(?!/)[^?]*", url):
        return LocalStore(unquote(urlsplit(url).path), automatic_cleanup=True, mkdir=True)
    if parts := _S3_URL.fullmatch(url):
        return _open_s3(**parts.groupdict(""))
    raise SetupError(
        "AFTERWORD_FILES_URL must be file:///ABSOLUTE/PATH, s3://BUCKET/PREFIX or "
        "s3://ACCESS_KEY:SECRET_KEY@BUCKET/PREFIX."
    )


def _open_s3(key: str, secret: str, bucket: str, prefix: str, options: str) -> S3Store:
    """The credentials and the region may also come from the usual AWS_* variables, or the machine's role."""
    if re.search("@.*[/?#]", secret):
        raise SetupError(
            "AFTERWORD_FILES_URL can be read in two ways. Write each @ as %40, but the bucket's."
        )
    config: dict[str, Any] = dict(parse_qsl(options))
    if config.keys() - set(_S3_OPTIONS):
        raise SetupError(f"AFTERWORD_FILES_URL takes only these options: {', '.join(_S3_OPTIONS)}.")
    if key:
        config |= {"access_key_id": unquote(key), "secret_access_key": unquote(secret)}
    bucket = bucket.lower()
    is_virtual = config.get("virtual_hosted_style_request", "").lower() in ("true", "1", "yes", "y", "on")
    if is_virtual and "endpoint" in config and f"://{bucket}." not in config["endpoint"]:
        # In this style, obstore takes the endpoint for the bucket's own address.
        config["endpoint"] = config["endpoint"].replace("://", f"://{bucket}.", 1)
    return S3Store(
        bucket,
        prefix=unquote(prefix).strip("/") or None,
        # Google Cloud Storage and Alibaba OSS lack S3's bulk delete.
        disable_bulk_delete=True,
        # The time allowed for a whole request includes a download to a slow client.
        client_options={"allow_http": True, "timeout": "1h", "read_timeout": "30s", "connect_timeout": "3s"},
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
        **config,
    )
