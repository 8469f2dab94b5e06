"""A card number that a customer sends in parts, a message at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from guardrails_app.engine.redaction.answers import asked_for
from guardrails_app.engine.redaction.checksums import is_card_prefix, is_issued, passes_luhn
from guardrails_app.engine.redaction.context import NO_CUE, cue_for
from guardrails_app.engine.redaction.identifiers import codes_after_expiry
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.spans import Span

#: Groups of digits, without an expiry date, time or amount that follows them.
_GROUPS = re.compile(
    r"(?<![\w+])(?<![0-9][.,/:-])[0-9]{4,15}+(?:[ -][0-9]{2,12}+(?![.,/:][0-9])){0,3}(?!\w|[.,/:][0-9])"
)
_GROUP = re.compile("[0-9]+")
_AFTER_THE_OPENING = re.compile(r"[0-9]{4}(?:[ -]?[0-9]{4}){1,2}|[0-9]{6}[ -][0-9]{5}")
_ENDS_WITH_REMOVED_CARD = re.compile(r"\[card removed\]\D*\Z")
#: The digit counts at which a card's groups end: after each four, or after ten for American Express.
_GROUP_ENDS = frozenset({4, 8, 12, 10})


class SplitCard(NamedTuple):
    #: In the newest message: the card's last part and, if one follows it, the security code.
    spans: list[Span]
    #: The parts in earlier messages, as they were written.
    earlier_parts: list[str]


class _Part(NamedTuple):
    span: Span
    digits: str
    written: str
    #: Whether the words before it say that it is a card.
    named: bool
    #: Whether its message holds nothing else.
    alone: bool


def split_card(
    message: str, question: Callable[[], str], earlier: Callable[[], Sequence[str]]
) -> SplitCard | None:
    """The card that `message` completes. The other messages are fetched only if it could complete one."""
    normalised = NormalisedText(message)
    endings = list(_parts(normalised, _GROUPS.search(normalised.text)))
    before = list(earlier()) if endings else []
    if not before:
        return None
    for ending in endings:
        parts = _parts_before(ending, before)
        if parts is None:
            continue
        # An Indian mobile number and a one-time code have sixteen digits too.
        asked = asked_for(question())
        if asked and not asked & {"card", "cvv"}:
            return None
        spans = [ending.span, *codes_after_expiry(normalised.text, [ending.span])]
        return SplitCard(normalised.in_original(spans), [part.written for part in parts])
    return None


def _parts_before(ending: _Part, messages: list[str]) -> list[_Part] | None:
    """The parts that `ending` continues, or None if it continues no card."""
    if _ENDS_WITH_REMOVED_CARD.search(messages[-1]):
        # The first part was removed, so the checksum cannot be tested. Four digits alone may be kept, as on a
        # receipt.
        return [] if _AFTER_THE_OPENING.fullmatch(ending.written) else None
    parts = [ending]
    for message in reversed(messages):
        normalised = NormalisedText(message)
        runs = list(_GROUPS.finditer(normalised.text))
        part = next(_parts(normalised, runs[-1] if runs else None), None)
        if part is None:
            return None
        parts.insert(0, part)
        if _make_a_card(parts):
            return parts[:-1]
    return None


def _make_a_card(parts: list[_Part]) -> bool:
    digits = "".join(part.digits for part in parts)
    if len(parts[0].digits) == 4 and parts[0].digits.endswith("000"):
        return False  # an amount
    if len(parts) == 3 and len(digits) == 12:  # Waiting for the checksum would store all but four digits.
        return is_card_prefix(digits) and all(part.alone for part in parts)
    cuts = set(accumulate(len(part.digits) for part in parts[:-1]))
    as_grouped = cuts <= _GROUP_ENDS and (10 not in cuts or len(digits) == 15)
    return (
        (as_grouped or parts[0].named)
        and 14 <= len(digits) <= 19
        and is_issued(digits)
        and passes_luhn(digits)
    )


def _parts(normalised: NormalisedText, run: re.Match[str] | None) -> Iterator[_Part]:
    """Yield a run of digits, then the same run with fewer and fewer groups.

    Yield nothing if its context says that it is not a card.
    """
    if run is None:
        return
    text, start = normalised.text, run.start()
    cue = cue_for(text, start, run.end(), NO_CUE)
    if cue.direct and cue.kind != "card":
        return
    groups = list(_GROUP.finditer(text, start, run.end()))
    for count in range(len(groups), 0, -1):
        span = Span(start, groups[count - 1].end(), "card")
        digits = "".join(group[0] for group in groups[:count])
        alone = text.strip() == run[0]
        yield _Part(span, digits, normalised.as_written(span), cue.kind == "card", alone)
