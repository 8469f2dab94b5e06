"""A kind of file is one module and one line. Everything else follows from the list."""

import io
import json
import zipfile

import pytest
from django.urls import reverse

from agents_app.engine.config import ConfigError, Problems, Workspace
from agents_app.engine.file_kinds import FileKind, RootFileKind
from agents_app.releases import drafts, hooks, import_export, live, review, selectors
from agents_app.releases.errors import NeedsAdmin
from tests.support.bank import write_files
from tests.support.changes import (
    AGENT,
    ANN,
    Window,
    bank,
    draft_of,
    editor_url,
    live_text,
    ship,
    text_of,
    use_checks,
)
from tests.support.cli import zolva
from tests.support.evals import echo
from tests.support.server import publish
from tests.zolva.toy_kind import NOTICES, Notices
from zolva import AgentApp, file_kinds
from zolva.assembly import check
from zolva.bridge import LLMResponse, ToolCall, register_adapter
from zolva.bridge.fake import FakeAdapter

FILE = "notices.yaml"
USE = {"zolva.yaml": "use: [notices]\n"}
TEXT = "# Kept by Ann.\nbanner: Branches are shut.\nstop_words: [lawyer, police]\n"
FEED = "feed: https://status.bank.example/\n"


@pytest.fixture(autouse=True)
def _model():
    register_adapter("scripted", echo)


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr(file_kinds, "FILE_KINDS", [NOTICES, *file_kinds.FILE_KINDS])


@pytest.fixture
def passing_gate(monkeypatch):
    gate = hooks.ReleaseCheck("Gate", lambda draft: hooks.CheckOutcome("passed", ""))
    use_checks(monkeypatch, gate=gate)


@pytest.fixture
def server(db, toy, passing_gate, settings):
    """`publish` sets the workspace's folder, which the settings fixture puts back."""
    settings.ZOLVA_WORKSPACE = None
    yield
    live.forget()


@pytest.fixture
def first(server, tmp_path):
    return publish(bank(**USE, **{FILE: TEXT}), tmp_path / "bank")


def checked(folder, files):
    problems = Problems()
    return check(Workspace.from_folder(write_files(folder, bank(**files)), problems), problems)


def test_it_is_validated_at_its_line(toy, tmp_path):
    assert checked(tmp_path / "good", {**USE, FILE: TEXT}).problems.errors == []
    [error] = checked(tmp_path / "bad", {**USE, FILE: TEXT + "baner: x\n"}).problems.errors
    assert (error.file, error.line) == (FILE, 4)
    assert 'Did you mean "banner"' in error.message


def test_it_gets_a_json_schema(toy, tmp_path):
    zolva("schema", tmp_path)
    schema = json.loads((tmp_path / "notices.schema.json").read_text())
    assert list(schema["properties"]) == ["banner", "stop_words", "feed"]


async def test_what_it_builds_is_on_the_runtime_with_its_tool_and_its_hook(toy, tmp_path):
    files = bank(**USE, **{FILE: TEXT})
    files[AGENT] = files[AGENT].replace("tools: [", "tools: [read_banner, ")
    call = LLMResponse(tool_calls=[ToolCall(id="1", name="read_banner", args={})])
    model = FakeAdapter([call, LLMResponse(text="They are shut.")])
    app = AgentApp.from_config(write_files(tmp_path, files), adapter=model)
    assert app.runtime.get(NOTICES) == Notices(banner="Branches are shut.", stop_words=["lawyer", "police"])
    assert await app.run("support", "s1", "Are you open?", customer_ref="c1") == "They are shut."
    [result] = [message for message in await app.history("s1") if message.role == "tool"]
    assert "Branches are shut." in result.content
    assert (await app.respond("support", "s2", "I have a lawyer", customer_ref="c1")).status == "escalated"


def test_it_gets_a_form_that_keeps_the_files_comments(first, client_as):
    draft = draft_of({})
    window = Window(client_as("compliance"), editor_url(draft, FILE))
    assert "Words for staff" in window.page.text
    assert "Must be a URL" in window.submit(feed="nowhere").text
    window.submit(feed="", stop_words="lawyer\npolice\ncourt")
    assert text_of(draft, FILE) == TEXT.replace("police", "police, court")


def test_the_console_adds_it_and_lists_it_in_the_settings(server, client_as, tmp_path):
    publish(bank(**{"zolva.yaml": "# Ours.\nscorecard: { recontact_days: 7 }\n"}), tmp_path)
    draft, client = draft_of({}), client_as("compliance")
    url = reverse("changes:add", args=[draft.pk])
    assert client.post(url, {"kind": "notices"}).url.endswith(FILE)
    assert text_of(draft, "zolva.yaml").startswith("# Ours.\n")
    assert drafts.runtime(draft).get(NOTICES) == Notices()
    assert 'value="notices"' not in client.get(url).text


