"""The compliance report says what has evidence and what lacks it, and declares nobody compliant."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from agents_app.releases import drafts, review
from agents_app.releases import services as releases
from audit_app import jobs
from audit_app.chain import server_log
from audit_app.compliance.report import CONTROLS, compile_report
from audit_app.privacy import erasure, retention
from audit_app.services import record
from evals_app.tasks import start_draft_run
from feedback_app.models import FailureRecord
from feedback_app.services import reject_failures
from tests.support.accounts import audited
from tests.support.audit import Tamper, chat, run_tasks, served, turn
from tests.support.bank import calls
from tests.support.cli import zolva
from tests.support.desk import act, handed_over
from tests.support.evals import FIXTURES, case, cohort
from tests.support.server import say

NOTICE = 'messages: { ai_disclosure: "I am an AI." }\n'
POLICY = 'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: UTC, applies_to: outreach }\n'


def found(**options):
    return {control.id: finding for control, finding in compile_report(**options).findings}


def missing(**options):
    return set(compile_report(**options).having("missing"))


@pytest.fixture
def well_run(live_bank, data_key):
    """A bank that has done, through the product, everything that a control asks about."""
    data_key("k")
    files = {
        "fixtures.py": FIXTURES,
        "zolva.yaml": "retention: { conversations_days: 400 }\n",
        "evals/s.yaml": cohort(case()),
        "evals/h.yaml": cohort(case(), agent="hardship"),
    }
    hardship = f"{NOTICE}guardrails: policies/support.yaml\n"
    model = live_bank(policy=POLICY, support=NOTICE, hardship=hardship, files=files)
    draft = drafts.create_draft(title="Brief", actor="user:ana", changes={"agents/support.md": "Be brief.\n"})
    start_draft_run(draft=draft, actor="user:ana")
    run_tasks()
    review.approve(draft=draft, actor="user:ben", accept_loosening=True)
    review.publish_draft(draft=draft, actor="user:ana")

    async def scenario(client):
        await say(client, "hello", "chat")
        await client.post("/api/v1/feedback", json={"session_id": "chat", "signal": "thumbs_down"})
        await act(
            client, await handed_over(client, model, "help", customer_ref="c2"), "resolve", resolution="Done"
        )
        model.script.append(calls("refund", amount=5))
        await act(client, (await say(client, "refund", "money")).json()["ticket_id"], "approve")

    served(model.key, scenario)
    releases.pause_agent(agent="hardship", reason="A drill", actor="user:ana")
    reject_failures(failure_ids=list(FailureRecord.objects.values_list("pk", flat=True)), actor="user:ana")
    retention.apply(actor="system")
    erasure.erase(customer_ref="c2", actor="user:ana")
    jobs.start()
    return model


def test_an_empty_database_has_evidence_of_nothing(site):
    result = zolva("compliance", "--gate", "--json")
    assert (result.exit_code, json.loads(result.stdout)["counts"]["evidence"]) == (1, 0)
    assert zolva("compliance").exit_code == 0


def test_a_bare_bank_is_told_what_each_control_lacks(live_bank):
    chat(live_bank().key, ("c1", "a", "hello"))
    jobs.start()
    findings = found()
    assert set(findings) - missing() == {
        *("log_intact", "replies_traced", "logs_kept"),
        *("content_marked", "changes_approved"),
    }
    assert findings["changes_approved"].status == "elsewhere"
    assert findings["ai_disclosed"].detail.endswith("is set for: hardship, support.")
    assert findings["replies_traced"].detail.startswith("1 of the latest 1 replies")


def test_a_well_run_bank_passes_the_gate_and_the_command_screen_and_export_agree(well_run, client_as):
    assert {name: found()[name].detail for name in missing()} == {}
    assert found()["changes_approved"].detail == "ben approved the files of release 2."
    command, auditor = zolva("compliance", "--gate", "--json"), client_as("auditor")
    screen = auditor.get("/audit/compliance/")
    reports = [
        json.loads(command.stdout),
        screen.context["report"],
        auditor.get(reverse("audit:compliance_export")).json(),
    ]
    told = [
        [(each["id"], each["status"], each["detail"]) for each in report["controls"]] for report in reports
    ]
    assert (command.exit_code, told[0], told[0]) == (0, told[1], told[2])
    assert audited("compliance_exported")[0].actor == "user:auditor"
    for text in (zolva("compliance").stdout, screen.text):
        assert "no finding of compliance" in text
        assert not re.search(r"compliant|complies|certified", text, re.IGNORECASE)


def test_evidence_lapses_with_time_and_with_a_reply_that_lacks_it(well_run):
    later = timezone.now() + timedelta(days=40)
    assert missing(now=later) == {"log_intact", "release_tested", "retention_applied"}
    assert {"agents_stoppable", "people_take_over", "ai_disclosed"} <= missing(now=later, days=30)
    record(replace(turn("c7")[2], labels={"source": "model"}, checks=()))
    assert missing() == {"replies_traced", "ai_disclosed", "replies_checked"}
    record(replace(turn("c7")[2], labels={"source": "outreach"}, agent="hardship"))
    assert "contact_limited" not in missing()


def test_the_gate_verifies_the_log_itself_and_skips_only_what_is_named(well_run):
    Tamper(server_log().store).set(2, "type", "sign_in")
    result = zolva("compliance", "--gate")
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (1, "Evidence is missing for: log_intact.")
    assert zolva("compliance", "--gate", "--skip", "log_intact").exit_code == 0
    assert "There is no control 'log'" in zolva("compliance", "--gate", "--skip", "log").stderr


@pytest.mark.parametrize(("days", "status"), [(183, "missing"), (184, "evidence")])
def test_a_retention_period_under_six_months_is_pointed_out(live_bank, days, status):
    live_bank(files={"zolva.yaml": f"retention: {{ conversations_days: {days} }}\n"})
    assert found()["logs_kept"].status == status


@pytest.mark.parametrize(
    ("day", "upcoming"),
    [
        ("2026-12-31", {"Art. 12", "Art. 14", "Art. 19 and 26(6)", "RBI/2026-27/223"}),
        ("2027-01-01", {"Art. 12", "Art. 14", "Art. 19 and 26(6)"}),
        ("2027-12-01", {"Art. 12", "Art. 14", "Art. 19 and 26(6)"}),
        ("2027-12-02", set()),
    ],
)
def test_a_rule_is_not_shown_as_in_force_before_its_date(site, day, upcoming):
    report = compile_report(now=datetime.fromisoformat(day).replace(tzinfo=UTC)).as_json()
    references = [each for control in report["controls"] for each in control["references"]]
    assert {
        r["name"].removeprefix("EU AI Act, ") for r in references if r["status"] == "upcoming"
    } == upcoming
    assert not any("11-7" in each["name"] for each in references)


def test_each_control_links_to_a_screen_that_an_auditor_may_open(live_bank, client_as):
    live_bank()
    auditor = client_as("auditor")
    screens = {control.url_name for control in CONTROLS} - {""}
    assert {auditor.get(reverse(name)).status_code for name in screens} == {200}
    assert auditor.get("/audit/compliance/?days=x&show=y").status_code == 200


@pytest.mark.parametrize(
    ("action", "on_violation", "limited"), [("flag", "block", False), ("block", "flag", True)]
)
def test_a_window_that_only_flags_does_not_limit_contact(live_bank, action, on_violation, limited):
    live_bank(policy=f"{POLICY}    action: {action}\non_violation: {{ action: {on_violation} }}\n")
    assert ("contact_limited" not in missing()) == limited
