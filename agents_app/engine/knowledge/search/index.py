"""One release's keyword index, and the BM25 scores of its articles and passages for a query."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.scope import Scope
from agents_app.engine.knowledge.search.query import Query
from agents_app.engine.knowledge.search.segments import Mask, segments_of

#: BM25's usual constants: how soon a repeated word stops counting, and how much length is allowed for.
K1, B = 1.2, 0.75
#: What two words side by side add, as a share of what one word that is as rare adds.
PAIR_WEIGHT = 0.3

Scores = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Matches:
    query: Query
    #: The score of each article as a whole, and of each passage. It is 0 out of scope.
    articles: Scores
    passages: Scores
    #: By term and passage: the weighted count.
    counts: NDArray[np.uint8]
    #: By term: its weight, by how few passages in scope have it. It is 0 if none does.
    weights: Scores
    passages_in_scope: int

    def within(self, passages: slice) -> Scores:
        """Scores that compare one article's passages, so that a table's part with the right row wins.

        What they all share, such as the title, counts for little here, and their length for nothing.
        """
        counts = self.counts[:, passages].astype(np.float32)
        holding = np.count_nonzero(counts, axis=1).clip(min=1)
        weights = self.weights * np.log((counts.shape[1] + 1) / holding)
        scores: Scores = (weights[:, None] * counts / (counts + K1)).sum(axis=0, dtype=np.float32)
        return scores


class KeywordIndex:
    """Articles are numbered in order of path, and passages in order of article. Any thread may read it."""

    def __init__(self, articles: Iterable[Article], languages: Sequence[str]) -> None:
        self._segments = segments_of(articles, languages)
        self.articles = [article for segment in self._segments for article in segment.articles]
        self._paths = [article.path for article in self.articles]
        sizes = np.array([size for segment in self._segments for size in segment.passage_counts], np.intp)
        #: The number of each article's first passage, and then the number of passages.
        self.first_passage = np.concatenate([[0], sizes.cumsum()]).astype(np.intp)
        self.article_of = np.arange(len(sizes)).repeat(sizes)
        self.passage_count = len(self.article_of)

        languages_of = [language for segment in self._segments for language in segment.languages]
        #: The `written_form`s in which articles are read, and each article's position in that list.
        self.languages = sorted(set(languages_of))
        self.language_of = np.array([self.languages.index(each) for each in languages_of], np.intp)

        self._audiences = np.array([each.audience for each in self.articles], "U9")
        self._first_days = np.array([(each.first_day or date.min).toordinal() for each in self.articles])
        self._last_days = np.array([(each.last_day or date.max).toordinal() for each in self.articles])

        # The index's rows are all articles, and then all passages. Each segment has some of both.
        self._rows: list[NDArray[np.intp]] = []
        self._lengths = np.zeros(len(self.articles) + self.passage_count, np.float32)
        self._first_of_segment: list[int] = []
        last = 0
        for segment in self._segments:
            first, last = last, last + len(segment.articles)
            self._first_of_segment.append(int(self.first_passage[first]))
            passage_rows = len(self.articles) + np.arange(*self.first_passage[[first, last]])
            self._rows.append(np.concatenate([np.arange(first, last), passage_rows]))
            self._lengths[self._rows[-1]] = segment.lengths
        self._language_of_row = np.concatenate([self.language_of, self.language_of[self.article_of]])

    def passage(self, number: int) -> Passage:
        article = self.articles[self.article_of[number]]
        at = bisect_right(self._first_of_segment, number) - 1
        span = self._segments[at].span(number - self._first_of_segment[at])
        return Passage(article.path, article.title, span.text(article), article.audience, article.url)

    def passages_of(self, article: int) -> slice:
        return slice(*self.first_passage[article : article + 2].tolist())

    def in_scope(self, scope: Scope) -> Mask:
        """`Scope.includes` for every article at once."""
        included = np.zeros(len(self.articles), np.bool_)
        for audience in scope.audiences:
            included |= self._audiences == audience
        if scope.day is not None:
            day = scope.day.toordinal()
            included &= (self._first_days <= day) & (day <= self._last_days)
        if scope.folders is not None:
            listed = np.zeros_like(included)
            for folder in scope.folders:
                # The path itself, and the paths under it. "0" is the character after "/".
                for low, high in ((folder, f"{folder}\0"), (f"{folder}/", f"{folder}0")):
                    listed[bisect_left(self._paths, low) : bisect_left(self._paths, high)] = True
            included &= listed
        return included

    def match(self, text: str, included: Mask) -> Matches:
        """Only the `included` articles are counted, so the others have no effect on any score."""
        query, size = Query(text, self.languages), len(self.articles)
        counts = self._counts(query)
        shares = [PAIR_WEIGHT if term.is_pair else 1.0 for term in query.terms]
        articles, _ = _bm25(counts[:, :size], self._lengths[:size], included, shares)
        in_scope = included[self.article_of]
        passages, weights = _bm25(counts[:, size:], self._lengths[size:], in_scope, shares)
        return Matches(query, articles, passages, counts[:, size:], weights, int(in_scope.sum()))

    def _counts(self, query: Query) -> NDArray[np.uint8]:
        """By term and row. Where a row has several of a term's keys, the commonest counts."""
        wanted = sorted({(key, n) for n, term in enumerate(query.terms) for key in set().union(*term.keys)})
        keys = np.array([key for key, _ in wanted], np.uint64)
        bounds = np.stack([keys, keys + np.uint64(1)])
        first_cells = np.array([n for _, n in wanted], np.intp) * len(self._lengths)
        in_language = np.array([[key in each for each in query.terms[n].keys] for key, n in wanted])
        in_every_language = in_language.all()
        counts = np.zeros((len(query.terms), len(self._lengths)), np.uint8)
        cells, positions = counts.reshape(-1), np.arange(len(keys))
        for segment, rows_of_segment in zip(self._segments, self._rows, strict=True):
            sizes, own_rows, found = segment.find(bounds)
            rows = rows_of_segment.take(own_rows)
            if not in_every_language:
                found *= in_language[positions.repeat(sizes), self._language_of_row[rows]]
            np.maximum.at(cells, first_cells.repeat(sizes) + rows, found)
        return counts


def _bm25(
    counts: NDArray[np.uint8], lengths: Scores, included: Mask, shares: Sequence[float]
) -> tuple[Scores, Scores]:
    """Each row's score, and each term's weight. At least one row must be `included`."""
    scores, weights = np.zeros(len(lengths), np.float32), np.zeros(len(counts), np.float32)
    size = int(included.sum())
    damping = K1 * (1 - B + B * lengths / max(float(lengths[included].mean()), 1.0))
    for term in np.flatnonzero(counts.max(axis=1)).tolist():
        rows = np.flatnonzero((counts[term] > 0) & included)
        if len(rows):
            weights[term] = shares[term] * math.log(1 + (size - len(rows) + 0.5) / (len(rows) + 0.5))
            count = counts[term][rows].astype(np.float32)
            scores[rows] += weights[term] * count / (count + damping[rows])
    return scores, weights
