"""Normalises text to what a reader sees, so that formatting cannot hide a phrase from a rule."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

import re2

from guardrails_app.engine.characters import replace_special_characters

# Cyrillic and Greek letters that look like Latin ones. Both cases are mapped, so case is still ignored.
_LOWER_CASE = dict(zip("авекмнорстухіјѕԁһαβεζηικμνορτυχ", "abekmhopctyxijsdhabezhikmnoptyx", strict=True))
_LOOK_ALIKES = {
    **_LOWER_CASE,
    **{other.upper(): latin.upper() for other, latin in _LOWER_CASE.items()},
    "’": "'",
    "‘": "'",
    "ʼ": "'",
    "“": '"',
    "”": '"',
    "−": "-",
    "ı": "i",
    "ß": "ss",
    "\u2800": " ",
    "\u066b": ".",
    "\u066c": ",",
}
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if (
        category in ("Cf", "Cs", "Cc", "Me")
        or character in _BLANK_LETTERS
        or "\u0300" <= character <= "\u036f"
        or "\ufe00" <= character <= "\ufe0f"
        or "\U000e0100" <= character <= "\U000e01ef"
    ):
        return ""
    if category == "Pd":
        return "-"
    if category == "Nd":
        return str(unicodedata.digit(character))
    return _LOOK_ALIKES.get(character, character)


@lru_cache(maxsize=50_000)
def _folded(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character)
    return " " if character.isspace() else "".join(map(_plain_character, parts))


_TAG = re.compile(r"<!--[^<>]*-->|</?([a-zA-Z][a-zA-Z0-9]*)(?:\s[^<>]*|/)?>")
_BREAKING_TAGS = frozenset({"br", "p", "div", "li", "tr", "td", "th", "hr"})
_LINK = re.compile(r"\[([^\[\]]*)\](?:\([^()]*+(?:\([^()]*+\)[^()]*+){0,4}\)|\[[^\[\]]*\])?")
_LINE_MARK = re.compile(r"\n[ \t]*(?:[>#]+[ \t]*)+")
#: Text that a reader is not shown: struck-out text, an image's description and a link's definition.
_NOT_SHOWN = re.compile(
    r"~~[^~]*+~~|<(?:s|del|strike)>[^<]*+</(?:s|del|strike)>|!\[[^\[\]]*+\](?=[(\[])"
    r"|^ {0,3}\[[^\[\]\n]*+\]: *+(?:https?:|[#<]).*",
    re.MULTILINE,
)
_NOT_SHOWN_HINTS = ("~~", "</", "![", "]:")
_DENIALS = (" not ", " never ", " isnt ", " arent ", " no ", " nao ", " pas ", " nicht ")
_DECORATION = bytes.maketrans(b'-"|', b"   ")
_WORD_JOINERS = "\u200b\u2060\ufeff_"
_SPACES = bytes.maketrans(b"\t\n\r", b"   ")
_NUKTA, _CHANDRABINDU, _ANUSVARA = "\u093c", "\u0901", "\u0902"


def fold(text: str) -> str:
    """Drop accents and invisible characters, and give each letter, digit, dash and space its plain form."""
    return replace_special_characters(text, _folded)


def _without_markup(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(lambda tag: "\n" if (tag[1] or "").lower() in _BREAKING_TAGS else "", text)
    if "[" in text:
        text = _LINK.sub(r"\1", text)
    if ">" in text or "#" in text:
        text = _LINE_MARK.sub("\n", text)
    if "&" in text:
        # Python refuses to read an integer of thousands of digits, and no character has such a number.
        text = fold(re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text))
    for mark in "*_~`\\":
        text = text.replace(mark, "")
    return text


def _symbol_to_space(character: str) -> str:
    return character if unicodedata.category(character)[0] in "LMN" else " "


def _emoji_to_space(character: str) -> str:
    return " " if unicodedata.category(character) == "So" else character


@cache
def _punctuation_to_spaces(keep: str) -> bytes:
    return bytes(
        byte if byte > 127 or chr(byte).isalnum() or chr(byte) in keep else 32 for byte in range(256)
    )


def _plain_devanagari(folded: str) -> str:
    """Even out the two marks that writers of Hindi use or leave out as they like: फ़्रीज़ is फ्रीज, हूँ is हूं."""
    return folded.replace(_NUKTA, "").replace(_CHANDRABINDU, _ANUSVARA)


def words(folded: str, *, keep: str = "") -> str:
    """Folded text as lower-case words with one space between them, and no punctuation but `keep`."""
    text = folded.casefold().replace("'", "")
    if not text.isascii():
        text = replace_special_characters(_plain_devanagari(text), _symbol_to_space)
    return _evenly_spaced(text.encode().translate(_punctuation_to_spaces(keep))).decode()


def _evenly_spaced(text: bytes) -> bytes:
    """Collapse each run of spaces into one. This is much faster than splitting and joining."""
    text = text.translate(_SPACES)
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.strip()


class TextForms:
    """One text in the forms that rules compare. Each form is computed on first use."""

    def __init__(self, text: str) -> None:
        self.raw = text

    @cached_property
    def folded(self) -> str:
        """What a channel that renders no Markdown shows."""
        return fold(self.raw)

    @cached_property
    def rendered(self) -> str:
        """What a channel that renders Markdown and HTML shows."""
        return _without_markup(self.folded)

    @cached_property
    def rendered_words(self) -> str:
        return words(self.rendered)

    @cached_property
    def word_forms(self) -> tuple[str, ...]:
        if self.rendered == self.folded:
            return (self.rendered_words,)
        return tuple(dict.fromkeys((self.rendered_words, words(self.folded))))

    @cached_property
    def pattern_forms(self) -> tuple[bytes, ...]:
        """Folded forms with spacing evened out, and with word joiners read both as nothing and as a space."""
        rendered = self.rendered
        bare = rendered if rendered.isascii() else replace_special_characters(rendered, _emoji_to_space)
        forms = [self.folded.encode(), rendered.encode(), bare.encode().translate(_DECORATION)]
        if any(map(self.raw.__contains__, _WORD_JOINERS)):
            forms.append(_without_markup(fold(re.sub(f"[{_WORD_JOINERS}]", " ", self.raw))).encode())
        return tuple(map(_evenly_spaced, dict.fromkeys(forms)))

    def mentions(self, phrase: "Phrase") -> bool:
        """Whether a reader on at least one kind of channel could see the phrase."""
        return any(map(phrase.is_in, self.word_forms))

    def shows(self, phrase: "Phrase") -> bool:
        """Whether every reader sees the phrase. It does not count if hidden, struck out or negated."""
        visible = self
        if any(map(self.folded.__contains__, _NOT_SHOWN_HINTS)):
            visible = TextForms(_NOT_SHOWN.sub(" ", self.folded))
        seen = visible.rendered_words
        return any(not visible._denies(start) for start, _ in phrase.spans(seen))

    def _denies(self, at: int) -> bool:
        """Whether the words at `at` are negated.

        They are in "not subject to risks", but not in "like it or not. Subject to risks".
        """
        seen = self.rendered_words
        if not f" {seen[max(0, at - 7) : at]}".endswith(_DENIALS):
            return False
        return seen[at : at + 40].partition(" ")[0] in self._denied_words

    @cached_property
    def _denied_words(self) -> frozenset[str]:
        return frozenset(
            re.findall(r"(?:not|never|n't|no|nao|pas|nicht) ++(?=(\w+))", self.rendered.casefold())
        )


def _with_optional_spaces(letters: str) -> str:
    return " ?".join(map(re.escape, letters))


def _singular_or_plural(word: str) -> str:
    """A pattern for an English word in the singular or the plural."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return _with_optional_spaces(word)
    if word.endswith("ies") and len(word) > 4:
        return _with_optional_spaces(word[:-3]) + "(?:ies|ie|y)"
    if word.endswith("y") and word[-2] not in "aeiou":
        return _with_optional_spaces(word[:-1]) + " ?(?:ies|y)"
    if word.endswith(("ses", "xes", "ches", "shes")):
        return _with_optional_spaces(word[:-2]) + "(?:es|e)?"
    if word.endswith("s") and not word.endswith(("ss", "us")) and len(word) > 3:
        return _with_optional_spaces(word[:-1]) + "s?"
    return _with_optional_spaces(word) + ("(?:es)?" if word.endswith(("s", "x", "ch", "sh")) else "s?")


