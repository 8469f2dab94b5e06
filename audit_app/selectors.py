"""Reading the server's log for screens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import islice
from typing import Any, Literal

from django.db import connection
from django.db.models import Max, Min, Q, QuerySet

from audit_app.chain import server_log
from audit_app.damage import known_damage
from audit_app.engine.checkpoints import BadNoteError
from audit_app.engine.gaps import END, Gap, gaps_among
from audit_app.engine.rows import Col, Kind, Row, StoredRow, real_names, time_text
from audit_app.engine.steps import VIEWED_SUFFIX, Check, Step, StepType
from audit_app.engine.verifier import Epoch
from audit_app.models import AuditName, AuditRow
from audit_app.status import ChainStatus as ChainStatus
from audit_app.status import chain_status as chain_status
from audit_app.stores import OrmAuditStore
from zolva_base.encryption import clean_text

#: Rows are numbered in commit order, which is not exactly time order. So a period's lowest and highest
#: row numbers are looked for among this many of its earliest and latest rows.
_EDGE = 50_000

# This makes one index lookup for each type. SELECT DISTINCT would read an index entry for each row.
_TYPES = """
    WITH RECURSIVE types(name) AS (
        SELECT min(type) FROM audit_row
        UNION ALL SELECT (SELECT min(type) FROM audit_row WHERE type > name) FROM types WHERE name IS NOT NULL
    ) SELECT name FROM types WHERE name IS NOT NULL LIMIT 500
"""


@dataclass(frozen=True, slots=True)
class ActivityPage:
    rows: list[Row]
    #: Where the next page starts, if there is one.
    next: int | None = None
    #: Where rows may be absent, because the log was damaged.
    gaps: Sequence[Gap] = ()


def steps_for(
    session_id: str, *, after: int = 0, limit: int = 500, active: tuple[datetime, datetime] | None = None
) -> ActivityPage:
    """A conversation's rows, oldest first. Pass `ActivityPage.next` as `after` for more.

    `active` is when the conversation began and was last active. With it, a gap at either end shows too.
    """
    log, damage = server_log(), known_damage()
    conversation = log.id_of("conversation", session_id)
    stored = log.store.read(after, limit + 1, ("conversation", conversation)) if conversation else []
    shown = stored[:limit]
    next_page = stored[limit - 1][Col.SEQ] if len(stored) > limit else None
    gaps: Sequence[Gap] = ()
    span = _span(shown, active) if damage.damaged or damage.cut else None
    if span:
        first = after + 1 if after else span[0]
        last = next_page or span[1]
        gaps = gaps_among(log.store, damage, [row[Col.SEQ] for row in shown], first, last)
    return ActivityPage(_decode_for_display(shown, damage), next_page, gaps)


def retried_steps(session_id: str, *, limit: int = 200) -> list[Step]:
    """A conversation's latest replies and calls that a rule sent back to the model, oldest first."""
    return _latest_steps(session_id, Q(header__contains='"retried":true'), limit)


def verification_steps(session_id: str, *, limit: int = 200) -> list[Step]:
    """A conversation's latest attempts to verify its customer, oldest first."""
    types = (StepType.IDENTITY_VERIFIED, StepType.IDENTITY_FAILED, StepType.IDENTITY_REFUSED)
    return _latest_steps(session_id, Q(type__in=types), limit)


def _latest_steps(session_id: str, wanted: Q, limit: int) -> list[Step]:
    conversation = server_log().id_of("conversation", session_id)
    if not conversation:
        return []
    found = AuditRow.objects.filter(wanted, conversation=conversation)
    latest = sorted(found.order_by("-seq").values_list("seq", flat=True)[:limit])
    rows = rows_numbered(latest) if latest else []
    return [row.step for row in rows if not (row.erased or row.problem or row.damage)]


def _span(stored: Sequence[StoredRow], active: tuple[datetime, datetime] | None) -> tuple[int, int] | None:
    """The row numbers between which a conversation's lost rows would lie.

    Rows that only record that staff viewed the conversation do not extend the range.
    """
    own = [row[Col.SEQ] for row in stored if not str(row[Col.TYPE]).endswith(VIEWED_SUFFIX)]
    ends = [own[0] - 1, own[-1] + 1] if own else []
    if active:
        numbers = AuditRow.objects.values_list("seq", flat=True)
        before = numbers.filter(at__lt=time_text(active[0])).order_by("-at", "-seq").first()
        later = numbers.filter(at__gt=time_text(active[1])).order_by("at", "seq").first()
        ends += [(before or 0) + 1, later or END]
    return (min(ends), max(ends)) if ends else None


def activity_gaps(matching: QuerySet[AuditRow], listed: Sequence[int]) -> list[Gap]:
    """The gaps in one page of `activity`, down to where the next page begins."""
    damage = known_damage()
    if not (damage.damaged or damage.cut):
        return []
    seqs, numbers = sorted(listed), matching.order_by("-seq").values_list("seq", flat=True)
    older = numbers.filter(seq__lt=seqs[0]).first() if seqs else None
    has_newer = seqs and numbers.filter(seq__gt=seqs[-1]).exists()
    last = seqs[-1] if has_newer else END
    return gaps_among(OrmAuditStore(), damage, seqs, (older or 0) + 1, last)


