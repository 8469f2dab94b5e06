"""Finds the one-time codes in a message, for a workspace that has a tool to check them.

It takes more for a code than redaction otherwise does, since here the bank is known to send codes.
"""

import re

from agents_app.engine.masking import Masker, NoRedaction, Redaction
from guardrails_app.engine.redaction.answers import answers_to, asked_for, possible_codes
from guardrails_app.engine.redaction.masker import ConversationMasker
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.redactor import Redactor
from guardrails_app.engine.redaction.spans import Span, merge

_OTP = "otp"
_OTHER_CODES = re.compile(
    r"\b(?:sort|post(?:al)?|zip|pin|area|country|branch|bank|swift|ifsc|promo|error) ?codes?\b"
    r"|\bc[oó]d(?:e|igo|ice) postale?\b"
)
_NAMES_A_CODE = re.compile(
    r"code\b|\b(?:c[oó]digo|codice|kod[eu]?|otp|digit|digits)\b|कोड|ओटीपी|код|رمز|验证码"
)
_ASKS_FOR_ANOTHER_NUMBER = re.compile(
    r"\b(?:how (?:much|many)|amount|sum|income|salary|limit|last (?:four|4)|birth|born|date|year|reference"
    r"|(?:account|card|customer|member|phone|mobile|loan|policy|order) (?:number|no|id)"
    r"|cu[aá]nto|importe|monto|cantidad|combien|montant|wie viel|betrag|quanto|importo|valor"
    r"|hoeveel|bedrag)\b"
    r"|कितन|राशि|रकम"
)
_WORD = re.compile(r"[^\W\d_]+")
#: A number with no more words than this around it is the point of its message: "ok, it's 482 913".
_FEW_WORDS = 5
_USUAL_DIGITS = 6


class Codes:
    """Implements `CodeFinder` for a workspace's redaction."""

    def __init__(self, given: Redaction) -> None:
        #: The redaction to use in place of the given one. It masks codes, whatever else it does.
        self.masking: Redaction = given
        self.redaction: Redaction = given
        # A bank's own masker cannot be told to hide a value, so the code must leave the text.
        self.may_store = False
        own_kinds: dict[str, str] = {}
        if isinstance(given, NoRedaction):
            given = Redactor([])
        if type(given) is Redactor:
            config = given.config
            keys = {**config.model_dump(), "builtin": list(dict.fromkeys([*config.builtin, _OTP]))}
            others = [kind for kind in config.never_store if kind.lower() != _OTP]
            self.may_store = others == config.never_store
            self.masking = given if _OTP in config.builtin else Redactor(**keys)
            self.redaction = self.masking if self.may_store else Redactor(**{**keys, "never_store": others})
            own_kinds = {name: source for name, source in config.custom.items() if name.lower() == _OTP}
        self._named = Redactor([_OTP], own_kinds)

    def find(self, text: str, question: str, *, is_asked: bool, is_possible: bool) -> list[tuple[int, int]]:
        spans = self._named.find(text)
        normalised = NormalisedText(text)
        if numbers := possible_codes(normalised):
            spans += answers_to(lambda: question, text, [_OTP])
            if not is_asked:
                numbers = _likely_codes(numbers, normalised.text, question, is_possible)
            spans += normalised.in_original(numbers)
        return [(span.start, span.end) for span in merge(spans)]

    def hide(self, masker: Masker, value: str) -> None:
        if isinstance(masker, ConversationMasker):
            masker.hide(value, _OTP)


def _likely_codes(numbers: list[Span], text: str, question: str, is_possible: bool) -> list[Span]:
    asked = NormalisedText(question).text
    asks_for_another = bool(
        _ASKS_FOR_ANOTHER_NUMBER.search(asked)
        or _OTHER_CODES.search(asked)
        or asked_for(question) - {"otp", "longer_otp"}
    )
    names_a_code = _NAMES_A_CODE.search(_OTHER_CODES.sub("", asked)) is not None
    if names_a_code and not asks_for_another and is_possible:
        return numbers
    is_bare = len(_WORD.findall(text)) <= _FEW_WORDS
    if is_possible and (names_a_code or (is_bare and not asks_for_another)):
        return [
            span for span in numbers if sum(map(str.isdigit, text[span.start : span.end])) == _USUAL_DIGITS
        ]
    return []
