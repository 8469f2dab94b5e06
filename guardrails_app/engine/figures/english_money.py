"""Whether a number with no currency is money, judged by the English words around it."""

import re
from typing import Literal


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A bare number is money after one of these, with nothing but linking words between: "you owe about 4200".
_MONEY_WORDS = _set(
    "balance owe owes owed owing pay paid paying payment repay due dues fee fees amount charge charged total "
    "refund refunded limit emi instalment installment outstanding overdue cost costs debited credited "
    "penalty interest waived deposit arrears debt bill minimum payable funds savings settle settlement "
    "transfer withdraw overdraft principal"
)
_LINKING_WORDS = _set(
    "is are was were be been will would has have of at to a an the us you your now still only just about "
    "around roughly approximately currently today comes stand stands remaining for it ( ) : = | - "
    "usd eur gbp inr"
)
#: A number after one of these is an identifier or a year. After a label, "is" may come in between.
_LABELS = _set("number no # ref reference id code otp pin score year")
_BEFORE_IDENTIFIERS = _set(
    "ending ends in on at since until before after account card loan ticket case call dial form"
)
_BEFORE_SHORT_LABELS = _LABELS | _set("call dial ring phone text helpline hotline case ticket")
_BALANCE_FOLLOWS = re.compile(
    r" (?:left|available|remaining|in (?:your|the) (?:[a-z]+ )?(?:account|wallet))\b"
)
_CLAUSE_END = re.compile(r"[.;!?](?: |$)|\n|[0-9]")
_OWED = _set("due outstanding overdue")
#: A number before one of these is a count, in a reply and in a source alike.
_COUNTED = _set(
    "% percent seconds minutes hours days weeks months years times digits points instalments installments "
    "emis payments transactions attempts tries cards accounts loans bills pages miles branches atms "
    "customers units"
)
_UNITS = _COUNTED | _set(
    "per second minute hour day week month year business working calendar time am pm st nd rd th x "
    "digit point equal"
)
#: These may stand between a count and its noun: "2 overdue payments".
_COUNT_ADJECTIVES = _set(
    "reward loyalty bonus overdue outstanding missed unpaid remaining more monthly weekly"
)

_TOKEN = re.compile(r"[a-z]+|[0-9]+|[^ \t\r]")
_LOOKS_LIKE_MONEY = re.compile(r"[0-9]{1,3}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?|[0-9.' ]+[.,][0-9]{2}")
_TIME = re.compile(r"(?:[01]?[0-9]|2[0-3])\.[0-5][0-9]")
_BEFORE_A_TIME = _set("at by from to until before after between and -")
_PART_OF_SOMETHING = re.compile(r"[-/:][0-9]")
_PHONE = re.compile(r"[0-9]{3,5} [0-9]{3} ?[0-9]{4}(?![0-9.,]?[0-9])")
_LAST_DIGITS = ("ending", "ending in", "ending with", "ends in", "ends with", "#")

#: `count`: it is plainly a count or a time. `label`: it may be a reference or a phone number.
Meaning = Literal["money", "count", "label"]


def meaning_in_english(text: str, start: int, end: int, *, ends_a_range: bool) -> Meaning:
    """What the number between `start` and `end` is. `ends_a_range` says that an amount came just before."""
    number = text[start:end]
    # `lead` is the text before the number. `sign` and `after` are the nearest tokens, padded with "".
    lead = text[max(0, start - 48) : start].lower()
    before = ["", "", *_TOKEN.findall(lead, lead.rfind(" ", 0, -5) + 1)]
    after = [*_TOKEN.findall(text[end : end + 20].lower()), "", ""]
    sign, unit = before[-2] if before[-1] == "-" else before[-1], after[0]
    if is_last_digits(text, start) or _PHONE.match(text, start):
        return "label"
    if unit in _COUNTED or _is_not_money(text, start, end, lead, after, sign, unit):
        return "count"
    owed = unit in _OWED and len(number) > 1
    if (
        owed
        or ends_a_range
        or _money_shaped(number, sign)
        or _context_says_money(text, end, lead, number, sign)
    ):
        return "money"
    # Three digits are more often a name, as in "a 529 plan", than a phone number or a code.
    return (
        "label" if len(number) > 3 or not _BEFORE_SHORT_LABELS.isdisjoint(_TOKEN.findall(lead)) else "count"
    )


def is_last_digits(text: str, start: int) -> bool:
    """Whether the number at `start` is the end of a card's. `# ` stands for its hidden digits."""
    return text[max(0, start - 12) : start].lower().rstrip().endswith(_LAST_DIGITS)


def is_counted(word: str) -> bool:
    """Whether a number before this word is a count, even in a source."""
    return word in _COUNTED


def _after_money_word(lead: str) -> bool:
    for token in reversed(_TOKEN.findall(lead)):
        if token not in _LINKING_WORDS:
            return token in _MONEY_WORDS
    return False


def _in_a_clause_about_money(lead: str) -> bool:
    """True after "your balance as of today is", but not after "the balance on the card ending"."""
    tokens = _TOKEN.findall(_CLAUSE_END.split(lead)[-1])
    before, last = ["", "", *tokens][-2:]
    if last in _LABELS or last in _BEFORE_IDENTIFIERS or (last in ("is", ":", ".") and before in _LABELS):
        return False
    return not _MONEY_WORDS.isdisjoint(tokens) or tokens[-2:] == ["link", "for"]


def _is_a_count(text: str, start: int, end: int, lead: str, after: list[str]) -> bool:
    """Whether a number is a count, or another number that can follow "pay" without being money.

    Examples are "1 of 6", "24/7" and the number of a list's first item.
    """
    if after[0] in _COUNT_ADJECTIVES:
        return after[1] in _COUNTED and (end - start <= 2 or after[1] in ("points", "miles"))
    if end - start > 2:
        return False
    return (
        (after[0] == "of" and after[1].isdigit())
        or text.startswith("24/7", start)
        or (text.startswith("1. ", start) and lead.rstrip().endswith(":"))
    )


def _is_not_money(text: str, start: int, end: int, lead: str, after: list[str], sign: str, unit: str) -> bool:
    """Whether the words around a number with no currency show that it is something other than money."""
    if unit in _UNITS and (unit != "per" or after[1] == "cent"):
        return True
    if sign in ("v", "para") or text.startswith("(k)", end):
        return True
    if _PART_OF_SOMETHING.match(text, end) and not _after_money_word(lead):
        return True
    return _is_a_count(text, start, end, lead, after)


def _context_says_money(text: str, end: int, lead: str, number: str, sign: str) -> bool:
    """Whether the words around a number with no currency show that it is money."""
    plain = 2 < len(number) < 10 and number.isdigit() and number[0] != "0" and sign != "+"
    if plain and _BALANCE_FOLLOWS.match(text, end):
        return True
    return _after_money_word(lead) or (plain and _in_a_clause_about_money(lead))


def _money_shaped(number: str, word_before: str) -> bool:
    """True for 4,200 and 42.50, but not for the time in "until 17.30"."""
    a_time = word_before in _BEFORE_A_TIME and _TIME.fullmatch(number)
    return not a_time and _LOOKS_LIKE_MONEY.fullmatch(number) is not None
