"""What the controls are judged on, gathered with a few indexed queries."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import QuerySet

from audit_app.chain import server_log
from audit_app.deployment import Deployment
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import AuditError, Header, parse_header, time_text
from audit_app.engine.steps import AGENT_SOURCES, StepType
from audit_app.engine.verifier import Epoch, acknowledged_damage
from audit_app.models import AuditRow
from audit_app.stores import OrmAuditStore

#: Only this many of the latest replies are examined, so that the report stays quick on a large log.
SAMPLE = 1000


@dataclass(frozen=True)
class Facts:
    now: datetime
    days: int
    deployment: Deployment | None
    log_intact: bool
    #: Why the log is, or is not, known to be intact.
    log_detail: str
    signed_rows: int
    epoch: int

    @property
    def since(self) -> datetime:
        return self.now - timedelta(days=self.days)

    def count(self, type: str, *, by_staff: bool = False) -> int:
        rows = self._rows.filter(type=type)
        if by_staff:
            rows = rows.exclude(actor__in=["", server_log().id_of("actor", "system") or ""])
        if not self._left_out:
            return rows.count()
        return sum(seq not in self._left_out for seq in rows.values_list("seq", flat=True))

    @cached_property
    def damage(self) -> Epoch:
        return acknowledged_damage(OrmAuditStore())

    @cached_property
    def _left_out(self) -> Ranges:
        return self.damage.left_out()

    @cached_property
    def sent(self) -> list[Header]:
        """The latest messages to customers, without the drafts that were blocked."""
        texts = self._rows.filter(type=StepType.RESPONSE).order_by("-seq").values_list("seq", "header")
        headers = []
        for seq, text in texts[:SAMPLE]:
            if seq in self._left_out:
                continue
            try:
                headers.append(parse_header(text))
            except AuditError:
                continue  # the control on the log's integrity reports it
        return [header for header in headers if not header.labels.get("blocked")]

    @cached_property
    def replies(self) -> list[Header]:
        """Those with which an agent answered, in its model's words or in a procedure's or confirmation's."""
        return [header for header in self.sent if header.labels.get("source") in AGENT_SOURCES]

    @cached_property
    def _rows(self) -> QuerySet[AuditRow]:
        """The rows from the period's first onwards. Filtering by number lets a count read only an index."""
        period = AuditRow.objects.filter(at__gte=time_text(self.since)).order_by("at", "seq")
        earliest = period.values_list("seq", flat=True)[:SAMPLE]
        first = next((seq for seq in earliest if seq not in self._left_out), min(earliest, default=None))
        return AuditRow.objects.none() if first is None else AuditRow.objects.filter(seq__gte=first)
