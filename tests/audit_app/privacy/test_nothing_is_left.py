"""After an erasure, the customer's words and names are in none of the database's files."""

import pytest
from django.apps import apps
from django.db import connection

from agents_app.conversations.models import conversation_id
from agents_app.releases import drafts
from agents_app.releases.models import PlaygroundChat
from audit_app import registry
from audit_app.privacy import holds
from audit_app.privacy.encryption import private_columns
from audit_app.tasks import request_pack
from evals_app.models import CaseRun
from evals_app.tasks import start_draft_run
from feedback_app.models import FailureRecord
from feedback_app.services import accept_failure
from guardrails_app.impact.services import start_preview
from tests.support.audit import database_bytes, file_bytes, run_tasks, served
from tests.support.bank import calls, says
from tests.support.cli import zolva
from tests.support.desk import act, asks_for_person
from tests.support.evals import FIXTURES, MOCKBANK, case, cohort
from tests.support.server import Served, say, until

POLICY = """post:
  - block_patterns: ["forbidden"]
  - block_contact_frequency: { max_contacts: 9, window_hours: 24 }
"""
FILES = {
    "fixtures.py": FIXTURES,
    "knowledge/fees.md": "# Fees\n\nA statement is free.\n",
    "evals/support.yaml": cohort(case()),
    "channels.yaml": (
        "channels: { sms: { adapter: log }, web: { adapter: webchat } }\nagents: { support: [sms, web] }\n"
    ),
    "zolva.yaml": "judge: { provider: scripted, name: m }\nhandover:\n  backends: [{ type: log }]\n",
}

#: Models with a private field or a customer's name that no `PersonalDataStore` need erase, and why.
EXEMPT = {
    "audit_app.LegalHold": "nobody with a hold is erased, and releasing it deletes the row",
}


def test_every_model_that_can_hold_a_customers_data_is_named_by_a_holding(db):
    private = {model._meta.label for model, _column in private_columns()}
    naming = {
        model._meta.label
        for model in apps.get_models()
        if {"customer_ref", "session_id"} & {field.name for field in model._meta.concrete_fields}
    }
    held = {
        apps.get_model(label)._meta.label
        for entry in registry.personal_data_stores()
        for label in entry.models
    }
    assert {"conversations.Entry", "desk.Ticket"} <= private
    assert sorted((private | naming) - held) == sorted(EXEMPT)


def lived(model, name):
    """Puts one customer's marker into every place that the product has for customers' words."""
    ref, words = f"ref-{name}", f"words-{name}"
    long = f"{words} " + " ".join(str(number**7) for number in range(900))  # past a page, and TOAST

    async def scenario(client):
        async def write(session, text, *script):
            model.script.extend(script)
            answer = await say(client, text, f"{session}-{name}", customer_ref=ref, key=f"{session}-{name}")
            assert answer.status_code == 200, answer.text
            return answer.json()["ticket_id"]

        await write("chat", f"{words} hello", calls("search_knowledge", query=words), says("Hello."))
        await write("long", long[:15000])
        rating = {"session_id": f"chat-{name}", "signal": "thumbs_down", "note": words}
        ticket = await write("person", words, asks_for_person(words))
        approval = await write("refund", words, calls("refund", amount=5))
        model.script.append(says(f"Not refunded, {words}"))
        outreach = {"agent": "support", "channel": "sms", "session_id": f"phone-{name}", "customer_ref": ref}
        web_chat = {"channel": "web", "agent": "support", "customer_ref": ref}
        answers = [
            await client.post("/api/v1/feedback", json=rating),
            await client.post("/api/v1/webchat/tokens", json=web_chat),
            await act(client, ticket, "reply", text=words),
            await act(client, ticket, "resolve", resolution=words),
            await client.post("/api/v1/outreach", json={**outreach, "text": f"Dear {words}"}),
            await act(client, approval, "deny", reason=words),
        ]
        assert [answer.text for answer in answers if answer.status_code >= 300] == []

    async def blocked(client):
        model.script[:] = [says(f"forbidden {words}")]
        assert (await say(client, words, f"blocked-{name}", customer_ref=ref)).json()["status"] == "escalated"

    served(model.key, scenario)
    served(model.key, blocked)
    failure = FailureRecord.objects.get(session_id=f"chat-{name}")
    draft = accept_failure(failure_id=failure.pk, expect=words, cohort="evals/support.yaml", actor="user:a")
    stricter = {"policies/support.yaml": POLICY.replace("forbidden", "echo")}
    draft = drafts.save_files(draft=draft, changes=stricter, actor="user:a")
    PlaygroundChat.objects.create(owner=f"user:{len(name)}", data={"customer_ref": ref, "history": [words]})
    start_draft_run(draft=draft, actor="user:a")
    start_preview(draft=draft, days=30, actor="user:a")
    holds.release(hold_id=holds.place(customer_ref=ref, reason=words, actor="user:a").pk, actor="user:a")
    request_pack(customer_ref=ref, actor="user:a")
    run_tasks()


