import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from agents_app.conversations.links import conversation_url
from agents_app.releases import drafts
from agents_app.releases.errors import ChangeRefused
from audit_app.engine.steps import Step
from audit_app.models import AuditRow
from audit_app.privacy.erasure import erase
from audit_app.services import record
from guardrails_app import tasks
from guardrails_app.impact import history, running, selectors, services
from guardrails_app.models import ContactRecord, Firing, Preview, PreviewHit
from tests.docs.pages import ROOT
from tests.support.accounts import signed_in
from tests.support.bank import bank_files, calls, ran
from tests.support.policies import ScriptedJudge
from tests.support.previews import OFFICER, at, draft_of, previewed, talk, work
from tests.support.server import publish

LIVE = "post:\n  - block_patterns: [police]\n"


@pytest.fixture
def bank(transactional_db, tmp_path):
    def start(policy=LIVE, **more):
        judge = ScriptedJudge()
        files = {"zolva.yaml": "redaction: r.yaml\njudge: { provider: scripted, name: j }", "r.yaml": "{}"}
        publish(bank_files(policy=policy, files=files, **more), tmp_path, adapter=judge)
        return judge

    return start


def differences(preview):
    assert (preview.status, preview.error) == ("done", "")
    return sorted((each["before"], each["after"], each["code"], each["count"]) for each in preview.groups)


def sessions(preview):
    return sorted(hit.session_id for hit in preview.hits.all())


def test_it_lists_what_is_newly_blocked_and_newly_allowed_within_the_period(bank):
    bank()
    talk("old", ["hi"], ["Guaranteed returns"], when=at(9))
    talk("a", ["hi", "more"], ["**Guaranteed** returns", "Hello"])
    talk("b", ["hi"], ["Call the police"])
    talk("both", ["hi"], ["Guaranteed by the police"])
    preview = previewed("post: [block_patterns: [guaranteed]]", days=7)
    assert differences(preview) == [
        ("allow", "block", "block_patterns", 1),
        ("block", "allow", "block_patterns", 1),
    ]
    assert (sessions(preview), preview.checked) == (["a", "b"], {"pre": 4, "post": 4})
    assert differences(previewed("# Only a note.\n" + LIVE)) == []


def test_tool_results_come_from_the_record_and_nothing_is_run_or_counted(bank, tmp_path):
    bank()
    talk("grounded", ["dues?", "again?"], [calls("get_dues"), "₹4,200.00", "Still ₹4,200"])
    talk("invented", ["dues?"], ["₹4,200.00"])
    talk(
        "paid",
        ["pay", "pay", "pay"],
        [calls("pay", amount=900), "ok", calls("pay", amount=5), "ok", calls("pay", amount=6), "ok"],
    )
    before = ran(tmp_path)
    preview = previewed(
        "post: [require_grounded: [amounts], block_contact_frequency: {max_contacts: 9, window_hours: 1}]\n"
        "tools: [max_amount: {tool: pay, field: amount, max: 50}, max_calls: {tool: pay, per_session: 2}]\n"
        "tool_output: [block_patterns: ['4200']]"
    )
    codes = ["block_patterns", "max_amount", "max_calls", "require_grounded"]
    assert differences(preview) == [("allow", "block", code, 1) for code in codes]
    assert sessions(preview) == ["grounded", "invented", "paid", "paid"]
    assert (ran(tmp_path), Firing.objects.count(), ContactRecord.objects.count()) == (before, 0, 0)


def test_each_message_is_held_to_its_own_time_and_zone(bank):
    bank()
    talk("noon", ["hi"], ["Hi"], when=at(2, 12), zone="UTC")
    talk("night", ["hi"], ["Hi"], when=at(2, 23), zone="UTC")
    talk("tokyo", ["hi"], ["Hi"], when=at(1, 12), zone="Asia/Tokyo")
    labels = {"source": "outreach", "scheduled": True}
    queued = Step("response", "night", "support", {"text": "Pay"}, at=at(1, 23), turn=2, labels=labels)
    record(queued, replace(queued, labels={**labels, "blocked": True}))
    preview = previewed("pre: [block_outside_window: {hours: 08:00-19:00, tz: customer}]")
    assert [each[1::2] for each in differences(preview)] == [("block", 2), ("defer", 1)]
    assert sessions(preview) == ["night", "night", "tokyo"]


