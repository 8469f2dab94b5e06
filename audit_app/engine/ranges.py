"""Sets of row numbers, as the log records them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Self


class Ranges:
    """Ascending `[first, last]` pairs that do not overlap."""

    def __init__(self, pairs: Iterable[Sequence[int]] = ()) -> None:
        self.pairs = tuple((int(first), int(last)) for first, last in pairs)
        self._firsts = [first for first, _ in self.pairs]

    @classmethod
    def merged(cls, pairs: Iterable[tuple[int, int]]) -> Self:
        """Build from pairs in any order, which may overlap or be empty."""
        joined: list[list[int]] = []
        for first, last in sorted(pair for pair in pairs if pair[0] <= pair[1]):
            if joined and first <= joined[-1][1] + 1:
                joined[-1][1] = max(joined[-1][1], last)
            else:
                joined.append([first, last])
        return cls(joined)

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def __contains__(self, seq: int) -> bool:
        return self.covers(seq, seq)

    @property
    def count(self) -> int:
        return sum(last - first + 1 for first, last in self.pairs)

    def covers(self, first: int, last: int) -> bool:
        at = bisect_right(self._firsts, first) - 1
        return at >= 0 and last <= self.pairs[at][1]

    def within(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The parts of these ranges that lie between `first` and `last`, inclusive."""
        start, stop = bisect_right(self._firsts, first) - 1, bisect_right(self._firsts, last)
        for low, high in self.pairs[max(start, 0) : stop]:
            if max(low, first) <= min(high, last):
                yield max(low, first), min(high, last)

    def in_words(self, most: int = 10) -> str:
        """The ranges as text, such as `5, 9 to 12`. Rows beyond the first `most` ranges are only counted."""
        named = [f"{first}" if first == last else f"{first} to {last}" for first, last in self.pairs[:most]]
        rest = Ranges(self.pairs[most:]).count
        return ", ".join(named) + (f" and {rest:,} more" if rest else "")
