import pytest

from tests.support.documents import body_of, converted, planned, refusal

CLEAN = 'question,answer\nWhat is a wire?,"A transfer, by ""SWIFT"".\nIt is fast; very."\nIs it free?,No.\n'
SEMICOLONS = CLEAN.replace(",a", ";a").replace("?,", "?;")
SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",a", "\ta").replace("?,", "?\t"),
    "as Excel saves it": "\ufeffsep=;\r\n" + SEMICOLONS.replace("\n", "\r\n"),
    "a title and empty rows": f"Our questions,\n,\n{CLEAN},\n\n",
    "spaces": CLEAN.replace("?,", "? , ").replace('very."', 'very." '),
    "other order": " ANSWER ,Question\nNo.,Is it free?\n"
    '"A transfer, by ""SWIFT"".\nIt is fast; very.",What is a wire?',
}


def test_each_question_is_an_article():
    assert {article.path: body_of(article) for article in planned({"FAQ.csv": CLEAN}).articles} == {
        "faq/is-it-free.md": "# Is it free?\n\nNo.",
        "faq/what-is-a-wire.md": '# What is a wire?\n\nA transfer, by "SWIFT".\nIt is fast; very.',
    }


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_same_articles(text):
    plan = planned({"FAQ.csv": text})
    assert (plan.changes(), plan.refused) == (planned({"FAQ.csv": CLEAN}).changes(), [])


def test_html_in_an_answer_becomes_markdown():
    text = "q,a\nFees?,<p>Two &amp; more:</p><ul><li>$5</li><li>$9</li></ul><script>x()</script>"
    assert converted("a.csv", text) == "# Fees?\n\nTwo & more:\n\n- $5\n- $9"
    assert converted("a.csv", "q,a\nFees?,If < $5 type <your name>").endswith("If < $5 type <your name>")


def test_a_repeated_question_keeps_every_answer_in_any_order():
    rows = ["Fee?,$5", "Fee?,$9", "Fee?,$5"]
    first, second = (planned({"a.csv": "\n".join(["q,a", *each])}) for each in (rows, sorted(rows)[::-1]))
    assert first.changes() == second.changes()
    assert body_of(first.articles[0]) == "# Fee?\n\n## Answer 1\n\n$5\n\n## Answer 2\n\n$9"
    assert "different answers" in first.articles[0].notes[0]


def test_other_columns_give_settings_and_folders_or_are_named():
    text = (
        "Category;Question;Answer;Audience;Until;Owner\nCards;Fee?;$5;Staff;2027-03-31;Ann\nLoans;Fee?;$9;;;"
    )
    cards, loans = planned({"a.csv": text}).articles
    assert (cards.path, loans.path, loans.audience) == ("a/cards/fee.md", "a/loans/fee.md", "customers")
    assert cards.text == '---\naudience: staff\nuntil: "2027-03-31"\n---\n\n# Fee?\n\nCategory: Cards\n\n$5\n'
    assert cards.notes[0] == "Columns left out: Owner."


def test_a_bad_row_is_refused_by_its_number_and_the_others_are_imported():
    plan = planned({"a.csv": "q,a,until\nA?,Yes\nB?,\nC?,$1,000,\nD?,Yes,01/02/2027"})
    assert [article.path for article in plan.articles] == ["a/a.md"]
    assert [(each.source, each.cause[:34]) for each in plan.refused] == [
        ("a.csv, row 3", '"B?" has no answer.'),
        ("a.csv, row 4", "It has more cells than the header."),
        ("a.csv, row 5", 'Its "until", "01/02/2027", must be'),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Fee?,$5", 'No header row names the columns "question" and "answer"'),
        ("q,a\n", "no questions"),
        ('q,a\nA?,"Yes\nB?,No\n', "Row 2 has a quote that is not closed"),
        ("q,a\nFee?,£5".encode("cp1252"), 'Line 2 is not UTF-8 text. Save the spreadsheet as "CSV UTF-8".'),
        ("q,a\nFee?,$5".encode("utf-16-le"), "not UTF-8"),
        ("q,a\n" + "A?,Yes\n" * 21_000, "more than 20,000 rows"),
    ],
    ids=["no header", "no rows", "open quote", "Windows-1252", "UTF-16", "too long"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(text, cause):
    assert cause in refusal("a.csv", text)


def test_a_comma_in_an_amount_does_not_cut_the_answer_short():
    plan = planned({"a.csv": 'q,a,notes\nA?,$1,000 a day\nB?,"$1,000 a day",\nC?,It costs $5,123'})
    assert [body_of(article) for article in plan.articles] == ["# B?\n\n$1,000 a day", "# C?\n\nIt costs $5"]
    assert [(each.source, "comma" in each.cause) for each in plan.refused] == [("a.csv, row 2", True)]
