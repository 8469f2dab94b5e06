"""Rewrites a file so that it holds new data, copying every part that did not change byte for byte."""

import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config.nodes import Node
from agents_app.engine.config.writing import BlockWriter, as_json, inline, is_block

#: Stands in a list for an item to remove, so that among equal items the right one's comment goes.
REMOVED = object()

_UP_TO_DASH = re.compile(r"(?:\s|#[^\n]*+|&\S++)*+-")
_UP_TO_COLON = re.compile(r"\s*:")
_COMMENT = re.compile(r"[ \t]+#.*")


def settled(value: Any) -> Any:
    """`value` less the items marked as removed."""
    if isinstance(value, list):
        return [settled(item) for item in value if item is not REMOVED]
    if isinstance(value, dict):
        return {key: settled(member) for key, member in value.items()}
    return value


def fingerprint(value: Any) -> str:
    """Equal for equal data. Unlike `==`, it tells 1 from true."""
    return json.dumps(settled(value), sort_keys=True, allow_nan=False)


@dataclass(slots=True)
class Member:
    """An entry or item of the new collection, and the position of the old one that it continues."""

    key: str | None
    value: Any
    old: int | None


def _members(node: Node, new: Any) -> list[Member]:
    if isinstance(new, list):
        return _items(node, new)
    members = [
        Member(name, new[name] if name in new else value.value(), position)
        for position, (name, (_, value)) in enumerate(node.entries.items())
        if name in new or (name == "<<" and node.merged)
    ]
    for name, value in new.items():
        inherited = name in node.merged and fingerprint(node.merged[name][1].value()) == fingerprint(value)
        if name not in node.entries and not inherited:
            members.append(Member(name, value, None))
    return members


def _items(node: Node, new: list[Any]) -> list[Member]:
    """Match items that stayed, then those that moved. Any other continues the item that it replaces."""
    old = [fingerprint(item.value()) for item in node.items]
    marks = [None if item is REMOVED else fingerprint(item) for item in new]
    members = [Member(None, item, None) for item in new]
    unclaimed: dict[str | None, deque[int]] = defaultdict(deque)
    for position, mark in enumerate(old):
        if position < len(new) and marks[position] in (mark, None):
            members[position].old = position
        else:
            unclaimed[mark].append(position)
    for member, wanted in zip(members, marks, strict=True):
        if member.old is None and unclaimed[wanted]:
            member.old = unclaimed[wanted].popleft()
    free = {position for positions in unclaimed.values() for position in positions}
    following = 0
    for member in members:
        if member.old is None and following in free:
            free.remove(following)
            member.old = following
        if member.old is not None:
            following = member.old + 1
    return [member for member in members if member.value is not REMOVED]


def is_spread(node: Node) -> bool:
    """Whether the node is a collection written without brackets."""
    return node.kind != "scalar" and not node.style and not node.alias


def _is_same_kind(node: Node, new: Any) -> bool:
    """Whether members can be carried over: both are lists or both mappings, and neither is empty."""
    kind = "map" if isinstance(new, dict) else "list" if isinstance(new, list) else None
    return node.kind == kind and not node.alias and bool(node.items or node.entries) and bool(settled(new))


