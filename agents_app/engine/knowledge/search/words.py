"""Reads a text as words, and gives each word the keys under which the index holds it.

A key is a 64-bit hash, so that releases share no vocabulary that would grow. It is valid in one process.
"""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from agents_app.engine.knowledge.search.stop_words import IRREGULAR_FORMS, bank_words, stop_words, vague_words
from agents_app.engine.languages import base_language
from agents_app.engine.languages.vocabulary import LATIN, ROMANISED_HINDI, script_of, vocabulary

_MARKS = "".join(char for char in map(chr, range(0x300, 0x10000)) if unicodedata.category(char)[0] == "M")
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u3096"
#: Thai, Lao, Burmese, Khmer, katakana and hiragana have no spaces, and Korean joins particles to words.
_SYLLABIC = (
    f"\u0e01-\u0e30\u0e32\u0e33\u0e40-\u0e46\u0e81-\u0ec6\u1000-\u103f\u1780-\u17b3"
    f"\u30a1-\u30fa\u30fc\uac00-\ud7a3{_HIRAGANA}"
)
_LETTER = rf"[^\W\d_{_HAN}{_SYLLABIC}]"
_TOKEN = re.compile(
    rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+|\d++(?:[.,]\d++)*+|[{_HAN}{_SYLLABIC}][{_MARKS}]*+|[\n.,;:!?|।。、]"
)
_IS_HAN, _IS_HIRAGANA, _IS_SYLLABIC = (re.compile(f"[{each}]").match for each in (_HAN, _HIRAGANA, _SYLLABIC))
#: A link's address, and characters that take no space, such as the soft hyphen.
_UNSEEN = re.compile(r"\]\([^()\s]{0,2000}+\)|<br ?/?>|[\u00ad\u200b-\u200f\u2060\ufeff\u0640]")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\u00a0\u202f'’](?=\d{3}(?!\d))")
_DECIMALS = re.compile(r"[.,](\d{1,2}|\d{4,})$|(?<=^0)[.,](\d+)$")
_CAPITAL_INSIDE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
#: Marks that people often leave out: accents, the vowels of Hebrew and Arabic, and Hindi's nukta.
_OPTIONAL = [*range(0x300, 0x370), *range(0x591, 0x5C8), *range(0x64B, 0x660), 0x93C]
_PLAIN = {
    **dict.fromkeys(_OPTIONAL),
    **str.maketrans("øłđıँ", "oldiं"),
    **str.maketrans({"æ": "ae", "œ": "oe"}),
}
#: The Hindi stemmer cuts some forms of "account" and "lose" to the same one letter, and parts the others.
_STEMS = {
    **dict.fromkeys(["खाता", "खाते"], "खात"),
    **dict.fromkeys(["खो", "खोया", "खोये", "खोना", "खोने"], "खो"),
}
#: A longer word is cut, so that no cache holds a long text.
_WORD_CHARS = 60
#: How much of an article is read to tell its language.
_SAMPLE_CHARS = 600
#: The languages that can be told with no hint, by Zolva's own stop words or by their script.
_RECOGNISED = {
    **dict.fromkeys(["en", "es", "pt", "fr", "de"], LATIN),
    "hi": "DEVANAGARI",
    "ru": "CYRILLIC",
    "ar": "ARABIC",
}
#: A text is in a language if one in this many of its different words shows that.
_USUAL_WORDS_PER_SIGN = 5
_KEY_MASK = 2**64 - 1
#: Odd, so that multiplying by it loses nothing.
PAIR_FACTOR = 0x9E3779B97F4A7C15


class Kind(IntEnum):
    #: Punctuation or a line's end. No pair of words spans it.
    BREAK = 0
    STOP = 1
    #: A character that means nothing alone, in a script without spaces. Only pairs of them are indexed.
    SYLLABLE = 2
    CONTENT = 3


class Word(NamedTuple):
    kind: Kind
    #: The stem of the word without its accents, so that it is the same whether or not they were typed.
    key: int
    #: The stem of the word as written, which relates more of its forms. Often it is `key`.
    accented_key: int
    is_capitalised: bool


def tokens(text: str) -> list[str]:
    """Words, numbers, single characters of scripts that have no spaces, and punctuation."""
    text = _UNSEEN.sub(lambda match: " " if len(match[0]) > 1 else "", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _SPACED_THOUSANDS.sub("", text))
    return _TOKEN.findall(text)


def parts(token: str) -> list[str]:
    """`Eco` and `Card` for `EcoCard`."""
    return _CAPITAL_INSIDE.split(token)


def word(token: str, language: str) -> Word:
    """`language` is a `written_form`."""
    return _word(token[:_WORD_CHARS], language)


def pair_key(first: int, second: int) -> int:
    """The key of two words that are side by side."""
    return (first * PAIR_FACTOR + second) & _KEY_MASK


