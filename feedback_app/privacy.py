"""What this app holds about a customer, and the cases that were made from it."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents_app.conversations.selectors import find
from agents_app.engine.config import Problems
from agents_app.releases import privacy as releases
from agents_app.releases.selectors import live_files
from audit_app.registry import DataSubject
from evals_app import services as evals
from feedback_app.engine.failures import Failure
from feedback_app.models import FailureRecord
from feedback_app.stores import OrmFailureStore

_LINEAGE = {"id", "turn", "agent", "kind", "cause", "created_at", "release", "status", "label", "cohort"}
_DECISION = {"decided_by", "decided_at"}


def sessions(customer_ref: str) -> Iterable[str]:
    found = FailureRecord.objects.filter(customer_ref=customer_ref).exclude(session_id="")
    return found.values_list("session_id", flat=True).distinct()


def lock(subject: DataSubject) -> None:
    """Lock the subject's failures, so that a decision under way cannot store one again after erasure."""
    list(_failures_of(subject).select_for_update().order_by("pk").values_list("pk"))


def erase(subject: DataSubject) -> int:
    found = _failures_of(subject)
    if subject.retention:
        return _expire(found)
    # A failure that is pending again may have left a case in a discarded change, so none is left out.
    if ids := list(found.values_list("pk", flat=True)):
        evals.erase_cases(sources=ids, actor=subject.actor)
        releases.erase_cases(sources=ids)
    return found.delete()[0]


def warnings(subject: DataSubject) -> list[str]:
    """A warning for each live cohort that erasing the subject would leave empty."""
    warning = _(
        "Every test in the test set “%(name)s” for %(agent)s was made from this data. Erasing leaves it "
        "empty, so the release gate will fail until a change removes it or gives it a test."
    )
    ids = list(_failures_of(subject).values_list("pk", flat=True))
    if not (paths := releases.cohorts_emptied_by(ids)):
        return []
    workspace = live_files()[1]
    found = []
    for path in paths:
        document = workspace.document(path, Problems())
        data = document.data if document else {}
        found.append(warning % {"name": data.get("cohort", path), "agent": data.get("agent", _("no agent"))})
    return found


def evidence(subject: DataSubject) -> list[dict[str, Any]]:
    """The subject's failures for an evidence pack, without transcripts, which the pack already has."""
    return [
        {
            **stored.failure.model_dump(mode="json", exclude={"transcript", "instructions"}),
            "change": stored.draft_id,
            "fixed_in_release": stored.fixed_in_id,
        }
        for stored in _failures_of(subject).order_by("created_at")
    ]


def _failures_of(subject: DataSubject) -> QuerySet[FailureRecord]:
    theirs = Q(session_id__in=subject.session_ids)
    if subject.customer_ref:
        theirs |= Q(customer_ref=subject.customer_ref)
    return FailureRecord.objects.filter(theirs)


def _expire(found: QuerySet[FailureRecord]) -> int:
    """Apply retention. A redacted case outlives its conversation, so keep what erasure needs to find it."""
    never_a_case = [stored.pk for stored in found if not stored.failure.expect]
    count = found.filter(pk__in=never_a_case).delete()[0]
    for stored in found.all():
        conversation = find(stored.session_id)
        owner = stored.customer_ref or (conversation and conversation.customer_ref)
        kept = stored.failure.model_dump(include=_LINEAGE | _DECISION)
        kept["status"] = "rejected" if stored.status == "pending" else stored.status
        OrmFailureStore().put(Failure(session_id="", customer_ref=owner, **kept))
        count += 1
    return count
