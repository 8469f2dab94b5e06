"""Writes a merged config file. Each member and its comments are copied from the side that changed it."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from agents_app.engine.config.document import Document
from agents_app.engine.config.merging.lines import merged_parts
from agents_app.engine.config.merging.values import Part
from agents_app.engine.config.nodes import Node
from agents_app.engine.config.writing import BlockWriter
from agents_app.engine.config.yaml_patch import REMOVED, Patcher, fingerprint, is_block_style

_COMMENT = re.compile(r"(?<!\S)#.*")


@dataclass
class Block:
    """The lines of one entry or item in one version. They are indented as in the file."""

    node: Node
    column: int
    #: The comments and blank lines above it.
    above: list[str]
    text: str
    #: Every comment in `text`.
    comments: list[str]
    #: Its own text: all of it or, if it has members on lines of their own, what precedes the first.
    head: str = ""
    #: The comment that ends `head`, with the spaces before it. `head` itself leaves it out.
    beside: str = ""
    member_column: int | None = None
    #: Only the root has lines below its last member.
    below: list[str] = field(default_factory=list)


class _Blocks(dict[Node, Block]):
    """The blocks of one version, by the node of each one's value."""

    def __init__(self, document: Document) -> None:
        self.text, root = document.text, document.root
        self.patcher = Patcher(self.text, is_json=False, literals=True)
        self.comments = dict(_comments(self.text, root))
        self.offsets = list(self.comments)
        whole_text = self.text[:-1]
        block = Block(root, 0, [], whole_text, list(self.comments.values()), head=whole_text)
        self[root] = block
        if is_block_style(root) and root.entries:
            starts, _indicator_ends, ends = self.patcher.positions(root)
            block.above = self.text[: starts[0]].split("\n")[:-1]
            block.below = self.text[ends[-1] :].split("\n")[1:-1]
            block.head, block.member_column = "", self._add_members(root, starts[0])

    def _add_members(self, node: Node, done: int) -> int:
        """Add a block for each member, and return their column. Text before offset `done` is handled."""
        starts, indicator_ends, ends = self.patcher.positions(node)
        column = starts[0] - self.text.rfind("\n", 0, starts[0]) - 1
        values = node.items or [value for _key, value in node.entries.values()]
        for value, start, indicator_end, end in zip(values, starts, indicator_ends, ends, strict=True):
            above = self.text[done:start].split("\n")[1:-1]
            comments = [self.comments[offset] for offset in self._offsets_in(start, end)]
            block = self[value] = Block(value, column, above, " " * column + self.text[start:end], comments)
            head_end = end
            if is_block_style(value) and not value.merged:
                head_end = min(self.text.index("\n", indicator_end), self.patcher.positions(value)[0][0])
                block.member_column = self._add_members(value, head_end)
            head = self.text[start:head_end]
            last_line = max(start, self.text.rfind("\n", 0, head_end))
            for offset in self._offsets_in(last_line, head_end):
                head = self.text[start:offset].rstrip(" \t")
                block.beside = self.text[start + len(head) : head_end]
            block.head, done = " " * column + head, end
        return column

    def _offsets_in(self, start: int, end: int) -> list[int]:
        return self.offsets[bisect_left(self.offsets, start) : bisect_left(self.offsets, end)]


def _comments(text: str, root: Node) -> Iterator[tuple[int, str]]:
    """Each comment with its offset. A `#` inside a value does not start a comment."""
    blanked, pending = list(text), [root]
    while pending:
        node = pending.pop()
        if node.alias:
            continue
        pending += [*node.items, *(each for pair in node.entries.values() for each in pair)]
        if node.kind == "scalar":
            start = text.index("\n", node.start) if node.style in ("|", ">") else node.start
            blanked[start : node.end] = re.sub(r"\S", "x", text[start : node.end])
    for match in _COMMENT.finditer("".join(blanked)):
        yield match.start(), match[0]


def lay_out(root: Part, base: Document, mine: Document, theirs: Document) -> str:
    """Text that is close to the merged data. Where both changed one line, it holds only one side's values."""
    return _Writer(_Blocks(base), _Blocks(mine), _Blocks(theirs)).file(root)


Versions = tuple[Block | None, Block | None, Block | None]


