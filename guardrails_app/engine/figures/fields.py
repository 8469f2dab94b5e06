"""Walks a tool's result, and finds what the fields around each value say about it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from guardrails_app.engine.figures.currencies import Codes, Currencies
from guardrails_app.engine.figures.field_names import meaning_of, words_of
from guardrails_app.engine.figures.vocabulary import Vocabulary

#: Fields that say how many of an amount's digits are decimals.
_DECIMALS = ("exponent", "currency_exponent", "decimals", "scale")
#: An object with one of these keys describes a filter or a wrong argument, and is no record.
_ABOUT_THE_REQUEST = frozenset({"field", "operator", "input", "param", "parameter"})
_NO_QUALIFIERS = frozenset({"code", "iso", "symbol", "account", "card", "base", "default"})
_CURRENCY_KEYS = frozenset({"currency", "cur", "curr", "ccy", "moneda", "moeda", "devise", "waehrung"})


class Field(NamedTuple):
    key: str
    value: Any
    #: The currencies named beside it, or in the nearest object around it that names any.
    currencies: Codes = frozenset()
    #: A field such as `unit: cents` says that its amount is in minor units.
    is_minor: bool = False
    #: It may be. A field beside it is `decimals`, or has a currency's code in lower case as Stripe's do.
    may_be_minor: bool = False
    #: How many digits its minor unit has, if a field beside it says so.
    decimals: int = 0
    #: It belongs to an object in a list, such as one of the customer's payments.
    in_record: bool = False


def fields_in(data: Any, vocabulary: Vocabulary) -> Iterator[Field]:
    """Every scalar in JSON data. Keys count too, since some results are keyed by date or by account."""
    stack = [Field("", data)]
    while stack:
        field = stack.pop()
        if isinstance(field.value, dict):
            stack += _inside(field, vocabulary)
        elif isinstance(field.value, list | tuple):
            stack += (field._replace(value=item, in_record=isinstance(item, dict)) for item in field.value)
        elif field.value is not None:
            yield field


def _inside(outer: Field, vocabulary: Vocabulary) -> Iterator[Field]:
    record = {str(key): value for key, value in outer.value.items()}
    by_qualifier = _currencies_in(record, vocabulary.currencies)
    # `original_currency` beside `original_amount` says nothing about the other amounts.
    qualified = [key for key in record if not by_qualifier.keys().isdisjoint(words_of(key))]
    is_partial = len(by_qualifier) == 1 and len(qualified) > 1
    beside = (
        frozenset().union(*by_qualifier.values()) if by_qualifier and not is_partial else outer.currencies
    )
    is_minor = outer.is_minor or any(_names_minor_units(key, value) for key, value in record.items())
    code = record.get("currency")
    may_be_minor = code.islower() if isinstance(code, str) else outer.may_be_minor
    may_be_minor = may_be_minor or any(key in record for key in _DECIMALS)
    decimals = next(
        (record[key] for key in _DECIMALS if type(record.get(key)) is int and 0 < record[key] < 9),
        outer.decimals,
    )
    is_minor = is_minor or bool(record.get("exponent") and decimals)
    in_record = outer.in_record and _ABOUT_THE_REQUEST.isdisjoint(record)
    for key, value in record.items():
        words = words_of(key)
        own = frozenset(word.upper() for word in words if _is_code(word, vocabulary.currencies))
        own = own or next((by_qualifier[word] for word in words if word in by_qualifier), beside)
        # In {"rate": {"value": 5}}, the outer key says what the number is.
        name = outer.key if key == "value" and outer.key else key
        yield Field(name, value, own, is_minor, may_be_minor, decimals, in_record)
        if ("_to" in key and value) or _names_a_weekday(words, vocabulary):  # `due_today`, `saturday`
            yield Field("", key)
        if not key.replace("_", "").isalpha():
            yield Field("id", key)
    yield from _joined(record, beside)


def _names_a_weekday(words: tuple[str, ...], vocabulary: Vocabulary) -> bool:
    return any(word in vocabulary.weekdays or word in vocabulary.every_week for word in words)


def _is_code(word: str, currencies: Currencies) -> bool:
    """Whether a word in lower case is a currency's code. "all", "top" and "try" are not taken for one."""
    return word.upper() in currencies.codes and currencies.named_by(word) is not None


def _currencies_in(record: dict[str, Any], currencies: Currencies) -> dict[str, Codes]:
    """The currencies that an object names, by their qualifier, such as "original" in `original_currency`."""
    found: dict[str, Codes] = {}
    for key, value in record.items():
        if not isinstance(value, str) or len(value) > 12:
            continue
        words = words_of(key)
        is_labelled = not _CURRENCY_KEYS.isdisjoint(words)
        if is_labelled or _is_code(value.lower(), currencies):
            others = [word for word in words if word not in _CURRENCY_KEYS and word not in _NO_QUALIFIERS]
            qualifier = others[0] if others and is_labelled else ""
            if codes := currencies.named_by(value.upper()) or currencies.named_by(value):
                found[qualifier] = found.get(qualifier, frozenset()) | codes
    return found


def _names_minor_units(key: str, value: Any) -> bool:
    return (
        isinstance(value, str)
        and words_of(key)[-1] in ("unit", "units")
        and meaning_of(value) == "hundredths"
    )


def _joined(record: dict[str, Any], currencies: Codes) -> Iterator[Field]:
    """Values that are given in parts: `exp_month` and `exp_year`, or a number and its check digit."""
    parts = {words_of(key)[-1]: str(value) for key, value in record.items() if isinstance(value, int | str)}
    year, month, day = (parts.get(name, "") for name in ("year", "month", "day"))
    if year.isdecimal() and month.isdecimal():
        century = "20" if len(year) == 2 else ""
        yield Field("date", f"{century}{year}-{month:0>2}" + (f"-{day:0>2}" if day.isdecimal() else ""))
    units, nanos = (parts.get(name, "").lstrip("-") for name in ("units", "nanos"))
    if units.isdecimal() and nanos.isdecimal():  # Google's type for money
        yield Field("amount", f"{units}.{nanos:0>9}", currencies)
    for first, second in pairwise(record.values()):
        if isinstance(first, str) and isinstance(second, str) and (first + second).lstrip("+").isdecimal():
            yield Field("id", first + second)
