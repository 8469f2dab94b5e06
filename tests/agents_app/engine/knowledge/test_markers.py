import pytest

from agents_app.engine.knowledge.markers import read_markers

FEES, CARDS = "knowledge/fees.md", "knowledge/cards (general), [new].md"
TITLES = {FEES: "Our fees", CARDS: "Cards, debit and credit"}


@pytest.mark.parametrize(
    ("reply", "cited"),
    [
        (f"It is free [source: {FEES}].", [FEES]),
        (f"It is free. [Source:{FEES}]", [FEES]),
        (f"It is free.[[{FEES}]]", [FEES]),
        (f"It is free [{FEES}].", [FEES]),
        (f"It is free [^{FEES}].", [FEES]),
        (f"It is free【{FEES}】.", [FEES]),
        (f"It is free (source: ./{FEES}#wires).", [FEES]),
        (f"It is free [fuente: {FEES}].", [FEES]),
        (f"It is [free]({FEES}).", [FEES]),
        (f"It is free [source: {FEES}](https://bank.example/fees).", [FEES]),
        ("It is free [source: fees.md].", [FEES]),
        ("It is free [source: Cards, debit and credit].", [CARDS]),
        (f"It is free [sources: {CARDS}, {FEES}].", [CARDS, FEES]),
        (f"It is free [source: {FEES}], [source: {CARDS}] [source: {FEES}].", [FEES, CARDS]),
        (f"It is free ([source: {FEES}]).", [FEES]),
        (f"It is free.\n\nSource: {FEES}", [FEES]),
        (f"It is free.\n\n**Sources:**\n- [source: {FEES}]\n- {CARDS}", [FEES, CARDS]),
    ],
)
def test_citations_are_read_and_removed_however_they_are_written(reply, cited):
    assert read_markers(reply, TITLES) == ("It is free.", cited, [])


def test_a_path_in_a_sentence_becomes_its_title():
    assert read_markers(f"See {FEES} for more.", TITLES) == ("See Our fees for more.", [FEES], [])
    assert read_markers(f"Yes (it is $25, see {FEES}).", TITLES).text == "Yes (it is $25, see Our fees)."


def test_a_short_line_that_ends_with_a_citation_is_kept():
    assert read_markers(f"Fee: $25 [source: {FEES}]\nYes [source: {FEES}]", TITLES).text == "Fee: $25\nYes"


@pytest.mark.parametrize(
    "reply",
    [
        "Press [OK] (twice), then see [1].\n\n\n",
        f"See [the page](https://bank.example/{FEES}) or https://bank.example/{FEES}",
        "The rate (source: ECB) changes. Tick [x].",
    ],
)
def test_other_brackets_are_left_alone(reply):
    assert read_markers(reply, TITLES) == (reply, [], [])


@pytest.mark.parametrize(
    ("reply", "unknown"),
    [
        ("Free [source: knowledge/other.md].", "knowledge/other.md"),
        (f"Free [source: old/{FEES}].", f"old/{FEES}"),
        (f"Free [source: {FEES}, other.md].", "other.md"),
        ("Free [source: my memory].", "my memory"),
        (f"Free [source: [source: {FEES}] the law].", "[source: the law]"),
    ],
)
def test_anything_else_that_is_cited_is_reported(reply, unknown):
    assert read_markers(reply, TITLES).unknown == [unknown]
