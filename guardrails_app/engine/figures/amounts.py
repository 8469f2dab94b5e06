"""Finds amounts of money, such as 4,200.00, 4.200,00, 1,00,000, 1.5 lakh and fifty dollars."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_THREE_DECIMALS = _set("kwd bhd omr jod tnd")
_CODES = _THREE_DECIMALS | _set(
    "usd eur gbp inr jpy cny chf cad aud nzd sgd hkd aed sar qar zar ngn kes ghs egp brl mxn idr myr thb vnd "
    "pkr bdt lkr npr sek nok dkk pln czk huf krw php rs rp rm kr ksh"
)
_CURRENCY_WORDS = _set(
    "dollar dollars buck bucks euro euros pound pounds quid rupee rupees rupaye yen yuan franc francs peso "
    "pesos dirham dirhams riyal riyals rand naira shilling shillings reais dolares"
)
_MINOR_WORDS = _set("cent cents paise paisa pence")
_SCALES = {
    **dict.fromkeys(("k", "thousand"), 10**3),
    **dict.fromkeys(("lakh", "lakhs", "lac", "lacs"), 10**5),
    **dict.fromkeys(("m", "mn", "million"), 10**6),
    **dict.fromkeys(("cr", "crore", "crores"), 10**7),
    **dict.fromkeys(("bn", "billion"), 10**9),
}
# A bare number is money after one of these, with nothing but linking words between: "you owe about 4200".
_MONEY_WORDS = _set(
    "balance owe owes owed owing pay paid paying payment repay due dues fee fees amount charge charged total "
    "refund refunded limit emi instalment installment outstanding overdue cost costs debited credited "
    "penalty interest waived deposit arrears debt bill minimum payable funds savings settle settlement "
    "transfer withdraw overdraft principal"
)
_MONEY_HINTS = frozenset(word.encode() for word in (*_MONEY_WORDS, "link"))
_ONLY_LETTERS = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_LINKING_WORDS = _set(
    "is are was were be been will would has have of at to a an the us you your now still only just about "
    "around roughly approximately currently today comes stand stands remaining for it ( ) : = | -"
)
#: A number after one of these is an identifier or a year. After a label, "is" may come in between.
_LABELS = _set("number no # ref reference id code otp pin score year")
_BEFORE_IDENTIFIERS = _set(
    "ending ends in on at since until before after account card loan ticket case call dial form"
)
_NUMBERED = _set("version v section clause paragraph para article rule")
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
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBER_WORDS = {
    **{word: value for value, word in enumerate(f"zero {_SMALL} seventeen eighteen nineteen".split())},
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "seventy": 70,
    "eighty": 80,
    "ninety": 90,
}

_NUMBER = re.compile(r"[0-9](?:[0-9]{0,2}(?: [0-9]{3}(?![0-9])){1,6}(?:[.,][0-9]+)?|[0-9]*(?:[.,'][0-9]+)*)")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:([., '])[0-9]{2,3})*([., '])[0-9]{3})(?:(?!\3)[.,]([0-9]+))?")
_NO_SEPARATORS = str.maketrans("", "", "., '")
_PLAIN = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_TOKEN = re.compile(r"[a-z]+|[0-9]+|[^ \t\r]")
_LOOKS_LIKE_MONEY = re.compile(r"[0-9]{1,3}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?|[0-9.' ]+[.,][0-9]{2}")
_TIME = re.compile(r"(?:[01]?[0-9]|2[0-3])\.[0-5][0-9]")
_BEFORE_A_TIME = _set("at by from to until before after between and -")
_PART_OF_SOMETHING = re.compile(r"[-/:][0-9]")
_PHONE = re.compile(r"[0-9]{3,5} [0-9]{3} ?[0-9]{4}(?![0-9.,]?[0-9])")
_LAST_DIGITS = ("ending ", "ending in ", "ending with ", "ends in ", "ends with ")
_RUPEES_IN_HINDI = ("रु", "रू")
_NAMED_IN_WORDS = _set(
    "dollar buck euro pound quid rupee peso dirham hundred thousand lakh crore illion zero"
)

#: An amount as written, and its possible values. The only value of a mistyped number, such as 4,2,00, is its
#: spelling.
Amount = tuple[str, tuple[Decimal | str, ...]]


def _is_currency(token: str) -> bool:
    return (
        token in _CODES
        or token in _CURRENCY_WORDS
        or (len(token) == 1 and unicodedata.category(token) == "Sc")
    )


def _possible_values(number: str, *, three_decimals: bool) -> list[Decimal]:
    """Parse a number. A separator before three digits groups thousands.

    With `three_decimals`, a full stop there may also be a decimal point: 4.200 is 4200 or 4.2.
    """
    if len(number) > 32:
        return []
    if number.isdigit():
        return [Decimal(number)]
    values = []
    if grouped := _GROUPED.fullmatch(number):
        values.append(Decimal(grouped[1].translate(_NO_SEPARATORS) + "." + (grouped[4] or "0")))
    if _PLAIN.fullmatch(number) and (not grouped or (three_decimals and "." in number)):
        values.append(Decimal(number.replace(",", ".")))
    return values


def _mentions_money(lead: str) -> bool:
    """A cheap test that lets most numbers skip the slower tests below."""
    return not _MONEY_HINTS.isdisjoint(lead.encode(errors="replace").translate(_ONLY_LETTERS).split())


def _after_money_word(lead: str) -> bool:
    for token in reversed(_TOKEN.findall(lead)):
        if token not in _LINKING_WORDS and token not in _CODES:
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

    Examples are "1 of 6", "24/7", a phone number and the number of a list's first item.
    """
    if after[0] in _COUNT_ADJECTIVES:
        return after[1] in _COUNTED and (end - start <= 2 or after[1] in ("points", "miles"))
    if end - start > 2:
        return _PHONE.match(text, start) is not None
    return (
        (after[0] == "of" and after[1].isdigit())
        or text.startswith("24/7", start)
        or (text.startswith("1. ", start) and lead.rstrip().endswith(":"))
    )


