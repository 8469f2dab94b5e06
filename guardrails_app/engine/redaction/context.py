"""Classifies a number by its context: the words around it, or the JSON key above it."""

import re
from typing import NamedTuple

from guardrails_app.engine.redaction.keys import field_of

MONEY = "money"
#: Something that is nobody's personal value: a reference, a postcode, a time.
OTHER = "other"


class Cue(NamedTuple):
    """What the context says that a number is."""

    #: A personal kind such as "phone", or `MONEY` or `OTHER`. Empty if the context says nothing.
    kind: str = ""
    #: Only linking words stand between the cue and the number: "call me on", but not "I called about".
    direct: bool = False
    #: For a JSON key: what the key says that its whole value is. See `keys.py`.
    field: str = ""


NO_CUE = Cue()
#: Separates texts that are searched as one. It has a letter, NULs and line breaks, because different patterns
#: stop at different characters.
BOUNDARY = "\n\0x\0\n"
_WORDS = {
    "phone": """phone phones telephone tel ph mobile mob cell cellphone landline fax call calls called
        calling ring dial text texts texted sms whatsapp contact reach reached reachable answering message
        messages msisdn callback helpline hotline voicemail desk office registered telefon telefono teléfono
        telefone téléphone tél telefoon tlf handy móvil celular cellulare portable llámame appelez फोन फ़ोन
        मोबाइल""",
    "card": """card cards cc visa mastercard maestro amex rupay diners jcb unionpay pan tarjeta carte karte
        kreditkarte cartão कार्ड""",
    "aadhaar": "aadhaar aadhar adhaar adhar uid uidai आधार",
    "ssn": "ssn ssns social itin",
    MONEY: """amount amounts balance total sum owe owes owed due dues pay paid salary income limit price fee
        fees cost costs worth principal outstanding credit debit credited debited deposit withdraw transfer
        emi revenue paise cents minor""",
    OTHER: """account acct acc ref reference order invoice ticket case txn transaction utr rrn id ids
        identifier license licence passport policy loan tracking serial routing sort zip zipcode postcode
        postal code otp pin ip version isbn timestamp ts epoch time date created updated verified expires ms
        receipt confirmation cheque suite apt box ein vat dob born""",
}
_CUES = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_LINKING = """is are was s it its be the a an my our your his her their me us him them on at to of or and no
    nr num number numbers new old back please via under as now home work primary secondary alternate
    alternative personal direct main value security here this that ist es est mi mon meine numero número
    numéro nummer unter au al n है नंबर"""
_LINKING_WORDS = frozenset(_LINKING.split())
#: "Office: ..." gives a phone number; "the office is at ..." gives an address.
_LABELS_ONLY = frozenset({"office", "desk", "registered"})
_OWNERS = frozenset({"my", "his", "her", "your", "our", "their", "new", "old", "home", "work", "this"})
_WORD = re.compile(r"(?:[a-z]++|[^\W\d_]|[\u0900-\u0963])++")
#: Matched against the reversed text before a number: a whole word, followed only by spaces, ":" or "#".
_LABEL_BEFORE = re.compile(r"[ :#]{1,3}+([a-z]{2,12}+)(?:[ \n]|\Z)")
_DIGIT = re.compile("[0-9]")
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LOOKBACK = 64

_CURRENCIES = "rs|inr|usd|eur|gbp|chf|aed|sgd|aud|cad|jpy|idr|rp|vnd|ngn|kes|zar|pln|sek|nok|dkk|czk|huf|kr"
_CURRENCY_BEFORE = re.compile(rf"(?:[$€£₹¥₩₦₫₱]|\b(?:{_CURRENCIES})\.?) ?[+-]?\Z")
_CURRENCY_AFTER = re.compile(
    rf" ?(?:[€£₹¥₫%$](?! ?[0-9])|/-"
    rf"|(?:{_CURRENCIES}|zł|kč|rupees?|dollars?|euros?|pounds?|yen)\b(?!\.? ?[0-9]))"
)
_LABEL_AFTER = re.compile(
    r"[ (-]{1,3}(?:is (?:my|our|his|her|the) (?:new )?)?"
    r"(?:(?P<phone>mobile|cell|phone|fax|office|home|work|landline|whatsapp|(?<=my |ew )number)"
    r"|(?P<aadhaar>aadhaa?r)|(?P<ssn>ssn))\b(?! ?:| loan)"
)


