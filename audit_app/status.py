"""The chain's status, for the badge, the Audit screen and the API."""

import logging
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.utils import timezone
from django.utils.translation import gettext as _

from audit_app.engine.findings import Fault, FaultCode
from audit_app.engine.steps import StepType
from audit_app.models import AuditRow, ChainState
from audit_app.services import record_action

logger = logging.getLogger(__name__)

STALE_AFTER = timedelta(minutes=2)


class ChainHealth(StrEnum):
    #: The log is intact.
    GREEN = "green"
    #: The log has not been checked or signed lately.
    AMBER = "amber"
    #: The log is broken.
    RED = "red"


@dataclass(frozen=True, slots=True)
class ChainStatus:
    state: ChainHealth
    #: The reason for that state, in a sentence.
    detail: str
    #: The number of the last row.
    rows: int
    checked_at: datetime | None
    checked_rows: int
    signed_at: datetime | None
    signed_rows: int
    fully_verified_at: datetime | None
    fully_verified_rows: int
    #: How far the full verification under way has got.
    verifying_row: int | None
    epoch: int
    public_key: str
    fault: Fault | None
    broken_at: datetime | None
    #: All the damage that has not been acknowledged. Until `surveyed_at` is set, only the first fault.
    faults: tuple[Fault, ...] = ()
    #: Identifies the list in `faults`, for acknowledging it. Empty until the list is complete.
    fingerprint: str = ""
    surveyed_at: datetime | None = None

    @property
    def intact(self) -> bool:
        return self.state == ChainHealth.GREEN


def stored_state() -> ChainState:
    return ChainState.objects.filter(pk=1).first() or ChainState()


def listed_faults(state: ChainState) -> tuple[Fault, ...]:
    if not state.fault:
        return ()
    return tuple(Fault(**fault) for fault in (state.damage["faults"] if state.damage else [state.fault]))


def last_row() -> int:
    return AuditRow.objects.order_by("-seq").values_list("seq", flat=True).first() or 0


def find_tail_cut(state: ChainState, rows: int) -> Fault | None:
    """A fault if the log has fewer rows than were last verified, even if no checkpoint covered them yet.

    Read `state` before counting `rows`. Otherwise rows added in between would look like a cut.
    """
    if rows >= state.checked_rows:
        return None
    message = (
        f"The log ends at row {rows}, but had {state.checked_rows} rows: row {rows + 1} onwards is gone."
    )
    return Fault(FaultCode.TAIL_CUT, rows + 1, message, state.checked_rows)


def chain_status(now: datetime | None = None) -> ChainStatus:
    """Report what the background jobs last found. This makes two indexed queries, and verifies nothing."""
    state = stored_state()
    rows = last_row()
    fault = Fault(**state.fault) if state.fault else find_tail_cut(state, rows)
    faults = listed_faults(state)
    if fault:
        health, detail = ChainHealth.RED, fault.message
        faults = faults or (fault,)
    elif reason := _why_unconfirmed(state, rows, now or timezone.now()):
        health, detail = ChainHealth.AMBER, reason
    else:
        health, detail = ChainHealth.GREEN, _("Every row checked is as it was written.")
    return ChainStatus(
        state=health,
        detail=detail,
        rows=rows,
        checked_at=state.checked_at,
        checked_rows=state.checked_rows,
        signed_at=state.signed_at,
        signed_rows=state.signed_rows,
        fully_verified_at=state.swept_at,
        fully_verified_rows=state.swept_rows,
        verifying_row=state.sweep["size"] if state.sweep and not state.fault else None,
        epoch=state.epoch,
        public_key=state.public_key,
        fault=fault,
        broken_at=state.broken_at,
        faults=faults,
        fingerprint=state.damage["fingerprint"] if fault and state.damage else "",
        surveyed_at=state.surveyed_at if fault and state.damage else None,
    )


def _why_unconfirmed(state: ChainState, rows: int, now: datetime) -> str:
    if trouble := state.trouble or state.sweep_trouble:
        return _("The log could not be checked. %s") % trouble
    if state.signing_trouble:
        return _("The log is not being signed. %s") % state.signing_trouble
    if rows == 0:
        return _("The log has no rows, so there is nothing to vouch for.")
    if state.checked_at is None or state.checked_rows == 0 or state.signed_at is None:
        return _("The log has not been checked yet. A running server checks it every few seconds.")
    if now - state.checked_at > STALE_AFTER:
        return _("The last check is out of date. A running server checks the log every few seconds.")
    return ""


def mark_broken(fault: Fault, *, seen: ChainState, now: datetime) -> None:
    """Turn the status red, unless it is red already or a new epoch has been opened since `seen` was read."""
    logger.error("The audit log is broken: %s", fault.message)
    ChainState.objects.get_or_create(pk=1)
    current = ChainState.objects.filter(pk=1, epoch=seen.epoch, broken_at=None)
    # The status is committed first and separately, because a broken log may refuse the new row.
    if current.update(fault=asdict(fault), broken_at=now, sweep=None, damage=None, surveyed_at=None):
        labels: dict[str, str | int] = {"code": fault.code, "row": fault.row}
        record_action(StepType.BREAK_DETECTED, actor="system", data={"message": fault.message}, labels=labels)
