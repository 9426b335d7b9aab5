"""Afterword: a real-time push server for AI agents.

The names here, in `afterword.client` and in `afterword.testing` are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from afterword.core.agent import Budget
    from afterword.core.errors import AfterwordError, Refused
    from afterword.core.run import RunObject
    from afterword.producer.publisher import Job, Publisher
    from afterword.worker.app import App, EndedRun
    from afterword.worker.run import AnswerTimeout, Run

__all__ = [
    "AfterwordError",
    "AnswerTimeout",
    "App",
    "Budget",
    "EndedRun",
    "Job",
    "Publisher",
    "Refused",
    "Run",
    "RunObject",
]

# Loaded on first use, so that a hub or a client doesn't import the worker.
_HOMES = {
    "AfterwordError": "core.errors",
    "AnswerTimeout": "worker.run",
    "App": "worker.app",
    "Budget": "core.agent",
    "EndedRun": "worker.app",
    "Job": "producer.publisher",
    "Publisher": "producer.publisher",
    "Refused": "core.errors",
    "Run": "worker.run",
    "RunObject": "core.run",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'afterword' has no attribute {name!r}")
        return getattr(import_module(f"afterword.{_HOMES[name]}"), name)
