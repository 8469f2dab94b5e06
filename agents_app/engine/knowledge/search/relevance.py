"""Decides whether the best matches answer the query at all, or only share a word with it.

`python -m benchmarks.knowledge` counts how often it is wrong.
"""

import math
from enum import IntEnum

import numpy as np

from agents_app.engine.knowledge.search import words
from agents_app.engine.knowledge.search.index import Matches, Scores
from agents_app.engine.knowledge.search.query import Query, Token

#: How much a word says about a query's subject.
_WORD, _BANK_WORD, _NUMBER, _CHARACTER = 1.0, 0.15, 0.4, 0.4
#: The most that a word says which no passage has.
_UNKNOWN_WORD = 2.5
#: How far a passage is about a word, by the word's weighted count: absent, once in the text, and so on.
_STRENGTH = (0.0, 0.7, 1.0, 1.2)
#: What two words add by being side by side in the passage too.
_PAIR = 0.3
#: A passage must account for this share of a one-word query. The share falls with the query's square root.
_NEEDED = 0.6
#: Below this multiple of what is needed, a query that has an unknown word is in doubt.
_SURE = 1.5
#: The share of the needed nearness that settles such a doubt.
_NEAR_IN_DOUBT = 0.7
#: With fewer passages, none may be unrelated to the query, so a low nearness shows nothing.
_FEW_PASSAGES = 20


class Evidence(IntEnum):
    """What the words that a passage shares with the query show."""

    NONE = 0
    DOUBTFUL = 1
    SURE = 2


def is_answered(evidence: Evidence, nearness: Scores) -> bool:
    """`nearness` is of the passages in scope that are embedded, which may be none."""
    if not len(nearness) or evidence == Evidence.SURE:
        return evidence != Evidence.NONE
    # The more passages there are, the nearer one of them comes to any query by chance.
    needed = min(0.25 + 0.06 * math.log10(len(nearness)), 0.45)
    if evidence == Evidence.DOUBTFUL:
        return len(nearness) < _FEW_PASSAGES or float(nearness.max()) >= _NEAR_IN_DOUBT * needed
    return float(nearness.max()) >= needed


def evidence_of(matches: Matches, passage: int, language: str) -> Evidence:
    """`language` is the one in which the passage's article is read."""
    counts = matches.counts[:, passage].tolist()
    if counts[Query.TITLE] and matches.query.tokens:
        return Evidence.SURE
    strengths = [_STRENGTH[min(count, len(_STRENGTH) - 1)] for count in counts]
    asked = found = 0.0
    has_unknown_word = False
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
            has_unknown_word |= weight > _WORD
            found += weight * strength
        seen |= {identity, token.pair}
        pair_before = token.pair
    # A query of only stop words may hold a name, such as "Just For You". Half of its pairs must then match.
    needed = _NEEDED * min(asked, math.sqrt(asked)) or _PAIR * (len(matches.query.tokens) - 1) / 2
    if not found or found < needed:
        return Evidence.NONE
    return Evidence.DOUBTFUL if has_unknown_word and found < _SURE * needed else Evidence.SURE


def _weight(token: Token, matches: Matches, language: str) -> float:
    if words.is_vague(token.text, language):
        return 0.0
    if words.is_bank_word(token.text, language):
        return _BANK_WORD
    if words.is_unspaced(token.text):
        return _CHARACTER
    if token.text[0].isdecimal():
        return _NUMBER
    if matches.weights[token.word]:
        return _WORD
    # The more passages lack a word, the more it suggests another subject.
    return min(max(0.8 * math.log10(matches.passages_in_scope), _WORD), _UNKNOWN_WORD)


def nearness_of(cosines: Scores) -> Scores:
    """0 for a passage that is as far from the query as the farthest twentieth, and 1 for the query itself.

    Unrelated texts have a cosine near 0 in one model and near 0.7 in another, so no fixed cosine would do.
    """
    unrelated = float(np.partition(cosines, len(cosines) // 20)[len(cosines) // 20])
    return (cosines - unrelated) / max(1 - unrelated, 0.01)
