"""Someone looks at a customer's record just as it is erased."""

import pytest

from agents_app.conversations.models import conversation_id
from agents_app.desk.models import Ticket
from audit_app import services
from audit_app.chain import server_log
from audit_app.privacy import erasure
from feedback_app.models import FailureRecord
from tests.support.accounts import audited
from tests.support.audit import chat, served
from tests.support.desk import asks_for_person

FILES = {"channels.yaml": "channels:\n  sms: { adapter: log }\nagents:\n  support: [sms]\n"}
LOOKS = {
    "transcript": lambda: f"/conversations/{conversation_id('chat')}/",
    "desk": lambda: f"/desk/tickets/{Ticket.objects.get().pk}/",
    "ticket by API": lambda: f"/api/v1/tickets/{Ticket.objects.get().pk}",
    "failure": lambda: FailureRecord.objects.first().get_absolute_url(),
    "contacts": lambda: "/conversations/contacts/history/?customer_ref=c1",
    "audit row": lambda: f"/audit/rows/{next(server_log().headers(session_id='chat')).seq}/",
}
VIEWED = ("transcript_viewed", "failure_viewed", "contacts_viewed", "audit_row_viewed")


@pytest.fixture
def model(live_bank):
    model = live_bank(files=FILES)
    model.script.append(asks_for_person())
    chat(model.key, ("c1", "chat", "my secret"))

    async def more(client):
        outreach = {"agent": "support", "channel": "sms", "session_id": "+15550100123", "customer_ref": "c1"}
        await client.post("/api/v1/outreach", json={**outreach, "text": "A reminder"})
        await client.post("/api/v1/feedback", json={"session_id": "chat", "signal": "thumbs_down"})

    served(model.key, more)
    return model


@pytest.mark.parametrize("look", LOOKS)
def test_a_look_that_loses_to_an_erasure_shows_nothing_and_brings_no_name_back(
    model, client_as, api_client, monkeypatch, look
):
    path, clients = LOOKS[look](), [client_as("compliance"), client_as("admin")]
    first, second = [api_client("desk")] * 2 if path.startswith("/api/") else clients
    assert (first.get(path).status_code, len(audited(*VIEWED))) == (200, 1)
    encode_steps = services.encode_steps

    def erased_first(steps):
        monkeypatch.setattr(services, "encode_steps", encode_steps)
        erasure.erase(customer_ref="c1", actor="user:ana")
        return encode_steps(steps)

    monkeypatch.setattr(services, "encode_steps", erased_first)
    assert (second.get(path).status_code, len(audited(*VIEWED))) == (404, 1)
    assert (server_log().id_of("customer", "c1"), server_log().id_of("conversation", "chat")) == (None, None)


def test_a_look_cannot_be_recorded_without_saying_what_was_looked_at(site):
    with pytest.raises(ValueError, match="about="):
        services.record_action("letter_viewed", actor="user:ana", customer_ref="c1")


def test_a_sign_in_remembers_no_conversation_by_an_id_that_can_be_guessed(model, client_as):
    officer, path = client_as("compliance"), LOOKS["transcript"]()
    officer.get(path)
    officer.get(path)
    assert conversation_id("chat") not in str(dict(officer.session))
    erasure.erase(customer_ref="c1", actor="user:ana")
    chat(model.key, ("c2", "chat", "someone else's secret"))
    officer.get(path)
    assert [step.customer_ref for step in audited("transcript_viewed")] == [None, "c2"]


def test_the_reason_for_an_erasure_keeps_none_of_the_customers_ids(model):
    erasure.erase(customer_ref="c1", actor="user:ana", reason="Request 12: c1 on +15550100123, in chat")
    assert {step.data["reason"] for step in audited("erasure", "subject_erased")} == {
        "Request 12: [erased] on +[erased], in [erased]"
    }
