"""Writing, editing and removing articles by form, and giving agents their folders."""

import pytest
from bs4 import BeautifulSoup

from agents_app.engine.config import Problems, Workspace
from agents_app.engine.knowledge.articles import read_article
from agents_app.releases import drafts, import_export, review, selectors
from agents_app.releases.models import Draft
from tests.support.changes import AGENT, BOB, PageForms, Window, draft_of, editor_url, text_of
from tests.support.knowledge import ABROAD, ARTICLES, FEES, MORTGAGES
from tests.support.knowledge_screen import texts

HARDSHIP = "agents/hardship.yaml"
NEW = {"title": "Card fees", "body": "A new card costs $5.", "audience": "customers"}
HAND_WRITTEN = (
    "\n---\n# Checked by legal.\ntitle: 'Fees:  all'   # short\nlanguage: PT_br\nuntil: 2099-01-31\n...\n\n\n"
    "    indented\n\nA line with spaces after it.  \n\n\n"
)


@pytest.fixture
def ann(client_as):
    return client_as("compliance", "ann")


class ArticleWindow(Window):
    def __init__(self, client, draft, path=FEES):
        super().__init__(client, editor_url(draft, path))

    def form_with(self, *names):
        form = super().form_with(*names)
        if "audience" in form:  # Only the radio button that is chosen is sent.
            chosen = BeautifulSoup(self.page.text, "html.parser").select("[name=audience][checked]")
            form["audience"] = [each["value"] for each in chosen]
        return form


def article_in(draft, path=FEES):
    return read_article(path, text_of(draft, path), Problems())


def errors_in(draft):
    draft.refresh_from_db()
    return [problem.message for problem in drafts.problems_in(drafts.workspace(draft)).errors]


def survives_export(draft, folder):
    draft.refresh_from_db()
    import_export.export_folder(release=draft.release, folder=folder, actor=BOB)
    return Workspace.from_folder(folder).release == draft.release_id


@pytest.mark.parametrize("text", [ARTICLES[FEES], ARTICLES[ABROAD], HAND_WRITTEN, "No heading, no line end"])
def test_saving_an_untouched_form_changes_nothing(go_live, ann, text):
    go_live({FEES: text})
    draft = draft_of({})
    window = ArticleWindow(ann, draft)
    page = window.submit(body=window.form_with("body")["body"])
    assert "Nothing was different" in page.text
    assert text_of(draft, FEES) == text


def test_only_what_was_edited_is_written(go_live, ann):
    go_live({"knowledge/hand.md": HAND_WRITTEN})
    draft = draft_of({})
    ArticleWindow(ann, draft, ABROAD).submit(body="# Wires abroad\r\n\r\nIt is free.")
    assert text_of(draft, ABROAD) == "# Wires abroad\n\nIt is free.\n"
    ArticleWindow(ann, draft, "knowledge/hand.md").submit(last_day="", audience="staff")
    text = text_of(draft, "knowledge/hand.md")
    assert "# Checked by legal.\ntitle: 'Fees:  all'   # short\nlanguage: PT_br\naudience: staff\n---" in text
    assert text.endswith("after it.  \n\n\n")


@pytest.mark.parametrize("title", ["no", "2027", "Fees: #1 'best' \"ever\"", "---", "शुल्क"])
def test_every_setting_is_read_back_as_it_was_typed(go_live, ann, title):
    go_live()
    draft, url = draft_of({}), "https://bank.example/a?b=1#c"
    typed = {"first_day": "2027-02-01", "last_day": "2027-02-01", "language": "en", "url": url}
    ArticleWindow(ann, draft, ABROAD).submit(title=title, audience="agent", **typed)
    article = article_in(draft, ABROAD)
    assert (article.title, article.audience) == (title, "agent")
    assert {name: str(getattr(article, name)) for name in typed} == typed


