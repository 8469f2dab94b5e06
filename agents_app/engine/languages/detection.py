"""Tells a text's language by a vote of its words.

A statistical model names a language for every text, "ok" and a surname included, and costs 90 MB or more.
A vote loads in milliseconds, and abstains where there is no evidence.
`python -m benchmarks.languages` measures it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from agents_app.engine.languages.vocabulary import (
    LATIN,
    ROMANISED_HINDI,
    Vocabulary,
    script_of,
    vocabulary,
    written_form,
)

#: Only this much of a text is read.
_CHARS = 600
#: A sentence has at least this many words. A clear lead is this many votes.
_SENTENCE_WORDS, _CLEAR_LEAD = 3, 2
#: These take part in every vote, so that French is not taken for Spanish where only Spanish is listed.
_ALWAYS_COUNTED = ("en", "es", "pt", "fr", "de")
#: Notes in square brackets, which the platform adds, and links, addresses and anything with a digit.
_NOT_PROSE = re.compile(r"\[[^\[\]]*\]|(?<!\S)\S*(?:[\d@_]|://|www\.)\S*")
_SENTENCE_END = re.compile(r"[.!?\n]")
#: The notices of every language tell customers to send STOP or START.
_IN_EVERY_LANGUAGE = frozenset({"ok", "okay", "app", "online", "email", "web", "internet", "stop", "start"})
_SCRIPTS_WITHOUT_SPACES = frozenset({"CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR"})


@dataclass(frozen=True)
class Detection:
    #: One of the tags that were offered.
    language: str
    #: Whether the text has enough words, a common one among them.
    is_sentence: bool
    #: Whether several words speak for it against the `current` language. One may be borrowed.
    has_clear_lead: bool


def detect(text: str, languages: Sequence[str], current: str | None = None) -> Detection | None:
    """Which of `languages`, or `current`, the text is in. None if nothing shows it, or it is in another.

    The first call for some languages reads files, so make it off the event loop.
    """
    tags = _tags_by_written_form([current, *languages] if current else languages)
    vocabularies = {form: vocabulary(form) for form in (*tags, *_ALWAYS_COUNTED)}
    prose = _NOT_PROSE.sub(" ", unicodedata.normalize("NFC", text[:_CHARS]))
    sentences = [list(_words(sentence)) for sentence in _SENTENCE_END.split(prose)]
    words = [word for each in sentences for word in _without_names(each, list(vocabularies.values()))]
    votes = {form: sum(_votes(word, known) for word in words) for form, known in vocabularies.items()}
    if ROMANISED_HINDI in votes and len(vocabularies[ROMANISED_HINDI].common_words.intersection(words)) > 1:
        votes[ROMANISED_HINDI] += votes["en"]  # It borrows English words freely, and English borrows none.
    best = max(tags, key=votes.__getitem__)
    rivals = [form for form in tags if tags[form] != tags[best]]
    is_tied = any(votes[form] == votes[best] for form in rivals)
    if not votes[best] or is_tied or votes[best] < max(votes.values()):
        return None
    common = vocabularies[best].common_words
    # A script without capitals does not mark its names, but a name has no common word.
    is_phrase = len(words) > 1 and (not common or not common.isdisjoint(words))
    # A name counts towards a sentence's length, since German gives every noun a capital.
    is_sentence = is_phrase and sum(map(len, sentences)) >= _SENTENCE_WORDS
    lead = votes[best] - max((votes[form] for form, tag in tags.items() if tag == current), default=0)
    return Detection(tags[best], is_sentence, is_phrase and lead >= _CLEAR_LEAD)


def undetectable(languages: Sequence[str]) -> list[str]:
    """Those of `languages` that have no list of common words, and share a script with another of them."""
    known = {tag: vocabulary(written_form(tag)) for tag in languages}

    def has_own_script(tag: str) -> bool:
        others = [known[other].scripts for other in known if written_form(other) != written_form(tag)]
        return bool(known[tag].scripts.difference([LATIN], *others))

    return [tag for tag in languages if not known[tag].common_words and not has_own_script(tag)]


def _tags_by_written_form(tags: Sequence[str]) -> dict[str, str]:
    """The first tag of each written form. Hindi in Latin letters is Hindi, unless `hi-Latn` is listed."""
    found: dict[str, str] = {}
    for tag in tags:
        found.setdefault(written_form(tag), tag)
    if "hi" in found:
        found.setdefault(ROMANISED_HINDI, found["hi"])
    return found


def _words(sentence: str) -> Iterator[str]:
    # Capitals say nothing about names where every word of a sentence has one.
    if sentence.isupper() or (sentence.istitle() and len(sentence.split()) > _SENTENCE_WORDS):
        sentence = sentence.lower()
    # The vowel signs of Indian scripts are marks, which `\w` does not match.
    for is_word, chars in groupby(sentence, lambda char: unicodedata.category(char)[0] in "LM"):
        word = "".join(chars)
        if not is_word or word.lower() in _IN_EVERY_LANGUAGE or not word[0].isalpha():
            continue
        if script_of(word) in _SCRIPTS_WITHOUT_SPACES:
            yield from word
        else:
            yield word


def _without_names(words: list[str], vocabularies: list[Vocabulary]) -> list[str]:
    """A sentence's words in lower case, without names such as "José de la Cruz" and "Bank of America"."""
    names = [index for index, word in enumerate(words) if word[0].isupper() and len(word) > 1]
    if names[:1] == [0] and any(words[0].lower() in each.common_words for each in vocabularies):
        del names[0]
    # The first word has a capital anyway, so it is a name only as part of a longer one.
    dropped = set(names) - {0}
    for first, second in pairwise(names):
        between = words[first + 1 : second]
        if len(between) <= 2 and all(len(word) <= 3 for word in between):
            dropped.update(range(first, second))
    return [word.lower() for index, word in enumerate(words) if index not in dropped]


def _votes(word: str, known: Vocabulary) -> int:
    """One vote for a common word, and one for letters that not every language has."""
    if word.isascii():
        return word in known.common_words
    script = script_of(word)
    if script == LATIN:
        has_its_letters = known.accented.issuperset(char for char in word if not char.isascii())
    else:
        has_its_letters = script in known.scripts
    return (word in known.common_words) + has_its_letters
