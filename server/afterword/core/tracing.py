"""A run's OpenTelemetry spans. They hold names, ids and outcomes, and never what a user or a model wrote.

The trace crosses processes as a W3C `traceparent`, stored with the run. Until the operator installs an SDK,
nothing is recorded.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from afterword.core.errors import Refused

Attributes = Mapping[str, str | int]

_NO_FAILURE = frozenset({"completed", "canceled", "user_canceled", "ok", "deferred", "sent", "interrupted"})
_MOST_LINKS = 32

_tracer = trace.get_tracer("afterword")
_w3c = TraceContextTextMapPropagator()


def is_on() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)


@contextmanager
def submit(traceparent: str | None, *, agent: str, session: str) -> Iterator[str | None]:
    """Gives the `traceparent` to store with the run. A malformed one is ignored, as W3C asks."""
    parent = _context_of(traceparent) if traceparent else None
    if not is_on():
        yield _traceparent_of(parent) if parent else None  # the workers may trace, though this one does not
        return
    with _span("submit", _about(agent, session), parent, SpanKind.PRODUCER):
        yield _traceparent_of(None)


@contextmanager
def attempt(
    traceparent: str | None, *, run: str, agent: str, session: str, number: int, queued_for: float | None
) -> Iterator[None]:
    """Spans that the agent starts, or its model's SDK, become children of this one."""
    if not is_on():
        yield
        return
    parent, about = _context_of(traceparent), {**_about(agent, session), "afterword.run.id": run}
    if queued_for is not None:
        since = time.time_ns() - int(queued_for * 1e9)
        _tracer.start_span("queue", parent, attributes=about, start_time=since).end()
    attributes = {**about, "gen_ai.operation.name": "invoke_agent", "afterword.attempt": number}
    with _span(f"invoke_agent {agent}", attributes, parent):
        yield


def tool(name: str) -> AbstractContextManager[None]:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
    }
    return _span(f"execute_tool {name}", attributes)


def after_run(
    name: str, traceparents: Mapping[str, str | None], **attributes: str
) -> AbstractContextManager[None]:
    """A hook or a delivery. One that covers several runs joins the first one's trace, and links to the rest."""
    if not is_on():
        return nullcontext()
    runs, named = list(traceparents)[:_MOST_LINKS], {f"afterword.{key}": it for key, it in attributes.items()}
    parent, *others = (_context_of(traceparents[run]) for run in runs)
    links = [Link(trace.get_current_span(it).get_span_context()) for it in others if it]
    return _span(name, {"afterword.run.id": runs[0], **named}, parent, SpanKind.CONSUMER, links)


def accepted(run: str) -> None:
    """Inside `submit`: names the run that it led to."""
    if is_on():
        trace.get_current_span().set_attribute("afterword.run.id", run)


def outcome(
    state: str, cause: str | None = None, error: BaseException | None = None, *, call: str = ""
) -> None:
    """Inside any of the spans above: says how it went. Of an exception, only its type is kept."""
    if not is_on():
        return
    span = trace.get_current_span()
    named = {"afterword.state": state, "afterword.cause": cause, "gen_ai.tool.call.id": call}
    span.set_attributes({name: value for name, value in named.items() if value})
    if state not in _NO_FAILURE:
        _fail(span, type(error).__qualname__ if error else cause or state)


@contextmanager
def _span(
    name: str,
    attributes: Attributes,
    parent: Context | None = None,
    kind: SpanKind = SpanKind.INTERNAL,
    links: Sequence[Link] = (),
) -> Iterator[None]:
    if not is_on():
        yield
        return
    # The SDK's own handling would record the exception's message, which can quote a user.
    with _tracer.start_as_current_span(
        name, parent, kind, attributes, links, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield
        except Exception as error:
            _fail(span, error.code if isinstance(error, Refused) else type(error).__qualname__)
            raise


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _about(agent: str, session: str) -> Attributes:
    return {"gen_ai.agent.name": agent, "gen_ai.conversation.id": session}


def _context_of(traceparent: str | None) -> Context:
    """Empty for a missing or malformed one, so that its span starts a new trace."""
    return _w3c.extract({"traceparent": traceparent or ""}, Context())


def _traceparent_of(context: Context | None) -> str | None:
    carrier: dict[str, str] = {}
    _w3c.inject(carrier, context)
    return carrier.get("traceparent")
