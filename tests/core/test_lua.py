from tests.harness.processes import ROOT


def test_the_rules_stay_out_of_lua():
    lines = sum(len(path.read_text().splitlines()) for path in (ROOT / "server").rglob("*.lua"))
    assert 0 < lines <= 300
