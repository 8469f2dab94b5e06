"""Finds values that are personal only because of what the bank asked: "What is your CVV?" "123"."""

import re
from collections.abc import Callable, Collection, Iterator

from guardrails_app.engine.redaction import named, passwords
from guardrails_app.engine.redaction import vocabulary as words
from guardrails_app.engine.redaction.checksums import is_card_prefix
from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, cue_for
from guardrails_app.engine.redaction.figures import is_figure
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.spans import Span, merge

_SENTENCE = re.compile(r"[^.!?\n।]++[.!?]?")
_VERBS = (
    "enter|re-enter|provide|tell|send|type|give|confirm|need|share|reply|what|choose|have"
    "|cuál|ingrese|introduzca|indique|escriba|dígame|qual|digite|informe|quel|saisir|saisissez|entrez"
    "|indiquer|indiquez|wie|geben|nennen|inserisca|inserisci|wat|voer"
)
_HINDI_VERBS = "क्या है|बता|दर्ज|भेज"
_REQUEST = re.compile(rf"\?|:\W*$|\b(?:please|(?!have|choose)(?:{_VERBS}))\b|{_HINDI_VERBS}")
_WARNING = re.compile(
    r"\b(?:never|not|no one|nobody|without|no need"
    r"|nunca|no comparta|não|jamais|pas|nie|niemals|nicht|mai|nooit)\b"
    r"|n't\b|कभी|नहीं| न | मत "
)
_ASKS_FOR_A_FIGURE = re.compile(r"\b(?:how much|what amount|the amount|last (?:four|4)|which card)\b")
_BETWEEN = (
    rf"{words.IS}|{words.OWNER}|me|us|with|a|in|current|full|card|atm|upi|online|banking|account|login|app"
    r"|(?:4|6|four|six)[ -]digit|would you like|tu|seu|sua|o|votre|sie|bitte|ihre?n?|il|suo|uw"
)
#: In "a password reset link", the name only describes something else.
_NOT_THE_SECRET_ITSELF = r"(?![ -](?:reset|reminder|change|hint|problem|issue|letter|mailer|request)s?\b)"  # nosec B105
#: These contain a verb from `_VERBS`, but are offers and not requests: "Shall I send a new PIN?"
_OFFER = re.compile(r"\b(?:(?:i|we)(?:'ll| will| can)?|me to) (?:send|give|provide)\b|\byou need an?\b")


def _direct_request(names: str) -> re.Pattern[str]:
    """A pattern for "Enter your new PIN" and "PIN:", but not for "Enter the code to reset your PIN"."""
    name = words.whole(names) + _NOT_THE_SECRET_ITSELF
    return re.compile(
        rf"\b(?:{_VERBS})(?:'s)?(?: (?:{_BETWEEN}))*+ \W{{0,2}}{name}"
        rf"|^\W*(?:and )?(?:(?:{words.OWNER}) )*{name}\W*[:?]|{name} (?:{_HINDI_VERBS})"
    )


_PIN_REQUEST = _direct_request(words.PIN)
_PASSWORD_REQUEST = _direct_request(words.PASSWORD)
_NAMES = {
    "cvv": re.compile(words.whole(words.CVV)),
    "otp": re.compile(words.whole(words.OTP)),
    "account": re.compile(words.whole(words.ACCOUNT)),
    "card": re.compile(words.whole(words.CARD)),
}
_LONGER_OTP = re.compile(words.whole(words.LONGER_OTP))
_POSTAL_PIN = re.compile(words.whole(words.POSTAL_PIN))
_BANKING_PIN = re.compile(words.whole(words.BANKING_PIN))

_STARTS = r"(?<![\w+])(?<![0-9][.,/:-])"
_DIGITS = {
    "cvv": re.compile(_STARTS + r"([0-9]{3,4}|[0-9](?:[ -][0-9]){2,3})(?!\w|[.,/:-][0-9])"),
    "pin": re.compile(_STARTS + named.PIN_DIGITS),
    "otp": re.compile(_STARTS + named.OTP_DIGITS),
    "card": re.compile(_STARTS + r"([0-9]{4}(?:[ -]?[0-9]{4}){1,2}|[0-9]{4}[ -][0-9]{6})(?![ -]?[0-9])"),
    "account": re.compile(_STARTS + named.ACCOUNT_DIGITS),
}
_LAST_DIGITS = re.compile(r"(?:ending|ends)(?: in| with)? \Z")


