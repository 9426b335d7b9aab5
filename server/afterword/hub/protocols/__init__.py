from afterword.hub.api import Routes

routes = Routes()
