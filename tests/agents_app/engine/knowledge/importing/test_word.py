import pytest

from tests.support.documents import body_of, converted, docx, paragraph, planned, refusal, run, zipped

BULLET = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{''.join(cells)}</w:tr>" for cells in rows) + "</w:tbl>"


def test_headings_lists_and_merged_cells_survive():
    fees = table(
        [cell(run(text, "<w:b/>")) for text in ("Service", "Standard", "Premier")],
        [cell("Wire", '<w:vMerge w:val="restart"/>'), cell("$25"), cell("$15")],
        [cell("", "<w:vMerge/>"), cell("$45 abroad", '<w:gridSpan w:val="2"/>')],
    )
    content = docx(paragraph("Fees", '<w:pStyle w:val="Heading1"/>'), paragraph("Ask first", BULLET), fees)
    assert converted("a.docx", content) == (
        "# Fees\n\n- Ask first\n\n| **Service** | **Standard** | **Premier** |\n| --- | --- | --- |\n"
        "| Wire | $25 | $15 |\n| Wire | $45 abroad | $45 abroad |"
    )


def test_deletions_comments_and_hidden_text_do_not_become_approved_text():
    text = (
        run("A wire costs ")
        + "<w:del><w:r><w:delText>$10</w:delText></w:r></w:del>"
        + f"<w:ins>{run('$25')}</w:ins><w:moveFrom>{run(' or so')}</w:moveFrom>"
        + run(" (waive it if asked)", "<w:vanish/>")
        + run(".", '<w:vanish w:val="0"/>')
        + '<w:r><w:commentReference w:id="1"/></w:r>'
    )
    comment = f'<w:comment w:id="1">{paragraph("Legal objects")}</w:comment>'
    (article,) = planned({"Wire fees.docx": docx(paragraph(text), comments=comment)}).articles
    assert body_of(article) == "# Wire fees\n\nA wire costs $25."
    assert article.notes == [
        "It has tracked changes. Insertions are imported, and deletions are not.",
        "Left out: its comments.",
        "Left out: its hidden text.",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0", "old .doc format"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "has a password"),
        ("a.docx", docx(paragraph("Text"))[:100], "damaged"),
        ("a.docx", zipped({"other.xml": "<a/>"}), "not a Word document"),
        ("a.docx", docx(), "no text"),
        ("a.docx", docx(" " * 21 * 2**20), "more than 20 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_cannot_be_read_is_refused_with_the_cause(name, content, cause):
    assert cause in refusal(name, content)


@pytest.mark.parametrize("line", ["<w:strike/>", "<w:dstrike/>"])
def test_a_fee_that_is_struck_out_stays_so_and_is_named(line):
    (article,) = planned({"a.docx": docx(paragraph(run("$30", line) + run("$20")))}).articles
    assert body_of(article) == "# a\n\n~~$30~~$20"
    assert "struck-out" in article.notes[0]


def test_a_header_is_left_out_and_quoted():
    (article,) = planned({"a.docx": docx(paragraph("Text"), header=paragraph("Fees include VAT"))}).articles
    assert article.notes == ['Left out as headers and footers: "Fees include VAT".']
