"""Puts a call into words, so that no value can pass for the bank's own words."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from agents_app.engine.confirmations.escapes import escaped
from agents_app.engine.languages import in_language
from agents_app.engine.languages.notices import notice_text
from agents_app.engine.languages.standard_notices import YES_OR_NO
from agents_app.engine.templates import MISSING, fill, references_in, value_at
from agents_app.engine.tools import Tool

_MAX_PLAIN_LENGTH = 64
_MAX_WORDS_IN_A_NAME = 3
_MAX_LETTERS_IN_A_ROW = 20
#: Punctuation that may stand inside a plain word, as in an email address, a date or a name.
_JOINERS = frozenset(".,-_@/:+'")
#: As many joined words as this could be read as a sentence.
_JOINED_SENTENCE = re.compile(r"(?:[^\W\d_]+[.,_/:+-]+){3}[^\W\d_]{2}")
#: A number in groups, such as an IBAN or a phone number.
_GROUPED_NUMBER = re.compile(r"(?:[A-Za-z]{2}[0-9]{2}(?: [A-Za-z]{4})?|\+?[0-9]{1,5})(?: [0-9]{1,10})+")
#: How a `Decimal` may be written. Few customers would read 1E+3 as a thousand.
_EXPONENT_FORM = re.compile(r"-?[0-9]+(?:\.[0-9]+)?[Ee][+-][0-9]{1,2}")
#: A web address. One in an email address does not count.
_LINK = re.compile(r"://|^[^@]*\w\.[^\W\d_]{2}[^@]*$")
#: A value in a text that this module wrote, and an escape inside one.
_QUOTED = re.compile("\u201c([^\u201c\u201d]*)\u201d")
_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4,6}|.)")


def shown(value: Any, languages: Sequence[str]) -> str:
    """A value on one line. It is bare if it is plainly one number, code or name, and else in quotes."""
    if isinstance(value, bool):
        return notice_text(YES_OR_NO[value], languages)
    if value is None or value is MISSING:
        return "-"
    if isinstance(value, int | float):
        return format(Decimal(str(value)), "f").removesuffix(".0")
    if isinstance(value, list):
        return f"[{', '.join(shown(item, languages) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{shown(key, languages)}: {shown(item, languages)}" for key, item in value.items())
        return f"({', '.join(pairs)})"
    if _EXPONENT_FORM.fullmatch(value):
        return format(Decimal(value), "f")
    text = escaped(value)
    if text != value or not _is_plain(value):
        text = f"\u201c{text}\u201d"
    # Without the isolating marks, right-to-left letters could move the bank's words and figures around.
    is_right_to_left = any(unicodedata.bidirectional(char) in ("R", "AL", "AN") for char in text)
    return f"\u2068{text}\u2069" if is_right_to_left else text


def _is_plain(text: str) -> bool:
    if len(text) > _MAX_PLAIN_LENGTH or _JOINED_SENTENCE.search(text) or _has_unspaced_sentence(text):
        return False
    if _GROUPED_NUMBER.fullmatch(text):
        return True
    words = text.split(" ")
    if any(map(_LINK.search, words)):
        return False
    if len(words) == 1:
        return _is_word(text.removeprefix("-").removeprefix("+"))
    is_capitalised = all(word[:1].isalpha() and not word[0].islower() for word in words)
    return len(words) <= _MAX_WORDS_IN_A_NAME and is_capitalised and all(map(_is_word, words))


def _has_unspaced_sentence(text: str) -> bool:
    """Whether there are more letters in a row than a name has. A Chinese character counts as three."""
    run = 0
    for char in text:
        width = 3 if unicodedata.east_asian_width(char) == "W" else 1
        run = run + width if unicodedata.category(char)[0] in "LM" else 0
        if run > _MAX_LETTERS_IN_A_ROW:
            return True
    return False


def _is_word(word: str) -> bool:
    if not word or word[0] in _JOINERS or word[-1] in _JOINERS:
        return False
    return all(char in _JOINERS or _is_letter_or_digit(char) for char in word)


def _is_letter_or_digit(char: str) -> bool:
    return unicodedata.category(char) in ("Lu", "Ll", "Lt", "Lo", "Mn", "Mc", "Nd")


def quoted_in(words: str) -> list[str]:
    """The values that `shown` put in quotation marks, with a space for each escape."""
    return [_ESCAPE.sub(" ", value) for value in _QUOTED.findall(words)]


def call_in_words(
    tool: Tool, args: Mapping[str, Any], bound: Collection[str], languages: Sequence[str]
) -> str:
    """The tool's `summary` or else its name, and then each argument that it does not mention."""
    if tool.summary is None:
        return with_other_arguments(tool.name, tool, args, bound, languages)
    template = in_language(tool.summary, languages)
    words = fill(template, lambda name: shown(value_at(args, name), languages))
    return with_other_arguments(words, tool, args, [*bound, *references_in(template)], languages)


def with_other_arguments(
    words: str, tool: Tool, args: Mapping[str, Any], known: Collection[str], languages: Sequence[str]
) -> str:
    """Add a line for each argument that is not `known` and was not left at its default."""
    properties = tool.argument_schema()["properties"]
    lines = [words]
    for name, value in args.items():
        schema = properties.get(name)
        default = schema.get("default") if isinstance(schema, Mapping) else None
        if name not in known and value != default:
            lines.append(f"{name.replace('_', ' ')}: {shown(value, languages)}")
    return "\n".join(lines)