def test_dashes_typed_at_the_top_of_the_text_stay_text(go_live, ann):
    go_live()
    draft, body = draft_of({}), "---\nurl: https://other.example\n---\n# Wires abroad"
    ArticleWindow(ann, draft, ABROAD).submit(body=body)
    assert (article_in(draft, ABROAD).url, article_in(draft, ABROAD).body.strip()) == (None, body)


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"first_day": "2027-05-02", "last_day": "2027-05-01"}, "before the first day"),
        ({"last_day": "31/12/2027"}, "valid date"),
        ({"url": "javascript:alert(1)"}, "begins with https://"),
        ({"url": "javascript:alert(1)//${ENV:KEY}"}, "begins with https://"),
        ({"body": " \r\n"}, "Write the article"),
        ({"body": "audience: staff\r\n\r\nSecret."}, "looks like an audience or a date"),
        ({"audience": ""}, "Choose who the article is for"),
    ],
)
def test_a_refused_form_says_why_and_keeps_what_was_typed(go_live, ann, typed, error):
    go_live()
    draft = draft_of({})
    window = ArticleWindow(ann, draft)
    page = window.submit(title="Typed with care", **typed)
    assert page.status_code == 422 and error in " ".join(texts(page, ".error"))
    assert window.form_with("title")["title"] == ["Typed with care"]
    assert text_of(draft, FEES) == ARTICLES[FEES]


@pytest.mark.parametrize("path", [FEES, ABROAD], ids=["with front matter", "without"])
def test_two_peoples_edits_are_merged_unless_they_set_the_same_thing(go_live, ann, client_as, path):
    go_live()
    draft, bob = draft_of({}), client_as("compliance", "bob")
    first, second, third = (ArticleWindow(client, draft, path) for client in (bob, ann, ann))
    first.submit(last_day="2099-01-01")
    body = second.form_with("body")["body"][0].replace("The fee", "The charge")
    assert "both edits are kept" in second.submit(body=body, language="en").text
    page = third.submit(last_day="2099-12-31")
    assert page.status_code == 409
    assert texts(page, ".clash dd") == ["2099-01-01", "2099-12-31"]
    third.submit(last_day="2099-12-31")
    article = article_in(draft, path)
    assert (str(article.last_day), article.language, "The charge" in article.body) == (
        "2099-12-31",
        "en",
        True,
    )


def test_an_article_with_errors_is_corrected_as_text(go_live, ann):
    go_live()
    page = ann.get(editor_url(draft_of({FEES: "---\naudience: all\n---\nText.\n"}), FEES))
    assert "needs an article without errors" in page.text
    assert texts(page, "details[open] textarea") == ["--- audience: all --- Text."]


def test_the_first_article_gives_its_agents_a_folder_and_can_be_published(go_live, ann, tmp_path):
    go_live(None)
    page = ann.get("/knowledge/new/?title=Card+fees")
    form = next(form for form in PageForms(page.text).forms if "body" in form)
    assert form["title"] == ["Card fees"] and texts(page, "[name=audience][checked]") == []
    typed = {**NEW, "folder": form["folder"], "folder_name": form["folder_name"]}
    refused = ann.post("/knowledge/new/", typed)
    assert "Choose at least one agent" in refused.text and NEW["body"] in refused.text
    assert not Draft.objects.exists()

    ann.post("/knowledge/new/", {**typed, "agents": ["support"]})
    draft = Draft.objects.get(title="New article: Card fees")
    written = "---\ntitle: Card fees\naudience: customers\n---\n\nA new card costs $5.\n"
    assert text_of(draft, "knowledge/general/card-fees.md") == written
    assert survives_export(draft, tmp_path / "export")
    review.approve(draft=draft, actor=BOB, accept_loosening=False)
    review.publish_draft(draft=draft, actor=BOB)
    assert texts(ann.get("/knowledge/?agent=support"), ".row-link") == ["Card fees"]
    assert "knowledge/general" in ann.get("/agents/support/").text


@pytest.mark.parametrize(
    ("title", "name"),
    [("What's a top-up / fee?", "whats-a-top-up-fee"), ("लॉकर किराया", "लॉकर-किराया"), ("../?", "article")],
)
def test_a_new_articles_file_is_named_after_its_title(go_live, ann, title, name):
    go_live()
    ann.post("/knowledge/new/", {**NEW, "title": title, "folder": "knowledge"})
    assert article_in(Draft.objects.get(), f"knowledge/{name}.md").title == title


def test_a_new_article_goes_into_an_open_change_and_replaces_no_other(go_live, ann):
    go_live({"knowledge/Card-Fees.md": "Older.\n"})
    draft = draft_of({})
    ann.post("/knowledge/new/", {**NEW, "folder": "knowledge", "change": draft.pk, "agents": ["hardship"]})
    ann.post("/knowledge/new/", {**NEW, "title": "../?", "folder": "loans", "change": draft.pk})
    draft.refresh_from_db()
    changed = drafts.differing(selectors.live_files()[1], drafts.workspace(draft))
    assert changed == ["knowledge/card-fees-2.md", "loans/article.md"]


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"folder": "agents"}, "valid choice"),
        ({"folder": "/", "folder_name": "../.."}, "Give the folder a name"),
        ({"folder": "/", "folder_name": "node_modules"}, "does not read a folder"),
        ({"folder": "knowledge", "change": "404"}, "no longer open"),
    ],
)
def test_a_new_article_needs_a_place(go_live, ann, typed, error):
    go_live()
    page = ann.post("/knowledge/new/", {**NEW, **typed})
    assert page.status_code == 422 and error in page.text and NEW["body"] in page.text
    assert not Draft.objects.exists()


