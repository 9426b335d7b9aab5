"""A user's app, for mypy alone. Under --strict, an ignore comment is an error unless its line is refused."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import assert_type

from afterword import App, Budget, EndedRun, Run, ToolResult, current_call

app = App()


@dataclass
class Hit:
    url: str


@app.tool(timeout=8, fallback="cache")
async def search(query: str, *, limit: int = 5) -> list[Hit]:
    return [Hit(query)] * limit


@app.tool
def count_pages(hit: Hit) -> int:
    current_call().progress(0.5, hit.url)
    return 1


@app.agent(ack=lambda run: f"Hello, {run.user}", budget=Budget(detach_after=None))
async def streaming(run: Run) -> AsyncIterator[str]:
    hits = assert_type(await search(run.input, limit=2), ToolResult[list[Hit]])
    for hit in hits.value or []:
        assert_type((await count_pages(hit)).value, int | None)
        yield hit.url
    assert_type(await search.for_agent()("news"), list[Hit] | str)


@app.agent
async def returning(run: Run) -> str:
    return (await run.history())[0]["text"]


@app.on_end
async def keep(run: EndedRun) -> None:
    assert_type(run["user"], str)


async def mistakes(run: Run) -> None:
    await search(7)  # type: ignore[arg-type]
    await search("news", limt=2)  # type: ignore[call-arg]
    await count_pages("a.pdf")  # type: ignore[arg-type]
    await search.for_agent()(7)  # type: ignore[arg-type]
    search("news")  # type: ignore[unused-coroutine]
    run.write(7)  # type: ignore[arg-type]
    (await run.history())[0]["txet"]  # type: ignore[typeddict-item]
    app.agent(if_busy="wait")  # type: ignore[call-overload]


@app.agent  # type: ignore[type-var]
async def yields_numbers(run: Run) -> AsyncIterator[int]:
    yield 7
