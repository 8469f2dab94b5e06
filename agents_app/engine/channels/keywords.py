"""The words with which a customer opts out of contact, or back in. Each must be the whole message."""

import unicodedata
from collections.abc import Iterable

OPT_OUT = ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT")
OPT_IN = ("START", "UNSTOP")
#: A message this long is never treated as a keyword.
_MAX_CHARS = 200

_REQUESTS = (
    *(f"stop {verb} me" for verb in ("texting", "messaging", "contacting")),
    *(f"{no} {verb} me" for no in ("do not", "don't") for verb in ("text", "message", "contact")),
    *(f"{start} {what}" for start in ("stop", "stop sending", "no more") for what in ("texts", "messages")),
    "unsubscribe me",
    "opt me out",
)


def _normalised(text: str) -> str:
    """Only the letters and digits, in lower case, without "please" or a final "again"."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(c for c in folded if unicodedata.category(c)[0] in "LMN" and c != "\ufe0f")
    return letters.removeprefix("please").removesuffix("please").removesuffix("again")


_OPT_OUT = frozenset(map(_normalised, (*OPT_OUT, *_REQUESTS)))
_OPT_IN = frozenset(map(_normalised, OPT_IN))


def opts_out(text: str, more: Iterable[str] = ()) -> bool:
    said = _normalised(text) if len(text) < _MAX_CHARS else ""
    return bool(said) and (said in _OPT_OUT or said in map(_normalised, more))


def opts_in(text: str) -> bool:
    return len(text) < _MAX_CHARS and _normalised(text) in _OPT_IN
