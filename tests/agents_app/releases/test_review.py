"""Four eyes, the gate, overrides and rollback."""

import threading
from functools import partial

import pytest
from django.db import connection

from agents_app.engine.config import ConfigError
from agents_app.releases import drafts, hooks, live, review
from agents_app.releases.errors import ChangeRefused, Superseded
from agents_app.releases.evidence import release_evidence
from agents_app.releases.models import Publication
from guardrails_app.engine.file_kinds import POLICIES
from tests.support.accounts import audited
from tests.support.changes import (
    AGENT,
    ANN,
    BOB,
    LINES,
    MD,
    POLICY,
    draft_of,
    live_text,
    ship,
    text_of,
    use_checks,
)

pytestmark = pytest.mark.usefixtures("first", "gate")
ROOT = "user:root"


def test_an_approved_draft_goes_live_under_its_own_hash_with_its_evidence():
    draft = draft_of()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    assert live_text() == LINES
    publication = review.publish_draft(draft=draft, actor=ANN)

    assert (publication.number, publication.release_id, publication.draft) == (2, draft.release_id, draft)
    assert live.runtime(newest=True).agents["support"].instructions == "Be kind.\n"
    row = audited("release_published")[-1]
    assert (row.release, row.data["authors"], row.data["approver"]) == (draft.release_id, [ANN], BOB)
    assert row.data["checks"][0]["evidence"] == {"run": 7}


def test_nothing_is_published_without_an_approval():
    with pytest.raises(ChangeRefused, match="must approve"):
        review.publish_draft(draft=draft_of(), actor=BOB)
    assert live_text() == LINES


def test_whoever_started_or_edited_a_draft_cannot_approve_it_even_after_undoing_the_edit():
    draft = drafts.save_files(draft=draft_of(), changes={MD: "Be rude.\n"}, actor=BOB)
    draft = drafts.save_files(draft=draft, changes={MD: "Be kind.\n"}, actor=BOB)
    for author in (ANN, BOB):
        with pytest.raises(ChangeRefused, match="You are an author"):
            review.approve(draft=draft, actor=author, accept_loosening=True)
    review.approve(draft=draft, actor="user:cy", accept_loosening=True)
    assert review.ReviewStatus(draft).approval.actor == "user:cy"


def test_an_edit_voids_the_approval_even_if_the_files_come_back_to_the_same_hash():
    approved = draft_of()
    review.approve(draft=approved, actor=BOB, accept_loosening=True)
    edited = drafts.save_files(draft=approved, changes={MD: "Be rude.\n"}, actor=ANN)
    back = drafts.save_files(draft=edited, changes={MD: "Be kind.\n"}, actor=ANN)
    assert back.release_id == approved.release_id
    for seen, reason in ((approved, "edited after you opened it"), (back, "must approve")):
        with pytest.raises(ChangeRefused, match=reason):
            review.publish_draft(draft=seen, actor=BOB)
    assert Publication.objects.count() == 1


def test_an_approver_cannot_approve_text_that_they_have_not_seen():
    seen = draft_of()
    drafts.save_files(draft=seen, changes={MD: "Be rude.\n"}, actor=ANN)
    with pytest.raises(ChangeRefused, match="edited after you opened it"):
        review.approve(draft=seen, actor=BOB, accept_loosening=True)


def test_another_release_and_the_carry_forward_after_it_void_the_approval():
    draft = draft_of()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    ship({"agents/hardship.md": "Listen.\n"})
    with pytest.raises(ChangeRefused, match="up to date"):
        review.publish_draft(draft=draft, actor=BOB)
    draft = drafts.rebase_draft(draft=draft, actor=BOB)
    with pytest.raises(ChangeRefused, match="must approve"):
        review.publish_draft(draft=draft, actor=BOB)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    review.publish_draft(draft=draft, actor=BOB)
    assert (live_text(), live_text("agents/hardship.md")) == ("Be kind.\n", "Listen.\n")


def test_sending_back_withdraws_an_approval():
    draft = draft_of()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    review.send_back(draft=draft, reason="Too vague", actor="user:cy")
    with pytest.raises(ChangeRefused, match="must approve"):
        review.publish_draft(draft=draft, actor=BOB)


@pytest.mark.parametrize("state", ["failed", "running", "missing", "unheard of"])
def test_only_a_passed_gate_lets_a_draft_be_approved_or_published(gate, state):
    draft = draft_of()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    gate.state = state
    for step in (review.submit, partial(review.approve, accept_loosening=True), review.publish_draft):
        with pytest.raises(ChangeRefused, match=f"Gate: It is {state}"):
            step(draft=draft, actor=BOB)


