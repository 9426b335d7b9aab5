import re

from afterword.core.tool import ToolResult, allowance
from tests.harness.processes import ROOT

TOOLS = (ROOT / "docs/tools.md").read_text()


def test_the_tests_on_the_testing_page_pass():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.S)[1], names)
    assert len([test() for name, test in names.items() if name.startswith("test_")]) == 3


def test_the_worked_example_adds_up():
    rows = re.findall(r"^\| (\d+) s \|[^|]+\| (\d+) \| \d+ \| (\d+) \|.*?`(\w+_timeout)`", TOOLS, re.M)
    assert len(rows) == 3
    for at, timeout, gets, state in rows:
        assert allowance(int(timeout), 60 - int(at), reserve=6) == (int(gets), state)


def test_the_note_for_the_model_reads_as_shown():
    hits, error = ["Rates unchanged", "Q3 beats forecasts"], allowance(8, 60, 6).complaint
    cached = {"value": hits, "from_fallback": True, "stale": True, "age": 3 * 3600}
    assert str(ToolResult(tool="web_search", state="tool_timeout", error=error, **cached)) in TOOLS
