"""The `knowledge.embeddings` setting, and what it lets leave for a provider."""

import sys

import pytest

from agents_app.engine.config import Workspace
from agents_app.engine.knowledge.embeddings import model_files
from tests.support.bank import write_files
from tests.support.embeddings import settings_text
from tests.support.knowledge import FEES, HelpDesk, knowledge_files, searches
from zolva.assembly import check

LOCAL = {"provider": "local", "name": "fictional/model"}
REMOTE = {"provider": "openai", "name": "m", "base_url": "http://127.0.0.1:9/v1"}


def problems_of(folder, setting):
    files = knowledge_files({"zolva.yaml": settings_text(setting)})
    workspace = Workspace.from_folder(write_files(folder, files))
    return " ".join(map(str, check(workspace, check_providers=False).problems.errors))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({**REMOTE, "provider": "opnai"}, "openai"),
        ({"provider": "local"}, "name"),
        ({**LOCAL, "base_url": "http://127.0.0.1:9"}, 'cannot have "base_url"'),
        ({**REMOTE, "pooling": "cls"}, 'cannot have "pooling"'),
        ({**REMOTE, "api_key": "sk-written-out"}, "ENV"),
        ({**REMOTE, "batch_size": 0}, "batch_size"),
        ({**REMOTE, "extra_body": {"encoding_format": "base64"}}, '"float"'),
    ],
)
def test_a_wrong_setting_is_an_error_at_its_line(tmp_path, setting, cause):
    problems = problems_of(tmp_path, setting)
    assert "zolva.yaml:2" in problems and cause in problems and "sk-written-out" not in problems


def test_checking_downloads_and_sends_nothing(tmp_path, service, monkeypatch):
    downloads = []
    monkeypatch.setattr(model_files, "download", downloads.append)
    assert [problems_of(tmp_path, setting) for setting in (LOCAL, service.setting())] == ["", ""]
    assert (downloads, service.requests) == ([], [])


def test_a_missing_extra_is_named_only_for_a_local_model(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'needs the extra "local"' in problems_of(tmp_path, LOCAL)
    assert problems_of(tmp_path, REMOTE) == ""


async def test_a_provider_gets_no_staff_article_and_no_card_number(service, tmp_path):
    files = {"zolva.yaml": service.settings_file()["zolva.yaml"] + "redaction: redaction.yaml\n"}
    script = [searches("wire fee for 4242 4242 4242 4242"), f"It is $25. [source: {FEES}]"]
    desk = HelpDesk(tmp_path, script, files={**files, "redaction.yaml": "builtin: [card]\n"})
    await desk.say()
    await desk.app.search_knowledge("support", "wires abroad with 4242424242424242")
    sent = " ".join(service.embedded)
    assert all(text in sent for text in ("wire is $25", "PLUM TREE", "wire fee for", "wires abroad with"))
    assert "4242" not in sent and "vault" not in sent.lower()
