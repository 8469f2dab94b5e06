import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.conversations.links import conversation_url
from agents_app.knowledge.engine.subjects import Reader, group
from agents_app.knowledge.gaps import selectors, views
from audit_app.models import AuditRow
from audit_app.privacy.erasure import erase
from tests.support.accounts import signed_in
from tests.support.knowledge import ABROAD, knowledge_files
from tests.support.questions import GAPS, SORRY, AskedBank, store_questions

pytestmark = pytest.mark.django_db(transaction=True)

PETS = ["Do you offer pet insurance?", "insurance for my pets", "How much does it cost to insure a pet"]


@pytest.fixture
def bank(tmp_path):
    return AskedBank(tmp_path)


def press(client, url, position=0):
    """Press **Dismiss** or **Bring back** on one of the page's gaps."""
    question = re.findall(r'name="question" value="(\d+)"', client.get(url).text)[position]
    return client.post(url, {"question": question}, follow=True)


def test_wordings_of_one_subject_are_one_gap_whose_examples_link_to_their_conversations(bank):
    store_questions(*PETS, "Do you offer travel insurance?", "<b>crypto</b> wallets")
    bank.ask("pet insurance", session="twice")
    bank.ask("insuring pets", session="twice")

    largest, *others = bank.gaps(role="support")
    assert largest == ("insuring pets", 4)
    assert set(others) == {("Do you offer travel insurance?", 1), ("<b>crypto</b> wallets", 1)}
    page = bank.page(GAPS)
    assert "Nothing was found: 5" in page and "<b>crypto" not in page
    assert f'{conversation_url("twice")}#turn-2">insuring pets' in page
    assert all(query in page for query in PETS)


@pytest.mark.parametrize(
    ("language", "same", "other"),
    [
        ("es", ["¿Tienen seguro para mascotas?", "seguros de mascota"], "seguro de viaje"),
        ("de", ["Gibt es eine Versicherung für Hunde?", "Versicherungen Hund"], "Versicherung für Reisen"),
        ("ja", ["ペット保険はありますか", "ペットの保険"], "住宅ローン"),
        ("en", ["hello", "Thanks!", "hi there"], "mortgage"),
        ("en", ["refund of 20.00 to ann@example.com", "refunds 4111111111111111"], "overdraft 20.00"),
    ],
)
def test_subjects_are_read_in_the_workspaces_languages_without_values(language, same, other):
    reader = Reader(["en", language])
    subjects = [reader.subject(text, language) for text in [*same, other]]
    *leaders, other_leader = map(group(dict.fromkeys(subjects, 1)).get, subjects)
    assert len(set(leaders)) == 1 and other_leader not in leaders


def test_filters_and_pages_are_in_the_url(bank, monkeypatch):
    monkeypatch.setattr(views, "PAGE_SIZE", 1)
    assert "No gaps in this period" in bank.text()
    store_questions("pet insurance", "pet insurance")
    store_questions("crypto wallets", agent="hardship", prefix="other")
    store_questions(*["gold bars"] * 3, ago=timedelta(days=40), prefix="old")
    bank.ask("wire fee")

    assert bank.gaps() == [("pet insurance", 2)]
    assert bank.gaps("?days=90") == [("gold bars", 3)]
    assert (
        bank.gaps("?agent=hardship")
        == bank.gaps("?page=3")
        == bank.gaps("?page=99")
        == [("crypto wallets", 1)]
    )
    assert bank.gaps("?reason=not_cited") == [("wire fee", 1)]
    assert 'href="?days=90&amp;page=2"' in bank.page(f"{GAPS}?days=90")
    assert "Nothing matches" in bank.text(f"{GAPS}?reason=flagged")
    for query in "days=x", "days=99999999999999", "agent=nobody", "reason=1", "page=0":
        refused = signed_in("auditor").get(f"{GAPS}?{query}")
        assert (refused.status_code, "That filter is not valid" in refused.text) == (400, True)


