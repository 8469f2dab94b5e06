"""Splits an article into passages that can each be understood alone.

It reads Markdown line by line, since a full parser would be most of the time that indexing takes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from agents_app.engine.knowledge.articles import Article

#: With its headings, a passage then fits the 256 tokens that a small embedding model reads.
PASSAGE_CHARS = 900
#: A table's row is kept whole up to this length. So is its header, where a passage repeats it.
ROW_CHARS = 3_000
#: Where a passage repeats a heading or a list's item, it is cut to this length.
REPEATED_CHARS = 300

_LINE = re.compile(r"^.*$", re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+\S")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)\s*$")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:\s]+$")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t]")
#: The last place to cut a long line: after a sentence, or else between words, or else outside a number.
_CUTS = [re.compile(rf".*{end}", re.DOTALL) for end in (r"(?:[.!?]\s|[。！？।])", r"\s", r"[^\d.,](?=\D)")]


class Span(NamedTuple):
    """A passage, as offsets into its article's text, so that the index holds no second copy."""

    start: int
    end: int
    #: The headings above `start`, and then the header of the table or the opening of the code that it is in.
    before: str = ""
    #: Closes a block of code that goes on in the next passage.
    after: str = ""

    def text(self, article: Article) -> str:
        return self.before + article.text[self.start : self.end].rstrip() + self.after


@dataclass(slots=True)
class _Block:
    kind: Literal["heading", "text", "table", "code"]
    lines: list[re.Match[str]]
    #: A heading's level.
    level: int = 0
    #: The backticks or tildes that open code.
    fence: str = ""

    @property
    def start(self) -> int:
        return self.lines[0].start()

    @property
    def end(self) -> int:
        return self.lines[-1].end()


@dataclass(slots=True)
class _Section:
    """The text under one heading."""

    #: The headings above the text, as Markdown.
    trail: list[str]
    start: int
    #: How many of `trail` come before `start`.
    inherited: int
    blocks: list[_Block] = field(default_factory=list)


def split(article: Article) -> list[Span]:
    """Neighbouring sections share a passage if they fit. A longer one is cut at its largest parts."""
    spans = joined((piece for section in _sections(article) for piece in _pieces(section)), PASSAGE_CHARS)
    return spans or [Span(article.body_start, min(len(article.text), article.body_start + PASSAGE_CHARS))]


def joined(pieces: Iterable[Span], longest: int) -> list[Span]:
    """Neighbouring pieces become one span, for as long as it has at most `longest` characters."""
    spans: list[Span] = []
    for piece in pieces:
        if spans and piece.end - spans[-1].start <= longest:
            spans[-1] = spans[-1]._replace(end=piece.end, after=piece.after)
        else:
            spans.append(piece)
    return spans


def headings_and_text(passage: str) -> tuple[str, str]:
    headings: list[str] = []
    text: list[str] = []
    for block in _blocks(passage, 0):
        (headings if block.kind == "heading" else text).append(passage[block.start : block.end])
    return "\n".join(headings), "\n".join(text)


def _blocks(text: str, start: int) -> list[_Block]:
    blocks: list[_Block] = []
    current: _Block | None = None
    for match in _LINE.finditer(text, start):
        line = match[0]
        if current and current.kind == "code":
            current.lines.append(match)
            if line.lstrip().startswith(current.fence) and not line.strip().strip(current.fence[0]):
                current = None
        elif not line.strip():
            current = None
        elif fence := _FENCE.match(line):
            blocks.append(current := _Block("code", [match], fence=fence[1][:REPEATED_CHARS]))
        elif len(line) <= ROW_CHARS and (heading := _HEADING.match(line)):
            blocks.append(_Block("heading", [match], level=len(heading[1])))
            current = None
        elif current is None:
            blocks.append(current := _Block("text", [match]))
        elif _UNDERLINE.match(line) and _may_be_underlined(current):
            blocks[-1] = _Block("heading", [*current.lines, match], level=1 if "=" in line else 2)
            current = None
        elif current.kind == "text" and "|" in current.lines[-1][0] and _TABLE_RULE.match(line):
            header = current.lines.pop()
            if not current.lines:
                blocks.pop()
            blocks.append(current := _Block("table", [header, match]))
        else:
            current.lines.append(match)
    return blocks


def _may_be_underlined(block: _Block) -> bool:
    first = block.lines[0][0]
    return len(block.lines) == 1 and len(first) <= REPEATED_CHARS and not _ITEM.match(first)


