"""Reading the settings from the environment and `.env`."""

import difflib
import os
import re
import sys
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.core.wire.requests import faults
from afterword.settings.envfile import read_env_file

PREFIX = "AFTERWORD_"
DATA_DIR = Path(".afterword")
DEV_SETTINGS = "settings.env"
_ALSO_UNPREFIXED = ("REDIS_URL", "PORT")
_READ_ELSEWHERE = ("app", "url", "token")
_REMOVED = {"cold_after": "conversations are always in the database"}
_GROUPS = [name.upper() for name, it in Config.model_fields.items() if get_origin(it.annotation) is dict]
_SECRET_NAME = re.compile(r"(.*_)?(secret|key)")
# ${NAME}, ${{ host.NAME }}, $(command) and $NAME, as typed for a program that would have replaced them.
_ONLY_REFERENCES = re.compile(r"(\$\{[^}]*\}\}?|\$\([^)]*\)|\$[A-Z_][A-Z0-9_]*|\$[a-z]+(_[a-z]+)+)+")


def load_config(*, dev_fallback: bool = False, **overrides: Any) -> Config:
    """Flags win over the environment, and that over `.env`, which the user's app gets to see too.

    With `dev_fallback`, a command that has no deployment of its own joins the `afterword dev` of this folder.
    """
    from_file = read_env_file(Path(".env"), os.environ)
    for name, value in from_file.items():
        os.environ[_as_exported(name)] = _as_exported(value)
    values = _settings_in({**os.environ, **from_file})
    is_deployment = values.keys() >= {"redis_url", "database_url"} and values.keys() & {"secret", "jwks_url"}
    if dev_fallback and not is_deployment:
        values = _settings_in(read_env_file(DATA_DIR / DEV_SETTINGS, {})) | values
    for name in sorted(values.keys() - Config.model_fields.keys() - set(_READ_ELSEWHERE)):
        print(f"Warning: {PREFIX}{name.upper()} is not a setting.{_hint(name)}", file=sys.stderr)
    _refuse_unexpanded_secrets(values)
    try:
        return Config.model_validate(values | {name: it for name, it in overrides.items() if it is not None})
    except ValidationError as error:
        named = (f"{PREFIX}{at.upper().replace('.', '__')}: {why}" for at, why in faults(error))
        raise SetupError("; ".join(line.removeprefix(f"{PREFIX}BODY: ") for line in named)) from None


def _hint(unknown: str) -> str:
    if unknown in _REMOVED:
        return f" Remove it: {_REMOVED[unknown]}."
    # Whoever takes up a wrong guess of DELETE_AFTER loses data.
    names = [name for name in Config.model_fields if name != "delete_after" or unknown.startswith("del")]
    alike = difflib.get_close_matches(unknown, names, n=1)
    return f" Did you mean {PREFIX}{alike[0].upper()}?" if alike else ""


def _as_exported(text: str) -> str:
    """The file's own bytes, which the locale may have no characters for."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def _refuse_unexpanded_secrets(values: dict[str, Any]) -> None:
    for name in Config.model_fields.keys() & values.keys():
        if _SECRET_NAME.fullmatch(name) and _ONLY_REFERENCES.fullmatch(values[name]):
            raise SetupError(
                f"{PREFIX}{name.upper()} is a reference that nothing expanded, so anyone could guess it. Give "
                "the value itself. In .env, ${NAME} works too, without single quotes, if NAME is set above it."
            )


def _settings_in(variables: dict[str, str]) -> dict[str, Any]:
    given = {name.upper(): _unquoted(value) for name, value in variables.items() if _unquoted(value)}
    values: dict[str, Any] = {name.lower(): given[name] for name in _ALSO_UNPREFIXED if name in given}
    for name, value in given.items():
        group, _, channel = name.removeprefix(PREFIX).partition("__")
        if name.startswith(PREFIX) and group in _GROUPS:
            if not channel:
                raise SetupError(f"Give each channel its own setting, as in {PREFIX}{group}__EMAIL.")
            values.setdefault(group.lower(), {})[channel.lower()] = value
        elif name.startswith((f"{PREFIX}SERVICE_", f"{PREFIX}PORT_")) or value.startswith("tcp://"):
            continue  # Kubernetes gives these to every pod once a service is named afterword
        elif name.startswith(PREFIX):
            values[name.removeprefix(PREFIX).lower()] = value
    return values


def _unquoted(value: str) -> str:
    """`docker run --env-file` and hosts' dashboards pass quotes and spaces on as typed."""
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
