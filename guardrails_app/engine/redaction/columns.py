"""Groups the strings and numbers of JSON data into columns, so that each column is searched once.

A column holds the distinct values of all the keys that give the same `Cue`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from guardrails_app.engine.redaction.context import NO_CUE, Cue, cue_of_key
from guardrails_app.engine.redaction.spans import Span

Scalar = str | int | float
Change = Callable[[Scalar, list[Span]], Any]
_SCALARS = (str, int, float)


class Column:
    def __init__(self, cue: Cue) -> None:
        self.cue = cue
        #: Used as a set that keeps its order.
        self.values: dict[Scalar, None] = {}
        #: What to replace in each value. A value with nothing to replace has no entry.
        self.spans: dict[Scalar, list[Span]] = {}


class Columns:
    def __init__(self, data: Any) -> None:
        self._data = data
        #: The column for values with no cue. It also holds the keys, which can be personal too.
        self._top = Column(NO_CUE)
        self._by_cue = {NO_CUE: self._top}
        #: A cache of each key's column, by the column of the key's object. A table's rows repeat their keys.
        self._below: defaultdict[Column, dict[Any, Column]] = defaultdict(dict)
        self._collect(data, self._top)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._by_cue.values())

    def _collect(self, node: Any, column: Column) -> None:
        if isinstance(node, dict):
            columns = self._below[column]
            for key, value in node.items():
                below = columns.get(key) or self._add_key(key, column)
                if type(value) in _SCALARS:
                    below.values[value] = None
                else:
                    self._collect(value, below)
        elif isinstance(node, (list, tuple)):
            for item in node:
                self._collect(item, column)
        elif isinstance(node, _SCALARS) and not isinstance(node, bool):
            column.values[node] = None

    def _add_key(self, key: Any, column: Column) -> Column:
        self._top.values[str(key)] = None
        cue = cue_of_key(str(key), column.cue)
        if cue not in self._by_cue:
            self._by_cue[cue] = Column(cue)
        self._below[column][key] = self._by_cue[cue]
        return self._by_cue[cue]

    def rewritten(self, change: Change) -> Any:
        """Copy the data, calling `change` in order to replace each value and key that has spans."""
        return self._copy(self._data, self._top, change)

    def _copy(self, node: Any, column: Column, change: Change) -> Any:
        if isinstance(node, dict):
            return self._copy_entries(node, column, change)
        if isinstance(node, (list, tuple)):
            return [self._copy(item, column, change) for item in node]
        if isinstance(node, _SCALARS) and not isinstance(node, bool) and node in column.spans:
            return change(node, column.spans[node])
        return node

    def _copy_entries(self, node: dict[Any, Any], column: Column, change: Change) -> dict[Any, Any]:
        key_spans, columns = self._top.spans, self._below[column]
        entries: dict[Any, Any] = {}
        for key, value in node.items():
            below, name = columns[key], key
            if key_spans and str(key) in key_spans:
                name = change(str(key), key_spans[str(key)])
                if name in entries:  # Two keys can become the same marker, and both entries must be kept.
                    name = f"{name} {len(entries) + 1}"
            unchanged = type(value) in _SCALARS and value not in below.spans
            entries[name] = value if unchanged else self._copy(value, below, change)
        return entries


def strings_in(data: Any) -> Iterator[str]:
    """The strings of JSON data, keys included."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.items() if isinstance(data, dict) else data:
            yield from strings_in(item)


def as_text(value: Scalar) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