def _sections(article: Article) -> Iterator[_Section]:
    """A heading with no text of its own is part of the section below it."""
    trail: dict[int, str] = {}
    section = _Section([], article.body_start, 0)
    first_heading: _Block | None = None
    for block in _blocks(article.text, article.body_start):
        if block.kind == "heading":
            line = block.lines[0][0].strip()[:REPEATED_CHARS]
            trail = {level: heading for level, heading in trail.items() if level < block.level}
            trail[block.level] = line if len(block.lines) == 1 else f"{'#' * block.level} {line}"
            if first_heading and block.end - first_heading.start > PASSAGE_CHARS:
                # So many headings in a row are the text itself.
                yield _Section([], first_heading.start, 0, [_between(article, first_heading, block)])
                first_heading = None
            first_heading = first_heading or block
            if section.blocks:
                yield section
            inherited = sum(level < min(first_heading.level, block.level) for level in trail)
            section = _Section(list(trail.values()), first_heading.start, inherited)
        else:
            if not section.blocks and not first_heading:
                section.start = block.start
            section.blocks.append(block)
            first_heading = None
    if first_heading:
        section.blocks.append(_between(article, first_heading, None))
    if section.blocks:
        yield section


def _between(article: Article, first: _Block, following: _Block | None) -> _Block:
    end = following.start if following else len(article.text)
    return _Block("text", list(_LINE.finditer(article.text, first.start, end)))


def _pieces(section: _Section) -> Iterator[Span]:
    """Each piece has what a passage that began with it would need. The first has the section's heading."""
    inherited = "".join(f"{heading}\n\n" for heading in section.trail[: section.inherited])
    if section.blocks[-1].end - section.start <= PASSAGE_CHARS:
        yield Span(section.start, section.blocks[-1].end, inherited)
        return
    headings = "".join(f"{heading}\n\n" for heading in section.trail)
    pieces = (piece for block in section.blocks for piece in _block_pieces(block, headings))
    yield next(pieces)._replace(start=section.start, before=inherited)
    yield from pieces


def _block_pieces(block: _Block, headings: str) -> Iterator[Span]:
    if block.end - block.start <= PASSAGE_CHARS:
        yield Span(block.start, block.end, headings)
    elif block.kind == "table":
        yield from _table_pieces(block, headings)
    elif block.kind == "code":
        yield from _code_pieces(block, headings)
    else:
        yield from _text_pieces(block, headings)


def _table_pieces(table: _Block, headings: str) -> Iterator[Span]:
    header, rule, *rows = table.lines
    # Columns that are padded to line up would fill the passage with spaces and dashes.
    repeated = [" ".join(header[0].split()), re.sub(r"-{4,}", "---", rule[0])]
    before = headings + "".join(f"{line[:ROW_CHARS]}\n" for line in repeated)
    pieces = (Span(*cut, before) for row in rows for cut in _cuts(row, ROW_CHARS))
    if rule.end() - table.start <= 2 * ROW_CHARS:
        yield Span(table.start, next(pieces).end if rows else table.end, headings)
    else:
        yield from (Span(*cut, headings) for cut in _cuts(header, ROW_CHARS))
    yield from pieces


def _code_pieces(code: _Block, headings: str) -> Iterator[Span]:
    before = f"{headings}{code.lines[0][0][:REPEATED_CHARS]}\n"
    cuts = [cut for line in code.lines for cut in _cuts(line, PASSAGE_CHARS)]
    # The fences stay with the lines beside them.
    edges = [code.start, *(start for start, _end in cuts[2:-1]), code.end]
    for start, end in pairwise(edges):
        after = "" if end == code.end else f"\n{code.fence}"
        yield Span(start, end, headings if start == code.start else before, after)


def _text_pieces(text: _Block, headings: str) -> Iterator[Span]:
    """A line under a list's item keeps that item."""
    item = ""
    for line in text.lines:
        is_item = _ITEM.match(line[0])
        yield from (
            Span(*cut, headings if is_item else headings + item) for cut in _cuts(line, PASSAGE_CHARS)
        )
        if is_item:
            item = f"{line[0]}\n" if len(line[0]) <= REPEATED_CHARS else ""


def _cuts(line: re.Match[str], longest: int) -> Iterator[tuple[int, int]]:
    start, end = line.span()
    while end - start > longest:
        places = (cut.match(line.string, start + longest // 2, start + longest) for cut in _CUTS)
        stop = next((place.end() for place in places if place), start + longest)
        yield start, stop
        start = stop
    if line.string[start:end].strip():
        yield start, end
