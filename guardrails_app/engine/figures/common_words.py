"""Tells a reply's or a source's language from its common words.

A conversation's language is chosen among the few that a bank lists. Here every language takes part, since a
reply in one that we cannot read must not be mistaken for English.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache

from agents_app.engine.languages import base_language
from agents_app.engine.languages.vocabulary import ROMANISED_HINDI, common_words
from guardrails_app.engine.figures.spelling import plain_word

#: A word that only one language has scores 1, and a word that two share scores a half for each.
_ENOUGH = 1.2
_WORDS_READ = 40


@cache
def languages_by_word() -> dict[str, tuple[str, ...]]:
    import stopwordsiso  # It reads all its lists when imported.

    found: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for form in (*sorted(stopwordsiso.langs()), ROMANISED_HINDI):
        for word in set(map(plain_word, common_words(form))):
            found[word] += (base_language(form),)
    return dict(found)


def likely_language(words: Sequence[str], understood: Collection[str]) -> str | None:
    """The language with the most of these words, or None if they say too little."""
    scores: dict[str, float] = defaultdict(float)
    known = languages_by_word()
    # "Cent" is a common word in French, but money in English and German.
    for word in (known.keys() & words[:_WORDS_READ]) - {"cent"}:
        languages = known[word]
        share = 1 / len(languages)
        for language in languages:
            scores[language] += share
    # Neighbours such as Spanish and Galician share most words, so the one that we can read is preferred.
    # English has the mildest checks, so it gets no such help, and loses a tie.
    for language in understood:
        if language in scores:
            scores[language] *= 0.99 if language == "en" else 1.5
    # A word or two from another language's list is usually chance.
    plausible = [language for language, score in scores.items() if language in understood or score >= _ENOUGH]
    return max(plausible, key=scores.__getitem__, default=None)
