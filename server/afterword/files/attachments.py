"""A file as an agent and a model see it."""

import base64
import mimetypes
import re
import unicodedata
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from afterword.core.errors import Refused
from afterword.core.limits import MIB, NAME_LENGTH
from afterword.core.wire.values import valid_text

UNKNOWN_TYPE = "application/octet-stream"
PDF, TEXT = "application/pdf", "text/plain"
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}")
# Controls, and the marks that would show "gpj.exe" as "exe.jpg".
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Python's own table is the same on every machine, but has gaps.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("text/markdown", ".md")
_TYPES.add_type("image/webp", ".webp")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES.add_type(f"{_OFFICE}.wordprocessingml.document", ".docx")
_TYPES.add_type(f"{_OFFICE}.spreadsheetml.sheet", ".xlsx")
_TYPES.add_type(f"{_OFFICE}.presentationml.presentation", ".pptx")


class Rendition(NamedTuple):
    """A file as a model can take it: an image, a PDF, or text in UTF-8. Anything else is of the unknown type."""

    media_type: str
    content: bytes | None = None
    """None if the original will do."""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True)
class File:
    """A file that the user attached to the question. Its name and its type are the user's own words."""

    file: str
    """Its id."""
    name: str
    media_type: str
    size: int
    _read: Callable[[], Awaitable[bytes]] = field(repr=False, compare=False)
    _rendition: Callable[[], Awaitable[Rendition]] = field(repr=False, compare=False)

    async def read(self) -> bytes:
        return await self._read()

    async def data_url(self) -> str:
        """The form in which most models take a file. An image is scaled down for them, and upright."""
        media_type, content = rendition = await self._rendition()
        if rendition.is_image or media_type == PDF:
            return _data_url(media_type, content or await self.read())
        return _data_url(self.media_type, await self.read())


def no_file_store() -> Refused:
    return Refused("bad_request", "This deployment keeps no files, as AFTERWORD_FILES_URL is not set.")


def file_name(typed: str) -> str:
    """The last part of a path, with nothing invisible in it."""
    name = _INVISIBLE.sub("", unicodedata.normalize("NFC", valid_text(typed))).replace("\\", "/")
    name = name.rpartition("/")[2].strip()
    if name in ("", ".", "..") or len(name) > NAME_LENGTH:
        raise Refused("bad_request", f"name: a file's name must have 1 to {NAME_LENGTH} characters")
    return name


def media_type_of(name: str, declared: str | None) -> str:
    """What was declared, without parameters. Failing that, what the name suggests."""
    kind = (declared or "").partition(";")[0].strip().lower()
    if _MEDIA_TYPE.fullmatch(kind) and kind != UNKNOWN_TYPE:
        return kind
    return _TYPES.types_map[True].get(f".{name.rpartition('.')[2].lower()}", UNKNOWN_TYPE)


def default_name(media_type: str) -> str:
    return f"attachment{_TYPES.guess_extension(media_type) or ''}"


async def content_parts(turns: Sequence[Sequence[File]]) -> list[list[dict[str, Any]]]:
    """Each turn's files as parts of an OpenAI-style chat message.

    The newest come first in line for the room that a request has. Any other file is only named.
    """
    room = _Room()
    return [[await room.part_for(file) for file in files] for files in reversed(turns)][::-1]


class _Room:
    """What is left of a request at the strictest of the main providers: 32 MB as base64, and 100 images."""

    def __init__(self) -> None:
        self._bytes, self._images = 20 * MIB, 100

    async def part_for(self, file: File) -> dict[str, Any]:
        try:
            if part := await self._admit(file):
                return part
        except Refused as refusal:
            if refusal.code != "not_found":  # one lost file must not end a conversation for good
                raise
        return {"type": "text", "text": f"[Attached, but not shown here: {file.name}]"}

    async def _admit(self, file: File) -> dict[str, Any] | None:
        media_type, content = rendition = await file._rendition()
        size = file.size if content is None else len(content)
        if media_type == UNKNOWN_TYPE or size > self._bytes or (rendition.is_image and not self._images):
            return None
        content = await file.read() if content is None else content
        self._bytes -= size
        if media_type == TEXT:
            return {"type": "text", "text": f"[Attached: {file.name}]\n{content.decode()}"}
        if media_type == PDF:
            return {"type": "file", "file": {"filename": file.name, "file_data": _data_url(PDF, content)}}
        self._images -= 1
        return {"type": "image_url", "image_url": {"url": _data_url(media_type, content)}}


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
