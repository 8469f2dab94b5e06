"""Reads a query as terms: its words, and the pairs of words that are side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agents_app.engine.knowledge.search import words
from agents_app.engine.knowledge.search.words import Kind

#: The rest of a query is not read.
MAX_QUERY_CHARS = 2_000
#: Nor is what follows this many terms, which is about 60 different words.
MAX_TERMS = 128
#: This many terms are also tried with a space more or less. That takes most of a query's keys.
_RESPACED_TERMS = 32
#: A word of these lengths may be two words that were typed without the space.
_JOINED_CHARS = range(5, 21)


@dataclass(frozen=True, slots=True)
class Term:
    #: For each language of the index: the keys that stand for the term. A stop word has none.
    keys: tuple[set[int], ...]
    is_pair: bool


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    #: Numbers of terms: the word itself, and the pair that it makes with the next word.
    word: int
    pair: int


class Query:
    """Its own language need not be known: it is read in each language that an article is in."""

    #: The term that no row holds, and the term that is the whole query as a title.
    NOTHING, TITLE = 0, 1

    def __init__(self, text: str, languages: Sequence[str]) -> None:
        text = text[:MAX_QUERY_CHARS]
        self._languages = languages
        self._numbers: dict[tuple[int, ...], int] = {}
        self.terms = [Term(tuple(set() for _ in languages), is_pair=True)]
        self.terms.append(Term(tuple({words.title_key(text)} for _ in languages), is_pair=True))
        self.tokens: list[Token] = []
        tokens = [part for token in words.tokens(text) for part in words.parts(token)]
        for position, token in enumerate(tokens):
            if len(self.terms) >= MAX_TERMS:
                break
            if token[0].isalnum():
                following = "".join(tokens[position + 1 : position + 2])
                word = self._word(token)
                pair = self._pair(token, following) if following[:1].isalnum() else self.NOTHING
                self.tokens.append(Token(token, word, pair))

    def _word(self, token: str) -> int:
        keys = []
        for language in self._languages:
            word = words.word(token, language)
            keys.append([word.key, word.accented_key] if word.kind == Kind.CONTENT else [])
            if keys[-1] and len(token) in _JOINED_CHARS and len(self.terms) < _RESPACED_TERMS:
                keys[-1] += [_pair_key(token[:at], token[at:], language) for at in range(2, len(token) - 1)]
        return self._add(keys, is_pair=False) if any(keys) else self.NOTHING

    def _pair(self, first: str, second: str) -> int:
        pair = self._add([[_pair_key(first, second, language)] for language in self._languages], is_pair=True)
        # An article may write the two as one word: "Ecocard" for "eco card".
        if len(self.terms) < _RESPACED_TERMS and (first + second).isalpha() and not words.is_unspaced(first):
            for term in (pair, self._word(first), self._word(second)):
                for keys, language in zip(self.terms[term].keys, self._languages, strict=True):
                    if all(words.word(each, language).kind == Kind.CONTENT for each in (first, second)):
                        keys.add(words.word(first + second, language).key)
        return pair

    def _add(self, keys: Iterable[list[int]], *, is_pair: bool) -> int:
        """Forms of one word are one term."""
        keys = list(keys)
        number = self._numbers.setdefault(tuple(each[0] if each else 0 for each in keys), len(self.terms))
        if number == len(self.terms):
            self.terms.append(Term(tuple(map(set, keys)), is_pair))
        return number


def _pair_key(first: str, second: str, language: str) -> int:
    return words.pair_key(words.word(first, language).key, words.word(second, language).key)