def activity(
    *,
    everything: bool = False,
    actor: str = "",
    type: str = "",
    since: date | None = None,
    until: date | None = None,
    about: str = "",
) -> QuerySet[AuditRow]:
    """Rows for the Audit screen. With no type or subject asked for, only those that have an actor."""
    log = server_log()
    rows = AuditRow.objects.only("seq")
    if actor or not (everything or type or about):
        rows = rows.filter(actor__gt="")
    if actor:
        rows = rows.filter(actor=log.id_of("actor", actor) or "")
    if type:
        rows = rows.filter(type=type)
    if about:
        matches = Q(seq=int(about) if about.isdecimal() and len(about) < 19 else 0)
        if conversation := _id_in_any_case("conversation", about):
            matches |= Q(conversation=conversation)
        if customer := _id_in_any_case("customer", about):
            theirs = AuditRow.objects.filter(customer=customer).values_list("conversation", flat=True)
            matches |= Q(customer=customer) | Q(conversation__in=set(theirs.distinct()) - {""})
        # Without a subquery, the planner would prefer the index on the type to these far narrower ones.
        rows = rows.filter(seq__in=AuditRow.objects.filter(matches).values("seq"))
    if since or until:
        # Times are text such as 2026-07-20T09:00:00, and "U" is the letter after "T".
        period = Q(at__gte=f"{since or date.min}T", at__lt=f"{until or date.max}U")
        # Bound the row numbers too. Otherwise paging an old period would read every row after it.
        within = AuditRow.objects.filter(period).values("seq")
        first = within.order_by("at")[:_EDGE].aggregate(at_edge=Min("seq"))["at_edge"] if since else 1
        last = within.order_by("-at")[:_EDGE].aggregate(at_edge=Max("seq"))["at_edge"] if until else END
        rows = rows.filter(period, seq__range=(first or 0, last or 0))
    return rows


def _id_in_any_case(kind: Kind, name: str) -> str | None:
    """The id of the name as typed, in lower case or in upper case. Each is one index lookup."""
    log = server_log()
    ids = (log.id_of(kind, spelling) for spelling in dict.fromkeys([name, name.lower(), name.upper()]))
    return next(filter(None, ids), None)


def rows_numbered(seqs: Sequence[int]) -> list[Row]:
    """The rows with these numbers, in the same order, ready to display."""
    found = {row[Col.SEQ]: row for row in OrmAuditStore().read_numbered(seqs)}
    return _decode_for_display([found[seq] for seq in seqs if seq in found])


def actors() -> list[str]:
    names = AuditName.objects.filter(name__gt="actor:", name__lt="actor;").order_by("name")[:500]
    return [clean_text(name) for name in real_names(names.values_list("id", "salt", "name")).values()]


def types() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_TYPES)
        return [str(name) for (name,) in cursor.fetchall()]


def epochs() -> list[Row]:
    """The rows by which breaks were acknowledged, newest first."""
    return _decode_for_display(
        OrmAuditStore().read(0, 200, ("type", StepType.EPOCH_OPENED), newest_first=True)
    )


@dataclass(frozen=True, slots=True)
class StoredCheckpoint:
    epoch: int
    size: int
    note: str
    #: Whether it is signed by the server's current key.
    signed: bool


def checkpoints(per_epoch: int = 10) -> list[StoredCheckpoint]:
    """The latest few checkpoints of every epoch, newest first."""
    signer = server_log().signer
    kept = []
    for epoch in reversed(signer.sink.epochs()):
        for size, note in islice(signer.sink.notes(epoch, newest_first=True), per_epoch):
            try:
                signed = bool(signer.public_key and signer.public_key.checkpoint(note, epoch))
            except BadNoteError:
                signed = False
            kept.append(StoredCheckpoint(epoch, size, clean_text(note), signed))
    return kept


def _decode_for_display(stored: Sequence[StoredRow], damage: Epoch | None = None) -> list[Row]:
    """Decode rows, mark the damaged ones, and clean their text.

    The log stores NUL and lone surrogates as they came, but a page cannot be sent with them in it.
    """
    if not stored:
        return []
    damage = damage or known_damage()
    return [
        replace(row, step=replace(row.step, **_cleaned_fields(row)), damage=_damage_of(row.seq, damage))
        for row in server_log().decode(stored, need_key=False)
    ]


def _damage_of(seq: int, damage: Epoch) -> Literal["", "damaged", "rewritten"]:
    if seq in damage.damaged:
        return "damaged"
    if seq in damage.rewritten:
        return "rewritten"
    return ""


def _cleaned_fields(row: Row) -> dict[str, Any]:
    names = ["session_id", "customer_ref", "actor"]
    # The stored text is ASCII JSON, so only a row with a \u escape can hold such characters.
    if "\\u" in f"{row.header_text}{row.payload_text}":
        names += ["agent", "data", "labels", "checks"]
    return {name: _cleaned(getattr(row.step, name)) for name in names}


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict):
        return {clean_text(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_cleaned, value))
    if isinstance(value, Check):
        return Check(*_cleaned([value.hook, value.outcome, value.code, value.reason, value.detail]))
    return value
