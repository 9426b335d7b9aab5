"""Making a file into what a model can take. Only its content counts, since names and declared types mislead."""

import io
from contextlib import suppress

import chardet
from PIL import ExifTags, Image, ImageOps

from afterword.files.attachments import PDF, TEXT, UNKNOWN_TYPE, Rendition

_LONGEST_TEXT = 256 * 1024
_TAKEN_AS_THEY_ARE = ("PNG", "JPEG", "GIF", "WEBP")
# Anthropic's limits, the strictest: 5 MB as base64, and 2,000 pixels in a request with over 20 images.
_IMAGE_BYTES = 3_750_000
_LONGEST_SIDE = 2000
# A small PNG can unpack to gigabytes.
_PIXELS_IN_MEMORY = 50_000_000
_NOT_SHOWN = Rendition(UNKNOWN_TYPE)


def render(content: bytes) -> Rendition:
    with suppress(Exception):  # no image, or a damaged one, for which Pillow has errors of many types
        return _render_image(content)
    # A terminal's colour codes would make a log pass for binary.
    opening = content[:_LONGEST_TEXT].replace(b"\x1b[", b" [")
    found = chardet.detect(
        opening, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=_LONGEST_TEXT
    )
    if found["encoding"] and len(content) <= _LONGEST_TEXT:
        text = content.decode(found["encoding"], errors="replace")
        if text.count("\0") <= len(text) / 100:  # a short binary file can pass for UTF-16
            return Rendition(TEXT, text.encode())
    return Rendition(PDF) if found["mime_type"] == PDF else _NOT_SHOWN


def _render_image(content: bytes) -> Rendition:
    original = Image.open(io.BytesIO(content), formats=(*_TAKEN_AS_THEY_ARE, "AVIF", "BMP"))
    scale = min(1, _LONGEST_SIDE / max(original.size))
    # A JPEG can be unpacked at a fraction of its size.
    original.draft(None, (round(original.width * scale) or 1, round(original.height * scale) or 1))
    if original.width * original.height > _PIXELS_IN_MEMORY:
        return _NOT_SHOWN
    original.load()
    if (
        original.format in _TAKEN_AS_THEY_ARE
        and scale == 1
        and len(content) <= _IMAGE_BYTES
        and original.getexif().get(ExifTags.Base.Orientation, 1) == 1
        and not getattr(original, "is_animated", False)
    ):
        return Rendition(Image.MIME[original.format])

    # Pillow would clip 16-bit grey to white.
    image = original.point(lambda grey: grey / 256) if original.mode == "I;16" else original
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    ImageOps.exif_transpose(image, in_place=True)
    # PNG keeps a screenshot's small print sharp.
    if original.format not in ("JPEG", "MPO") and len(png := _encode(image, "PNG")) <= _IMAGE_BYTES:
        return Rendition("image/png", png)
    on_white = Image.new("RGB", image.size, "white")
    on_white.paste(image, mask=image if image.mode == "RGBA" else None)
    return Rendition("image/jpeg", _encode(on_white, "JPEG"))


def _encode(image: Image.Image, format: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format)
    return buffer.getvalue()
