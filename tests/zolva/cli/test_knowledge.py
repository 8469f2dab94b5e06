"""`zolva knowledge import` and `zolva knowledge search`."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from agents_app.releases import drafts, live
from agents_app.releases.models import Draft
from tests.support.bank import bank_files, write_files
from tests.support.changes import bank
from tests.support.cli import zolva
from tests.support.documents import SCAN, pdf
from tests.support.evals import echo
from tests.support.knowledge import ABROAD, FEES, MORTGAGES, WAIVERS, knowledge_files
from tests.support.server import publish

SOURCES = {
    "Wire Fees.md": "# Wire fees\n\nA wire costs $25.\n",
    "faq.csv": "Question;Answer\nLost card?;Freeze it.\n",
}


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    write_files(tmp_path / "bank", bank_files())
    write_files(tmp_path / "docs", SOURCES)
    monkeypatch.chdir(tmp_path)


def run_import(*options, into="bank/knowledge", source="docs"):
    return zolva("knowledge", "import", source, "--into", into, "--audience", "customers", *options)


def written(folder="bank/knowledge"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.md"))


@pytest.mark.parametrize("into", ["bank/knowledge", "bank", "bank/agents"])
def test_an_import_writes_articles_and_says_what_comes_next(into):
    result = run_import(into=into)
    assert (result.exit_code, written()) == (0, ["faq/lost-card.md", "wire-fees.md"])
    assert result.stdout.splitlines() == [
        "  new      bank/knowledge/faq/lost-card.md",
        "  new      bank/knowledge/wire-fees.md",
        "2 new, 0 changed, 0 unchanged, 0 refused.",
        "Next: no agent uses this folder, so add `knowledge: [knowledge/]` to an agent's file. "
        "Then `zolva config import bank` makes a change of them, for review.",
    ]


def test_importing_again_shows_only_what_differs():
    run_import("--agent", "support")
    assert run_import().stdout == "0 new, 0 changed, 2 unchanged, 0 refused.\n"
    Path("docs/Wire Fees.md").write_text("# Wire fees\n\nA wire costs $250.\n")
    assert run_import().stdout.splitlines()[:2] == [
        "  changed  bank/knowledge/wire-fees.md",
        "0 new, 1 changed, 1 unchanged, 0 refused.",
    ]
    (found,) = json.loads(zolva("knowledge", "search", "bank", "wire", "--agent", "support", "--json").stdout)
    assert (found["article"], found["title"], "$250" in found["text"]) == (FEES, "Wire fees", True)


def test_a_bad_file_is_named_and_fails_the_command_while_the_rest_are_imported():
    Path("docs/scan.pdf").write_bytes(pdf([SCAN]))
    result = run_import()
    assert (result.exit_code, len(written())) == (1, 2)
    assert result.stderr.startswith("Refused docs/scan.pdf: It is scanned")


def test_a_dry_run_writes_nothing_and_only_prune_removes():
    report = json.loads(run_import("--dry-run", "--json", "--agent", "support").stdout)
    assert ([each["title"] for each in report["new"]], written()) == (["Lost card?", "Wire fees"], [])
    assert "knowledge" not in Path("bank/agents/support.yaml").read_text()
    run_import()
    Path("docs/faq.csv").unlink()
    assert "  kept     bank/knowledge/faq/lost-card.md" in run_import().stdout
    assert len(written()) == 2
    run_import("--prune")
    assert written() == ["wire-fees.md"]


def test_converting_documents_where_they_lie_leaves_the_articles_there_alone():
    assert run_import("--prune", into="docs").exit_code == 0
    assert written("docs") == ["Wire Fees.md", "faq/lost-card.md"]


@pytest.mark.parametrize(
    ("source", "into", "options", "message"),
    [
        ("https://bank.example/fees", "out", [], "Nothing is fetched from a URL"),
        ("nowhere", "out", [], "no such file or folder"),
        ("docs", "docs/faq.csv", [], "is a file"),
        ("docs", "bank", ["--agent", "suport"], 'Did you mean "support"?'),
        ("docs", "out", ["--agent", "support"], "not inside a workspace"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(source, into, options, message):
    result = run_import(*options, source=source, into=into)
    assert (result.exit_code, message in result.stderr, written(), written("out")) == (1, True, [], [])


def test_the_audience_is_asked_for_on_a_terminal_and_has_no_default():
    command = ["knowledge", "import", "docs", "--into", "out"]
    result = zolva(*command)
    assert (result.exit_code, "--audience" in result.stderr, written("out")) == (2, True, [])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\neveryone\nStaff\n")
    subprocess.run([sys.executable, "-m", "zolva", *command], stdin=terminal, capture_output=True, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert "audience: staff" in Path("out/wire-fees.md").read_text()


def test_an_import_opens_a_change_on_the_server_once(db, tmp_path, settings, request):
    settings.ZOLVA_WORKSPACE = None
    publish(bank(), tmp_path / "live", adapter=echo())
    request.addfinalizer(live.forget)
    assert "Add --agent NAME" in run_import("--change", "new", into="knowledge").stderr
    options = ("--change", "new", "--agent", "support", "--json")
    assert json.loads(run_import(*options, "--dry-run", into="knowledge").stdout)["change"] is None
    numbers = [json.loads(run_import(*options, into="knowledge").stdout)["change"] for _ in range(2)]
    draft = Draft.objects.get()
    files = drafts.workspace(draft)
    assert (numbers, "$25" in files[FEES], drafts.problems_in(files).errors) == ([draft.pk] * 2, True, [])
    assert "2 unchanged" in run_import("--change", draft.pk, into="knowledge").stdout
    assert "no open change 999" in run_import("--change", 999, into="knowledge").stderr


def found(*arguments):
    return {each["article"] for each in json.loads(zolva("knowledge", "search", *arguments, "--json").stdout)}


def test_a_search_finds_what_a_model_could_be_given():
    write_files(Path("help"), knowledge_files())
    assert found("help", "wire") == {FEES, ABROAD, WAIVERS}
    assert len(found("help", "wire", "--top", 1)) == 1
    assert (found("help", "mortgage"), found("help", "mortgage", "--agent", "support")) == (
        {MORTGAGES},
        set(),
    )
    assert (found("help", "vault"), found("help", "switchers")) == (set(), set())
    assert zolva("knowledge", "search", "help", "vault").stdout == "Nothing relevant was found.\n"
    assert "has no articles" in zolva("knowledge", "search", "bank", "wire").stderr


def test_a_search_needs_no_key_no_django_and_none_of_the_workspaces_python():
    files = knowledge_files(
        {"tools.py": "raise SystemExit('imported')"}, model="{ provider: openai, name: m }"
    )
    write_files(Path("help"), files)
    program = (
        "import sys; from zolva.cli import build_app; "
        "build_app()(['knowledge', 'search', 'help', 'mortgage'], standalone_mode=False); "
        "print([name for name in ('django', 'pdfminer', 'bs4') if name in sys.modules])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], env={}, text=True)
    assert printed.startswith(f"1. Mortgages ({MORTGAGES})")
    assert printed.endswith("[]\n")
