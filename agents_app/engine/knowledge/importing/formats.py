"""Chooses a file's reader by its extension. A reader's library is loaded only when a file needs it."""

import posixpath
from importlib import import_module

from agents_app.engine.knowledge.importing.converted import Parts, RefusedPart, Unreadable
from agents_app.engine.knowledge.importing.restrictions import marking_in
from agents_app.engine.knowledge.importing.settings import keep_for_staff
from agents_app.engine.knowledge.importing.sources import SourceFile

#: Each module has `read(content: bytes, name: str) -> Parts`. `name` is the file's, without its extension.
READERS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "markdown",
    ".html": "web_page",
    ".htm": "web_page",
    ".pdf": "pdf.reader",
    ".docx": "word",
    ".csv": "questions",
    ".tsv": "questions",
}
_ADVICE = {
    ".doc": "This is Word's old .doc format. Open it in Word, and save it as .docx.",
    ".zip": "A zip inside a folder or another zip is not opened. Import it by itself.",
    **dict.fromkeys((".rtf", ".odt", ".pages"), "This format is not read. Save the document as .docx."),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), 'A spreadsheet is not read. Save it as "CSV UTF-8".'),
}
_UNKNOWN = "This kind of file is not read. Import Markdown, HTML, PDF, Word (.docx) or CSV."
#: What a saved page or an export keeps beside its documents.
_ASSETS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".css", ".js", ".woff", ".woff2", ".ttf")


def is_asset(file: SourceFile) -> bool:
    return file.in_collection and file.inner_path.lower().endswith(_ASSETS)


def convert(path: str, content: bytes) -> Parts:
    """Raises `Unreadable`."""
    name, extension = posixpath.splitext(posixpath.basename(path))
    if extension.lower() not in READERS:
        raise Unreadable(_ADVICE.get(extension.lower(), _UNKNOWN))
    if not content.strip():
        raise Unreadable("The file is empty.")
    reader = import_module(f"{__package__}.{READERS[extension.lower()]}")
    try:
        parts: Parts = reader.read(content, name.encode(errors="replace").decode())
    except RecursionError:
        raise Unreadable("Its content is nested too deeply to be read.") from None
    except MemoryError:
        raise Unreadable("Reading it takes too much memory. Split it, or import its original.") from None
    for part in parts:
        if isinstance(part, RefusedPart) or "audience" in part.settings:
            continue
        if mark := marking_in(part.margins, part.body):
            keep_for_staff(part, mark)
    return parts
