"""Search by keywords: what is found, in which order, and when nothing is."""

import asyncio
import gc
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from agents_app.engine.knowledge.scope import FOR_MODELS, FOR_STAFF, Scope
from agents_app.engine.knowledge.search.index import KeywordIndex
from agents_app.engine.knowledge.search.segments import segments_of
from tests.support.search import TODAY, Library, article

BANK = {
    "lost.md": "# Lost or stolen cards\n\nFreeze your card in the app. A replacement arrives in five days.",
    "overdraft.md": "# Overdraft fees\n\nEach overdraft on your account costs $12.50.",
    "wires.md": "# Wire transfers\n\nUp to $10,000 leaves your account at once, in any weather.",
    "gold.md": "# Gold Account\n\nThe Gold Account pays 2% interest, plus a bonus.",
    "gold-plus.md": "# Gold Plus Account\n\nThe Gold Plus Account pays 3% interest, and a bonus.",
    "eco.md": "# EcoCard\n\nThe EcoCard is a card that plants trees.",
    "easy.md": "# Saving\n\nWith Easy Save you round up each payment.",
    "checkbook.md": "# Ordering\n\nA checkbook takes a week.",
    "retire.md": "# Retirement\n\nYou can roll over a 401(k).",
    "you.md": "# Offers\n\nThe offers in Just For You change weekly.",
    "us.md": "# This Is Us\n\nFounded by farmers.",
    "link.md": "# Forms\n\nSee [the form](https://bank.example/zebra).",
}
bank = Library(BANK)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("replacing cards", "lost.md"),
        ("I lost my card in Paris yesterday", "lost.md"),
        ("overdraft charges", "overdraft.md"),
        ("ＯＶＥＲＤＲＡＦＴ", "overdraft.md"),
        ("over\u00addraft", "overdraft.md"),
        ("12.5", "overdraft.md"),
        ("12,50", "overdraft.md"),
        ("10000", "wires.md"),
        ("$10,000.00", "wires.md"),
        ("gold account interest", "gold.md"),
        ("gold plus interest", "gold-plus.md"),
        ("EcoCard", "eco.md"),
        ("ecocard", "eco.md"),
        ("eco card", "eco.md"),
        ("Eco-Cards", "eco.md"),
        ("EasySave", "easy.md"),
        ("easysave", "easy.md"),
        ("check book", "checkbook.md"),
        ("401k", "retire.md"),
        ("401(k)", "retire.md"),
        ("what is just for you?", "you.md"),
        ("this is us", "us.md"),
    ],
)
async def test_the_right_article_comes_first(query, path):
    assert await bank.best(query) == path


@pytest.mark.parametrize(
    "query",
    [
        "",
        "?!",
        "🙂",
        "\ud800\0",
        "hi",
        "what is it that you do",
        "is there anything for you",
        "thank you very much",
        "who won the match in Paris",
        "do you offer mortgages",
        "birthday card ideas",
        "delete my Instagram account",
        "zebra",
    ],
)
async def test_a_query_that_no_article_answers_finds_nothing(query):
    assert await bank.paths(query) == []


FEW = {
    "atm.md": "# Cash machines\n\nYou can withdraw up to $500 a day at an ATM.",
    "death.md": "# Bereavement\n\nAfter the death of a relative, send the certificate.",
    "password.md": "# Signing in\n\nIf you forget your password, choose Reset.",
    **{path: BANK[path] for path in ("lost.md", "overdraft.md")},
}


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("ATM limit", "atm.md"),
        ("what is the maximum withdrawal", "atm.md"),
        ("My father died", "death.md"),
        ("can't log in, password not accepted", "password.md"),
        ("somebody stole my card", "lost.md"),
        ("what happens if I am overdrawn", "overdraft.md"),
        (
            "Hello, this is Maria Gonzalez from Springfield, maria@example.com. My salary came late this "
            "month and the rent pushed me into overdraft. What will I owe? Thanks so much!",
            "overdraft.md",
        ),
    ],
)
async def test_a_plain_question_finds_its_article_among_one_or_a_few(query, path):
    assert await Library({path: FEW[path]}).best(query) == path
    assert await Library(FEW).best(query) == path


async def test_a_word_that_no_article_has_counts_for_more_among_many_articles():
    notes = {f"{number}.md": f"# Note {number}\n\nA note." for number in range(30)}
    assert await bank.paths("what is the weather in Paris") == ["wires.md"]
    assert await Library({**BANK, **notes}).paths("what is the weather in Paris") == []


async def test_a_customers_name_does_not_hide_an_article_among_hundreds():
    notes = {f"{number}.md": f"# Note {number}\n\nA note." for number in range(500)}
    library = Library({**BANK, **notes})
    assert await library.best("Hello, this is Oluwaseun Adeyemi. Can I have an overdraft?") == "overdraft.md"


async def test_a_query_of_only_a_common_word_finds_its_articles():
    assert set(await bank.paths("card")) == {"lost.md", "eco.md"}


async def test_a_title_counts_for_more_than_a_heading_and_a_heading_for_more_than_text():
    library = Library(
        {
            "a.md": "# One\n\n## Two\n\nMortgage",
            "b.md": "# One\n\n## Mortgage\n\nTwo",
            "c.md": "# Mortgage\n\n## One\n\nTwo",
        }
    )
    assert await library.paths("mortgage") == ["c.md", "b.md", "a.md"]


