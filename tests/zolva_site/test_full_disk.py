"""A SQLite database that cannot be written: the server is not ready, and names the cause once."""

import json
import resource
import shutil
import sys
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group
from django.db import OperationalError, connection

from agents_app.server import database
from tests.support.bank import bank_files, write_files
from tests.support.desk import Model
from tests.support.providers import MockProvider
from tests.support.server import Served, publish, running, until

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="tests/replicas has PostgreSQL's")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_server_that_cannot_write_is_not_ready_logs_that_once_and_recovers(tmp_path):
    """A limit on the size of its files stands in for the full disk. It leaves room for the log."""
    with MockProvider(respond=lambda asked: "Hello") as provider:
        model = f'{{ provider: openai, name: m, base_url: "{provider.base_url}" }}'
        workspace = write_files(tmp_path / "bank", bank_files(model))
        with Served(workspace, tmp_path / "data", {"OPENAI_API_KEY": provider.key}) as server:
            client = server.client(server.key("chat", "desk"))

            def say(session):
                return client.post(
                    "/api/v1/agents/support/messages", json={"session_id": session, "text": "hi"}
                )

            def limit(size):
                resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

            with client:
                assert say("before").status_code == 200
                seen = len(server.output)
                limit(16 * 1024)
                answers = [say(f"full-{number}") for number in range(20)]
                answers += [client.post("/api/v1/tickets/take-over", json={"session_id": "before"})]
                assert {answer.status_code for answer in answers} == {503}
                assert {client.get("/readyz").json().get("failing") for _ in range(5)} == {"storage"}
                assert client.get("/healthz").status_code == 200
                logged = [json.loads(line)["message"] for line in server.output[seen:].splitlines()]
                limit(resource.RLIM_INFINITY)
                until(lambda: client.get("/readyz").is_success)
                assert say("after").json()["status"] == "answered"
    assert [line.partition(".")[0] for line in logged] == [
        "The database cannot be written",
        "Not ready: storage raised StorageFault",
    ]
    assert server.output.count("The database can be written again") == 1


@on_sqlite
@pytest.mark.django_db(transaction=True)
async def test_sqlites_own_error_is_named_as_a_full_disk(caplog):
    from zolva_base import storage

    def overflow():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA max_page_count = 1")  # It goes no lower than the file's size.
        Group.objects.create(name="x" * 20_000_000)

    for _ in range(3):
        with pytest.raises(OperationalError):
            await database.write(overflow)
    await database.read(storage.require_writable)
    assert caplog.messages == [
        "The database cannot be written. Its disk is full.",
        "The database can be written again.",
    ]


@on_sqlite
@pytest.mark.django_db(transaction=True)
async def test_a_full_disk_is_noticed_before_any_write_fails(tmp_path, monkeypatch):
    await database.read(lambda: publish(bank_files(), tmp_path, adapter=Model()))
    async with running(jobs=False) as client:
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=4096))
            full = await client.get("/readyz")
        freed = await client.get("/readyz")
    assert (full.status_code, full.json().get("failing"), freed.status_code) == (503, "storage", 200)
