"""The stand-in answers in the conversation's language, and recognises every language's cues in any."""

import re

from mockbank_stand_in.languages.english import ENGLISH
from mockbank_stand_in.languages.hindi import HINDI
from mockbank_stand_in.languages.language import Language
from mockbank_stand_in.languages.spanish import SPANISH

__all__ = ["COUNTS", "CUES", "HINTS", "LANGUAGES", "STOP_WORDS", "SYNONYMS", "Language", "language_in"]

LANGUAGES = {"en": ENGLISH, "es": SPANISH, "hi": HINDI}
CUES = {
    name: "|".join(each.cues[name] for each in LANGUAGES.values() if name in each.cues)
    for name in ENGLISH.cues
}
COUNTS = {word: count for each in LANGUAGES.values() for word, count in each.counts.items()}
STOP_WORDS = {word for each in LANGUAGES.values() for word in each.stop_words.split()}
SYNONYMS = {word: others for each in LANGUAGES.values() for word, others in each.synonyms.items()}
HINTS = {word: cue for each in LANGUAGES.values() for word, cue in each.hints.items()}

_NAMED = re.compile(r"The conversation's language is [^\n]*?\(([a-z]{2,3})[-)]")


def language_in(system: str) -> Language:
    """The language that the system prompt names. English, if it names none that the stand-in has."""
    found = _NAMED.search(system)
    return LANGUAGES.get(found[1], ENGLISH) if found else ENGLISH
