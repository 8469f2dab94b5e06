"""Where a personal value sits in a text, and what kind it is."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import NamedTuple

KINDS = {
    "card": "payment card numbers",
    "email": "email addresses",
    "phone": "phone numbers",
    "aadhaar": "Aadhaar numbers",
    "ssn": "US Social Security numbers",
    "iban": "IBANs",
    "pan": "Indian tax numbers (PAN)",
    "upi": "UPI addresses",
    "cvv": "card security codes",
    "pin": "PINs",
    "password": "passwords",  # nosec B105
    "otp": "one-time codes",
    "account": "account numbers",
    "name": "names that tools return",
    "address": "addresses that tools return",
    "date_of_birth": "dates of birth that tools return",
}
#: Masked only if a file lists them, because a model cannot reason about a value that it does not see.
OPT_IN_KINDS = ("name", "address", "date_of_birth")
DEFAULT_KINDS = tuple(kind for kind in KINDS if kind not in OPT_IN_KINDS)
#: Banks wrote custom kinds with these names before they were built in. Such a kind replaces the built-in one.
NEWER_KINDS = frozenset({"pin", "password", "otp", "account", *OPT_IN_KINDS})
#: The kind of a text that only looks like a placeholder.
LITERAL = "literal"
#: What a kind may be called. Its placeholder is the name in capitals.
KIND_NAME = "[A-Za-z][A-Za-z0-9_]{0,63}"


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join overlapping spans. The joined span takes the kind of the longest, or of the first in a tie."""
    merged: list[Span] = []
    longest = 0
    for span in sorted(spans, key=itemgetter(0)):
        size = span.end - span.start
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            merged[-1] = Span(last.start, max(last.end, span.end), span.kind if size > longest else last.kind)
            longest = max(longest, size)
        else:
            merged.append(span)
            longest = size
    return merged


def replace(text: str, spans: Iterable[Span], substitute: Callable[[Span], str]) -> str:
    """Replace each span with `substitute(span)`. The spans must be in order and must not overlap."""
    parts = []
    position = 0
    for span in spans:
        parts += [text[position : span.start], substitute(span)]
        position = span.end
    return "".join([*parts, text[position:]])
