"""A reply's citations in the console, the REST transcript and the evidence pack."""

import json

import pytest
from django.urls import reverse

from agents_app.conversations.models import conversation_id
from agents_app.desk.models import Ticket
from agents_app.engine.config import file_hash
from agents_app.releases import drafts
from audit_app.engine.evidence.verify import Invalid, check_releases, verify
from audit_app.evidence import services
from tests.audit_app.evidence.test_packs import unzipped
from tests.support.audit import chat
from tests.support.bank import calls, says
from tests.support.desk import Model, asks_for_person
from tests.support.knowledge import ABROAD, ARTICLES, FEES, OVERRIDES, WAIVERS, knowledge_files, searches
from tests.support.server import publish

DEARER = ARTICLES[FEES].replace("$25", "$250")


def citing(fee):
    return [searches("wire fee"), says(f"It is {fee}. [source: {FEES}] [source: {WAIVERS}]")]


def link_to(text):
    return reverse("knowledge:version", args=[file_hash(text)])


@pytest.fixture
def model(transactional_db, tmp_path, api_key):
    """In s1, the agent quotes $25. The fee then becomes $250, and the agent quotes that."""
    model = Model()
    model.key = api_key("chat", "desk", "privacy")
    for text, fee in (ARTICLES[FEES], "$25"), (DEARER, "$250"):
        publish(knowledge_files({FEES: text}), tmp_path, adapter=model)
        model.script += citing(fee)
        chat(model.key, ("c1", "s1", "What does a wire cost?"))
    return model


def pack():
    archives = []
    services.export(customer_ref="c1", actor="user:ana", write=archives.append)
    return unzipped(archives[0])


def test_the_timeline_shows_searches_in_words_and_links_each_reply_to_the_text_it_used(model, client_as):
    model.script += [
        searches("<b>zebra"),
        calls("read_article", article=ABROAD),
        says("It is $45."),
        says("No."),
    ]
    chat(model.key, ("c1", "s1", "Zebras?"))
    client = client_as("support")
    page = client.get(reverse("conversations:detail", args=[conversation_id("s1")])).text
    for words in (
        "Searched the articles for “wire fee”",
        "The agent was given passages",
        "“&lt;b&gt;zebra”",
        "no article answers this",
        "The agent read",
        "which no cited article supports",
        "Agents only",
        "The fee for a wire abroad is $45",
    ):
        assert words in page
    assert "Call to search_knowledge" not in page
    old, new = (
        page.index(link_to(text), page.index(f"It is {fee}."))
        for text, fee in ((ARTICLES[FEES], "$25"), (DEARER, "$250"))
    )
    assert old < page.index("It is $250.") < new
    assert "The fee for a wire is $25." in client.get(link_to(ARTICLES[FEES])).text


def test_the_desk_and_the_rest_transcripts_show_the_sources_for_customers(model, client_as, client):
    model.script += [searches("zebra"), asks_for_person()]
    chat(model.key, ("c1", "s1", "Zebras?"))
    ticket = Ticket.objects.get()
    page = client_as("support").get(reverse("desk:ticket", args=[ticket.pk])).text
    assert "searched for “zebra”, and found nothing" in page
    assert page.count("Cites:") == 2 and link_to(ARTICLES[FEES]) in page and link_to(DEARER) in page
    source = {"article": FEES, "title": "Wire fees", "url": "https://help.bank.example/wires"}
    for path, key in ("sessions/s1", "messages"), (f"tickets/{ticket.pk}", "transcript"):
        answer = client.get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {model.key}"})
        assert [each.get("sources") for each in answer.json()[key]] == [None, [source]] * 2 + [None, None]


def test_the_audit_screen_describes_a_search_without_quoting_it(model, client_as):
    page = client_as("auditor").get(reverse("audit:activity"), {"type": "knowledge_search"}).text
    assert "support searched and found 3 articles" in page and "wire fee" not in page


def test_a_pack_encloses_each_version_that_was_used_and_no_other_article(model):
    files = pack()
    assert "4 article(s) are the exact versions that the rows name; 0 not enclosed." in verify(files)
    releases = json.loads(files["releases.json"])
    enclosed = [
        {path: text for path, text in each["files"].items() if path in ARTICLES} for each in releases.values()
    ]
    assert [set(each) for each in enclosed] == [{FEES, ABROAD, WAIVERS}] * 2
    assert [each[FEES] for each in enclosed] == [ARTICLES[FEES], DEARER]
    assert not any(b"vault combination" in content for content in files.values()), OVERRIDES
    report = files["report.html"].decode()
    for text, fee in (ARTICLES[FEES], "$25"), (DEARER, "$250"):
        anchor, _, rest = report.partition(f'It is {fee}.</blockquote><div>Cites <a href="#')[2].partition(
            '">'
        )
        assert rest.startswith(f"{FEES}, version {file_hash(text)[:12]}</a>")
        assert report.partition(f'<pre id="{anchor}">')[2].startswith(text)
    next(iter(releases.values()))["files"][FEES] = DEARER
    with pytest.raises(Invalid, match=r"wire-fees.md' of .* was changed"):
        check_releases(releases)


def test_the_playground_searches_a_changes_own_articles_with_no_fixture(model, client_as):
    client = client_as("compliance", "ann")
    draft = drafts.create_draft(title="Fee", actor="user:ann", changes={FEES: DEARER.replace("250", "30")})
    model.script += citing("$30")
    said = {"do": "say", "agent": "support", "text": "Fee?"}
    page = client.post(reverse("changes:playground", args=[draft.pk]), said).text
    assert "The search finds 3 articles." in page
    assert (
        f"{reverse('changes:file', args=[draft.pk])}?path=knowledge%2Fwire-fees.md"
        in page.partition("Cites:")[2]
    )