def is_money(text: str, start: int, end: int) -> bool:
    """Whether a currency stands right beside the number."""
    return bool(_CURRENCY_BEFORE.search(text, max(0, start - 6), start) or _CURRENCY_AFTER.match(text, end))


def cue_for(text: str, start: int, end: int, key: Cue) -> Cue:
    """The cue for the number at `start:end`. `key`, the JSON key's cue, applies if the text gives none."""
    if is_money(text, start, end):
        return Cue(MONEY, True)
    cue = _cue_before(text, start, key)
    if not cue.direct and (label := _LABEL_AFTER.match(text, end)):
        return Cue(label.lastgroup or "", True)
    return cue


def label_before(text: str, start: int) -> str | None:
    """The kind that the word just before a number gives. This is the most common cue, and the cheapest."""
    label = _LABEL_BEFORE.match(text[max(0, start - 16) : start][::-1])
    return _CUES.get(label[1][::-1]) if label else None


def _cue_before(text: str, start: int, key: Cue) -> Cue:
    if kind := label_before(text, start):
        return Cue(kind, True)
    opening = text.rfind(BOUNDARY, max(0, start - _LOOKBACK - len(BOUNDARY)), start)
    opening = opening + len(BOUNDARY) if opening >= 0 else 0
    # The nine nearest words, nearest first.
    words = _WORD.findall(text, max(opening, start - _LOOKBACK), start)[:-10:-1]
    direct = True
    for index, word in enumerate(words):
        # A marker such as "[card removed]" names a kind, but says nothing about what follows it.
        if word == "removed":
            return NO_CUE
        kind = None if index and word in _LABELS_ONLY else _CUES.get(word)
        if kind in (MONEY, OTHER):
            # "the phone on my account is ..." gives a phone number, and "pay to ..." gives no amount.
            if index and words[0] in ("is", "to") and "phone" in map(_CUES.get, words[index:]):
                return Cue("phone")
            if _DIGIT.search(text, text.rfind(word, max(0, start - _LOOKBACK), start), start):
                return NO_CUE  # The word belongs to an earlier number: "order 123, 9876543210".
            if direct and not (kind == MONEY and words[0] in ("to", "on", "at")):
                return Cue(kind, True)
            return NO_CUE
        if kind:
            return Cue(kind, direct)
        if (word in _OWNERS or word in _LABELS_ONLY) and index and words[index - 1] == "number":
            return Cue("phone", direct)
        direct = direct and word in _LINKING_WORDS
    return Cue(key.kind, key.direct and direct) if start - opening <= _LOOKBACK else NO_CUE


def cue_of_key(key: str, parent: Cue) -> Cue:
    words = [word.lower() for word in _KEY_WORD.findall(key[-_LOOKBACK:])]
    return _cue_of_words(words, parent)._replace(field=field_of(words, parent.field))


def _cue_of_words(words: list[str], parent: Cue) -> Cue:
    """The key's last meaningful word decides: `phone_number` is a phone, and `phone_verified_at` is not."""
    if words[-1:] in (["at"], ["on"]) or words[-2:] in (["last", "call"], ["last", "contact"]):
        return Cue(OTHER, True)
    for word in reversed(words):
        if word in ("message", "messages", "text", "texts"):  # as keys, these hold prose
            return NO_CUE
        if word in _CUES:
            return Cue(_CUES[word], True)
        if word not in _LINKING_WORDS and word != "e":  # the "e" of "phone_e164"
            return NO_CUE
    return parent
