"""Calling a tool that changes something: each call at most once, and `unknown` until the outcome is certain."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from inspect import BoundArguments
from typing import Any

from afterword.core.runs.journal import Write
from afterword.core.tool import InvalidArguments, ToolResult, proves_no_effect
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.graph_nodes import NodeWrite
from afterword.worker.attempt.journal import Request
from afterword.worker.tools.arguments import CallName
from afterword.worker.tools.call import Finish, ToolCall, enclosing_write
from afterword.worker.tools.confirming import Confirmation
from afterword.worker.tools.report import Report

# After this long the agent gets its result, and recording it goes on behind.
_RECORD_TIME = 2.0


class WriteCall:
    """Made as the agent makes the call, whether it is then performed or replayed from its record."""

    def __init__(self, report: Report, arguments: BoundArguments, name: CallName) -> None:
        self._report = report
        self._arguments = arguments
        self._called = first = name
        if (attempt := report.attempt) and name.objects:
            # An object keeps its first name: a client that a write has changed must not make its retry a new call.
            first = attempt.calls.first_names.setdefault((name.of_json, *map(id, name.objects)), name)
        self._name = first.whole
        self._in_node = attempt.graph_nodes.next_write(self._name) if attempt else NodeWrite()

    async def perform(self) -> ToolResult[Any]:
        report, in_node = self._report, self._in_node
        if (attempt := report.attempt) is None:
            with report.new_call(report.allowance.seconds) as call:
                result = report.end(await _execute(report, call, self._arguments))
        else:
            key = in_node.key or attempt.write_keys.key_for(self._name, once=report.tool.signature.has_key)
            async with attempt.calls.turns[key]:
                if key in attempt.journal.reached and not in_node.key and (unlike := self._unlike(attempt)):
                    report.start()
                    error = InvalidArguments(
                        f"Not made, as it may repeat an earlier call: they differ only in {unlike}, which can't be "
                        "compared. The tool needs a key=."
                    )
                    return report.end(report.failure(Finish(error=error)))
                with attempt.write_keys.under_way(key):
                    result = await _Write(report, attempt, key).perform(self._arguments)
            self.note_result(result)
            result = replace(result, repeated=in_node.repeated)
        if result.state == "deferred" and result.exception:
            raise result.exception
        return result

    def note_result(self, result: ToolResult[Any]) -> None:
        attempt, in_node = self._report.attempt, self._in_node
        if attempt and in_node.key is None and result.state in ("ok", "unknown"):
            in_node.key, in_node.repeated = attempt.write_keys.latest(self._name), result.repeated
            if self._called.objects:
                attempt.calls.latest_names[self._name] = self._called

    def _unlike(self, attempt: Attempt) -> str | None:
        """An argument that is not what it was in the call that this one would repeat."""
        earlier = attempt.calls.latest_names.get(self._name, self._called)
        then, now = (it.plain | it.opaque for it in (earlier, self._called))
        return next(
            (name for name, it in now.items() if it is not then.get(name) and it != then.get(name)), None
        )


class _Write:
    def __init__(self, report: Report, attempt: Attempt, key: str) -> None:
        self._report = report
        self._tool = report.tool
        self._attempt = attempt
        self._key = key
        self._results = attempt.calls.results
        self._confirmation = Confirmation(report.tool, key, attempt.host, self._results)

    async def perform(self, arguments: BoundArguments) -> ToolResult[Any]:
        journal = self._attempt.journal
        if earlier := journal.writes.get(self._key):
            return await self._repeat(earlier)
        if not await journal.writes_are_reached(self._may_be_the_same):
            self._attempt.diverge(Request.of(f"tool {self._tool.name}", arguments=self._key))
            await self._halt()
        self._report.restart_clock()
        return await self._first(arguments)

    def _may_be_the_same(self, earlier: Write) -> bool:
        """A model may word the same write differently. An agent that saves its state may rightly skip one."""
        return self._attempt.is_durable or (earlier.tool == self._tool.name and not earlier.saved)

    async def _repeat(self, earlier: Write) -> ToolResult[Any]:
        """Executes nothing, and shows no second call: the user would take it for a second action."""
        report, results, attempt = self._report, self._results, self._attempt
        is_replay = attempt.write_keys.reach(self._key)
        # An agent that goes on from what it saved may mean a new call here, so it must hear that none is made.
        may_be_new = earlier.saved and not attempt.is_durable and len(attempt.journal.writes) > 1
        repeated = may_be_new or not is_replay
        if is_replay:
            attempt.screen.repeat(
                [{"type": "tool.started", "call": earlier.call, "tool": earlier.tool, "label": None}]
            )
        if self._key not in results and earlier.json is not None:
            results[self._key] = self._tool.signature.decode(earlier.json)
        if self._key not in results:
            value = await self._confirmation.look(report.allowance.seconds)
            if value is None:
                self._confirm_later()
            else:
                await self._settle(value, None)
        if self._key in results:
            return report.end_repeat(report.result("ok", value=results[self._key], repeated=repeated))
        attempt.write_keys.note_unknown(self._key)
        error = "The same call was made earlier, and interrupted."
        return report.end_repeat(report.result("unknown", error=error, repeated=repeated))

    async def _first(self, arguments: BoundArguments) -> ToolResult[Any]:
        report = self._report
        report.start()
        record = Write(self._key, self._tool.name, report.id)
        if outer := enclosing_write():
            self._attempt.write_keys.note_inside(self._key, outer)
        with report.new_call(report.allowance.seconds, self._key) as call:
            try:
                stored = await self._store_start(record, call)
                result = await _execute(report, call, arguments) if stored else report.failure(None)
            except asyncio.CancelledError:
                if call._began:
                    self._note_unknown(record)
                report.cut_short("unknown" if call._began else None)
                raise
        if result.ok:
            self._note(record)
            try:
                await self._settle(result.value, report.elapsed)
            finally:
                result = report.end(result, announce=False)
            return result
        result = report.end(result)
        if result.state == "unknown":
            self._note_unknown(record)
        elif stored:
            with suppress(TimeoutError):  # a later attempt would then take it for unknown, which is safe
                async with asyncio.timeout(_RECORD_TIME):
                    await self._attempt.host.drop_write(self._key)
        return result

    async def _store_start(self, record: Write, call: ToolCall) -> bool:
        """False if the call's time ran out first."""
        if call.remaining <= 0:
            return False
        try:
            async with asyncio.timeout(call.remaining):
                may_begin = await self._attempt.host.begin_write(record)
        except TimeoutError:
            return False
        if not may_begin:
            await self._halt()
        return True

    async def _settle(self, value: Any, elapsed: float | None) -> None:
        self._results[self._key] = value
        recording = self._confirmation.settle(value, elapsed)
        task = self._attempt.tools.in_background(self._attempt.start.run, f"record {self._key}", recording)
        await asyncio.wait([task], timeout=_RECORD_TIME)

    async def _halt(self) -> None:
        await asyncio.wait([self._attempt.over])
        raise asyncio.CancelledError

    def _note(self, record: Write) -> None:
        self._attempt.journal.writes[self._key] = record
        self._attempt.journal.reach_write(self._key)

    def _note_unknown(self, record: Write) -> None:
        self._note(record)
        self._attempt.write_keys.note_unknown(self._key)
        self._confirm_later()

    def _confirm_later(self) -> None:
        self._confirmation.begin(self._attempt.tools, self._attempt.start.run)


async def _execute(report: Report, call: ToolCall, arguments: BoundArguments) -> ToolResult[Any]:
    report.tries = 1
    finish = await call._execute(report.tool.function, *arguments.args, **arguments.kwargs)
    if finish and finish.error is None:
        return report.result("ok", value=finish.value)
    if finish and finish.error and report.tool.lets_through(finish.error):
        return report.result("deferred", exception=finish.error)
    failure = report.failure(finish)
    had_no_effect = not call._began or (finish and finish.error and proves_no_effect(finish.error))
    return failure if had_no_effect else replace(failure, state="unknown")
