"""`zolva config`, the zip, and erasure's effect on stored files."""

import io
import json
import shutil
import subprocess
import zipfile

import pytest

from agents_app.engine.config import Workspace
from agents_app.releases import drafts, live, playground, privacy, review, selectors
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Blob, Draft, PlaygroundChat, Publication
from audit_app.registry import DataSubject
from tests.support.accounts import audited
from tests.support.changes import (
    ANN,
    BOB,
    CASES,
    COHORT,
    LINES,
    MD,
    POLICY,
    draft_of,
    editor_url,
    live_text,
    ship,
    text_of,
)
from tests.support.cli import zolva
from tests.support.evals import MOCKBANK
from tests.support.server import ZOLVA


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_import_then_export_reproduces_the_mock_bank_byte_for_byte_and_it_validates(db, tmp_path, settings):
    settings.ZOLVA_WORKSPACE = None
    out = tmp_path / "out"
    assert "Release 1 is live" in zolva("config", "import", MOCKBANK, "--publish").output
    assert zolva("config", "export", out).exit_code == 0
    config = {
        path: data
        for path, data in contents(MOCKBANK).items()
        if path.endswith((".yaml", ".md")) and path != "README.md"
    }
    assert contents(out) == config
    assert Workspace.from_folder(out).release == selectors.live_publication().release_id
    validated = subprocess.run([*ZOLVA, "validate", str(out)], capture_output=True, text=True, cwd=tmp_path)
    assert (validated.returncode, validated.stdout.splitlines()[0]) == (0, "OK: 6 agent(s) valid")
    assert "mockbank_stand_in is not installed" in validated.stderr


def test_a_missing_plugin_still_fails_validation_beside_code_and_always_fails_an_import(first, tmp_path):
    folder = tmp_path / "bank"
    (folder / "zolva.yaml").write_text("plugins: [no_such_plugin]\n")
    assert zolva("validate", folder).exit_code == 1
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("*.py"))
    assert "no_such_plugin could not be imported" in zolva("config", "import", bare).output


def test_import_makes_one_draft_and_publish_goes_live_as_the_pipeline(first, tmp_path):
    folder = tmp_path / "bank"
    assert "Nothing to import" in zolva("config", "import", folder).output
    (folder / MD).write_bytes(b"\xef\xbb\xbfFrom git.\r\n")
    (folder / POLICY).write_text("post: []\n")
    reports = [json.loads(zolva("config", "import", folder, "--json").stdout) for _ in range(2)]
    draft = Draft.objects.get()
    assert [(report["outcome"], report["change"]) for report in reports] == [("draft", draft.pk)] * 2
    assert (text_of(draft), live_text()) == ("From git.\n", LINES)

    assert zolva("config", "import", folder, "--publish", "--after", "7").exit_code == 1
    published = zolva("config", "import", folder, "--publish", "--after", "1", "--title", "abc123")
    assert "Loosens safety" in published.output
    row = audited("release_published")[-1]
    assert (row.labels["how"], row.data["note"], row.actor[:4]) == ("pipeline", "abc123", "cli:")
    assert live_text() == "From git.\n"


def test_an_imported_draft_needs_two_people_in_the_console(first, gate, client_as):
    draft = draft_of(actor="cli:root")
    ann, url = client_as("compliance", "ann"), draft.get_absolute_url()
    assert "Approve and publish" not in ann.get(url).text
    statuses = [ann.post(url, {"do": do, "seen": 1}).status_code for do in ("approve", "submit", "approve")]
    assert statuses == [409, 302, 409]
    with pytest.raises(ChangeRefused, match="You are an author"):
        review.approve(draft=draft, actor="user:root", accept_loosening=False)
    assert [selectors.awaiting(name).count() for name in (ANN, "user:root", BOB)] == [0, 0, 1]
    review.approve(draft=draft, actor=BOB, accept_loosening=False)
    assert review.publish_draft(draft=draft, actor=BOB).evidence["authors"] == ["cli:root", ANN]


def test_import_warns_when_a_stale_checkout_undoes_work_done_in_the_console(first, gate, tmp_path):
    ship({MD: "Be kind.\n"})
    ship({POLICY: "post: []\n"})
    (tmp_path / "bank" / POLICY).write_text("post: []\n")
    warned = zolva("config", "import", tmp_path / "bank").stderr
    assert warned.splitlines() == [f"This undoes what release 2, made in the console, did to {MD}."]


@pytest.mark.parametrize("options", [[], ["--publish"]])
def test_invalid_files_are_not_imported(first, tmp_path, options):
    (tmp_path / "bank" / POLICY).write_text("post:\n  - nevr: [x]\n")
    result = zolva("config", "import", tmp_path / "bank", *options)
    assert (result.exit_code, f"{POLICY}:2" in result.output) == (1, True)
    assert (Draft.objects.count(), Publication.objects.count()) == (0, 1)


