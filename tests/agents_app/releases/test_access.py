"""Editing grants no access."""

import sys

import pytest

from agents_app.engine.config import ConfigError
from agents_app.releases import drafts, review, selectors
from agents_app.releases.errors import NeedsAdmin
from tests.support.changes import AGENT, ANN, MD, POLICY, bank, draft_of, editor_url, live_text, ship, text_of
from tests.support.server import publish

pytestmark = pytest.mark.usefixtures("first", "gate")

PLAIN = "{ provider: scripted, name: m }"
GATEWAY = '{ provider: openai, name: m, base_url: "http://127.0.0.1:9/v1", api_key: "${ENV:TEST_KEY}" }'
HOOK = "handover:\n  backends:\n    - { type: webhook, url: 'http://127.0.0.1:9/t' }\n"


def agent_with(model):
    return {AGENT: bank()[AGENT].replace(PLAIN, model)}


@pytest.fixture
def gateway(monkeypatch, tmp_path):
    monkeypatch.setenv("TEST_KEY", "k")
    monkeypatch.setenv("ZOLVA_HANDOVER_SECRET", "s" * 32)
    files = bank(**agent_with(GATEWAY), **{"zolva.yaml": f"plugins: [json, csv]\n{HOOK}"})
    return publish(files, tmp_path / "bank")


@pytest.mark.parametrize(
    "changes",
    [
        agent_with(GATEWAY),
        agent_with("{ provider: openai, name: m }"),
        agent_with('{ provider: scripted, name: "${ENV:TEST_KEY}" }'),
        agent_with('{ provider: scripted, name: "\\x24{ENV:TEST_KEY}" }'),
        agent_with("{ provider: scripted, name: m, headers: { X-A: b } }"),
        agent_with("{ provider: scripted, name: m, extra_body: { a: b } }"),
        {"agents/new.yaml": f"name: new\ninstructions: support.md\nmodel: {GATEWAY}\n"},
        {POLICY: f"judge: {GATEWAY}\n"},
        {"zolva.yaml": "plugins: [json]\n"},
        {"zolva.json": '{"plugins": ["json"]}'},
        {"zolva.yaml": HOOK},
        {"channels.yaml": "channels:\n  a: { adapter: webhook, url: 'http://127.0.0.1:9/' }\n"},
    ],
)
def test_only_an_admin_adds_a_connection(changes):
    with pytest.raises(NeedsAdmin, match="Only an admin"):
        draft_of(changes)
    draft = draft_of()
    with pytest.raises(NeedsAdmin):
        drafts.save_files(draft=draft, changes=changes, actor=ANN)
    assert drafts.save_files(draft=draft, changes=changes, actor=ANN, may_connect=True).revision == 2


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (AGENT, ":9/v1", ":8/v1"),
        (AGENT, "TEST_KEY", "OTHER_KEY"),
        (AGENT, "openai", "anthropic"),
        (AGENT, ' base_url: "http://127.0.0.1:9/v1",', ""),
        (AGENT, GATEWAY, PLAIN),
        ("agents/hardship.yaml", PLAIN, GATEWAY),
        ("zolva.yaml", "json, csv", "json"),
        ("zolva.yaml", HOOK, ""),
    ],
)
def test_only_an_admin_changes_or_removes_one(gateway, path, old, new):
    changes = {path: live_text(path).replace(old, new)}
    with pytest.raises(NeedsAdmin):
        draft_of(changes)
    assert "connects to" in " ".join(
        e.text for e in review.ReviewStatus(draft_of(changes, may_connect=True)).safety_changes
    )


def test_what_lies_beside_a_connection_is_anyones_to_edit(gateway):
    changes = {
        AGENT: "# Moved down.\n" + live_text(AGENT).replace("name: m,", "name: bigger,"),
        "zolva.yaml": live_text("zolva.yaml").replace("json, csv", "csv, json"),
        "agents/new.yaml": f"name: new\ninstructions: support.md\nmodel: {GATEWAY}\n",
        MD: "Send them to https://bank.example/help, and never say ${ENV:TEST_KEY}.\n",
    }
    assert review.ReviewStatus(draft_of(changes)).paths == sorted(changes)


def test_an_admins_edit_stays_when_others_go_on_editing_and_licenses_nothing_more(gateway):
    settings = live_text("zolva.yaml")
    draft = draft_of({"zolva.yaml": settings.replace("csv", "csv, math")}, may_connect=True)
    draft = drafts.save_files(draft=draft, changes={MD: "More.\n"}, actor=ANN)
    assert "math" in text_of(draft, "zolva.yaml")
    for plugins in ("math", "csv, math, time"):
        with pytest.raises(NeedsAdmin):
            drafts.save_files(
                draft=draft, changes={"zolva.yaml": settings.replace("csv", plugins)}, actor=ANN
            )


@pytest.mark.parametrize(("role", "said"), [("compliance", "Only an admin"), ("admin", "when you save")])
def test_typing_a_plugins_name_imports_nothing(client_as, tmp_path, role, said):
    (tmp_path / "bank" / "half_typed.py").write_text("")
    url = editor_url(draft_of({"zolva.yaml": "# Settings.\n"}), "zolva.yaml", "check")
    assert said in client_as(role).post(url, {"text": "plugins: [half_typed]\n"}).text
    assert "half_typed" not in sys.modules