def _is_not_money(text: str, start: int, end: int, lead: str, after: list[str], sign: str, unit: str) -> bool:
    """Whether the words around a number with no currency show that it is something other than money."""
    if unit in _UNITS and (unit != "per" or after[1] == "cent"):
        return True
    if sign in _NUMBERED:
        return True
    if _PART_OF_SOMETHING.match(text, end) and not _after_money_word(lead):
        return True
    return _is_a_count(text, start, end, lead, after)


def _context_says_money(text: str, end: int, lead: str, number: str, sign: str) -> bool:
    """Whether the words around a number with no currency show that it is money."""
    plain = 2 < len(number) < 10 and number.isdigit() and number[0] != "0" and sign != "+"
    if plain and _BALANCE_FOLLOWS.match(text, end):
        return True
    if not _mentions_money(lead):
        return False
    return _after_money_word(lead) or (plain and _in_a_clause_about_money(lead))


def _in_digits(text: str, *, money_only: bool) -> Iterator[Amount]:
    last_end = -10
    for found in _NUMBER.finditer(text):
        number, (start, end) = found[0], found.span()
        # `lead` is the text before the number. `before` and `after` are the nearest tokens, padded with "".
        lead = text[max(0, start - 48) : start].lower()
        before = ["", "", *_TOKEN.findall(lead, lead.rfind(" ", 0, -5) + 1)]
        after = [*_TOKEN.findall(text[end : end + 20].lower()), "", ""]
        if lead.endswith(".") and not lead[-2:-1].isalnum() and number.isdigit():
            number, before = f"0.{number}", before[:-1]
        sign = before[-2] if before[-1] == "-" or before[-2:] == ["rs", "."] else before[-1]
        # "4,200.00 CR" on a statement is a credit, not crores.
        scale = 1 if after[0] == "cr" and len(number) > 5 else _SCALES.get(after[0], 1)
        unit = after[1] if scale > 1 else after[0]
        priced = _is_currency(sign) or _is_currency(unit) or unit in _MINOR_WORDS
        if not (priced or text[end : end + 4].lstrip().startswith(_RUPEES_IN_HINDI)):
            in_a_name = lead[-1:].isalpha() or (lead[-1:] in ("-", "/", "#") and lead[-2:-1].isalnum())
            ends_a_range = start - last_end <= 4 and text[last_end:start].strip() in ("-", "to", "or")
            if in_a_name and not ends_a_range:
                continue
            if unit in _COUNTED or lead.endswith(_LAST_DIGITS):
                continue
            if money_only:
                if _is_not_money(text, start, end, lead, after, sign, unit):
                    continue
                owed = unit in _OWED and len(number) > 1
                large = scale > 1 and len(after[0]) > 2
                is_money = owed or large or ends_a_range or _money_shaped(number, sign)
                if not is_money and not _context_says_money(text, end, lead, number, sign):
                    continue
        last_end = end
        three = not money_only or scale > 1 or sign in _THREE_DECIMALS or unit in _THREE_DECIMALS
        factor = Decimal("0.01") if unit in _MINOR_WORDS else scale
        values = [value * factor for value in _possible_values(number, three_decimals=three)]
        if values and not money_only and " " in number:  # "500 200" may as well be two numbers.
            values += [
                value for part in number.split() for value in _possible_values(part, three_decimals=True)
            ]
        shown = f"{sign}{number}" if len(sign) == 1 and _is_currency(sign) else number
        if scale > 1:
            shown = f"{shown} {after[0]}"
        yield shown, tuple(values) or (number,)


def _money_shaped(number: str, word_before: str) -> bool:
    """True for 4,200 and 42.50, but not for the time in "until 17.30"."""
    a_time = word_before in _BEFORE_A_TIME and _TIME.fullmatch(number)
    return not a_time and _LOOKS_LIKE_MONEY.fullmatch(number) is not None


def _in_words(text: str, *, money_only: bool) -> Iterator[Amount]:
    run: list[str] = []
    total = part = 0
    previous, after_money_word = "", False
    for word in [*_TOKEN.findall(text.replace("-", " ")), ""]:
        scales = (bool(run) or previous == "a") and len(run) < 24
        if word in _NUMBER_WORDS and len(run) < 24:
            part += _NUMBER_WORDS[word]
        elif word == "hundred" and scales:
            part = (part or 1) * 100
        elif word in _SCALES and len(word) > 2 and scales:
            total, part = total + (part or 1) * _SCALES[word], 0
        elif not (word == "and" and run and previous not in _NUMBER_WORDS):
            # "You owe five thousand" needs no currency, but "pay one of them" is no amount.
            bare = after_money_word and word not in _UNITS and (total + part >= 100 or run == ["zero"])
            if run and (word in _CURRENCY_WORDS or bare or not money_only):
                shown = [*run, word] if word in _CURRENCY_WORDS else run
                yield " ".join(shown), (Decimal(total + part),)
            after_money_word = word in _MONEY_WORDS or (after_money_word and word in _LINKING_WORDS)
            run, total, part, previous = [], 0, 0, word
            continue
        run.append(word)
        previous = word


def find_amounts(text: str, *, money_only: bool) -> Iterator[Amount]:
    """Each amount as written, with the values it could have. Without `money_only`, every number."""
    yield from _in_digits(text, money_only=money_only)
    lower = text.lower()
    if any(map(lower.__contains__, _NAMED_IN_WORDS)):
        yield from _in_words(lower, money_only=money_only)
