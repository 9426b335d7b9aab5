import re

from afterword.core.config import Config
from afterword.testing import run_agent
from examples.bot import parrot
from tests.harness.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


async def test_the_readmes_agent_runs():
    assert (ROOT / "examples/bot.py").read_text() in PAGES[0].read_text()
    assert (await run_agent(parrot, "why?"))["text"] == "You asked: why? "


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
                if anchor and target.exists()
                else []
            )
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_setting_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    assert [
        name for name in Config.model_fields if not re.search(rf"`(AFTERWORD_)?{name.upper()}", text)
    ] == []


def test_every_guarantee_names_a_test_that_exists():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())
    assert named
    sources = {str(path.relative_to(ROOT / "tests")): path for path in ROOT.glob("tests/*/test_*.py")}
    assert [
        f"{path}::{test}"
        for path, test in named
        if path not in sources or not re.search(rf"def {test}\(|^{test} =", sources[path].read_text(), re.M)
    ] == []
