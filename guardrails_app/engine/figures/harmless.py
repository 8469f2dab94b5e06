"""Rewrites numbers that are never figures, so that their digits are not read as amounts or codes."""

import re
from functools import cache

from guardrails_app.engine.figures.figure import GAP
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import LETTER
from guardrails_app.engine.figures.vocabulary import listed_words

#: 17:30, 9h30, 24/7 and 24 h/24.
_TIME = re.compile(
    r"(?=[0-9])(?<![A-Za-z0-9])(?:([0-9]{1,2})(?::| ?h ?)[0-5][0-9](?::[0-5][0-9])?"
    r"|(24) ?(?:[/xX ] ?7|(?:h|heures)? ?(?:/|sur) ?24))(?![0-9])"
)
#: A number such as 489, 16/2011, L133-18 or 8.2.1, with the word that follows it.
_CITED = re.compile(
    rf"(?<![^ (])[A-Z]?[0-9]{{1,4}}(?:[./-][0-9A-Z]{{1,4}}){{0,3}}(?![.,]?[0-9])(?= ?(%|[^ ]?{LETTER}*))"
)
_WORD_BEFORE = re.compile(rf"({LETTER}+)[.,]? {{1,2}}(?:(?:n|no|nr|n\.o)\.? {{1,2}})?$")

_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_words = cache(listed_words)


def with_plain_times(text: str) -> str:
    """Rewrite each time of day as its hour."""
    return _TIME.sub(lambda time: f"{time[1] or time[2]} h ", text)


def without_citations(text: str, passage: Passage) -> str:
    """Take out the numbers of laws, forms and versions: "Section 75", "Ley 16/2011", "version 8.2.1"."""

    def replacement(found: re.Match[str]) -> str:
        before = _WORD_BEFORE.search(text, max(0, found.start() - 24), found.start())
        word = before[1].lower() if before else ""
        is_year = word in _words("before_years") and _YEAR.fullmatch(found[0])
        if not is_year and word not in _words("citations"):
            return found[0]
        has_unit = found[1] == "%" or passage.vocabulary.currencies.named_by(found[1]) is not None
        return found[0] if has_unit else GAP

    return _CITED.sub(replacement, text)
