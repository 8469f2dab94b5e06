"""A PDF that has text. Pages that are only pictures are named, and never passed over."""

import logging
import re

from pdfminer.pdfdocument import PDFEncryptionError

from agents_app.engine.knowledge.importing.converted import (
    Converted,
    Parts,
    RefusedPart,
    Unreadable,
    left_out,
)
from agents_app.engine.knowledge.importing.html_tags import parse
from agents_app.engine.knowledge.importing.html_to_markdown import to_markdown, with_title
from agents_app.engine.knowledge.importing.pdf.drawing import Drawing
from agents_app.engine.knowledge.importing.pdf.lines import Line, lines_of, remove_running_text
from agents_app.engine.knowledge.importing.pdf.pages import drawings_of
from agents_app.engine.knowledge.importing.pdf.structure import as_html

_USE_OCR = "Run text recognition (OCR) on it, or import the document that it was made from."
_USE_ORIGINAL = "Import the document that it was made from."
#: A scan may carry a stamp or a page number as text.
_STAMP_CHARS = 40
_UNDECODED = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uefff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

# pdfminer logs each flaw that it repairs, which a user could do nothing about.
logging.getLogger("pdfminer").setLevel(logging.CRITICAL)


def read(content: bytes, name: str) -> Parts:
    drawings, notes = _drawings(content), []
    for drawing in drawings:
        if drawing.pictured > 0.5 and drawing.invisible:
            drawing.spans, drawing.invisible = drawing.spans + drawing.invisible, []
            notes = ["Its text comes from text recognition (OCR). Check every figure."]
    pages = [lines_of(drawing, number) for number, drawing in enumerate(drawings, start=1)]
    running = remove_running_text(pages, drawings)
    causes = [_why_unreadable(lines, drawing) for lines, drawing in zip(pages, drawings, strict=True)]
    pages = [[] if cause else lines for lines, cause in zip(pages, causes, strict=True)]
    if not any(pages):
        raise Unreadable(next(filter(None, causes), f"The PDF has no text. If it is scanned: {_USE_OCR}"))
    notes += left_out("running headers and footers", running)
    slanted = [drawing.slanted.strip() for drawing in drawings]
    notes += left_out("turned or slanted text, such as a watermark", slanted)
    if any(_UNDECODED.search(line.text) for lines in pages for line in lines):
        notes.append("Its fonts do not name some characters. They are missing, or appear as \ufffd.")
    omissions = {
        "pictures, and any text in them": any(drawing.pictured > 0.05 for drawing in drawings),
        "its form fields and comments": any(drawing.has_annotations for drawing in drawings),
        "invisible text": any(drawing.invisible for drawing in drawings),
    }
    notes += [f"Left out: {what}." for what, found in omissions.items() if found]
    body = with_title(to_markdown(parse(as_html(pages, drawings))), name)
    parts: Parts = [Converted(body, notes=notes, margins=running + slanted)]
    for cause in dict.fromkeys(filter(None, causes)):
        numbers = [str(number) for number, found in enumerate(causes, start=1) if found == cause]
        place = f"page{'s' if len(numbers) > 1 else ''} {', '.join(numbers)}"
        parts.append(RefusedPart(place, f"{cause} The article has the other pages only."))
    return parts


def _drawings(content: bytes) -> list[Drawing]:
    try:
        return drawings_of(content)
    except (Unreadable, MemoryError):
        raise
    except PDFEncryptionError:
        raise Unreadable("The PDF is encrypted. Save a copy without a password, and import that.") from None
    except Exception:  # besides its own errors, pdfminer raises whatever a damaged file makes it run into
        raise Unreadable("The file is damaged, or is not a PDF. Save or download it again.") from None


def _why_unreadable(lines: list[Line], drawing: Drawing) -> str:
    """Empty for a page that can be read, or is blank."""
    text = "".join(line.text for line in lines)
    if (drawing.pictured and not text) or (drawing.pictured > 0.5 and len(text) < _STAMP_CHARS):
        return f"It is scanned: it holds pictures of pages, and no text. {_USE_OCR}"
    if not text and drawing.slanted.strip():
        return "Its text runs sideways. Turn the page upright, and save the PDF again."
    if not text and len(drawing.shapes) > 100:
        return f"It has no text, only shapes, as when letters are saved as outlines. {_USE_OCR}"
    if len(_UNDECODED.findall(text)) * 10 > len(text):
        return f"Its fonts do not say which letters they draw. {_USE_OCR}"
    if len(_RIGHT_TO_LEFT.findall(text)) * 10 > len(text):
        return f"Its text runs from right to left, and would be read backwards. {_USE_ORIGINAL}"
    return ""
