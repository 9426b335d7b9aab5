"""The deployment that a command is about."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from afterword.settings.loading import load_config
from afterword.store.store import Store
from afterword.store.trial import require_database
from afterword.upgrade.upgrade import open_current


@asynccontextmanager
async def open_deployment() -> AsyncIterator[Store]:
    await require_database(config := load_config(dev_fallback=True))
    async with open_current(config) as store:
        yield store
