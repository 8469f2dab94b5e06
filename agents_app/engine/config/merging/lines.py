"""Merging text by line. Edits to the same line clash. Lines added at one place are all kept, theirs first."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from agents_app.engine.config.merging.result import Clash, Merged

#: Matching takes time that grows with the square of this, so a longer stretch counts as rewritten whole.
MAX_MATCHED_LINES = 3000


class Edit(NamedTuple):
    """Lines `start` to `end` of the old text became `lines`."""

    start: int
    end: int
    lines: list[str]


class _SideEdit(NamedTuple):
    edit: Edit
    is_mine: bool


def lines_of(text: str) -> list[str]:
    """Split only at LF, as line numbers in messages are. The lines have no line break."""
    return text.removesuffix("\n").split("\n") if text else []


def edits(old: list[str], new: list[str]) -> list[Edit]:
    """The edits that turn `old` into `new`."""
    head, limit = 0, min(len(old), len(new))
    while head < limit and old[head] == new[head]:
        head += 1
    tail = 0
    while tail < limit - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(was), len(now)) > MAX_MATCHED_LINES:
        return [Edit(head, head + len(was), now)]
    return [
        Edit(head + old_start, head + old_end, now[new_start:new_end])
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, was, now).get_opcodes()
        if tag != "equal"
    ]


def merge_lines(base: str, mine: str, theirs: str) -> Merged:
    if mine in (base, theirs):
        return Merged(theirs, theirs)
    if theirs == base:
        return Merged(mine, mine)
    parts = list(merged_parts(lines_of(base), lines_of(mine), lines_of(theirs)))
    with_mine = "".join(part if isinstance(part, str) else part.mine for part in parts)
    with_theirs = "".join(part if isinstance(part, str) else part.theirs for part in parts)
    if not mine.endswith("\n") and not theirs.endswith("\n"):
        with_mine, with_theirs = with_mine.removesuffix("\n"), with_theirs.removesuffix("\n")
    return Merged(with_mine, with_theirs, [part for part in parts if isinstance(part, Clash)])


def merged_parts(base: list[str], mine: list[str], theirs: list[str]) -> Iterator[str | Clash]:
    """The merged text from top to bottom, with a `Clash` wherever the sides disagree."""
    their_edits = _split_by_line(base, edits(base, theirs))
    my_edits = _without_repeats(_split_by_line(base, edits(base, mine)), their_edits)
    their_edits = _without_repeats(their_edits, my_edits)
    pending = [_SideEdit(edit, is_mine=False) for edit in their_edits]
    pending += [_SideEdit(edit, is_mine=True) for edit in my_edits]
    pending.sort(key=lambda entry: (entry.edit.start, entry.edit.end))
    done = 0
    while pending:
        # Take the next edit, and every edit that overlaps it.
        group = [pending.pop(0)]
        start, end = group[0].edit.start, group[0].edit.end
        while pending and pending[0].edit.start < end:
            group.append(pending.pop(0))
            end = max(end, group[-1].edit.end)
        was = _joined(base[start:end])
        ours = _applied(base, start, end, [edit for edit, is_mine in group if is_mine])
        others = _applied(base, start, end, [edit for edit, is_mine in group if not is_mine])
        yield _joined(base[done:start])
        if ours in (was, others):
            yield others
        elif others == was:
            yield ours
        else:
            yield Clash(was, ours, others)
        done = end
    yield _joined(base[done:])


def _split_by_line(old: list[str], made: list[Edit]) -> list[Edit]:
    """Split an edit that rewords lines one for one, so that only edits to the same line can clash."""
    split = []
    for edit in made:
        was = old[edit.start : edit.end]
        if len(was) == len(edit.lines) and all(map(_share_words, was, edit.lines)):
            split += [Edit(at, at + 1, [line]) for at, line in enumerate(edit.lines, edit.start)]
        else:
            split.append(edit)
    return split


def _share_words(one: str, other: str) -> bool:
    return not set(one.split()).isdisjoint(other.split())


def _without_repeats(made: list[Edit], others: list[Edit]) -> list[Edit]:
    """Leave out lines that the other side added at the same place, as when one edit is saved twice."""

    def is_repeat(edit: Edit, other: Edit) -> bool:
        rest = iter(other.lines)  # `in` consumes the iterator, so the lines must come in the same order.
        return edit.start in (other.start, other.end) and all(line in rest for line in edit.lines)

    return [
        edit for edit in made if edit.start < edit.end or not any(is_repeat(edit, other) for other in others)
    ]


def _applied(old: list[str], start: int, end: int, made: list[Edit]) -> str:
    lines = []
    for edit in made:
        lines += old[start : edit.start] + edit.lines
        start = edit.end
    return _joined(lines + old[start:end])


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
