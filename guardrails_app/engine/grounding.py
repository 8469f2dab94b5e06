"""Compares a reply's figures with the parts of its conversation that may support them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC
from functools import cached_property, lru_cache
from typing import Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.knowledge.retrieved import has_knowledge_result, is_knowledge_result, passages_in
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.state import TurnContext
from agents_app.engine.tools.calculate import calculation_in
from agents_app.engine.tools.results import reports_failure
from audit_app.engine.steps import ResponseSource
from guardrails_app.engine.authors import (
    approved_words,
    is_customers_own,
    is_procedure_command,
    procedure_instructions,
)
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.figures import Figure, Reader, Source, load_words
from guardrails_app.engine.figures.calculations import Calculations
from guardrails_app.engine.figures.echoes import Arguments
from guardrails_app.engine.figures.relative_dates import SAME_WORDS
from guardrails_app.engine.past_calls import is_waiting
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules.block_outside_window import zone_named

SourceName = Literal["tools", "knowledge", "instructions", "staff", "customer"]

DEFAULT_SOURCES: tuple[SourceName, ...] = ("tools", "knowledge", "staff", "customer")
CITE_THE_ARTICLE = "A figure from an article counts only if this reply cites that article."
_WRITTEN_BY_THE_BANK = (MessageKind.STAFF, MessageKind.OUTREACH, MessageKind.NOTICE, MessageKind.RESUME)
#: What the results of these calls repeat is no source, even for a rule that names no sources.
_ALWAYS_CHECKED_FOR_ECHOES = (MessageKind.CONFIRMED, MessageKind.PROCEDURE_CALL)
_IDENTIFYING = frozenset({"identifier", "ending", "link", "national", "international"})


class Grounding:
    def __init__(
        self,
        subject: Subject,
        *,
        sources: Collection[SourceName] | None,
        allowed: list[str],
        trusted_tools: Collection[str],
        for_citations: bool = False,
    ) -> None:
        """`for_citations` is for the check that comes with articles, which also accepts the instructions."""
        context = subject.context
        self._subject, self._history = subject, context.history
        self._sources = {*(sources or DEFAULT_SOURCES), *(["instructions"] if for_citations else [])}
        #: Repeated arguments, and relative dates that are no deadline, are checked only if the rule names its
        #: sources. A policy that does not may have no retries, and each wrong stop would be a handover.
        self._names_sources = sources is not None
        #: With articles, any tool that repeats its arguments would otherwise make a citation unnecessary.
        self._checks_echoes = self._names_sources or for_citations or has_knowledge_result(context.history)
        self._allowed = allowed
        zone = zone_named(context.state.timezone) or UTC
        self._reader = Reader(context.languages, context.state.language, zone)
        self._today = self._reader.day_of(subject.step.at)
        self._arguments = Arguments(context, trusted_tools, self._reader, self._today)
        self._calculations = Calculations(self._reader, self._today)
        self._read_so_far: dict[int, Source | None] = {}
        #: How much of the history `_calculations` has been shown. None until it has been shown the config.
        self._shown_to_calculations: int | None = None

    @property
    def operands_without_source(self) -> list[str]:
        """Those that `missing` met in the conversation's calculations."""
        return self._calculations.without_source

    def stated(self) -> list[Figure]:
        """The reply's figures, each once."""
        figures = self._reader.figures(self._subject.text, self._today)
        return list(dict.fromkeys(each for each in figures if self._names_sources or not each.incidental))

    def missing(self, figures: list[Figure]) -> list[str]:
        """The text of each figure that has no source."""
        for source in self._all_sources() if figures else ():
            figures = [figure for figure in figures if not source.supports(figure)]
            if not figures:
                return []
        return list(dict.fromkeys(figure.text for figure in figures if not self._is_excused(figure)))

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
        typed = [entry.content for entry in self._history if is_customers_own(entry, self._subject.context)]
        accepted = [
            self._arguments.identifiers_of(position)
            for position, entry in enumerate(self._history)
            if self._is_from_a_tool(entry) and not reports_failure(result_of(entry))
        ]
        return Source(typed, self._reader, self._today), Source(accepted, self._reader, self._today)

    def _is_from_a_tool(self, entry: Message) -> bool:
        """Whether one of the bank's tools returned this, and not the platform in its place."""
        if entry.role != "tool" or entry.is_error or is_waiting(entry) or is_knowledge_result(entry):
            return False
        return not is_procedure_command(entry.name, self._subject.context)

    @property
    def _procedures(self) -> Iterable[Procedure]:
        return self._subject.context.procedures.get(self._subject.step.agent, {}).values()

    @cached_property
    def _instructions(self) -> Source:
        context = self._subject.context
        instructions = context.instructions.get(self._subject.step.agent, "")
        return _read_config(all_instructions(instructions, self._procedures), *context.languages)

    @cached_property
    def _allowances(self) -> Source:
        return Source(self._allowed, self._reader, None)

    def _config_sources(self) -> list[Source]:
        if "instructions" in self._sources:
            return [self._allowances, self._instructions]
        if self._subject.step.labels.get("source") == ResponseSource.PROCEDURE:
            # Only the values in these words are in question. The bank wrote the rest.
            return [
                self._allowances,
                _read_config(_all_words(self._procedures), *self._subject.context.languages),
            ]
        return [self._allowances]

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
            is_trusted = _author(message, self._subject.context) in self._sources
            return Source(message.content, self._reader, written_on) if is_trusted else None
        if is_knowledge_result(message):
            return self._cited_passages(message) if "knowledge" in self._sources else None
        if not self._is_from_a_tool(message):
            return None
        result = result_of(message)
        if calculation := calculation_in(message.name, result):
            self._show_to_calculations(before=position)
            return self._calculations.source_for(calculation)
        if "tools" not in self._sources:
            return None
        is_checked = self._checks_echoes or message.kind in _ALWAYS_CHECKED_FOR_ECHOES
        echoes = self._arguments.echoes_in(position) if is_checked else None
        return Source(result, self._reader, written_on, echoes=echoes)

    def _cited_passages(self, result: Message) -> Source:
        cited = {(each["article"], each["hash"]) for each in self._subject.step.data.get("citations", ())}
        passages = [each for each in passages_in([result]) if (each.article, each.hash) in cited]
        texts = [text for each in passages for text in (each.title, each.text, each.url) if text]
        # An article is not dated, so "today" in one is no particular day.
        return Source(texts, self._reader, None)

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


