"""Reading the scorecard from what was counted. No query here scans the log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import BigIntegerField, Count, ExpressionWrapper, F, Q, QuerySet, Sum, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import Exact, GreaterThan
from django.utils import timezone

from audit_app.chain import server_log
from audit_app.engine.scorecard.aggregate import ReleaseMarker
from audit_app.engine.scorecard.figures import ConversationSet
from audit_app.engine.scorecard.report import DailyGroup, Scorecard, report
from audit_app.engine.scorecard.scope import ScorecardScope, scope_of
from audit_app.engine.scorecard.tally import DAY, Mark, Tally, from_micros, to_micros
from audit_app.engine.verifier import acknowledged_damage
from audit_app.scorecard import tables
from audit_app.scorecard.models import Cell, Counted, StoredRelease, StoredTally
from audit_app.stores import OrmAuditStore
from zolva_base.encryption import clean_text

Rows = TypeVar("Rows", bound=Counted)


def releases() -> list[ReleaseMarker]:
    found = tables.fetch(StoredRelease.objects.all(), *ReleaseMarker._fields)
    return sorted(ReleaseMarker(*row) for row in found)


def scope(**filters: Any) -> ScorecardScope:
    """Raises `ScorecardError` for a filter that cannot be read."""
    return scope_of(now=timezone.now(), releases=releases(), **filters)


def scorecard(scope: ScorecardScope, rows_behind: int = 0, *, trend: bool = True) -> Scorecard:
    """Whole days are read from cells. Only the part-days at the period's two ends are read from tallies."""
    now = to_micros(scope.now)
    # The whole days are those from `first` up to, but not including, `stop`.
    first = (scope.start + DAY - 1) // DAY
    stop = scope.end // DAY
    cells = _matching(Cell.objects.filter(day__gte=first, day__lt=stop), scope)
    groups = _grouped(cells, Sum("conversations"))
    if first <= stop:
        ends = [(scope.start, first * DAY), (stop * DAY, scope.end)]
    else:
        ends = [(scope.start, scope.end)]
    tallies = _matching(StoredTally.objects.all(), scope)
    for start, end in ends:
        if start < end:
            groups += _grouped(tallies.filter(started__gte=start, started__lt=end), Count("pk"))
    # Correct the pending mark of tallies whose window has closed since the last tick, and of those that a
    # replica with a fast clock settled early.
    # Adding 0 to `started` stops the planner from using its index, which would read the whole period.
    began = ExpressionWrapper(F("started") + 0, output_field=BigIntegerField())
    period = tallies.alias(began=began).filter(began__gte=scope.start, began__lt=scope.end)
    for stale in (Q(pending=1, closes__lte=now), Q(pending=0, closes__gt=now)):
        for day, marks, conversations, tokens in _grouped(period.filter(stale), Count("pk")):
            groups.append(DailyGroup(day, marks, -conversations, -tokens))
            groups.append(DailyGroup(day, marks ^ Mark.PENDING, conversations, tokens))
    fixed = tallies.filter(fixed_after__isnull=False, started__gte=scope.start, started__lt=scope.end)
    fixes = [seconds for (seconds,) in tables.fetch(fixed, "fixed_after")]
    latest = StoredTally.objects.order_by("-pk").values_list("state", flat=True).first()
    days = tables.decode(latest).days if latest else None
    left_out = acknowledged_damage(OrmAuditStore()).rows_left_out
    return report(scope, groups, fixes, releases(), days, rows_behind, trend=trend, rows_left_out=left_out)


def conversations(scope: ScorecardScope, having: ConversationSet) -> QuerySet[StoredTally]:
    rows = _matching(StoredTally.objects.filter(started__gte=scope.start, started__lt=scope.end), scope)
    if having.every & Mark.PENDING:
        rows = rows.filter(closes__gt=to_micros(scope.now))
    if having.none & Mark.PENDING:
        rows = rows.filter(closes__lte=to_micros(scope.now))
    every, none = having.every & ~Mark.PENDING, having.none & ~Mark.PENDING
    rows = rows.filter(Exact(F("marks").bitand(every | none), every))
    return rows.filter(GreaterThan(F("marks").bitand(having.some), 0)) if having.some else rows


@dataclass(frozen=True, slots=True)
class ListedConversation:
    tally: Tally
    #: Empty once erased.
    session_id: str
    started: datetime
    marks: int


def with_session_ids(rows: list[StoredTally], now: datetime) -> list[ListedConversation]:
    names = server_log().names(row.session for row in rows)
    return [
        ListedConversation(
            tally,
            clean_text(names.get(tally.session, "")),
            from_micros(tally.started),
            tally.marks(to_micros(now)),
        )
        for tally in (tables.decode(row.state) for row in rows)
    ]


def agents_and_channels() -> tuple[list[str], list[str]]:
    pairs = tables.fetch(Cell.objects.distinct(), "agents", "channel")
    agents: set[str] = set()
    channels: set[str] = set()
    for encoded_agents, encoded_channel in pairs:
        agents.update(map(clean_text, tables.decode_names(encoded_agents)))
        channels.update(map(clean_text, tables.decode_names(encoded_channel)))
    return sorted(agents), sorted(channels)


def _matching(rows: QuerySet[Rows], scope: ScorecardScope) -> QuerySet[Rows]:
    """Filter by channel, agent and release. `contains` is not used, because on SQLite it ignores case."""
    if scope.channel:
        rows = rows.filter(channel=tables.encode_names([scope.channel]))
    if scope.agent:
        rows = rows.filter(GreaterThan(StrIndex("agents", Value(tables.encode_names([scope.agent]))), 0))
    if scope.release:
        start = tables.encode_names([scope.release]).removesuffix('"')
        rows = rows.filter(GreaterThan(StrIndex("releases", Value(start)), 0))
    return rows


def _grouped(rows: QuerySet[Rows], size: Count | Sum) -> list[DailyGroup]:
    summed = rows.values("day", "marks").annotate(size=size, used=Sum("tokens"))
    return [DailyGroup(*map(int, row)) for row in tables.fetch(summed, "day", "marks", "size", "used")]
