import pytest

from audit_app.engine.checkpoints import SigningKey
from audit_app.engine.log import AuditLog
from audit_app.engine.sinks import FolderSink
from audit_app.engine.sqlite import SqliteAuditStore
from audit_app.engine.stores import InMemoryAuditStore


@pytest.fixture
def site(transactional_db, settings, tmp_path):
    """The server's database, with a signing key and checkpoints of this test's own."""
    from django.db import connection

    from audit_app.stores import set_guards

    settings.ZOLVA_DATA_DIR = tmp_path / "data"
    settings.ZOLVA_DATA_DIR.mkdir()
    yield settings.ZOLVA_DATA_DIR
    set_guards(connection, on=True)


@pytest.fixture(params=["memory", "file", pytest.param("orm", marks=pytest.mark.django_db(transaction=True))])
def store(request, tmp_path):
    """Every store. `orm` is on SQLite, or on PostgreSQL when DATABASE_URL says so."""
    if request.param == "memory":
        yield InMemoryAuditStore()
    elif request.param == "file":
        yield (opened := SqliteAuditStore(tmp_path / "audit.db"))
        opened.close()
    else:
        from audit_app.stores import OrmAuditStore

        request.getfixturevalue("site")
        yield OrmAuditStore()


@pytest.fixture
def signed_log(store, tmp_path):
    return AuditLog(store, sink=FolderSink(tmp_path / "notes"), key=SigningKey.generate("bank.example/audit"))


@pytest.fixture
def data_key(monkeypatch):
    """Call it with the keys to use from now on, newest first."""
    return lambda *keys: monkeypatch.setenv("ZOLVA_DATA_KEY", ",".join(key * 16 for key in keys))


@pytest.fixture
def live_bank(site, tmp_path, api_key):
    """Call it to make the test bank live, with more files. It gives the model, with an API `key`."""
    from agents_app.releases import live
    from tests.support.bank import bank_files
    from tests.support.desk import Model
    from tests.support.server import publish

    model = Model()
    model.key = api_key("chat", "desk", "privacy")

    def make(**more):
        publish(bank_files(**more), tmp_path / "bank", adapter=model)
        return model

    yield make
    live.forget()
