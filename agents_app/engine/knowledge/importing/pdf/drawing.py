"""What a page draws, and where: text, straight lines and pictures.

pypdf's own extraction does not say where a piece of text ends, and a table's columns cannot be found without
that. So the page's operators are followed here, and pypdf decodes the fonts.
"""

import math
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

from pypdf import PageObject
from pypdf.generic import ArrayObject, ContentStream
from pypdf.generic._font import Font

from agents_app.engine.knowledge.importing.converted import Unreadable

MAX_OPERATIONS = 3_000_000
_MAX_STREAM_BYTES = 10 * 2**20
_TOO_COMPLEX = "The PDF draws more than can be read. Split it, or import its original."
Matrix = tuple[float, ...]
_IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
#: What turns a page upright, by its /Rotate.
_UPRIGHT: dict[int, Matrix] = {90: (0, -1, 1, 0, 0, 0), 180: (-1, 0, 0, -1, 0, 0), 270: (0, 1, -1, 0, 0, 0)}
_TEXT_SETTINGS = {b"Tc": "letter_gap", b"Tw": "word_gap", b"Tz": "stretch", b"TL": "leading", b"Ts": "rise"}
_PAINTS = {b"S", b"s", b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*"}
_INVISIBLE_MODES = (3, 7)


@dataclass(frozen=True, slots=True)
class Span:
    """Text on one baseline. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    #: How many spans the page drew before this one.
    order: int


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Drawing:
    page: Box
    spans: list[Span] = field(default_factory=list)
    #: Text that is not painted. Over a scan, it is the result of text recognition.
    invisible: list[Span] = field(default_factory=list)
    #: The outline of each painted shape, line or rectangle.
    shapes: list[Box] = field(default_factory=list)
    #: The share of the page that pictures cover.
    pictured: float = 0
    has_slanted_text: bool = False


@dataclass(slots=True)
class _State:
    matrix: Matrix
    font: Font | None = None
    size: float = 0
    letter_gap: float = 0
    word_gap: float = 0
    stretch: float = 100
    leading: float = 0
    rise: float = 0
    mode: int = 0


def _times(m: Matrix, n: Matrix) -> Matrix:
    return (
        *(m[0] * n[0] + m[1] * n[2], m[0] * n[1] + m[1] * n[3]),
        *(m[2] * n[0] + m[3] * n[2], m[2] * n[1] + m[3] * n[3]),
        *(m[4] * n[0] + m[5] * n[2] + n[4], m[4] * n[1] + m[5] * n[3] + n[5]),
    )


def _moved(matrix: Matrix, x: float, y: float) -> Matrix:
    return _times((1, 0, 0, 1, x, y), matrix)


def _box(points: list[tuple[float, float]], matrix: Matrix) -> Box:
    xs, ys = zip(*(_moved(matrix, x, y)[4:] for x, y in points), strict=True)
    return Box(min(xs), -max(ys), max(xs), -min(ys))


def _check_whole(stream: Any) -> None:
    """Raises if the stream is absent or damaged. pypdf would return its start, and the rest would be lost."""
    data = stream._data
    if data and stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]):
        inflater = zlib.decompressobj()
        inflater.decompress(data, _MAX_STREAM_BYTES)
        if inflater.unconsumed_tail:
            raise Unreadable(_TOO_COMPLEX)
        if not inflater.eof:
            raise ValueError("The stream is cut short.")


class Painter:
    """Follows the pages of one document."""

    def __init__(self) -> None:
        self._fonts: dict[int, tuple[Font, Any]] = {}
        self._operations = 0

    def draw(self, page: PageObject) -> Drawing:
        upright = _UPRIGHT.get(page.rotation % 360, _IDENTITY)
        left, bottom, right, top = map(float, page.cropbox)
        self._drawing = Drawing(_box([(left, bottom), (right, top)], upright))
        self._text = self._line = _IDENTITY
        contents = page.get("/Contents", ArrayObject()).get_object()
        for stream in contents if isinstance(contents, list) else [contents]:
            _check_whole(stream.get_object())
        self._follow(page.get_contents(), page.get("/Resources"), _State(upright))
        return self._drawing

    def _follow(self, content: ContentStream | None, resources: Any, state: _State) -> None:
        resources = resources.get_object() if resources else {}
        saved: list[_State] = []
        path: list[list[tuple[float, float]]] = []
        for operands, operator in content.operations if content is not None else ():
            self._operations += 1
            if self._operations > MAX_OPERATIONS:
                raise Unreadable(_TOO_COMPLEX)
            if operator == b"q":
                saved.append(replace(state))
            elif operator == b"Q":
                state = saved.pop() if saved else state
            elif operator == b"cm":
                state.matrix = _times(tuple(map(float, operands)), state.matrix)
            elif operator == b"re":
                x, y, width, height = map(float, operands)
                path.append([(x, y), (x + width, y + height)])
            elif operator == b"m" or (operator in (b"l", b"c", b"v", b"y") and path):
                path += [[]] if operator == b"m" else []
                path[-1].append((float(operands[-2]), float(operands[-1])))
            elif operator in _PAINTS or operator == b"n":
                self._drawing.shapes += [_box(points, state.matrix) for points in path if operator != b"n"]
                path = []
            elif operator == b"Do":
                self._draw_object(resources["/XObject"][operands[0]], resources, state)
            elif operator == b"INLINE IMAGE":
                self._draw_picture(state)
            elif operator == b"Tf":
                state.font, state.size = self._font(resources["/Font"][operands[0]]), float(operands[1])
            else:
                self._follow_text(operator, operands, state)

    def _follow_text(self, operator: bytes, operands: Any, state: _State) -> None:
        if operator in _TEXT_SETTINGS:
            setattr(state, _TEXT_SETTINGS[operator], float(operands[0]))
        elif operator == b"Tr":
            state.mode = int(operands[0])
        elif operator in (b"BT", b"Tm"):
            self._text = self._line = tuple(map(float, operands)) or _IDENTITY
        elif operator in (b"Td", b"TD"):
            state.leading = -float(operands[1]) if operator == b"TD" else state.leading
            self._text = self._line = _moved(self._line, *map(float, operands))
        elif operator in (b"T*", b"'", b'"'):
            self._text = self._line = _moved(self._line, 0, -state.leading)
        if operator == b'"':
            state.word_gap, state.letter_gap = map(float, operands[:2])
        if operator in (b"Tj", b"TJ", b"'", b'"'):
            for item in operands[0] if operator == b"TJ" else operands[-1:]:
                if isinstance(item, int | float):
                    self._text = _moved(self._text, -item / 1000 * state.size * state.stretch / 100, 0)
                else:
                    self._show(item.original_bytes, state)

    def _show(self, string: bytes, state: _State) -> None:
        if state.font is None:
            return
        codes = state.font.decode(string)
        advance = state.font.get_advance(
            codes,
            font_size=state.size,
            character_spacing=state.letter_gap,
            word_spacing=state.word_gap,
            horizontal_scaling=state.stretch / 100,
        )
        start = _times(_moved(self._text, 0, state.rise), state.matrix)
        self._text = _moved(self._text, advance / 1000, 0)
        text = "".join(state.font.get_unicode_characters(codes))
        if start[0] <= 0 or abs(start[1]) > start[0] / 10:
            self._drawing.has_slanted_text |= bool(text.strip())
            return
        size = abs(state.size) * math.hypot(start[2], start[3])
        is_bold = state.mode == 2 or any(
            word in state.font.name.lower() for word in ("bold", "black", "heavy")
        )
        right, order = (
            _times(self._text, state.matrix)[4],
            len(self._drawing.spans) + len(self._drawing.invisible),
        )
        span = Span(text, start[4], right, -start[5], size, is_bold, order)
        page = self._drawing.page
        is_on_page = page.top <= span.y <= page.bottom and span.right >= page.left and span.left <= page.right
        if text and size and is_on_page:
            (self._drawing.invisible if state.mode in _INVISIBLE_MODES else self._drawing.spans).append(span)

    def _font(self, resource: Any) -> Font:
        if id(resource) not in self._fonts:  # The resource is kept, so that its id is not used again.
            self._fonts[id(resource)] = (Font.from_font_resource(resource), resource)
        return self._fonts[id(resource)][0]

    def _draw_object(self, drawn: Any, resources: Any, state: _State) -> None:
        if drawn["/Subtype"] == "/Image":
            self._draw_picture(state)
        elif drawn["/Subtype"] == "/Form":
            _check_whole(drawn)
            own = tuple(map(float, drawn["/Matrix"])) if "/Matrix" in drawn else _IDENTITY
            content = ContentStream(drawn, drawn.indirect_reference.pdf)
            inside = replace(state, matrix=_times(own, state.matrix))
            self._follow(content, drawn.get("/Resources", resources), inside)

    def _draw_picture(self, state: _State) -> None:
        page, (a, b, c, d, *_) = self._drawing.page, state.matrix
        self._drawing.pictured += abs(a * d - b * c) / ((page.right - page.left) * (page.bottom - page.top))