def answers_to(question: Callable[[], str], answer: str, kinds: Collection[str]) -> list[Span]:
    """The values of `kinds` in `answer` that the bank asked for. `question` is called only if needed."""
    normalised = NormalisedText(answer)
    possible = [span for kind in _DIGITS if kind in kinds for span in _numbers(normalised, kind)]
    if "password" in kinds:
        possible += passwords.in_answer(normalised)
    if not possible:
        return []
    asked = asked_for(question())
    if "cvv" in asked or "longer_otp" in asked:
        # "Security code" may mean a one-time code too, but only if the answer is too long for a CVV.
        possible = [span for span in possible if span.kind != "otp" or span.end - span.start > 4]
        asked.add("otp")
    if "pin_code" in asked and "pin" not in asked:
        possible = [span for span in possible if not _is_postcode(normalised, span)]
        asked.add("pin")
    return normalised.in_original(merge(span for span in possible if span.kind in asked))


def possible_codes(normalised: NormalisedText) -> list[Span]:
    """The numbers that have the shape of a one-time code, whatever the bank asked for."""
    return _numbers(normalised, "otp")


def asked_for(question: str) -> set[str]:
    """The kinds that the bank's message asks for. A warning such as "Never share your CVV" asks for none."""
    sentences = [
        each for each in _SENTENCE.findall(NormalisedText(question).text) if not _WARNING.search(each)
    ]
    requests = [each for each in sentences if _REQUEST.search(each) or _PASSWORD_REQUEST.search(each)]
    asked = {"cvv"} if any(map(_NAMES["cvv"].search, requests)) else set()
    if any(map(_ASKS_FOR_A_FIGURE.search, requests)):
        return asked
    asked |= {kind for kind, name in _NAMES.items() if any(map(name.search, requests))}
    # "We have sent you a one-time code. Please enter it."
    if requests and any(map(_NAMES["otp"].search, sentences)):
        asked.add("otp")
    elif any(map(_LONGER_OTP.search, requests)):
        asked.add("longer_otp")
    for sentence in sentences:
        if not _NAMES["otp"].search(sentence):
            asked |= _secrets_asked_for(_OFFER.sub("", sentence))
    return asked


def _secrets_asked_for(sentence: str) -> set[str]:
    """The result may hold `pin_code`: a PIN or a postcode. Only the answer can show which."""
    asked = {"password"} if _PASSWORD_REQUEST.search(sentence) else set()
    if _PIN_REQUEST.search(sentence):
        may_be_postal = _POSTAL_PIN.search(sentence) and not _BANKING_PIN.search(sentence)
        asked.add("pin_code" if may_be_postal else "pin")
    return asked


def _is_postcode(normalised: NormalisedText, span: Span) -> bool:
    return span.kind == "pin" and named.is_postcode(normalised.text[span.start : span.end])


def _numbers(normalised: NormalisedText, kind: str) -> list[Span]:
    found = list(_candidate_numbers(normalised, kind))
    text = normalised.text
    if kind == "cvv":  # Four digits may be a year, so three are preferred.
        three_digits = [span for span in found if sum(map(str.isdigit, text[span.start : span.end])) == 3]
        return three_digits or found
    if kind == "card":
        return [span for span in found if is_card_prefix(re.sub("[ -]", "", text[span.start : span.end]))]
    return found


def _candidate_numbers(normalised: NormalisedText, kind: str) -> Iterator[Span]:
    """Numbers of the right length that are not an amount, a date, a reference or part of a longer number."""
    text = normalised.text
    # A run that is longer than an expiry date and a code together is a card or phone number in groups.
    long_runs = [(start, end) for start, end in normalised.long_numbers if end - start > len("12/2027 123")]
    long_run_at = {at: run for run in long_runs for at in range(*run)}
    for number in _DIGITS[kind].finditer(text):
        start, end = number.span(1)
        cue = cue_for(text, start, end, NO_CUE)
        if cue.direct and cue.kind in (MONEY, OTHER):
            continue
        in_longer_number = long_run_at.get(start, (start, end)) != (start, end)
        if in_longer_number or _LAST_DIGITS.search(text, max(0, start - 16), start):
            continue
        if number[1].isdigit() or not is_figure(text, start, end):
            yield Span(start, end, kind)
