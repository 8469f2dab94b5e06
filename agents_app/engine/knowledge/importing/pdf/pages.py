"""Reads what each page draws. pdfminer interprets the page, and calls a device for each letter and shape."""

import io
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from pdfminer.pdfdevice import PDFTextDevice, PDFTextSeq
from pdfminer.pdfdocument import PDFDocument
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager, PDFTextState
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import LITERALS_FLATE_DECODE, dict_value, list_value, resolve1
from pdfminer.psparser import literal_name
from pdfminer.utils import MATRIX_IDENTITY, Matrix, Point, apply_matrix_pt, decode_text

from agents_app.engine.knowledge.importing.converted import Unreadable
from agents_app.engine.knowledge.importing.pdf.drawing import Box, Drawing, Span

MAX_PAGES = 500
#: Letters, shapes and reused drawings, in one document.
_MAX_DRAWN = 3_000_000
_MAX_STREAM_BYTES = 10 * 2**20
_TOO_COMPLEX = "The PDF draws more than can be read. Split it, or import its original."
_OUTLINED_MODE, _INVISIBLE_MODES = 2, (3, 7)


def drawings_of(content: bytes) -> list[Drawing]:
    """Raises `Unreadable` past a limit. A damaged file raises whatever pdfminer runs into."""
    document = PDFDocument(PDFParser(io.BytesIO(content)))
    stated = resolve1(dict_value(document.catalog["Pages"]).get("Count", 0))
    pages = list(islice(PDFPage.create_pages(document), MAX_PAGES + 1))
    if len(pages) > MAX_PAGES:
        count = max(stated, len(pages))
        raise Unreadable(f"The PDF has {count:,} pages, and the limit is {MAX_PAGES}. Split it.")
    if len(pages) < stated:
        raise ValueError("Pages are missing.")
    recorder = _Recorder(PDFResourceManager())
    for page in pages:
        _Interpreter(recorder.rsrcmgr, recorder).process_page(page)
    return recorder.drawings


class _Interpreter(PDFPageInterpreter):
    def execute(self, streams: Sequence[object]) -> None:
        for stream in streams:
            _check_whole(resolve1(stream))
        super().execute(streams)

    def do__w(self, aw: Any, ac: Any, s: Any) -> None:
        """The operator `"` begins a new line, which pdfminer omits."""
        self.do_Tw(aw)
        self.do_Tc(ac)
        self.do__q(s)


def _check_whole(stream: Any) -> None:
    """Raises if the stream is absent or damaged. pdfminer would pass over it, and its text would be lost."""
    data, filters = stream.get_rawdata(), stream.get_filters()
    if data and filters and filters[0][0] in LITERALS_FLATE_DECODE:
        if stream.decipher:
            data = stream.decipher(stream.objid, stream.genno, data, stream.attrs)
        inflater = zlib.decompressobj()
        inflater.decompress(data, _MAX_STREAM_BYTES)
        if inflater.unconsumed_tail:
            raise Unreadable(_TOO_COMPLEX)
        if not inflater.eof:
            raise ValueError("The stream is cut short.")


def _box(points: Sequence[Point], matrix: Matrix) -> Box:
    xs, ys = zip(*(apply_matrix_pt(matrix, point) for point in points), strict=True)
    return Box(min(xs), -max(ys), max(xs), -min(ys))


