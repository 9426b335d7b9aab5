"""A queue in which the next turn goes to the tenant with the least at work, and within it to such a user."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Generic, TypeVar

from afterword.core.accounts import split

Item = TypeVar("Item", bound=Hashable)


class _Ranking:
    """Of names that wait, by how much each has at work. Among equals, whoever has stood there longest is first."""

    def __init__(self) -> None:
        self._working: Counter[str] = Counter()
        # Unlike a dict, an OrderedDict finds its first key at once after many have been deleted.
        self._waiting: defaultdict[int, OrderedDict[str, None]] = defaultdict(OrderedDict)

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_empty(self) -> bool:
        return not (self._waiting or self._working)

    def first(self) -> str:
        return next(iter(self._waiting[min(self._waiting)]))

    def update(self, name: str, more_at_work: int, *, is_waiting: bool) -> None:
        before = self._working.pop(name, 0)
        if (more_at_work or not is_waiting) and name in self._waiting.get(before, ()):
            del self._waiting[before][name]
            if not self._waiting[before]:
                del self._waiting[before]
        if working := before + more_at_work:
            self._working[name] = working
        if is_waiting:
            self._waiting[working][name] = None


class FairQueue(Generic[Item]):
    """Each account's items keep their order. No step costs more for having more items or accounts waiting."""

    def __init__(self) -> None:
        self._tenants = _Ranking()
        self._users: defaultdict[str, _Ranking] = defaultdict(_Ranking)
        self._items: defaultdict[str, OrderedDict[Item, None]] = defaultdict(OrderedDict)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, account: str, item: Item) -> None:
        self._items[account][item] = None
        self._length += 1
        self._update(account, 0)

    def discard(self, account: str, item: Item) -> bool:
        """False if it was not waiting."""
        if is_waiting := item in self._items.get(account, ()):
            self._remove(account, item, 0)
        return is_waiting

    def take(self) -> Item:
        """It is at work until `release`."""
        account = self._users[self._tenants.first()].first()
        item = next(iter(self._items[account]))
        self._remove(account, item, 1)
        return item

    def release(self, account: str) -> None:
        self._update(account, -1)

    def _remove(self, account: str, item: Item, more_at_work: int) -> None:
        del self._items[account][item]
        if not self._items[account]:
            del self._items[account]
        self._length -= 1
        self._update(account, more_at_work)

    def _update(self, account: str, more_at_work: int) -> None:
        name, tenant = split(account)
        group = f"user {name}" if tenant is None else f"tenant {tenant}"
        users = self._users[group]
        users.update(account, more_at_work, is_waiting=account in self._items)
        self._tenants.update(group, more_at_work, is_waiting=users.has_waiting)
        if users.is_empty:
            del self._users[group]
