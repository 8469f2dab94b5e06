"""Compares a reply's figures with the parts of its conversation that may support them."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC
from functools import cached_property, lru_cache
from typing import Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.tools.calculate import calculation_in
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.figures import Figure, Reader, Source, load_words
from guardrails_app.engine.figures.calculations import Calculations
from guardrails_app.engine.figures.echoes import Arguments
from guardrails_app.engine.figures.relative_dates import SAME_WORDS
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules.block_outside_window import zone_named

SourceName = Literal["tools", "knowledge", "instructions", "staff", "customer"]

DEFAULT_SOURCES: tuple[SourceName, ...] = ("tools", "knowledge", "staff", "customer")
_WRITTEN_BY_THE_BANK = (MessageKind.STAFF, MessageKind.OUTREACH, MessageKind.NOTICE, MessageKind.RESUME)
_IDENTIFYING = frozenset({"identifier", "ending", "link", "national", "international"})


class Grounding:
    def __init__(
        self,
        subject: Subject,
        *,
        sources: Collection[SourceName] | None,
        allowed: list[str],
        trusted_tools: Collection[str],
    ) -> None:
        context = subject.context
        self._subject, self._history = subject, context.history
        self._sources = sources or DEFAULT_SOURCES
        #: Repeated arguments, and relative dates that are no deadline, are checked only if the rule names its
        #: sources. A policy that does not may have no retries, and each wrong stop would be a handover.
        self._names_sources = sources is not None
        self._allowed = allowed
        zone = zone_named(context.state.timezone) or UTC
        self._reader = Reader(context.languages, context.state.language, zone)
        self._today = self._reader.day_of(subject.step.at)
        self._arguments = Arguments(self._history, trusted_tools, self._reader, self._today)
        self._calculations = Calculations(self._reader, self._today)
        self._read_so_far: dict[int, Source | None] = {}
        #: How much of the history `_calculations` has been shown. None until it has been shown the config.
        self._shown_to_calculations: int | None = None

    @property
    def operands_without_source(self) -> list[str]:
        """Those that `unsupported` met in the conversation's calculations."""
        return self._calculations.without_source

    def stated(self) -> list[Figure]:
        """The reply's figures, each once."""
        figures = self._reader.figures(self._subject.text, self._today)
        return list(dict.fromkeys(each for each in figures if self._names_sources or not each.incidental))

    def unsupported(self, figures: list[Figure]) -> list[Figure]:
        for source in self._all_sources():
            figures = [figure for figure in figures if not source.supports(figure)]
            if not figures:
                return []
        return [figure for figure in figures if not self._is_excused(figure)]

    def _is_excused(self, figure: Figure) -> bool:
        if figure.incidental:  # "We are closed on Sunday" is not about the customer's account.
            return self._instructions.has(fact for fact in figure.needs if fact[0] == SAME_WORDS)
        if self._allowed and "dates" in figure.kinds:  # `allow: [today]`
            return self._allowances.has(fact for fact in figure.gives if fact[0] == SAME_WORDS)
        return self._is_customers_own_identifier(figure)

    def _is_customers_own_identifier(self, figure: Figure) -> bool:
        """Whether the customer typed this reference or address, and a tool then accepted it."""
        needs = tuple(fact for fact in figure.needs if fact[0] in _IDENTIFYING)
        if not needs or "tools" not in self._sources:
            return False
        typed, accepted = self._typed_and_accepted
        return typed.has(needs) and accepted.supports(figure._replace(needs=needs))

    @cached_property
    def _typed_and_accepted(self) -> tuple[Source, Source]:
        typed = [entry.content for entry in self._history if entry.role == "user"]
        results = (entry for entry in self._history if entry.role == "tool" and not entry.is_error)
        accepted = [
            self._arguments.identifiers_of(each) for each in results if not reports_failure(result_of(each))
        ]
        return Source(typed, self._reader, self._today), Source(accepted, self._reader, self._today)

    @cached_property
    def _instructions(self) -> Source:
        context = self._subject.context
        return _read_instructions(context.instructions.get(self._subject.step.agent, ""), *context.languages)

    @cached_property
    def _allowances(self) -> Source:
        return Source(self._allowed, self._reader, None)

    def _config_sources(self) -> list[Source]:
        return [self._allowances, *([self._instructions] if "instructions" in self._sources else [])]

    def _all_sources(self) -> Iterator[Source]:
        """The history comes newest first, since the newest result usually suffices."""
        yield from self._config_sources()
        yield from filter(None, map(self._source_at, reversed(range(len(self._history)))))

    def _source_at(self, position: int) -> Source | None:
        if position not in self._read_so_far:
            self._read_so_far[position] = self._read(position)
        return self._read_so_far[position]

    def _read(self, position: int) -> Source | None:
        message = self._history[position]
        written_on = self._reader.day_of(message.at) if message.at else self._today
        if message.role != "tool":
            return (
                Source(message.content, self._reader, written_on)
                if _author(message) in self._sources
                else None
            )
        result = result_of(message)
        if calculation := calculation_in(message.name, result):
            self._show_to_calculations(before=position)
            return self._calculations.source_for(calculation)
        if "tools" not in self._sources:
            return None
        echoes = self._arguments.echoes_in(position) if self._names_sources else None
        return Source(result, self._reader, written_on, echoes=echoes)

    def _show_to_calculations(self, before: int) -> None:
        """Go oldest first, so that each source is shown once, and a long chain needs no deep recursion."""
        if self._shown_to_calculations is None:
            self._shown_to_calculations = 0
            for config in self._config_sources():
                self._calculations.learn(config)
        while self._shown_to_calculations < before:
            if source := self._source_at(self._shown_to_calculations):
                self._calculations.learn(source)
            self._shown_to_calculations += 1


def prepare_grounding(languages: Sequence[str], instructions: Sequence[str]) -> None:
    """Read the word lists and the instructions now, so that no reply holds up the event loop for them."""
    load_words(languages)
    for text in instructions:
        _read_instructions(text, *languages)


def _author(message: Message) -> SourceName | None:
    if message.role == "user":
        return "customer"
    return "staff" if message.kind in _WRITTEN_BY_THE_BANK else None


@lru_cache(maxsize=64)
def _read_instructions(text: str, *languages: str) -> Source:
    """Instructions are the same for every reply, so they are read once."""
    source = Source(text, Reader(languages, None, UTC), None, any_number_is_money=False)
    source.facts()  # Read it all now: it is shared between threads, so it must not change later.
    return source