def title_key(text: str) -> int:
    """The key of a whole title, by which even one that is made of stop words is found."""
    return _key("title " + " ".join(_plain(token.casefold()) for token in tokens(text) if token[0].isalnum()))


def is_unspaced(token: str) -> bool:
    return bool(_IS_HAN(token) or _IS_SYLLABIC(token))


def is_vague(token: str, language: str) -> bool:
    """Whether it says nothing of a query's subject. Japanese writes its grammar in hiragana."""
    read = word(token, language)
    return read.kind == Kind.STOP or read.key in _keys_of(vague_words, language) or bool(_IS_HIRAGANA(token))


def is_bank_word(token: str, language: str) -> bool:
    return word(token, language).key in _keys_of(bank_words, language)


def likeliest_language(text: str, languages: Sequence[str]) -> str:
    """One of `languages`, unless the text is plainly in one of `_RECOGNISED`.

    A wrong guess costs only stemming: a query is read in the same language as each article.
    """
    sample = {token for token in tokens(text[:_SAMPLE_CHARS].casefold()) if token[0].isalpha()}
    plain = set(map(_plain, sample))
    scripts = [script_of(token) for token in sample if not token.isascii()]

    def signs(language: str) -> int:
        if own_scripts := _scripts(language) - {LATIN}:
            return sum(map(scripts.count, own_scripts))
        return len(_stop_words(language) & plain)

    expected = max(languages, key=signs)
    if signs(expected) * _USUAL_WORDS_PER_SIGN >= len(sample):
        return expected
    other = max(_RECOGNISED, key=signs)
    return other if signs(other) >= 2 * signs(expected) + 3 else expected


@lru_cache(maxsize=10_000)
def _word(token: str, language: str) -> Word:
    if not token[0].isalnum():
        return Word(Kind.BREAK, 0, 0, False)
    if token[0].isdecimal():
        key = _key(_number(token))
        return Word(Kind.CONTENT, key, key, False)
    if _IS_SYLLABIC(token):
        return Word(Kind.SYLLABLE, _key(token), _key(token), False)
    written = token.casefold()
    plain = _plain(written)
    if plain.isascii() and _mixes_in_english(language):
        language = ROMANISED_HINDI if plain in _stop_words(language) else "en"
    kind = Kind.STOP if plain in _stop_words(language) else Kind.CONTENT
    key = _key(_plain(_stem(plain, language)))
    accented_key = key if plain == written else _key(_plain(_stem(written, language)))
    return Word(kind, key, accented_key, token[0].isupper())


def _key(text: str) -> int:
    return hash(text) & _KEY_MASK


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).translate(_PLAIN))


def _number(token: str) -> str:
    """The same for `1,500.00`, `1.500` and `१५००`."""
    token = "".join(str(unicodedata.decimal(char, char)) for char in token)
    decimals = _DECIMALS.search(token)
    whole = re.sub(r"\D", "", token[: decimals.start()] if decimals else token)
    fraction = decimals[0][1:].rstrip("0") if decimals else ""
    return f"{whole}.{fraction}" if fraction else whole


class _Stemmers(threading.local):
    """A stemmer is not safe to share between threads."""

    def __init__(self) -> None:
        self.by_language: dict[str, Stemmer.Stemmer | None] = {}


_stemmers = _Stemmers()


def _stem(text: str, language: str) -> str:
    if language not in _stemmers.by_language:
        code = base_language(language)
        try:
            _stemmers.by_language[language] = Stemmer.Stemmer("no" if code in ("nb", "nn") else code, 0)
        except KeyError:
            _stemmers.by_language[language] = None
    stemmer = _stemmers.by_language[language]
    if language == "en":
        text = IRREGULAR_FORMS.get(text, text)
    return _STEMS.get(text) or (stemmer and stemmer.stemWord(text)) or text


def _scripts(language: str) -> frozenset[str]:
    """Loading the vocabularies of all of `_RECOGNISED` would take 17 MB."""
    return frozenset([_RECOGNISED[language]]) if language in _RECOGNISED else vocabulary(language).scripts


@lru_cache(maxsize=256)
def _mixes_in_english(language: str) -> bool:
    """Whether a word in Latin letters, in a text of this language, is likely to be English."""
    scripts = _scripts(language)
    return language == ROMANISED_HINDI or bool(scripts and LATIN not in scripts)


@lru_cache(maxsize=256)
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(_plain(each.casefold()) for each in stop_words(language))


@lru_cache(maxsize=256)
def _keys_of(listed: Callable[[str], list[str]], language: str) -> frozenset[int]:
    english = listed("en") if _mixes_in_english(language) else []
    return frozenset(word(each, language).key for each in (*listed(language), *english))
