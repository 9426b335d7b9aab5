"""A queue in which the next turn goes to the tenant with the least at work, and within it to such a user."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Container, Hashable, Mapping
from typing import Generic, TypeVar

from afterword.core.accounts import account as account_of
from afterword.core.accounts import tenant_of

Item = TypeVar("Item", bound=Hashable)


class _Ranking:
    """Of names that wait, by how much each has at work. Among equals, whoever has stood there longest is first.

    A newcomer, who has one item and none at work, passes them. But no two turns in a row are taken that way.
    """

    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, int]] = {}
        """How many each has at work, and how many waiting."""
        # Unlike a dict, an OrderedDict finds its first key at once after many have been deleted.
        self._by_working: defaultdict[int, OrderedDict[str, None]] = defaultdict(OrderedDict)
        self._newcomers: OrderedDict[str, None] = OrderedDict()
        self._was_passed = False

    def __bool__(self) -> bool:
        return bool(self._counts)

    def choose(self, without: Container[str] = ()) -> str | None:
        ranked = (name for working in sorted(self._by_working) for name in self._by_working[working])
        first = next((name for name in ranked if name not in without), None)
        chosen = (
            first if self._was_passed else next((it for it in self._newcomers if it not in without), first)
        )
        self._was_passed = chosen != first
        return chosen

    def update(self, name: str, more_working: int, more_waiting: int, may_pass: bool) -> None:
        worked, waited = self._counts.pop(name, (0, 0))
        working, waiting = counts = worked + more_working, waited + more_waiting
        if waited and (more_working or not waiting):
            del self._by_working[worked][name]
            if not self._by_working[worked]:
                del self._by_working[worked]
        if waiting:
            self._by_working[working][name] = None
        if working or waiting:
            self._counts[name] = counts
        if counts == (0, 1) and not waited and may_pass:
            self._newcomers[name] = None
        else:
            self._newcomers.pop(name, None)


class FairQueue(Generic[Item]):
    """Each account's items keep their order. No step costs more for having more items or accounts waiting."""

    def __init__(self) -> None:
        self._tenants = _Ranking()
        self._users: defaultdict[str, _Ranking] = defaultdict(_Ranking)
        self._items: defaultdict[str, OrderedDict[Item, None]] = defaultdict(OrderedDict)
        self._working: Counter[str] = Counter()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, account: str, item: Item, *, first: bool = False, may_pass: bool = True) -> bool:
        """False if it was waiting already."""
        if is_new := item not in (items := self._items[account]):
            items[item] = None
            items.move_to_end(item, last=not first)
            self._update(account, 0, 1, may_pass)
        return is_new

    def discard(self, account: str, item: Item) -> bool:
        """False if it was not waiting."""
        if is_waiting := item in self._items.get(account, ()):
            self._remove(account, item, 0)
        return is_waiting

    def take(self) -> Item:
        """It is at work until `release`."""
        item = self.take_unless_of(())
        assert item is not None
        return item

    def take_unless_of(self, tenants: Container[str]) -> Item | None:
        """`tenants` are as `share_of` names them."""
        if (share := self._tenants.choose(tenants)) is None or (
            account := self._users[share].choose()
        ) is None:
            return None
        self._remove(account, item := next(iter(self._items[account])), 1)
        return item

    def release(self, account: str) -> None:
        self._update(account, -1, 0)

    def set_working(self, counts: Mapping[str, int]) -> None:
        """In place of `release`, when other processes take turns too."""
        for account in {**self._working, **counts}:
            if more := counts.get(account, 0) - self._working[account]:
                self._update(account, more, 0)

    def _remove(self, account: str, item: Item, more_working: int) -> None:
        del self._items[account][item]
        if not self._items[account]:
            del self._items[account]
        self._update(account, more_working, -1)

    def _update(self, account: str, more_working: int, more_waiting: int, may_pass: bool = False) -> None:
        self._length += more_waiting
        if working := self._working.pop(account, 0) + more_working:
            self._working[account] = working
        self._users[share := share_of(account)].update(account, more_working, more_waiting, may_pass)
        self._tenants.update(share, more_working, more_waiting, may_pass)
        if not self._users[share]:
            del self._users[share]


def share_of(account: str) -> str:
    """A tenant's users have one share between them, and a user of no tenant has their own."""
    return account_of("", tenant) if (tenant := tenant_of(account)) else account
