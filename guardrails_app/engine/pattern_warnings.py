"""Phrases and patterns that are valid, but probably do not match what their writer meant."""

import re
from collections.abc import Iterable, Sequence

#: A pattern that suggests a mistake, and the explanation to show.
Sign = tuple[re.Pattern[str], str]

#: A comma between two digits is part of a number.
_LIST: Sign = (
    re.compile(r"(?<!\d)[,;]|[,;](?!\d)"),
    "it is looked for as a whole. To list several, put each on a line of its own",
)
_PHRASE_SIGNS: Sequence[Sign] = (
    (
        re.compile(r"[|*\\^]|\(\?"),
        "a phrase has no wildcards or alternatives. List each wording on a line of its own",
    ),
    _LIST,
)
_PATTERN_SIGNS: Sequence[Sign] = (
    (
        re.compile(r"\x08"),
        "YAML reads \\b in double quotes as a backspace. Use single quotes",
    ),
    (
        re.compile(r"^\s|\s$|\s\||\|\s"),
        "the space at its edge, or beside a |, must be in the text too",
    ),
    (re.compile(r"""^["'“‘].*["'”’]$"""), "its quotation marks must be in the text too"),
    (re.compile(r"^/.+/[a-z]{0,4}$"), "its slashes must be in the text too"),
    (re.compile(r"\$ ?\w"), "$ means the end of the text. Write \\$ for a dollar sign"),
    _LIST,
)
#: Escapes, character classes and counts such as {2,4}, whose punctuation is deliberate.
_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{\d*,\d*\}|,\?")


def phrase_warnings(phrases: Iterable[str]) -> list[str]:
    causes = ((text, _cause(text.rstrip(",; "), _PHRASE_SIGNS)) for text in phrases)
    return [f"“{text}” may not be found where you expect: {cause}." for text, cause in causes if cause]


def pattern_warnings(patterns: Iterable[str]) -> list[str]:
    causes = (
        (text, _cause(_SYNTAX.sub("x", text.removeprefix("(?i)")), _PATTERN_SIGNS)) for text in patterns
    )
    return [
        f"The pattern “{text}” may block less than you expect: {cause}. "
        "For plain words, use the rule “Block words or phrases” (block_phrases)."
        for text, cause in causes
        if cause
    ]


def _cause(text: str, signs: Sequence[Sign]) -> str | None:
    return next((cause for sign, cause in signs if sign.search(text)), None)
