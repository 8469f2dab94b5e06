import pytest

from tests.support.documents import SCAN, at, body_of, converted, pdf, planned, refusal

TEXT = [at(72, 120, "A wire costs $25, and arrives on the next working day.")]


def row(y, *cells, bold=False):
    return [at(x, y, text, bold=bold) for x, text in zip((72, 300, 420), cells, strict=False) if text]


def test_headings_lists_and_paragraphs_are_found():
    page = [
        at(72, 100, "Wires", 20),
        at(72, 130, "A wire is sent on the day that you ask for it, and"),
        at(72, 142, "arrives on the next. It costs $25"),
        at(211, 138, "1", 6),
        at(72, 170, "Before you send", 14),
        *(at(80, 190, "•"), at(98, 190, "Check the name")),
        *(at(100, 202, "•"), at(118, 202, "and the number")),
        at(80, 222, "1. Open the app"),
        at(80, 234, "2. Choose Pay"),
    ]
    assert converted("a.pdf", pdf(page)) == (
        "# Wires\n\n"
        "A wire is sent on the day that you ask for it, and arrives on the next. It costs $25 [1]\n\n"
        "## Before you send\n\n- Check the name\n  - and the number\n\n1. Open the app\n2. Choose Pay"
    )


WRAPPED = {
    "line by line": [*row(160, "Wire to a bank in", "$45", "$15"), at(72, 172, "another country")],
    "cell by cell": [
        at(72, 160, "Wire to a bank in"),
        at(72, 172, "another country"),
        *row(160, "", "$45", "$15"),
    ],
    "centred": [
        at(72, 160, "Wire to a bank in"),
        *row(166, "", "$45", "$15"),
        at(72, 172, "another country"),
    ],
    "at the bottom": [at(72, 160, "Wire to a bank in"), *row(172, "another country", "$45", "$15")],
}


@pytest.mark.parametrize("wrapped", WRAPPED.values(), ids=WRAPPED)
def test_each_fee_stays_beside_its_label_and_under_its_heading(wrapped):
    page = [
        *row(124, "Service", "Standard", "Premier", bold=True),
        *row(142, "Wire", "$25", "Free"),
        *wrapped,
        *row(190, "Stop payment", "", "$5"),
        at(72, 204, "Fees are taken monthly."),
    ]
    assert converted("Fees.pdf", pdf(page)) == (
        "# Fees\n\n| Service | Standard | Premier |\n| --- | --- | --- |\n| Wire | $25 | Free |\n"
        "| Wire to a bank in another country | $45 | $15 |\n| Stop payment |  | $5 |\n\n"
        "Fees are taken monthly."
    )


@pytest.mark.parametrize(
    "page",
    [
        [at(72, 120, "Late fee"), at(72, 132, "Copy"), at(300, 120, "$12"), at(300, 132, "$3")],
        [at(72, 120, "Late fee ................ $12"), at(72, 132, "Copy .................... $3")],
    ],
    ids=["column by column", "dot leaders"],
)
def test_a_table_with_no_header_keeps_its_first_row_as_data(page):
    assert converted("a.pdf", pdf(page)).endswith("|  |  |\n| --- | --- |\n| Late fee | $12 |\n| Copy | $3 |")


def test_a_label_that_ruled_lines_give_to_two_rows_is_put_in_both():
    rules = [f"70 {792 - y} m 500 {792 - y} l S" for y in (129, 165)]
    page = [*row(124, "Service", "Amount", "Fee", bold=True), *row(142, "Wire", "Small", "$5"), *rules]
    page += [*row(160, "", "Large", "$9"), *row(178, "Draft", "Any", "$8")]
    assert converted("a.pdf", pdf(page)).endswith("| Wire | Large | $9 |\n| Draft | Any | $8 |")


def test_running_text_is_left_out_and_a_table_goes_on_over_the_page():
    def page(number, label, fee):
        frame = [at(72, 40, "Mockbank fees, March 2027"), at(280, 760, f"Page {number} of 2")]
        return [*frame, *row(80, "Service", "Fee", bold=True), *row(94, label, fee)]

    (article,) = planned({"a.pdf": pdf(page(1, "Wire", "$25"), page(2, "Draft", "$8"))}).articles
    assert body_of(article) == "# a\n\n| Service | Fee |\n| --- | --- |\n| Wire | $25 |\n| Draft | $8 |"
    assert article.notes == ['Left out as running headers and footers: "Mockbank fees, March 2027".']


