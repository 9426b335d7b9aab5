import pytest

from tests.chaos.storm import storm


@pytest.mark.timeout(300)
async def test_a_short_storm_of_every_fault_loses_nothing(tmp_path):
    figures = await storm(tmp_path, seed=1, conversations=40, seconds=15)
    assert figures["violations"] == []
    assert figures["faults"] == 14
    assert min(figures[name] for name in ("restarted", "reconnects", "writes", "mails")) > 0


async def test_the_storm_notices_when_gaps_are_not_repaired(tmp_path):
    figures = await storm(tmp_path, seed=1, conversations=10, seconds=2, sabotage="gap-repair")
    assert any("came after" in violation for violation in figures["violations"])
