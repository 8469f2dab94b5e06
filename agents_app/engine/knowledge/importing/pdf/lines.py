"""A page's text as lines in reading order, each split where a gap or a ruled line divides it."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from agents_app.engine.knowledge.importing.pdf.drawing import Box, Drawing, Span

#: Symbol fonts draw bullets with characters for private use.
BULLET = re.compile(r"[•◦▪▫■□●○‣⁃·∙–*\-\uf000-\uf0ff]")
NUMBER = re.compile(r"\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z])[.)]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PAGE_NUMBER = re.compile(
    r"[-– ]*(?:(?:page|p\.|seite|página|pagina) ?)?#(?: ?(?:/|of|von|de|sur|di) ?#)?[-– ]*"
)
#: Put around struck-out text. No document uses these characters.
STRUCK_START, STRUCK_END = "\ufff9", "\ufffb"
#: In multiples of the font's size.
_WORD_GAP, _CELL_GAP, _WIDEST_SPACE, _MARKER_GAP = 0.15, 0.25, 1.2, 4
#: The share of a page's height, at its top and at its bottom, in which running text may be.
_MARGIN = 0.12
#: Of prose, in points.
_NARROWEST_COLUMN = 100


@dataclass(slots=True, eq=False)
class Line:
    cells: list[Span]
    page: int

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def y(self) -> float:
        return max(self.cells, key=lambda cell: cell.size).y

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def size(self) -> float:
        return max(cell.size for cell in self.cells)

    @property
    def bold(self) -> bool:
        return all(cell.bold for cell in self.cells)


def lines_of(drawing: Drawing, page: int) -> list[Line]:
    rows: list[list[Span]] = []
    anchor = None
    for span in sorted(drawing.spans, key=lambda span: span.y):
        if anchor is None or span.y - anchor.y > _same_line_within(anchor, span):
            rows.append([])
            anchor = span
        anchor = span if span.size > anchor.size else anchor
        rows[-1].append(span)
    draws_spaces = sum(" " in span.text for span in drawing.spans) > len(rows) / 4
    lines = (Line(_cells(row, drawing.shapes, draws_spaces), page) for row in rows)
    return [line for line in lines if line.cells]


def _same_line_within(first: Span, second: Span) -> float:
    """Smaller text may be raised, as a footnote's mark is."""
    small, large = sorted((first.size, second.size))
    return large * (0.55 if small < large * 0.9 else 0.25)


def _cells(row: list[Span], shapes: list[Box], draws_spaces: bool) -> list[Span]:
    main = max(row, key=lambda span: span.size)
    level = [shape for shape in shapes if shape.top <= main.y - main.size / 3 <= shape.bottom]
    rules = [shape.left for shape in level if shape.bottom - shape.top > main.size]
    groups: list[list[Span]] = []
    strokes = [shape for shape in shapes if _is_through(shape, main)]
    for span in _in_order([_marked_if_struck(span, strokes) for span in row]):
        if not groups or _begins_cell(span, groups, rules, draws_spaces):
            groups.append([span])
        elif not _is_drawn_twice(groups[-1][-1], span):
            groups[-1].append(span)
    return _with_drawn_bullet([_as_cell(group) for group in groups], level)


def _is_through(shape: Box, span: Span) -> bool:
    return span.y - span.size * 0.5 < shape.top <= shape.bottom < span.y - span.size * 0.12


def _marked_if_struck(span: Span, strokes: list[Box]) -> Span:
    """An old fee that is struck out must not read as today's."""
    middle, slack = (span.left + span.right) / 2, span.size * 0.6
    for stroke in strokes if span.text.strip() else ():
        if (
            _is_through(stroke, span)
            and stroke.left <= middle <= stroke.right
            and stroke.right - stroke.left > span.right - span.left - slack
        ):
            return replace(span, text=f"{STRUCK_START}{span.text}{STRUCK_END}")
    return span


