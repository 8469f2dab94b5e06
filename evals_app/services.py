"""Changes to stored runs. The functions that queue a run are in `tasks`."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django_tasks import default_task_backend
from django_tasks.exceptions import TaskResultDoesNotExist

from agents_app.engine.config import Problems, Workspace, load_workspace_config
from agents_app.engine.config.failure_cases import case_sources
from agents_app.releases import privacy
from agents_app.releases.models import Publication, Release
from agents_app.releases.selectors import workspace_of
from audit_app.privacy.holds import privacy_transaction
from audit_app.registry import DataSubject
from audit_app.services import record_action
from evals_app.engine import EvalReport
from evals_app.engine.report import attempts_data
from evals_app.engine.results import CaseResult, CohortResult
from evals_app.engine.suite import load_suite
from evals_app.models import ABANDONED_AFTER, CaseRun, CohortRun, Run

#: The subject of a recorded run whose files were never published.
FOLDER = "folder"
EDITED = "The change was edited before the test run had finished. Start it again."

_ABANDONED = "The worker stopped before the test run had finished. Start it again."
_ERASED = "An erasure removed data that one of its tests may hold. Start it again."
_ERASED_FIELDS = {"erased": True, "name": "", "expect": "", "reason": "", "customer_ref": "", "attempts": []}


def files_to_keep(workspace: Workspace) -> dict[str, str]:
    """What a queued run stores: the files that an erasure could change in its release."""
    texts = ((path, workspace[path]) for path in workspace.config_files())
    return {path: text for path, text in texts if any(case_sources(text, path))}


def files_of_run(run: Run) -> Workspace:
    """The files of a run that is under way, as they were when it was queued."""
    stored = workspace_of(Release.objects.get(pk=run.workspace_hash))
    return Workspace(stored.changed(run.files or {}), stored.root, run.workspace_hash)


def claim_run(*, run_id: int) -> Run | None:
    """Mark a queued run as running. None if the run was stopped, or another worker has it."""
    queued = Run.objects.filter(pk=run_id, status=Run.Status.QUEUED)
    if queued.update(status=Run.Status.RUNNING, heartbeat_at=timezone.now()):
        return Run.objects.filter(pk=run_id, status=Run.Status.RUNNING).first()
    return None


def report_progress(*, run: Run, done: int, planned: int) -> bool:
    """Record the worker's progress and heartbeat. False means that the run has been stopped."""
    running = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING)
    return bool(running.update(done=done, planned=planned, heartbeat_at=timezone.now()))


@privacy_transaction()
def finish_run(*, run: Run, report: EvalReport, actor: str, at: datetime | None = None) -> None:
    """Keep the results, unless the run was stopped meanwhile."""
    cases = report.cases
    conversations = sum(len(case.attempts) for case in cases)
    still_running = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(
        status=Run.Status.FINISHED,
        finished_at=at or timezone.now(),
        files=None,
        done=conversations,
        planned=conversations,
        gate_passed=report.gate_passed,
        total=len(cases),
        passed=sum(case.passed for case in cases),
        errors=sum(case.status == "error" for case in cases),
        live_tools=report.live_tools,
        model_names=report.models,
        warnings=report.warnings,
        procedures=[asdict(procedure) for procedure in report.procedures],
    )
    run.refresh_from_db()
    if not still_running:
        return
    # A pipeline's checkout may still hold a case that has been erased here.
    erased = privacy.erased_among({case.source for case in cases})
    for cohort in report.results:
        _store_cohort(run, cohort, erased)
    record_run_action(
        "eval_run_finished", run, actor, gate_passed=run.gate_passed, passed=run.passed, total=run.total
    )


@privacy_transaction()
def record_run(
    *,
    report: EvalReport,
    started_at: datetime,
    actor: str,
    finished_at: datetime | None = None,
    whole: bool = False,
) -> Run:
    """Keep a run that was made elsewhere, such as in a nightly pipeline."""
    publication = Publication.objects.filter(release_id=report.release).order_by("-number").first()
    run = Run.objects.create(
        status=Run.Status.RUNNING,
        whole=whole,
        workspace_hash=report.release,
        release_number=publication.number if publication else None,
        subject=FOLDER if publication is None and Publication.objects.exists() else "",
        created_at=started_at,
        actor=actor,
    )
    finish_run(run=run, report=report, actor=actor, at=finished_at)
    return run