def test_a_cap_counts_across_conversations_and_from_before_the_period(bank):
    bank()
    talk("earlier", ["hi"], ["Hi"], when=at(9))
    talk("second", ["hi", "hi"], ["Hi", "Hi"], when=at(5))
    talk("third", ["hi"], ["Hi"], when=at(4))
    talk("other", ["hi"], ["Hi"], when=at(4), customer="c2")
    talk("later", ["hi"], ["Hi"], when=at(1))
    preview = previewed("post: [block_contact_frequency: {max_contacts: 2, window_hours: 168}]", days=7)
    assert sessions(preview) == ["third"]


def test_text_that_was_added_to_a_reply_is_not_taken_for_the_models(bank):
    append = "post: [require_disclaimer: {when: fund, text: At risk., on_missing: append}]"
    bank(append, support="messages: { ai_disclosure: I am a robot. }\n")
    talk("a", ["hi"], ["A fund"])
    talk("b", ["hi"], ["Hello"])
    assert differences(previewed(append.replace("append", "block"))) == [
        ("amend", "block", "require_disclaimer", 1)
    ]
    assert differences(previewed(append.replace("At risk", "Risky"))) == [
        ("amend", "amend", "require_disclaimer", 1)
    ]
    removed = previewed("post: [block_patterns: [robot]]")
    assert [group.label for group in selectors.groups_of(removed)] == ["Text no longer added"]


def test_approvals_in_the_agents_file_and_a_softer_action_show(bank):
    bank()
    talk("a", ["refund", "hi"], [calls("refund", amount=5), "police"])
    agent = bank_files(policy=LIVE)["agents/support.yaml"].replace(", confirm: human", "")
    preview = previewed(LIVE + "on_violation: {action: flag}", **{"agents/support.yaml": agent})
    assert [each[:2] for each in differences(preview)] == [("approval", "allow"), ("block", "flag")]
    assert preview.totals == {"blocked": 0, "allowed": 2, "other": 0}


def test_the_result_does_not_depend_on_how_much_is_kept_in_memory(bank, monkeypatch):
    bank()
    for number in range(4):
        talk(f"s{number}", ["dues?", "so?", "and?"], [calls("get_dues"), "Yes", "₹4,200", "₹7"])
    monkeypatch.setattr(history, "PAGE", 3)
    monkeypatch.setattr(history, "MAX_CACHED", 0)
    monkeypatch.setattr(running, "MAX_EXAMPLES", 3)
    preview = previewed("post: [require_grounded: [amounts]]")
    assert (differences(preview), preview.hits.count()) == ([("allow", "block", "require_grounded", 4)], 3)


def test_a_new_topic_is_judged_only_when_asked_with_as_many_calls_as_were_stated(bank):
    judge = bank("post: [never: [threats]]")
    for number in range(21):
        talk(f"s{number}", ["I am a@example.com"], ["Sue them"], customer=f"c{number}")
    judge.calls.clear()
    judge.by_topic["legal_advice"] = "It tells [EMAIL_1] to sue.\nFAIL"
    policy = "post: [never: [threats, politics], refuse_topics: [legal_advice]]"
    preview = previewed(policy, **{"r.yaml": "builtin: []"})
    assert (differences(preview), judge.calls) == ([], [])
    assert selectors.sample_choices(preview) == [(20, 40), (21, 42)]
    assert selectors.outcome(preview.draft).evidence["unjudged"] == 21

    sample, twice = (services.start_sample(preview=preview, size=20, actor=OFFICER) for _ in range(2))
    assert (
        differences(work(sample))
        == differences(work(twice))
        == [("allow", "block", "refuse_topics:legal_advice", 20)]
    )
    assert len(judge.calls) == sample.calls == 40
    assert "example.com" not in str(judge.calls)
    assert "It tells a@example.com to sue" in sample.hits.first().reason
    assert "Of 20 texts judged, 20 newly blocked" in selectors.outcome(preview.draft).summary

    judge.by_topic["politics"] = RuntimeError()
    failing = work(services.start_sample(preview=preview, size=2, actor=OFFICER))
    assert (failing.unclear, failing.total_checked) == (2, 0)


def test_a_removed_topic_is_read_from_the_verdicts_on_record_and_never_holds_after_a_handoff(bank):
    judge = bank("post: [never: [threats]]")
    judge.default = "FAIL"
    talk("a", ["hi"], [calls("handoff", to="hardship", reason="x"), "Or else"])
    talk("b", ["hi"], ["Or else"])
    moved = previewed("post: [refuse_topics: [threats]]")
    assert (differences(moved), sessions(moved), moved.judgeable) == (
        [("block", "allow", "never:threats", 1)],
        ["a"],
        0,
    )
    assert sessions(previewed(LIVE)) == ["a", "b"]


