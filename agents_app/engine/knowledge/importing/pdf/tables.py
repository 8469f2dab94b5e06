"""Finds a table among a page's lines, and puts each cell in its row and column."""

import re
from bisect import bisect_right
from itertools import pairwise

from agents_app.engine.knowledge.importing.pdf.drawing import Box, Span
from agents_app.engine.knowledge.importing.pdf.lines import Line

#: For each column, the pieces of text in it from top to bottom.
Row = list[list[Span]]
#: In multiples of the font's size: how far apart a wrapped cell's lines may be, and two rows.
_WRAPPED_GAP, _ROW_GAP = 1.5, 4
_FIGURE = re.compile(r"(?:[A-Z]{3}|\W)? ?\d[\d., ]*(?:[A-Z]{3}|\W)?")


def find_tables(lines: list[Line], shapes: list[Box], body_size: float) -> dict[int, int]:
    """For the index of each table's first line, the index after its last."""
    tables: dict[int, int] = {}
    free = start = 0
    while start < len(lines):
        if not _is_split(lines, start):
            start += 1
            continue
        end = start + 1
        for index in range(start + 1, len(lines)):
            line, above = lines[index], lines[index - 1]
            if not 0 <= line.y - above.y < line.size * _ROW_GAP:
                break
            if _is_split(lines, index):
                end = index + 1
            elif _ends_table(line, lines[start:end], body_size):
                break
            elif end == index and _is_wrapped(above, line, shapes):
                end = index + 1
            elif index - end > 3:
                break
        while start > free and _starts_row(lines[start - 1], lines[start:end], shapes):
            start -= 1
        tables[start] = free = end
        start = end
    return tables


def _is_split(lines: list[Line], index: int) -> bool:
    """It has several cells, or stands beside another line, as a figure centred on a wrapped label does."""
    line = lines[index]
    neighbours = (other for other in lines[max(0, index - 1) : index + 2] if other is not line)
    return len(line.cells) > 1 or any(
        _is_beside(other, line) and not _overlap(other.cells[0], line.cells[0]) for other in neighbours
    )


def _ends_table(line: Line, table: list[Line], body_size: float) -> bool:
    """A heading, a sentence at the margin, or text that is wider than any column."""
    is_heading = line.size > max(table[0].size, body_size) * 1.1
    is_sentence = line.text[0].isupper() and line.text.endswith((".", ":"))
    is_at_margin = line.left < min(each.left for each in table) + 2
    return is_heading or (is_sentence and is_at_margin) or not _fits(line, table)


def _overlap(first: Span, second: Span) -> bool:
    return first.left < second.right and second.left < first.right


def _fits(line: Line, table: list[Line]) -> bool:
    return len(_covered(line.cells[0], _columns(table))) <= 1


def _is_wrapped(above: Line | Span, below: Line | Span, shapes: list[Box]) -> bool:
    return 0 <= below.y - above.y < below.size * _WRAPPED_GAP and not _is_ruled(above, below, shapes)


def _starts_row(line: Line, table: list[Line], shapes: list[Box]) -> bool:
    """The first line of a wrapped cell, if its row's figure is centred or at the bottom."""
    goes_on = table[0].text[0].islower() or len(table[0].cells) == 1
    return goes_on and _fits(line, table) and _is_wrapped(line, table[0], shapes)


def _is_ruled(above: Line | Span, below: Line | Span, shapes: list[Box], x: float | None = None) -> bool:
    """Whether a ruled line, or the edge of a shaded row, lies between them. An underline is neither."""
    x = below.left if x is None else x
    top, bottom = above.y + above.size * 0.2, below.y - below.size * 0.6
    return any(
        shape.left <= x + 1 < shape.right and (top < shape.top < bottom or top < shape.bottom < bottom)
        for shape in shapes
    )


def _columns(table: list[Line]) -> list[tuple[float, float]]:
    """From left to right. A cell that reaches over two columns does not join them."""
    columns: list[tuple[float, float]] = []
    for line in sorted(table, key=lambda line: -len(line.cells)):
        for cell in line.cells:
            covered = _covered(cell, columns)
            if not covered:
                columns.insert(bisect_right(columns, (cell.left, cell.right)), (cell.left, cell.right))
            elif len(covered) == 1:
                left, right = columns[covered[0]]
                columns[covered[0]] = (min(left, cell.left), max(right, cell.right))
    # Text that is centred or aligned to the right may not overlap the rest of its column.
    level = [line.cells for line in table]
    level += [above.cells + below.cells for above, below in pairwise(table) if _is_beside(above, below)]
    for index in reversed(range(len(columns) - 1)):
        pair = columns[index : index + 2]
        if not any({(0,), (1,)} <= {tuple(_covered(cell, pair)) for cell in cells} for cells in level):
            columns[index : index + 2] = [(pair[0][0], pair[1][1])]
    return columns


