"""Procedures and confirmations in the console: adding one, the agent's screens, and the review page."""

import pytest

from agents_app.engine.config import ConfigError, Workspace
from agents_app.engine.runtime import Runtime
from agents_app.releases import drafts, evidence, import_export, live
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.selectors import live_publication
from tests.support.actions import DISPUTE, action_files
from tests.support.changes import AGENT, Window, draft_of, editor_url, live_text, text_of
from tests.support.evals import echo
from tests.support.server import publish
from zolva import load_agents

PATH = "procedures/card-dispute.yaml"


@pytest.fixture(autouse=True)
def bank(db, tmp_path, settings):
    settings.ZOLVA_WORKSPACE = None
    publish(action_files(), tmp_path / "bank", adapter=echo())
    yield tmp_path / "bank"
    live.forget()


@pytest.fixture
def ann(client_as):
    return client_as("compliance", "ann")


def test_a_new_procedure_is_valid_at_once_and_is_listed_on_its_agent(ann):
    draft = draft_of({})
    url, form = f"/changes/{draft.pk}/files/add/", {"kind": "procedure", "agent": "support"}
    for name in ("lost-card", "3ds-check"):
        assert ann.post(url, {**form, "name": name}, follow=True).context["about"].kind.name == "procedure"
    draft.refresh_from_db()
    assert list(drafts.runtime(draft).procedures_of("support")) == ["card-dispute", "lost-card", "3ds-check"]
    assert "procedures/lost-card.yaml" in text_of(draft, AGENT)
    for name, said in (("Lost-Card", "That name is taken"), ("lost_card", "too like lost-card")):
        assert said in ann.post(url, {**form, "name": name}).text


def saved(client, draft, **typed):
    """The agent, after its form is saved with these fields changed."""
    Window(client, editor_url(draft, AGENT)).submit(model="m", **typed)
    draft.refresh_from_db()
    return drafts.runtime(draft).agents["support"]


def test_the_agent_form_keeps_confirmations_and_procedures_that_were_not_touched(ann):
    draft = draft_of({})
    saved(ann, draft)
    assert text_of(draft, AGENT) == live_text(AGENT)
    agent = saved(ann, draft, **{"tool-list_payees": "", "tool-check_dispute": "confirmation"})
    assert agent.confirms == {"send_money": "customer", "check_dispute": "customer"}
    assert agent.procedures == [PATH]


def test_the_agent_form_keeps_a_binding_for_as_long_as_a_procedure_needs_it(ann):
    draft = draft_of({})
    agent = saved(ann, draft, **{"tool-list_payees": "", "tool-send_money": ""})
    assert (agent.tools, agent.bind) == ([], {"customer_id": "customer_ref"})
    agent = saved(ann, draft, procedures=[])
    assert (agent.procedures, agent.bind) == ([], {})
    agent = saved(ann, draft, procedures=[PATH], **{"bind-customer_id": "customer_ref"})
    assert (agent.procedures, agent.bind) == ([PATH], {"customer_id": "customer_ref"})


def test_the_agent_form_edits_the_words_of_a_confirmation(ann):
    keys = ("confirm", "already_done", "question_closed", "label_yes", "label_no", "label_continue")
    agent = saved(ann, draft_of({}), **{f"say-{key}": key.upper() for key in keys})
    assert agent.messages.model_dump(exclude_unset=True) == {key: key.upper() for key in keys}


def test_an_agents_page_the_list_and_the_api_show_procedures_and_confirmations(ann, api_client):
    page = ann.get("/agents/support/").text
    assert page.count("The customer confirms") == 2
    assert "/procedures/card-dispute/" in page
    assert "Button to confirm" in page
    found = ann.get("/agents/?q=file_dispute").text
    assert "card-dispute" in found
    assert "the customer confirms" in found
    [agent] = api_client("read").get("/api/v1/agents").json()["results"]
    assert (agent["procedures"], agent["confirmations"]) == (["card-dispute"], {"send_money": "customer"})


def test_review_calls_out_a_removed_confirmation_and_says_what_happens_to_runs_under_way(ann):
    draft = draft_of({PATH: DISPUTE.replace("    confirm: customer\n", "")})
    page = ann.get(draft.get_absolute_url()).text
    assert "can now call file_dispute without the customer&#x27;s confirmation" in page
    assert "Customers may be part of the way through card-dispute." in page
    assert ann.get(f"{draft.get_absolute_url()}playground/").context["form"].initial["agent"] == "support"
    renamed = draft_of({PATH: DISPUTE.replace("name: card-dispute", "name: dispute")})
    assert "through card-dispute cannot finish" in ann.get(renamed.get_absolute_url()).text
    assert "part of the way" not in ann.get(draft_of({PATH: f"# Note\n{DISPUTE}"}).get_absolute_url()).text


def test_a_procedure_is_in_an_export_and_in_an_evidence_pack(tmp_path, settings):
    release = live_publication().release
    import_export.export_folder(release=release, folder=tmp_path / "out", actor="cli")
    exported = Workspace.from_folder(tmp_path / "out")
    assert (exported.release, exported[PATH]) == (release.hash, DISPUTE)
    assert evidence.release_evidence(release.hash)["files"][PATH] == DISPUTE


def test_importing_a_procedure_without_its_tools_names_the_missing_code(settings):
    files = {path: text for path, text in action_files().items() if path != "tools.py"}
    files[AGENT] = files[AGENT].replace("list_payees, { name: send_money, confirm: customer }", "")
    settings.ZOLVA_WORKSPACE = None
    with pytest.raises(ChangeRefused, match="check_dispute, file_dispute, list_transactions could not be"):
        import_export.import_files(files=Workspace(files), actor="cli", title="Import")


def test_agents_that_are_loaded_alone_cannot_run_without_their_procedures(bank):
    agents, runtime = load_agents(bank), drafts.runtime(draft_of({}))
    assert agents["support"].procedures == [PATH]
    with pytest.raises(ConfigError, match="which has not been read"):
        Runtime(agents, runtime.adapters, runtime.registry, runtime.settings)
