"""Finds the words that a reply has copied from an internal article."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from agents_app.engine.knowledge.retrieved import RetrievedPassage
from guardrails_app.engine.text import TextForms

#: This many words in a row are a copy. Fewer are often the same by chance.
RUN_WORDS = 8
#: A whole sentence or title is a copy if it has at least this many.
SENTENCE_WORDS = 5

#: A character of a script that puts no spaces between words. Two of them count as one word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。！？।]")
_LIST_NUMBER = re.compile(r"^[ \t]*+[0-9]{1,3}[.)][ \t]", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}#.*", re.MULTILINE)

Words = tuple[str, ...]


class CopyFinder:
    """Reads a reply once, so that the time for each passage depends only on the passage's length."""

    def __init__(self, reply: str, public: Iterable[str]) -> None:
        """Words that are in a `public` text are no copy."""
        self._written = _Phrases(TextForms(_LIST_NUMBER.sub("", reply)).word_forms)
        self._public_texts = public

    def copied_from(self, internal: RetrievedPassage) -> str:
        """Some of its words, its title or its file's name, if the reply has them. Otherwise empty."""
        copies = (run for run in _runs(internal) if run in self._written and run not in self._public)
        return " ".join(next(copies, ()))

    @cached_property
    def _public(self) -> "_Phrases":
        return _Phrases(map(_rendered, self._public_texts))


class _Phrases:
    """Says whether any of some texts has a phrase."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [_split(text) for text in texts]
        self._by_length: dict[int, set[Words]] = {}

    def __contains__(self, phrase: Words) -> bool:
        length = len(phrase)
        if length not in self._by_length:
            self._by_length[length] = {run for words in self._texts for run in _runs_of(length, words)}
        return phrase in self._by_length[length]


def _runs(passage: RetrievedPassage) -> Iterator[Words]:
    text = passage.text
    scale = 2 if len(_UNSPACED.findall(text)) * 3 > len(text) else 1
    length = RUN_WORDS * scale
    yield from _runs_of(length, _words(text))
    # A heading or a short title names a subject, which a reply may well name in the same words.
    for sentence in _SENTENCE_END.split(_HEADING.sub("", text)):
        if SENTENCE_WORDS * scale <= len(words := _words(sentence)) < length:
            yield words
    if len(title := _words(passage.title)) >= SENTENCE_WORDS * scale:
        yield from _runs_of(min(length, len(title)), title)
    yield _words(posixpath.basename(passage.article))[-length:]


def _runs_of(length: int, words: Words) -> Iterator[Words]:
    return (words[start : start + length] for start in range(len(words) - length + 1))


def _words(text: str) -> Words:
    return _split(_rendered(text))


def _rendered(text: str) -> str:
    """Numbering a list in another way does not make it another text."""
    return TextForms(_LIST_NUMBER.sub("", text)).rendered_words


def _split(words: str) -> Words:
    return tuple(_UNSPACED.sub(r" \g<0> ", words).split())
