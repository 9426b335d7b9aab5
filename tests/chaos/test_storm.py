import pytest

from tests.chaos.command import tables
from tests.chaos.storm import storm

pytestmark = pytest.mark.slow


@pytest.mark.timeout(600)
async def test_a_short_storm_of_every_fault_loses_nothing(tmp_path):
    figures = await storm(tmp_path, seed=1, conversations=16, seconds=20)
    assert figures["violations"] == []
    assert figures["faults"] == 20
    happened = (
        "restarted",
        "reconnects",
        "writes",
        "mails",
        "webhooks",
        "questions",
        "model_calls",
        "behind_flood",
    )
    assert [name for name in happened if not figures[name]] == []
    assert [it["completed"] > 0 for it in figures["outcomes"].values()] == [True] * 3
    assert f"| Runs accepted | {figures['accepted']} | {figures['accepted']} |" in tables([figures])


@pytest.mark.timeout(300)
async def test_the_storm_notices_when_gaps_are_not_repaired(tmp_path):
    figures = await storm(tmp_path, seed=1, conversations=16, seconds=2, sabotage="gap-repair")
    assert any("came after" in violation for violation in figures["violations"])
