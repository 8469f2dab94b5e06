"""The server's saved list of a broken log's damage, which screens read between scans of the whole log."""

from dataclasses import asdict, replace
from datetime import datetime

from audit_app.engine.damage_scan import DamageScan, scan_damage
from audit_app.engine.findings import ROW_FAULTS, Fault, FaultCode
from audit_app.engine.log import AuditLog
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import Col
from audit_app.engine.steps import StepType
from audit_app.engine.verifier import Epoch, acknowledged_damage
from audit_app.models import ChainState
from audit_app.status import find_tail_cut, listed_faults, stored_state
from audit_app.stores import OrmAuditStore

_MAX_FAULTS_SEEN = 100


def list_damage(log: AuditLog, state: ChainState, now: datetime) -> DamageScan:
    """Scan the whole of a log that `state` says is broken, and save the list for screens."""
    seen = faults_seen(log, state)
    # The fingerprint is kept while the damage is the same, so that open pages stay as they are.
    shown = (state.damage or {}).get("fingerprint", "")
    found = scan_damage(log.signer.verifier(), earlier=seen, shown=shown)
    save_damage_list(found, seen, state, now)
    return found


def save_damage_list(found: DamageScan, seen: list[Fault], state: ChainState, now: datetime) -> None:
    damage = {
        "faults": [asdict(fault) for fault in found.faults],
        "fingerprint": found.fingerprint,
        "seen": [asdict(fault) for fault in seen],
        "last_row": [found.cursor.size, str(found.cursor.last)],
    }
    same_break = ChainState.objects.filter(pk=1, epoch=state.epoch, broken_at=state.broken_at)
    same_break.update(damage=damage, surveyed_at=now)


def faults_seen(log: AuditLog, state: ChainState) -> list[Fault]:
    """The fault that broke the log, then each cut seen since.

    Nothing is signed while the log is broken, so a later scan could not find those cuts by itself.
    """
    if not state.damage:
        first_fault = Fault(**state.fault)
        break_rows = log.store.read(state.signed_rows, 1, ("type", StepType.BREAK_DETECTED))
        cut = None
        if break_rows and first_fault.code in ROW_FAULTS:
            # The row that records the break follows the last row that the log then had.
            cut = find_tail_cut(state, break_rows[0][Col.SEQ] - 1)
        return [first_fault, cut] if cut else [first_fault]
    seen = [Fault(**fault) for fault in state.damage["seen"]]
    size, last_hash = state.damage["last_row"]
    stored = log.store.read(size - 1, 1)
    last_row_unchanged = stored and str(stored[0][Col.HASH]) == last_hash
    if not size or len(seen) >= _MAX_FAULTS_SEEN or last_row_unchanged:
        return seen
    first = min(log.size + 1, size)
    message = (
        f"The log had {size} rows at an earlier check. Row {first} onwards has since been cut or replaced."
    )
    return [*seen, Fault(FaultCode.TAIL_CUT, first, message, size)]


def save_printed_fingerprint(fingerprint: str) -> None:
    """Save the fingerprint of the list that a command printed. `zolva audit acknowledge` defaults to it."""
    ChainState.objects.filter(pk=1, broken_at__isnull=False).update(printed_fingerprint=fingerprint)


def last_shown_fingerprint() -> str | None:
    """The fingerprint of the list that a command last printed or, failing that, of the one on screen."""
    state = stored_state()
    return state.printed_fingerprint or (state.damage or {}).get("fingerprint") or None


def known_damage() -> Epoch:
    """The damage that was acknowledged, together with any found since."""
    epoch = acknowledged_damage(OrmAuditStore())
    if not (found := listed_faults(stored_state())):
        return epoch

    def ranges(*codes: str) -> list[tuple[int, int]]:
        return [(fault.row, fault.end) for fault in found if fault.code in codes]

    return replace(
        epoch,
        damaged=Ranges.merged([*epoch.damaged.pairs, *ranges(*ROW_FAULTS)]),
        rewritten=Ranges.merged([*epoch.rewritten.pairs, *ranges(FaultCode.REWRITTEN)]),
        cut=tuple(sorted({*epoch.cut, *ranges(FaultCode.TAIL_CUT)})),
    )
