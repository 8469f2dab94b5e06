"""What is known about a text while its figures are read."""

from dataclasses import dataclass
from datetime import date
from functools import cache

from babel.numbers import get_decimal_symbol

from guardrails_app.engine.figures.common_words import languages_by_word
from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.vocabulary import Vocabulary

_decimal_mark = cache(get_decimal_symbol)


@dataclass(frozen=True, slots=True)
class Passage:
    vocabulary: Vocabulary
    #: The text's likely language. Empty if it could not be told.
    language: str
    #: The day on which it was written, where the customer is. None for instructions, which hold on any day.
    today: date | None
    #: False if its language or its script is not a built-in one, so that we cannot tell what a number counts.
    is_understood: bool

    @property
    def decimal_mark(self) -> str:
        return _decimal_mark(self.language) if self.language else ""

    def is_common(self, word: str) -> bool:
        """Whether this is a word such as "the" or "and" in the text's language."""
        return self.language in languages_by_word().get(word, ())

    def is_false_friend(self, word: str, languages: set[str]) -> bool:
        """Whether a word of `languages` is a different, common word in this text, as "hier" is in German."""
        return self.language not in languages and self.is_common(word)

    def currency(self, token: str) -> Codes | None:
        """As `Currencies.named_by`, but "ALL" and "real" are words in English."""
        is_word = self.language == "en" and token.lower() in self.vocabulary.english_words
        return None if is_word else self.vocabulary.currencies.named_by(token)

    def is_own_word(self, phrase: str) -> bool:
        """Whether a day's name or a relative date means that here. In English, "Domingo" is a name."""
        languages = self.vocabulary.languages_of.get(phrase, {self.language})
        return "en" in languages if self.language == "en" else not self.is_false_friend(phrase, languages)

    def month(self, word: str) -> int | None:
        word = word.lower()
        # In English, "out" and "set" are not the Portuguese abbreviations.
        is_foreign = (
            len(word) <= 3
            and self.language == "en"
            and "en" not in self.vocabulary.languages_of.get(word, ())
        )
        return None if is_foreign else self.vocabulary.months.get(word)
