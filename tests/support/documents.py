"""Small PDFs, Word documents and zips, made in code."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from agents_app.engine.knowledge.importing.plan import plan_import
from agents_app.engine.knowledge.importing.sources import from_uploads

#: A picture that covers the page.
SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_NUMBERING = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
)


def planned(files, existing=(), audience="customers"):
    uploads = [(name, data.encode() if isinstance(data, str) else data) for name, data in files.items()]
    return plan_import(from_uploads(uploads), dict(existing), "", audience)


def body_of(article):
    return article.text.partition("---\n\n")[2].strip()


def converted(name, content):
    """The Markdown of a file that gives one article and no refusal."""
    plan = planned({name: content})
    assert plan.refused == []
    (article,) = plan.articles
    return body_of(article)


def refusal(name, content):
    plan = planned({name: content})
    assert plan.articles == []
    (refused,) = plan.refused
    return refused.cause


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def at(x, y, text, size=10, bold=False):
    """Text on a PDF's page, `y` points below its top."""
    return f"BT /{'B' if bold else 'R'} {size} Tf {x} {792 - y} Td <{text.encode('cp1252').hex()}> Tj ET"


def pdf(*pages, password=None, compressed=False):
    """Each page is a list of what it draws."""

    def names(**values):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(f"/{v}") if isinstance(v, str) else v for k, v in values.items()}
        )

    def font(name):
        return names(Type="Font", Subtype="Type1", BaseFont=name, Encoding="WinAnsiEncoding")

    writer, buffer = PdfWriter(), io.BytesIO()
    for drawn in pages:
        page, content = writer.add_blank_page(612, 792), DecodedStreamObject()
        content.set_data("\n".join(drawn).encode())
        page.replace_contents(content.flate_encode() if compressed else content)
        page.update(names(Resources=names(Font=names(R=font("Helvetica"), B=font("Helvetica-Bold")))))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(buffer)
    return buffer.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def docx(*body, comments="", header=""):
    return zipped(
        {
            "word/document.xml": f"<w:document {_WORD}><w:body>{''.join(body)}</w:body></w:document>",
            "word/numbering.xml": f"<w:numbering {_WORD}>{_NUMBERING}</w:numbering>",
            "word/header1.xml": f"<w:hdr {_WORD}>{header}</w:hdr>",
            "word/comments.xml": f"<w:comments {_WORD}>{comments}</w:comments>",
        }
    )
