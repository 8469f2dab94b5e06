"""Reads a plain yes or no. A message that says anything more is neither.

The word lists are model-written, and no native speaker has reviewed them.
"""

import re
import unicodedata

_YES = (
    "yes, yess, yesss, yea, yeah, yep, yup, ok, okk, okay, alright, all right, sure, of course, confirm, "
    "confirmed, i confirm, go ahead, proceed, do it, that's right, that is right, correct, that's correct, "
    "that is correct, i do, please do, confirm it, confirm this, i confirm it, i confirm this, go for it, "
    "sí, vale, claro, claro que sí, de acuerdo, está bien, dale, confirmo, confirmar, confirmado, adelante, "
    "correcto, "
    "sim, pode, pode ser, isso, isso mesmo, tá bom, está certo, correto, "
    "oui, ouais, d'accord, bien sûr, c'est bon, je confirme, confirmer, "
    "ja, jawohl, einverstanden, in ordnung, bestätigen, bestaetigen, bestätigt, ich bestätige, "
    "हाँ, हां, हा, ठीक है, कर दो, कर दीजिए, haan, haa, han, haanji, hanji, theek hai, thik hai, theek h, "
    "thik h, kar do, kar dijiye"
)
_NO = (
    "no, nope, nah, cancel, cancel it, don't, do not, don't do it, "
    "cancelar, cancela, mejor no, "
    "não, "
    "non, annuler, annule, annulez, "
    "nein, nee, abbrechen, "
    "नहीं, नही, ना, मत करो, रद्द करें, nahi, nahin, nhi, mat karo"
)
#: Words that may stand beside an answer without changing it. Alone, they are no answer.
_COURTESIES = (
    "please, pls, plz, thanks, thank you, sir, madam, ma'am, por favor, gracias, obrigado, obrigada, merci, "
    "s'il vous plaît, s'il te plaît, svp, stp, bitte, gerne, danke, danke schön, जी, धन्यवाद, कृपया, ji"
)
#: A letter is an answer only if it is the whole message, since "y" is also Spanish for "and".
_LETTERS = {"y": True, "n": False}
#: Spanish and Hindi write laughter as a repeated word for yes.
_LAUGHTER = re.compile(r"\b(ja|haa|हा) \1(?!\S)")
_MAX_LENGTH = 60
#: Punctuation, bold type and friendly emoji. A question mark is not among them, so "yes?" is no answer.
_SEPARATORS = re.compile(r'(?:[\s.,!¡।*_"“”👍👌🙏✅✔🙂😊☺]|:-?\))+')
#: What people leave out or cannot see: apostrophes, Latin accents, skin tones and formatting characters.
_IGNORED = re.compile(
    r"['\u2019\u0300-\u0328\U0001f3fb-\U0001f3ff\ufe0f\u200b-\u200f\u2060\u2066-\u2069\ufeff]"
)


def _normalised(text: str) -> str:
    folded = unicodedata.normalize("NFKD", text).casefold()
    return _SEPARATORS.sub(" ", _IGNORED.sub("", folded)).strip()


def _any_of(words: str) -> str:
    return "|".join(re.escape(_normalised(word)) for word in words.split(", "))


def _answer_pattern(words: str) -> re.Pattern[str]:
    answer, courtesy = _any_of(words), _any_of(_COURTESIES)
    return re.compile(rf"(?:(?:{courtesy}) )?(?:{answer})(?: (?:{answer}|{courtesy})){{0,3}}")


_IS_YES, _IS_NO = _answer_pattern(_YES), _answer_pattern(_NO)


def yes_or_no(text: str, *, yes_label: str = "", no_label: str = "") -> bool | None:
    """True for a plain yes, False for a plain no, and None for anything else. A typed label counts too."""
    if len(text.strip()) > _MAX_LENGTH or not (words := _normalised(text)):
        return None
    if (letter := text.strip().lower()) in _LETTERS:
        return _LETTERS[letter]
    if _LAUGHTER.search(words):
        return None
    if words == _normalised(no_label) or _IS_NO.fullmatch(words):
        return False
    return True if words == _normalised(yes_label) or _IS_YES.fullmatch(words) else None
