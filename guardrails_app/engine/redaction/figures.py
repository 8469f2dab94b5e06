"""Removes dates, times and amounts from a run of digits, so that no detector matches a part of one."""

import re
from collections.abc import Iterator

_DAY = "(?:0?[1-9]|[12][0-9]|3[01])"
_MONTH = "(?:0?[1-9]|1[0-2])"
_DD = "(?:0[1-9]|[12][0-9]|3[01])"
_MM = "(?:0[1-9]|1[0-2])"
_HHMMSS = "(?:[01][0-9]|2[0-3])(?:[0-5][0-9]){1,2}"
_YEAR = "(?:19|20)[0-9]{2}"


def _dates(separator: str) -> str:
    return separator.join((_YEAR, _MONTH, _DAY)) + "|" + separator.join((_DAY, _DAY, _YEAR))


_DATE = "|".join(_dates(separator) for separator in ("-", "/", r"\. ?")) + f"|{_DAY}/{_DAY}/[0-9]{{2}}"
_SHORT_DATE = rf"{_DAY}-{_DAY}-[0-9]{{2}}|{_DAY}\.{_DAY}\.[0-9]{{2}}"
_DECIMAL = r"[0-9]{1,12}\.[0-9]{1,2}"
_FIGURE = re.compile(
    rf"(?<![0-9./+-])(?:(?:{_DATE})(?:[-/](?:{_DATE})|-[0-9]{{2}}[.-][0-9]{{2}}[.-][0-9]{{2}})?"
    rf"|(?P<short>(?:{_SHORT_DATE})(?:-(?:{_SHORT_DATE}))?)|{_DECIMAL}(?:-{_DECIMAL})?)"
    r"(?![0-9]|[./-][0-9])"
)
_ONLY_FIGURE = re.compile(
    rf"{_DATE}|{_dates(' ')}|{_YEAR}{_MM}{_DD}(?:[ -]?{_HHMMSS})?|(?:{_DD}{_MM}|{_MM}{_DD}){_YEAR}"
    rf"|{_DAY}/{_DAY} ?- ?{_DAY}/{_DAY}"
    rf"|{_YEAR}(?:[ /-]{{1,3}}{_YEAR})+|{_MONTH}/{_YEAR}(?:[ -]{{1,3}}{_MONTH}/{_YEAR})?"
    r"|[012][0-9][03]0 ?- ?[012][0-9][03]0|[0-9]{1,3}(?:[ .][0-9]{3})+\.[0-9]{2}"
)
MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
#: The end of a figure that began before the run: "14:|30", "4,|200.00", "20 July |2026".
_TAIL = re.compile(r"(?<=[0-9][:,])[0-9]{2,3}(?:\.[0-9]{1,9})?(?:-[0-9]{2})?[ \t/()-]{1,3}(?=[0-9])")
_MONTH_BEFORE = re.compile(rf"\b(?:{MONTHS})(?: [0-9]{{1,2}})?,? \Z")
_YEAR_TAIL = re.compile(rf"{_YEAR}[ (-]{{1,3}}")
#: The start of a figure that goes on after the run: "14|:30", "4|,200", "20| July".
_HEAD = re.compile(
    rf"[ \t(-]{{1,3}}(?:[0-9]{{1,2}}(?=:[0-9]{{2}}|,[0-9]{{2,3}}\b(?![ /-][0-9])|(?:st|nd|rd|th)\b"
    rf"| ?[ap]m\b| (?:{MONTHS})\b(?! i\b| be\b))|[0-9]{{3}}(?=,[0-9]{{3}}\b(?![ /-][0-9])))"
)
#: Seconds with a long fraction, and thousands before a decimal comma, when the run holds nothing more.
_FIGURE_IN_PLACE = re.compile(
    r"(?<=[0-9]:)[0-9]{2}\.[0-9]{1,9}+(?:-[0-9]{2})?+(?![ ./()-]{0,3}[0-9])"
    r"|[0-9]{1,3}(?:[ .][0-9]{3}){2,3},[0-9]{2}(?![ .-]?[0-9])"
)
_AREA_CODE = re.compile(r"(?:[ ()]{0,3}+[0-9]){3,6}[ )]{1,2}")
_CORE = re.compile(r"[0-9](?:[^0-9]*+[0-9]){6,}+")
_ENDS = r"(?![0-9]|[./-][0-9])"
_ISO_DATE = rf"{_YEAR}-{_MM}-{_DD}{_ENDS}"
_AMOUNT = rf"[0-9]{{1,12}}+(?:,[0-9]{{3}})*+\.[0-9]{{2}}{_ENDS}"
_SHORT_NUMBER = r"(?![0-9 \t./()-]{7})[0-9]++"
#: The next run of digits and separators. It passes over the dates and amounts that fill a statement.
_NEXT_RUN = re.compile(
    rf"(?:[^0-9]++|{_AMOUNT}|{_ISO_DATE}|{_SHORT_NUMBER})*+"
    rf"([0-9]++(?:(?!(?: {{2,3}}| {{1,2}}-){_AMOUNT})[ \t./()-]{{1,3}}+[0-9]++)*+)?"
)


def runs_of_digits(text: str) -> list[tuple[int, int]]:
    """The spans of the runs of digits and separators that are long enough to hold a personal number."""
    return [found.span(1) for found in _NEXT_RUN.finditer(text) if found[1] and len(found[1]) >= 7]


def is_figure(text: str, start: int, end: int) -> bool:
    """Whether the whole span is a date, a time, an amount or a range of dates or times."""
    return _ONLY_FIGURE.fullmatch(text, start, end) is not None


def without_figures(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the parts of a run that are not dates, times or amounts. Each has at least seven digits."""
    if is_figure(text, start, end):
        return
    if text[start:end].isdigit():
        yield start, end
        return
    if _FIGURE_IN_PLACE.match(text, start):
        return
    if tail := _TAIL.match(text, start, end):
        # In a list such as "...,415 555 0132" the comma ends the number before; it marks no thousands.
        if not text[max(0, start - 5) : start - 1].isdigit() or start < 5:
            start = tail.end()
    elif tail := _YEAR_TAIL.match(text, start, end):
        follows_a_month = _MONTH_BEFORE.search(text, max(0, start - 16), start)
        if follows_a_month:
            start = tail.end()
    for head in _HEAD.finditer(text, max(start, end - 6), end + 12):
        if head.end() == end:
            end = head.start()
    for figure in _FIGURE.finditer(text, start, end):
        # After an area code, "12-03-45" is the rest of a phone number.
        if figure["short"] and _AREA_CODE.fullmatch(text, start, figure.start()):
            continue
        if core := _CORE.search(text, start, figure.start()):
            yield core.span()
        start = figure.end()
    if core := _CORE.search(text, start, end):
        yield core.span()