def test_a_preview_counts_only_for_the_revision_that_it_read(bank):
    bank()
    draft = draft_of("post: [block_patterns: [x]]")
    states = [selectors.outcome(draft).state]
    preview = services.start_preview(draft=draft, days=7, actor=OFFICER)
    states.append(selectors.outcome(draft).state)
    work(preview)
    states.append(selectors.outcome(draft).state)
    draft = drafts.save_files(draft=draft, changes={"policies/support.yaml": "post: [nope]"}, actor=OFFICER)
    assert [*states, selectors.outcome(draft).state] == ["missing", "running", "passed", "missing"]
    with pytest.raises(ChangeRefused, match="has errors"):
        services.start_preview(draft=draft, days=7, actor=OFFICER)


def test_one_that_was_stopped_or_whose_worker_died_can_be_started_again(bank):
    bank()
    draft = draft_of("post: [block_patterns: [x]]")
    first = services.start_preview(draft=draft, days=7, actor=OFFICER)
    signed_in("compliance").post(reverse("guardrails:impact_stop", args=[first.pk]))
    assert work(first).status == "stopped"
    second = services.start_preview(draft=draft, days=7, actor=OFFICER)
    Preview.objects.filter(pk=second.pk).update(
        status="running", heartbeat_at=timezone.now() - timedelta(minutes=1)
    )
    assert selectors.outcome(draft).state == "missing"
    assert work(services.start_preview(draft=draft, days=7, actor=OFFICER)).status == "done"


@pytest.mark.parametrize(
    ("role", "days", "started"),
    [("compliance", "7", 1), ("auditor", "7", 0)]
    + [("admin", days, 0) for days in ("", "0", "-1", "366", "9" * 5000)],
    ids=lambda value: str(value)[:10],
)
def test_starting_one_takes_the_permission_and_a_sound_period(bank, role, days, started):
    bank()
    answer = signed_in(role).post(reverse("guardrails:impact", args=[draft_of("{}").pk]), {"days": days})
    assert (answer.status_code, Preview.objects.count()) == (403 if role == "auditor" else 302, started)


def test_examples_link_to_their_turn_are_audited_and_go_with_their_customer(bank):
    bank()
    talk("a", ["hi", "well?"], ["Hi", "<b>Guaranteed</b> for Asha"])
    preview = previewed("post: [block_patterns: [guaranteed]]")
    client, url = signed_in("auditor"), reverse("guardrails:impact_examples", args=[preview.pk, 0])
    page = client.get(url).text
    assert "&lt;b&gt;Guaranteed&lt;/b&gt; for Asha" in page
    assert f'{conversation_url("a")}#turn-2"' in page
    assert AuditRow.objects.filter(type="impact_viewed").count() == 1
    erase(customer_ref="c1", actor=OFFICER, reason="Asked")
    assert (PreviewHit.objects.count(), "Asha" in client.get(url).text) == (0, False)
    assert differences(previewed("post: [block_patterns: [guaranteed]]")) == []


def test_a_real_server_gives_a_long_preview_a_process_of_its_own():
    command = [sys.executable, "-m", "benchmarks.impact", "--replies", "3000", "--conversations", "2"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)  # Its exit code is about time.
    for line in ("{'blocked': 60, 'allowed': 60, 'other': 0}", "2 process(es)", "\n0 live turns failed"):
        assert line in done.stdout, done.stdout + done.stderr


def test_a_preview_whose_process_dies_says_so(bank, monkeypatch):
    bank()
    talk("a", ["hi"], ["Hello"])
    monkeypatch.setattr(tasks, "LONG_REPLAY", 0)
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(subprocess.CalledProcessError):
        previewed("post: [block_patterns: [hello]]")
    preview = Preview.objects.get()
    assert (preview.under_way, "process ended" in preview.error) == (False, True)


def test_a_handoff_is_not_counted_as_a_customer_message(bank):
    bank(LIVE)
    talk("a", ["hi"], [calls("handoff", to="hardship", reason="x"), "Hello"])
    assert previewed("pre: [block_phrases: [refund]]").checked == {"pre": 1, "handoff": 1, "post": 1}
