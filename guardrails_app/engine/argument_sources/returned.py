"""Decides whether a tool returned a value, other than by repeating what the model had written."""

import re
from collections.abc import Collection, Hashable, Iterator
from decimal import Decimal
from functools import cached_property
from operator import itemgetter
from typing import Any

from agents_app.engine.state import TurnContext
from agents_app.engine.tools.calculate import calculation_in
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.argument_sources.values import account_form, index_keys, number_of, same_value
from guardrails_app.engine.authors import is_procedure_command, models_arguments
from guardrails_app.engine.fields import result_of, values_at
from guardrails_app.engine.figures.field_names import is_paging
from guardrails_app.engine.figures.numerals import NUMERAL, possible_values
from guardrails_app.engine.past_calls import PastCall, past_calls
from guardrails_app.engine.text import fold, scalars_in

_NUMERAL = re.compile(NUMERAL)
_WORD = re.compile(r"[^\W_]+")
#: With fewer letters and digits than this, one text may be inside another by chance.
_DISTINCTIVE = 6


class Returned:
    """The values that a conversation's tools returned in some fields, each given as `TOOL.path`."""

    def __init__(self, context: TurnContext, fields: Collection[str]) -> None:
        #: Each value with the number of calls up to its own, under each of its `index_keys`.
        self._values: dict[Hashable, list[tuple[int, Any]]] = {}
        self._written: list[_Written] = []
        for call in past_calls(context.history):
            # A provided value reaches the bank's systems only through a procedure's call, which is here too.
            if call.may_have_run and not is_procedure_command(call.tool, context):
                self._written.append(_Written(models_arguments(call, context)))
                for value in _values_in(call, fields):
                    for key in index_keys(value):
                        self._values.setdefault(key, []).append((len(self._written), value))

    def holds(self, value: Any) -> bool:
        """The first result with the value decides, since a call before it is also before the others."""
        alike = [each for key in index_keys(value) for each in self._values.get(key, ())]
        for calls_so_far, returned in sorted(alike, key=itemgetter(0)):
            if same_value(value, returned):
                return not any(written.could_be(returned) for written in self._written[:calls_so_far])
        return False


def _values_in(call: PastCall, fields: Collection[str]) -> Iterator[Any]:
    paths = [path for tool, _, path in (field.partition(".") for field in fields) if tool == call.tool]
    result = result_of(call.result) if paths else None
    if result is not None and not reports_failure(result) and not calculation_in(call.tool, result):
        for path in paths:
            yield from (value for value in values_at(result, path) if not isinstance(value, dict | None))


def _words(value: Any) -> list[str]:
    return _WORD.findall(fold(str(value)).casefold())


class _Written:
    """The arguments of one call. A tool may have tidied them up and stored them, so they match loosely."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        given = [value for name, value in arguments.items() if not is_paging(name, value)]
        self._values = [value for _, value in scalars_in(given)]

    def could_be(self, returned: Any) -> bool:
        """Whether a tool could have made the returned value out of these arguments."""
        number, words = number_of(returned), _words(returned)
        if number is not None and abs(number) in self._numbers:
            return True
        wanted = "".join(words)
        if len(wanted) < _DISTINCTIVE:
            is_a_word = number is None and any(f" {' '.join(words)} " in f" {each} " for each in self._spaced)
            return is_a_word or wanted in self._joined
        if wanted in "".join(self._joined):
            return True
        # An IBAN may be made of a sort code and an account number.
        parts = {each for each in self._joined if len(each) >= _DISTINCTIVE and each in wanted}
        return account_form(returned) is not None and sum(map(len, parts)) > len(wanted) / 2

    @cached_property
    def _spaced(self) -> list[str]:
        return [" ".join(_words(value)) for value in self._values]

    @cached_property
    def _joined(self) -> list[str]:
        return [each.replace(" ", "") for each in self._spaced]

    @cached_property
    def _numbers(self) -> set[Decimal]:
        found = set()
        for value in self._values:
            if (number := number_of(value)) is not None:
                found.add(abs(number))
            else:
                for numeral in _NUMERAL.findall(fold(str(value))):
                    found.update(possible_values(numeral, decimal_marks=".,"))
        return found
