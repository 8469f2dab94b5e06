"""The search beside a ticket."""

import pytest
from django.urls import reverse

from agents_app.desk.models import Ticket
from agents_app.knowledge.plain_text import plain_text
from tests.support.audit import chat
from tests.support.bank import bank_files
from tests.support.desk import Model, asks_for_person
from tests.support.evals import echo
from tests.support.knowledge import knowledge_files
from tests.support.knowledge_screen import texts
from tests.support.server import publish


@pytest.mark.parametrize(("files", "is_shown"), [(knowledge_files(), True), (bank_files(), False)])
def test_the_search_is_there_only_if_there_are_articles(
    transactional_db, tmp_path, api_key, client_as, files, is_shown
):
    publish(files, tmp_path, adapter=(model := Model()))
    model.script.append(asks_for_person())
    chat(api_key("chat"), ("c1", "s1", "Help"))
    page = client_as("support").get(reverse("desk:ticket", args=[Ticket.objects.get().pk])).text
    assert ("Search the articles" in page) == is_shown


@pytest.mark.parametrize(
    ("query", "words", "can_insert"),
    [
        ("mortgage valuation", "For customers", True),
        ("vault combination", "For staff only. Do not send it", False),
        ("plum tree", "Guidance for agents. Do not send it", False),
        ("spring bonus", "No article matches", False),
    ],
)
def test_every_audience_is_named_and_only_a_customers_article_can_be_inserted(
    db, tmp_path, client_as, query, words, can_insert
):
    publish(knowledge_files(), tmp_path, adapter=echo())
    page = client_as("support").get(reverse("knowledge:desk_search"), {"q": query}).text
    assert (words in page, "data-insert" in page) == (True, can_insert)


@pytest.mark.parametrize(
    ("passage", "text"),
    [
        ("# Fees\n\n## Wires\n\nIt is **$25**,\nor `$5` \\* 5.", "It is $25, or $5 * 5."),
        ("# Only a heading", "Only a heading"),
        ("| Wire | Fee |\n|---|---|\n| Home | $25 |\n| Abroad | |", "- Wire: Home; Fee: $25\n- Wire: Abroad"),
        ("3. Open\n   - the app\n4. Pay", "3. Open\n  - the app\n4. Pay"),
        (
            "[Fees](https://b.example/f), [more](/more), <https://b.example>",
            "Fees (https://b.example/f), more, https://b.example",
        ),
        ("a <b>c</b> &amp; d\n\n---\n\n> e", "a <b>c</b> & d\n\ne"),
    ],
)
def test_a_passage_is_inserted_as_plain_text(passage, text):
    assert plain_text(passage) == text


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("late payments", ["Late payment", "Late payment abroad"]),
        ("tariff", ["Late payment", "Cheque", "Late payment abroad"]),
    ],
)
def test_of_a_table_only_the_rows_that_match_best_are_shown_and_inserted(go_live, client_as, query, rows):
    table = (
        "| Item | Fee |\n|---|---|\n| Late payment | $9 |\n| Cheque | $2 |\n| Late payment abroad | $7 |\n"
    )
    go_live({"knowledge/tariff.md": f"# Tariff\n\n{table}\nTax is extra.\n"})
    page = client_as("support").get(reverse("knowledge:desk_search"), {"q": query})
    assert texts(page, "td:first-child") == rows
    assert ("Item: Cheque" in page.text, "Only the rows" not in page.text) == ("Cheque" in rows,) * 2
    assert "Fee: $7\n\nTax is extra." in page.text
