"""Who may change the embeddings, and how a release that has them goes live."""

import threading

import pytest

from agents_app.engine.config import Workspace
from agents_app.releases import descriptions, drafts, live, services
from agents_app.releases.errors import NeedsAdmin
from agents_app.releases.safety_changes import find_safety_changes
from agents_app.releases.selectors import live_files
from tests.support.bank import write_files
from tests.support.changes import Window, bank, draft_of, editor_url, ship, text_of
from tests.support.embeddings import cache, service, settings_text  # noqa: F401
from tests.support.knowledge import FEES, knowledge_files
from tests.support.server import publish, until

pytestmark = pytest.mark.usefixtures("first", "gate")

LOCAL = {"provider": "local", "name": "fictional/model"}
REMOTE = {"provider": "openai", "name": "m", "base_url": "http://127.0.0.1:9/v1"}


def settings_with(embeddings):
    return {"zolva.yaml": settings_text(embeddings) if embeddings else "languages: [en]\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, LOCAL),
        (None, {"provider": "openai", "name": "m"}),
        (LOCAL, None),
        (LOCAL, {**LOCAL, "name": "/srv/another"}),
        (LOCAL, {**LOCAL, "query_prefix": "query: "}),
        (REMOTE, {**REMOTE, "name": "another"}),
        (REMOTE, {**REMOTE, "base_url": None}),
    ],
)
def test_only_an_admin_adds_changes_or_removes_the_setting(tmp_path, before, after):
    publish(bank(**settings_with(before)), tmp_path / "bank")
    with pytest.raises(NeedsAdmin, match=r"knowledge\.embeddings"):
        draft_of(settings_with(after))
    assert text_of(draft_of(settings_with(after), may_connect=True), "zolva.yaml")


def test_a_compliance_officers_settings_form_keeps_it(tmp_path, client_as):
    publish(bank(**settings_with(REMOTE)), tmp_path / "bank")
    draft = draft_of()
    Window(client_as("compliance"), editor_url(draft, "zolva.yaml")).submit(identity_attempts="2")
    assert text_of(draft, "zolva.yaml") == f"{settings_text(REMOTE)}identity:\n  attempts: 2\n"


@pytest.mark.parametrize(
    ("before", "after", "sentence", "warns"),
    [
        (None, LOCAL, "name: set to “fictional/model”.", False),
        (LOCAL, None, "name: no longer set. It was “fictional/model”.", False),
        (LOCAL, REMOTE, "address: set to “http://127.0.0.1:9/v1”.", True),
        (REMOTE, {**REMOTE, "name": "n"}, "name: now “n”. It was “m”.", False),
    ],
)
def test_review_describes_it_and_warns_when_text_goes_somewhere_new(before, after, sentence, warns):
    old, new = (Workspace({**live_files()[1], **settings_with(each)}) for each in (before, after))
    (change,) = descriptions.between(old, new)
    assert f"Search by meaning (embeddings), {sentence}" in change.sentences
    assert (
        any("go to a new embeddings service" in each.text for each in find_safety_changes(old, new)) == warns
    )


def test_a_change_is_embedded_once_and_is_ready_when_it_goes_live(service, tmp_path):  # noqa: F811
    files = knowledge_files(service.settings_file())
    publish(files, tmp_path / "bank")
    assert live.runtime().knowledge.vectors.fault == ""
    service.embedded.clear()
    changes = {FEES: files[FEES].replace("$25", "$250")}
    drafts.runtime(draft_of(changes))
    ship(changes)
    knowledge = live.runtime(newest=True).knowledge
    until(lambda: not knowledge.vectors.fault)
    assert "$250" in knowledge.articles[FEES].text
    assert ["$250" in text for text in service.embedded] == [True]


def test_a_replica_that_lacks_the_vectors_switches_at_once_and_fills_in(service, tmp_path, monkeypatch):  # noqa: F811
    live.runtime()
    with monkeypatch.context() as another_replica:
        another_replica.setattr(live, "assemble", lambda workspace: None)
        files = knowledge_files(service.settings_file(timeout=3600))
        workspace = Workspace.from_folder(write_files(tmp_path / "next", files))
        services.publish(workspace=workspace, after=1, how="pipeline", actor="system")
    may_answer = threading.Event()
    service.tamper = lambda items: may_answer.wait(60) and items
    monkeypatch.setattr(live, "EMBEDDING_SECONDS", 0.01)
    vectors = live.runtime(newest=True).knowledge.vectors
    assert "still being embedded" in vectors.fault
    may_answer.set()
    until(lambda: not vectors.fault)
