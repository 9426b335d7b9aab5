"""Other projects' protocols, each a translation of the one event log."""

from afterword.hub.http.api import Routes
from afterword.hub.protocols import ag_ui, ai_sdk, ai_sdk_news, ai_sdk_socket, file_links

routes = Routes(
    [*ai_sdk.routes, *ai_sdk_news.routes, *ai_sdk_socket.routes, *ag_ui.routes, *file_links.routes]
)