class _Writer:
    def __init__(self, base: _Blocks, mine: _Blocks, theirs: _Blocks) -> None:
        self.base, self.mine, self.theirs = base, mine, theirs

    def file(self, root: Part) -> str:
        base, mine, theirs = versions = self._versions(root)
        column = _member_column(root, versions)
        if column is None:
            comments, text = _copy_one_side(root, versions, 0)
            return "\n".join([*comments, text, ""])
        above = _merge_comments(*(block.above if block else [] for block in (base, mine, theirs)))
        below = _merge_comments(*(block.below if block else [] for block in (base, mine, theirs)))
        without_members = [block for block in (mine, theirs) if block and block.member_column is None]
        above += [
            comment for block in without_members for comment in _added_comments(block, base, [*above, *below])
        ]
        first_above, lines = self._members(root, column)
        return "\n".join([*above, *first_above, *lines, *below, ""])

    def _versions(self, part: Part) -> Versions:
        return (
            self.base.get(part.base) if part.base else None,
            self.mine.get(part.mine) if part.mine else None,
            self.theirs.get(part.theirs) if part.theirs else None,
        )

    def _members(self, parent: Part, column: int) -> tuple[list[str], list[str]]:
        """The lines above the first member, and the rest."""
        lines: list[str] = []
        first_above: list[str] | None = None
        # Comments that one side wrote on a member that the other removed pass to the next member.
        orphans: list[str] = []
        for part in parent.members or ():
            base, mine, theirs = self._versions(part)
            if part.value is REMOVED:
                orphans += [
                    comment
                    for block in (theirs, mine)
                    if block
                    for comment in _added_comments(block, base, [])
                ]
                continue
            above, text = self._member(part, column)
            above = _indented(orphans, column, unless_in=above) + above
            orphans = []
            if first_above is None:
                first_above, above = above, []
            lines += [*above, text]
        return first_above or [], lines + _indented(orphans, column)

    def _member(self, part: Part, column: int) -> tuple[list[str], str]:
        """The lines above a member, and its text."""
        base, mine, theirs = versions = self._versions(part)
        if mine is None and theirs is None:  # It has no block of its own, because it was inside brackets.
            return [], " " * column + BlockWriter().member(part.key, part.value, " " * column)
        above = _merge_comments(
            *(
                _shifted(block.above, column - block.column) if block else []
                for block in _falling_back_to_base(versions)
            )
        )
        member_column = _member_column(part, versions)
        if member_column is None:
            comments, text = _copy_one_side(part, versions, column)
            return above + _indented(comments, column, unless_in=above), text

        with_members = [block for block in (theirs, mine) if block and block.member_column is not None]
        source = with_members[0]
        first_above, lines = self._members(part, member_column + column - source.column)
        head = " " * column + source.head.lstrip(" ")
        beside = _merge_end_of_line_comments(versions)
        if not part.value:  # Between them, the two sides removed every member.
            comments = _indented([line.strip() for line in lines], column)
            return above + comments, f"{head.rstrip()} {json.dumps(part.value)}{beside}"
        for block in (theirs, mine):
            if block and block not in with_members:
                above += _indented(_added_comments(block, base, [beside, *above]), column)
        is_only_a_dash = source.head.endswith(" ") and source.head.strip() == "-"
        if is_only_a_dash and len(source.head) == member_column:
            # The first member shares the line of the item's dash.
            above += _indented([beside.strip()] if beside else [], column)
            return above + first_above, head + "\n".join(lines)[len(head) :]
        return above, "\n".join([head + beside, *first_above, *lines])


def _member_column(part: Part, versions: Versions) -> int | None:
    """Where a merged collection's members go, or None if it is not written member by member."""
    base, mine, theirs = versions
    both_have_members = all(block and block.member_column is not None for block in (mine, theirs))
    if part.members is None or not (part.value or both_have_members):
        return None
    changed = [block for block in (theirs, mine) if block and not (base and base.text == block.text)]
    if len(changed) == 1 and changed[0].member_column is None:
        return None  # The only side that changed it put it in brackets.
    columns = (block.member_column for block in (theirs, mine) if block)
    return next((column for column in columns if column is not None), None)


def _copy_one_side(part: Part, versions: Versions, column: int) -> tuple[list[str], str]:
    """The text of the side that is closest to the merged value, and the other's comments that it lacks."""
    base, mine, theirs = versions

    def closeness(block: Block) -> tuple[bool, bool]:
        is_edited = base is None or _content(block) != _content(base)
        return fingerprint(block.node.value()) == fingerprint(part.value), is_edited

    source, *others = sorted(filter(None, (theirs, mine)), key=closeness, reverse=True)
    beside = _merge_end_of_line_comments(versions)
    # A comment after the last line of a `|` text would become part of it.
    if source.member_column is None and source.node.style not in ("|", ">"):
        text = source.head + beside
    else:
        text = source.text
    comments = [comment for other in others for comment in _added_comments(other, base, [text, *other.above])]
    return comments, "\n".join(_shifted(text.split("\n"), column - source.column))


def _content(block: Block) -> str:
    return block.text.removesuffix(block.beside).lstrip(" ")


def _falling_back_to_base(versions: Versions) -> Versions:
    """A side that has no block for a member has not changed its comments."""
    base, mine, theirs = versions
    return base, mine or base, theirs or base


def _merge_end_of_line_comments(versions: Versions) -> str:
    """Merge the comments at the end of a line. If both sides changed it, both comments are kept."""
    base, mine, theirs = (block.beside if block else "" for block in _falling_back_to_base(versions))
    if mine.strip() in (base.strip(), theirs.strip()):
        return mine if theirs == base else theirs
    return mine if theirs.strip() == base.strip() else theirs + mine


def _merge_comments(*versions: list[str]) -> list[str]:
    """Comments never clash. If both sides reworded one, both wordings are kept."""
    parts = merged_parts(*versions)
    text = "".join(part if isinstance(part, str) else part.theirs + part.mine for part in parts)
    return text.split("\n")[:-1]


def _added_comments(block: Block, base: Block | None, written: list[str]) -> list[str]:
    """The comments in and above `block` that `base` lacks, except those that are `written` already."""
    old = {*base.comments, *map(str.strip, base.above)} if base else set()
    own = [*(line.strip() for line in block.above if line.strip().startswith("#")), *block.comments]
    return [one for one in own if one.strip() not in old and not any(one in text for text in written)]


def _indented(comments: list[str], column: int, unless_in: list[str] | None = None) -> list[str]:
    present = set(map(str.strip, unless_in or ()))
    return [" " * column + comment for comment in comments if comment.strip() not in present]


def _shifted(lines: list[str], by: int) -> list[str]:
    """Indent each line by `by` spaces. If `by` is negative, remove up to that many."""
    if by >= 0:
        return [" " * by + line if line else "" for line in lines]
    return [line[min(-by, len(line) - len(line.lstrip(" "))) :] for line in lines]