@pytest.mark.parametrize("checks", [{}, {"gate": hooks.ReleaseCheck("Gate", lambda draft: 1 / 0)}])
def test_a_gate_that_is_absent_or_crashes_is_shut(monkeypatch, checks):
    use_checks(monkeypatch, **checks)
    with pytest.raises(ChangeRefused, match="Gate: "):
        review.approve(draft=draft_of(), actor=BOB, accept_loosening=True)


def test_an_optional_check_is_kept_as_evidence_and_stops_nothing(monkeypatch):
    optional = hooks.ReleaseCheck("X", lambda draft: hooks.CheckOutcome("missing", "No."), required=False)
    monkeypatch.setitem(hooks.review_hooks.entries, "x", hooks.ReviewHooks(check=optional))
    assert [check["state"] for check in ship().evidence["checks"]] == ["passed", "missing"]


def test_an_override_needs_a_reason_and_a_second_person_and_shows_in_the_history(gate, client_as):
    gate.state = "failed"
    draft = draft_of(actor=ROOT)
    with pytest.raises(ChangeRefused, match="Give the reason"):
        review.override_gate(draft=draft, reason="  ", actor=ROOT)
    review.override_gate(draft=draft, reason="The judge is down", actor=ROOT)
    with pytest.raises(ChangeRefused, match="You are an author"):
        review.approve(draft=draft, actor=ROOT, accept_loosening=True)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    review.publish_draft(draft=draft, actor=BOB)

    assert audited("draft_overridden")[0].data["note"] == "The judge is down"
    page = client_as("auditor").get("/changes/releases/?how=override")
    assert "root overrode the gate: The judge is down" in page.text
    assert [shown.number for shown in page.context["page"]] == [2]


def test_an_edit_voids_an_override_and_an_earlier_approval_does_not_cover_one(gate):
    draft = draft_of()
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    gate.state = "failed"
    review.override_gate(draft=draft, reason="Flaky", actor=ROOT)
    with pytest.raises(ChangeRefused, match="must approve"):
        review.publish_draft(draft=draft, actor=ROOT)
    draft = drafts.save_files(draft=draft, changes={MD: "More.\n"}, actor=ANN)
    with pytest.raises(ChangeRefused, match="It is failed"):
        review.approve(draft=draft, actor=BOB, accept_loosening=True)


@pytest.mark.parametrize(
    ("changes", "reason"), [({POLICY: "post: [nevr]\n"}, "have errors"), ({}, "not differ")]
)
def test_neither_approval_nor_override_helps_files_that_are_invalid_or_unchanged(gate, changes, reason):
    draft = draft_of(changes)
    with pytest.raises(ChangeRefused, match=reason):
        review.approve(draft=draft, actor=BOB, accept_loosening=True)
    gate.state = "failed"
    with pytest.raises(ChangeRefused, match=reason):
        review.override_gate(draft=draft, reason="Urgent", actor=ROOT)


