"""What a model is shown of a file."""

import base64
import gzip
import hashlib
import io
import random

import pytest
from PIL import ExifTags, Image

from afterword import App
from afterword.testing import run_agent
from tests.store import agents

app = App()
GERMAN = "Kunde;Betrag\r\nMüller;12,50 €\r\n"
ANTHROPICS_LIMIT = 5 * 1024 * 1024


@app.agent()
async def viewer(run):
    (file,) = run.files
    run.data("url", await file.data_url())
    run.data("digest", hashlib.sha256(await file.read()).hexdigest())


async def shown(files):
    run = await run_agent(agents.prompter, "Look", files=files)
    assert run["state"] == "completed", run["error"]
    return run["data"]["transcript"][0]["content"][1:]


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def noise(size, mode="RGB"):
    return Image.frombytes(mode, size, random.Random(1).randbytes(size[0] * size[1] * len(mode)))


def opened(url):
    head, data = url.split(",")
    image = Image.open(io.BytesIO(base64.b64decode(data)))
    assert head == f"data:{image.get_format_mimetype()};base64"
    assert len(data) <= ANTHROPICS_LIMIT
    return image


async def shown_image(content):
    (part,) = await shown({"image": content})
    return opened(part["image_url"]["url"])


def only_named(name):
    return {"type": "text", "text": f"[Attached, but not shown here: {name}]"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((GERMAN, it) for it in ("cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        ("Nom;Ville\r\nHélène;Besançon\r\n", "cp1252"),
        ("客户,金额\r\n张三,12.50\r\n", "gbk"),
        ("名前,金額\r\n山田太郎,1200\r\n", "cp932"),
        ("Клиент;Сумма\r\nИванов;12,50\r\n", "cp1251"),
        ("Imię;Miasto\r\nMałgorzata;Łódź\r\n", "cp1250"),
        pytest.param("a,b\n" * 60_000 + "Müller\n", "utf-8", id="one late umlaut"),
        ("\x1b[31mERROR\x1b[0m the disk is full\n", "ascii"),
        ("a +AOk- b", "ascii"),
        pytest.param("a,b\n" * 100 + "\0", "ascii", id="a stray NUL"),
        ("", "ascii"),
    ],
)
async def test_text_is_read_in_its_own_encoding(text, encoding):
    assert await shown({"a.csv": text.encode(encoding)}) == [
        {"type": "text", "text": f"[Attached: a.csv]\n{text}"}
    ]


@pytest.mark.parametrize(
    "name", ["a.log", "a.yaml", "a.sql", "a.go", "Dockerfile", "a.xls", "a.png", "a.pdf"]
)
async def test_text_is_shown_whatever_its_name(name):
    assert await shown({name: b"BMW,3\n"}) == [{"type": "text", "text": f"[Attached: {name}]\nBMW,3\n"}]


async def test_a_pdf_is_one_whatever_its_name():
    pdf = saved(Image.new("RGB", (8, 8)), "PDF")
    url = f"data:application/pdf;base64,{base64.b64encode(pdf).decode()}"
    assert await shown({"scan": pdf}) == [{"type": "file", "file": {"filename": "scan", "file_data": url}}]


async def test_what_a_provider_would_refuse_is_only_named():
    files = {
        "packed.txt": gzip.compress(b"words", mtime=1),
        "long.txt": b"word " * 60_000,
        "cut.png": saved(noise((64, 64)), "PNG")[:500],
        "cut.jpg": saved(noise((64, 64)), "JPEG")[:900],
        "vast.png": saved(Image.new("1", (9000, 9000)), "PNG"),
    }
    assert await shown(files) == [only_named(name) for name in files]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP"])
async def test_an_image_that_fits_goes_unchanged_and_as_what_it_is(format):
    content = saved(noise((40, 30)), format)
    url = f"data:image/{format.lower()};base64,{base64.b64encode(content).decode()}"
    assert await shown({"photo.png": content}) == [{"type": "image_url", "image_url": {"url": url}}]
    assert (await run_agent(viewer, files={"photo.png": content}))["data"]["url"] == url


async def test_a_large_photo_is_scaled_down_upright_and_the_original_is_kept():
    photo, exif = noise((4000, 3000)), Image.Exif()
    photo.paste("red", (0, 0, 400, 400))
    exif[ExifTags.Base.Orientation] = 6  # held upright: the sensor's top left is the picture's top right
    content = saved(photo, "JPEG", quality=95, exif=exif)
    assert len(content) > 12_000_000

    data = (await run_agent(viewer, files={"photo.jpg": content}))["data"]
    assert data["digest"] == hashlib.sha256(content).hexdigest()
    for image in (opened(data["url"]), await shown_image(content)):
        assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (1500, 2000), {})
        assert image.getpixel((1450, 50)) == pytest.approx((255, 0, 0), abs=5)


async def test_a_small_photo_is_turned_upright_too():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    assert (await shown_image(saved(noise((40, 30)), "JPEG", exif=exif))).size == (30, 40)


@pytest.mark.parametrize(
    ("mode", "colour", "format", "expected"),
    [
        ("RGBA", (0, 0, 255, 0), "PNG", (0, 0, 0, 0)),
        ("RGB", (0, 0, 255), "BMP", (0, 0, 255, 255)),
        ("P", (0, 0, 255), "GIF", (0, 0, 255, 255)),
        ("I;16", 0x8000, "PNG", (128, 128, 128, 255)),
        ("CMYK", (255, 255, 0, 0), "JPEG", (0, 0, 255, 255)),
    ],
)
async def test_scaling_keeps_colours_and_transparency(mode, colour, format, expected):
    image = await shown_image(saved(Image.new(mode, (4000, 100), colour), format))
    assert (image.format, image.size) == ("JPEG" if format == "JPEG" else "PNG", (2000, 50))
    assert image.convert("RGBA").getpixel((9, 9)) == pytest.approx(expected, abs=2)


async def test_a_png_of_too_many_bytes_becomes_a_jpeg():
    image = await shown_image(saved(noise((1200, 1200), "RGBA"), "PNG"))
    assert (image.format, image.size) == ("JPEG", (1200, 1200))


async def test_an_animation_is_shown_by_its_first_frame():
    first, second = (Image.new("RGB", (8, 8), it) for it in ("red", "blue"))
    image = await shown_image(saved(first, "GIF", save_all=True, append_images=[second]))
    assert (image.n_frames, image.convert("RGB").getpixel((0, 0))) == (1, (255, 0, 0))


async def test_a_request_has_room_for_a_hundred_images_and_twenty_megabytes():
    dot, pdf = saved(noise((1, 1)), "PNG"), b"%PDF-1.7\n" + bytes(11_000_000)
    parts = await shown({f"{n}.png": dot for n in range(101)} | {"a.pdf": pdf, "b.pdf": pdf, "c.txt": b"c"})
    assert [it["type"] for it in parts] == ["image_url"] * 100 + ["text", "file", "text", "text"]
    assert parts[-2:] == [only_named("b.pdf"), {"type": "text", "text": "[Attached: c.txt]\nc"}]
