"""Whether a write that equals an earlier one is a repeat of it, or a new call with a key of its own."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import contextmanager

from afterword.core.wire.codec import digest
from afterword.worker.attempt.journal import Journal

_INSIDE = "inside "


class WriteKeys:
    """Equal writes have a chain of keys. The first comes from the run and the call, and each from the one before."""

    def __init__(self, run: str, journal: Journal, results: Container[str]) -> None:
        """`results` has the keys of the writes that this attempt has completed or confirmed."""
        self._run = run
        self._journal = journal
        self._results = results
        self._latest: dict[str, str] = {}
        self._under_way: dict[str, int] = {}
        """By key, how many writes had been reached when it began."""
        self._inner: dict[str, list[str]] = defaultdict(list)
        for note, outer in journal.notes.items():
            if note.startswith(_INSIDE) and (key := note.removeprefix(_INSIDE)) in journal.writes:
                self._inner[outer].append(key)

    def key_for(self, name: str, *, once: bool) -> str:
        """With `once`, every call of this name is a repeat of the first."""
        key = digest(self._run, name) if once else self._choose(self.latest(name))
        self._journal.write_calls[key] += 1
        return key

    def latest(self, name: str) -> str:
        """The key of the last such write that this attempt has made or come to, or else the first key."""
        key = self._latest.get(name) or digest(self._run, name)
        while (following := digest(key)) in self._journal.reached:
            key = self._latest[name] = following
        return key

    @contextmanager
    def under_way(self, key: str) -> Iterator[None]:
        if key not in self._journal.reached:
            self._under_way[key] = len(self._journal.reached)
        try:
            yield
        finally:
            self._under_way.pop(key, None)

    def note_inside(self, key: str, outer: str) -> None:
        self._journal.keep(_INSIDE + key, outer)

    def reach(self, key: str) -> bool:
        """As `Journal.reach_write`, with the writes that an earlier attempt made inside this one."""
        for inner in self._inner.pop(key, ()):
            self.reach(inner)
        return self._journal.reach_write(key)

    def note_unknown(self, key: str) -> None:
        """The agent has heard that, so an equal call is a retry, even after this one is confirmed."""
        self._journal.keep(f"unknown {key}", True)

    def _choose(self, key: str) -> str:
        journal, following = self._journal, digest(key)
        if following in self._under_way:
            return following
        if key not in journal.reached and key not in self._under_way:
            return key
        # Writes take no time in a replay, so which of them overlapped can't be seen a second time.
        begun = len(journal.reached) + sum(it not in journal.reached for it in self._under_way)
        is_new = journal.keep(f"new {key} {journal.write_calls[key]} {begun}", self._is_overtaken(key))
        return following if is_new else key

    def _is_overtaken(self, key: str) -> bool:
        """The write went through, and another has ended or begun since."""
        journal = self._journal
        has_result = key in self._results or (key in journal.writes and journal.writes[key].json is not None)
        if key in self._under_way or not has_result or f"unknown {key}" in journal.notes:
            return False
        count = journal.reached[key]
        return len(journal.reached) > count or count in self._under_way.values()
