"""The Python client of the socket protocol."""

from afterword.client.client import Client, connect
from afterword.client.session import Session
from afterword.core.errors import Refused

__all__ = ["Client", "Refused", "Session", "connect"]