def prepare_grounding(languages: Sequence[str], agents: Iterable[tuple[str, Collection[Procedure]]]) -> None:
    """Read the word lists, and each agent's instructions and procedures, so that no reply waits for them."""
    load_words(languages)
    for instructions, procedures in agents:
        _read_config(all_instructions(instructions, procedures), *languages)
        _read_config(_all_words(procedures), *languages)


def _all_words(procedures: Iterable[Procedure]) -> tuple[str, ...]:
    return tuple(text for procedure in procedures for text in approved_words(procedure))


def all_instructions(instructions: str, procedures: Iterable[Procedure]) -> tuple[str, ...]:
    told = (text for procedure in procedures for text in procedure_instructions(procedure))
    return instructions, *told, *_all_words(procedures)


def _author(message: Message, context: TurnContext) -> SourceName | None:
    if is_customers_own(message, context):
        return "customer"
    return "staff" if message.kind in _WRITTEN_BY_THE_BANK else None


@lru_cache(maxsize=128)
def _read_config(texts: tuple[str, ...], *languages: str) -> Source:
    """Instructions are the same for every reply, so they are read once."""
    source = Source(list(texts), Reader(languages, None, UTC), None, any_number_is_money=False)
    source.facts()  # Read it all now: it is shared between threads, so it must not change later.
    return source
