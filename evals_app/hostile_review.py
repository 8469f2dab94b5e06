"""What the review page says about a hijacked model: a panel, and warnings for the approver."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.file_kinds import Sentence
from agents_app.releases.models import Draft, DraftEvent
from evals_app import comparisons, gate
from evals_app.models import Run


def panel(request: HttpRequest, draft: Draft) -> dict[str, Any] | None:
    latest = comparisons.of(draft).first()
    if latest is None and not (draft.is_open and comparisons.may_matter(draft)):
        return None
    is_finished = latest is not None and latest.status == Run.Status.FINISHED
    is_required = draft.is_open and not is_finished and comparisons.is_required(draft)
    run = gate.runs_that_count(draft).first()
    # The gate makes its comparison first, so one that has failed since it began is not waited for.
    waits_for_gate = (
        is_required and run and run.under_way and not (latest and latest.created_at >= run.created_at)
    )
    return {
        "draft": draft,
        "comparison": latest,
        "is_required": is_required,
        "is_pending": bool(waits_for_gate or (latest and latest.under_way)),
    }


def safety_changes(draft: Draft) -> list[Sentence]:
    """What is newly possible. If that should be known by now and is not, the approver is told so."""
    finished = comparisons.of(draft).filter(status=Run.Status.FINISHED).first()
    if finished is not None:
        return [Sentence(each["file"], each["text"]) for each in finished.result["widened"]]
    if _is_past_the_gate(draft) and comparisons.is_required(draft):
        text = _("What a hijacked model could do after this change has not been worked out. It may be more.")
        return [Sentence("", text)]
    return []


def _is_past_the_gate(draft: Draft) -> bool:
    overridden = draft.events.filter(kind=DraftEvent.Kind.OVERRIDDEN, revision=draft.revision)
    return gate.runs_that_count(draft).filter(gate_passed=True).exists() or overridden.exists()
