"""Reads all the figures of a text. Each step takes its figures out, so that the next does not see them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date, datetime, tzinfo
from itertools import chain, groupby

from agents_app.engine.languages import base_language
from guardrails_app.engine.figures.common_words import languages_by_word, likely_language
from guardrails_app.engine.figures.dates import take_dates
from guardrails_app.engine.figures.figure import Figure, facts
from guardrails_app.engine.figures.harmless import with_plain_times, without_citations
from guardrails_app.engine.figures.identifiers import find_bank_codes, take_codes, take_digit_groups
from guardrails_app.engine.figures.links import take_links
from guardrails_app.engine.figures.number_words import NumberWords, tables
from guardrails_app.engine.figures.numbers import find_numbers
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.relative_dates import find_relative_dates, patterns_for
from guardrails_app.engine.figures.spelling import WORD, plain
from guardrails_app.engine.figures.vocabulary import BUILT_IN, vocabulary_for
from guardrails_app.engine.text import TextForms

#: The hidden digits of a card or account, which would otherwise be removed as emphasis.
_HIDDEN_DIGITS = re.compile(r"[*\\](?:\\?\*){3,}|[•●·]{2,}")
_FRACTION = re.compile(r"([0-9] ?)?([¼½¾])")
#: Alone, these letters would be taken for French words.
_ENGLISH_CONTRACTION = re.compile(r"'(?:[tsdm]|ve|ll|re)\b")
#: After a short word, a full stop may mark an abbreviation, as in "Rs. 500" and "20. Juli".
_SENTENCE_END = re.compile(r" (?<=[.!?] )(?<=[^ 0-9]{5}. )|\n\n")
_DIGIT = re.compile("[0-9]")


def load_words(languages: Iterable[str]) -> None:
    """Load the word lists, which are otherwise loaded when first used."""
    languages_by_word()
    tables()
    patterns_for(vocabulary_for(languages))


class Reader:
    """Reads the texts of one conversation."""

    def __init__(self, languages: Iterable[str], language: str | None, zone: tzinfo) -> None:
        """`languages` are the workspace's. `language` and `zone` are the conversation's."""
        self.vocabulary = vocabulary_for(languages)
        self.zone = zone
        self._language = base_language(language or "")

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def figures(self, raw: str, today: date | None) -> list[Figure]:
        """The figures in a text that was written `today`."""
        figures: list[Figure] = []
        rest = take_links(raw, figures)
        text = _as_shown(rest)
        sentences = _SENTENCE_END.split(text)
        words = [WORD.findall(_without_contractions(sentence.lower())) for sentence in sentences]
        all_words = list(chain.from_iterable(words))
        passage = self._passage(all_words, today)
        number_words = NumberWords(set(all_words), rest, passage)
        # Most sentences have no figure, and each step skips those by their words.
        for sentence, its_words in zip(sentences, words, strict=True):
            if not self.vocabulary.percent_hints.isdisjoint(its_words):
                sentence = _with_percent_signs(sentence, passage)
            sentence = number_words.with_digits(sentence, its_words)
            if _DIGIT.search(sentence):
                sentence = take_dates(without_citations(sentence, passage), passage, figures)
                sentence = take_codes(with_plain_times(sentence), passage, figures)
                sentence = take_digit_groups(sentence, passage, figures)
                figures += find_numbers(sentence, passage)
            figures += find_relative_dates(sentence, its_words, passage)
        figures += find_bank_codes(text)
        if not passage.is_understood:
            figures += _unread_numerals(text)
        return figures

    def _passage(self, words: list[str], today: date | None) -> Passage:
        language = likely_language(words, self.vocabulary.languages) or self._language
        is_understood = language in ("", *BUILT_IN) and self.vocabulary.is_built_in_script(words)
        is_known = language in self.vocabulary.languages and (is_understood or language not in BUILT_IN)
        return Passage(self.vocabulary, language if is_known else "", today, is_understood)


def _as_shown(raw: str) -> str:
    """What a reader sees, in plain spelling. Hidden digits become `#`, and fractions become decimals."""
    if "*" in raw or not raw.isascii():
        raw = _HIDDEN_DIGITS.sub(" # ", raw)
    if any(map(raw.__contains__, "¼½¾")):
        raw = _FRACTION.sub(_as_decimals, raw)
    return plain(TextForms(raw).rendered)


def _without_contractions(lower: str) -> str:
    return _ENGLISH_CONTRACTION.sub("", lower) if "'" in lower else lower


def _with_percent_signs(text: str, passage: Passage) -> str:
    """Rewrite "per cent" and "pour cent" as a sign, before "cent" is read as money or as a hundred."""
    pieces, done = [], 0
    for found in passage.vocabulary.percent.finditer(text.lower()):
        pieces.append(text[done : found.start()])
        done = found.end()
    return "%".join([*pieces, text[done:]])


def _as_decimals(fraction: re.Match[str]) -> str:
    return (fraction[1] or "0").strip() + str(unicodedata.numeric(fraction[2])).removeprefix("0")


def _unread_numerals(text: str) -> Iterator[Figure]:
    """Numbers in characters that are not digits, such as 五千. Only the same characters support one."""
    for is_numeral, characters in groupby(text, lambda each: each.isnumeric() and not each.isascii()):
        if is_numeral and len(numeral := "".join(characters)) > 1:
            yield Figure(numeral, ("amounts",), facts("spelling", [numeral]), facts("spelling", [numeral]))
