"""A Word document, as it would read with its tracked changes accepted."""

import io
import zipfile
from xml.dom import minidom  # nosec B408

import mammoth

from agents_app.engine.knowledge.importing.converted import Converted, Parts, Unreadable, counted, left_out
from agents_app.engine.knowledge.importing.html_tags import HEADINGS, parse
from agents_app.engine.knowledge.importing.html_to_markdown import to_markdown, with_title

MAX_TEXT_MB = 20
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
#: How a file of Office's older format begins. An encrypted .docx is such a file too.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STYLES = "p[style-name='Title'] => h1.title:fresh\n" + "\n".join(
    f"p[style-name='toc {level}'] => !" for level in range(1, 10)
)


def read(content: bytes, name: str) -> Parts:
    if content.startswith(_COMPOUND_FILE):
        raise Unreadable(
            "The document has a password, or is in Word's old .doc format. "
            "Open it in Word, and save it as .docx without a password."
        )
    try:
        package, notes, margins = _without_hidden_text(content)
        html = mammoth.convert_to_html(
            package,
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        ).value
    except (Unreadable, MemoryError):
        raise
    except Exception:  # mammoth has no errors of its own: a damaged file raises whatever it runs into
        raise Unreadable("The file is damaged, or is not a Word document. Save it again as .docx.") from None
    document = parse(html)
    if pictures := len(document.find_all("img")):
        notes.append(f"Left out: {counted(pictures, 'picture')}.")
    for link_back in document.select("a[href^='#footnote-ref'], a[href^='#endnote-ref']"):
        link_back.extract()
    if document.select_one("h1.title"):
        for heading in document.select(":is(h1, h2, h3, h4, h5):not(.title)"):
            heading.name = HEADINGS[HEADINGS.index(heading.name) + 1]
    if not (markdown := to_markdown(document)) and pictures:
        raise Unreadable(
            "The document has only pictures, and no text. Run text recognition (OCR) on it first."
        )
    notes += left_out("headers and footers", margins)
    return [Converted(with_title(markdown, name), notes=notes, margins=margins)]


def _without_hidden_text(content: bytes) -> tuple[io.BytesIO, list[str], list[str]]:
    """The XML, notes on what is left out, and its headers and footers. mammoth itself omits deletions."""
    margins: list[str] = []
    package, found = io.BytesIO(), set()
    with zipfile.ZipFile(io.BytesIO(content)) as original, zipfile.ZipFile(package, "w") as copy:
        entries = [entry for entry in original.infolist() if entry.filename.endswith((".xml", ".rels"))]
        if sum(entry.file_size for entry in entries) > MAX_TEXT_MB * 2**20:
            raise Unreadable(f"The document holds more than {MAX_TEXT_MB} MB of XML, which is the limit.")
        parts = {}
        for entry in entries:
            with original.open(entry) as file:
                parts[entry.filename] = file.read(entry.file_size + 1)
        hidden_styles = _hidden_styles(parts.get("word/styles.xml"))
        for path, xml in parts.items():
            if path.startswith(("word/document", "word/footnotes", "word/endnotes")):
                tree = _parse(xml)
                found |= _what_is_left_out(tree, hidden_styles)
                for double in _elements(tree, "dstrike"):  # mammoth knows only the single line.
                    double.tagName = double.tagName.replace("dstrike", "strike")
                xml = tree.toxml("utf-8")
            elif path.startswith(("word/header", "word/footer")):
                margins += _lines(_parse(xml))
            copy.writestr(path, xml)
    return package, sorted(found), margins


def _lines(tree: minidom.Document) -> list[str]:
    """With a watermark, and without a bare page number."""
    watermarks = [shape.getAttribute("string") for shape in tree.getElementsByTagNameNS("*", "textpath")]
    lines = (
        "".join(part.nodeValue or "" for text in _elements(paragraph, "t") for part in text.childNodes)
        for paragraph in _elements(tree, "p")
    )
    return [line.strip() for line in (*lines, *watermarks) if not line.strip().isdigit()]


def _parse(xml: bytes) -> minidom.Document:
    if b"<!DOCTYPE" in xml:  # Word writes none, and only a DTD can define entities.
        raise ValueError("The XML has a DTD.")
    return minidom.parseString(xml)  # nosec B318


def _elements(parent: minidom.Document | minidom.Element, name: str) -> list[minidom.Element]:
    return list(parent.getElementsByTagNameNS(_WORD, name))


def _hides(properties: minidom.Element) -> bool:
    marks = (mark for mark in _elements(properties, "vanish") if not _is_former(mark))
    return any(mark.getAttributeNS(_WORD, "val") not in ("0", "false", "off") for mark in marks)


def _is_former(mark: minidom.Element) -> bool:
    """Whether it records how the text was formatted before a tracked change."""
    holder = mark.parentNode and mark.parentNode.parentNode
    return getattr(holder, "localName", "") == "rPrChange"


def _hidden_styles(xml: bytes | None) -> set[str]:
    styles = _elements(_parse(xml), "style") if xml else []
    return {style.getAttributeNS(_WORD, "styleId") for style in styles if _hides(style)}


def _what_is_left_out(tree: minidom.Document, hidden_styles: set[str]) -> set[str]:
    """Removes the hidden text from `tree`."""

    def has_hidden_style(element: minidom.Element, kind: str) -> bool:
        return any(style.getAttributeNS(_WORD, "val") in hidden_styles for style in _elements(element, kind))

    notes = set()
    if any(_elements(tree, name) for name in ("ins", "del", "moveFrom")):
        notes.add("It has tracked changes. Insertions are imported, and deletions are not.")
    if _elements(tree, "commentReference"):
        notes.add("Left out: its comments.")
    hidden = [run for run in _elements(tree, "r") if _hides(run) or has_hidden_style(run, "rStyle")]
    hidden += [paragraph for paragraph in _elements(tree, "p") if has_hidden_style(paragraph, "pStyle")]
    for text in (text for element in hidden for text in _elements(element, "t")):
        for child in list(text.childNodes):
            text.removeChild(child)
        notes.add("Left out: its hidden text.")
    return notes