def _is_beside(first: Line, second: Line) -> bool:
    return abs(second.y - first.y) < second.size * 0.85


def _covered(cell: Span, columns: list[tuple[float, float]]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if left < cell.right and cell.left < right]


def rows_of(table: list[Line], shapes: list[Box]) -> list[Row]:
    columns = _columns(table)
    rows = _rows_as_drawn(table, columns, shapes) or _rows_by_position(table, columns, shapes)
    #: The rows that no rule divides in the first column.
    bands = [[rows[0]]]
    for above, below in pairwise(rows):
        last = max((span for cell in above for span in cell), key=lambda span: span.y)
        first = min((span for cell in below for span in cell), key=lambda span: span.y)
        if _is_ruled(last, first, shapes, columns[0][0]):
            bands.append([])
        bands[-1].append(below)
    if len(bands) == 1:
        return rows
    bands = [_with_wrapped_label(band) for band in bands] if len(bands) > 2 else bands
    for band in bands:
        _repeat_merged_label(band)
    return [row for band in bands for row in band]


def _with_wrapped_label(band: list[Row]) -> list[Row]:
    """Between two rules, lines with one set of values are one row, however far apart they are."""
    if sum(any(row[1:]) for row in band) != 1:
        return band
    return [[[span for cell in cells for span in cell] for cells in zip(*band, strict=True)]]


def _rows_as_drawn(table: list[Line], columns: list[tuple[float, float]], shapes: list[Box]) -> list[Row]:
    """Most programs draw a table cell by cell, so a step to the left begins a row. Else empty."""
    spans = sorted((cell for line in table for cell in line.cells), key=lambda cell: cell.order)
    if not any(after.y < before.y - 1 and after.left > before.left for before, after in pairwise(spans)):
        return []
    rows: list[Row] = []
    last, last_column = spans[0], len(columns)
    for span in spans:
        covered = _covered(span, columns) or [0]
        is_next_cell = span.bold != last.bold or not _is_wrapped(last, span, shapes)
        if covered[0] < last_column or (covered[0] == last_column and is_next_cell and not any(rows[-1][1:])):
            rows.append([[] for _ in columns])
        for column in covered:
            if rows[-1][column] and _are_rival_figures(rows[-1][column][-1], span):
                return []
            rows[-1][column].append(span)
        last, last_column = span, covered[0]
    return rows if len(rows) > 1 else []


def _rows_by_position(table: list[Line], columns: list[tuple[float, float]], shapes: list[Box]) -> list[Row]:
    widest_gap = max((below.y - above.y for above, below in pairwise(table)), default=0)
    has_rules = sum(_is_ruled(above, below, shapes) for above, below in pairwise(table)) > 1
    rows = [_placed(table[0], columns)]
    for above, line in pairwise(table):
        row, placed = rows[-1], _placed(line, columns)
        rows_are_marked = has_rules or (line.y - above.y) * 1.15 < widest_gap
        is_wrapped = _is_wrapped(above, line, shapes) and _goes_on(row, placed, rows_are_marked)
        pairs = list(zip(row, placed, strict=True))
        has_rival = any(old and new and _are_rival_figures(old[-1], new[0]) for old, new in pairs)
        if (_is_beside(above, line) or is_wrapped) and not has_rival:
            rows[-1] = [old + new for old, new in pairs]
        else:
            rows.append(placed)
    return rows


def _placed(line: Line, columns: list[tuple[float, float]]) -> Row:
    row: Row = [[] for _ in columns]
    for cell in line.cells:
        for column in _covered(cell, columns) or [0]:
            row[column].append(cell)
    return row


def _are_rival_figures(above: Span, below: Span) -> bool:
    """Two bare figures, one above the other, are never one cell."""
    return bool(_FIGURE.fullmatch(above.text) and _FIGURE.fullmatch(below.text))


def _goes_on(row: Row, placed: Row, rows_are_marked: bool) -> bool:
    """Whether a line holds the rest of the row's cells. `rows_are_marked`: by rules, or by wider gaps."""
    if not (row[0] and placed[0]):
        return not placed[0]
    label, more = row[0][0], placed[0][0]
    if _is_mid_sentence(more) and not _is_mid_sentence(label):
        return True
    has_new_value = any(row[1:]) and any(cell and not _is_mid_sentence(cell[0]) for cell in placed[1:])
    could_wrap = len(row[0][-1].text.split()) > 2 and label.bold == more.bold
    return rows_are_marked and could_wrap and not has_new_value


def _is_mid_sentence(span: Span) -> bool:
    return span.text[0].islower() or span.text[0] == "("


def _repeat_merged_label(band: list[Row]) -> None:
    """A label that stands for several rows is put in each of them."""
    labelled = [row for row in band if row[0]]
    for row in band if len(labelled) == 1 else ():
        row[0] = labelled[0][0]
