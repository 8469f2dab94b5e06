"""Decides whether a passage's words answer the query at all, or it only shares a word with it.

`python -m benchmarks.knowledge` counts how often it is wrong.
"""

import math

from agents_app.engine.knowledge.search import words
from agents_app.engine.knowledge.search.index import Matches
from agents_app.engine.knowledge.search.query import Query, Token

#: How much a word says about a query's subject.
_WORD, _BANK_WORD, _NUMBER, _CHARACTER = 1.0, 0.15, 0.4, 0.4
#: The least and the most that a word says which no passage has.
_UNKNOWN_WORD = (0.17, 2.5)
#: Only this many of the words that a passage lacks count against it. The rest are the customer's story.
_LACKED = 2
#: How far a passage is about a word, by the word's weighted count: absent, once in the text, and so on.
_STRENGTH = (0.0, 0.7, 1.0, 1.2)
#: What two words add by being side by side in the passage too.
_PAIR = 0.3
#: A passage must account for this share of a one-word query. The share falls with the query's square root.
_NEEDED = 0.6


def is_relevant(matches: Matches, passage: int, language: str) -> bool:
    """`language` is the one in which the passage's article is read."""
    counts = matches.counts[:, passage].tolist()
    if counts[Query.TITLE] and matches.query.tokens:
        return True
    strengths = [_STRENGTH[min(count, len(_STRENGTH) - 1)] for count in counts]
    held = found = 0.0
    lacked: list[float] = []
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
            if strength:
                held += weight
                found += weight * strength
            else:
                lacked.append(weight)
        seen |= {identity, token.pair}
        pair_before = token.pair
    asked = held + sum(sorted(lacked)[-_LACKED:])
    # A query of only stop words may hold a name, such as "Just For You". Half of its pairs must then match.
    needed = _NEEDED * min(asked, math.sqrt(asked)) or _PAIR * (len(matches.query.tokens) - 1) / 2
    return found > 0 and found >= needed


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
    least, most = _UNKNOWN_WORD
    if token.text.istitle() and token is not matches.query.tokens[0]:
        most = _WORD  # It is probably a person or a place, and not the subject.
    # A few passages lack most words. The more passages lack one, the more it suggests another subject.
    return min(max(1.5 * math.log10(matches.passages_in_scope / 10), least), most)
