"""The user in a unit test: what they answer, and what their page does."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson

from afterword.core.runs.journal import Asked
from afterword.core.runs.run import Question
from afterword.core.wire.codec import as_answer
from afterword.core.wire.values import jsonable, valid_text
from afterword.worker.attempt.host import Reply

Answers = Sequence[Any] | Mapping[str, Any] | Callable[[Question], Any]
BrowserTools = Mapping[str, Callable[[Any], Any]]


class Person:
    def __init__(self, answers: Answers, tools: BrowserTools) -> None:
        if isinstance(answers, str):
            raise TypeError(f"run_agent(answers=...) takes a list, as in [{answers!r}].")
        self.mistake: Exception | None = None
        """Of the test, not the agent: it is raised whatever the agent makes of it."""
        self._answers, self._tools = answers, tools
        self._in_order = list(answers) if isinstance(answers, Sequence) else []

    async def answer(self, asked: Asked) -> Reply:
        try:
            values = [as_answer(jsonable(value)) for value in await self._choose(asked)]
            if values and asked.choices and values[0] not in map(as_answer, asked.choices):
                raise ValueError(
                    f"The answer {orjson.loads(values[0])!r} to {asked.prompt!r} is not in {asked.choices}."
                )
        except Exception as error:
            self.mistake = error
            raise
        return Reply(True, orjson.loads(values[0])) if values else Reply(False)

    @property
    def declared_tools(self) -> list[dict[str, Any]]:
        return [{"name": name, "description": inspect.getdoc(it) or ""} for name, it in self._tools.items()]

    async def run_tool(self, asked: Asked) -> tuple[Any, str | None] | None:
        """The result or the error, if the page has that tool."""
        if (tool := self._tools.get(asked.details["tool"])) is None:
            return None
        try:
            value = tool(asked.details["input"])
            return jsonable(await value if inspect.isawaitable(value) else value), None
        except Exception as error:
            return None, valid_text(str(error))

    async def _choose(self, asked: Asked) -> list[Any]:
        answers, prompt = self._answers, asked.prompt or ""
        if callable(answers):
            value = answers({"question": asked.question, "prompt": prompt, "choices": asked.choices})
            return [await value if inspect.isawaitable(value) else value]
        if isinstance(answers, Mapping):
            return [answers[name] for name in (asked.key, prompt) if name in answers]
        values, self._in_order = self._in_order[:1], self._in_order[1:]
        return values
