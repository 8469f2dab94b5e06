"""The gate on a draft: its check before publishing, and its panel on the review page."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.config.failure_cases import case_sources
from agents_app.releases import drafts
from agents_app.releases.hooks import CheckOutcome
from agents_app.releases.models import Draft
from agents_app.releases.privacy import sources_in
from evals_app import selectors
from evals_app.models import CaseRun, Run


def runs_that_count(draft: Draft) -> QuerySet[Run]:
    """The draft's valid runs, newest first. Any edit or rebase voids them, even if no file differs."""
    return selectors.runs().filter(
        draft=draft,
        revision=draft.revision,
        workspace_hash=draft.release_id,
        base_number=draft.base_id,
        whole=True,
        live_tools=False,
    )


def outcome(draft: Draft) -> CheckOutcome:
    """The result of the check. The newest run decides, so a later red run overrules a green one."""
    if (run := runs_that_count(draft).first()) is None:
        if Run.objects.filter(draft=draft).exists():
            return CheckOutcome(
                "missing", _("The change is not as it was when the gate last ran. Run it again.")
            )
        return CheckOutcome("missing", _("The gate has not been run on this change."))
    url = run.get_absolute_url()
    if run.under_way:
        return CheckOutcome("running", _("The gate is running."), url=url)
    if run.status != Run.Status.FINISHED:
        return CheckOutcome("failed", _("The last test run did not finish."), {"run": run.pk}, url)
    evidence = {
        "run": run.pk,
        "release": run.workspace_hash,
        "base": run.base_number,
        "passed": run.passed,
        "total": run.total,
        "errors": run.errors,
        "models": run.model_names,
        "red_runs_before": _red_runs_before(run),
    }
    if run.gate_passed:
        return CheckOutcome(
            "passed", _("Green: %(passed)d of %(total)d tests passed.") % evidence, evidence, url
        )
    return CheckOutcome("failed", _("Red: %(passed)d of %(total)d tests passed.") % evidence, evidence, url)


def panel(request: HttpRequest, draft: Draft) -> dict[str, Any]:
    if (run := runs_that_count(draft).first()) is None:
        return {"draft": draft, "run": None, "voided": selectors.runs().filter(draft=draft).first()}
    facts = {"red_before": _red_runs_before(run), "unproven": _passing_without_a_fix(draft, run)}
    return {**selectors.results(run), "draft": draft, **facts}


def after_closing(draft: Draft) -> None:
    """When a change is published, make its last run the release's first result, even if it is red."""
    if not draft.publication_id:
        return
    run = runs_that_count(draft).filter(status=Run.Status.FINISHED).first()
    # Each run on a release is compared with the one before, so none may be added before a later one.
    if run and not selectors.release_runs().filter(pk__gt=run.pk).exists():
        Run.objects.filter(pk=run.pk).update(subject="", release_number=draft.publication_id)


def _passing_without_a_fix(draft: Draft, run: Run) -> int:
    """How many cases made from failures pass, in a change that holds nothing but cases."""
    if not draft.is_open or run.status != Run.Status.FINISHED:
        return 0
    before, after = drafts.base_workspace(draft), drafts.workspace(draft)
    if not all(case_sources(after.get(path, ""), path) for path in drafts.differing(before, after)):
        return 0
    added = sources_in(after) - sources_in(before)
    return run.cases.filter(status=CaseRun.Status.PASSED, source__in=added).count()


def _red_runs_before(run: Run) -> int:
    """How often the same files failed before. Models vary, so someone could rerun them until they pass."""
    same_files = Run.objects.filter(workspace_hash=run.workspace_hash, pk__lt=run.pk)
    return same_files.filter(status=Run.Status.FINISHED, gate_passed=False).count()
