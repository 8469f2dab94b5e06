"""Decides whether a tool returned a value, other than by repeating what the model had written."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from agents_app.engine.state import TurnContext
from agents_app.engine.tools.calculate import calculation_in
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.argument_sources.values import number_of, same_value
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
        self._values: list[tuple[int, Any]] = []
        self._written: list[_Written] = []
        for call in past_calls(context.history):
            # A provided value reaches the bank's systems only through a procedure's call, which is here too.
            if call.may_have_run and not is_procedure_command(call.tool, context):
                self._written.append(_Written(models_arguments(call, context)))
                self._values += [(len(self._written), value) for value in _values_in(call, fields)]

    def holds(self, value: Any) -> bool:
        """The first result with the value decides, since a call before it is also before the others."""
        for calls_so_far, returned in self._values:
            if same_value(value, returned):
                return not any(written.could_be(returned) for written in self._written[:calls_so_far])
        return False


def _values_in(call: PastCall, fields: Collection[str]) -> Iterator[Any]:
    paths = [path for tool, _, path in (field.partition(".") for field in fields) if tool == call.tool]
    result = result_of(call.result) if paths else None
    if result is not None and not reports_failure(result) and not calculation_in(call.tool, result):
        for path in paths:
            yield from values_at(result, path)


def _words(value: Any) -> list[str]:
    return _WORD.findall(fold(str(value)).casefold())


class _Written:
    """The arguments of one call. A tool may have tidied them up and stored them, so they match loosely."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        given = [value for name, value in arguments.items() if not is_paging(name, value)]
        self._values = [value for _, value in scalars_in(given) if not isinstance(value, bool)]

    def could_be(self, returned: Any) -> bool:
        """Whether a tool could have made the returned value out of these arguments."""
        if (number := number_of(returned)) is not None and abs(number) in self._numbers():
            return True
        wanted = "".join(words := _words(returned))
        pieces = [_words(value) for value in self._values]
        if len(wanted) < _DISTINCTIVE:
            is_a_word = number is None and any(
                f" {' '.join(words)} " in f" {' '.join(each)} " for each in pieces
            )
            return is_a_word or any(wanted == "".join(each) for each in pieces)
        joined = ["".join(each) for each in pieces]
        # An IBAN may be made of a sort code and an account number.
        inside = sum(len(each) for each in set(joined) if len(each) >= _DISTINCTIVE and each in wanted)
        return wanted in "".join(joined) or inside > len(wanted) / 2

    def _numbers(self) -> Iterator[Decimal]:
        for value in self._values:
            if (number := number_of(value)) is not None:
                yield abs(number)
            else:
                for numeral in _NUMERAL.findall(fold(str(value))):
                    yield from possible_values(numeral, decimal_marks=".,")