@pytest.mark.parametrize(("role", "status"), [("compliance", 422), ("admin", 302)])
def test_the_editor_saves_a_url_for_an_admin_and_gives_anyone_else_their_text_back(client_as, role, status):
    draft, client, text = draft_of(), client_as(role), agent_with(GATEWAY)[AGENT]
    seen = client.get(editor_url(draft, AGENT)).context["seen"]
    answer = client.post(editor_url(draft, AGENT), {"_do": "text", "seen": seen, "text": text})
    assert (answer.status_code, text_of(draft, AGENT) == text) == (status, role == "admin")
    if role != "admin":
        assert (answer.context["text"], answer.context["errors"][0].line) == (text, 3)


@pytest.mark.parametrize(
    "path", ["../x.yaml", "/etc/x.yaml", "agents/../../x.md", "tools.py", ".env.yaml", "a\\b.md"]
)
def test_a_path_cannot_leave_the_workspace_or_be_code(client_as, path):
    with pytest.raises(ConfigError):
        draft_of({path: "a: b\n"}, may_connect=True)
    assert (
        client_as("admin").post(editor_url(draft_of(), path), {"_do": "text", "text": "a: b"}).status_code
        == 404
    )


def test_a_reference_cannot_leave_the_workspace():
    draft = draft_of({AGENT: live_text(AGENT).replace("support.md", "../../secret.md")})
    assert "stay inside the workspace" in review.ReviewStatus(draft).blocker


def test_a_withdrawn_connection_comes_back_by_no_old_draft_and_no_rollback_but_an_admins(gateway):
    old = draft_of({AGENT: live_text(AGENT).replace("name: m,", "name: bigger,")})
    ship(agent_with(PLAIN.replace("name: m", "name: smaller")), may_connect=True)
    with pytest.raises(ConfigError, match="up to date"):
        drafts.runtime(old)
    with pytest.raises(NeedsAdmin):
        drafts.rebase_draft(draft=old, actor=ANN, resolved={AGENT: text_of(old, AGENT)}, seen=(1, 3))
    number = selectors.live_publication().number
    with pytest.raises(NeedsAdmin):
        review.roll_back(to=gateway, after=number, reason="Back", actor=ANN)
    review.roll_back(to=gateway, after=number, reason="Back", actor=ANN, may_connect=True)
    assert GATEWAY in live_text(AGENT)


STRAY = {"mcp/core.yaml": "mcp: https://core.bank.example/mcp\n"}


@pytest.mark.parametrize(
    "changes",
    [
        STRAY,
        {"alerts.yaml": "a: b\n"},
        {"notes/fees.md": "None.\n"},
        {"agents/mcp/core.yaml": "server: https://a.example\n"},
        {"policies/mcp.yaml": "address: https://a.example\n"},
    ],
)
def test_only_an_admin_adds_a_file_that_no_kind_claims(changes):
    with pytest.raises(NeedsAdmin, match="does not recognise this file"):
        draft_of(changes)
    draft = draft_of(changes, may_connect=True)
    [warning] = review.ReviewStatus(draft).safety_changes
    assert (warning.path, "does not recognise" in warning.text) == (*changes, True)
    assert drafts.save_files(draft=draft, changes={MD: "More.\n"}, actor=ANN).revision == 2


@pytest.mark.parametrize("text", ["mcp: other\n", None])
def test_only_an_admin_edits_or_removes_one_even_by_rolling_back(first, text):
    second = ship(STRAY, may_connect=True)
    assert "does not recognise" in str(drafts.problems_in(selectors.live_files()[1]).warnings[0])
    with pytest.raises(NeedsAdmin):
        draft_of({"mcp/core.yaml": text})
    with pytest.raises(NeedsAdmin):
        review.roll_back(to=first, after=second.number, reason="Back", actor=ANN)
    assert draft_of({"mcp/core.yaml": text}, may_connect=True)


def test_naming_such_a_file_as_a_policy_for_a_while_does_not_get_it_in():
    named = live_text(AGENT).replace(POLICY, "mcp/core.yaml")
    draft = draft_of({AGENT: named, **STRAY})
    with pytest.raises(NeedsAdmin, match="does not recognise"):
        drafts.save_files(draft=draft, changes={AGENT: live_text(AGENT)}, actor=ANN)


def test_naming_such_a_file_as_a_policy_does_not_let_anyone_overwrite_it():
    ship(STRAY, may_connect=True)
    with pytest.raises(NeedsAdmin, match="does not recognise"):
        draft_of({AGENT: live_text(AGENT).replace(POLICY, "mcp/core.yaml"), "mcp/core.yaml": "{}\n"})


def test_notes_and_unused_policies_in_the_usual_folders_are_anyones_to_edit():
    reasons = "post:\n  - match_reason: { tool: pay, field: code, reasons: { wrong_password: [wrong] } }\n"
    changes = {"evals/README.md": "Ours.\n", "policies/NOTES.md": "Why.\n", "agents/spare.yaml": reasons}
    assert review.ReviewStatus(draft_of(changes)).safety_changes == []
