"""The demo: a scripted analyst that needs no model key, and computes what it reports."""

from afterword.demo.analyst import analyst
from afterword.demo.tools import app

__all__ = ["analyst", "app"]
