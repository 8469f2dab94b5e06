"""Puts the passages in order, by keywords alone or together with embeddings."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.knowledge.search.index import KeywordIndex, Matches, Scores
from agents_app.engine.knowledge.search.nearness import is_near, nearness_of
from agents_app.engine.knowledge.search.relevance import is_relevant
from agents_app.engine.knowledge.search.segments import Mask
from agents_app.engine.languages.vocabulary import written_form

#: The share of a hybrid score that comes from the embeddings.
MEANING_WEIGHT = 0.7
#: Multiplies the score of an article in the reader's language. Translations never score exactly alike.
LANGUAGE_FACTOR = 1.2
#: A passage that shares no word with the query is ranked only if it is at least this near.
_FAIRLY_NEAR = 0.2
#: If no passage is this near, meaning counts for less, so that chance does not outweigh a shared word.
_CLEARLY_NEAR = 0.5
#: How many of the best articles are asked whether they are relevant. `top` has no effect on that.
_JUDGED = 10


def rank(
    index: KeywordIndex, query: str, scope: Scope, cosines: Scores | None, top: int, language: str | None
) -> list[Passage]:
    """`cosines` are as for `nearness_of`, with exactly 0 for a passage that is not embedded."""
    included = index.in_scope(scope)
    if top < 1 or not included.any():
        return []
    matches = index.match(query, included)
    articles = _scaled(_scaled(matches.articles) + _best_of_each(index, _scaled(matches.passages)))
    nearness, embedded = np.zeros_like(matches.passages), np.zeros(index.passage_count, np.bool_)
    if cosines is not None:
        embedded = included[index.article_of] & (cosines[: index.passage_count] != 0)
        nearness = nearness_of(cosines) * embedded
    if not (is_near(nearness[embedded]) or _has_relevant_words(index, matches, articles)):
        return []
    if embedded.any():
        articles = _fused(articles, _best_of_each(index, nearness), _best_of_each(index, embedded))
    if language and written_form(language) in index.languages:
        articles[index.language_of == index.languages.index(written_form(language))] *= LANGUAGE_FACTOR
    best = []
    for own in map(index.passages_of, _best(articles, top)):
        scores = _fused(_scaled(matches.within(own)), nearness[own], embedded[own])
        best.append([own.start + each for each in _best(scores, top)])
    return [index.passage(number) for number in islice(_in_turns(best), top)]


def _scaled(scores: Scores, least: float = 1e-9) -> Scores:
    """The best becomes 1, so that scores of different kinds can be added."""
    return scores / max(float(scores.max()), least)


def _fused(keywords: Scores, nearness: Scores, embedded: Mask) -> Scores:
    """What is not embedded, such as a `staff` article, keeps its score by keywords."""
    fused = (1 - MEANING_WEIGHT) * keywords + MEANING_WEIGHT * _scaled(nearness.clip(min=0), _CLEARLY_NEAR)
    is_candidate = (keywords > 0) | (nearness >= _FAIRLY_NEAR)
    return np.where(embedded, fused * is_candidate, keywords).astype(np.float32)


def _best_of_each(index: KeywordIndex, of_passages: NDArray[Any]) -> NDArray[Any]:
    return np.maximum.reduceat(of_passages, index.first_passage[:-1])


def _best(scores: Scores, count: int) -> list[int]:
    """The positions of the highest scores above 0. Of equal ones, the earlier comes first."""
    lowest = np.partition(scores, -count)[-count] if count < len(scores) else 0
    places = np.flatnonzero((scores >= lowest) & (scores > 0))
    return [int(each) for each in places[np.argsort(-scores[places], kind="stable")[:count]]]


def _has_relevant_words(index: KeywordIndex, matches: Matches, articles: Scores) -> bool:
    """Whether any of the best articles by keywords does."""
    for article in _best(articles, _JUDGED):
        own, language = index.passages_of(article), index.languages[index.language_of[article]]
        passages = {int(matches.within(own).argmax()), int(matches.passages[own].argmax())}
        if any(is_relevant(matches, own.start + passage, language) for passage in passages):
            return True
    return False


def _in_turns(articles: list[list[int]]) -> Iterator[int]:
    """Each article's best passage, then each one's second, and so on."""
    return (each for each in chain.from_iterable(zip_longest(*articles)) if each is not None)