def test_only_an_admin_gives_it_an_address(first):
    with pytest.raises(NeedsAdmin, match="feed"):
        draft_of({FILE: TEXT + FEED})
    assert draft_of({FILE: TEXT + FEED}, may_connect=True)
    assert draft_of({FILE: TEXT.replace("shut", "open")})


def test_review_puts_a_change_to_it_in_sentences(first, client_as):
    draft = draft_of({FILE: TEXT.replace("shut", "open").replace("police", "court")})
    page = client_as("compliance").get(draft.get_absolute_url())
    [change] = page.context["changes"]
    assert (change.file.title, change.is_fully_described) == ("Notices", True)
    assert change.sentences == [
        "Banner: now “Branches are open.”. It was “Branches are shut.”.",
        "Words for staff: adds “court”.",
        "Words for staff: removes “police”.",
    ]
    assert "“police” no longer goes to staff." in page.text


def test_it_is_exported_and_rolled_back(first, tmp_path):
    second = ship({FILE: TEXT.replace("shut", "open")})
    assert live.runtime(newest=True).get(NOTICES).banner == "Branches are open."
    packed = zipfile.ZipFile(io.BytesIO(import_export.export_zip(release=second.release, actor=ANN)))
    assert "open" in packed.read(FILE).decode()
    import_export.export_folder(release=second.release, folder=tmp_path / "out", actor=ANN)
    assert Workspace.from_folder(tmp_path / "out").release == second.release_id
    review.roll_back(to=first, after=second.number, reason="Still shut", actor=ANN)
    assert live_text(FILE) == TEXT
    assert live.runtime(newest=True).get(NOTICES).banner == "Branches are shut."


def test_a_folder_keeps_its_hash_until_it_lists_the_new_kind(monkeypatch, tmp_path):
    before = checked(tmp_path, {FILE: "not: [valid"})
    monkeypatch.setattr(file_kinds, "FILE_KINDS", [NOTICES, *file_kinds.FILE_KINDS])
    after = checked(tmp_path, {FILE: "not: [valid"})
    assert (after.workspace.release, after.problems.errors) == (before.workspace.release, [])
    assert f'{FILE}: Zolva reads this only if zolva.yaml lists it, as in "use: [notices]".' in map(
        str, after.problems.warnings
    )


def test_an_agent_that_has_the_new_kinds_file_name_stays_an_agent(toy):
    agent = "name: notices\ninstructions: a.md\nmodel: { provider: openai, name: m }\n"
    loaded = check(Workspace({FILE: agent, "a.md": "Help.\n"}))
    assert (list(loaded.config.agents), loaded.problems.errors, loaded.problems.warnings) == (
        ["notices"],
        [],
        [],
    )
    assert loaded.get(NOTICES).path == ""


def test_a_stored_file_with_its_name_is_not_read_until_an_admin_lists_it(server, tmp_path):
    publish(bank(), tmp_path)
    ship({FILE: TEXT + FEED}, may_connect=True)
    assert live.runtime(newest=True).get(NOTICES) is None
    with pytest.raises(NeedsAdmin, match="feed"):
        draft_of(USE)
    ship(USE, may_connect=True)
    assert live.runtime(newest=True).get(NOTICES).feed == "https://status.bank.example/"
    assert selectors.live_publication().number == 3


def test_use_names_only_optional_kinds(toy, tmp_path):
    with pytest.raises(
        ConfigError, match=r'no optional kind of file named "notice"\. Did you mean "notices"'
    ):
        checked(tmp_path, {"zolva.yaml": "use: [notice]\n"}).problems.raise_if_any()


def test_a_kind_that_leaves_a_method_out_cannot_be_made():
    class Forgetful(RootFileKind):
        def build(self, spec, builder):
            return None

    with pytest.raises(TypeError, match="safety_changes"):
        Forgetful("forgetful", "Forgetful", Notices)
    required = {"claims", "load", "json_schema", "connections", "safety_changes", "describe", "build"}
    assert FileKind.__abstractmethods__ == required


def test_the_kinds_have_distinct_names_and_only_those_of_the_first_release_are_always_read():
    names = [kind.name for kind in file_kinds.FILE_KINDS]
    assert len(set(names)) == len(names)
    always_read = {kind.name: kind.layout for kind in file_kinds.FILE_KINDS if not kind.layout.opt_in}
    # An agent opts in to a procedure or an article by listing it, so no file is taken for its place alone.
    for listed in map(always_read.pop, ("procedure", "article")):
        assert (listed.folders, listed.root_file) == ((), "")
    assert always_read.keys() == {
        *(
            "instructions",
            "agent",
            "policy",
            "redaction",
            "cohort",
            "synthetic",
            "persona",
            "channels",
            "zolva",
        )
    }
