"""The ways in which a source says that it is not for the public. In doubt, it is taken to say so."""

import re

from agents_app.engine.config.problems import closest

#: Excel writes TRUE and FALSE in its user's language.
_YES = {"true", "yes", "y", "x", "1", "ja", "oui", "sí", "si", "sim", "wahr", "vrai", "verdadero", "vero"}
_NO = {"false", "no", "n", "0", "nein", "non", "não", "nee", "falsch", "faux", "falso"}
_OPEN = {"", "public", "customer", "customers", "everyone", "all", "anyone", "external", "visible", "none"}
_CLOSING_KEY = re.compile(r"(?:is)?(?:draft|intern|private|confidential|hidden|staff|agents?only|archived)")
_OPENING_KEY = re.compile(r"(?:is)?(?:published|public|visible|external|customerfacing)")
_READERS_KEYS = {"visibility", "visibleto", "access", "usersegment", "confidentiality", "sensitivity"}
_UNPUBLISHED = {"draft", "archived", "unpublished", "private", "staff", "retired"}
_LABEL = (
    r"(?:(?:strictly |company )?confidential|vertraulich|confidentiel|confidencial|intern(?:al|e|o)?"
    r"|(?:for )?(?:internal|staff|agents?|employees?)(?: use)? only|internal use|not for customers)"
)
#: A whole value or line, or a part of it that a separator sets apart.
_MARK = re.compile(rf"(?:^|[|:,;(\[–—·]| - )[\s#*]*{_LABEL}[\s*.]*(?:$|[|:,;)\]–—·]| - )", re.IGNORECASE)
_MARK_CHARS, _TOP_LINES = 80, 3


def is_restriction(key: str, values: list[str]) -> bool:
    """For a column or a key of front matter that is not a setting. `key` is lower-case letters."""
    texts = {value.strip().lower() for value in values}
    if key in _READERS_KEYS or closest(key, ["audience"]):
        return not texts <= _OPEN | _YES
    if key in ("status", "state") and texts & _UNPUBLISHED:
        return True
    if (_CLOSING_KEY.match(key) and texts & _YES) or (_OPENING_KEY.fullmatch(key) and texts & _NO):
        return True
    return any(re.fullmatch(_LABEL, text) for text in texts)


def marking_in(margins: list[str], body: str) -> str:
    """A line such as "Internal use only" in a header, in a footer or at the top. Empty if there is none."""
    top = [line for line in body[:2000].splitlines() if line.strip()][:_TOP_LINES]
    lines = [*margins, *(line for line in top if len(line) < _MARK_CHARS and _is_all_labels(line))]
    return next((line.strip("#* ") for line in lines if _MARK.search(line)), "")


def _is_all_labels(line: str) -> bool:
    """In the text itself, "Internal: $0" is a fee."""
    return not re.search(r"\w", re.sub(rf"{_LABEL}\b(?: use)?(?: only)?", "", line.lower()))
