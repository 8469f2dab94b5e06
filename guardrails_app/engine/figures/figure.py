"""A figure: something in a text that a customer could act on, such as an amount or a phone number."""

from collections.abc import Callable, Hashable, Iterable
from re import Match, Pattern
from typing import Literal, NamedTuple

Kind = Literal["amounts", "dates", "percentages", "phones", "links", "references"]

#: A value in the form in which it is compared, such as `("amount", Decimal(42))` or `("link", "a.example")`.
Fact = tuple[str, Hashable]

#: Stands where a figure was taken out of a text, so that its digits are not read a second time.
GAP = " ; "


class Figure(NamedTuple):
    text: str
    #: What it may be. It is checked if a rule lists any of these, so a harmless number has none.
    kinds: tuple[Kind, ...]
    #: In a reply, a source must have one of these facts. 03/04/2026 has two, and 31 February has none.
    needs: tuple[Fact, ...]
    #: In a source, it supplies all of these facts.
    gives: tuple[Fact, ...] = ()
    #: For an amount: the currencies that its sign or name may mean.
    currencies: frozenset[str] = frozenset()
    #: A relative date that is no deadline. See `relative_dates.py`.
    incidental: bool = False


def take(
    pattern: Pattern[str], text: str, read: Callable[[Match[str]], Figure | None], figures: list[Figure]
) -> str:
    """Add to `figures` each match that `read` accepts, and return the text without those matches."""

    def replacement(found: Match[str]) -> str:
        figure = read(found)
        if figure is None:
            return found[0]
        figures.append(figure)
        return GAP

    return pattern.sub(replacement, text)


def facts(name: str, values: Iterable[Hashable]) -> tuple[Fact, ...]:
    return tuple((name, value) for value in values)