def test_only_the_newest_are_grouped_in_a_fixed_number_of_queries_and_the_page_says_so(bank, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert officer.get(GAPS).status_code == 200
        return len([query for query in made if re.search("knowledge_|conversations_", query["sql"])])

    officer = signed_in("compliance")
    store_questions("gold bars", ago=timedelta(days=1), prefix="old")
    few = queries()
    store_questions(*PETS, "crypto wallets", "student loans")
    assert queries() == few and "Only the newest" not in bank.text()

    monkeypatch.setattr(selectors, "MAX_GAPS", 5)
    assert "Only the newest 5 questions" in bank.text() and "gold bars" not in bank.text()


def test_a_gap_links_to_the_nearest_article_and_says_when_a_new_one_is_found(bank):
    bank.ask("wire fee for a wire", SORRY)
    bank.ask("pet insurance", session="s2")
    assert "Open the nearest article: Wire" in bank.text() and "now finds" not in bank.text()

    bank.release(knowledge_files({"knowledge/pets.md": "# Pet insurance\n\nWe insure cats and dogs.\n"}))

    assert bank.text().count("now finds") == 1 and "now finds “Pet insurance”" in bank.text()
    assert "/knowledge/articles/knowledge/pets.md" in bank.page(GAPS)


def test_a_dismissed_gap_stays_hidden_when_it_is_asked_again_and_can_be_brought_back(bank):
    officer = signed_in("compliance")
    store_questions("tell me a joke", "Know any jokes?", ago=timedelta(days=40), prefix="old")
    store_questions("joke shop business loan")
    press(officer, f"{GAPS}?days=90")
    bank.ask("a joke please")
    assert bank.gaps() == bank.gaps("?days=90") == [("joke shop business loan", 1)]
    assert [count for _, count in bank.gaps("?days=90&show=dismissed")] == [3]

    assert "no longer in this list" in officer.post(GAPS, {"question": "0"}, follow=True).text
    assert signed_in("support").post(GAPS, {"question": "1"}).status_code == 403
    assert 'name="question"' not in bank.page(GAPS, "support")

    press(officer, f"{GAPS}?show=dismissed")
    assert [count for _, count in bank.gaps("?days=90")] == [3, 1]
    actions = AuditRow.objects.filter(type__startswith="gap_").order_by("seq")
    assert list(actions.values_list("type", flat=True)) == ["gap_dismissed", "gap_restored"]


def test_reading_questions_is_recorded(bank):
    viewings = AuditRow.objects.filter(type="gaps_viewed")
    bank.page(GAPS)
    assert not viewings.exists()
    store_questions("pet insurance")
    bank.page(GAPS, "auditor")
    assert viewings.count() == 1


@pytest.mark.parametrize(
    ("questions", "title"),
    [
        (["can ramesh kumar get pet insurance?"], ""),
        (["do you have pet insurance?"] * 3, "Do you have pet insurance?"),
        ([f"pet insurance for {name}" for name in ("jane", "Tom", "anil")], "Pet insurance"),
        (["is there pet insurance?", *["pet insurance for jane"] * 2], "Is there pet insurance?"),
        (["pet insurance 4111-1111 jane@example.com"] * 3, "Pet insurance"),
        (["GB82WEST12345698765432"] * 3, ""),
        (["loan " * 50] * 3, "Loan"),
    ],
)
def test_a_title_has_only_words_that_three_customers_used(bank, questions, title):
    store_questions(*questions)
    assert bank.titles() == [title]


def test_the_link_to_write_an_article_leaves_out_what_the_conversation_masks(tmp_path):
    files = {"zolva.yaml": "redaction: r.yaml\n", "r.yaml": "custom: { alias: 'zz[a-z]+' }\n"}
    bank = AskedBank(tmp_path, files)
    for session in "s1", "s2", "s3":
        bank.ask("can zzjane insure her parrot", session=session)
    assert bank.titles() == ["Insure parrot"]


def test_a_new_article_shows_its_question_until_that_is_erased(bank):
    bank.ask("can <b>jane insure a parrot")
    link = unescape(re.search(r'href="(/knowledge/new/[^"]*)"', bank.page(GAPS))[1])
    assert "jane" not in link and "can &lt;b&gt;jane insure a parrot" in bank.page(link)
    assert AuditRow.objects.filter(type="gaps_viewed").count() == 2

    erase(customer_ref="c-s1", actor="user:olive")
    for address in link, "/knowledge/new/?question=" + "9" * 30:
        assert "The question to answer" not in bank.page(address)


def test_an_answered_gap_closes_and_opens_again_when_another_such_question_fails(bank):
    officer = signed_in("compliance")
    store_questions("pet insurance", "Pet insurance?")
    assert "Mark as answered" not in bank.text()
    bank.release(knowledge_files({"knowledge/pets.md": "# Pet insurance\n\nWe insure cats and dogs.\n"}))
    assert "Mark as answered" in bank.text() and "Mark as answered" not in bank.text(role="auditor")

    form = {"question": re.search(r'name="question" value="(\d+)"', bank.page(GAPS))[1], "as": "answered"}
    officer.post(GAPS, form)
    officer.post(GAPS, form)
    assert (bank.gaps(), bank.reasons(), bank.gaps("?show=dismissed")) == ([], [], [])
    assert AuditRow.objects.filter(type="gap_answered").count() == 1

    bank.ask("pet insurance")
    assert [count for _, count in bank.gaps() + bank.gaps("?show=answered")] == [1, 2]
    press(officer, f"{GAPS}?show=answered")
    assert bank.gaps() == [("pet insurance", 3)]


def test_the_api_gives_only_words_that_three_customers_used(bank):
    store_questions("pet insurance for rex", "Pet insurance", "pet insurance?")
    for session in "s1", "s2", "s3":
        bank.ask("wire abroad for jane", session=session, customer_ref="c1")

    answer = bank.get("knowledge/gaps")
    shown = [(gap["words"], gap["conversations"], gap["nearest_article"]) for gap in answer["results"]]
    assert shown == [([], 3, ABROAD), (["pet", "insurance"], 3, None)]
    assert bank.get("knowledge/gaps", limit=1, reason="nothing_found")["total"] == 1
    misspelt = signed_in("admin").get(
        "/api/v1/knowledge/gaps?agnet=x", HTTP_AUTHORIZATION=f"Bearer {bank.key}"
    )
    assert misspelt.status_code == 400
