"""Afterword: a real-time push server for AI agents.

The names here, in `afterword.client` and in `afterword.testing` are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from afterword.core.errors import AfterwordError, Failure, Refused
    from afterword.core.runs.agent import Budget
    from afterword.core.runs.run import RunObject
    from afterword.core.tool import ConnectionFailed, InvalidArguments, ToolResult, UpstreamError
    from afterword.files.attachments import File
    from afterword.producer.outside.publisher import Job, Publisher
    from afterword.worker.agents import EndedRun
    from afterword.worker.app import App
    from afterword.worker.http_client import http_client
    from afterword.worker.run import AnswerTimeout, Run
    from afterword.worker.streams.relay import Relayed
    from afterword.worker.streams.said import StreamError
    from afterword.worker.tools.block import AlreadyCalled
    from afterword.worker.tools.browser import BrowserTool
    from afterword.worker.tools.call import ToolCall, current_call
    from afterword.worker.tools.tool import Tool

__all__ = [
    "AfterwordError",
    "AlreadyCalled",
    "AnswerTimeout",
    "App",
    "BrowserTool",
    "Budget",
    "ConnectionFailed",
    "EndedRun",
    "Failure",
    "File",
    "InvalidArguments",
    "Job",
    "Publisher",
    "Refused",
    "Relayed",
    "Run",
    "RunObject",
    "StreamError",
    "Tool",
    "ToolCall",
    "ToolResult",
    "UpstreamError",
    "current_call",
    "http_client",
]

# Loaded on first use, so that a hub or a client doesn't import the worker.
_HOMES = {
    "AfterwordError": "core.errors",
    "AlreadyCalled": "worker.tools.block",
    "AnswerTimeout": "worker.run",
    "App": "worker.app",
    "BrowserTool": "worker.tools.browser",
    "Budget": "core.runs.agent",
    "ConnectionFailed": "core.tool",
    "EndedRun": "worker.agents",
    "Failure": "core.errors",
    "File": "files.attachments",
    "InvalidArguments": "core.tool",
    "Job": "producer.outside.publisher",
    "Publisher": "producer.outside.publisher",
    "Refused": "core.errors",
    "Relayed": "worker.streams.relay",
    "Run": "worker.run",
    "RunObject": "core.runs.run",
    "StreamError": "worker.streams.said",
    "Tool": "worker.tools.tool",
    "ToolCall": "worker.tools.call",
    "ToolResult": "core.tool",
    "UpstreamError": "core.tool",
    "current_call": "worker.tools.call",
    "http_client": "worker.http_client",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'afterword' has no attribute {name!r}")
        return getattr(import_module(f"afterword.{_HOMES[name]}"), name)
