"""Finding the user's app."""

import importlib
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.worker.app import App


@dataclass(frozen=True)
class Target:
    """What a worker is told to run: an app, or an endpoint."""

    app: str | None
    remote: str | None
    protocol: str | None
    model: str | None
    repeatable: bool | None = None
    ids: str | None = None
    history: bool = True
    browser_timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.remote and (given := self._options()):
            raise SetupError(f"Flags such as --{next(iter(given)).replace('_', '-')} go with --remote URL.")
        if self.app and self.remote:
            raise SetupError(
                "Give MODULE:APP or --remote URL, not both. An app can call app.remote(name, url)."
            )
        if not self.app and not self.remote:
            raise SetupError("Give MODULE:APP, or --remote URL.")

    def arguments(self) -> list[str]:
        """For `afterword worker`."""
        if self.app:
            return [self.app]
        return [_flag(name, value) for name, value in ({"remote": self.remote} | self._options()).items()]

    def load(self, config: Config) -> App:
        if self.app:
            return load_app(self.app)
        options = self._options()
        if config.remote_key:
            options["headers"] = {"Authorization": f"Bearer {config.remote_key.get_secret_value()}"}
        app = App()
        try:
            app.remote("assistant", self.remote or "", allow_options=config.remote_options, **options)
        except ValueError as error:
            raise SetupError(str(error)) from None
        return app

    def _options(self) -> dict[str, Any]:
        """Those of `App.remote` that were given."""
        options = {
            "protocol": self.protocol,
            "model": self.model,
            "repeatable": self.repeatable,
            "ids": self.ids,
            "history": None if self.history else False,
            "browser_timeout": self.browser_timeout,
        }
        return {name: value for name, value in options.items() if value is not None}


def _flag(option: str, value: Any) -> str:
    name = option.replace("_", "-")
    return f"--{name}" if value is True else f"--no-{name}" if value is False else f"--{name}={value}"


def load_app(target: str) -> App:
    """`target` is MODULE:APP. A file's path works for MODULE, and APP defaults to `app`."""
    module_name, _, attribute = target.partition(":")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise SetupError(
                f"There is no module {module_name!r} in {Path.cwd()} or on Python's path."
            ) from None
        raise SetupError(
            f"{module_name} can't be imported: {type(error).__name__}: {error}{_place(error)}"
        ) from None
    app = getattr(module, attribute or "app", None)
    if not isinstance(app, App):
        others = [f"{module_name}:{name}" for name, value in vars(module).items() if isinstance(value, App)]
        hint = f" Did you mean {others[0]}?" if others else " Define one with `app = afterword.App()`."
        raise SetupError(f"{module_name} has no App named {attribute or 'app'!r}.{hint}")
    if not app._agents:
        raise SetupError(f"{target} has no agents. Declare one with @app.agent.")
    return app


def _place(error: Exception) -> str:
    """The last line of the user's own code on the way to the error."""
    package = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", package, sys.prefix, sys.base_prefix))
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
