"""A document's lines as HTML: headings by their size, lists by their marks, paragraphs by their spacing."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise

from agents_app.engine.knowledge.importing.pdf.drawing import Drawing
from agents_app.engine.knowledge.importing.pdf.lines import (
    BULLET,
    NUMBER,
    STRUCK_END,
    STRUCK_START,
    Line,
    in_reading_order,
    usual_size,
)
from agents_app.engine.knowledge.importing.pdf.tables import Row, find_tables, rows_of

_HEADING_CHARS = 120
#: A short line of a price list, such as "Late fee: $12". The next line is not the rest of it.
_LABELLED_FIGURE = re.compile(r".{0,60}(?:[$€£¥₹] ?[\d.,]*\d|\d ?[%€])")


@dataclass(slots=True)
class _Table:
    rows: list[Row]
    page: int


@dataclass(slots=True)
class _Text:
    lines: list[Line] = field(default_factory=list)

    @property
    def text(self) -> str:
        return _joined([line.text for line in self.lines])


def as_html(pages: list[list[Line]], drawings: list[Drawing]) -> str:
    every_line = [line for lines in pages for line in lines]
    body_size = usual_size(
        [line for line in every_line if len(line.cells) == 1 and not line.bold] or every_line
    )
    body_size = max(body_size, usual_size(every_line))
    leading = _usual_leading(every_line)
    blocks: list[_Table | _Text] = []
    for page, drawing in zip(pages, drawings, strict=True):
        lines = in_reading_order(page)
        tables, index = find_tables(lines, drawing.shapes, body_size), 0
        while index < len(lines):
            line, last = lines[index], blocks[-1] if blocks else None
            if index in tables:
                _add_table(blocks, _Table(rows_of(lines[index : tables[index]], drawing.shapes), line.page))
            elif isinstance(last, _Text) and _goes_on(last, line, leading):
                last.lines.append(line)
            else:
                blocks.append(_Text([line]))
            index = tables.get(index, index + 1)
    return _written(blocks, body_size).replace(STRUCK_START, "<s>").replace(STRUCK_END, "</s>")


def _usual_leading(lines: list[Line]) -> float:
    """The distance between a paragraph's lines, in multiples of the font's size."""
    gaps = Counter(
        round((below.y - above.y) / below.size, 1)
        for above, below in pairwise(lines)
        if below.text[0].islower()
    )
    return next((gap for gap, _ in gaps.most_common() if 1 <= gap <= 2.4), 1.25)


def _marker(line: Line) -> str:
    first, _, rest = line.text.partition(" ")
    return first if rest and (BULLET.fullmatch(first) or NUMBER.fullmatch(first)) else ""


def _goes_on(block: _Text, line: Line, leading: float) -> bool:
    above = block.lines[-1]
    if _marker(line) or abs(line.size - above.size) > 0.5 or line.bold != above.bold:
        return False
    is_mid_sentence = line.text[0].islower() and not above.text.endswith((".", ":", "?", "!"))
    if line.page != above.page or line.y < above.y:
        return is_mid_sentence
    if _LABELLED_FIGURE.fullmatch(above.text) and line.text[0].isupper():
        return False
    if is_mid_sentence:
        leading = max(leading, 1.6)
    has_left_the_list = (
        _marker(block.lines[0]) and line.left < block.lines[0].left + 1 and line.text[0].isupper()
    )
    return line.y - above.y <= line.size * leading * 1.15 and not has_left_the_list


def _joined(lines: list[str]) -> str:
    """A hyphen at a line's end is kept, since it may belong to the word."""
    return "".join(
        text if text[-1] in "-\xad" and text[-2:-1].isalpha() else f"{text} " for text in lines
    ).strip()


def _add_table(blocks: list[_Table | _Text], table: _Table) -> None:
    """A table that goes on from the page before is one table, and has its header once."""
    last = blocks[-1] if blocks else None
    if not (isinstance(last, _Table) and last.page < table.page and len(last.rows[0]) == len(table.rows[0])):
        blocks.append(table)
    elif _texts(table.rows[0]) == _texts(last.rows[0]):
        last.rows += table.rows[1:]
        last.page = table.page
    elif _is_bold(table.rows[0]):
        blocks.append(table)
    else:
        last.rows += table.rows
        last.page = table.page


def _texts(row: Row) -> list[str]:
    return [_joined([span.text for span in cell]) for cell in row]


def _is_bold(row: Row) -> bool:
    return all(span.bold for cell in row for span in cell)


def _written(blocks: list[_Table | _Text], body_size: float) -> str:
    headings = [block for block in blocks if isinstance(block, _Text) and _is_heading(block, body_size)]
    sizes = sorted({round(block.lines[0].size) for block in headings}, reverse=True)
    html: list[str] = []
    #: The left edge and the tag of each list that is open.
    lists: list[tuple[float, str]] = []
    for block in blocks:
        if isinstance(block, _Text) and not _is_heading(block, body_size) and _is_item(block):
            html.append(_item(block, lists))
            continue
        html += [f"</{lists.pop()[1]}>" for _ in range(len(lists))]
        if isinstance(block, _Table):
            html.append(_table(block.rows))
        elif _is_heading(block, body_size):
            level = min(6, sizes.index(round(block.lines[0].size)) + 1)
            html.append(f"<h{level}>{escape(block.text)}</h{level}>")
        else:
            html.append(f"<p>{escape(block.text)}</p>")
    return "".join(html)


def _is_heading(block: _Text, body_size: float) -> bool:
    first, text = block.lines[0], block.text
    if len(text) > _HEADING_CHARS or text.endswith((".", ",", ";")) or BULLET.fullmatch(_marker(first)):
        return False
    return first.size > body_size * 1.12 or (first.bold and first.size > body_size - 0.5)


def _is_item(block: _Text) -> bool:
    """Clauses such as "2.1." and "(a)" stay paragraphs, to keep their numbers. So does a footnote's "*"."""
    marker = _marker(block.lines[0])
    return marker[:-1].isdigit() or (marker != "*" and bool(BULLET.fullmatch(marker)))


def _item(block: _Text, lists: list[tuple[float, str]]) -> str:
    marker, _, text = block.text.partition(" ")
    left, tag = block.lines[0].left, "ul" if BULLET.fullmatch(marker) else "ol"
    indent, html = block.lines[0].size * 0.8, ""
    while lists and (left < lists[-1][0] - indent or (left < lists[-1][0] + indent and tag != lists[-1][1])):
        html += f"</{lists.pop()[1]}>"
    if not lists or left > lists[-1][0] + indent:
        lists.append((left, tag))
        html += "<ul>" if tag == "ul" else f'<ol start="{marker[:-1]}">'
    return f"{html}<li>{escape(text)}"


def _table(rows: list[Row]) -> str:
    if len(rows) == 1:
        return f"<p>{escape(' '.join(dict.fromkeys(_texts(rows[0]))))}</p>"
    has_header = _is_bold(rows[0]) and not all(map(_is_bold, rows))
    html = []
    for row in rows:
        tag = "th" if has_header and row is rows[0] else "td"
        html.append("<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in _texts(row)) + "</tr>")
    return f"<table>{''.join(html)}</table>"