def traces(name, content):
    sessions = [f"{session}-{name}" for session in ("chat", "long", "person", "refund", "blocked", "phone")]
    markers = [f"words-{name}", f"ref-{name}", *sessions, *map(conversation_id, sessions[:-1])]
    return [marker for marker in markers if marker.encode() in content]


def tables_with(marker):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            found |= {table} if marker in str(cursor.fetchall()) else set()
    return found


@pytest.mark.parametrize("encrypted", [False, True])
def test_no_marker_is_in_any_file_and_the_chain_verifies(
    files, live_bank, client_as, api_client, data_key, encrypted
):
    if encrypted:
        data_key("k")
    model = live_bank(policy=POLICY, files=FILES, support="knowledge: [knowledge/]\n")
    lived(model, "gone")
    lived(model, "stays")
    officer = client_as("compliance")
    officer.get(f"/conversations/{conversation_id('chat-gone')}/")
    figures = api_client("read").get("/api/v1/scorecard").json()["figures"]
    assert len(traces("gone", database_bytes())) == 13 - encrypted
    if encrypted:
        assert tables_with("words-") == set()

    answer = api_client("privacy").post("/api/v1/customers/ref-gone/erase").json()

    # The result of the promoted case is counted with its failure.
    assert {name for name, count in answer["erased"].items() if not count} == {"eval_results"}
    assert CaseRun.objects.filter(erased=True).count() == 1
    assert (answer["files_compacted"], answer["files_detail"]) == (True, "")
    assert (tables_with("-gone"), traces("gone", database_bytes())) == (set(), [])
    assert len(traces("stays", database_bytes())) == 13 - encrypted
    assert api_client("read").get("/api/v1/scorecard").json()["figures"] == figures
    assert zolva("audit", "verify").exit_code == 0


def test_a_running_server_keeps_nothing_in_its_data_folder_after_the_command(tmp_path):
    data = tmp_path / "data"
    with Served(MOCKBANK, data) as server, server.client(server.key("chat", "read")) as client:

        def write(name, number):
            body = {"session_id": f"chat-{name}{number}", "customer_ref": f"ref-{name}"}
            text = f"words-{name} " * (1 + number * 9) + "let me talk to a person" * (number % 2)
            answer = client.post("/api/v1/agents/support-agent/messages", json={**body, "text": text})
            assert answer.status_code == 200, answer.text

        for number in range(12):
            write("gone", number)
            write("stays", number)
        assert traces("gone", file_bytes(data / "zolva.sqlite3")) == ["words-gone", "ref-gone", "chat-gone"]
        erased = server.cli("audit", "erase", "--customer", "ref-gone")
        assert (erased.returncode, erased.stderr, "Backups" in erased.stdout) == (0, "", True)
        everything = b"".join(file.read_bytes() for file in data.rglob("*") if file.is_file())
        assert traces("gone", everything + server.output.encode()) == []
        assert client.get("/api/v1/sessions/chat-gone0").status_code == 404
        write("stays", 0)
        assert server.cli("audit", "verify").returncode == 0
        until(lambda: client.get("/api/v1/audit/status").json()["intact"])