class _Recorder(PDFTextDevice):
    ctm: Matrix

    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.drawings: list[Drawing] = []
        self._drawn = 0
        self._outer_matrices: list[Matrix] = []
        #: For each open tag, the text that its letters stand for, if it states any.
        self._actual_texts: list[str | None] = []
        #: The text and the width of each letter of the string that is being drawn, and where it begins.
        self._letters: list[tuple[str, float, Matrix]] = []

    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        kinds = {literal_name(dict_value(each).get("Subtype")) for each in list_value(page.annots or [])}
        box = _box([page.cropbox[:2], page.cropbox[2:]], ctm)
        self.drawings.append(Drawing(box, has_annotations=bool(kinds & {"Widget", "FreeText", "Text"})))
        self.ctm, self._actual_texts = MATRIX_IDENTITY, []

    def begin_figure(self, *_: Any) -> None:
        self._count(1)
        self._outer_matrices.append(self.ctm)

    def end_figure(self, name: str) -> None:
        self.ctm = self._outer_matrices.pop()

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        """A ligature, or a syllable of an Indian script, is named in this way."""
        actual = props.get("ActualText") if isinstance(props, dict) else None
        self._actual_texts.append(decode_text(actual) if isinstance(actual, bytes) else None)

    def end_tag(self) -> None:
        del self._actual_texts[-1:]

    def paint_path(self, graphicstate: Any, stroke: bool, fill: bool, evenodd: bool, path: Any) -> None:
        self._count(len(path))
        shapes: list[list[Point]] = []
        for operator, *numbers in path:
            if operator == "m":
                shapes.append([])
            if numbers and shapes:
                shapes[-1].append((numbers[-2], numbers[-1]))
        self.drawings[-1].shapes += [_box(points, self.ctm) for points in shapes]

    def render_image(self, name: str, stream: Any) -> None:
        page, (a, b, c, d, *_) = self.drawings[-1].page, self.ctm
        self.drawings[-1].pictured += abs(a * d - b * c) / (
            (page.right - page.left) * (page.bottom - page.top)
        )

    def render_string(self, textstate: PDFTextState, seq: PDFTextSeq, ncs: Any, graphicstate: Any) -> None:
        # pdfminer omits the spacing after a string's last letter. It takes a move in thousandths of the size.
        spacing = -1000 * textstate.charspace / (textstate.fontsize or 1)
        is_spread = textstate.charspace > abs(textstate.fontsize)  # as one-digit cells of a row may be
        for item in seq:
            self._letters = []
            super().render_string(textstate, [item], ncs, graphicstate)
            if self._letters:
                super().render_string(textstate, [spacing], ncs, graphicstate)
                self._count(len(self._letters))
                for letters in [[each] for each in self._letters] if is_spread else [self._letters]:
                    self._add_span(letters, textstate)

    def render_char(
        self, matrix: Matrix, font: PDFFont, fontsize: float, scaling: float, rise: float, cid: int, *_: Any
    ) -> float:
        width = font.char_width(cid) * fontsize * scaling
        self._letters.append((self._text_of(font, cid), width, matrix))
        return width

    def _text_of(self, font: PDFFont, code: int) -> str:
        for depth, actual in enumerate(self._actual_texts):
            if actual is not None:
                self._actual_texts[depth] = ""
                return actual
        try:
            return font.to_unichr(code)
        except PDFUnicodeNotDefined:
            return "\ufffd"

    def _add_span(self, letters: list[tuple[str, float, Matrix]], state: PDFTextState) -> None:
        drawing, text = self.drawings[-1], "".join(letter[0] for letter in letters)
        (_, _, first), (_, last_width, last) = letters[0], letters[-1]
        if first[0] <= 0 or abs(first[1]) > first[0] / 10:
            drawing.slanted += text
            return
        left, y = apply_matrix_pt(first, (0, state.rise))
        right = apply_matrix_pt(last, (last_width, 0))[0]
        size = abs(state.fontsize) * math.hypot(first[2], first[3])
        font = str(getattr(state.font, "fontname", "")).lower()
        is_bold = state.render == _OUTLINED_MODE or any(word in font for word in ("bold", "black", "heavy"))
        page, spans = drawing.page, drawing.invisible if state.render in _INVISIBLE_MODES else drawing.spans
        if not (size and page.top <= -y <= page.bottom and right >= page.left and left <= page.right):
            return
        if text:
            spans.append(
                Span(text, left, right, -y, size, is_bold, len(drawing.spans) + len(drawing.invisible))
            )
        elif spans and abs(spans[-1].y + y) < size:  # The rest of a ligature or a syllable.
            spans[-1] = replace(spans[-1], right=max(right, spans[-1].right))

    def _count(self, drawn: int) -> None:
        self._drawn += drawn
        if self._drawn > _MAX_DRAWN:
            raise Unreadable(_TOO_COMPLEX)
