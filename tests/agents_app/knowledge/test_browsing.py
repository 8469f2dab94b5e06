"""The list of articles, an article's page, its earlier versions, and trying a search."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.engine.config import file_hash
from agents_app.knowledge.models import CitationCount, Question
from agents_app.releases import selectors
from audit_app.models import AuditRow
from tests.support.changes import MD, draft_of, ship
from tests.support.embeddings import cache, error, service  # noqa: F401
from tests.support.knowledge import ABROAD, ARTICLES, FEES, MORTGAGES, OVERRIDES
from tests.support.knowledge_screen import in_days, texts
from tests.support.server import until

DEARER = ARTICLES[FEES].replace("$25", "$250")
MANY = {f"knowledge/many/{number}.md": f"# Note {number:03}\n\nText {number}.\n" for number in range(140)}


@pytest.fixture
def support(client_as):
    return client_as("support")


def dated():
    return {
        "knowledge/es/ends.md": f"---\nuntil: {in_days(30)}\nlanguage: es\n---\n# Oferta\n\nUna comisión.\n",
        "knowledge/later.md": f"---\nuntil: {in_days(31)}\n---\n# Later\n\nNot so soon.\n",
        "knowledge/next.md": f"---\nfrom: {in_days(1)}\n---\n# Next tariff\n\nZebra accounts are free.\n",
    }


def version_url(text):
    return f"/knowledge/versions/{file_hash(text)}/"


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("q=WIRE+fee", ["Waiving a wire fee", "Wire fees", "Wires abroad"]),
        ("q=abroad+exchange", ["Wires abroad"]),
        ("q=COMISIÓN", ["Oferta"]),
        ("folder=loans", ["Mortgages"]),
        ("folder=knowledge/e", []),
        ("audience=staff", ["Vault overrides"]),
        ("language=es", ["Oferta"]),
        ("agent=hardship", ["Mortgages"]),
        ("agent=support&q=vault", []),
        ("status=expired", ["Spring bonus"]),
        ("status=not_yet", ["Next tariff"]),
        ("status=expiring", ["Oferta"]),
        ("status=in_force&folder=knowledge/es", ["Oferta"]),
        ("agent=%00&page=x&q=%00", []),
    ],
)
def test_the_filters_are_in_the_address(go_live, support, query, titles):
    go_live(dated())
    assert texts(support.get(f"/knowledge/?{query}"), ".row-link") == titles


def test_a_long_list_is_paged_with_its_filters_and_takes_no_more_queries(go_live, support):
    go_live(MANY)
    support.get("/knowledge/")
    with CaptureQueriesContext(connection) as few:
        support.get("/knowledge/?folder=loans")
    with CaptureQueriesContext(connection) as many:
        page = support.get("/knowledge/?folder=knowledge/many&page=2")
    assert len(many) == len(few)
    assert texts(page, ".row-link") == [f"Note {number:03}" for number in range(50, 100)]
    assert "?folder=knowledge%2Fmany&amp;page=3" in page.text and "140 articles" in page.text


def test_with_no_articles_each_role_is_told_how_they_come(go_live, client_as, support):
    assert "No release is live yet" in support.get("/knowledge/").text
    go_live(None)
    assert "Write the first article" in client_as("compliance").get("/knowledge/").text
    assert "A compliance officer can add them" in support.get("/knowledge/").text
    assert "no articles to search" in support.get("/knowledge/search/?q=fee").text
    assert "expire soon" not in client_as("compliance").get("/").text


def test_what_expires_soon_and_what_is_cited_most_are_shown(go_live, client_as):
    go_live(dated())
    for path, count in {FEES: 3, ABROAD: 8, "knowledge/removed.md": 20}.items():
        CitationCount.objects.create(article=path, day=in_days(0), count=count)
    officer = client_as("compliance")
    shown = texts(officer.get("/knowledge/"), "#article-highlights li span:first-child")
    assert shown == ["Oferta", "Wires abroad", "Wire fees"]
    assert "3 replies in 30 days" in officer.get(f"/knowledge/articles/{FEES}").text
    assert texts(officer.get("/"), "#expiring-articles .truncate") == ["Oferta"]


def test_an_articles_page_names_its_agents_and_offers_editing_to_an_officer(go_live, client_as, support):
    go_live()
    page = support.get(f"/knowledge/articles/{FEES}")
    assert (texts(page, "h1"), texts(page, "article")) == (["Wire fees"], ["The fee for a wire is $25."])
    assert texts(page, ".facts .chip") == ["support"] and "Not stated" in texts(page, ".facts dd")
    assert texts(support.get(f"/knowledge/articles/{OVERRIDES}"), ".facts .chip") == []
    edit = f"/changes/new/?path={FEES}"
    assert edit in client_as("compliance").get(f"/knowledge/articles/{FEES}").text
    assert edit not in page.text
    assert support.get(f"/knowledge/articles/{MD}").status_code == 404


def test_an_article_can_run_no_script_and_fetch_nothing(go_live, support):
    text = (
        "# <b>Title</b>\n\n<script>alert(1)</script> ![logo](https://other.example/a.png) "
        "[one](javascript:alert(1)) [two](/logout/) [three](//other.example) [site](https://bank.example)\n\n"
        "| Service | Fee |\n|---|--:|\n| Wire | $25 |\n"
    )
    go_live({"knowledge/odd name #1?.md": text})
    page = support.get("/knowledge/articles/knowledge/odd%20name%20%231%3F.md")
    assert texts(page, "h1") == ["<b>Title</b>"]
    assert texts(page, "article :is(script, img, [style])") == []
    assert texts(page, "article a[rel='noopener noreferrer']") == texts(page, "article a") == ["logo", "site"]
    assert texts(page, "article td.align-right") == ["$25"]


@pytest.mark.parametrize("others", [{}, MANY], ids=["few", "many"])
def test_a_version_keeps_its_text_after_the_article_is_changed_and_removed(go_live, support, others):
    go_live(others)
    url = version_url(ARTICLES[FEES])
    assert "still the live version" in support.get(url).text
    ship({FEES: DEARER})
    page = support.get(url)
    assert texts(page, "article") == ["The fee for a wire is $25."]
    assert "The article has changed since" in page.text and "Release 1" in page.text
    assert "$250" in texts(page, ".alert li")[0]
    ship({FEES: None})
    page = support.get(url)
    assert texts(page, "article") == ["The fee for a wire is $25."]
    assert "has since been removed" in page.text


def test_only_text_that_has_been_a_live_article_has_a_version(go_live, support):
    go_live()
    draft_of({FEES: DEARER})
    files = selectors.live_files()[1]
    assert support.get(version_url(files[MORTGAGES])).status_code == 200
    for text in (DEARER, files[MD], files["agents/support.yaml"], "never stored"):
        assert support.get(version_url(text)).status_code == 404
    assert support.get("/knowledge/versions/no-hash/").status_code == 404


def search(client, query, **more):
    return client.get("/knowledge/search/", {"q": query, "agent": "support", **more})


def test_a_search_shows_what_the_model_would_get_and_is_not_recorded(go_live, support):
    go_live()
    rows = AuditRow.objects.count()
    page = search(support, "wire abroad exchange")
    assert texts(page, ".passages a")[0] == "Wires abroad"
    assert "$45, and 1.5%" in texts(page, ".passages pre")[0]
    assert "Searched by keywords" in page.text
    assert texts(search(support, "vault combination", agent="/staff"), ".passages a") == ["Vault overrides"]
    assert "No article is close enough" in search(support, "giraffe insurance").text
    assert (AuditRow.objects.count(), Question.objects.count()) == (rows, 0)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("vault combination", "Vault overrides matches, but it is for staff only."),
        ("spring bonus switchers", "Spring bonus matches, but its last day was 31 Mar 2026."),
        ("zebra tariff", "Next tariff matches, but its first day is"),
        ("mortgage valuation", "Mortgages matches, but it is in a folder that support may not use."),
    ],
)
def test_a_search_that_finds_nothing_says_why(go_live, support, query, reason):
    go_live(dated())
    page = search(support, query)
    assert texts(page, ".passages") == []
    assert texts(page, ".withheld li")[0].startswith(reason)


def test_only_an_editor_searches_in_a_change(go_live, client_as, support):
    go_live()
    change, officer = draft_of({FEES: DEARER}).pk, client_as("compliance")
    assert "$250" in search(officer, "wire fees", change=change).text
    assert "$250" not in search(officer, "wire fees").text
    refused = search(support, "wire fees", change=change)
    assert "$250" not in refused.text and "not open to you" in refused.text
    broken = draft_of({FEES: "---\naudience: all\n---\nText.\n"}).pk
    assert "cannot be searched yet" in search(officer, "wire fees", change=broken).text


def test_a_search_says_whether_the_embeddings_were_used(go_live, support, service):  # noqa: F811
    go_live(service.settings_file())
    until(lambda: "by keywords and by meaning" in search(support, "wire fee").text)
    assert "embeddings failed" not in support.get("/knowledge/desk/search/", {"q": "wire fee"}).text

    service.outage = error(503)
    page = search(support, "wire abroad")
    assert "Searched by keywords alone." in page.text and "by meaning" not in page.text
    assert texts(page, ".passages a")[0] == "Wires abroad"
    assert "embeddings failed" in support.get("/knowledge/desk/search/", {"q": "a wire abroad"}).text
