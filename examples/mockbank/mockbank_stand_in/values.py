"""Finds a procedure's typed values in what the customer wrote."""

import re
from datetime import date
from typing import Any

from mockbank_stand_in.chat import Chat, has, plain
from mockbank_stand_in.languages import CUES, LANGUAGES
from mockbank_stand_in.step import Value

_NUMBER = re.compile(r"(?<![\w./-])\d[\d,]{0,14}(?:\.\d\d?)?(?![\d/-])")
_POINT_BEFORE_THOUSANDS = re.compile(r"(?<=\d)\.(?=\d{3}\b)")
_MONTHS = {
    name: number
    for language in LANGUAGES.values()
    for number, name in enumerate(plain(language.months).split(), start=1)
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DATES = [
    re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"),
    re.compile(r"(?P<day>\d\d?)[/.-](?P<month>\d\d?)[/.-](?P<year>\d{4})"),
    re.compile(rf"(?P<day>\d\d?)(?:st|nd|rd|th)? (?:de |of )?{_MONTH},? (?:de )?(?P<year>\d{{4}})"),
    re.compile(rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})"),
]
_LAKH = 100_000
#: How many places in a list have a cue, such as "the second one".
_PLACES = 4


def number_in(said: str) -> float | None:
    said = _POINT_BEFORE_THOUSANDS.sub(",", said)
    found = _NUMBER.search(said)
    if found is None:
        return None
    in_lakhs = re.match(rf" ?(?:{CUES['lakh']})", said[found.end() :])
    return round(float(found[0].replace(",", "")) * (_LAKH if in_lakhs else 1), 2)


def _date_in(said: str) -> str | None:
    """Only a full date, since a model is not told today's."""
    found = next(filter(None, (pattern.search(said) for pattern in _DATES)), None)
    if found is None:
        return None
    try:
        month = _MONTHS.get(found["month"]) or int(found["month"])
        return date(int(found["year"]), month, int(found["day"])).isoformat()
    except ValueError:
        return None


def is_named(name: str, said: str) -> bool:
    """Whether the message has a word of a merchant's or a payee's name."""
    words = re.findall(r"[a-z]{4,}", plain(name))
    return any(has(CUES.get(f"word_{word}", rf"{word}\b"), said) for word in words)


def items_of(chat: Chat, value: Value) -> list[dict[str, Any]]:
    """The list that the value is chosen from: the latest in any result whose items have its id field."""
    for result in reversed(chat.earlier_results.values()):
        for each in result.values() if isinstance(result, dict) else [result]:
            if isinstance(each, list) and each and isinstance(each[0], dict) and value.id_field in each[0]:
                return each
    return []


def _at_place(chat: Chat, offered: list[Any]) -> list[Any]:
    """What the message names by its place. A number counts only if it stands alone."""
    for place in range(1, _PLACES + 1):
        is_its_number = chat.said.rstrip(".") == str(place)
        if is_its_number or chat.mentions(f"place_{place}"):
            return offered[place - 1 : place]
    return []


def _item_in(chat: Chat, value: Value) -> Any:
    items, number = items_of(chat, value), number_in(chat.said)

    def fits(field: Any) -> bool:
        if isinstance(field, str):
            return is_named(field, chat.said) or plain(field) in chat.said.split()
        return number is not None and field == number

    named = [item for item in items if any(map(fits, item.values()))]
    named = named or _at_place(chat, items)
    return named[0][value.id_field] if len(named) == 1 else None


def _option_in(chat: Chat, value: Value) -> str | None:
    named = [
        option
        for option, label in value.options.items()
        if has(CUES.get(f"option_{option}", re.escape(plain(label))), chat.said)
    ]
    if not named and chat.step and value in chat.step.missing and not chat.has_moved_on:
        named = _at_place(chat, list(value.options))
    return named[0] if len(named) == 1 else None


def value_in(chat: Chat, value: Value) -> Any:
    """The value as `provide` takes it, or None if the message does not give it."""
    match value.kind:
        case "number":
            return number_in(chat.said)
        case "date":
            return _date_in(chat.said)
        case "yes_no":
            return False if chat.mentions("disagrees") else chat.mentions("agrees") or None
        case "option":
            return _option_in(chat, value)
        case "item":
            return _item_in(chat, value)
    opening = re.match(rf"(?:{CUES['before_text']}) ", chat.said)
    return " ".join(chat.written.split()[len(opening[0].split()) if opening else 0 :]) or None
