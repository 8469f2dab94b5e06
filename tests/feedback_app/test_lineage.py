"""From a failure to a case, a change and a release; and what erasure does to each."""

import threading
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from django.db import connection, connections
from django.utils import timezone

from agents_app.engine.config import ConfigError
from agents_app.releases import drafts, review
from agents_app.releases import services as releases
from agents_app.releases.models import Blob, Draft
from agents_app.releases.selectors import live_files
from audit_app import registry
from audit_app.chain import server_log
from audit_app.privacy import erasure, retention
from audit_app.privacy.holds import privacy_transaction
from audit_app.sentences import sentence
from evals_app.models import CaseRun, Run
from evals_app.selectors import results_for_source
from evals_app.tasks import run_gate, start_draft_run, start_run
from feedback_app import privacy, services
from feedback_app.engine import AlreadyDecided, FeedbackError
from feedback_app.models import FailureRecord
from tests.feedback_app.queues import COHORT, COHORT_FILE, cases_in, files
from tests.support.accounts import audited
from tests.support.server import publish, until

REGRESSIONS = "evals/support/regressions.yaml"


def accept(record, **options):
    options = {"expect": "sends a link", "label": "wrong_answer", **options}
    return services.accept_failure(failure_id=record.pk, actor="user:ana", **options)


def gate(draft):
    run_gate.call(start_draft_run(draft=draft, actor="user:ana").pk)


def fix(draft):
    return drafts.save_files(draft=draft, changes={"agents/support.md": "Send links.\n"}, actor="user:ana")


def go_live(draft):
    review.approve(draft=draft, actor="user:ben", accept_loosening=True)
    return review.publish_draft(draft=draft, actor="user:ben")


def fresh(record):
    return FailureRecord.objects.get(pk=record.pk)


def test_accepting_makes_a_draft_of_its_own_and_changes_nothing_live(server):
    first, second = server.failure("I am a@example.com", "yes"), server.failure("yes", session_id="s2")
    one, two = accept(first, cohort=COHORT_FILE), accept(second)
    text = drafts.workspace(one)[COHORT_FILE]
    assert text.startswith(COHORT)
    assert cases_in(text)[1]["input"] == ["I am [EMAIL_1]", "yes"]
    assert drafts.differing(live_files()[1], drafts.workspace(two)) == [REGRESSIONS]
    assert drafts.problems_in(drafts.workspace(two)).errors == []
    assert (live_files()[0], live_files()[1][COHORT_FILE]) == (server.publication, COHORT)
    with pytest.raises(AlreadyDecided):
        accept(first)
    assert Draft.objects.count() == 2


@pytest.mark.parametrize("cohort", ["elsewhere/a.yaml", "../a.yaml", "zolva.yaml", "agents/new.yaml"])
def test_a_case_cannot_be_put_where_the_gate_would_not_run_it(server, cohort):
    record = server.failure("yes")
    with pytest.raises(FeedbackError):
        accept(record, cohort=cohort)
    assert (fresh(record).status, Draft.objects.count()) == ("pending", 0)


def test_a_failure_is_followed_to_the_release_that_fixes_it_and_through_a_rollback(server, client_as):
    record = server.failure("yes")
    gate(draft := accept(record))
    assert results_for_source(record.pk).first().status == "failed"
    gate(draft := fix(draft))
    publication = go_live(draft)

    record = fresh(record)
    assert (record.draft, record.fixed_in, record.guarded) == (draft, publication, True)
    assert record.time_to_fix == publication.at - record.created_at
    [fixed] = audited("failure_fixed")
    assert fixed.labels["seconds"] == int(record.time_to_fix.total_seconds())
    officer = client_as("compliance")
    page = officer.get(record.get_absolute_url()).text
    links = (results_for_source(record.pk).first(), draft, publication)
    assert all(f'href="{linked.get_absolute_url()}"' in page for linked in links)
    assert record.get_absolute_url() in officer.get(draft.get_absolute_url()).text
    with pytest.raises(FeedbackError):
        services.reopen_failure(failure_id=record.pk, actor="user:ana")

    review.roll_back(to=server.publication, after=publication.number, reason="oops", actor="user:ben")
    assert "nothing checks for this failure" in officer.get(record.get_absolute_url()).text
    services.reopen_failure(failure_id=record.pk, actor="user:ana")
    assert fresh(record).status == "pending"
    rows = server_log().rows(
        types=["failure_accepted", "failure_fixed", "failure_viewed", "failure_reopened"]
    )
    assert {sentence(row) for row in rows} == {
        f"ana accepted a failure as a test, in change {draft.pk}",
        f"Release {publication.number} went live with a failure's test passing",
        "compliance read a failure in the queue",
        "ana put a failure back in the queue",
    }


def test_a_case_published_by_override_is_not_fixed_until_it_passes(server):
    record = server.failure("yes")
    gate(draft := accept(record))
    review.override_gate(draft=draft, reason="urgent", actor="user:root")
    go_live(draft)
    assert (fresh(record).guarded, fresh(record).fixed_in) == (True, None)
    gate(later := fix(drafts.create_draft(title="Fix", actor="user:ana")))
    assert go_live(later) == fresh(record).fixed_in


def test_two_failures_accepted_side_by_side_can_both_be_published(server):
    records = [server.failure("yes", session_id=name) for name in "ab"]
    one, two = map(accept, records)
    gate(one := fix(one))
    go_live(one)
    gate(two := drafts.rebase_draft(draft=two, actor="user:ana"))
    go_live(two)
    assert [case["source"] for case in cases_in(live_files()[1][REGRESSIONS])] == [r.pk for r in records]


