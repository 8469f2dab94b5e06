"""Takes what may be personal out of a question, so that it can be the first title of an article.

A title travels in a URL and may be released for good, so it holds only words known not to be personal.
"""

import re
import textwrap
from collections.abc import Container, Sequence

MAX_TITLE_CHARS = 100
#: A placeholder, a marker such as `[card removed]`, or a word with a digit or a sign of an address.
_VALUE = re.compile(r"\[[^\[\]]{1,40}\]|(?<!\S)[^\s\d@_/\\]*+[\d@_/\\]\S*|(?<!\S)\w+\.\w\S*")


def without_values(text: str) -> str:
    return _VALUE.sub(" ", text)


def title_from(questions: Sequence[tuple[str, Sequence[str]]], shared_words: Container[str]) -> str:
    """The first question whose every word is shared. If there is none, the shared words of the first.

    Each question comes with its words, less the stop words. `shared_words` are in lower case.
    """
    for text, words in questions:
        is_shared = bool(words) and all(word.casefold() in shared_words for word in words)
        if is_shared and len(text) <= MAX_TITLE_CHARS and without_values(text) == text:
            return _capitalised(text.rstrip(" ."))
    kept = dict.fromkeys(word for word in questions[0][1] if word.casefold() in shared_words)
    return _capitalised(textwrap.shorten(" ".join(kept), MAX_TITLE_CHARS, placeholder=""))


def _capitalised(title: str) -> str:
    return title[:1].upper() + title[1:]
