"""Decides whether the best matches answer the query at all, or only share a word with it."""

import math

import numpy as np

from agents_app.engine.knowledge.search import words
from agents_app.engine.knowledge.search.index import Matches, Scores
from agents_app.engine.knowledge.search.query import Query, Token
from agents_app.engine.knowledge.search.words import Kind

#: How much a word says about a query's subject, where a word that no article has says 1.
_COMMON, _GENERAL, _NUMBER, _CHARACTER = 0.6, 0.15, 0.4, 0.4
#: How far a passage is about a word, by the word's weighted count: absent, once in the text, and so on.
_STRENGTH = (0.0, 0.7, 1.0, 1.2)
#: What two words add by being side by side in the passage too.
_PAIR = 0.3
#: A passage must account for this share of a one-word query. The share falls with the query's square root.
_NEEDED = 0.55
#: How far a passage's cosine must be from that of unrelated passages towards 1.
NEAR, FAIRLY_NEAR = 0.4, 0.25


def coverage(matches: Matches, passage: int, language: str) -> float:
    """How much of the query the passage accounts for. From 1 up, it is relevant."""
    counts = matches.counts[:, passage].tolist()
    if counts[Query.TITLE]:
        return math.inf
    strengths = [_STRENGTH[min(count, len(_STRENGTH) - 1)] for count in counts]
    asked = found = 0.0
    seen: set[object] = set()
    pair_before = Query.NOTHING
    for token in matches.query.tokens:
        weight, strength = _weight(token, matches, language), strengths[token.word]
        if words.is_unspaced(token.text):
            # One character is shared by many words, so it counts as far as its neighbours match too.
            strength = max(strengths[pair_before], strengths[token.pair], strength / 3)
        elif strengths[token.pair] and token.pair not in seen:
            found += _PAIR
        if (identity := token.word or (pair_before, token.pair)) not in seen:
            asked += weight
            found += weight * strength
        seen |= {identity, token.pair}
        pair_before = token.pair
    return found / (_NEEDED * min(asked, math.sqrt(asked))) if asked else found / _PAIR


def _weight(token: Token, matches: Matches, language: str) -> float:
    if words.word(token.text, language).kind == Kind.STOP:
        return 0.0
    if words.is_general(token.text, language):
        return _GENERAL
    if words.is_unspaced(token.text):
        return _CHARACTER
    if token.text[0].isdecimal():
        return _NUMBER
    return _COMMON + (1 - _COMMON) * float(matches.rarity[token.word])


def nearness(cosines: Scores) -> Scores:
    """0 for a passage that is as far from the query as the farthest twentieth, and 1 for the query itself.

    Unrelated texts have a cosine near 0 in one model and near 0.7 in another, so no fixed cosine would do.
    """
    unrelated = float(np.partition(cosines, len(cosines) // 20)[len(cosines) // 20])
    return (cosines - unrelated) / max(1 - unrelated, 0.01)