def _begins_cell(span: Span, groups: list[list[Span]], rules: list[float], draws_spaces: bool) -> bool:
    last = groups[-1][-1]
    gap = (span.left - last.right) / span.size
    if any(last.right - 1 <= rule <= span.left + 1 for rule in rules):
        return True
    if gap < _CELL_GAP:
        return False
    so_far = "".join(each.text for each in groups[0]).strip()
    if len(groups) == 1 and (BULLET.fullmatch(so_far) or NUMBER.fullmatch(so_far)):
        return gap > _MARKER_GAP
    has_space = last.text[-1].isspace() or span.text[0].isspace()
    is_drawn_next = 0 <= span.order - last.order <= 3
    return gap > _WIDEST_SPACE or not is_drawn_next or (draws_spaces and not has_space)


def _is_drawn_twice(first: Span, second: Span) -> bool:
    """Some programs make text bold in that way."""
    is_same = first.text.strip() == second.text.strip()
    return is_same and second.left - first.left < (second.right - second.left) / 4


def _as_cell(spans: list[Span]) -> Span:
    main = max(spans, key=lambda span: span.size)
    text, right = "", spans[0].left
    for is_raised, group in groupby(spans, lambda span: span.size < main.size * 0.9 and span.y < main.y - 1):
        piece = ""
        for span in group:
            piece += f" {span.text}" if span.left - right > span.size * _WORD_GAP else span.text
            right = span.right
        # Footnote 1 on $25 must not make $251.
        text += f" [{piece.strip()}] " if is_raised and piece.strip()[0].isdigit() else piece
    text = re.sub(f"{STRUCK_END}( *){STRUCK_START}", r"\1", text)
    text = " ".join(text.translate(_LIGATURES).split())
    return replace(main, text=text, left=spans[0].left, right=right, bold=all(span.bold for span in spans))


def _in_order(row: list[Span]) -> list[Span]:
    """From left to right, and split at the dots or spaces that lead from a label to its figure."""
    pieces = []
    for span in row:
        parts = re.split(r"(?:[.…_·] ?){4,}| {3,}", span.text)
        if len(parts) == 1:
            pieces.append(span)
            continue
        width, start = (span.right - span.left) / len(span.text), 0
        for part in filter(None, parts):
            start = span.text.index(part, start)
            left = span.left + start * width
            pieces.append(replace(span, text=part, left=left, right=left + len(part) * width))
            start += len(part)
    ordered: list[Span] = []
    for piece in sorted(pieces, key=lambda span: span.left):
        if piece.text.strip():
            ordered.append(piece)
        elif ordered:
            ordered[-1] = replace(ordered[-1], text=f"{ordered[-1].text} ", order=piece.order)
    return ordered


def _with_drawn_bullet(cells: list[Span], shapes: list[Box]) -> list[Span]:
    """Browsers draw a list's bullets as shapes."""
    if len(cells) == 1:
        first = cells[0]
        for shape in shapes:
            is_dot = all(
                1 < side < first.size * 0.6 for side in (shape.right - shape.left, shape.bottom - shape.top)
            )
            if is_dot and 0 < first.left - shape.right < first.size * 1.5:
                return [replace(first, text=f"• {first.text}", left=shape.left)]
    return cells


def remove_running_text(pages: list[list[Line]], drawings: list[Drawing]) -> list[str]:
    """Take out page numbers, and text that is repeated in the margins. Returns that text, once each."""
    in_margins = [_in_margins(lines, drawing.page) for lines, drawing in zip(pages, drawings, strict=True)]
    seen = Counter(key for lines in in_margins for key in {_running_key(line) for line in lines})
    body_size = usual_size([line for lines in pages for line in lines])
    removed: dict[tuple[str, ...], str] = {}
    for lines, candidates in zip(pages, in_margins, strict=True):
        for line in candidates:
            key = _running_key(line)
            is_repeated = seen[key] >= max(2, len(pages) * 0.4)
            is_title = line.page == 1 and line.size > body_size * 1.15
            if all(_PAGE_NUMBER.fullmatch(cell) for cell in key[0]):
                lines.remove(line)
            elif (is_repeated or _has_page_count(key[0])) and not is_title:
                lines.remove(line)
                removed.setdefault(key[0], line.text)
    return list(removed.values())


