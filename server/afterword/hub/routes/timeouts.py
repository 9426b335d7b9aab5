"""Changing timeouts without a release."""

from typing import Any

from typing_extensions import TypedDict

from afterword.core.timeouts import TimeoutChanges, Timeouts, TimeoutsDocument, ToolTimes
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.store.console.statistics import list_tools
from afterword.store.settings import change_timeouts, read_timeouts, write_timeouts

routes = Routes()


class ToolList(TypedDict):
    tools: list[ToolTimes]


@routes("GET", "/v1/admin/timeouts", "operator")
async def get_timeouts(hub: Hub) -> TimeoutsDocument:
    """The timeouts and budgets that override the code."""
    return await read_timeouts(hub.store)


@routes("PUT", "/v1/admin/timeouts", "operator")
async def put_timeouts(hub: Hub, body: Timeouts) -> TimeoutsDocument:
    """Replaces the overrides. They hold for later runs at once, and for later calls within a second."""
    await write_timeouts(hub.store, body)
    return body.document()


@routes("PATCH", "/v1/admin/timeouts", "operator")
async def patch_timeouts(hub: Hub, body: TimeoutChanges) -> TimeoutsDocument:
    """Changes some overrides and keeps the others, also those saved at the same instant."""

    async def edit(document: dict[str, Any]) -> None:
        body.apply(document)

    return await change_timeouts(hub.store, edit)


@routes("GET", "/v1/admin/tools", "operator")
async def get_tools(hub: Hub) -> ToolList:
    """Each tool's timeout, and how long its calls took in the last day, on all workers."""
    return {"tools": await list_tools(hub.store)}
