"""How an article is split into passages."""

import random
import re

import pytest

from agents_app.engine.knowledge.search.passages import PASSAGE_CHARS, split
from tests.support.search import article

PROSE = " ".join(f"Sentence {number} costs $1,{number:03}.50 in all." for number in range(100))
ROWS = [f"| Service {number} | ${number}.00 |" for number in range(150)]
HEADER = "| Service | Fee |\n|---|---:|\n"


def passages(text):
    read = article(text)
    return [span.text(read) for span in split(read)]


def test_a_short_article_is_one_passage_without_its_front_matter():
    body = "# Fees\n\n## Wires\n\n$25.\n\n## Cheques\n\n$5."
    assert passages(f"---\nlanguage: en\n---\n\n{body}\n") == [body]


@pytest.mark.parametrize(
    "above",
    [
        "# Fees\n\n## Cards\n\nFree.\n\n## Accounts\n\n### Gold\n\n",
        "# Fees\n## Accounts\n### Silver\nFree.\n### Gold\nThese are the fees:\n",
        "Fees\n====\n\nAccounts\n--------\n\n### Gold\n\n",
    ],
)
def test_each_part_of_a_long_table_keeps_the_headings_and_the_header(above):
    parts = passages(above + HEADER + "\n".join(ROWS))

    assert len(parts) > 3
    assert all(part.startswith(f"# Fees\n\n## Accounts\n\n### Gold\n\n{HEADER}") for part in parts[1:])
    assert [row for part in parts for row in part.splitlines() if "$" in row] == ROWS


def test_a_table_without_outer_bars_keeps_its_header():
    parts = passages("Service | Fee\n--- | ---\n" + "\n".join(row.strip("| ") for row in ROWS))
    assert len(parts) > 1
    assert all(part.startswith("Service | Fee\n--- | ---\nService ") for part in parts)


def test_a_row_that_is_longer_than_a_passage_stays_whole():
    row = f"| {'word ' * 300}| $9 |"
    assert f"{HEADER}{row}" in passages(HEADER + "\n".join([*ROWS[:3], row, *ROWS[3:6]]))


def test_the_text_after_a_table_has_neither_its_header_nor_an_earlier_heading():
    text = "# Fees\n\n## Gold\n\n" + HEADER + "\n".join(ROWS) + f"\n\n## Notes\n\n{PROSE}"
    assert passages(text)[-1].startswith("# Fees\n\n## Notes\n\nSentence")


def test_a_long_paragraph_is_cut_between_sentences():
    parts = [part.removeprefix("# Terms\n\n") for part in passages(f"# Terms\n\n{PROSE}")]
    assert " ".join(parts) == PROSE
    assert all(part.endswith("in all.") and len(part) <= PASSAGE_CHARS for part in parts)


def test_text_without_spaces_is_not_cut_inside_a_number():
    parts = passages("手续费1,250.75元" * 500)
    assert len(parts) > 1
    assert {number for part in parts for number in re.findall(r"[\d,.]+", part)} == {"1,250.75"}


def test_a_long_list_is_cut_between_items_and_an_inner_item_keeps_the_outer_one():
    items = [f"  - Fee {number} is ${number}" for number in range(200)]
    parts = passages("# Fees\n\n- Gold account\n" + "\n".join(items))

    assert len(parts) > 1
    assert all(part.startswith("# Fees\n\n- Gold account\n  - Fee") for part in parts)
    assert [line for part in parts for line in part.splitlines() if "$" in line] == items


def test_each_part_of_long_code_is_fenced_and_a_comment_in_it_is_no_heading():
    parts = passages("# API\n\n```sh\n" + "# a comment\n\ncurl example\n" * 200 + "```\n")
    assert len(parts) > 1
    assert all(part.startswith("# API\n\n```sh\n") and part.endswith("\n```") for part in parts)
    assert all(part.count("```") == 2 for part in parts)


def test_a_rule_under_a_list_is_no_heading():
    assert passages(f"# Terms\n\n- An item\n---\n\n{PROSE}")[-1].startswith("# Terms\n\nSentence")


@pytest.mark.parametrize(
    "unit",
    ["x", "word ", "1", "#", "# h\n", "|", "|-", "`", "-", "a\n=\n", "| a |\n|-|\n", " \t", "```\n", "]("],
)
def test_a_huge_article_of_any_shape_gives_passages_of_bounded_size(unit):
    text = "Start\n\n" + unit * (200_000 // len(unit)) + "end"
    parts = passages(text)
    assert max(map(len, parts)) < 5 * PASSAGE_CHARS
    assert sum(map(len, parts)) < 2 * len(text)


def test_no_word_of_any_article_is_lost_or_reordered():
    chance = random.Random(1)
    shapes = ["# {}", "### {}", "{}", "{}\n---", "", "", "- {}", "  - {}", "| {} |", "|---|", "```", "```{}"]
    for _ in range(300):
        numbers = iter(range(10**6))
        sizes = chance.choices([1, 5, 40, 800], [9, 9, 4, 1], k=chance.randint(1, 40))
        lines = [" ".join(f"w{next(numbers)}" for _ in range(size)) for size in sizes]
        read = article("Start\n" + "\n".join(chance.choice(shapes).format(line) for line in lines))

        kept = " ".join(read.text[span.start : span.end] for span in split(read))

        assert re.findall(r"w\d+", kept) == re.findall(r"w\d+", read.text)