def fee_table():
    rows = [f"| Country{'abcdefghij'[number % 10]} {number} | ${number} |" for number in range(200)]
    rows[140] = "| Japan | $77 |"
    return "# Wire fees\n\n| To | Wire fee |\n|---|---|\n" + "\n".join(rows)


async def test_the_part_of_a_table_with_the_right_row_comes_first():
    others = {f"{number}.md": f"# Note {number}\n\nA wire has a fee." for number in range(12)}
    found = await Library({"fees.md": fee_table(), **others}).search("what is the wire fee to Japan", top=5)

    assert found.passages[0].text.startswith("# Wire fees\n\n| To | Wire fee |\n")
    assert "| Japan | $77 |" in found.passages[0].text
    assert len({each.article for each in found.passages}) == 5


async def test_the_right_row_wins_over_a_short_part_that_has_only_the_headings_words():
    rows = "".join(f"| Place {number} | ${number} |\n" for number in range(96))
    title = "Platinum Voyager outgoing international wire fees"
    table = f"# {title}\n\n| To | Fee |\n|---|---|\n{rows.replace('Place 60', 'Japan')}"
    others = {f"{number}.md": f"# Note {number}\n\nOn Japan." for number in range(40)}
    library = Library({"fees.md": table, **others})

    assert "| Japan | $60 |" in (await library.search(f"{title} for Japan")).passages[0].text
    assert "| Place 0 |" in (await library.search(title)).passages[0].text


async def test_second_passages_follow_the_best_of_every_article():
    library = Library({"fees.md": fee_table(), "note.md": "# Note\n\nA wire is quick."})
    assert await library.paths("wire fees", top=4) == ["fees.md", "note.md", "fees.md", "fees.md"]
    assert await library.paths("wire fees", top=0) == []


async def test_equal_matches_are_in_order_of_path():
    library = Library(dict.fromkeys(["c.md", "a.md", "d.md", "b.md"], "# Wires\n\nA wire is quick."))
    assert await library.paths("wire", top=3) == ["a.md", "b.md", "c.md"]


@pytest.mark.parametrize("setting", ["audience: staff", "until: 2026-06-30", "from: 2026-07-02"])
async def test_a_query_that_matches_only_an_article_out_of_scope_finds_nothing(setting):
    text = "# Vault account overrides\n\nThe combination changes weekly."
    assert await Library({**BANK, "vault.md": text}).best("vault account") == "vault.md"
    assert await Library({**BANK, "vault.md": f"---\n{setting}\n---\n{text}"}).paths("vault account") == []


async def test_articles_out_of_scope_take_no_place_in_the_results():
    hidden = {f"{number}.md": "---\naudience: staff\n---\n# Overdraft\n\nOverdraft." for number in range(30)}
    assert await Library({**BANK, **hidden}).paths("overdraft", top=1) == ["overdraft.md"]


def test_the_index_and_a_scope_agree_on_what_it_includes():
    paths = ["k/a.md", "k/a.md.md", "k/b/c.md", "k-2/a.md", "k0/a.md", "k.md", "z/a.md"]
    settings = ["audience: staff", "audience: agent", f"from: {TODAY}", f"until: {TODAY}"]
    for setting in settings:
        index = KeywordIndex([article(f"---\n{setting}\n---\nText", path) for path in paths], ["en"])
        days = [TODAY + timedelta(days) for days in (-1, 0, 1)]
        folders = [None, (), ("k",), ("k/a.md",), ("k/b", "z")]
        for scope in itertools.starmap(Scope, itertools.product(days, [FOR_MODELS, FOR_STAFF], folders)):
            assert index.in_scope(scope).tolist() == [scope.includes(each) for each in index.articles]


async def test_only_the_start_of_a_huge_query_is_read():
    assert await bank.best("overdraft fees " * 200_000) == "overdraft.md"
    assert await bank.paths("x" * 3_000_000 + " overdraft") == []


async def test_articles_without_words_are_indexed():
    library = Library({"-.md": "***", "empty.md": "# Only a heading", "the.md": "the"})
    assert await library.paths("heading") == ["empty.md"]
    assert await Library({"-.md": "***"}).paths("?") == []


def test_searches_from_several_threads_agree():
    queries = [f"replacing stolen cards zq{'x' * number}ing" for number in range(50)]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda query: asyncio.run(bank.best(query)), queries)) == {"lost.md"}


def many_articles():
    return {f"{number}.md": f"# Topic {number}\n\n{'filler ' * 5}{' ' * 20_000}." for number in range(150)}


async def test_every_segment_is_searched():
    library = Library(many_articles())
    assert [await library.best(f"topic {number}") for number in range(150)] == list(many_articles())


def test_a_change_indexes_one_segment_again_and_the_old_one_is_freed():
    articles = {path: article(text, path) for path, text in many_articles().items()}
    before = segments_of(articles.values(), ["en"])
    articles["70.md"] = article(articles["70.md"].text.replace("filler", "change"), "70.md")
    after = segments_of(articles.values(), ["en"])

    assert len(after) > 5
    [replaced] = [weakref.ref(segment) for segment in before if segment not in after]
    del before
    gc.collect()
    assert replaced() is None
