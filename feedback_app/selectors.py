"""Reading the queue."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from agents_app.engine.config import Problems
from agents_app.engine.config.failure_cases import case_indexes
from agents_app.releases.models import Draft
from agents_app.releases.selectors import live_files, workspace_of
from feedback_app.models import FailureRecord

MAX_GROUPS, SHOWN_IN_GROUP = 30, 3
_GROUP = ("agent", "kind", "cause")


@dataclass(frozen=True)
class FailureGroup:
    """The pending failures that share an agent and a cause."""

    count: int
    newest: datetime
    #: The oldest few.
    shown: list[FailureRecord]
    #: A failure with the same agent and cause that was fixed after all of these had happened.
    fixed: FailureRecord | None


def records() -> QuerySet[FailureRecord]:
    return FailureRecord.objects.defer("body").select_related("draft", "fixed_in")


def matching(*, q: str = "", **columns: str) -> QuerySet[FailureRecord]:
    found = records().filter(**{name: value for name, value in columns.items() if value})
    named = Q(pk__iexact=q) | Q(session_id__iexact=q) | Q(customer_ref__iexact=q)
    return found.filter(named) if q else found


def groups(found: QuerySet[FailureRecord]) -> tuple[list[FailureGroup], bool]:
    """The largest groups, and whether there are more."""
    counted = found.values(*_GROUP).annotate(count=Count("*"), newest=Max("created_at"))
    rows = list(counted.order_by("-count", *_GROUP)[: MAX_GROUPS + 1])
    made = []
    for row in rows[:MAX_GROUPS]:
        members = found.filter(**{name: row[name] for name in _GROUP})
        if shown := list(members.order_by("created_at", "pk")[:SHOWN_IN_GROUP]):
            made.append(
                FailureGroup(row["count"], row["newest"], shown, fixed_since(shown[0], row["newest"]))
            )
    return made, len(rows) > MAX_GROUPS


def group_of(record: FailureRecord) -> QuerySet[FailureRecord]:
    return records().filter(status="pending", **{name: getattr(record, name) for name in _GROUP})


def fixed_since(record: FailureRecord, moment: datetime) -> FailureRecord | None:
    """A failure with the same agent and cause, whose fix went live after `moment` and is live still."""
    alike = records().filter(
        status="accepted", guarded=True, **{name: getattr(record, name) for name in _GROUP}
    )
    return alike.filter(fixed_in__at__gt=moment).order_by("-fixed_in", "pk").first()


def next_pending(record: FailureRecord) -> FailureRecord | None:
    """The next failure in its group, or else the first in the next group. The queue wraps round."""
    after = Q(created_at__gt=record.created_at) | Q(created_at=record.created_at, pk__gt=record.pk)
    later_group = (
        Q(agent__gt=record.agent)
        | Q(agent=record.agent, kind__gt=record.kind)
        | Q(agent=record.agent, kind=record.kind, cause__gt=record.cause)
    )
    others = records().filter(status="pending").exclude(pk=record.pk).order_by(*_GROUP, "created_at", "pk")
    own = group_of(record).filter(after).order_by("created_at", "pk")
    return own.first() or others.filter(later_group).first() or others.first()


def previous_in_group(record: FailureRecord) -> FailureRecord | None:
    before = Q(created_at__lt=record.created_at) | Q(created_at=record.created_at, pk__lt=record.pk)
    return group_of(record).filter(before).order_by("-created_at", "-pk").first()


def open_changes(agent: str) -> QuerySet[Draft]:
    """The open changes that already hold a case from one of this agent's failures."""
    ids = FailureRecord.objects.filter(status="accepted", agent=agent).values("draft")
    return Draft.objects.filter(state=Draft.State.OPEN, pk__in=ids).order_by("-pk")


def case_of(record: FailureRecord) -> dict[str, Any] | None:
    """The case as it stands now, in the live release or else in its change."""
    if record.guarded:
        files = live_files()[1]
    elif record.draft:
        files = workspace_of(record.draft.release)
    else:
        return None
    for file in files.config_files():
        if record.pk in files[file] and (document := files.document(file, Problems())):
            for at in case_indexes(files[file], file, {record.pk}):
                return dict(document.get(("cases", at)))
    return None
