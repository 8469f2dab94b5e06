"""The changed lines of a file, laid out for someone who does not read patches."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from agents_app.engine.config.merging.lines import edits, lines_of

CONTEXT = 2
#: Past these, words are not compared: it would be slow, and no help to the reader.
MAX_WORDS, MAX_MARKED_LINES = 400, 200
_TOKEN = re.compile(r"\w+|\s+|.")
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Indic and Arabic scripts


@dataclass(frozen=True)
class DiffLine:
    #: `add`, `del`, `same`, or `hunk` for `number` lines left out.
    kind: str
    number: int
    #: Each stretch of text, and whether it is the part that changed.
    parts: tuple[tuple[str, bool], ...] = ()


def of_text(before: str, after: str) -> list[DiffLine]:
    old, new = lines_of(before), lines_of(after)
    lines: list[DiffLine] = []
    done = shift = 0
    for edit in edits(old, new):
        lines += _unchanged(old, done, edit.start, shift, head=CONTEXT if lines else 0, tail=CONTEXT)
        gone, come = _marked(old[edit.start : edit.end], edit.lines)
        lines += [DiffLine("del", edit.start + n, parts) for n, parts in enumerate(gone, 1)]
        lines += [DiffLine("add", edit.start + shift + n, parts) for n, parts in enumerate(come, 1)]
        done, shift = edit.end, shift + len(come) - len(gone)
    if lines:
        lines += _unchanged(old, done, len(old), shift, head=CONTEXT, tail=0)
    return lines


def _unchanged(
    old: list[str], start: int, end: int, shift: int, *, head: int, tail: int
) -> Iterator[DiffLine]:
    hidden = range(start + head, end - tail) if end - start > head + tail + 1 else range(0)
    for index in range(start, end):
        if index not in hidden:
            yield DiffLine("same", index + shift + 1, ((visible(old[index]), False),))
        elif index == hidden.start:
            yield DiffLine("hunk", len(hidden))


Parts = tuple[tuple[str, bool], ...]


def _marked(old: list[str], new: list[str]) -> tuple[list[Parts], list[Parts]]:
    gone: list[Parts] = []
    come: list[Parts] = []
    for index, (was, now) in enumerate(zip_longest(old, new)):
        a, b = _TOKEN.findall(visible(was or "")), _TOKEN.findall(visible(now or ""))
        left: Parts = (("".join(a), False),)
        right: Parts = (("".join(b), False),)
        if a and b and index < MAX_MARKED_LINES and len(a) + len(b) <= 2 * MAX_WORDS:
            matcher = SequenceMatcher(None, a, b, autojunk=False)
            if matcher.ratio() > 0.6:
                steps = matcher.get_opcodes()
                left = tuple(("".join(a[i:j]), tag != "equal") for tag, i, j, _k, _m in steps if i < j)
                right = tuple(("".join(b[k:m]), tag != "equal") for tag, _i, _j, k, m in steps if k < m)
        gone += [] if was is None else [left]
        come += [] if now is None else [right]
    return gone, come


def visible(text: str) -> str:
    """A model reads characters that a screen does not draw, so the approver is shown them by number."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(f"[U+{ord(char):04X}]" if _is_hidden(char) else char for char in text)


def _is_hidden(char: str) -> bool:
    unseen = unicodedata.category(char) in ("Cc", "Cf", "Co", "Zl", "Zp") or char >= "\U000e0000"
    return unseen and char not in f"\t{_JOINERS}"
