"""Naming an agent, connecting it, what is said about it, and taking it away."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents_app.conversations.models import Conversation
from agents_app.engine.channels import file_kind
from agents_app.releases import drafts, review
from agents_app.releases.models import Publication
from tests.support.changes import (
    AGENT,
    ANN,
    BOB,
    CHANNELS,
    MD,
    Window,
    draft_of,
    editor_url,
    ship,
    text_of,
)

pytestmark = pytest.mark.usefixtures("first", "gate")


@pytest.fixture
def ann(client_as):
    return client_as("compliance", "ann")


def add(client, draft, name, kind="agent"):
    return client.post(f"/changes/{draft.pk}/files/add/", {"kind": kind, "name": name, "agent": "support"})


def publish(draft):
    draft.refresh_from_db()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    return review.publish_draft(draft=draft, actor=BOB)


def with_new_agent(client, name="disputes"):
    draft = draft_of({})
    assert add(client, draft, name).status_code == 302
    return draft


def test_an_agent_that_no_channel_reaches_says_so_in_review_and_once_live(ann):
    ship({"channels.yaml": CHANNELS})
    draft = with_new_agent(ann)
    assert "No channel reaches disputes" in ann.get(draft.get_absolute_url()).text
    publish(draft)
    pages = {name: ann.get(f"/agents/{name}/").text for name in ("support", "hardship", "disputes")}
    assert [name for name, page in pages.items() if "No channel reaches" in page] == ["disputes"]
    assert [name for name, page in pages.items() if "Answering" in page] == ["support", "hardship"]
    assert ann.get("/agents/").text.count("No channel") == 1


def test_a_bank_with_no_channels_is_told_that_its_agents_answer_by_the_api(ann):
    page = ann.get("/agents/").text
    assert ("API only" in page, "No channel" in page) == (True, False)


@pytest.mark.parametrize("name", ["disputes", "reset-password"])
def test_an_officer_chooses_channels_on_the_agents_form(ann, name):
    ship({"channels.yaml": CHANNELS})
    draft = with_new_agent(ann, name)
    Window(ann, editor_url(draft, f"agents/{name}.yaml")).submit(channels=["web", "sms"])
    assert text_of(draft, "channels.yaml") == f"{CHANNELS}  {name}: [web, sms]\n"
    assert "No channel reaches" not in ann.get(draft.get_absolute_url()).text
    assert drafts.runtime(draft).get(file_kind.CHANNELS).for_agent("sms", name).name == "sms"


def test_an_older_form_does_not_undo_channels_that_a_colleague_chose(ann, client_as):
    draft = draft_of({"channels.yaml": CHANNELS})
    hers, his = (Window(client, editor_url(draft, AGENT)) for client in (ann, client_as("compliance", "bob")))
    hers.submit(channels=["web", "sms"])
    his.submit(channels=[])
    assert text_of(draft, "channels.yaml") == CHANNELS.replace("[web]", "[sms]")


def test_the_form_offers_only_declared_channels_and_their_addresses_stay_an_admins(ann):
    ship({"channels.yaml": CHANNELS})
    draft = draft_of({})
    assert Window(ann, editor_url(draft, AGENT)).submit(channels=["other"]).status_code == 422
    dialled = CHANNELS.replace("log }", 'webhook, url: "https://gateway.example", secret: "${ENV:S}" }')
    refused = Window(ann, editor_url(draft, "channels.yaml")).submit(_do="text", text=dialled)
    assert ("Only an admin" in refused.text, text_of(draft, "channels.yaml")) == (True, CHANNELS)


def test_review_calls_out_a_channel_that_an_existing_agent_gains():
    ship({"channels.yaml": CHANNELS})
    standing = review.ReviewStatus(draft_of({"channels.yaml": f"{CHANNELS}  hardship: [sms]\n"}))
    assert [entry.text for entry in standing.safety_changes] == ["hardship gains the channel sms."]


def test_removing_an_agent_takes_it_off_its_channels_and_putting_it_back_restores_them(ann):
    connected = f"{CHANNELS}  hardship: [sms]\n"
    ship({"channels.yaml": connected})
    draft = draft_of({})
    url = editor_url(draft, "agents/hardship.yaml")
    Window(ann, url).submit(_do="remove")
    assert text_of(draft, "channels.yaml") == CHANNELS
    Window(ann, url).submit(_do="revert")
    assert text_of(draft, "channels.yaml") == connected


def test_rollback_and_review_count_the_open_conversations_of_an_agent_that_would_go(ann):
    publish(with_new_agent(ann))
    now, long_ago = timezone.now(), timezone.now() - timedelta(days=3)
    for pk, (agent, at, ticket) in enumerate(
        [
            ("disputes", now, ""),
            ("disputes", long_ago, "t1"),
            ("disputes", long_ago, ""),
            ("support", now, ""),
        ]
    ):
        Conversation.objects.create(pk=pk, session_id=pk, agent=agent, updated_at=at, ticket_id=ticket)
    said = "disputes is removed, and has 2 open conversations"
    assert said in ann.get("/changes/releases/1/roll-back/").text
    assert said in ann.get(draft_of({"agents/disputes.yaml": None}).get_absolute_url()).text
    assert "open conversation" not in ann.get(draft_of({MD: "Other.\n"}).get_absolute_url()).text
    assert Publication.objects.count() == 2


@pytest.mark.parametrize(
    ("kind", "name", "said"),
    [
        ("agent", "human-escalation", "stands for a person"),
        ("agent", "Human_Escalation", "stands for a person"),
        ("agent", "Front-Desk", "too like front-desk"),
        ("agent", "front_desk", "too like front-desk"),
        ("policy", "Redaction", "kept for"),
        ("cohort", "Fees", "too like fees"),
    ],
)
def test_a_new_name_that_is_reserved_or_like_another_is_refused(ann, kind, name, said):
    front = "name: front-desk\ninstructions: support.md\nmodel: { provider: scripted, name: m }\n"
    fees = "cohort: fees\nagent: support\ncases: [{ input: a, expect: b }]\n"
    draft = draft_of({"agents/front.yaml": front, "evals/charges.yaml": fees})
    assert said in add(ann, draft, name, kind).text
    assert add(ann, draft, "other", kind).status_code == 302


def test_an_agents_page_lists_the_cohorts_that_test_it_though_its_file_names_none(ann):
    tested, untested = (ann.get(f"/agents/{name}/") for name in ("support", "hardship"))
    assert ("Test set: c" in tested.text, "None named" in tested.text) == (True, False)
    assert ("Test set: c" in untested.text, "Nothing tests it" in untested.text) == (False, True)


def test_a_change_that_was_sent_back_is_on_its_authors_overview_until_they_edit_it(ann, client_as):
    bob, draft = client_as("compliance", "bob"), draft_of()

    def shown():
        return ["Sent back to you" in client.get("/").text for client in (ann, bob)]

    assert shown() == [False, False]
    review.send_back(draft=draft, reason="Too curt", actor=BOB)
    assert shown() == [True, False]
    assert [row.pk for row in ann.get("/changes/?show=returned").context["page"]] == [draft.pk]
    drafts.save_files(draft=draft, changes={MD: "Be kinder.\n"}, actor=ANN)
    assert shown() == [False, False]
