"""Finds the words that a reply has copied from an internal text."""

import re
from collections.abc import Iterable, Iterator

from guardrails_app.engine.text import TextForms

#: This many words in a row are a copy. Fewer are often the same by chance.
RUN_WORDS = 8
#: A whole sentence is a copy if it has at least this many.
SENTENCE_WORDS = 5

#: A character of a script that puts no spaces between words. Two of them count as one word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。！？।]")
_LIST_NUMBER = re.compile(r"^[ \t]*+[0-9]{1,3}[.)][ \t]", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}#.*", re.MULTILINE)


def copied_words(reply: str, internal: str, public: Iterable[str]) -> str:
    """Some words that `reply` shares with `internal` and with no `public` text. Empty if there are none."""
    written = " | ".join(map(_padded, TextForms(_LIST_NUMBER.sub("", reply)).word_forms))
    written_words = set(written.split())
    copies = (run for run in _runs(internal) if written_words.issuperset(run))
    shared = [phrase for run in copies if (phrase := f" {' '.join(run)} ") in written]
    allowed = " | ".join(_padded(_words(text)) for text in public) if shared else ""
    return next((phrase.strip() for phrase in shared if phrase not in allowed), "")


def _runs(text: str) -> Iterator[list[str]]:
    scale = 2 if len(_UNSPACED.findall(text)) * 3 > len(text) else 1
    words = _padded(_words(text)).split()
    length = RUN_WORDS * scale
    yield from (words[start : start + length] for start in range(len(words) - length + 1))
    # A heading names a subject, which a reply may well name in the same words.
    for sentence in _SENTENCE_END.split(_HEADING.sub("", text)):
        if SENTENCE_WORDS * scale <= len(words := _padded(_words(sentence)).split()) < length:
            yield words


def _words(text: str) -> str:
    """Numbering a list in another way does not make it another text."""
    return TextForms(_LIST_NUMBER.sub("", text)).rendered_words


def _padded(words: str) -> str:
    """With one space around every word, so that a search for a phrase finds only whole words."""
    separated = _UNSPACED.sub(r" \g<0> ", words)
    return f" {' '.join(separated.split())} "
