"""One reading of Markdown: on the hub, in the page's draft, and in its finished answer."""

import json
import random
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.core.text.markdown import render
from afterword.core.text.marks import close_marks
from tests.harness.processes import ROOT

VECTORS = json.loads((ROOT / "tests/markdown_vectors.json").read_text("utf-8"))
PIECES = [
    *[
        "*",
        "**",
        "$",
        "$$",
        "\\(",
        "\\)",
        "\\[",
        "\\]",
        "`",
        "```",
        "[^1]",
        "[^1]:",
        "- ",
        "- [x] ",
        "> ",
        "|",
    ],
    *[
        "\n",
        "\n\n",
        " ",
        "    ",
        "=",
        "-|-",
        "a",
        "5",
        "字",
        "：",
        "א",
        " https://a.com/b ",
        "[",
        "](",
        ")",
        '"',
    ],
    "<img onload=x>",
    "<br>",
    "\n|a|\n|-|\n",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_hub_reads_markdown_as_models_write_it(vector):
    assert render(vector["markdown"]) == vector["html"]


def test_only_marks_that_were_cut_off_are_closed():
    for text, *closed in json.loads((ROOT / "tests/cut_markdown_vectors.json").read_text("utf-8")):
        assert [close_marks(text)] == (closed or [text])


@given(TEXTS)
def test_no_text_becomes_an_image_or_a_handler(text):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(render(text))
    assert not {"img", "onload"} & set(tags)


def test_the_page_and_the_hub_agree_on_odd_texts():
    dice = random.Random(1)
    texts = ["".join(dice.choices(PIECES, k=dice.randrange(25))) for _ in range(3000)]
    script = """
      import { json } from "node:stream/consumers";
      import { render } from "./client_js/pages/chat/markdown/html.js";
      console.log(JSON.stringify((await json(process.stdin)).map(render)));
    """
    command = ["node", "--input-type=module", "-e", script]
    in_the_page = json.loads(subprocess.check_output(command, input=json.dumps(texts).encode(), cwd=ROOT))
    assert [(text, html) for text, html in zip(texts, in_the_page, strict=True) if html != render(text)] == []


def test_the_vendored_files_are_the_published_ones():
    subprocess.run(["node", "client_js/vendor.mjs", "--check"], cwd=ROOT, check=True)
