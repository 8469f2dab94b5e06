"""The keyword index, in segments that never change.

Releases share every segment whose articles they share. So a change to one article indexes only its
segment again, and a segment is freed once neither a release nor the latest index has it.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.search import passages, words
from agents_app.engine.knowledge.search.words import Kind
from agents_app.engine.languages.vocabulary import written_form

#: How many times a word counts in a title, in a heading and in the text.
TITLE_WEIGHT, HEADING_WEIGHT, TEXT_WEIGHT = 3, 2, 1
#: The most text in a segment of several articles. It bounds the time and memory that building one takes.
_SEGMENT_CHARS = 400_000

Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Integers = NDArray[np.int32]


class Segment:
    """Its rows are its articles, and then their passages. For each key it has the rows that hold it."""

    def __init__(self, articles: Sequence[Article], languages: Sequence[str]) -> None:
        self.articles = articles
        #: The `written_form` in which each article is read.
        self.languages = [_language_of(article, languages) for article in articles]
        spans_of = [passages.split(article) for article in articles]
        self.passage_counts = [len(spans) for spans in spans_of]
        texts = _Texts()
        row = len(articles)
        for number, (article, spans) in enumerate(zip(articles, spans_of, strict=True)):
            texts.add_article(article, spans, self.languages[number], number, range(row, row + len(spans)))
            row += len(spans)
        keys, rows, weights, self.lengths = texts.occurrences(row)
        del texts  # Sorting needs the memory.
        self._store(keys, rows, weights)
        # These take a fraction of the memory of a `Span` for each passage.
        every_span = list(chain.from_iterable(spans_of))
        self._offsets = np.array([(span.start, span.end) for span in every_span], np.int32)
        shared: dict[tuple[str, str], tuple[str, str]] = {}
        self._around = [shared.setdefault(each := (span.before, span.after), each) for span in every_span]

    def _store(self, keys: Keys, rows: Integers, weights: Integers) -> None:
        order = np.lexsort((rows, keys))
        keys, rows, weights = keys[order], rows[order], weights[order]
        is_new_key = np.concatenate([[True], keys[1:] != keys[:-1]])
        firsts = np.flatnonzero(is_new_key | (rows != np.roll(rows, 1)))
        self._keys = keys[is_new_key]
        self._rows = rows[firsts].astype(np.min_scalar_type(len(self.lengths)))
        self._counts = np.add.reduceat(weights, firsts).clip(max=255).astype(np.uint8)
        self._starts = np.append(np.flatnonzero(is_new_key[firsts]), len(firsts)).astype(np.int32)

    def span(self, passage: int) -> passages.Span:
        """`passage` counts from the segment's first."""
        start, end = self._offsets[passage].tolist()
        return passages.Span(start, end, *self._around[passage])

    def find(self, bounds: Keys) -> tuple[Integers, NDArray[np.unsignedinteger], NDArray[np.uint8]]:
        """`bounds` has a row of keys, and a row of those keys plus 1.

        Returns how many rows hold each key, and then all those rows with their counts, key by key.
        """
        starts, ends = self._starts[self._keys.searchsorted(bounds)]
        sizes = ends - starts
        places = (ends - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        return sizes, self._rows[places], self._counts[places]


class _Texts:
    """Collects a segment's tokens, so that numpy can work on all of them at once."""

    def __init__(self) -> None:
        self._words: list[words.Word] = []
        #: By language and token: the numbers in `_words` of the token's parts.
        self._numbers: dict[str, dict[str, list[int]]] = {}
        #: By the number of a name's first part, such as `Eco` in `EcoCard`: the key of the whole name.
        self._whole_names: dict[int, int] = {}
        self._stream: list[int] = []
        #: For each text: its number of words, its weight, and its two rows, of which either may be -1.
        self._texts: list[tuple[int, int, int, int]] = []
        self._titles: list[tuple[int, int]] = []

    def add_article(
        self, article: Article, spans: Sequence[passages.Span], language: str, row: int, rows: range
    ) -> None:
        title = words.tokens(article.title[: passages.REPEATED_CHARS])
        self._add(title, language, TITLE_WEIGHT, row, -1)
        self._titles += [(words.title_key(article.title), each) for each in (row, rows[0])]
        for span, passage_row in zip(spans, rows, strict=True):
            headings, text = passages.headings_and_text(article.text[span.start : span.end])
            self._add(title, language, TITLE_WEIGHT, -1, passage_row)
            trail, header = passages.headings_and_text(span.before)
            self._add(words.tokens(trail), language, HEADING_WEIGHT, -1, passage_row)
            self._add(words.tokens(header), language, TEXT_WEIGHT, -1, passage_row)
            self._add(words.tokens(headings), language, HEADING_WEIGHT, row, passage_row)
            self._add(words.tokens(text), language, TEXT_WEIGHT, row, passage_row)

    def _add(self, tokens: list[str], language: str, weight: int, article_row: int, passage_row: int) -> None:
        tokens = [*tokens, "\n"]
        numbers = self._numbers.setdefault(language, {})
        for token in set(tokens).difference(numbers):
            first, parts = len(self._words), words.parts(token)
            self._words += [words.word(part, language) for part in parts]
            numbers[token] = list(range(first, len(self._words)))
            if len(parts) > 1:
                self._whole_names[first] = words.word(token, language).key
        size = len(self._stream)
        self._stream += chain.from_iterable(map(numbers.__getitem__, tokens))
        self._texts.append((len(self._stream) - size, weight, article_row, passage_row))

    def occurrences(self, row_count: int) -> tuple[Keys, Integers, Integers, NDArray[np.float32]]:
        """The key, row and weight of each occurrence of a word or pair, and the length of each row."""
        stream, texts = np.array(self._stream, np.int32), np.array(self._texts, np.int32)
        weight, article_row, passage_row = (texts[:, column].repeat(texts[:, 0]) for column in (1, 2, 3))
        table = np.fromiter(chain.from_iterable(self._words), np.uint64).reshape(len(self._words), -1)
        whole_names = np.zeros(len(table), np.uint64)
        whole_names[list(self._whole_names)] = np.array(list(self._whole_names.values()), np.uint64)
        kind, capitalised = table[:, 0].astype(np.uint8)[stream], table[:, 3].astype(np.bool_)[stream]
        key, accented_key = table[stream, 1], table[stream, 2]
        whole_name = whole_names[stream]
        is_content, is_counted = kind == Kind.CONTENT, kind >= Kind.SYLLABLE
        is_paired = _is_paired(kind, capitalised, weight == TEXT_WEIGHT)
        pair_key = key * np.uint64(words.PAIR_FACTOR) + np.roll(key, -1)
        indexed = [
            (key, is_content),
            (accented_key, is_content & (accented_key != key)),
            (whole_name, whole_name > 0),
            (pair_key, is_paired),
        ]
        title_keys, title_rows = zip(*self._titles, strict=True)
        keys, rows = [np.array(title_keys, np.uint64)], [np.array(title_rows, np.int32)]
        weights = [np.full(len(title_keys), TITLE_WEIGHT, np.int32)]
        lengths = np.zeros(row_count, np.float32)
        for row in (article_row, passage_row):
            lengths += np.bincount(row[is_counted & (row >= 0)], minlength=row_count)
            for values, wanted in indexed:
                places = np.flatnonzero(wanted & (row >= 0))
                keys.append(values[places])
                rows.append(row[places])
                weights.append(weight[places])
        return np.concatenate(keys), np.concatenate(rows), np.concatenate(weights), lengths


def _is_paired(kind: NDArray[np.uint8], capitalised: Mask, in_text: Mask) -> Mask:
    """Whether each word is indexed together with the next.

    A stop word is, if it has a capital in mid-sentence, as in "the Just For You account". A heading's
    capitals show nothing, since it may have one on every word.
    """
    is_stop = kind == Kind.STOP
    in_name = is_stop & capitalised & in_text & (np.roll(kind, 1) != Kind.BREAK)
    is_significant = (kind >= Kind.SYLLABLE) | in_name
    is_word = kind != Kind.BREAK
    beside_name = (in_name & np.roll(is_word, -1)) | (is_word & np.roll(in_name, -1))
    paired: Mask = is_significant & np.roll(is_significant, -1)
    paired |= beside_name & capitalised & np.roll(capitalised, -1)
    return paired


def _language_of(article: Article, languages: Sequence[str]) -> str:
    if article.language:
        return written_form(article.language)
    return words.likeliest_language(article.body, languages)


_in_use: WeakValueDictionary[tuple[tuple[Article, ...], tuple[str, ...]], Segment] = WeakValueDictionary()
#: A change is assembled for its gate, for its publication and to go live. This keeps its segments in between.
_latest: list[Segment] = []


def segments_of(articles: Iterable[Article], languages: Sequence[str]) -> list[Segment]:
    """In order of path. `languages` are the workspace's."""
    forms = tuple(dict.fromkeys(map(written_form, languages))) or ("en",)
    segments = [
        _in_use.get((group, forms)) or _in_use.setdefault((group, forms), Segment(group, forms))
        for group in _groups(articles)
    ]
    _latest[:] = segments
    return segments


def _groups(articles: Iterable[Article]) -> Iterator[tuple[Article, ...]]:
    """Too long a group is cut at the path with the lowest hash. So a change leaves the other cuts alone."""
    ordered = sorted(articles, key=lambda each: each.path)
    hashes = np.array([zlib.crc32(ascii(each.path).encode()) for each in ordered])
    sizes = list(accumulate((len(each.text) for each in ordered), initial=0))
    waiting = [(0, len(ordered))] if ordered else []
    while waiting:
        start, end = waiting.pop()
        if end - start == 1 or sizes[end] - sizes[start] <= _SEGMENT_CHARS:
            yield tuple(ordered[start:end])
        else:
            cut = start + 1 + int(hashes[start + 1 : end].argmin())
            waiting += [(cut, end), (start, cut)]
