"""Cuts a passage of Markdown into the pieces that could each be an answer, as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

#: A longer paragraph is cut into sentences.
PARAGRAPH_CHARS = 320

_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+(.*)$", re.MULTILINE)
_TABLE_RULE = re.compile(r"^(?=.*\|)(?=.*-)[-|: \t]+$", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_SENTENCE_END = re.compile(r"(?<=[.!?।])\s+(?![a-z\d])")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(r"\\(?=\W)|(?<!\\)(?:\*+(?=\S)|(?<=\S)\*+|`|\b_+|_+\b(?!\d))|^>\s*")


@dataclass(frozen=True)
class Excerpt:
    """A paragraph, a sentence, a list or a table's row."""

    article: str
    title: str
    text: str
    #: What it is about: a row's first cell, or else the nearest heading.
    subject: str
    #: The article's title and the headings above it.
    headings: str
    is_row: bool = False


def excerpts_of(passage: dict[str, str]) -> Iterator[Excerpt]:
    trail = {0: passage["title"]}
    for block in _blocks(passage["text"]):
        if heading := _HEADING.match(block):
            level = len(heading[1])
            trail = {above: text for above, text in trail.items() if above < level} | {level: heading[2]}
            continue
        source, headings = (passage["article"], passage["title"]), "\n".join(trail.values())
        if _TABLE_RULE.search(block):
            yield from (Excerpt(*source, text, name, headings, is_row=True) for name, text in _rows(block))
        else:
            yield from (Excerpt(*source, text, trail[max(trail)], headings) for text in _prose(block))


def _blocks(markdown: str) -> list[str]:
    """A list stays with the line that introduces it."""
    blocks: list[str] = []
    for block in re.split(r"\n\s*\n", _HEADING.sub(r"\n\g<0>\n", markdown)):
        if blocks and blocks[-1].endswith(":") and not _HEADING.match(blocks[-1]) and _ITEM.match(block):
            blocks[-1] += f"\n{block.strip()}"
        elif block.strip():
            blocks.append(block.strip())
    return blocks


def _rows(table: str) -> Iterator[tuple[str, str]]:
    """Each row's first cell, and the row with its other cells named by their columns."""
    above, below = _TABLE_RULE.split(table, maxsplit=1)
    _first, *columns = _cells(above.strip().rpartition("\n")[2])
    for line in below.strip().splitlines():
        name, *cells = _cells(line)
        named = [
            f"{column}: {cell}".lstrip(": ") for column, cell in zip(columns, cells, strict=False) if cell
        ]
        yield name, "\n".join([name, *named])


def _cells(line: str) -> list[str]:
    return [_unmarked(cell) for cell in _CELL_BORDER.split(line.strip().removeprefix("|"))]


def _prose(block: str) -> list[str]:
    lines = block.splitlines()
    if any(map(_ITEM.match, lines)):
        return ["\n".join(map(_unmarked, lines))]
    paragraph = " ".join(map(_unmarked, lines))
    return [paragraph] if len(paragraph) <= PARAGRAPH_CHARS else _SENTENCE_END.split(paragraph)


def _unmarked(line: str) -> str:
    return _MARKUP.sub("", _LINK.sub(r"\1", line.strip()))
