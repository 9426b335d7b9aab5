"""Markdown on the page: the draft is the finished answer so far."""

import json

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, serious_violations
from tests.harness.processes import ROOT, until

pytestmark = pytest.mark.asyncio(loop_scope="module")

VECTORS = {it["name"]: it for it in json.loads((ROOT / "tests/markdown_vectors.json").read_text("utf-8"))}
WATCH = """(text) => {
  window.changes = [];
  new MutationObserver((some) => changes.push(...some.map((it) => it.type)))
    .observe(text, { childList: true, characterData: true, subtree: true });
}"""


async def test_finishing_changes_nothing_and_a_reload_shows_the_same(chat, hub, user, board):
    texts = [it["markdown"] for name, it in VECTORS.items() if name != "a formula that was cut off"]
    steps = [
        step for index, text in enumerate(texts) for step in (f"{text}\n\n{index}.end\n\n", ["gate", index])
    ]
    page = await chat()
    run = await hub.submit(user, "play", steps)
    text = answer(page, run)
    for index in range(len(texts)):
        board.open(index - 1)
        await expect(text.locator("> :last-child")).to_have_text(f"{index}.end")
    await expect(text.locator(".math:not(:has(math))")).to_have_count(0)
    draft = await text.inner_html()
    await text.evaluate(WATCH)
    board.open(index)
    await expect(page.locator(".draft")).to_have_count(0)
    assert await page.evaluate("changes") == []
    await page.reload()
    await expect(text.locator("math").first).to_be_visible()
    assert await text.inner_html() == draft

    await expect(text.locator("strong").first).to_have_text("结论：")
    await expect(text.get_by_text("بالعالم")).to_have_css("direction", "rtl")
    await expect(text.get_by_text("Hello")).to_have_css("direction", "ltr")
    assert await serious_violations(page) == []


async def test_a_selection_survives_while_its_paragraph_grows(chat, hub, user, board):
    page = await chat()
    run = await hub.submit(user, "play", ["Select me, **and", ["gate", "go"], " this** goes on.\n\nAnd on."])
    await expect(answer(page, run).locator("strong")).to_have_text("and")
    await (
        answer(page, run)
        .locator("p")
        .evaluate("({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 0, firstChild, 9)")
    )
    board.open("go")
    await expect(page.locator("[data-state=completed] .text p")).to_have_count(2)
    assert await page.evaluate("String(getSelection())") == "Select me"


async def test_formulas_are_typeset_and_code_can_be_copied(chat, hub, user):
    formulas = "\\[\\frac{a}{b}\\]\n\n\\(\\nosuch{x}\\) \\(\\href{https://example.com}{y}\\) \\(\\pmb{x}\\text{<b>}\\)"
    run = await hub.submit(user, "echo", f"{formulas}\n\n```sh\nrm <file>\n  ls\n```")
    page = await chat(permissions=["clipboard-read", "clipboard-write"])
    text = answer(page, run)
    await expect(text.locator("mfrac > *")).to_have_text(["a", "b"])
    await until(
        lambda: page.evaluate("[...document.fonts].some((it) => it.family + it.status === 'Formulasloaded')")
    )
    await expect(text).to_contain_text("\\(\\nosuch{x}\\)")
    await expect(text.locator("[href], b")).to_have_count(0)
    await button(page, "Copy code").click()
    await expect(page.locator("#toasts")).to_have_text("Copied")
    assert await page.evaluate("navigator.clipboard.readText()") == "rm <file>\n  ls"


async def test_split_long_and_stopped_texts_read_as_they_were_meant(chat, hub, user):
    formula = "$\\frac{" + "+".join(f"x_{{{n}}}" for n in range(40)) + "}{2}$"
    steps = [f"See [the report][1], and {formula}.\n\n", ["source", "https://example.com/a"], "Then\n\n"]
    steps += ["[1]: https://example.com/report\n\nIt is **very goo", ["gate", "never"]]
    run = await hub.submit(user, "play", steps)
    page = await chat(viewport={"width": 375, "height": 600})
    await expect(answer(page, run).locator("strong")).to_have_text("very goo")
    await button(page, "Stop").click()
    for _ in ("live", "reloaded"):
        await expect(page.locator("[data-state=canceled] strong")).to_have_text("very goo")
        link = page.get_by_role("link", name="the report")
        await expect(link).to_have_attribute("href", "https://example.com/report")
        await expect(page.locator("mfrac")).to_be_visible()
        assert await page.locator("#scroller").evaluate("(it) => it.scrollWidth <= it.clientWidth")
        await page.reload()
    assert "<strong>very goo</strong>" in (await hub.http("GET", f"/v1/runs/{run}/html", user)).json["html"]


async def test_a_chart_tells_its_series_apart_and_shows_small_values(chat, hub, user):
    series = [{"name": name, "values": [0.0004]} for name in "abcdefgh"]
    await hub.submit(user, "play", [["data", "chart", {"labels": ["Rate"], "series": series}]])
    page = await chat()
    await page.get_by_text("Values", exact=True).click()
    await expect(page.get_by_role("cell", name="0.0004", exact=True)).to_have_count(8)
    await expect(page.locator(".rule").last).to_have_text("0.0004")
    colors = "(bars) => bars.map((it) => getComputedStyle(it).backgroundColor)"
    assert len(set(await page.locator(".column div").evaluate_all(colors))) == 8
