"""Tells apart the kinds that are only digits: cards, Aadhaar numbers, SSNs and phone numbers."""

import re
from collections.abc import Collection, Container, Iterator, Sequence

from guardrails_app.engine.redaction import phones
from guardrails_app.engine.redaction.checksums import is_aadhaar, is_card_prefix, is_issued, passes_luhn
from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, Cue, cue_for, label_before
from guardrails_app.engine.redaction.figures import runs_of_digits, without_figures
from guardrails_app.engine.redaction.normalise import NormalisedText, digits_of
from guardrails_app.engine.redaction.spans import Span

_GROUP = re.compile("[0-9]+")
_STRETCH = re.compile(r"[0-9](?:[^0-9]{0,3}+[0-9]){6,}+")
_SSN = re.compile(r"(?<![0-9])(?<![0-9][.-])(?!000)[0-9]{3}([ .-])[0-9]{2}\1[0-9]{4}(?![0-9]|\1[0-9])")
#: Matched against `NormalisedText.shape`.
_CARD_WITH_SEPARATORS = re.compile(
    rb"0000(?<!0....)(?:(?:[\s,_*]{1,5}0000){3}|[\s,_*]{1,5}0{6}[\s,_*]{1,5}0{5})(?!0)"
)
_SIXTEEN_DIGITS = re.compile("[0-9]{16}|[0-9]{4}(?: [0-9]{4}){3}")
_FRACTION = re.compile(r"[0-9]{1,9}\.[0-9]+")
_CLOCK = re.compile(r"1[4-9][0-9]{11}(?:[0-9]{3}){0,2}|20[0-9]{2}[01][0-9][0-3][0-9]{5,7}")
_JOINED_BEFORE = re.compile(r"(?<=[a-z])|(?<=[a-z][_/-])")
_JOINED_AFTER = re.compile(r"(?!x ?[0-9]|ext)[a-z]")
#: How cards are grouped. Only these are looked for inside a longer run of digits.
_LAYOUTS = frozenset(
    {(size,) for size in range(12, 20)}
    | {(4, 4, 4, last) for last in range(1, 8)}
    | {(4, 4, 4, 4, last) for last in range(1, 4)}
    | {(4, 4, 4), (4, 6, 4), (4, 6, 5), (4, 4, 5), (4, 5, 6), (8, 8), (6, 13)}
)
_FIRST_GROUP_SIZES = frozenset(layout[0] for layout in _LAYOUTS)


