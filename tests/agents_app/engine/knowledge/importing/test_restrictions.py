import pytest

from tests.support.documents import at, docx, paragraph, pdf, planned


def audience_of(name, content):
    (article,) = planned({name: content}).articles
    return article.audience


@pytest.mark.parametrize(
    ("column", "closed", "public"),
    [
        ("Internal only", "x", ""),
        ("Intern", "WAHR", "FALSCH"),
        ("Published", "FAUX", "VRAI"),
        ("Visibility", "Agents and admins", "Everyone"),
        ("Zielgruppe", "intern", "Kunden"),
        ("Category", "Internal", "Internal transfers"),
        ("Status", "Draft", "Live"),
    ],
)
def test_a_row_that_is_marked_as_not_public_is_for_staff(column, closed, public):
    found = [audience_of("a.csv", f"q;a;{column}\nFee?;$5;{value}") for value in (closed, public)]
    assert found == ["staff", "customers"]


@pytest.mark.parametrize(
    ("line", "audience"),
    [
        ("audiences: [staff]", "staff"),
        ("audiences: [customers]", "customers"),
        ("tags: [fees, internal]", "staff"),
        ("tags: [fees]", "customers"),
        ("visibility: employees", "staff"),
    ],
)
def test_front_matter_that_marks_a_page_as_not_public_makes_it_for_staff(line, audience):
    assert audience_of("a.md", f"---\n{line}\n---\nText") == audience


@pytest.mark.parametrize(
    ("line", "audience"),
    [
        ("INTERNAL - STAFF ONLY", "staff"),
        ("For internal use only", "staff"),
        ("Internal transfers", "customers"),
    ],
)
def test_a_document_that_is_marked_in_its_header_or_at_its_top_is_for_staff(line, audience):
    pages = [[at(72, 40, line), at(72, 200, f"Fee {number} is $5.")] for number in (1, 2)]
    files = {
        "a.docx": docx(paragraph("Text"), header=paragraph(line)),
        "b.pdf": pdf(*pages),
        "c.html": f"<h1>Fees</h1><p><b>{line}</b><p>Text",
        "d.pdf": pdf([at(72, 200, "Text"), f"q .7 .7 -.7 .7 300 0 cm {at(72, 500, line)} Q"]),
        "e.docx": docx(paragraph("Text"), header=f'<textpath xmlns="urn:vml" string="{line}"/>'),
    }
    assert [article.audience for article in planned(files).articles] == [audience] * len(files)
