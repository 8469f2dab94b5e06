"""Uploading documents in the console."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from agents_app.releases import drafts
from agents_app.releases.models import Draft
from tests.support.accounts import audited
from tests.support.changes import AGENT, draft_of, live_text, text_of
from tests.support.documents import SCAN, docx, paragraph, pdf, zipped

URL, FEES = "/knowledge/import/", "knowledge/fees.md"
FILES = {
    "Fees.docx": docx(paragraph("A wire costs $25.")),
    "help.zip": zipped({"faq.csv": "Question;Answer;Audience\nIs <img src=x> safe?;Yes.;\nCode?;1234;staff"}),
    "scan.pdf": pdf([SCAN]),
}


@pytest.fixture
def upload(go_live, client_as):
    go_live(None)
    ann = client_as("compliance", "ann")

    def send(files=FILES, client=ann, **fields):
        chosen = [SimpleUploadedFile(name, content) for name, content in files.items()]
        data = {"documents": chosen, "audience": "customers", "folder": "knowledge", "agents": ["support"]}
        return client.post(URL, data | fields)

    return send


def test_the_upload_limit_is_for_this_pages_address(settings):
    assert reverse("knowledge:import") == settings.ZOLVA_UPLOAD_PATH == URL


def test_an_upload_becomes_a_valid_change_and_each_refusal_has_its_cause(upload):
    page = upload()
    draft = Draft.objects.get()
    assert page.context["counts"] == {"new": 3, "changed": 0, "unchanged": 0}
    assert "It is scanned" in page.text
    assert "<img src=x>" not in page.text
    assert ("$25" in text_of(draft, FEES), live_text(FEES)) == (True, None)
    assert "audience: staff" in text_of(draft, "knowledge/faq/code.md")
    assert "knowledge/" in text_of(draft, AGENT)
    assert drafts.problems_in(drafts.workspace(draft)).errors == []
    assert [row.actor for row in audited("draft_created")] == ["user:ann"]


def test_an_upload_into_an_open_change_shows_what_differs_from_that_change(upload):
    draft = draft_of()
    upload(change=draft.pk)
    assert "No article differs" in upload(change=draft.pk, agents=[]).text
    page = upload({"faq.csv": b"q,a\nCode?,5678"}, change=draft.pk, remove_missing="on")
    assert page.context["counts"] == {"new": 0, "changed": 1, "unchanged": 0}
    articles = [path for path in drafts.workspace(Draft.objects.get()) if path.startswith("knowledge/")]
    assert articles == ["knowledge/faq/code.md", FEES]


def test_a_form_sent_twice_is_imported_once_unless_its_file_was_corrected(upload):
    for fee in (b"$25", b"$25", b"$35"):
        upload({"fees.md": fee}, _submission="one page")
    assert [text_of(draft, FEES)[-4:-1] for draft in Draft.objects.order_by("pk")] == ["$25", "$35"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"audience": ""}, "Say who the articles are for."),
        ({"agents": []}, "No agent uses knowledge yet."),
        ({"folder": "../up"}, "is not a folder inside the workspace"),
        ({"folder": "policies"}, "holds settings"),
        ({"change": "999"}, "no longer open"),
        ({"files": {}}, "Choose at least one file."),
        ({"files": {"a.pdf": bytes(20 * 2**20 + 1)}}, "One upload may hold 1,000 files and 20 MB."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_with_a_mistake_names_it_and_opens_no_change(upload, fields, message):
    page = upload(**fields)
    assert (page.status_code, message in page.text, Draft.objects.count()) == (422, True, 0)


def test_an_upload_with_nothing_readable_opens_no_change(upload):
    assert "Nothing was imported." in upload({"scan.pdf": FILES["scan.pdf"], "empty.md": b""}).text
    assert not Draft.objects.exists()


def test_too_many_files_are_refused_with_advice(upload):
    page = upload({f"{number}.md": b"a" for number in range(1001)})
    assert (page.status_code, "Put them in a zip" in page.text) == (413, True)


def test_support_staff_cannot_import(upload, client_as):
    assert (upload(client=client_as("support")).status_code, Draft.objects.count()) == (403, 0)


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_an_officer_uploads_files_in_a_browser(upload, console):
    from playwright.sync_api import expect

    def choose(files):
        chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
        page.get_by_label("Files").set_input_files(chosen)

    page = console("compliance", "/knowledge/")
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Import").click()
    expect(page.get_by_role("radio")).to_have_count(3)
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    choose({f"{number}.md": b"a" for number in range(1001)})
    assert "may hold 1,000 files" in page.get_by_label("Files").evaluate("input => input.validationMessage")
    choose(FILES)
    page.get_by_role("radio").first.check()
    page.get_by_role("checkbox", name="support").check()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#refused")).to_contain_text("It is scanned")
    expect(page.locator("#imported tbody tr")).to_have_count(3)
    page.get_by_role("link", name="Review the change").click()
    expect(page.get_by_role("heading", name="Import of articles into knowledge")).to_be_visible()


def test_an_upload_that_takes_too_long_is_stopped_and_makes_no_change(upload, monkeypatch):
    monkeypatch.setattr("agents_app.engine.knowledge.importing.worker.MAX_SECONDS", 0)
    page = upload()
    assert (page.status_code, Draft.objects.count()) == (422, 0)
    assert "took more than 0 seconds, and stopped at Fees.docx" in page.text
