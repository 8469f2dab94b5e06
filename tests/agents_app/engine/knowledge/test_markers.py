import pytest

from agents_app.engine.config import Problems
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.markers import read_markers

FEES, CARDS = "knowledge/fees.md", "knowledge/cards (general), [new].md"
INTERNAL = "knowledge/waivers.md"
TEXTS = {
    FEES: "---\nurl: https://help.example/fees\n---\n# Our fees",
    CARDS: "# Cards, debit and credit",
    INTERNAL: "---\naudience: agent\n---\n# Waivers",
}
ARTICLES = [read_article(path, text, Problems()) for path, text in TEXTS.items()]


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
        (f"It is free.\n\n---\n**Fuentes:**\n- {FEES}", [FEES]),
        (f"It is free.\n\n### References\n\n- [source: {FEES}]", [FEES]),
        (f"It is free.\n\nस्रोत: {FEES}", [FEES]),
        (f"It is free.\nKälla : {FEES}", [FEES]),
        (f"It is free. *[source: {FEES}]*", [FEES]),
        (f"It is free. _(Source: {FEES})_", [FEES]),
        (f"It is free. `[source: {FEES}]`", [FEES]),
        (f"It is free. \\[source: {FEES}\\]", [FEES]),
        (f"It is free.<sup>[source: {FEES}]</sup>", [FEES]),
        (f"It is free [source:\n{FEES}].", [FEES]),
        (f"It is free（来源：{FEES}）.", [FEES]),
        (f"[source: {FEES}] It is free.", [FEES]),
        ("It is free [source: https://help.example/fees].", [FEES]),
        ("It is free [Fuente: Our fees].", [FEES]),
        ("It is free (source: Waivers).", [INTERNAL]),
        ("It is free.\n\n**Source:** Waivers", [INTERNAL]),
        ("It is [free](../tariff.md).", []),
    ],
)
def test_citations_are_read_and_removed_however_they_are_written(reply, cited):
    assert read_markers(reply, ARTICLES) == ("It is free.", cited, [])


def test_a_path_in_a_sentence_becomes_its_title():
    assert read_markers(f"See {FEES} for more.", ARTICLES) == ("See Our fees for more.", [FEES], [])
    assert read_markers(f"Yes (it is $25, see {FEES}).", ARTICLES).text == "Yes (it is $25, see Our fees)."


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (f"详见{FEES}。", "详见Our fees。"),
        (f"**Free** [source: {FEES}] **today**", "**Free** **today**"),
        (f"Yes: [source: {FEES}]\n| ✅ | [source: {FEES}] |", "Yes:\n| ✅ | |"),
        (f"Free [source: {FEES}](if you are 18).", "Free(if you are 18)."),
        (f"Source: {FEES} says that it is free", "Source: Our fees says that it is free"),
        (f"See {INTERNAL}, or [this]({INTERNAL}).", f"See {INTERNAL}, or [this]({INTERNAL})."),
    ],
)
def test_the_words_around_a_citation_are_kept(reply, text):
    assert read_markers(reply, ARTICLES).text == text


def test_a_short_line_that_ends_with_a_citation_is_kept():
    assert read_markers(f"Fee: $25 [source: {FEES}]\nYes [source: {FEES}]", ARTICLES).text == "Fee: $25\nYes"


@pytest.mark.parametrize(
    "reply",
    [
        "Press [OK] (twice), then see [1].\n\n\n",
        f"See [the page](https://bank.example/{FEES}) or https://bank.example/{FEES}",
        "The rate (source: ECB) changes. Tick [x].",
        "Product: Our fees\nSource: your salary\n(Our fees)",
    ],
)
def test_other_brackets_are_left_alone(reply):
    assert read_markers(reply, ARTICLES) == (reply, [], [])


@pytest.mark.parametrize(
    ("reply", "unknown"),
    [
        ("Free [source: knowledge/other.md].", "knowledge/other.md"),
        (f"Free [source: old/{FEES}].", f"old/{FEES}"),
        (f"Free [source: {FEES}, other.md].", "other.md"),
        ("Free [source: my memory].", "my memory"),
        ("Free [source: my", "[source: my"),
        (f"Free [source: [source: {FEES}] the law].", "[source: the law]"),
    ],
)
def test_anything_else_that_is_cited_is_reported(reply, unknown):
    assert read_markers(reply, ARTICLES).unknown == [unknown]
