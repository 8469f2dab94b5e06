"""The one spelling in which replies, sources and vocabulary are compared."""

import re
import unicodedata

from guardrails_app.engine.characters import replace_special_characters
from guardrails_app.engine.text import fold

#: A letter of any script, in a text that `plain` returned. Unlike `\w`, it includes Devanagari's vowel signs.
#: It lists what a letter is not, since a class of wide ranges is slow to compile.
LETTER = r"[^\x00-@\[-`{-\xa9\u20a0-\u20cf]"
WORD = re.compile(rf"{LETTER}+")

_NUKTA, _CHANDRABINDU, _ANUSVARA = "\u093c", "\u0901", "\u0902"
_NASAL_BEFORE_CONSONANT = re.compile("[\u0919\u091e\u0923\u0928\u092e]\u094d(?=[\u0915-\u0927\u092a-\u092d])")
_FULL_STOPS = "।॥॰。۔"


def _plain_character(character: str) -> str:
    if character in _FULL_STOPS:
        return "."
    if character == _NUKTA:
        return ""
    if character == _CHANDRABINDU:
        return _ANUSVARA
    if character == "\u066a":
        return "%"
    if character == "§":
        return "art. "
    category = unicodedata.category(character)
    return character if category[0] in "LMN" or category == "Sc" else " "


def plain(folded: str) -> str:
    """Folded text with ASCII punctuation only, and with the usual variants of a Hindi word made the same."""
    if folded.isascii():
        return folded
    return _NASAL_BEFORE_CONSONANT.sub(_ANUSVARA, replace_special_characters(folded, _plain_character))


def plain_word(word: str) -> str:
    """A word or phrase of a vocabulary, as it is looked up."""
    return plain(fold(word)).lower().strip(" .")
