"""A real server that starts while the embeddings service is down."""

import json
import sqlite3
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from tests.support.bank import write_files
from tests.support.embeddings import cache, error, service  # noqa: F401
from tests.support.knowledge import knowledge_files
from tests.support.providers import MockProvider, call
from tests.support.server import Served, until


def searching(asked):
    last = asked.messages[-1]
    if last.role == "user" and "wire" in last.content:
        return call("search_knowledge", query="wire fee")
    return "I have looked."


def embeddings_check(server):
    checks = json.loads(server.cli("doctor", "--json", server.command[1]).stdout)["checks"]
    return next((each["state"], each["detail"]) for each in checks if each["check"] == "Embeddings")


def test_it_alerts_with_no_turn_answers_by_keywords_and_recovers_with_no_restart(service, tmp_path):  # noqa: F811
    service.outage = error(401)
    with MockProvider(respond=searching) as provider:
        model = f'{{ provider: openai, name: m, base_url: "{provider.base_url}" }}'
        folder = write_files(tmp_path / "bank", knowledge_files(service.settings_file(), model=model))
        server = Served(folder, tmp_path / "data", {"OPENAI_API_KEY": provider.key})
        with server, server.client(server.key("chat", "read")) as client:

            def metric(name, **labels):
                families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
                samples = (sample for family in families for sample in family.samples)
                return sum(each.value for each in samples if (each.name, each.labels) == (name, labels))

            def ask(session_id):
                body = {"session_id": session_id, "customer_ref": "c1", "text": "What does a wire cost?"}
                assert (
                    client.post("/api/v1/agents/support/messages", json=body).json()["status"] == "answered"
                )

            until(lambda: metric("zolva_alerts_total", event="embeddings_down"))
            assert metric("zolva_embeddings_ready") == 0
            ask("during")
            state, detail = embeddings_check(server)
            assert state == "failed" and "401" in detail

            service.outage = None
            until(lambda: metric("zolva_embeddings_ready"))
            ask("after")
            for mode in ("keywords", "hybrid"):
                assert metric("zolva_knowledge_searches_total", agent="support", mode=mode, found="yes") == 1
            assert metric("zolva_alerts_total", event="embeddings_down") == 1
            service.embedded.clear()
            assert (embeddings_check(server)[0], service.embedded) == ("ok", ["This is a connection test."])
    with closing(sqlite3.connect(tmp_path / "data" / "zolva.sqlite3")) as database:
        (header,) = database.execute("SELECT * FROM audit_row WHERE type = 'alert'").fetchall()
    assert "embeddings_down" in str(header)
