"""The task that performs a run, and the functions that queue it."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django_tasks import task

from agents_app.engine.config import ConfigError, Problem, Workspace, is_config
from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.runtime import Runtime
from agents_app.releases import drafts, live, release_files
from agents_app.releases import selectors as releases
from agents_app.releases.models import Draft
from audit_app.privacy.holds import privacy_transaction
from evals_app import comparisons, services
from evals_app.engine import EvalReport, GateRunner
from evals_app.heartbeat import run_with_heartbeat
from evals_app.models import Run

logger = logging.getLogger(__name__)

_NO_TESTS = "There are no tests to run, and the gate cannot pass on nothing. Add a test set in a change."
_SEE_THE_EDITOR = "There is a mistake here. The file's editor explains it."


def start_run(*, actor: str) -> Run:
    """Queue every cohort and synthetic of the live release, unless that is under way. Raises `NoRelease`."""
    services.fail_abandoned_runs(actor="system")
    # With this lock, an erasure either finds this run or has ended before the files are read.
    with privacy_transaction():
        if (publication := releases.live_publication()) is None:
            raise live.NoRelease
        same = Run.objects.filter(workspace_hash=publication.release_id, subject="", status__in=Run.UNDER_WAY)
        if run := same.defer("files").first():
            return run
        return _queue(releases.workspace_of(publication.release), actor, release_number=publication.number)


def start_draft_run(*, draft: Draft, actor: str) -> Run:
    """Queue the gate on a draft as it now stands. Raises `ChangeRefused` if the draft is closed."""
    services.fail_abandoned_runs(actor="system")
    with privacy_transaction():
        draft = drafts.locked(draft)
        under_way = Run.objects.filter(draft=draft, status__in=Run.UNDER_WAY).defer("files")
        if run := under_way.filter(revision=draft.revision).first():
            return run
        for stale in under_way:
            services.fail_run(run=stale, error=services.EDITED, actor=actor)
        bound = {"draft": draft, "revision": draft.revision, "base_number": draft.base_id}
        return _queue(drafts.workspace(draft), actor, subject=f"draft:{draft.pk}", **bound)


@transaction.atomic
def start_comparison(*, draft: Draft) -> None:
    """Queue the hostile model on a draft and on its base. Raises `ChangeRefused` if the draft is closed."""
    compare.enqueue(comparisons.queue(draft=draft).pk, draft.pk)


@task()
def compare(comparison_id: int, draft_id: int) -> None:
    comparisons.perform(comparison_id=comparison_id, draft=Draft.objects.get(pk=draft_id))


def _queue(workspace: Workspace, actor: str, **facts: object) -> Run:
    run = Run.objects.create(
        files=services.files_to_keep(workspace), workspace_hash=workspace.release, actor=actor, **facts
    )
    run.task_id = run_gate.enqueue(run.pk).id
    run.save(update_fields=["task_id"])
    services.record_run_action("eval_run_started", run, actor)
    return run


@task()
def run_gate(run_id: int) -> None:
    if (run := services.claim_run(run_id=run_id)) is None:
        return
    try:
        if (report := _perform(run)) is not None:
            services.finish_run(run=run, report=report, actor="system")
    except ConfigError as error:
        services.fail_run(run=run, error=_error_text(error, run), actor="system")
    except BaseException as error:
        cause = f"The test run was cut short by {type(error).__name__}. Start it again."
        services.fail_run(run=run, error=cause, actor="system")
        if not isinstance(error, Exception):
            raise
        # It is not raised again, because the task table would store its message, which may quote a customer.
        logger.exception("Eval run %s failed", run.pk)


def _error_text(error: ConfigError, run: Run) -> str:
    """The problems, one a line, with each file named as the console names it.

    A message about a cohort is left out. It may quote a case, and a run's error outlasts that case's erasure.
    """
    texts = services.files_of_run(run)
    files = release_files.files_of(texts)
    problems = []
    for problem in error.problems:
        if problem.file not in files:
            problems.append(problem)
            continue
        place = files[problem.file].title
        if problem.line:
            place += f", line {problem.line}"
        may_quote_a_case = is_config(problem.file) and "cases" in texts[problem.file]
        problems.append(Problem(place, None, _SEE_THE_EDITOR if may_quote_a_case else problem.message))
    return str(ConfigError(dict.fromkeys(problems)))


def record_past_run(*, at: datetime, actor: str, workspace: Workspace | None = None) -> Run:
    """Run the live release, or `workspace`, here and now, and keep the results as of `at`. For demo data.

    Runs are compared in the order that they were stored, so record the oldest first.
    """
    runtime = live.runtime(newest=True) if workspace is None else live.assemble(workspace)
    began = timezone.now()
    report = asyncio.run(GateRunner(EmbeddedApp(runtime), live_tools=False).run())
    ended = at + (timezone.now() - began)
    return services.record_run(report=report, started_at=at, finished_at=ended, whole=True, actor=actor)


@dataclass
class _ProgressCounter:
    done: int = 0
    planned: int = 0

    def __call__(self, done: int, planned: int) -> None:
        self.done, self.planned = done, planned


def _runtime(run: Run) -> Runtime:
    if run.draft is None:
        return live.assemble(services.files_of_run(run))
    if run.draft.revision != run.revision:
        raise ConfigError(services.EDITED)
    return drafts.runtime(run.draft)


def _perform(run: Run) -> EvalReport | None:
    """The report, or None if somebody stopped the run."""
    counter = _ProgressCounter()

    def beat() -> bool:
        return services.report_progress(run=run, done=counter.done, planned=counter.planned)

    # This comes first, so that it is there even if the tests cannot run and an admin overrides the gate.
    if run.draft is not None and run.draft.revision == run.revision:
        comparisons.perform_for_gate(run.draft, beat)
    runner = GateRunner(EmbeddedApp(_runtime(run)), live_tools=False, progress=counter)
    if not (suite := runner.load()):
        raise ConfigError(_NO_TESTS)
    return run_with_heartbeat(runner.run_suite(suite), beat)
