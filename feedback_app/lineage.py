"""Follows a failure's case through its change into a release."""

from agents_app.releases.models import Draft, Publication
from agents_app.releases.privacy import sources_in
from agents_app.releases.selectors import workspace_of
from audit_app.engine.steps import StepType
from audit_app.services import record
from evals_app.models import CaseRun
from evals_app.selectors import results_for_source
from feedback_app import services
from feedback_app.models import FailureRecord


def after_release(publication: Publication) -> None:
    """Record which cases are live, and which failures this release fixes.

    A failure is fixed when a release goes live on which its case has passed. An override does not count.
    """
    sources = sources_in(workspace_of(publication.release))
    accepted = FailureRecord.objects.filter(status="accepted")
    accepted.filter(guarded=True).exclude(pk__in=sources).update(guarded=False)
    accepted.filter(guarded=False, pk__in=sources).update(guarded=True)
    steps = []
    for stored in accepted.filter(guarded=True, fixed_in=None):
        results = results_for_source(stored.pk).filter(run__workspace_hash=publication.release_id)
        if results.values_list("status", flat=True).first() == CaseRun.Status.PASSED:
            accepted.filter(pk=stored.pk).update(fixed_in=publication)
            seconds = max(0, int((publication.at - stored.created_at).total_seconds()))
            steps.append(
                services.step_about(
                    stored.failure,
                    StepType.FAILURE_FIXED,
                    "system",
                    {},
                    seconds=seconds,
                    number=publication.number,
                )
            )
    record(*steps)


def after_closing(draft: Draft) -> None:
    """Put the failures of a discarded change back in the queue."""
    if draft.state == Draft.State.DISCARDED:
        for stored in FailureRecord.objects.filter(draft=draft, guarded=False):
            if stored.session_id:
                services.reopen_failure(failure_id=stored.pk, actor="system")
