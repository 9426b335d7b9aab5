"""Settings that an earlier release, or `afterword dev`, has left behind."""

import pytest

from afterword.settings.loading import load_config
from tests.harness.processes import clean_environment


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(**settings):
        given = {f"AFTERWORD_{name.upper()}": value for name, value in settings.items()}
        monkeypatch.setattr("os.environ", clean_environment() | given)
        return load_config(dev_fallback=True)

    monkeypatch.chdir(tmp_path)
    return load


def test_only_a_misspelt_delete_after_is_taken_for_it(load, capsys):
    assert load(cold_after="3600", detach_after="30").delete_after is None
    warnings = capsys.readouterr().err
    assert "AFTERWORD_COLD_AFTER is not a setting. Remove it" in warnings
    assert "DELETE_AFTER" not in warnings
    load(delete_afer="3600")
    assert "Did you mean AFTERWORD_DELETE_AFTER?" in capsys.readouterr().err


def test_a_command_finds_devs_database_unless_it_has_a_deployment_of_its_own(load, tmp_path):
    (tmp_path / ".afterword").mkdir()
    (tmp_path / ".afterword/settings.env").write_text(
        "AFTERWORD_DATABASE_URL=sqlite:///dev.db\nAFTERWORD_API_KEY=devs\n"
    )
    own = {"redis_url": "redis://127.0.0.1:1", "secret": "mine"}
    assert load(**own).database_url.get_secret_value() == "sqlite:///dev.db"
    assert load(**own, database_url="sqlite:///mine.db").api_key is None