def test_a_hook_that_fails_undoes_the_publication(monkeypatch):
    monkeypatch.setitem(hooks.review_hooks.entries, "x", hooks.ReviewHooks(on_closed=lambda draft: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        ship()
    assert (live_text(), len(audited("release_published"))) == (LINES, 1)


def test_hooks_hear_of_publishing_and_discarding_and_a_closed_draft_takes_no_edit(monkeypatch):
    heard = []
    listener = hooks.ReviewHooks(on_closed=lambda d: heard.append((d.state, d.publication_id)))
    monkeypatch.setitem(hooks.review_hooks.entries, "x", listener)
    closed = [ship().draft, drafts.discard_draft(draft=draft_of({MD: "x\n"}), actor=ANN)]
    assert heard == [("published", 2), ("discarded", None)]
    for draft in closed:
        with pytest.raises(ChangeRefused, match=draft.state):
            drafts.save_files(draft=draft, changes={MD: "y\n"}, actor=ANN)


@pytest.mark.django_db(transaction=True)
def test_of_two_drafts_published_at_once_only_one_goes_live():
    both, outcomes = [draft_of({MD: f"Text {n}.\n"}) for n in (1, 2)], []
    together = threading.Barrier(2)
    for draft in both:
        review.approve(draft=draft, actor=BOB, accept_loosening=True)

    def press(draft):
        together.wait()
        try:
            outcomes.append(review.publish_draft(draft=draft, actor=BOB).number)
        except ChangeRefused:
            outcomes.append(0)
        finally:
            connection.close()

    threads = [threading.Thread(target=press, args=[draft]) for draft in both]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for draft in both:
        draft.refresh_from_db()
    assert sorted(outcomes) == [0, 2]
    assert sorted(draft.state for draft in both) == ["open", "published"]


def test_a_rollback_is_a_new_number_with_the_old_files_and_its_reason(first):
    ship()
    with pytest.raises(Superseded):
        review.roll_back(to=first, after=1, reason="Complaints", actor=ANN)
    with pytest.raises(ChangeRefused, match="Give the reason"):
        review.roll_back(to=first, after=2, reason="", actor=ANN)
    back = review.roll_back(to=first, after=2, reason="Complaints", actor=ANN)

    assert (back.number, back.release_id, live_text()) == (3, first.release_id, LINES)
    row = audited("release_published")[-1]
    assert (row.actor, row.labels["how"], row.data["note"]) == (ANN, "rollback", "Complaints")
    with pytest.raises(ChangeRefused, match="live already"):
        review.roll_back(to=first, after=3, reason="Again", actor=ANN)


def test_only_an_admin_restores_an_override_that_was_rolled_back(first, gate, client_as):
    gate.state = "failed"
    review.override_gate(draft=(draft := draft_of()), reason="Urgent", actor=ROOT)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    review.publish_draft(draft=draft, actor=BOB)
    gate.state = "passed"
    ship({MD: "Be rude.\n"})

    def roll_back(role, to, live):
        form = {"seen": live, "note": "Complaints"}
        return client_as(role).post(f"/changes/releases/{to}/roll-back/", form).status_code

    assert roll_back("compliance", 2, 3) == 302  # nobody had withdrawn it
    assert roll_back("compliance", 1, 4) == 302
    assert [roll_back("compliance", number, 5) for number in (2, 4)] == [409, 409]
    assert (roll_back("admin", 2, 5), live_text()) == (302, "Be kind.\n")


@pytest.mark.parametrize("end", ["\n", ""])
def test_two_fixes_added_to_the_same_instructions_are_both_kept(client_as, end):
    draft = draft_of({MD: f"{LINES}Mine.\n"})
    ship({MD: f"{LINES}Theirs.{end}"})
    client_as("compliance", "ann").post(f"/changes/{draft.pk}/update/")
    assert text_of(draft) == f"{LINES}Theirs.\nMine.\n"


def test_a_rollback_is_checked_against_the_tools_deployed_now(first, settings, tmp_path):
    ship()
    (tmp_path / "tools.py").write_text("")
    settings.ZOLVA_WORKSPACE = tmp_path
    with pytest.raises(ConfigError, match='no tool named "get_dues"'):
        review.roll_back(to=first, after=2, reason="Complaints", actor=ANN)
    assert live_text() == "Be kind.\n"


def test_evidence_holds_the_approval_and_the_governing_files_but_no_cohort_or_draft():
    publication = ship()
    evidence = release_evidence(publication.release_id)
    assert set(evidence["files"]) == {MD, AGENT, POLICY, "agents/hardship.md", "agents/hardship.yaml"}
    assert "evals/c.yaml" in evidence["manifest"]
    (entry,) = evidence["publications"]
    assert (entry["number"], entry["authors"], entry["approver"]) == (2, [ANN], BOB)
    assert release_evidence(draft_of({MD: "Never live.\n"}).release_id) is None


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("{ name: refund, confirm: human }", "refund", "may call refund without a person's approval"),
        ("bind: { customer_id: customer_ref }\n", "", "no longer takes customer_id"),
        (", human-escalation]", "]", "can no longer choose to hand over"),
        ("guardrails: policies/support.yaml\n", "", "no longer has a policy"),
    ],
)
def test_what_loosens_safety_is_called_out_and_its_reverse_is_not(old, new, said):
    def loosens(text):
        return " ".join(entry["text"] for entry in ship({AGENT: text}).evidence["loosens"])

    safe = live_text(AGENT)
    assert said in loosens(safe.replace(old, new))
    assert loosens(safe) == ""


def test_a_kind_that_crashes_is_itself_called_out(monkeypatch):
    monkeypatch.setattr(type(POLICIES), "safety_changes", lambda *_: 1 / 0)
    assert "could not be checked" in review.ReviewStatus(draft_of()).safety_changes[0].text


def test_whoever_calls_approve_must_say_whether_a_loosening_is_accepted():
    draft = draft_of({POLICY: "post: []\n"})
    with pytest.raises(TypeError, match="accept_loosening"):
        review.approve(draft=draft, actor=BOB)
    with pytest.raises(ChangeRefused, match="loosens safety"):
        review.approve(draft=draft, actor=BOB, accept_loosening=False)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    assert review.ReviewStatus(draft).approval.actor == BOB