class Numbers:
    def __init__(self, kinds: Collection[str], regions: Sequence[str]) -> None:
        self._kinds = kinds
        self._regions = regions
        self._wanted = any(kind in kinds for kind in ("card", "cvv", "aadhaar", "ssn", "phone"))
        self._only_cards = not any(kind in kinds for kind in ("aadhaar", "ssn", "phone"))

    def find(
        self, normalised: NormalisedText, key: Cue, mailboxes: Container[tuple[int, int]]
    ) -> Iterator[Span]:
        """`mailboxes` are the parts before the at sign of the addresses that are already found."""
        text = normalised.text
        if "phone" in self._kinds and (b"00 00 00" in normalised.shape or b"00 0000" in normalised.shape):
            yield from phones.six_digits(text, key)
        if not self._wanted:
            return
        yield from _cards_with_separators(normalised)
        for run in runs_of_digits(text):
            if run in mailboxes or (self._only_cards and not _may_hold_a_card(text, *run)):
                continue
            if _is_certain_card(text, *run):
                yield Span(*run, "card")
            elif not _is_a_reference(text, *run):
                for start, end in without_figures(text, *run):
                    yield from self._in_piece(text, start, end, _cue(text, start, end, key))

    def _in_piece(self, text: str, start: int, end: int, cue: Cue) -> Iterator[Span]:
        if phones.has_plus(text, start) and (phone := phones.international(text, start, end, cue)):
            yield phone
            start, cue = phone.end, NO_CUE
        elif cue != Cue("phone", True) and _FRACTION.fullmatch(text, start, end):
            return
        groups = list(_GROUP.finditer(text, start, end)) if start < end else []
        if not groups:
            return
        if kind := self._kind_of_whole([group[0] for group in groups], cue):
            yield Span(groups[0].start(), end, kind)
            return
        checked = self._by_checksum(groups, cue) if end - start >= 12 else []
        for span in checked:
            yield from self._without_checksum(text, start, span.start, cue)
            yield span
            start, cue = span.end, NO_CUE
        yield from self._without_checksum(text, start, end, cue)

    def _kind_of_whole(self, groups: list[str], cue: Cue) -> str | None:
        """The kind of all the groups taken as one number, if it has one.

        A number whose context names its kind may be grouped in any way, and may have a mistyped digit.
        """
        digits = "".join(groups)
        size = len(digits)
        if (cue.kind, size) in (("aadhaar", 12), ("ssn", 9)) and (cue.direct or not digits.endswith("000")):
            return cue.kind
        if cue.kind == "card" and _is_first_part(groups):
            return "card"
        if not 12 <= size <= 19:
            return None
        if cue.kind == "card":
            if passes_luhn(digits) and (is_issued(digits) or (cue.direct and not _CLOCK.fullmatch(digits))):
                return "card"
            if cue.direct and 15 <= size <= 17 and not _CLOCK.fullmatch(digits):
                return "card"
        elif size in (15, 16) and len({len(group) for group in groups[:-1]}) == 1 and cue.kind != MONEY:
            return "card" if is_issued(digits) and passes_luhn(digits) else None  # in any even grouping
        return None

    def _by_checksum(self, groups: list[re.Match[str]], cue: Cue) -> list[Span]:
        """Split the groups so that cards and Aadhaar numbers cover the most digits.

        One window in ten passes a checksum by chance, so taking the first that does would cut
        through two numbers that stand side by side.
        """
        count = len(groups)
        parts = [group[0] for group in groups]
        sizes = tuple(map(len, parts))
        # Working from the right: `covered[i]` is the best score for the groups from `i` on, and `choices[i]`
        # is the end and kind of the number that starts at group `i`.
        covered = [0] * (count + 1)
        choices: dict[int, tuple[int, str]] = {}
        for first in reversed(range(count)):
            covered[first] = covered[first + 1]
            if sizes[first] not in _FIRST_GROUP_SIZES:
                continue
            for stop in range(first + 1, min(first + 5, count) + 1):
                if sizes[first:stop] not in _LAYOUTS:
                    continue
                digits = "".join(parts[first:stop])
                # Sixteen digits are far commoner than a card that takes in a stray group as well.
                score = (len(digits) if len(digits) not in (17, 18) else 15) + covered[stop]
                if stop < count and groups[stop].string[groups[stop].start() - 1] == "/":
                    score -= 4  # its last group is the month of an expiry date
                if score >= covered[first] and (kind := self._checked_kind(digits, cue)):
                    covered[first] = score
                    choices[first] = (stop, kind)
        spans: list[Span] = []
        index = last_stop = 0
        while index < count:
            if index not in choices:
                index += 1
                continue
            stop, kind = choices[index]
            # Three groups of a longer reference number are neither kind, whatever their checksum.
            stray_before = index > last_stop and sizes[index - 1] == 4
            stray_after = stop < count and sizes[stop] == 4 and stop not in choices
            in_a_reference = (stray_before or stray_after) and sizes[index:stop] == (4, 4, 4)
            if not in_a_reference or cue.kind == kind:
                spans.append(Span(groups[index].start(), groups[stop - 1].end(), kind))
            index = last_stop = stop
        return spans

    def _checked_kind(self, digits: str, cue: Cue) -> str | None:
        named_otherwise = cue.direct and cue.kind in (MONEY, OTHER, "phone")
        # From this length on, a valid checksum overrules the context.
        decisive_length = 16 if cue.kind == "phone" and digits.startswith("0") else 15
        if named_otherwise and len(digits) < decisive_length:
            return None
        card = is_issued(digits) and passes_luhn(digits)
        if is_aadhaar(digits) and not (card and "aadhaar" not in self._kinds):
            return "aadhaar"
        return "card" if card else None

    def _without_checksum(self, text: str, start: int, end: int, cue: Cue) -> Iterator[Span]:
        if not (cue.direct and cue.kind in ("phone", MONEY)):
            for ssn in _SSN.finditer(text, start, end):
                if ssn[1] == "-" or cue.kind == "ssn" or (cue.kind != OTHER and ssn.span() == (start, end)):
                    yield from self._phones(text, start, ssn.start(), cue)
                    yield Span(*ssn.span(), "ssn")
                    start = ssn.end()
        yield from self._phones(text, start, end, cue)

    def _phones(self, text: str, start: int, end: int, cue: Cue) -> Iterator[Span]:
        if "phone" in self._kinds and (stretch := _STRETCH.search(text, start, end)):
            yield from phones.local(text, *stretch.span(), cue, self._regions)


def _is_first_part(groups: list[str]) -> bool:
    """Whether these are the first groups of a card. Without grouping, the digits could be a card's id."""
    sizes = tuple(map(len, groups))
    grouped = sizes in ((4, 4), (4, 4, 4), (4, 6)) and not all(group.endswith("0") for group in groups)
    digits = "".join(groups)
    return grouped and is_card_prefix(digits) and not is_aadhaar(digits)


def _cards_with_separators(normalised: NormalisedText) -> Iterator[Span]:
    """Find cards with line breaks or commas between groups, as when pasted or dictated.

    Those characters end any other kind of number.
    """
    for found in _CARD_WITH_SEPARATORS.finditer(normalised.shape):
        written = normalised.text[found.start() : found.end()]
        digits = digits_of(written)
        if (
            written.replace(" ", "") != digits
            and is_issued(digits)
            and passes_luhn(digits)
            and not digits.endswith("000")
        ):
            yield Span(*found.span(), "card")


def _may_hold_a_card(text: str, start: int, end: int) -> bool:
    digits = digits_of(text[start:end])
    if len(digits) < 12:  # This can only be the first part of a card, which must be in groups.
        return len(digits) < end - start
    return len(digits) > 13 or not text.endswith("+", 0, start)


def _is_certain_card(text: str, start: int, end: int) -> bool:
    """Whether these are sixteen digits that are a card in any context, so that the context is not read."""
    if not _SIXTEEN_DIGITS.fullmatch(text, start, end) or phones.has_plus(text, start):
        return False
    digits = text[start:end].replace(" ", "")
    return is_issued(digits) and passes_luhn(digits)


def _is_a_reference(text: str, start: int, end: int) -> bool:
    """Whether the number is labelled as something else, and is too short for a checksum to overrule that."""
    return end - start < 15 and text[start:end].isdigit() and label_before(text, start) in (MONEY, OTHER)


def _cue(text: str, start: int, end: int, key: Cue) -> Cue:
    cue = cue_for(text, start, end, key)
    if not cue.direct and (_JOINED_BEFORE.match(text, start) or _JOINED_AFTER.match(text, end)):
        return Cue(OTHER, True)  # part of a longer identifier, such as INV-2026-0001234
    return cue
