"""What the name of a field says about the number in it."""

import re
from functools import lru_cache
from typing import Literal

#: With `unknown`, the number may be an amount or a percentage. With `other`, it is neither.
Meaning = Literal["amount", "hundredths", "rate", "basis_points", "time", "day", "other", "unknown"]

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_IDENTIFIERS = "id ref reference code phone mobile zip postcode number no num otp pin digits ending"
_MEASURES = "count attempts score version tenure"
_NAMES = frozenset((*_IDENTIFIERS.split(), *_MEASURES.split()))
_RATES = frozenset({"percent", "percentage", "pct", "apr", "apy", "aer"})
_PERIODS = frozenset({"days", "weeks", "months", "years"})
_COUNTS = _PERIODS | {"num", "number", "count"}
_MONEY = frozenset({"amount", "balance", "fee", "fees", "interest", "payment", "total", "per", "spent"})
_ONLY_MONEY = frozenset({"amount", "balance", "total", "spent"})
_PAGING = frozenset({"limit", "offset", "page", "size", "top", "k", "n", "count", "max", "days", "months"})
_TIMES = frozenset({"at", "date", "time", "timestamp", "ts", "on", "created", "ms", "epoch", "unix"})
_MINOR_NAMES = "minor cents cent paise paisa pence centavos centimos centimes rappen kobo fils"
_MINOR_UNITS = frozenset(_MINOR_NAMES.split())


def words_of(key: str) -> tuple[str, ...]:
    """The lower-case words of a name such as `amountCents` or `amount_usd`."""
    return _words(key[-80:])


@lru_cache(maxsize=2048)
def _words(key: str) -> tuple[str, ...]:
    return tuple(part.lower() for part in _WORDS.findall(key)) or ("",)


def is_paging(key: str, value: object) -> bool:
    """Whether an argument such as `limit: 10` only says how many results to return."""
    return isinstance(value, int) and value <= 100 and not _PAGING.isdisjoint(words_of(key))


def meaning_of(key: str) -> Meaning:
    """A number may be an amount unless its key says otherwise. `days_overdue` is no source for "$12"."""
    return _meaning(words_of(key))


@lru_cache(maxsize=2048)
def _meaning(parts: tuple[str, ...]) -> Meaning:
    numbered = any(map(str.isdigit, parts))
    last = next((part for part in reversed(parts) if not part.isdigit()), "")
    if parts[-2:] in (("last", "4"), ("last", "four")) or last in _NAMES:
        return "other"
    if last in ("bps", "bp") or parts[-2:] == ("basis", "points"):
        return "basis_points"
    if last in _RATES or parts[-2:] == ("interest", "rate"):
        return "rate"
    if last == "day" or parts[-3:] == ("day", "of", "month"):
        return "day" if "per" not in parts else "amount"
    if last in _TIMES:
        return "time"
    if _MINOR_UNITS.intersection(parts):
        return "hundredths"
    if parts[0] in _COUNTS and last not in _MONEY:
        return "other"
    # "spend_last_30_days" is money; "overdue_days" is not.
    if last in _PERIODS and not numbered and _MONEY.isdisjoint(parts):
        return "other"
    return "amount" if last in _ONLY_MONEY and _RATES.isdisjoint(parts) and "rate" not in parts else "unknown"
