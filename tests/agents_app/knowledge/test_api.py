"""Searching and reading articles over REST."""

import pytest

from agents_app.engine.config import file_hash
from tests.support.bank import bank_files
from tests.support.evals import echo
from tests.support.knowledge import (
    ABROAD,
    ARTICLES,
    FEES,
    MORTGAGES,
    OLD_OFFER,
    OVERRIDES,
    WAIVERS,
    knowledge_files,
)
from tests.support.server import publish

AGENT, STAFF = "/api/v1/agents/support/knowledge", "/api/v1/knowledge"


@pytest.fixture
def api(db, tmp_path, api_client):
    publish(knowledge_files(), tmp_path, adapter=echo())
    return api_client("chat", "desk")


def search(api, base, **body):
    return api.post(f"{base}/search", body, content_type="application/json")


@pytest.mark.parametrize(
    ("article", "query", "for_chat", "for_desk"),
    [
        (FEES, "wire fee", True, True),
        (WAIVERS, "waiving a wire fee", False, True),
        (OVERRIDES, "vault combination", False, True),
        (MORTGAGES, "mortgage valuation", False, True),
        (OLD_OFFER, "spring bonus", False, False),
        ("agents/support.md", "support agent", False, False),
    ],
)
def test_a_chat_key_gets_only_what_the_agent_may_tell_a_customer(api, article, query, for_chat, for_desk):
    for base, is_allowed in (AGENT, for_chat), (STAFF, for_desk):
        found = [each["article"] for each in search(api, base, query=query).json()["passages"]]
        status = api.get(f"{base}/articles/{article}").status_code
        assert (article in found, status) == (is_allowed, 200 if is_allowed else 404)


def test_the_answers_hold_the_text_and_name_its_version(api):
    result = search(api, AGENT, query="exchange", top=1, language="en").json()
    [passage] = result["passages"]
    assert (passage["article"], "$45" in passage["text"], result["degraded"]) == (ABROAD, True, False)
    assert api.get(f"{AGENT}/articles/{FEES}").json() == {
        "article": FEES,
        "title": "Wire fees",
        "audience": "customers",
        "url": "https://help.bank.example/wires",
        "language": None,
        "text": "# Wire fees\n\nThe fee for a wire is $25.\n",
        "hash": file_hash(ARTICLES[FEES]),
    }


@pytest.mark.parametrize(
    "wrong",
    [{"query": " "}, {"query": "a" * 1001}, {"query": 5}, {"top": 0}, {"top": 51}, {"language": "no tag"}],
)
def test_a_bad_search_is_refused_with_the_name_of_its_field(api, wrong):
    answer = search(api, AGENT, **{"query": "wire", **wrong})
    assert (answer.status_code, next(iter(wrong)) in answer.json()["detail"]) == (400, True)


def test_an_unknown_agent_is_not_found_and_a_workspace_without_articles_finds_nothing(
    db, tmp_path, api_client
):
    publish(bank_files(), tmp_path, adapter=echo())
    api = api_client("chat", "desk")
    assert search(api, "/api/v1/agents/nobody/knowledge", query="wire").status_code == 404
    assert [search(api, base, query="wire").json()["passages"] for base in (AGENT, STAFF)] == [[], []]
