"""The operator's hand on the list of agents."""

from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store.roster import remove_agent

routes = Routes()


@routes("DELETE", "/v1/admin/agents/{agent}", "operator")
async def delete_agent(hub: Hub, agent: str) -> Done:
    """Takes an agent that no worker runs off the list. Its runs stay, and a worker that declares it brings it back."""
    await remove_agent(hub.store, agent)
    return {"ok": True}
