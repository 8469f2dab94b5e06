"""Finds values that only their JSON key identifies, such as `"pin": 4821` and `"last_name": "Rao"`."""

import re

from guardrails_app.engine.redaction import passwords
from guardrails_app.engine.redaction.spans import Span

#: Below a key such as `merchant`, names and addresses are not personal.
_NON_PERSON = "thing"
#: Under `pin_code`, six digits are an Indian postcode.
_PIN_CODE = "pin_code"

_NON_PERSONS = (
    "(?:merchant|product|plan|bank|branch|atm|store|shop|category|scheme|currency|country|file|tool|agent)s?"
    "|branches|categories"
)
_PEOPLE = (
    "full|first|last|middle|given|family|maiden|legal|preferred|display|nick|sur|fore|f|l|customer|client|user"
    "|holder|cardholder|owner|account|payee|payer|beneficiary|recipient|sender|counterparty|debtor|creditor"
    "|applicant|borrower|nominee|guarantor|contact|member|person|father|mother|spouse|s"
)
_NUMBER = "(?: ?(?:numbers?|num|no|nr|value))?"
#: Each pattern matches the end of a key that is written as words with spaces. The first that matches wins.
_KEYS = {
    "cvv": rf"(?:cv[vcn]|csc|cv|security ?code|card ?verification)(?: ?code)?{_NUMBER}",
    "otp": (
        r"\b(?:t?otp(?: code)?|one ?time ?(?:code|pass ?word|pass ?code|pin)"
        rf"|(?:verification|sms) code){_NUMBER}"
    ),
    _PIN_CODE: r"\bpin ?code",
    "pin": rf"\b[mti]?pin{_NUMBER}",
    "password": r"(?<!reset )(?<!forgot )(?<!change )\b(?:pass ?(?:word|code|phrase)|passwd|pwd)",  # nosec B105
    "account": rf"\b(?:accounts?|acct|acc|a c|bban){_NUMBER}",
    "date_of_birth": r"\b(?:dob|date ?of ?birth|birth ?(?:date|day)|born(?: on)?)",
    _NON_PERSON: rf"\b(?:{_NON_PERSONS})(?: (?:name|address|details|info))?",
    "name": rf"(?:^|\b(?:{_PEOPLE}) ?)names?|\bname on (?:card|account)|\b(?:account|card) ?holders?",
    "address": (
        r"(?<!ip )(?<!mac )(?<!web )(?<!mail )(?<!wallet )(?<!upi )\b(?:addr|address(?:es)?)(?: ?lines?)?"
        r"|\b(?:street(?: name)?|post(?:al)? ?code|zip(?: ?code)?)"
    ),
}
#: The kind of each field's value.
FIELDS = {field: field for field in _KEYS if field != _NON_PERSON} | {_PIN_CODE: "pin"}
_KEY_PATTERNS = {field: re.compile(rf"(?:{pattern})\Z") for field, pattern in _KEYS.items()}
#: `limit_without_pin` is a limit, and `how_to_set_a_password` is advice.
_ABOUT_SOMETHING_ELSE = re.compile(r"^how to |\b(?:without|per) \w+\Z")
_SAME_VALUE = frozenset({"value", "number", "no", "code", "new", "old", "current"})
_PARTS_OF_A_NAME = frozenset({"first", "last", "middle", "given", "family", "full", "text", "value"})
_NOT_PART_OF_AN_ADDRESS = re.compile(
    r"\b(?:country|state|region|type|kind|use|status|label|id|at|on|date|since|from|to|phone|mobile|email)\b"
)

_VALUES = {
    "cvv": re.compile("[0-9]{3,4}"),
    "pin": re.compile("[0-9]{4,8}"),
    _PIN_CODE: re.compile("[0-9]{4,5}"),
    "otp": re.compile("(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9 -]{3,9}"),
    "account": re.compile("[A-Za-z]{0,4}[0-9](?:[ .-]?[0-9]){5,24}"),
    "date_of_birth": re.compile(r"(?=.*\d).{6,40}"),
}
_NO_VALUE = re.compile(r"\[\w+(?: removed)?\]|\W*|n/?a|none|null|unknown", re.IGNORECASE)


def field_of(words: list[str], parent: str) -> str:
    """The field that a key with these words holds, or "". `parent` is the field of the key above it."""
    key = " ".join(words)
    if _ABOUT_SOMETHING_ELSE.search(key):
        return ""
    field = next((field for field, pattern in _KEY_PATTERNS.items() if pattern.search(key)), "")
    if parent == _NON_PERSON and field in ("", "name", "address"):
        return _NON_PERSON if field else ""
    if parent == _NON_PERSON and key == "pin":  # a branch's postcode
        return _PIN_CODE
    if parent == "address" and field in ("", "pin", _PIN_CODE):
        return "" if _NOT_PART_OF_AN_ADDRESS.search(key) else "address"
    inherited = _PARTS_OF_A_NAME if parent == "name" else _SAME_VALUE
    return field or (parent if key in inherited else "")


def value_of(text: str, field: str) -> Span | None:
    """The span of `text` without surrounding spaces, if it is a possible value for `field`."""
    value = text.strip()
    if field in _VALUES:
        if not _VALUES[field].fullmatch(value):
            return None
    elif _NO_VALUE.fullmatch(value) or (field == "password" and not passwords.is_possible(value)):
        return None
    start = text.index(value)
    return Span(start, start + len(value), FIELDS[field])
