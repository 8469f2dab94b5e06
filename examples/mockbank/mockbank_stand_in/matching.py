"""Chooses the excerpt that has the most of a question's words. Rare words count for more."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import Stemmer

from mockbank_stand_in.chat import has, plain
from mockbank_stand_in.excerpts import Excerpt
from mockbank_stand_in.languages import HINTS, STOP_WORDS, SYNONYMS

#: The share of a question that an excerpt must have to be an answer, and to be offered as the closest.
SURE, CLOSE = 0.8, 0.45
#: How many rows of one table are given, when they fit the question equally.
MOST_ROWS = 4

_WORD = re.compile(r"[\w\u0900-\u0963]+(?:'\w+)?")
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")
_SYNONYMS = {
    word: re.compile(rf"(?<![\w\u0900-\u0963])(?:{others})(?![\w\u0900-\u0963])")
    for word, others in SYNONYMS.items()
}


@dataclass(frozen=True)
class Match:
    #: One excerpt, or some rows of one table.
    excerpts: list[Excerpt]
    #: The share of the question that each has, from 0 to 1.
    share: float


def key_words(text: str) -> list[str]:
    """The words that say what a text is about, with the usual word in place of each of its synonyms."""
    text = plain(_PLACEHOLDER.sub("", text))
    for word, others in _SYNONYMS.items():
        text = others.sub(word, text)
    words = (word.removesuffix("'s").replace("'", "") for word in _WORD.findall(text))
    return list(dict.fromkeys(word for word in words if word not in STOP_WORDS))


def hinted_words(question: str) -> list[str]:
    """Words that the answer probably has: "how much" suggests "fee"."""
    return [word for word, cue in HINTS.items() if has(cue, plain(question))]


def best_match(question: str, excerpts: Sequence[Excerpt], stemmer: str) -> Match | None:
    """Give the excerpts in the order of the search's results, which settles a close choice."""
    stems = {each: _stems(f"{each.headings}\n{each.text}", stemmer) for each in excerpts}
    counts = Counter(stem for own in stems.values() for stem in own)
    # A number that no excerpt has is the customer's own, such as an age.
    asked = {stem for stem in _stems(question, stemmer) if counts[stem] or not stem.isdigit()}
    if not asked or not excerpts:
        return None
    hinted = _stems(" ".join(hinted_words(question)), stemmer)
    weights = {stem: 1 + 1 / math.sqrt(counts[stem] or 1) for stem in sorted(asked)}
    articles = list(dict.fromkeys(each.article for each in excerpts))

    def share_in(*texts: str) -> float:
        found = _stems("\n".join(texts), stemmer)
        return sum(weight for stem, weight in weights.items() if stem in found) / sum(weights.values())

    def share_of_subject(excerpt: Excerpt) -> float:
        subject = _stems(excerpt.subject, stemmer)
        return len(subject & (asked | hinted)) / (len(subject) or 1)

    def score(excerpt: Excerpt) -> float:
        nearest_heading = _stems(excerpt.headings.rpartition("\n")[2], stemmer)
        return (
            6 * share_in(excerpt.headings, excerpt.text)
            + share_in(excerpt.title, excerpt.text)
            + share_in(excerpt.headings, excerpt.subject)
            + share_of_subject(excerpt)
            + bool(nearest_heading and nearest_heading <= asked) / 2
            + bool(hinted & stems[excerpt])
            - articles.index(excerpt.article) / 5
        )

    def fit(row: Excerpt) -> tuple[object, ...]:
        return row.is_row, row.headings, asked & stems[row], asked & _stems(row.subject, stemmer)

    best = max(stems, key=score)
    share = share_in(best.headings, best.text)
    # An excerpt that has some of the question's words only in passing is about something else.
    if share < (CLOSE if share_in(best.headings, best.subject) else SURE):
        return None
    if best.is_row and share_of_subject(best) < 1:
        return Match([row for row in stems if fit(row) == fit(best)][:MOST_ROWS], share)
    return Match([best], share)


@lru_cache(maxsize=2000)
def _stems(text: str, stemmer: str) -> frozenset[str]:
    # Made anew, because a stemmer is not safe to share between threads.
    latin, devanagari = Stemmer.Stemmer(stemmer, 0), Stemmer.Stemmer("hindi", 0)
    return frozenset((latin if word.isascii() else devanagari).stemWord(word) for word in key_words(text))
