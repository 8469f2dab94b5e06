"""Puts the passages in order, by keywords alone or together with embeddings."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.knowledge.search import relevance
from agents_app.engine.knowledge.search.index import KeywordIndex, Matches, Scores
from agents_app.engine.knowledge.search.segments import Mask
from agents_app.engine.languages.vocabulary import written_form

#: The share of a hybrid score that comes from the embeddings.
MEANING_WEIGHT = 0.7
#: Multiplies the score of an article in the reader's language. Translations never score exactly alike.
LANGUAGE_FACTOR = 1.2
#: A passage that shares no word with the query is ranked only if it is at least this near.
_FAIRLY_NEAR = 0.25
#: How many of the best articles are asked whether they are relevant. `top` has no effect on that.
_JUDGED = 10


def rank(
    index: KeywordIndex, query: str, scope: Scope, cosines: Scores | None, top: int, language: str | None
) -> list[Passage]:
    """`cosines` has one value for each passage, and exactly 0 for a passage that is not embedded."""
    included = index.in_scope(scope)
    if top < 1 or not included.any():
        return []
    matches = index.match(query, included)
    passages = _scaled(matches.passages)
    articles = _scaled(_scaled(matches.articles) + _best_of_each(index, passages))
    evidence, in_scope = _evidence(index, matches, articles), None
    if cosines is not None and (embedded := included[index.article_of] & (cosines != 0)).any():
        nearness = np.zeros_like(passages)
        nearness[embedded] = in_scope = relevance.nearness_of(cosines[embedded])
        articles = _fused(articles, _best_of_each(index, nearness), _best_of_each(index, embedded))
        passages = _fused(passages, nearness, embedded)
    if not relevance.is_answered(evidence, in_scope):
        return []
    if language and written_form(language) in index.languages:
        articles[index.language_of == index.languages.index(written_form(language))] *= LANGUAGE_FACTOR
    best = [_passages_of(index, article, passages, top) for article in _best(articles, top)]
    return [index.passage(number) for number in islice(_in_turns(best), top)]


def _scaled(scores: Scores) -> Scores:
    """The best becomes 1, so that scores of different kinds can be added."""
    return scores / max(float(scores.max()), 1e-9)


def _fused(keywords: Scores, nearness: Scores, embedded: Mask) -> Scores:
    """What is not embedded, such as a `staff` article, keeps its score by keywords."""
    fused = (1 - MEANING_WEIGHT) * keywords + MEANING_WEIGHT * _scaled(nearness.clip(min=0))
    is_candidate = (keywords > 0) | (nearness >= _FAIRLY_NEAR)
    return np.where(embedded, fused * is_candidate, keywords).astype(np.float32)


def _best_of_each(index: KeywordIndex, of_passages: NDArray[Any]) -> NDArray[Any]:
    return np.maximum.reduceat(of_passages, index.first_passage[:-1])


def _best(scores: Scores, count: int) -> list[int]:
    """The positions of the highest scores above 0. Of equal ones, the earlier comes first."""
    lowest = np.partition(scores, -count)[-count] if count < len(scores) else 0
    places = np.flatnonzero((scores >= lowest) & (scores > 0))
    return [int(each) for each in places[np.argsort(-scores[places], kind="stable")[:count]]]


def _passages_of(index: KeywordIndex, article: int, scores: Scores, count: int) -> list[int]:
    first, last = index.first_passage[article : article + 2].tolist()
    return [first + each for each in _best(scores[first:last], count)]


def _evidence(index: KeywordIndex, matches: Matches, articles: Scores) -> relevance.Evidence:
    of_each = (
        relevance.evidence_of(matches, passage, index.languages[index.language_of[article]])
        for article in _best(articles, _JUDGED)
        for passage in _passages_of(index, article, matches.passages, 1)
    )
    best = relevance.Evidence.NONE
    for each in of_each:
        if (best := max(best, each)) == relevance.Evidence.SURE:
            break
    return best


def _in_turns(articles: list[list[int]]) -> Iterator[int]:
    """Each article's best passage, then each one's second, and so on."""
    return (each for each in chain.from_iterable(zip_longest(*articles)) if each is not None)