def test_status_names_what_differs_and_export_mends_it_only_when_forced(first, gate, tmp_path):
    folder = tmp_path / "bank"
    assert zolva("config", "status", folder).exit_code == 0
    ship({MD: "Be kind.\n", COHORT: None})
    status = zolva("config", "status", folder, "--json")
    assert (status.exit_code, json.loads(status.stdout)["files"]) == (1, {MD: "edited", COHORT: "added"})

    before = contents(folder)
    refused = zolva("config", "export", folder)
    assert (refused.exit_code, COHORT in refused.output, contents(folder)) == (1, True, before)
    assert zolva("config", "export", folder, "--force").exit_code == 0
    assert zolva("config", "status", folder).exit_code == 0
    assert set(before) - set(contents(folder)) == {COHORT}


def test_export_writes_through_no_link_that_leaves_the_folder(first, tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    out.mkdir(), elsewhere.mkdir()
    (out / "policies").symlink_to(elsewhere)
    assert (zolva("config", "export", out, "--force").exit_code, contents(elsewhere)) == (1, {})


def test_commands_explain_a_missing_release(db, tmp_path):
    for words in (["status"], ["export", tmp_path / "out"]):
        result = zolva("config", *words)
        assert (result.exit_code, "No release is live" in result.output) == (1, True)


def test_any_release_exports_as_the_same_zip_from_the_console_and_the_command(
    first, gate, client_as, tmp_path
):
    ship()
    download = client_as("auditor").get("/changes/releases/1/export/").content
    assert zolva("config", "export", tmp_path / "r.zip", "--release", "1").exit_code == 0
    assert (tmp_path / "r.zip").read_bytes() == download
    zipfile.ZipFile(io.BytesIO(download)).extractall(tmp_path / "unzipped")
    assert Workspace.from_folder(tmp_path / "unzipped").release == first.release_id
    assert [row.release for row in audited("config_exported")] == [first.release_id] * 2
    assert "no release 9" in zolva("config", "export", tmp_path / "x", "--release", "9").output


def test_erasure_takes_a_case_out_of_every_release_and_draft_and_all_keep_their_names(first, gate):
    quoted = '  - { input: "I am Asha", expect: said, source: "41" }\n'
    other = '  - { input: "I am Ravi", expect: said, source: 42 }\n'
    alone = CASES.replace("cohort: c", "cohort: d").rpartition("  - ")[0] + quoted
    publication = ship({COHORT: CASES + quoted + other, "evals/d.yaml": alone})
    draft = draft_of({COHORT: f"# Edited.\n{live_text(COHORT)}"})

    assert [privacy.erase_cases(sources=["41"]) for _ in range(2)] == [3, 0]
    assert [blob.hash for blob in Blob.objects.all() if "Asha" in blob.text] == []
    assert (live_text(COHORT), live_text("evals/d.yaml")) == (CASES + other, "")
    assert text_of(draft, COHORT) == f"# Edited.\n{CASES}{other}"
    live.forget()
    assert live.runtime(newest=True).release == publication.release_id
    assert selectors.erased_paths(publication.release) == [COHORT, "evals/d.yaml"]


def test_neither_an_open_editor_nor_a_checkout_puts_an_erased_case_back(first, gate, tmp_path, client_as):
    text = CASES + '  - { input: "I am Asha", expect: said, source: "f41" }\n'
    ship({COHORT: text})
    draft = draft_of()
    privacy.erase_cases(sources=["f41"])
    form = {
        "_do": "text",
        "text": f"{text}# Mine.\n",
        "seen": drafts.version(drafts.workspace(draft), COHORT),
    }
    refused = client_as("compliance").post(editor_url(draft, COHORT), form)
    assert (refused.status_code, "was erased" in refused.text) == (422, True)
    (tmp_path / "bank" / COHORT).write_text(form["text"])
    for options in ([], ["--publish"]):
        result = zolva("config", "import", tmp_path / "bank", *options)
        assert (result.exit_code, f"{COHORT}:8: The test whose source is f41" in result.output) == (1, True)
    assert "Asha" not in str(list(Blob.objects.values()))


def test_erasure_deletes_the_playground_chats_held_in_the_customers_name(first):
    for owner, customer in ((ANN, "c1"), ("user:bob", "c2")):
        playground.start(owner=owner, draft=None, agent="support", customer_ref=customer)
    assert privacy.erase(DataSubject("c1", (), "system")) == 1
    assert [chat.data["customer_ref"] for chat in PlaygroundChat.objects.all()] == ["c2"]
