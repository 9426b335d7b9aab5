import socket
import subprocess
from contextlib import closing

import pytest

from afterword.live.connection import RedisUrl
from afterword.settings.loading import load_config
from tests.harness.processes import clean_environment, free_port
from tests.harness.servers import Single
from tests.harness.stack import AFTERWORD


def failure(stack, folder, *arguments, **settings):
    """The one line that the command fails with."""
    done = subprocess.run(
        [*AFTERWORD, *arguments],
        env=stack.environment(**settings),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"secret": None}, "AFTERWORD_SECRET or AFTERWORD_JWKS_URL"),
        ({"jwks_url": "http://127.0.0.1/keys"}, "AFTERWORD_JWT_AUDIENCE"),
        ({"lease": "soon"}, "AFTERWORD_LEASE"),
        ({"allowed_origins": "app.example.com"}, "needs a scheme"),
        ({"redis_url": None}, "Set AFTERWORD_REDIS_URL"),
        ({"redis_url": "localhost:6379"}, "redis://"),
        ({"redis_url": "redis://127.0.0.1:1?family=6"}, "family"),
        ({"redis_url": f"redis://:hunter2@127.0.0.1:{free_port()}"}, "Redis at redis://127.0.0.1"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_a_wrong_setting_is_named(stack, tmp_path, settings, cause):
    message = failure(stack, tmp_path, "hub", "--port", "0", **settings)
    assert cause in message
    assert "hunter2" not in message


def test_a_redis_with_no_free_connection_gets_one_message(stack, tmp_path):
    with closing(Single(tmp_path)) as redis:
        redis.servers[0].client.config_set("maxclients", 1)
        assert "no free connection" in failure(stack, tmp_path, "notifier", redis_url=redis.url)


def test_a_port_in_use_is_named(stack, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} on 127.0.0.1 is in use" in failure(stack, tmp_path, "hub", "--port", port)


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("", "absent:app", "no module 'absent'"),
        ("\nimport not_installed", "mine:app", "'not_installed' ({folder}/mine.py, line 2)"),
        ("def broken(:", "mine:app", "SyntaxError"),
        ("from afterword import App\nbot = App()", "mine:app", "Did you mean mine:bot?"),
        ("from afterword import App\napp = App()", "mine.py", "has no agents"),
    ],
)
def test_an_app_that_cannot_be_used_is_explained(stack, tmp_path, source, target, cause):
    (tmp_path / "mine.py").write_text(source)
    assert cause.format(folder=tmp_path) in failure(stack, tmp_path, "worker", target)


def test_settings_work_as_people_type_them(tmp_path, monkeypatch, capsys):
    lines = [
        "\ufeffAFTERWORD_SECRET = 'with ${dollars} and # hash'",
        'export AFTERWORD_ALLOWED_ORIGINS="https://App.example.com/ , http://localhost:3000"',
        "AFTERWORD_LEASE=30  # seconds",
        "AFTERWORD_API_KEY=",
        "AFTERWORD_CHANNELS__Team_Mail=mailto://localhost?to={address}",
        "REDIS_URL=redis://elsewhere",
        "PORT=5000",
        "AFTERWORD_PORT=tcp://127.0.0.1:8700",
        "AFTERWORD_HEARTBEET=5",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "os.environ", clean_environment() | {"AFTERWORD_REDIS_URL": ' "redis://:p@ss#w/rd?@host/2" '}
    )
    config = load_config()
    assert config.secret.get_secret_value() == "with ${dollars} and # hash"
    assert config.allowed_origins == ("https://app.example.com", "http://localhost:3000")
    assert (config.lease, config.api_key, config.port, list(config.channels)) == (
        30,
        None,
        5000,
        ["team_mail"],
    )
    assert RedisUrl(config.redis_url.get_secret_value()).reveal() == "redis://:p%40ss%23w%2Frd%3F@host/2"
    assert "Did you mean AFTERWORD_HEARTBEAT?" in capsys.readouterr().err
