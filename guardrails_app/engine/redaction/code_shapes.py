"""The numbers in a message that could be a one-time code, in the ways that people type one."""

import re
from collections.abc import Iterator

from guardrails_app.engine.redaction.answers import possible_codes
from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, cue_for
from guardrails_app.engine.redaction.figures import MONTHS, is_figure
from guardrails_app.engine.redaction.normalise import NormalisedText, digits_of
from guardrails_app.engine.redaction.spans import Span, merge

OTP = "otp"
USUAL_DIGITS = 6
_DIGITS = range(4, 9)
_RUN = re.compile(r"[0-9]++(?:[\s.,/-]{1,3}+[0-9]++)*+")
_GROUP = re.compile("[0-9]+")
#: A decimal, a short amount with its thousands marked, or a date with a short year.
_FIGURE = re.compile(r"[0-9]+[.,][0-9]{1,2}|[0-9]{1,2}[.,][0-9]{3}|[0-9]{1,2}(?:[./][0-9]{1,2}){1,2}")
_NAME_BEFORE = re.compile(r"(?:code|c[oó]digo|codice|otp|pin|\btan)(?:\W{1,3}(?:is|es|est|ist))?\W{0,3}\Z")
_AMOUNT_OR_YEAR_BEFORE = re.compile(
    r"\b(?:(?:send|move|borrow|refund|repay|env[ií]ar?)(?: me| him| her| them)?|born in"
    rf"|(?:{MONTHS})(?: [0-9]{{1,2}}(?:st|nd|rd|th)?)?,?) \Z"
)
_PART_BEFORE = re.compile(r"(?:[a-z+]|[0-9]:|(?:ending|ends)(?: in| with)? )\Z")
_PART_AFTER = re.compile(r":[0-9]|[a-z]{1,2}\b|[a-z]++[0-9@]")
_LOOK_BACK = 24


def code_shaped(normalised: NormalisedText, *, in_any_groups: bool) -> list[Span]:
    """Spans of `normalised.text`. `in_any_groups` adds forms such as "48-29-13" and "482.913"."""
    text = normalised.text
    found = [span for run in _RUN.finditer(text) for span in _in_run(text, run, in_any_groups)]
    found = [*possible_codes(normalised), *(span for span in found if _stands_alone(text, span))]
    return [span for span in merge(found) if not _before(_AMOUNT_OR_YEAR_BEFORE, text, span)]


def digit_count(text: str, span: Span) -> int:
    return len(digits_of(text[span.start : span.end]))


def follows_its_name(text: str, span: Span) -> bool:
    return _before(_NAME_BEFORE, text, span)


def _before(pattern: re.Pattern[str], text: str, span: Span) -> bool:
    return pattern.search(text, max(0, span.start - _LOOK_BACK), span.start) is not None


def _in_run(text: str, run: re.Match[str], in_any_groups: bool) -> Iterator[Span]:
    """A run of digits and separators may be one code, the same code twice, or a code beside a long number."""
    groups = [Span(*group.span(), OTP) for group in _GROUP.finditer(text, *run.span())]
    sizes, digits = [group.end - group.start for group in groups], digits_of(run[0])
    if len(groups) == 1 or min(sizes) >= USUAL_DIGITS:
        yield from (group for group, size in zip(groups, sizes, strict=True) if size in _DIGITS)
    elif len(digits) in _DIGITS and max(sizes) < USUAL_DIGITS:
        is_spaced = len(digits) == USUAL_DIGITS and digits == "".join(run[0].split())
        if (
            (is_spaced or in_any_groups)
            and not _FIGURE.fullmatch(run[0])
            and not is_figure(text, *run.span())
        ):
            yield Span(*run.span(), OTP)
    elif digits == digits[:USUAL_DIGITS] * 2 and sum(sizes[: len(sizes) // 2]) == USUAL_DIGITS:
        half = len(groups) // 2
        yield Span(run.start(), groups[half - 1].end, OTP)
        yield Span(groups[half].start, run.end(), OTP)


def _stands_alone(text: str, span: Span) -> bool:
    """False for an amount, a reference, or a part of a time, a phone number or a word such as T123456."""
    cue = cue_for(text, span.start, span.end, NO_CUE)
    if _PART_AFTER.match(text, span.end) or (cue.direct and cue.kind == MONEY):
        return False
    if follows_its_name(text, span):
        return True
    return not (cue.direct and cue.kind == OTHER) and not _before(_PART_BEFORE, text, span)
