"""Finds the one-time codes in a message, for a workspace that has a tool to check them.

It takes more for a code than redaction otherwise does, since here the bank is known to send codes.
"""

import re

from agents_app.engine.identity.codes import CodeContext, FoundCode
from agents_app.engine.masking import Masker, NoRedaction, Redaction
from guardrails_app.engine.redaction.answers import asked_for
from guardrails_app.engine.redaction.code_shapes import (
    OTP,
    USUAL_DIGITS,
    code_shaped,
    digit_count,
    follows_its_name,
)
from guardrails_app.engine.redaction.masker import ConversationMasker
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.redactor import Redactor
from guardrails_app.engine.redaction.spans import Span, merge

_OTHER_CODES = re.compile(
    r"\b(?:sort|post(?:al)?|zip|pin|area|country|branch|bank|swift|ifsc|promo|discount|voucher|error|decline"
    r"|merchant|product|booking|reference|tax) ?codes?\b"
    r"|\bc[oó]d(?:e|igo|ice) postale?\b"
)
_NAMES_A_CODE = re.compile(r"code\b|\b(?:c[oó]digo|codice|kod[eu]?|otp)\b|कोड|ओटीपी|код|رمز|验证码|コード")
_CODE_KINDS = {"otp", "longer_otp"}
_DIGITS = re.compile(r"\bdigits?\b")
_TEXT_MESSAGE = re.compile(r"\b(?:text|texted|sms)\b")
#: "We sent it to your mobile number" asks for no number.
_WHERE_IT_WENT = re.compile(r"\bto (?:your|the|that) (?:\w+ )?(?:phone|mobile) number\b")
_ASKS_FOR_ANOTHER_NUMBER = re.compile(
    r"\b(?:how (?:much|many)|amount|sum|income|salary|limit|last (?:four|4)|which card|birth|born|date|year"
    r"|reference|(?:account|card|customer|member|phone|mobile|loan|policy|order) (?:number|no|id)"
    r"|cu[aá]nto|importe|monto|cantidad|combien|montant|wie viel|betrag|quanto|importo|valor"
    r"|hoeveel|bedrag)\b"
    r"|कितन|राशि|रकम"
)
_ROUND_AMOUNT = re.compile(r"[1-9][0-9 ,.]*000")
_WORD = re.compile(r"[^\W\d_]+")
#: A number with no more words than this around it is the point of its message: "ok, it's 482 913".
_FEW_WORDS = 5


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
            keys = {**config.model_dump(), "builtin": list(dict.fromkeys([*config.builtin, OTP]))}
            others = [kind for kind in config.never_store if kind.lower() != OTP]
            self.may_store = others == config.never_store
            self.masking = given if OTP in config.builtin else Redactor(**keys)
            self.redaction = self.masking if self.may_store else Redactor(**{**keys, "never_store": others})
            own_kinds = {name: source for name, source in config.custom.items() if name.lower() == OTP}
        self._named = Redactor([OTP], own_kinds)

    def find(self, text: str, context: CodeContext) -> list[FoundCode]:
        normalised = NormalisedText(text)
        certain, guessed = self._named.find(text), []
        if normalised.digits:
            asked, guessed = map(normalised.in_original, _likely_codes(normalised, context))
            certain += asked
        starts = {span.start for span in certain}
        spans = merge([*certain, *guessed])
        return [FoundCode(start, end, starts.isdisjoint(range(start, end))) for start, end, _ in spans]

    def hide(self, masker: Masker, value: str) -> None:
        if isinstance(masker, ConversationMasker):
            masker.hide(value, OTP)


def _likely_codes(message: NormalisedText, context: CodeContext) -> tuple[list[Span], list[Span]]:
    """The numbers that answer the bank's request for a code, and those that only may be one."""
    text, question = message.text, NormalisedText(context.question).text
    kinds = asked_for(context.question)
    wants_another = _wants_another_number(question) or bool(kinds - _CODE_KINDS)
    is_mentioned = context.is_needed and _names_a_code(question)
    # "Take your time" and "That was wrong" leave an earlier request open.
    was_mentioned = context.is_needed and any(_names_a_code(each.lower()) for each in context.earlier)
    is_asked = bool(kinds & _CODE_KINDS) or (was_mentioned and context.has_just_failed)
    is_only_ask = context.is_collected or (is_asked and not wants_another)

    is_named = _names_a_code(text)
    expects_another = wants_another or context.awaits_other_value
    # A code that is sent twice comes the second time when the customer is already verified.
    is_bare_number = not _WORD.search(text) and not _ROUND_AMOUNT.fullmatch(text.strip())
    may_be_a_repeat = context.was_just_checked and not expects_another and is_bare_number
    in_any_groups = is_only_ask or is_named or may_be_a_repeat or (is_mentioned and not wants_another)
    numbers = code_shaped(message, in_any_groups=in_any_groups)
    usual = [span for span in numbers if digit_count(text, span) == USUAL_DIGITS]
    if usual:  # Beside a code of the usual length, four digits are a year or an amount.
        numbers = [span for span in numbers if digit_count(text, span) > 4]
    if is_only_ask:
        return numbers, []
    if is_mentioned or kinds & _CODE_KINDS:
        return usual, numbers if "otp" in kinds or not wants_another else []
    if may_be_a_repeat and usual:
        return usual, []
    if not context.is_needed or _OTHER_CODES.search(text):
        return [], []
    guessed = [span for span in numbers if follows_its_name(text, span)]
    if not expects_another:
        is_bare = len(_WORD.findall(text)) <= _FEW_WORDS
        if _DIGITS.search(question):
            guessed += numbers
        elif is_bare or is_named or was_mentioned or _TEXT_MESSAGE.search(text):
            guessed += usual
    return [], guessed


def _wants_another_number(question: str) -> bool:
    return bool(
        _ASKS_FOR_ANOTHER_NUMBER.search(_WHERE_IT_WENT.sub("", question)) or _OTHER_CODES.search(question)
    )


def _names_a_code(text: str) -> bool:
    return _NAMES_A_CODE.search(_OTHER_CODES.sub("", text)) is not None
