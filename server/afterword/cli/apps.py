"""Finding the user's app."""

import importlib
import os
import sys
import traceback
from pathlib import Path

from afterword.core.errors import SetupError
from afterword.worker.app import App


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
