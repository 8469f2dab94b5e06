"""Rewrites a file so that it holds new data, copying every part that did not change byte for byte.

The terms are YAML's. A collection is in flow style if it has brackets, and otherwise in block style. An
indicator is the colon after a key, or the dash before an item.
"""

import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config.nodes import Node
from agents_app.engine.config.writing import BlockWriter, as_json, inline, is_block

#: Marks a list item to remove. Among equal items, this shows which one's comment must be removed with it.
REMOVED = object()

_UP_TO_DASH = re.compile(r"(?:\s|#[^\n]*+|&\S++)*+-")
_UP_TO_COLON = re.compile(r"\s*:")
_COMMENT = re.compile(r"[ \t]+#.*")


def without_removed(value: Any) -> Any:
    """`value` without the items marked as removed."""
    if isinstance(value, list):
        return [without_removed(item) for item in value if item is not REMOVED]
    if isinstance(value, dict):
        return {key: without_removed(member) for key, member in value.items()}
    return value


def fingerprint(value: Any) -> str:
    """Equal for equal data. Unlike `==`, it tells 1 from true."""
    return json.dumps(without_removed(value), sort_keys=True, allow_nan=False)


@dataclass(slots=True)
class Member:
    """An entry or item of the new collection, and the position of the old member that it replaces."""

    key: str | None
    value: Any
    #: None for a member that is new.
    old: int | None


def _members(node: Node, new: Any) -> list[Member]:
    if isinstance(new, list):
        return _list_members(node, new)
    members = []
    for position, (name, (_, old_value)) in enumerate(node.entries.items()):
        if name in new:
            members.append(Member(name, new[name], position))
        elif name == "<<" and node.merged:
            members.append(Member(name, old_value.value(), position))
    for name, value in new.items():
        inherited = name in node.merged and fingerprint(node.merged[name][1].value()) == fingerprint(value)
        if name not in node.entries and not inherited:
            members.append(Member(name, value, None))
    return members


def _list_members(node: Node, new: list[Any]) -> list[Member]:
    """Match items that stayed, then those that moved. Any other item replaces the one in its place."""
    old_fingerprints = [fingerprint(item.value()) for item in node.items]
    new_fingerprints = [None if item is REMOVED else fingerprint(item) for item in new]
    members = [Member(None, item, None) for item in new]
    unclaimed: dict[str | None, deque[int]] = defaultdict(deque)
    for position, old_fingerprint in enumerate(old_fingerprints):
        if position < len(new) and new_fingerprints[position] in (old_fingerprint, None):
            members[position].old = position
        else:
            unclaimed[old_fingerprint].append(position)
    for member, wanted in zip(members, new_fingerprints, strict=True):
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


def is_block_style(node: Node) -> bool:
    """Whether the node is a collection written without brackets."""
    return node.kind != "scalar" and not node.style and not node.alias


def _is_same_kind(node: Node, new: Any) -> bool:
    """Whether the old members can be reused: both are lists or both mappings, and neither is empty."""
    both_mappings = node.kind == "map" and isinstance(new, dict)
    both_lists = node.kind == "list" and isinstance(new, list)
    if node.alias or not (both_mappings or both_lists):
        return False
    return bool(node.items or node.entries) and bool(without_removed(new))


