"""The one type of extension point through which an app calls the apps above it."""

from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

DEFAULT_ORDER = 100


class Registry(Generic[T]):
    """Named entries of one type, which higher apps register in `AppConfig.ready()`.

    Iterating gives the entries by `order` and then by name, so the order of `INSTALLED_APPS` never matters.
    """

    def __init__(self) -> None:
        #: The entries by name, in order. Change it only through `register`.
        self.entries: dict[str, T] = {}
        self._orders: dict[str, int] = {}

    def register(self, name: str, entry: T, *, order: int = DEFAULT_ORDER) -> None:
        """Add an entry, or replace the one of that name. Entries with a lower `order` come first."""
        self._orders[name] = order
        entries = {**self.entries, name: entry}
        names = sorted(entries, key=lambda each: (self._orders.get(each, DEFAULT_ORDER), each))
        self.entries = {each: entries[each] for each in names}

    def __iter__(self) -> Iterator[T]:
        return iter(self.entries.values())
