"""Breaks a text into lines for an SVG, which cannot wrap text itself.

The server does not know the reader's font, so the widths are those of a wide one.
"""

import re
import unicodedata
from collections.abc import Iterator

_ELLIPSIS = "…"
#: Where a line may break, best first: after a space, after a hyphen, underscore or dot, and anywhere.
_PIECES = [re.compile(each) for each in (r"[^ ]+ ?", r"[^_.-]*[_.-]+ ?|[^_.-]+", r".")]
_SPACES = re.compile(r"[^\S\N{NO-BREAK SPACE}]+")
#: No box shows more than this, so a longer text need not be measured.
_MAX_CHARS = 400


def _ems(char: str) -> float:
    if unicodedata.combining(char):
        return 0
    if char in " \N{NO-BREAK SPACE}iljI.,:;'|!":
        return 0.32
    if char in "frt-()/":
        return 0.42
    if char in "mwMW@%…→":
        return 1.0
    if char.isascii():
        return 0.76 if char.isupper() else 0.63
    if unicodedata.east_asian_width(char) in "WF":
        return 1.3 if unicodedata.category(char) == "So" else 1.05
    return 0.78


def width_of(text: str, font_size: float) -> float:
    return sum(map(_ems, text)) * font_size


def _pieces(text: str, ems: float, level: int = 0) -> Iterator[str]:
    """The text, cut as little as it must be for each piece to fit on a line."""
    if level == len(_PIECES) or width_of(text.rstrip(), 1) <= ems:
        yield text
        return
    for piece in _PIECES[level].findall(text):
        yield from _pieces(piece, ems, level + 1)


def wrap(text: str, width: float, font_size: float, max_lines: int) -> list[str]:
    """Lines that fit in `width`. If there are too many, the last one ends in an ellipsis."""
    lines = [""]
    for piece in _pieces(_SPACES.sub(" ", text[:_MAX_CHARS]).strip(), width / font_size):
        if width_of((lines[-1] + piece).rstrip(), font_size) > width:
            lines.append("")
        lines[-1] += piece
    lines = [line.strip() for line in lines]
    if len(lines) <= max_lines:
        return lines
    last = lines[max_lines - 1]
    while width_of(last + _ELLIPSIS, font_size) > width:
        last = last[:-1]
    return [*lines[: max_lines - 1], last.rstrip() + _ELLIPSIS]