def test_discarding_a_change_puts_its_failures_back_in_the_queue(server):
    first, second = server.failure("yes"), server.failure("yes", session_id="s2")
    draft = accept(second, draft=accept(first))
    assert len(cases_in(drafts.workspace(draft)[REGRESSIONS])) == 2
    drafts.discard_draft(draft=draft, actor="user:ana")
    assert [(fresh(r).status, fresh(r).failure.expect) for r in (first, second)] == [
        ("pending", "sends a link")
    ] * 2


@pytest.mark.parametrize("who", [{"customer_ref": "c1"}, {"session_id": "s1"}])
def test_erasure_reaches_failures_cases_and_results_and_spares_other_customers(server, who):
    theirs = server.failure("yes sentinel", note="sentinel")
    other = server.failure("yes please", session_id="s2", customer_ref="c2")
    draft = fix(accept(other, draft=accept(theirs, expect="sends sentinel a link")))
    gate(draft)
    publication = go_live(draft)
    subject = registry.subject_for("c1", actor="user:ana")
    [shown] = privacy.evidence(subject)
    assert (shown["note"], shown["fixed_in_release"]) == ("sentinel", publication.number)

    assert erasure.erase(**who, actor="user:ana").erased["failures"] == 1
    left = [*Blob.objects.values(), *CaseRun.objects.values(), *FailureRecord.objects.values()]
    assert "sentinel" not in str([left, [row.step for row in server_log().rows()]])
    assert [case["source"] for case in cases_in(live_files()[1][REGRESSIONS])] == [other.pk]
    assert live_files()[1].release == publication.release_id


COPIES = {
    "a run": lambda draft: start_run(actor="user:ana"),
    "a draft's run": lambda draft: start_draft_run(draft=draft, actor="user:ana"),
    "an edit": lambda draft: drafts.save_files(
        draft=draft, changes={REGRESSIONS: f"# Mine.\n{live_files()[1][REGRESSIONS]}"}, actor="user:ana"
    ),
}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_begun_while_an_erasure_is_uncommitted_holds_none_of_the_words(server, copy):
    gate(draft := fix(accept(server.failure("yes sentinel"))))
    go_live(draft)
    draft = drafts.create_draft(title="Another", actor="user:ana")

    def make():
        with suppress(ConfigError), closing(connections["default"]):
            COPIES[copy](draft)

    def waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    other = threading.Thread(target=make)
    with privacy_transaction():
        erasure.erase_subject(registry.subject_for("c1", actor="user:ana"), "")
        other.start()
        until(waits)
    other.join()
    assert "sentinel" not in str([list(model.objects.values()) for model in (Blob, Run, CaseRun)])


def test_retention_keeps_a_redacted_case_and_a_later_erasure_still_finds_it(server, monkeypatch, client_as):
    settings = files()["zolva.yaml"] + "retention: { conversations_days: 30 }\n"
    publish(files(**{"zolva.yaml": settings}), server.folder)
    kept = server.failure("yes sentinel", note="private")
    server.failure("yes", session_id="s2")
    draft = accept(kept, corrected_reply="private")
    later = timezone.now() + timedelta(days=31)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: later)
        assert retention.apply(actor="system").erased == 2

    [left] = FailureRecord.objects.values()
    assert not any(word in str(left) for word in ("private", "sentinel", "'s1'"))
    assert "sentinel" in drafts.workspace(draft)[REGRESSIONS]
    assert "no longer kept" in client_as("auditor").get(kept.get_absolute_url()).text
    erasure.erase(customer_ref="c1", actor="user:ana")
    assert (FailureRecord.objects.count(), drafts.workspace(draft)[REGRESSIONS]) == (0, "")


def test_a_cohort_that_an_erasure_emptied_takes_the_next_case(server):
    gate(draft := fix(accept(server.failure("yes"))))
    go_live(draft)
    erasure.erase(customer_ref="c1", actor="user:ana")
    record = server.failure("yes", session_id="s2", customer_ref="c2")
    assert [case["source"] for case in cases_in(drafts.workspace(accept(record))[REGRESSIONS])] == [record.pk]


def test_a_waiting_failure_says_when_a_later_release_fixed_one_like_it(server, client_as):
    first, waiting = server.failure("yes"), server.failure("yes", session_id="s2")
    officer, hint = client_as("compliance"), "May be fixed already."
    draft = fix(accept(first))
    gate(draft)
    assert hint not in officer.get("/failures/").text
    number = go_live(draft).number
    for url in ("/failures/", waiting.get_absolute_url()):
        assert f"Release {number} came later" in officer.get(url).text

    after_the_fix = server.failure("hello", session_id="s3")
    assert hint not in officer.get(after_the_fix.get_absolute_url()).text
    assert hint not in officer.get("/failures/").text


def test_messages_to_a_paused_agent_are_no_failures(server):
    releases.pause_agent(agent="support", actor="user:ana", reason="A drill")
    answers = [server.talk("hello", session_id=session)[0] for session in ("s1", "s2")]
    assert [answer["status"] for answer in answers] == ["escalated", "escalated"]
    assert not FailureRecord.objects.exists()


def test_a_customer_is_found_in_either_case(server, client_as):
    record = server.failure("yes", customer_ref="c4")
    assert record.get_absolute_url() in client_as("compliance").get("/failures/?q=C4").text