class Patcher:
    """Writes new data into a file's text, which must end with a line break."""

    def __init__(self, text: str, is_json: bool, literals: bool) -> None:
        self.text = text
        self.is_json = is_json
        self.writer = BlockWriter(literals)

    def rewrite(self, root: Node, new: dict[str, Any]) -> str:
        if is_block_style(root):
            start, body = self._patch_block(root, new)
            end = self._last_line_end(root)
            if not body:
                end += 1  # No member is left, so its line break goes too.
            return self.text[:start] + body + self.text[end:]
        return self.text[: root.start] + self._patch_flow(root, new, "") + self.text[root.end :]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _last_line_end(self, node: Node) -> int:
        """The end of the last line that holds part of `node`. For a `|` block, `node.end` is later."""
        while is_block_style(node):
            node = node.items[-1] if node.items else next(reversed(node.entries.values()))[1]
        if node.style not in ("|", ">") or node.alias:
            return self.text.index("\n", node.end)
        written = self.text[node.start : node.end]
        keeps_blank_lines = "+" in written.partition("\n")[0].partition("#")[0]
        if not keeps_blank_lines:
            written = written.rstrip()
        return self.text.index("\n", node.start + len(written) - 1)

    def _skip(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        return match.end() if match else offset

    def positions(self, node: Node) -> tuple[list[int], list[int], list[int]]:
        """Three lists for a block collection: each member's start, the end of its indicator, and its end."""
        values = node.items or [value for _, value in node.entries.values()]
        keys = [key for key, _ in node.entries.values()]
        ends = [self._last_line_end(value) for value in values]
        if keys:
            return [key.start for key in keys], [self._skip(_UP_TO_COLON, key.end) for key in keys], ends
        indicator_ends = [self._skip(_UP_TO_DASH, offset) for offset in (node.start, *ends[:-1])]
        return [end - 1 for end in indicator_ends], indicator_ends, ends

    def _patch_block(self, node: Node, new: Any) -> tuple[int, str]:
        """Where a block collection begins, and its new text up to the end of its last line."""
        values = node.items or [value for _, value in node.entries.values()]
        starts, indicator_ends, ends = self.positions(node)
        indent = " " * (starts[0] - self._line_start(starts[0]))
        members = _members(node, new)

        # The comments above a member move with it. If it is removed, they pass to the next member.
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
            old = member.old
            if old is None:
                lines.append(indent + self.writer.member(member.key, without_removed(member.value), indent))
            else:
                after = self._patch_member(values[old], member, indicator_ends[old], ends[old], indent)
                lines.append(indent + self.text[starts[old] : indicator_ends[old]] + after)
        return starts[0], "\n".join(lines + pending).lstrip()

    def _patch_member(self, node: Node, member: Member, indicator_end: int, end: int, indent: str) -> str:
        """The new text from just past a member's colon or dash to the end of its last line."""
        text, new = self.text, member.value
        if fingerprint(node.value()) == fingerprint(new):
            return text[indicator_end:end]
        if _is_same_kind(node, new):
            if is_block_style(node):
                start, body = self._patch_block(node, new)
                return text[indicator_end:start] + body
            return (
                text[indicator_end : node.start] + self._patch_flow(node, new, indent) + text[node.end : end]
            )

        new, inner = without_removed(new), f"{indent}  "
        first, line_break, rest = self.writer.value(new, inner, node.style).partition("\n")
        comment = self._comments_around(node, indicator_end, end)
        if member.key is not None and is_block(new):
            return f"{comment}\n{inner}{first}{line_break}{rest}"
        before = text[indicator_end : node.start]
        space = before if before and not before.strip(" ") and not is_block(new) else " "
        beside, comment_break, below = comment.partition("\n")
        return f"{space}{first}{beside}{line_break}{rest}{comment_break}{below}"

    def _comments_around(self, node: Node, indicator_end: int, end: int) -> str:
        """The comments between an indicator and its value, and the one that ends the value's line."""
        before = self.text[indicator_end : node.start].rpartition("\n")[0]
        if is_block_style(node):
            return before
        is_literal = node.style in ("|", ">") and not node.alias
        start, stop = (node.start, self.text.index("\n", node.start)) if is_literal else (node.end, end)
        after = _COMMENT.search(self.text, start, stop)
        return before + (after[0] if after else "")

    def _patch_flow(self, node: Node, new: Any, indent: str | None) -> str:
        """The new text of a value that is inside brackets, or has its own."""
        text = self.text
        if fingerprint(node.value()) == fingerprint(new):
            return text[node.start : node.end]
        if not _is_same_kind(node, new) or (node.kind == "map" and not self._has_braces(node)):
            return self._new_text(without_removed(new), indent, node.style)

        values = node.items or [value for _, value in node.entries.values()]
        starts = [key.start for key, _ in node.entries.values()] or [item.start for item in values]
        opening = text[node.start : starts[0]]
        gaps = [text[value.end : start] for value, start in zip(values, starts[1:], strict=False)]
        closing = text[values[-1].end : node.end]
        # New members copy the layout of the last old one: on the same line, or each on a line of its own.
        _, line_break, margin = (gaps[-1] if gaps else opening).rpartition("\n")
        is_multiline = bool(line_break)
        margin = margin[: len(margin) - len(margin.lstrip())]
        space = f"\n{margin}" if is_multiline else " "
        inner = margin if is_multiline else None
        last_comment = ""
        if "#" in closing:  # This comment stays with the item that was last, even if that item moves.
            last_comment, _, closing = closing.rpartition("\n")
            closing = f"\n{closing}"

        pieces = [opening]
        members = _members(node, new)
        for member in members:
            old = member.old
            if old is None:
                key = "" if member.key is None else f"{self._new_text(member.key, None)}: "
                pieces.append(key + self._new_text(without_removed(member.value), inner))
            else:
                lead = text[starts[old] : values[old].start]
                lead += " " if lead.endswith(":") and values[old].start == values[old].end else ""
                pieces.append(lead + self._patch_flow(values[old], member.value, inner))
            gap = ""
            if old is not None:
                gap = gaps[old] if old < len(gaps) else last_comment
            if member is members[-1]:
                ending = closing if "\n" in closing else f"{space}{closing.lstrip(', ')}"
                pieces.append(gap.rstrip() + ending if "#" in gap else closing)
            elif old is not None and old < len(gaps):
                pieces.append(gap)
            elif gap:
                next_indent = margin if is_multiline else closing[1:-1] + "  "
                pieces.append(f",{gap.removeprefix(',')}\n{next_indent}")
            else:
                pieces.append(f",{space}")
        return "".join(pieces)

    def _has_braces(self, node: Node) -> bool:
        """False for a mapping such as the one in `[a: 1]`."""
        return next(iter(node.entries.values()))[0].start > node.start

    def _new_text(self, value: Any, indent: str | None, quote: str = "") -> str:
        return as_json(value, indent) if self.is_json else inline(value, quote, in_brackets=True)