def _hindi_singular_or_plural(word: str) -> str:
    """A pattern for a word in Devanagari, with or without a plural ending: किस्त and किस्तें, धमकी and धमकियां."""
    if word.endswith("ी"):
        return _with_optional_spaces(word[:-1]) + "(?:ियां|ियों|ी)"
    if word.endswith("ा"):
        return _with_optional_spaces(word[:-1]) + "(?:ाएं|ाओं|ों|ा)"
    return _with_optional_spaces(word) + "(?:ों|ें|ओं|एं|्स)?"


def word_pattern(word: str) -> str:
    """A pattern for one of the words that `words` returned, in the singular or the plural."""
    if len(word) >= 3 and _is_devanagari(word[-1]):
        return _hindi_singular_or_plural(word)
    return _singular_or_plural(word)


@lru_cache(maxsize=4096)
def _is_devanagari(character: str) -> bool:
    return not character.isascii() and re2.fullmatch(r"\p{Devanagari}", character) is not None


def is_inside_word(words_: str, at: int) -> bool:
    """Whether the characters on both sides of `at` belong to one word.

    Always false for the scripts that follow Devanagari in Unicode. Many of those are written without spaces,
    or join endings to a word, so a phrase must also match inside a word.
    """
    sides = words_[at - 1 : at + 1]
    return 0 < at < len(words_) and all(" " < each < "\u0900" or _is_devanagari(each) for each in sides)


class Phrase:
    """Matches whole words in order, however they are spaced.

    With `any_number`, each word may be singular or plural.
    """

    def __init__(self, text: str, *, any_number: bool = True) -> None:
        self.text = text
        parts = TextForms(text).rendered_words.split()
        if not parts:
            raise ValueError(f'"{text}" has no letter or digit to look for')
        self._pattern = re.compile(
            " ?".join(map(word_pattern if any_number else _with_optional_spaces, parts))
        )

    def is_in(self, words_: str) -> bool:
        return self._pattern.search(words_) is not None and any(self.spans(words_))

    def spans(self, words_: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match in a text that `words` returned."""
        at = 0
        while found := self._pattern.search(words_, at):
            if not is_inside_word(words_, found.start()) and not is_inside_word(words_, found.end()):
                yield found.span()
            at = found.start() + 1


def scalars_in(data: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in JSON data, with the nearest key above it. Keys are yielded as scalars too."""
    stack = [(key, data)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict):
            for name, item in reversed(value.items()):
                stack += [(str(name), item), ("", str(name))]
        elif isinstance(value, list | tuple):
            stack += [(key, item) for item in reversed(value)]
        elif value is not None:
            yield key, value
