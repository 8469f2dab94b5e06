import pytest
from playwright.sync_api import expect

from agents_app.knowledge.models import Comparison
from agents_app.knowledge.tasks import compare_questions
from tests.support.browser import in_a_thread
from tests.support.changes import draft_of
from tests.support.desk import Model
from tests.support.knowledge import knowledge_files
from tests.support.questions import GAPS, store_questions
from tests.support.server import publish

pytestmark = pytest.mark.browser


@pytest.fixture
def asked(transactional_db, tmp_path):
    def set_up():
        publish(knowledge_files(), tmp_path, adapter=Model())
        store_questions("pet insurance", "Do you offer pet insurance?", "tell me a joke")

    in_a_thread(set_up)


def test_an_officer_dismisses_small_talk_and_starts_an_article_from_a_gap(console, asked):
    page = console("compliance", GAPS, viewport={"width": 390, "height": 800})
    page.get_by_role("region", name="tell me a joke").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("One subject.")).to_be_visible()

    page.get_by_label("Show").select_option("dismissed")
    expect(page.get_by_role("button", name="Bring back")).to_be_visible()
    page.get_by_label("Show").select_option("")
    page.get_by_text("2 examples").click()
    expect(page.get_by_role("link", name="Do you offer pet insurance?")).to_be_visible()

    page.get_by_role("link", name="Write an article").click()
    expect(page.get_by_text("The question to answer: pet insurance")).to_be_visible()


def test_the_review_page_compares_past_questions_by_itself(console, asked):
    draft = in_a_thread(lambda: draft_of({"knowledge/pets.md": "# Pet insurance\n\nWe offer it for cats.\n"}))
    page = console("compliance", draft.get_absolute_url())
    panel = page.locator("#panel-questions")
    expect(panel.get_by_text("Waiting for the worker")).to_be_visible()

    in_a_thread(lambda: compare_questions.call(Comparison.objects.get().pk))

    expect(page.locator("#checklist")).to_contain_text("The change affects 2 of 3 questions.")
    panel.get_by_role("link", name="Now finds an answer").click()
    expect(page.get_by_text("With this change it finds “Pet insurance”.")).to_have_count(2)
