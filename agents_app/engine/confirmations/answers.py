"""Reads a plain yes or no. A message that says anything more is neither.

The word lists are model-written, and no native speaker has reviewed them.
"""

import re
import unicodedata

_YES = (
    "yes, y, yeah, yep, yup, ok, okay, sure, confirm, confirmed, i confirm, go ahead, do it, that's right, "
    "correct, "
    "sí, si, vale, de acuerdo, confirmo, confirmar, adelante, correcto, "
    "sim, pode ser, "
    "oui, d'accord, je confirme, confirmer, "
    "ja, einverstanden, bestätigen, bestätigt, ich bestätige, "
    "हाँ, हां, हा, ठीक है, कर दीजिए, haan, haa, han, theek hai, thik hai"
)
_NO = (
    "no, n, nope, cancel, don't, do not, "
    "cancelar, cancela, "
    "não, nao, "
    "non, annuler, "
    "nein, abbrechen, "
    "नहीं, नही, ना, रद्द करें, nahi, nahin"
)
#: Words that may stand beside an answer without changing it. Alone, they are no answer.
_COURTESIES = (
    "please, pls, thanks, thank you, por favor, gracias, obrigado, obrigada, merci, s'il vous plaît, "
    "bitte, danke, जी, धन्यवाद, कृपया, ji"
)
_MAX_LENGTH = 60
#: A question mark is not among these, so "yes?" is no answer.
_PUNCTUATION = re.compile(r"[\s.,!¡।]+")


def _normalised(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return _PUNCTUATION.sub(" ", folded).strip()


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
    if words == _normalised(no_label) or _IS_NO.fullmatch(words):
        return False
    return True if words == _normalised(yes_label) or _IS_YES.fullmatch(words) else None
