"""Tells a text's language from its commonest words. A statistical model would cost about 100 MB of memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from guardrails_app.engine.figures.spelling import plain_word
from guardrails_app.engine.figures.vocabulary import supplement

#: A word that only one language has scores 1, and a word that two share scores a half for each.
_ENOUGH = 1.2


@cache
def languages_by_word() -> dict[str, tuple[str, ...]]:
    import stopwordsiso  # It reads all its lists when imported.

    found: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for language in sorted(stopwordsiso.langs()):
        words = [*stopwordsiso.stopwords(language), *supplement()["common_words"].get(language, ())]
        for word in set(map(plain_word, words)):
            found[word] += (language,)
    return dict(found)


def likely_language(words: Iterable[str], understood: Collection[str]) -> str | None:
    """The language with the most of these words, or None if they say too little."""
    scores: dict[str, float] = defaultdict(float)
    known = languages_by_word()
    for word in known.keys() & words:
        for language in known[word]:
            scores[language] += 1 / len(known[word])
    # Neighbours such as Spanish and Galician share most words, so the one that we can read is preferred.
    # English has the mildest checks, so it gets no such help, and loses a tie.
    for language in understood:
        if language in scores:
            scores[language] *= 0.99 if language == "en" else 1.5
    # A word or two from another language's list is usually chance.
    plausible = [language for language, score in scores.items() if language in understood or score >= _ENOUGH]
    return max(plausible, key=scores.__getitem__, default=None)
