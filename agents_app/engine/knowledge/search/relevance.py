"""Decides whether the best matches answer the query at all, or only share a word with it.

`python -m benchmarks.knowledge` counts how often it is wrong.
"""

import math

import numpy as np

from agents_app.engine.knowledge.search import words
from agents_app.engine.knowledge.search.index import Matches, Scores
from agents_app.engine.knowledge.search.query import Query, Token

#: How much a word says about a query's subject. One that no article has suggests another subject.
_WORD, _UNKNOWN, _BANK_WORD, _NUMBER, _CHARACTER = 1.0, 1.5, 0.15, 0.4, 0.4
#: How far a passage is about a word, by the word's weighted count: absent, once in the text, and so on.
_STRENGTH = (0.0, 0.7, 1.0, 1.2)
#: What two words add by being side by side in the passage too.
_PAIR = 0.3
#: A passage must account for this share of a one-word query. The share falls with the query's square root.
_NEEDED = 0.6


def shares_enough_words(matches: Matches, passage: int, language: str) -> bool:
    """`language` is the one in which the passage's article is read."""
    counts = matches.counts[:, passage].tolist()
    if counts[Query.TITLE]:
        return True
    strengths = [_STRENGTH[min(count, len(_STRENGTH) - 1)] for count in counts]
    asked = found = 0.0
    seen: set[object] = set()
    pair_before = Query.NOTHING
    for token in matches.query.tokens:
        weight, strength = _weight(token, matches, language), strengths[token.word]
        if words.is_unspaced(token.text):
            # One character is part of many words, so it counts little unless a neighbour matches too.
            strength = max(strengths[pair_before], strengths[token.pair], strength / 3)
        elif strengths[token.pair] and token.pair not in seen:
            found += _PAIR
        if (identity := token.word or (pair_before, token.pair)) not in seen:
            asked += weight
            found += weight * strength
        seen |= {identity, token.pair}
        pair_before = token.pair
    return found > 0 and found >= _NEEDED * min(asked, math.sqrt(asked))


def _weight(token: Token, matches: Matches, language: str) -> float:
    if words.is_vague(token.text, language):
        return 0.0
    if words.is_bank_word(token.text, language):
        return _BANK_WORD
    if words.is_unspaced(token.text):
        return _CHARACTER
    if token.text[0].isdecimal():
        return _NUMBER
    return _WORD if matches.is_known[token.word] else _UNKNOWN


def nearness(cosines: Scores) -> Scores:
    """0 for a passage that is as far from the query as the farthest twentieth, and 1 for the query itself.

    Unrelated texts have a cosine near 0 in one model and near 0.7 in another, so no fixed cosine would do.
    """
    unrelated = float(np.partition(cosines, len(cosines) // 20)[len(cosines) // 20])
    return (cosines - unrelated) / max(1 - unrelated, 0.01)


def nearness_needed(passages: int) -> float:
    """The more passages there are, the nearer one of them comes to any query by chance."""
    return min(0.25 + 0.06 * math.log10(max(passages, 1)), 0.45)
