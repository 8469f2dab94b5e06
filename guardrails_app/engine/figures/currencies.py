"""The codes, signs and names of currencies, from Unicode's CLDR."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from guardrails_app.engine.figures.spelling import WORD, plain_word

Codes = frozenset[str]


class Currencies:
    def __init__(
        self, locales: Sequence[Locale], other_names: Mapping[str, list[str]], ignored: Collection[str]
    ) -> None:
        #: The ISO codes of the currencies that are in use.
        self.codes = frozenset(
            code
            for country in get_global("territory_currencies")
            for code in get_territory_currencies(country)
        )
        by_word: dict[str, set[str]] = defaultdict(set)
        nouns: set[str] = set()
        for locale in locales:
            # "Canadian dollar" has its noun last, and "dólar canadiense" has it first.
            first_words = {next(_names(code, locale))[0] for code in ("CAD", "AUD")}
            noun_at = 0 if len(first_words) == 1 else -1
            for code in self.codes:
                for name in _names(code, locale):
                    nouns.add(name[noun_at])
                    for word in name:
                        by_word[word].add(code)
                sign = plain_word(locale.currency_symbols.get(code, code))
                if any(unicodedata.category(character) == "Sc" for character in sign):
                    # A currency with a sign is well known, so its code is read in lower case too.
                    for written in (sign, code.lower()):
                        nouns.add(written)
                        by_word[written].add(code)
        for english, names in other_names.items():
            for written in map(plain_word, names):
                nouns.add(written)
                by_word[written] |= by_word[english]
        self._by_word = {word: frozenset(codes) for word, codes in by_word.items()}
        self._nouns = nouns - set(ignored)

    def named_by(self, token: str) -> Codes | None:
        """The currencies that a code, sign or noun may mean. None if it is none of these."""
        if token in self.codes:
            return frozenset({token})
        if (lower := token.lower()) in self._nouns:
            return self._by_word[lower]
        signs = [character for character in token if unicodedata.category(character) == "Sc"]
        return self._by_word.get(signs[0], frozenset()) if signs else None

    def narrowed(self, codes: Codes, word: str) -> Codes:
        """`codes`, or those of them that `word` picks out, as "Canadian" or "CAD" does among dollars."""
        picked = self.codes & {word, f"{word}D"} or self._by_word.get(word.lower(), frozenset())  # "$ CA"
        is_name = len(word) > 2 or word.isupper()  # "US", but not "de"
        return (codes.intersection(picked) if is_name else None) or codes

    def is_adjective_for(self, codes: Codes, word: str) -> bool:
        return not codes.isdisjoint(self._by_word.get(word.lower(), ()))


def _names(code: str, locale: Locale) -> Iterator[list[str]]:
    """The words of a currency's name, in the singular and in the plural."""
    for name in {get_currency_name(code, count, locale): None for count in (None, 1, 2)}:
        words = WORD.findall(plain_word(name.partition("(")[0]))
        if words and name != code:
            yield words