@transaction.atomic
def fail_run(*, run: Run, error: str, actor: str) -> bool:
    """End a run that has no results. False if it had ended already."""
    under_way = Run.objects.filter(pk=run.pk, status__in=Run.UNDER_WAY)
    if not under_way.update(status=Run.Status.FAILED, error=error, files=None, finished_at=timezone.now()):
        return False
    record_run_action("eval_run_stopped", run, actor)
    return True


def fail_abandoned_runs(*, actor: str) -> int:
    cutoff = timezone.now() - ABANDONED_AFTER
    silent = Q(status=Run.Status.RUNNING, heartbeat_at__lt=cutoff)
    waiting = Q(status=Run.Status.QUEUED, created_at__lt=cutoff)
    return sum(
        fail_run(run=run, error=_ABANDONED, actor=actor)
        for run in Run.objects.filter(silent | waiting).defer("files")
        if run.status == Run.Status.RUNNING or _task_is_lost(run, cutoff)
    )


def _task_is_lost(run: Run, cutoff: datetime) -> bool:
    """Whether the task is gone, or a worker took it and died before it claimed the run."""
    try:
        taken_at = default_task_backend.get_result(run.task_id).started_at
    except TaskResultDoesNotExist:
        return True
    return taken_at is not None and taken_at < cutoff


def erase_cases(*, sources: Collection[str] = (), customer_ref: str | None = None, actor: str) -> int:
    """Blank the stored results of cases made from these failures, or run as this customer. Counts stay.

    Call it inside the erasure's transaction. It writes no audit row, because the erasure does.
    """
    sources = {str(source) for source in sources if source}
    if not sources and not customer_ref:
        return 0
    # A run under way would store the same words again when it ends.
    for run in Run.objects.filter(status__in=Run.UNDER_WAY):
        if _has_cases_to_erase(files_of_run(run), sources, customer_ref):
            fail_run(run=run, error=_ERASED, actor=actor)
    chosen = Q(source__in=sources)
    if customer_ref:
        chosen |= Q(customer_ref=customer_ref)
    return CaseRun.objects.filter(chosen, erased=False).update(**_ERASED_FIELDS)


def erase_subject(subject: DataSubject) -> int:
    return erase_cases(customer_ref=subject.customer_ref, actor=subject.actor)


def _has_cases_to_erase(workspace: Workspace, sources: Collection[str], customer_ref: str | None) -> bool:
    problems = Problems()
    suite = load_suite(workspace, problems, load_workspace_config(workspace, problems).agents)
    customers = [synthetic.spec.sample_customer for synthetic in suite.synthetics]
    for cohort in suite.cohorts:
        for case in cohort.spec.cases:
            if case.source in sources:
                return True
            customers.append(case.within(cohort.spec).sample_customer)
    return bool(customer_ref) and customer_ref in customers


def _store_cohort(run: Run, cohort: CohortResult, erased: Collection[str]) -> None:
    identity = {"kind": cohort.kind, "agent": cohort.agent, "name": cohort.name}
    on_releases = CohortRun.objects.filter(run__subject="").exclude(run=run)
    previous = on_releases.filter(**identity).order_by("-id").first()
    before = dict(previous.cases.values_list("key", "status")) if previous else {}
    first_ever = previous is None and not on_releases.filter(kind=cohort.kind).exists()
    figures = ("file", "min_pass_rate", "pass_rate", "gate_passed", "total", "passed", "errors")
    stored = CohortRun.objects.create(
        run=run,
        previous_rate=previous.pass_rate if previous else None,
        **identity,
        **{name: getattr(cohort, name) for name in figures},
    )
    facts = ("key", "source", "customer_ref", "line", "grader", "status", "name", "expect", "reason")
    rows = []
    for case in cohort.cases:
        values = {name: getattr(case, name) for name in facts}
        values |= _ERASED_FIELDS if case.source in erased else {"attempts": attempts_data(case)}
        change = "" if first_ever else _change(case, before.get(case.key))
        rows.append(CaseRun(run=run, cohort=stored, change=change, **values))
    CaseRun.objects.bulk_create(rows, batch_size=200)


def _change(case: CaseResult, before: str | None) -> str:
    if before is None:
        return CaseRun.Change.NEW
    passed_before = before == CaseRun.Status.PASSED
    if case.passed == passed_before:
        return ""
    return CaseRun.Change.HEALED if case.passed else CaseRun.Change.BROKE


def record_run_action(action: str, run: Run, actor: str, **labels: int | bool) -> None:
    record_action(
        action,
        actor=actor,
        release=run.workspace_hash,
        data={"subject": run.subject},
        labels={"run": run.pk, **labels},
    )
