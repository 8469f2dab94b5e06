"""What the name of a field says about the number in it."""

import re
from functools import lru_cache
from typing import Literal

Meaning = Literal["amount", "hundredths", "time", "other"]

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_IDENTIFIERS = "id ref reference code phone mobile zip postcode number no num otp pin digits ending"
_MEASURES = "count attempts percent pct apr score version tenure"
_NAMES = frozenset((*_IDENTIFIERS.split(), *_MEASURES.split()))
_PERIODS = frozenset({"days", "weeks", "months", "years"})
_COUNTS = _PERIODS | {"num", "number", "count"}
_MONEY = frozenset({"amount", "balance", "fee", "fees", "interest", "payment", "total", "per", "spent"})
_TIMES = frozenset({"at", "date", "time", "timestamp", "ts", "on", "created", "ms"})
_MINOR_UNITS = frozenset({"cents", "paise", "pence", "minor"})


def meaning_of(key: str) -> Meaning:
    """A number is an amount unless its key says otherwise: `days_overdue` cannot support "you owe $12"."""
    return _meaning(key[-80:])


@lru_cache(maxsize=2048)
def _meaning(key: str) -> Meaning:
    parts = [part.lower() for part in _WORDS.findall(key)] or [""]
    numbered = any(map(str.isdigit, parts))
    if parts[-2:] in (["last", "4"], ["last", "four"], ["interest", "rate"]):
        return "other"
    last = next((part for part in reversed(parts) if not part.isdigit()), "")
    if last in _NAMES:
        return "other"
    if last in _TIMES:
        return "time"
    if _MINOR_UNITS.intersection(parts):
        return "hundredths"
    if parts[0] in _COUNTS and last not in _MONEY:
        return "other"
    # "spend_last_30_days" is money; "overdue_days" is not.
    return "other" if last in _PERIODS and not numbered and _MONEY.isdisjoint(parts) else "amount"
