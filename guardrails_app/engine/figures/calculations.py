"""Decides whether a result of `calculate` is a source, and for what."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from agents_app.engine.tools.calculate import Calculation
from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.dates import Day, needed_for
from guardrails_app.engine.figures.figure import Fact
from guardrails_app.engine.figures.reading import Reader
from guardrails_app.engine.figures.source import Source

#: A calculation may multiply or divide by these with no source: "half", "in 3 instalments", "50%", "a day".
_COMMON_FACTORS = frozenset(map(Decimal, (*range(1, 13), "0.25", "0.5", 25, 30, 50, 52, 100, 360, 365)))


class Calculations:
    """Call `learn` with each source, and `source_for` with each calculation, in the conversation's order."""

    def __init__(self, reader: Reader, today: date) -> None:
        self._reader, self._today = reader, today
        self._known: dict[Fact, set[Codes]] = defaultdict(set)
        self.without_source: list[str] = []

    def learn(self, source: Source) -> None:
        for fact, currencies in source.facts().items():
            self._known[fact] |= currencies

    def source_for(self, calculation: Calculation) -> Source | None:
        operands = calculation.operands
        factors = [each for each in calculation.factors if not _is_common_factor(each)]
        if len(operands) == 1 and factors and _is_common_factor(operands[0]):  # As in 30 * 140.
            operands, factors = factors[:1], factors[1:]
        needed = [each for each in (*operands, *factors) if each != self._today.isoformat()]
        missing = [each for each in needed if not self._has_source(each)]
        self.without_source += missing
        if missing or not needed:
            return None
        return Source(self._as_data(calculation, operands, factors), self._reader, self._today)

    def _as_data(self, calculation: Calculation, operands: list[str], factors: list[str]) -> object:
        """The result as a tool might give it. The name of its field says what kind of number it is."""
        if _is_date(calculation.result):
            return calculation.result
        result = Decimal(calculation.result)
        if any(map(_is_date, operands)):
            return {"count": result}
        currencies = self._currencies_of_result(operands, factors)
        if currencies is None and "100" in calculation.factors:  # The operands may be in cents.
            currencies = self._currencies_of_result([str(Decimal(each) / 100) for each in operands], factors)
        if currencies is None:
            return {"percent": result}
        return [{"result": result, "currency": code} for code in currencies or [None]]

    def _has_source(self, operand: str) -> bool:
        if _is_date(operand):
            return any(map(self._known.get, needed_for(Day.of(date.fromisoformat(operand)))))
        value = Decimal(operand)
        return any(
            map(self._known.get, (("number", value), ("percentage", value), ("percentage", value * 100)))
        )

    def _currencies_of_result(self, operands: list[str], factors: list[str]) -> Codes | None:
        """None if the result is not money, and empty if it is in no known currency."""
        terms = list(map(self._currencies_as_amount, operands))
        multipliers = [codes for codes in map(self._currencies_as_amount, factors) if codes is not None]
        if len(terms) == 1 and terms[0] is None and multipliers:  # As in 24 * 1400.
            terms = []
        if None in terms or not (terms or multipliers):
            return None
        named = [codes for codes in terms if codes]
        shared = frozenset.intersection(*named) if named else frozenset()
        if named and not shared:
            return None  # Dollars were added to pounds.
        return shared.union(*multipliers)  # An exchange rate may bring another currency.

    def _currencies_as_amount(self, operand: str) -> Codes | None:
        given = self._known.get(("amount", Decimal(operand)))
        if not given:
            return None
        return frozenset().union(*given) if all(given) else frozenset()


def _is_date(value: str) -> bool:
    return value.count("-") == 2


def _is_common_factor(value: str) -> bool:
    return not _is_date(value) and Decimal(value) in _COMMON_FACTORS