def test_a_folder_leaves_its_agents_with_its_last_article_and_returns_with_it(go_live, ann, tmp_path):
    go_live(support="knowledge: [loans/mortgages.md, knowledge/]\n")
    draft = draft_of({})
    ArticleWindow(ann, draft, MORTGAGES).submit(_do="remove")
    assert "loans" not in text_of(draft, AGENT) + text_of(draft, HARDSHIP)
    assert errors_in(draft) == [] and survives_export(draft, tmp_path / "export")
    ArticleWindow(ann, draft, MORTGAGES).submit(_do="revert")
    assert "knowledge: [loans/mortgages.md, knowledge/]" in text_of(draft, AGENT)
    assert "loans/" in text_of(draft, HARDSHIP) and errors_in(draft) == []


def test_an_agents_form_moves_a_folder_and_asks_before_it_drops_articles(go_live, ann, tmp_path):
    go_live()
    draft = draft_of({})
    hardship = Window(ann, editor_url(draft, HARDSHIP))
    assert "Nothing was different" in hardship.submit(knowledge=["loans"]).text
    assert "No agent would use 1 article" in hardship.submit(knowledge=[]).text
    Window(ann, editor_url(draft, AGENT)).submit(knowledge=["knowledge", "loans"])
    hardship.submit(knowledge=[])
    assert "knowledge" not in text_of(draft, HARDSHIP) and text_of(draft, MORTGAGES)

    support = Window(ann, editor_url(draft, AGENT))
    assert "No agent would use 5 articles" in support.submit(knowledge=["loans"]).text
    support.submit(remove_unused="on")
    assert text_of(draft, FEES) is None and text_of(draft, MORTGAGES)
    assert errors_in(draft) == [] and survives_export(draft, tmp_path / "export")


def test_articles_that_lost_their_agent_stop_the_change_until_another_has_them(go_live, ann):
    go_live()
    without = selectors.live_files()[1][AGENT].replace("knowledge: [knowledge/]\n", "")
    draft = draft_of({AGENT: without})
    assert errors_in(draft) == [
        "No agent may use this article. Give an agent the folder knowledge, or remove its articles."
    ]
    ArticleWindow(ann, draft, ABROAD).submit(_do="remove")
    Window(ann, editor_url(draft, HARDSHIP)).submit(knowledge=["loans", "knowledge"])
    assert errors_in(draft) == [] and text_of(draft, ABROAD) is None


def test_articles_outside_the_usual_folder_cannot_be_left_without_an_agent(go_live, ann, tmp_path):
    go_live()
    without = selectors.live_files()[1][HARDSHIP].replace("knowledge: [loans/]\n", "")
    stranded, removed = draft_of({HARDSHIP: without}), draft_of({HARDSHIP: without, MORTGAGES: None})
    assert "No agent would use the articles in loans" in ann.get(stranded.get_absolute_url()).text
    assert review.ReviewStatus(stranded).why_unreviewable
    assert not review.ReviewStatus(removed).problems and survives_export(removed, tmp_path / "export")


@pytest.mark.parametrize("folder", ["knowledge", "knowledge/cards"])
def test_an_import_starts_with_a_folder_that_an_agent_has(go_live, ann, folder):
    go_live(None)
    agent = selectors.live_files()[1][AGENT] + f"knowledge: [{folder}/]\n"
    draft = draft_of({AGENT: agent, f"{folder}/pin.md": "# PIN\n\nSee the app.\n"})
    page = ann.get("/knowledge/import/", {"change": draft.pk}).text
    assert f'name="folder" value="{folder}"' in page and "data-choose-one" not in page


def test_the_preview_shows_what_is_typed_as_text(ann):
    page = ann.post("/knowledge/preview/", {"title": "<i>Fees</i>", "body": "**Free** <img src=x>"})
    assert texts(page, ".article-title, strong, img") == ["<i>Fees</i>", "Free"]
