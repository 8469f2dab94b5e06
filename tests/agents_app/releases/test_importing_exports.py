"""`zolva config import` on what the console exports: a zip, with no Python in it."""

import zipfile

import pytest

from agents_app.releases.models import Draft
from tests.support.changes import LINES, MD, ship, text_of
from tests.support.cli import zolva

pytestmark = pytest.mark.usefixtures("first", "gate")


@pytest.fixture
def exported(client_as, tmp_path, settings):
    """The console's zip of release 1, which release 2 has replaced."""
    settings.ZOLVA_WORKSPACE = tmp_path / "bank"
    ship()
    path = tmp_path / "release-1.zip"
    path.write_bytes(client_as("compliance").get("/changes/releases/1/export/").content)
    return path


def rezipped(source, folder="", more=None):
    target = source.with_name("Again.ZIP")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(folder + name, old.read(name))
        for name, content in (more or {}).items():
            new.writestr(name, content)
    return target


def test_the_consoles_zip_becomes_a_draft_with_exactly_its_files(exported, first):
    assert zolva("config", "status", exported).stdout.endswith(f"differs from it:\n  edited  {MD}\n")
    assert zolva("config", "import", exported).exit_code == 0
    draft = Draft.objects.get(state="open")
    assert (draft.release_id, text_of(draft), draft.title) == (
        first.release_id,
        LINES,
        "Import of release-1.zip",
    )


def test_a_zip_made_again_from_the_unpacked_folder_gives_the_same_release(exported, first):
    litter = {
        "release-1/": "",
        "release-1/.DS_Store": "x",
        "release-1/tools.py": "raise SystemExit",
        "release-1/compose.yaml": "password: x",
        "__MACOSX/release-1/agents/._support.yaml": b"\0\5",
    }
    assert zolva("config", "import", rezipped(exported, "release-1/", litter)).exit_code == 0
    assert Draft.objects.get(state="open").release_id == first.release_id


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"../up.yaml": "a: 1"}, "must stay inside the workspace"),
        ({"/top.yaml": "a: 1"}, "must stay inside the workspace"),
        ({"agents/big.md": "x" * 3_000_000}, "larger than 1 MB"),
        ({"agents/old.md": "é".encode("latin-1")}, "agents/old.md:1: Not UTF-8"),
        ({"agents/support.md/inner.md": "x"}, "cannot be unpacked"),
        ({"agents/Support.md": "x"}, "twice"),
    ],
    ids=["up", "absolute", "large", "encoding", "file as folder", "twice"],
)
def test_a_zip_that_no_release_could_hold_is_refused_with_the_cause(exported, more, said):
    result = zolva("config", "import", rezipped(exported, more=more))
    assert (result.exit_code, said in result.output) == (1, True), result.output
    assert not Draft.objects.filter(state="open").exists()


def test_a_download_that_was_cut_short_is_refused_with_the_cause(exported):
    exported.write_bytes(exported.read_bytes()[:200])
    result = zolva("config", "import", exported)
    assert (result.exit_code, "not a zip file" in result.output) == (1, True)


@pytest.mark.parametrize("as_folder", [False, True])
def test_files_that_need_python_which_is_nowhere_name_the_variable_to_set(exported, settings, as_folder):
    source = rezipped(exported, more={"zolva.yaml": "plugins: [the_banks_own]\n"})
    if as_folder:
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := source.with_suffix(""))
    settings.ZOLVA_WORKSPACE = None
    result = zolva("config", "import", source)
    assert (result.exit_code, "Set ZOLVA_WORKSPACE" in result.output) == (1, True)
    assert ("the_banks_own" in result.output, "ModuleNotFoundError" in result.output) == (True, False)


def test_tools_that_are_nowhere_name_the_variable_too(exported, settings):
    settings.ZOLVA_WORKSPACE = None
    result = zolva("config", "import", exported)
    assert ("get_dues" in result.output, "Set ZOLVA_WORKSPACE" in result.output) == (True, True)


def test_exporting_to_the_current_folder_names_it_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "bank")
    assert zolva("config", "export", ".").stdout.rstrip().endswith(f" to {tmp_path / 'bank'}")


def test_a_plugin_that_the_variables_folder_lacks_names_that_folder(exported, tmp_path):
    result = zolva("config", "import", rezipped(exported, more={"zolva.yaml": "plugins: [the_banks_own]\n"}))
    assert (result.exit_code, f"ZOLVA_WORKSPACE is {tmp_path / 'bank'}" in result.output) == (1, True)
