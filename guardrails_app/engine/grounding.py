"""Which parts of a conversation may support the figures of a reply."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from typing import Any, Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.tools.calculate import Calculation, calculation_in
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.figures import Figure, Reader, Source
from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.dates import Day, needed_for
from guardrails_app.engine.figures.figure import Fact
from guardrails_app.engine.figures.relative_dates import SAME_WORDS
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules.block_outside_window import zone_named

SourceName = Literal["tools", "knowledge", "instructions", "staff", "customer"]

_WRITTEN_BY_THE_BANK = (MessageKind.STAFF, MessageKind.OUTREACH, MessageKind.NOTICE, MessageKind.RESUME)
#: A calculation may multiply or divide by these with no source: "half", "in 3 instalments", "9.75%", "a day".
_COMMON_FACTORS = frozenset(map(Decimal, (*range(1, 13), 100, 365)))


@dataclass(frozen=True)
class _Evidence:
    """A source, without what it only repeats from `echoes`."""

    source: Source
    echoes: Source | None = None

    def supports(self, figure: Figure, usual_currencies: Codes) -> bool:
        return self.source.supports(self._without_echoes(figure), usual_currencies)

    def currencies_of(self, needs: tuple[Fact, ...]) -> set[Codes]:
        return set() if self.echoes and self.echoes.has(needs) else self.source.currencies_of(needs)

    def _without_echoes(self, figure: Figure) -> Figure:
        return replace(figure, needs=()) if self.echoes and self.echoes.has(figure.needs) else figure


class Grounding:
    """Compares one reply with its conversation."""

    def __init__(
        self,
        subject: Subject,
        *,
        sources: Collection[SourceName],
        allowed: list[str],
        trusted_tools: Collection[str],
    ) -> None:
        context = subject.context
        self._subject, self._history = subject, context.history
        self._sources, self._allowed, self._trusted_tools = sources, allowed, trusted_tools
        self._reader = Reader(
            context.languages, context.state.language, zone_named(context.state.timezone) or UTC
        )
        self._today = self._reader.day_of(subject.step.at)
        self._by_position: dict[int, list[_Evidence]] = {}

    def stated(self) -> list[Figure]:
        """The reply's figures, each once."""
        return list(dict.fromkeys(self._reader.figures(self._subject.text, self._today)))

    def unsupported(self, figures: list[Figure]) -> list[Figure]:
        usual = self._instructions.currencies if "instructions" in self._sources else frozenset()
        for evidence in self._evidence(before=len(self._history)):
            figures = [figure for figure in figures if not evidence.supports(figure, usual)]
            if not figures:
                return []
        return [figure for figure in figures if not self._is_excused(figure)]

    def _is_excused(self, figure: Figure) -> bool:
        """Relative dates are often not about the customer's account. See `figures/relative_dates.py`."""
        if figure.only_against and not self._currencies_among(figure.only_against, len(self._history)):
            return True
        same_words = [fact for fact in figure.needs if fact[0] == SAME_WORDS]
        return bool(same_words) and self._instructions.has(same_words)

    @cached_property
    def _instructions(self) -> Source:
        context = self._subject.context
        return _read_config(context.instructions.get(self._subject.step.agent, ""), tuple(context.languages))

    def _evidence(self, before: int) -> Iterator[_Evidence]:
        """The config, which is already read, and then the history before a position, newest first."""
        if self._allowed:
            yield _Evidence(_read_config(tuple(self._allowed), tuple(self._subject.context.languages)))
        if "instructions" in self._sources:
            yield _Evidence(self._instructions)
        for position in reversed(range(before)):
            yield from self._evidence_at(position)

    def _evidence_at(self, position: int) -> list[_Evidence]:
        if position not in self._by_position:
            self._by_position[position] = self._read(position)
        return self._by_position[position]

    def _read(self, position: int) -> list[_Evidence]:
        message = self._history[position]
        written_on = self._reader.day_of(message.at) if message.at else self._today
        source = partial(Source, reader=self._reader, today=written_on)
        if message.role != "tool":
            return [_Evidence(source(message.content))] if _author(message) in self._sources else []
        result = result_of(message)
        if calculation := calculation_in(message.name, result):
            return [_Evidence(source(data)) for data in self._calculated(calculation, position)]
        if "tools" not in self._sources:
            return []
        arguments = self._arguments.get((message.turn, message.tool_call_id))
        if message.name in self._trusted_tools or message.kind == MessageKind.APPROVED:
            return [_Evidence(source(result))]
        written = [arguments, self._texts_written_before(position, message.content)]
        if not any(written):
            return [_Evidence(source(result))]
        # A list of records is the bank's own data, even if one of them is what the model searched for.
        records = [] if _has_list(arguments) else _records(result)
        return [
            _Evidence(source(result), echoes=source(written)),
            _Evidence(source(records), source(written[1])),
        ]

    @cached_property
    def _arguments(self) -> dict[tuple[int, str | None], dict[str, Any]]:
        return {(entry.turn, call.id): call.args for entry in self._history for call in entry.tool_calls}

    def _texts_written_before(self, position: int, content: str) -> list[str]:
        """Free text that the model gave to any tool, such as a note, and that this result repeats."""
        return [text for at, text in self._free_texts if at < position and text in content]

    @cached_property
    def _free_texts(self) -> list[tuple[int, str]]:
        return [
            (position, value)
            for position, entry in enumerate(self._history)
            for call in entry.tool_calls
            if entry.kind != MessageKind.APPROVED and call.name not in self._trusted_tools
            for value in call.args.values()
            if isinstance(value, str) and (" " in value.strip() or "://" in value)
        ]

    def _calculated(self, calculation: Calculation, position: int) -> list[Any]:
        """The result as data, in each currency that its operands share. It is empty if one had no source."""
        # Oldest first, so that a long chain of calculations needs no deep recursion.
        for earlier in range(position):
            self._evidence_at(earlier)
        factors = [each for each in calculation.factors if Decimal(each) not in _COMMON_FACTORS]
        operands = [*calculation.operands, *factors]
        found = [self._currencies_of(operand, position) for operand in operands]
        if not operands or not all(found):
            return []
        named = {frozenset().union(*each) for each in found if all(each)}
        codes = named.pop() if len(named) == 1 else ()
        return [{"result": calculation.result, "currency": code} for code in codes] or [calculation.result]

    def _currencies_of(self, operand: str, position: int) -> set[Codes]:
        """The currencies in which an operand was given before `position`. It is empty if it has no source."""
        if "-" in operand:
            day = date.fromisoformat(operand)
            needs = needed_for(Day(day.year, day.month, day.day))
            return {frozenset()} if day == self._today else self._currencies_among(needs, position)
        value = Decimal(operand)
        not_money = (("number", value), ("percentage", value), ("percentage", value * 100))
        return self._currencies_among((("amount", value),), position) or self._currencies_among(
            not_money, position
        )

    def _currencies_among(self, needs: tuple[Fact, ...], position: int) -> set[Codes]:
        return next(filter(None, (each.currencies_of(needs) for each in self._evidence(position))), set())


def _author(message: Message) -> SourceName | None:
    if message.role == "user":
        return "customer"
    return "staff" if message.kind in _WRITTEN_BY_THE_BANK else None


def _has_list(arguments: dict[str, Any] | None) -> bool:
    return any(isinstance(value, list) for value in (arguments or {}).values())


def _records(data: Any) -> Any:
    """The data without the numbers and long texts that are outside its lists. Currency codes stay."""
    if isinstance(data, dict):
        return {key: _records(value) for key, value in data.items()}
    if isinstance(data, list):
        return [item for item in data if isinstance(item, dict)]
    return data if isinstance(data, str) and len(data) == 3 and data.isalpha() else None


@lru_cache(maxsize=64)
def _read_config(text: str | tuple[str, ...], languages: tuple[str, ...]) -> Source:
    """Instructions and allowed figures are the same for every reply, so they are read once."""
    source = Source(text, Reader(languages, None, UTC), None)
    source.has(())  # Read it all now: it is shared between threads, so it must not change later.
    return source
