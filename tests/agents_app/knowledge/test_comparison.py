"""The panel of a change's Review page that shows what past questions would find."""

import json
from datetime import timedelta

import pytest
from django.db import connection

from agents_app.conversations.links import conversation_url
from agents_app.conversations.models import Conversation
from agents_app.knowledge.models import Comparison
from agents_app.knowledge.tasks import compare_questions
from agents_app.releases import drafts, review
from audit_app.models import AuditRow
from audit_app.privacy.erasure import erase
from tests.support.accounts import signed_in
from tests.support.browser import in_a_thread
from tests.support.changes import ANN, draft_of
from tests.support.embeddings import cache, error, service, settings_text  # noqa: F401
from tests.support.knowledge import ABROAD, ARTICLES, MORTGAGES, knowledge_files
from tests.support.questions import AskedBank, store_questions

pytestmark = pytest.mark.django_db(transaction=True)

HEADING = "What past questions would find"
CHEQUES, STATEMENTS = "knowledge/cheques.md", "knowledge/statements.md"
LIVE = {
    CHEQUES: "# Cheques\n\nA cheque clears in two days.\n",
    STATEMENTS: "# Statements\n\nA statement comes monthly. Ask for paper copies in a branch.\n",
    "zolva.yaml": "redaction: r.yaml\n",
    "r.yaml": "builtin: [email, name]\n",
}
EDITS = {
    CHEQUES: None,
    ABROAD: ARTICLES[ABROAD].replace("1.5%", "2.5%"),
    "knowledge/pets.md": "# Pet insurance\n\nWe insure cats and dogs.\n",
    "knowledge/paper.md": "# Paper copies\n\nPaper copies are free. Order paper copies in the app.\n",
}


@pytest.fixture
def bank(tmp_path):
    return AskedBank(tmp_path, LIVE)


def start(draft):
    assert signed_in("compliance").post(f"/changes/{draft.pk}/questions/").status_code == 302
    return Comparison.objects.latest("pk")


def work(comparison):
    def run():
        compare_questions.call(comparison.pk)
        connection.close()

    in_a_thread(run)
    comparison.refresh_from_db()
    return comparison


def check_of(draft):
    draft.refresh_from_db()
    return next(
        (each.outcome for each in review.ReviewStatus(draft).results if each.key == "questions"), None
    )


def test_it_counts_each_kind_of_difference_and_lists_the_questions(bank):
    queries = ["cheque clears", "pet insurance", "Pet insurance?", "paper copies", "exchange", "gold bars"]
    store_questions(*queries)
    store_questions("pet insurance", "mortgage valuation", agent="hardship", prefix="other")
    store_questions("cheques", ago=timedelta(days=40), prefix="old")
    draft = draft_of(EDITS)
    comparison = start(draft)
    assert start(draft) == comparison and check_of(draft).state == "running"

    work(comparison)

    counts = {"nothing": 1, "answer": 1, "another": 1, "edited": 1}
    assert check_of(draft).evidence == {"comparison": comparison.pk, "days": 30, "questions": 7, **counts}
    assert "Now finds nothing 1 Now finds an answer 1" in bank.text(draft.get_absolute_url(), "auditor")
    examples = f"/changes/questions/{comparison.pk}"
    assert (
        "paper copies With this change it finds “Paper copies” first, in place of “Statements”."
        in bank.text(f"{examples}/another/")
    )
    assert f"{conversation_url('past-0')}#turn-1" in bank.page(f"{examples}/nothing/")
    assert AuditRow.objects.filter(type="compared_questions_viewed").count() == 2
    assert signed_in("support").get(f"{examples}/nothing/").status_code == 403
    assert signed_in("auditor").get(f"{examples}/other/").status_code == 404

    erase(customer_ref="c-past-0", actor="user:olive")
    assert "These conversations have been erased" in bank.text(f"{examples}/nothing/")
    assert "cheque clears" not in json.dumps(list(Comparison.objects.values("examples", "counts", "error")))
    assert check_of(draft).evidence["nothing"] == 1


@pytest.mark.parametrize(
    ("changes", "is_shown"),
    [
        ({"agents/support.md": "Be kind.\n"}, False),
        ({"zolva.yaml": LIVE["zolva.yaml"] + "retention_days: 90\n"}, False),
        ({MORTGAGES: "# Mortgages\n\nA valuation is free.\n"}, True),
        ({"agents/hardship.yaml": knowledge_files(hardship="knowledge: [loans/, knowledge/]\n")}, True),
        ({"zolva.yaml": LIVE["zolva.yaml"] + "languages: [en, es]\n"}, True),
    ],
)
def test_it_is_shown_only_for_a_change_that_can_affect_search(bank, changes, is_shown):
    draft = draft_of({path: text[path] if isinstance(text, dict) else text for path, text in changes.items()})
    page = bank.page(draft.get_absolute_url())
    assert (HEADING in page, 'hx-trigger="load, submit"' in page, bool(check_of(draft))) == (is_shown,) * 3


def test_new_embeddings_get_questions_only_on_request_and_with_the_live_masking(bank, service):  # noqa: F811
    store_questions("statement for jane@example.com, or Rex Moor")
    Conversation.objects.update(state=json.dumps({"placeholders": {"[NAME_1]": "Rex Moor"}}))
    settings = {"zolva.yaml": LIVE["zolva.yaml"] + settings_text(service.setting())}
    draft = draft_of({**settings, "r.yaml": "builtin: [card]\n"}, may_connect=True)
    page = bank.page(draft.get_absolute_url())
    assert "another embeddings setting" in page and 'hx-trigger="load, submit"' not in page
    assert service.embedded == []

    assert work(start(draft)).status == "done"
    assert service.embedded[-1] == "statement for [EMAIL_1], or [NAME_1]"

    store_questions("pet insurance", prefix="later")
    service.outage = error(503)
    work(start(draft))
    assert "The embeddings could not be used" in bank.text(draft.get_absolute_url())
    assert check_of(draft).state == "missing"


def test_an_edit_voids_it_and_a_change_with_errors_says_why_it_stopped(bank):
    draft = draft_of(EDITS)
    work(start(draft))
    assert "nothing to compare" in bank.text(draft.get_absolute_url())

    store_questions("pet insurance")
    waiting = start(draft)
    broken = {STATEMENTS: "---\naudience: everyone\n---\nText.\n"}
    drafts.save_files(draft=draft, changes=broken, actor=ANN)
    assert (check_of(draft).summary, work(waiting).status) == ("Not compared.", "stopped")
    assert "audience" in work(start(draft)).error