def test_lines_in_the_margin_that_differ_by_a_fee_are_not_running_text():
    pages = [[*TEXT, at(72, 750, f"The fee is ${number}.")] for number in (1, 2)]
    assert [fee in converted("a.pdf", pdf(*pages)) for fee in ("is $1.", "is $2.")] == [True, True]


def test_two_columns_of_prose_are_read_one_after_the_other():
    left, right = ([f"and the {side} column says {n}" for n in range(4)] for side in ("left", "right"))
    page = [drawn for n in range(4) for drawn in row(120 + 12 * n, left[n], right[n])]
    assert converted("a.pdf", pdf(page)) == f"# a\n\n{' '.join(left + right)}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf([SCAN], [SCAN, at(300, 760, "2")]), "scanned"),
        (pdf([]), "no text"),
        (pdf(TEXT, password="secret"), "encrypted"),
        (pdf(TEXT)[:300], "damaged"),
        (pdf(TEXT, compressed=True).replace(b"stream\nx\x9c", b"stream\nx\x9d"), "is damaged"),
        (pdf(TEXT, TEXT).replace(b"/Count 2", b"/Count 3"), "file is damaged"),
        (b"<html>Sign in</html>", "not a PDF"),
        (pdf(*[[]] * 501), "501 pages, and the limit is 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pdf_that_cannot_be_read_is_refused_with_the_cause(content, cause):
    assert cause in refusal("a.pdf", content)


def test_a_pdf_that_only_restricts_editing_is_read():
    assert "costs $25" in converted("a.pdf", pdf(TEXT, password="", compressed=True))


def test_the_scanned_pages_of_a_pdf_are_refused_and_the_others_imported():
    plan = planned({"a.pdf": pdf(TEXT, [SCAN], [], [SCAN])})
    assert "costs $25" in plan.articles[0].text
    assert [(each.source, "scanned" in each.cause) for each in plan.refused] == [("a.pdf, pages 2, 4", True)]


def test_invisible_text_counts_only_over_a_scan():
    unseen = ["3 Tr", at(72, 200, "A draft costs $8 if you order it in a branch.")]
    (recognised,) = planned({"a.pdf": pdf([SCAN, *unseen])}).articles
    assert "$8" in recognised.text
    assert "OCR" in recognised.notes[0]
    assert "$8" not in converted("a.pdf", pdf([*TEXT, *unseen]))


def test_a_fee_that_is_struck_out_stays_so_and_one_that_is_underlined_does_not():
    lines = ["72 675 m 89 675 l S", "92 671 m 109 671 l S"]
    assert converted("a.pdf", pdf([at(72, 120, "$30"), at(92, 120, "$20"), *lines])).endswith("~~$30~~ $20")


def test_the_lines_of_a_price_list_are_not_joined():
    page = ["BT /R 10 Tf 12 TL 72 672 Td (Card: $10) Tj (Express: $25) ' 0 0 (Copy: $3) \" ET"]
    assert converted("a.pdf", pdf(page)) == "# a\n\nCard: $10\n\nExpress: $25\n\nCopy: $3"


def test_a_label_whose_lines_are_far_apart_is_one_label_between_two_rules():
    rules = [f"70 {792 - y} m 500 {792 - y} l S" for y in (130, 174)]
    page = [*row(124, "Service", "Fee", bold=True), *row(146, "Wire to"), *row(168, "Canada", "$45")]
    page += [*row(190, "Draft", "$8"), *rules]
    assert converted("a.pdf", pdf(page)).endswith("| Wire to Canada | $45 |\n| Draft | $8 |")


def test_letters_are_read_as_the_text_that_the_pdf_says_they_stand_for():
    page = [f"/Span <</ActualText <FEFF{'शुल्क'.encode('utf-16-be').hex()}>>> BDC {at(72, 120, 'xy')} EMC"]
    assert converted("a.pdf", pdf([*page, at(86, 120, "$5")])) == "# a\n\nशुल्क $5"
