"""`App`: the agents, tools and hooks that a worker runs."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, TypeVar, get_args, overload

from afterword.core.limits import NAME_LENGTH
from afterword.core.runs.agent import AgentSpec, Budget, IfBusy, OnDisconnect
from afterword.settings.loading import load_config
from afterword.worker.agents import Ack, Agent, AgentFunction, Agents, EndedRun
from afterword.worker.streams.mcp import mcp_tools
from afterword.worker.streams.remote import Ids, Protocol, remote_agent
from afterword.worker.tools.declaration import Show
from afterword.worker.tools.tool import Tool

Function = TypeVar("Function", bound=AgentFunction)
Hook = TypeVar("Hook", bound=Callable[[EndedRun], object])


class App(Agents):
    """`lifespan` is an async context manager around the worker's life, or a function that gives one (it may
    take the app). Its value is `run.resources`."""

    @overload
    def agent(self, function: Function, /) -> Function: ...

    @overload
    def agent(
        self,
        /,
        *,
        name: str | None = None,
        ack: str | Ack | None = None,
        budget: Budget | None = None,
        on_disconnect: OnDisconnect = "continue",
        if_busy: IfBusy = "queue",
        attempts: int | None = None,
        examples: Sequence[str] = (),
        durable: bool = False,
        steerable: bool = False,
        concurrency: int | None = None,
    ) -> Callable[[Function], Function]: ...

    def agent(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        ack: str | Ack | None = None,
        budget: Budget | None = None,
        on_disconnect: OnDisconnect = "continue",
        if_busy: IfBusy = "queue",
        attempts: int | None = None,
        examples: Sequence[str] = (),
        durable: bool = False,
        steerable: bool = False,
        concurrency: int | None = None,
    ) -> Any:
        """Declares an async generator of text, or a coroutine that calls `run.write` or returns text."""

        def declare(function: Function) -> Function:
            _check_function(function)
            chosen = function.__name__ if name is None else name
            where = f"@app.agent on {function.__name__}"
            if not isinstance(chosen, str) or not 0 < len(chosen) <= NAME_LENGTH:
                raise ValueError(f"{where}: name must be text of 1 to {NAME_LENGTH} characters.")
            if chosen in self._agents:
                raise ValueError(f"{where}: there is an agent named {chosen!r} already. Give one a name=.")
            _check_choice(where, "on_disconnect", on_disconnect, get_args(OnDisconnect))
            _check_choice(where, "if_busy", if_busy, get_args(IfBusy))
            for option, count in (("attempts", attempts), ("concurrency", concurrency)):
                if count is not None and (type(count) is not int or count < 1):
                    raise ValueError(f"{where}: {option} must be a whole number, 1 or more, not {count!r}.")
            if budget is not None and not isinstance(budget, Budget):
                raise TypeError(f"{where}: budget must be a Budget, as in Budget(deadline=60).")
            spec = AgentSpec(
                name=chosen,
                ack=None if callable(ack) else ack,
                budget=budget or Budget(),
                on_disconnect=on_disconnect,
                if_busy=if_busy,
                attempts=attempts,
                examples=tuple(examples),
                durable=durable,
                steerable=steerable,
                concurrency=concurrency,
            )
            agent = self._agents[chosen] = Agent(self, function, spec, ack if callable(ack) else None)
            vars(function)["_afterword_agent"] = agent
            return function

        return declare if function is None else declare(function)

    def on_end(self, hook: Hook) -> Hook:
        """Calls the hook at least once for each run of this app's agents, however it ended.

        A hook that raises is called again later, until the result expires.
        """
        self._end_hooks.append(hook)
        return hook

    def remote(
        self,
        name: str,
        url: str,
        *,
        protocol: Protocol = "ai-sdk",
        model: str | None = None,
        headers: Mapping[str, str] | None = None,
        allow_options: Collection[str] = (),
        show: bool = True,
        repeatable: bool | None = None,
        ids: Ids = "afterword",
        history: bool = True,
        browser_timeout: float = 60,
        **options: Any,
    ) -> AgentFunction:
        """Declares an agent that is an HTTP endpoint. `options` are those of `agent`, and it is durable by default.

        If it is `repeatable`, a request that was cut is sent again. By default, only the protocol openai is.
        With `ids="client"` it gets the page's own ids. Without `history`, it loads earlier messages itself.
        """
        function = remote_agent(
            url,
            protocol=protocol,
            model=model,
            headers=headers,
            allow_options=allow_options,
            show=show,
            repeatable=repeatable,
            ids=ids,
            history=history,
            browser_timeout=browser_timeout,
        )
        options.setdefault("durable", True)
        self.agent(name=name, **options)(function)
        if ids == "client" and protocol == "ai-sdk":
            agent = self._agents[name]
            self._agents[name] = replace(agent, spec=agent.spec.model_copy(update={"names_answers": True}))
        return function

    async def mcp_tools(
        self,
        session: Any,
        *,
        only: Collection[str] | None = None,
        reads: Collection[str] = (),
        writes: Collection[str] = (),
        prefix: str = "",
        timeout: float | None = None,
        show: Show = False,
    ) -> list[Tool[..., Any]]:
        """Declares an MCP server's tools. Each is a write, unless the server or `reads` says that it only reads."""
        return await mcp_tools(
            self, session, only=only, reads=reads, writes=writes, prefix=prefix, timeout=timeout, show=show
        )

    def worker(self, **settings: Any) -> AbstractAsyncContextManager[None]:
        """Runs this app's agents in your own event loop, for the length of an `async with` block.

        Settings are read as `afterword worker` reads them, and keywords such as `redis_url=` override them.
        """
        from afterword.worker.embedded import (
            embedded_worker,
        )  # slow to import, and most programs never need it

        return embedded_worker(self, load_config(**settings))


def _check_function(function: Any) -> None:
    if not callable(function):
        raise TypeError(f"@app.agent takes options by name, as in @app.agent(name={function!r}).")
    inner = inspect.unwrap(function, stop=_is_async)
    if not _is_async(inner):
        raise TypeError(f"@app.agent on {function.__name__}: define it with `async def`.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError:
        raise TypeError(f"@app.agent on {function.__name__}: it must take one argument, the run.") from None


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _check_choice(where: str, option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{where}: {option} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
