"""Keeps the funnel's tables in step with the audit log, in the same transaction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, timedelta
from typing import NamedTuple

from agents_app.engine.procedures.run import MAX_IDLE, ProcedureEvent
from agents_app.procedures.models import REACHED, CountedRun, StepCount, Stop
from audit_app.engine.rows import Header
from audit_app.engine.steps import StepType

#: A handover or a request for approval has a `run` label only if it concerns a running procedure.
TYPES = (StepType.PROCEDURE, StepType.HANDOVER, StepType.APPROVAL_REQUEST)
#: A run that waits for staff is not abandoned, however long they take.
_WHILE_STAFF_DECIDE = timedelta(days=36500)


class _Key(NamedTuple):
    procedure: str
    day: date
    agent: str
    step: str
    figure: str


def count_runs(headers: Sequence[Header]) -> None:
    """This runs under the chain's lock, so no other writer can change a run or a count meanwhile."""
    about_runs = [header for header in headers if isinstance(header.labels.get("run"), str)]
    if not about_runs:
        return
    runs = CountedRun.objects.in_bulk({header.labels["run"] for header in about_runs})
    before = Counter(key for run in runs.values() for key in _counted_under(run))
    for header in about_runs:
        run_id = str(header.labels["run"])
        if run_id not in runs and header.labels.get("event") == ProcedureEvent.STARTED:
            runs[run_id] = _new_run(header)
        if run_id in runs:
            _apply(header, runs[run_id])
    CountedRun.objects.bulk_create(
        runs.values(),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["reached", "step", "stop", "quiet_at"],
    )
    changes = Counter(key for run in runs.values() for key in _counted_under(run))
    changes.subtract(before)
    _add({key: change for key, change in changes.items() if change})


def _new_run(header: Header) -> CountedRun:
    return CountedRun(
        id=str(header.labels["run"]),
        procedure=str(header.labels.get("procedure", "")),
        agent=header.agent,
        conversation=header.conversation,
        first_turn=header.turn or 0,
        started_at=header.at,
    )


def _apply(header: Header, run: CountedRun) -> None:
    """A run keeps its first reason for stopping, but a turn that was under way may still take it further."""
    labels = header.labels
    if header.type == StepType.PROCEDURE:
        run.step = str(labels.get("step", ""))
        if run.step not in run.reached.split():
            run.reached += f"{run.step} "
    if run.stop != Stop.RUNNING:
        return
    if header.type == StepType.HANDOVER:
        run.stop = Stop.HANDED_OVER
    elif labels.get("cause") == "idle":
        run.stop = Stop.ABANDONED
    elif labels.get("event") in Stop.values:
        run.stop = str(labels["event"])
    patience = _WHILE_STAFF_DECIDE if header.type == StepType.APPROVAL_REQUEST else MAX_IDLE
    run.quiet_at = header.at + patience if run.stop == Stop.RUNNING else None


def _counted_under(run: CountedRun) -> Iterator[_Key]:
    day = run.started_at.astimezone(UTC).date()
    for step in run.reached.split():
        yield _Key(run.procedure, day, run.agent, step, REACHED)
    yield _Key(run.procedure, day, run.agent, run.step, str(run.stop))


def _add(changes: dict[_Key, int]) -> None:
    if not changes:
        return
    stored = StepCount.objects.filter(
        procedure__in={key.procedure for key in changes},
        day__in={key.day for key in changes},
        step__in={key.step for key in changes},
    )
    counts = {_Key(*key): count for *key, count in stored.values_list(*_Key._fields, "count")}
    StepCount.objects.bulk_create(
        [StepCount(**key._asdict(), count=counts.get(key, 0) + change) for key, change in changes.items()],
        update_conflicts=True,
        unique_fields=_Key._fields,
        update_fields=["count"],
    )
