"""Finds values by the name beside them: security codes, PINs, one-time codes, passwords, account numbers.

One search finds the names, and each value is looked for a bounded way around its name.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import re2

from guardrails_app.engine.redaction import passwords
from guardrails_app.engine.redaction import vocabulary as words
from guardrails_app.engine.redaction.context import BOUNDARY, NO_CUE, cue_for, is_money
from guardrails_app.engine.redaction.figures import is_figure
from guardrails_app.engine.redaction.normalise import NormalisedText, re2_spans
from guardrails_app.engine.redaction.spans import Span

#: Not the start of a longer number, an amount or a date.
_ENDS = r"(?![a-z0-9]|[.,/:-][0-9]{1,2}\b(?!/)|[.,][0-9]{3})"
CVV_DIGITS = rf"([0-9]{{3,4}}|[0-9](?:[ -][0-9]){{2,3}}){_ENDS}"
_PHONE_NUMBER = r"(?:0[38]|1[38])00[ -][0-9]|0[0-9]{3}[ -][0-9]{3}[ -][0-9]{3}"
PIN_DIGITS = rf"(?!{_PHONE_NUMBER})([0-9]{{4,8}}|[0-9](?:[ -][0-9]){{3,5}}){_ENDS}"
_LONGER_OTP_DIGITS = rf"([0-9]{{5,8}}|[0-9]{{3}}[ -][0-9]{{3}}|[0-9](?:[ -][0-9]){{4,7}}){_ENDS}"
OTP_DIGITS = rf"([0-9]{{4,8}}|[0-9]{{3}}[ -][0-9]{{3}}|[0-9](?:[ -][0-9]){{3,7}}){_ENDS}"
ACCOUNT_DIGITS = (
    r"([0-9]{6,20}+(?:-[0-9]{1,12}){0,3}|(?=(?:[ .-]?[0-9]){7})[0-9]{1,5}+(?:[ .-][0-9]{1,12}+){1,5})"
    r"(?![a-z0-9]|[.,/:][0-9])"
)

_FILLERS = f"{words.IS}|{words.NUMBER}|{words.OWNER}|it|s|its|reads|says|be|should|would|um|uh|i|think"
_ABOUT_A_CARD = (
    f"{_FILLERS}|{words.OF_A_CARD}|code|back|(?:[3-8]|three|four|six)[ -]digits?"
    "|(?:ending|ends)(?: in| with)? [0-9]{4}"
)
_THAT_I_USE = "i (?:use|used|got|received|chose|entered|typed|set|have|had) (?:is|was)"
_A_CARD = "card|visa|mastercard|amex|rupay"
#: What stands for the digits that are not shown, as in `****7316`.
_HIDDEN_DIGITS = r"(?:[*•x]{2,4} ?){1,3}"
_ABOUT_A_SECRET = (
    rf"(?:{_A_CARD}) \(?(?:{_HIDDEN_DIGITS})?[0-9]{{4}}(?![ -][0-9])"
    f"|{_THAT_I_USE}|{_ABOUT_A_CARD}|now|still|me|to|as|from(?= [0-9]{{4,8}} to)"
)
#: Between words, but not across the end of a sentence.
_SPACE = r"(?:(?!(?<!\.)(?<!no)(?<!nr)[.?!]\s)[\W_])"
#: "for a payment of Rs. 500 at SHOP is", but not "for the card whose last four is".
_PURPOSE = (
    r" (?:for|to) (?:[^.,?!\n]|[.,](?=[0-9])|(?<=rs)\.){1,80}?"
    r"(?<!number)(?<!four)(?<!digits)(?<!year)(?<!balance)(?<!amount)(?<!limit) is:? "
)
_THEN_THE_NEW_ONE = r",? (?:and )?(?:the |my )?new (?:one )?(?:is )?"

#: Text before a number that shows that it is not a secret, although it follows the name of one.
_BEFORE_OTHER_NUMBERS = (
    rf"(?:\b(?:{_A_CARD})|ending|ends)(?: in| with| no\.?| number)? \(?",  # a card's last digits
    r"\b(?:for|on) |\bwithout (?:an? )?(?:pin|otp)(?: is|:) ",  # an amount
    r"\b(?:send|sent|sms|text) (?:the |an? |your )?(?:pin|otp) to ",  # a short code
    r"[a-z]_",  # the end of an identifier such as `reset_pin_6284`
)
_NOT_A_SECRET = re.compile(rf"(?:{'|'.join(_BEFORE_OTHER_NUMBERS)})\Z")
_PARTLY_HIDDEN = re.compile(r"(?:\*{4}|•{2}|xx) ?\Z")
_POSTAL_PIN = re.compile(rf"(?:{words.POSTAL_PIN})\D{{0,12}}\Z")
_BANKING_PIN = re.compile(rf"\b(?:{words.BANKING_PIN})\D{{0,18}}\Z")
_ADDRESS_WORD = re.compile(
    r"\b(?:address|postal|road|rd|street|marg|nagar|colony|sector|lane|flat|floor|district|village|city)\b"
)
_BALANCE = re.compile(r"\b(?:balance|amount|total|money|limit)\b\D{0,32}\Z")
_SAYS_NUMBER = re.compile(rf"(?:{words.NUMBER}|#)\W{{0,3}}(?:(?:{words.IS}) )?\Z")
_ON_THE_BACK = re.compile(
    r"(?<![\w.,/-])([0-9]{3,4}) (?:is )?on the back(?! of (?!(?:the|my|your) card))(?![ :]{1,3}[0-9])"
)


@dataclass(frozen=True, slots=True)
class _Label:
    kind: str
    names: str
    #: Each pattern captures the value as its only group. They match a value after its name, a value before
    #: its name, and a second value after the first.
    value_after: re.Pattern[str]
    value_before: re.Pattern[str]
    next_value: re.Pattern[str] | None


def _label(kind: str, names: str, gap: str, digits: str, joiners: str = "") -> _Label:
    return _Label(
        kind,
        names,
        re.compile(rf"{words.whole(names)}(?:{gap}){digits}"),
        re.compile(rf"(?<![\w.,/-]){digits} (?:(?:{words.IS}) (?:(?:{words.OWNER}) ){{0,2}}|\()\Z"),
        re.compile(rf"(?:{joiners}){digits}") if joiners else None,
    )


def _gap(links: str, space: str = _SPACE) -> str:
    return rf"(?:{space}{{1,6}}+(?:{links})(?![a-z])){{0,9}}{space}{{0,8}}+"


_SECRET_GAP = f"{_gap(_ABOUT_A_SECRET)}|{_PURPOSE}"
_LABELS = (
    _label("cvv", words.CVV, _gap(_ABOUT_A_CARD, r"[\W_]"), CVV_DIGITS),
    _label("pin", words.PIN, _SECRET_GAP, PIN_DIGITS, rf",? (?:to|or|not) |{_THEN_THE_NEW_ONE}"),
    _label("otp", words.OTP, _SECRET_GAP, OTP_DIGITS, rf",? (?:and|or|not) |{_THEN_THE_NEW_ONE}"),
    _label("otp", words.LONGER_OTP, _gap(_FILLERS), _LONGER_OTP_DIGITS),
    _label("account", words.ACCOUNT, _gap(_FILLERS), ACCOUNT_DIGITS, ",? (?:and|or) |, "),
)
_NAMES = {label.names: re.compile(words.whole(label.names)) for label in _LABELS}
_PASSWORD = re.compile(words.whole(words.PASSWORD))
_ENDS_A_NAME = re.compile(r"(?:one[ -]?time|verification|authentication|activation|sms|text|2fa|mfa) \Z")
_VALUE_FOLLOWS = re.compile("[ :]{1,3}[0-9]")

#: Looser than the patterns above, and with no look-around, so that RE2 can search for it in one pass.
_LINKING_WORDS = f"{_FILLERS}|{words.OF_A_CARD}|code|back|now|still|me|to|as|from"
_LINKING_WORDS += f"|three|four|six|digits?|ending|ends|in|with|xx|{_THAT_I_USE}"
_NUMBER_MAY_FOLLOW = f"(?:(?:[^a-z0-9]|{_LINKING_WORDS})*[0-9])"
_VALUE_MAY_PRECEDE = rf"[0-9]\S* (?:(?:{words.IS}) (?:(?:{words.OWNER}) )*|\()?"
_WORD_START = re.compile(r"(?<![a-z])\w")


class NamedValues:
    def __init__(self, kinds: Collection[str]) -> None:
        self._labels = [label for label in _LABELS if label.kind in kinds]
        self._passwords = "password" in kinds
        names = [label.names for label in self._labels]
        openings = [f"(?:{label.names}){_NUMBER_MAY_FOLLOW}" for label in self._labels]
        if "pin" in kinds or "otp" in kinds:
            openings.append(f"(?:{words.PIN}|{words.OTP}) (?:for|to) ")
        if self._passwords:
            names.append(words.PASSWORD)
            openings.append(f"(?:{words.PASSWORD})(?:{passwords.MAY_FOLLOW})")
        if "cvv" in kinds:
            names.append("on the back")
        self._any_name = re.compile(words.whole("|".join(names)))
        passages = f"(?:^|[^a-z])(?:{'|'.join(openings)})|{_VALUE_MAY_PRECEDE}(?:{'|'.join(names)})"
        self._passages = re2.compile(passages.encode()) if names else None

    def _names(self, text: str) -> Iterator[int]:
        """Yield the offset of each name that may have a value beside it. In prose, most names have none."""
        if self._passages is None:
            return
        for start, end in re2_spans(self._passages, text):
            for word in _WORD_START.finditer(text, start, end):
                if self._any_name.match(text, word.start()):
                    yield word.start()

    def find(self, normalised: NormalisedText) -> Iterator[Span]:
        text = normalised.text
        for at in self._names(text):
            for label in self._labels:
                name = _NAMES[label.names].match(text, at)
                if name and not _is_one_time(label.kind, text, at):
                    yield from _numbers(label, text, name)
            name = _PASSWORD.match(text, at) if self._passwords else None
            if name and not _is_one_time("password", text, at):
                yield from passwords.named_at(normalised, *name.span())
            if text.startswith("on the back", at):
                code = _ON_THE_BACK.search(text, max(0, at - 8), at + 32)
                if code and not is_money(text, *code.span(1)):
                    yield Span(*code.span(1), "cvv")


def _is_one_time(kind: str, text: str, at: int) -> bool:
    """A tool may need a "one-time password", so it must not be removed as a password or a PIN."""
    if kind not in ("pin", "password"):
        return False
    return bool(_NAMES[words.OTP].match(text, at) or _ENDS_A_NAME.search(text, max(0, at - 16), at))


def _numbers(label: _Label, text: str, name: re.Match[str]) -> Iterator[Span]:
    found = label.value_after.match(text, name.start())
    if not found and not _VALUE_FOLLOWS.match(text, name.end()):
        found = label.value_before.search(text, max(0, name.start() - 48), name.start())
    while found and not _is_something_else(label.kind, text, *found.span(1)):
        yield Span(*found.span(1), label.kind)
        found = label.next_value.match(text, found.end(1)) if label.next_value else None


def _is_something_else(kind: str, text: str, start: int, end: int) -> bool:
    value, before = text[start:end], text[max(0, start - 64) : start].rpartition(BOUNDARY)[2]
    if is_money(text, start, end):
        return True
    if kind == "account":
        if not value.isdigit() and is_figure(text, start, end):
            return True
        if _SAYS_NUMBER.search(before):
            return False
        is_phone = cue_for(text, start, end, NO_CUE).kind == "phone"
        return is_phone or value.endswith("000") or bool(_BALANCE.search(before))
    if kind == "pin" and is_postcode(value) and not _BANKING_PIN.search(before):
        around = (
            text[max(0, start - 120) : start].rpartition(BOUNDARY)[2]
            + text[start : end + 40].partition(BOUNDARY)[0]
        )
        return bool(_POSTAL_PIN.search(before) or _ADDRESS_WORD.search(around))
    return kind != "cvv" and bool(_NOT_A_SECRET.search(before) or _PARTLY_HIDDEN.search(before))


def is_postcode(value: str) -> bool:
    """India's postcodes have six digits and are also called PINs."""
    return len(value) == 6 and value.isdigit() and value[0] != "0"