def _has_page_count(cells: tuple[str, ...]) -> bool:
    return any(cell.count("#") == 2 and _PAGE_NUMBER.fullmatch(cell) for cell in cells)


def _in_margins(lines: list[Line], page: Box) -> list[Line]:
    """The lines at the top and the bottom that a gap sets apart, as it does not a table's first row."""
    margin = (page.bottom - page.top) * _MARGIN
    found: list[Line] = []
    for ordered, edge in ((lines, page.top), (lines[::-1], page.bottom)):
        for count, line in enumerate(ordered[:3], start=1):
            inner = ordered[count] if count < len(ordered) else None
            if abs(line.y - edge) > margin or (inner and _are_rows(line, inner)):
                break
            if inner is None or abs(inner.y - line.y) > line.size * 1.8:
                found += [each for each in ordered[:count] if each not in found]
    return found


def _are_rows(first: Line, second: Line) -> bool:
    if (
        len(first.cells) < 2
        or len(first.cells) != len(second.cells)
        or abs(first.y - second.y) > first.size * 4
    ):
        return False
    pairs = zip(first.cells, second.cells, strict=True)
    is_same_size = abs(first.size - second.size) < 1
    return is_same_size and all(a.left < b.right and b.left < a.right for a, b in pairs)


def _running_key(line: Line) -> tuple[tuple[str, ...], int]:
    """Only a number that counts pages is masked, so that lines which differ in a fee are not the same."""

    def masked(text: str) -> str:
        whole = re.sub(r"\d{1,3}", "#", text.lower())
        if _PAGE_NUMBER.fullmatch(whole) and abs(int(re.findall(r"\d+|$", text)[0] or 0) - line.page) < 10:
            return whole
        return (
            re.sub(rf"(?<![\d$€£.,]){line.page}(?![\d%.,])", "#", text.lower())
            if _counts_pages(text)
            else text
        )

    return tuple(masked(cell.text) for cell in line.cells), round(line.y / 10)


def _counts_pages(text: str) -> bool:
    return bool(re.search(r"(?:page|seite|página|pagina|[|–·-]) ?\d|^\d+ ?[|–·-]", text, re.IGNORECASE))


def usual_size(lines: list[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    return sizes.most_common(1)[0][0] if sizes else 0


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Prose that is set in columns is read one column after another. A table is left as it is."""
    margin = min((line.left for line in lines), default=0)
    lefts = (round(cell.left) for line in lines for cell in line.cells)
    starts = Counter(left for left in lefts if left > margin + _NARROWEST_COLUMN)
    for gutter, _ in sorted(starts.most_common(4)):
        ordered: list[Line] = []
        for crosses, group in groupby(lines, key=lambda line: _crosses(line, gutter - 2)):
            run = list(group)
            left = _side(run, gutter - 2, is_left=True)
            right = _side(run, gutter - 2, is_left=False)
            if not crosses and _is_prose(left) and _is_prose(right):
                run = [*left, *in_reading_order(right)]
            ordered += run
        if ordered != lines:
            return ordered
    return lines


def _crosses(line: Line, x: float) -> bool:
    return any(cell.left < x < cell.right for cell in line.cells)


def _side(lines: list[Line], x: float, is_left: bool) -> list[Line]:
    sides = (Line([cell for cell in line.cells if (cell.left < x) == is_left], line.page) for line in lines)
    return [line for line in sides if line.cells]


def _is_prose(lines: list[Line]) -> bool:
    """Most lines are long, and many go on with the sentence above."""
    long = sum(len(line.cells[0].text.split()) >= 5 for line in lines)
    continued = sum(line.text[0].islower() for line in lines)
    return len(lines) >= 4 and long >= len(lines) * 0.6 and continued >= len(lines) * 0.4