class Splicer:
    """`text` must end with a line break."""

    def __init__(self, text: str, is_json: bool, literals: bool) -> None:
        self.text = text
        self.is_json = is_json
        self.writer = BlockWriter(literals)

    def rewrite(self, root: Node, new: dict[str, Any]) -> str:
        if is_spread(root):
            start, body = self._spread(root, new)
            return self.text[:start] + body + self.text[self._last_line_end(root) + (not body) :]
        return self.text[: root.start] + self._bracketed(root, new, "") + self.text[root.end :]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _last_line_end(self, node: Node) -> int:
        """The end of the last line that holds part of `node`. A `|` text's own mark lies beyond that."""
        while is_spread(node):
            node = node.items[-1] if node.items else next(reversed(node.entries.values()))[1]
        if node.style not in ("|", ">") or node.alias:
            return self.text.index("\n", node.end)
        written = self.text[node.start : node.end]
        keeps_blank_lines = "+" in written.partition("\n")[0].partition("#")[0]
        return self.text.index("\n", node.start + len(written if keeps_blank_lines else written.rstrip()) - 1)

    def _past(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        return match.end() if match else offset

    def positions(self, node: Node) -> tuple[list[int], list[int], list[int]]:
        """For each member of a collection without brackets: its start, its colon's or dash's end, its end."""
        values = node.items or [value for _, value in node.entries.values()]
        keys = [key for key, _ in node.entries.values()]
        ends = [self._last_line_end(value) for value in values]
        if keys:
            return [key.start for key in keys], [self._past(_UP_TO_COLON, key.end) for key in keys], ends
        signs = [self._past(_UP_TO_DASH, offset) for offset in (node.start, *ends[:-1])]
        return [sign - 1 for sign in signs], signs, ends

    def _spread(self, node: Node, new: Any) -> tuple[int, str]:
        """Where a collection without brackets begins, and its new text up to the end of its last line."""
        values = node.items or [value for _, value in node.entries.values()]
        starts, signs, ends = self.positions(node)
        indent = " " * (starts[0] - self._line_start(starts[0]))
        members = _members(node, new)

        # The comments above a member travel with it. Those above one that goes pass to the next.
        kept = {member.old for member in members}
        above: dict[int | None, list[str]] = {}
        pending: list[str] = []
        for position in range(len(values)):
            between = self.text[ends[position - 1] : starts[position]].split("\n")[1:-1] if position else []
            if position in kept:
                above[position], pending = pending + between, []
            elif any(line.strip() for line in between):
                pending += between

        lines: list[str] = []
        for member in members:
            lines += above.get(member.old, [])
            if (old := member.old) is None:
                lines.append(indent + self.writer.member(member.key, settled(member.value), indent))
            else:
                after = self._after_sign(values[old], member, signs[old], ends[old], indent)
                lines.append(indent + self.text[starts[old] : signs[old]] + after)
        return starts[0], "\n".join(lines + pending).lstrip()

    def _after_sign(self, node: Node, member: Member, sign: int, end: int, indent: str) -> str:
        """The new text from just past a member's colon or dash to the end of its last line."""
        text, new = self.text, member.value
        if fingerprint(node.value()) == fingerprint(new):
            return text[sign:end]
        if _is_same_kind(node, new):
            if is_spread(node):
                start, body = self._spread(node, new)
                return text[sign:start] + body
            return text[sign : node.start] + self._bracketed(node, new, indent) + text[node.end : end]

        new, inner = settled(new), f"{indent}  "
        first, line_break, rest = self.writer.value(new, inner, node.style).partition("\n")
        comment = self._comments_around(node, sign, end)
        if member.key is not None and is_block(new):
            return f"{comment}\n{inner}{first}{line_break}{rest}"
        before = text[sign : node.start]
        space = before if before and not before.strip(" ") and not is_block(new) else " "
        beside, more, below = comment.partition("\n")
        return f"{space}{first}{beside}{line_break}{rest}{more}{below}"

    def _comments_around(self, node: Node, sign: int, end: int) -> str:
        """The comments between a sign and its value, and the one that ends the value's line."""
        before = self.text[sign : node.start].rpartition("\n")[0]
        if is_spread(node):
            return before
        is_literal = node.style in ("|", ">") and not node.alias
        start, stop = (node.start, self.text.index("\n", node.start)) if is_literal else (node.end, end)
        after = _COMMENT.search(self.text, start, stop)
        return before + (after[0] if after else "")

    def _bracketed(self, node: Node, new: Any, indent: str | None) -> str:
        """The new text of a value that is inside brackets, or has its own."""
        text = self.text
        if fingerprint(node.value()) == fingerprint(new):
            return text[node.start : node.end]
        if not _is_same_kind(node, new) or (node.kind == "map" and not self._has_braces(node)):
            return self._fresh(settled(new), indent, node.style)

        values = node.items or [value for _, value in node.entries.values()]
        starts = [key.start for key, _ in node.entries.values()] or [item.start for item in values]
        opening = text[node.start : starts[0]]
        gaps = [text[value.end : start] for value, start in zip(values, starts[1:], strict=False)]
        closing = text[values[-1].end : node.end]
        _, tall, margin = (gaps[-1] if gaps else opening).rpartition("\n")
        margin = margin[: len(margin) - len(margin.lstrip())]
        space = f"\n{margin}" if tall else " "
        inner = margin if tall else None
        last_comment = ""
        if "#" in closing:  # it belongs to the item that was last, wherever that ends up
            last_comment, _, closing = closing.rpartition("\n")
            closing = f"\n{closing}"

        pieces = [opening]
        members = _members(node, new)
        for member in members:
            if (old := member.old) is None:
                key = "" if member.key is None else f"{self._fresh(member.key, None)}: "
                pieces.append(key + self._fresh(settled(member.value), inner))
            else:
                lead = text[starts[old] : values[old].start]
                lead += " " if lead.endswith(":") and values[old].start == values[old].end else ""
                pieces.append(lead + self._bracketed(values[old], member.value, inner))
            gap = "" if old is None else gaps[old] if old < len(gaps) else last_comment
            if member is members[-1]:
                ending = closing if "\n" in closing else f"{space}{closing.lstrip(', ')}"
                pieces.append(gap.rstrip() + ending if "#" in gap else closing)
            elif old is not None and old < len(gaps):
                pieces.append(gap)
            elif gap:
                pieces.append(f",{gap.removeprefix(',')}\n{margin if tall else closing[1:-1] + '  '}")
            else:
                pieces.append(f",{space}")
        return "".join(pieces)

    def _has_braces(self, node: Node) -> bool:
        """In `[a: 1]`, the mapping has none."""
        return next(iter(node.entries.values()))[0].start > node.start

    def _fresh(self, value: Any, indent: str | None, quote: str = "") -> str:
        return as_json(value, indent) if self.is_json else inline(value, quote, in_brackets=True)
