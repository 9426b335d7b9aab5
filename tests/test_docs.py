import re

from afterword.core.config import Config
from afterword.testing import run_agent
from examples.bot import parrot
from scripts import settings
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


def test_the_table_of_settings_is_true_to_the_code():
    assert settings.PAGE.read_text() == settings.page(), "run `python scripts/settings.py`"


def test_every_setting_has_a_description():
    described = [name for model in settings.GROUPS.values() for name, _ in settings.described(model)]
    assert sorted(described) == sorted(Config.model_fields)


def test_every_guarantee_names_a_test_that_exists():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())
    assert named
    sources = {str(path.relative_to(ROOT / "tests")): path for path in ROOT.glob("tests/*/test_*.py")}
    assert [
        f"{path}::{test}"
        for path, test in named
        if path not in sources or not re.search(rf"def {test}\(|^{test} =", sources[path].read_text(), re.M)
    ] == []
