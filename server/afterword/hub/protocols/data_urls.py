"""Attachments that come inside a message."""

import asyncio
import base64
from urllib.parse import unquote_to_bytes

from afterword.core.errors import Refused
from afterword.files.attachments import default_name, media_type_of
from afterword.store import files
from afterword.store.store import Store


async def store_data_url(store: Store, user: str, url: str, name: str | None = None) -> str | None:
    """Gives the id for a submit's `files`, the same one each time.

    None if it is another kind of URL, which is never fetched, or if there is no file store.
    """
    if store.blobs is None or url[:5].lower() != "data:":
        return None
    declared, content = await asyncio.to_thread(_decode, url)
    entry = await files.add(store, user, name or default_name(media_type_of("", declared)), declared, content)
    return entry["file"]


def _decode(url: str) -> tuple[str, bytes]:
    header, comma, data = url[5:].partition(",")
    try:
        if not comma:
            raise ValueError
        content = unquote_to_bytes(data)
        return header, base64.b64decode(content, validate=True) if header.endswith(";base64") else content
    except ValueError:
        raise Refused("bad_request", "An attachment's data URL can't be decoded.") from None
