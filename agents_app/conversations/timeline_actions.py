"""The timeline's events for confirmations, procedures and verification."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from agents_app.conversations.timeline_event import TimelineEvent
from agents_app.conversations.wording import value_lines
from agents_app.engine.confirmations.pending import ConfirmationDecision
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.procedures.schema import Procedure
from agents_app.releases.models import Release
from agents_app.releases.selectors import workspace_of
from audit_app.engine.rows import Row
from audit_app.engine.steps import StepType
from audit_app.sentences import sentence


@lru_cache(maxsize=8)
def _procedures_of(release: str) -> Mapping[tuple[str, str], Procedure]:
    """By agent and name. A release never changes, and one that is missing raises and so is not cached."""
    loaded = LoadedWorkspace.without_code(workspace_of(Release.objects.get(pk=release)))
    by_path = loaded.get(PROCEDURES)
    listed = loaded.config.listed_by_agents("procedures")
    return {(agent, by_path[path].name): by_path[path] for agent, path in listed if path in by_path}


def _procedure_of(row: Row) -> Procedure | None:
    """The procedure as it was when the row was written."""
    try:
        return _procedures_of(row.step.release).get((row.step.agent, str(row.step.labels.get("procedure"))))
    except Release.DoesNotExist:
        return None


def _branch_taken(row: Row) -> str:
    """Why the run came this way. Empty if the step before had only one way on."""
    after, position = str(row.step.labels.get("after", "")), row.step.labels.get("branch")
    if position == "declined":
        return _("The call of the step “%s” was declined.") % after
    procedure = _procedure_of(row) if after else None
    if procedure is None or after not in procedure.by_id or not isinstance(position, int):
        return ""
    exits = procedure.exits(procedure.by_id[after])
    if len(exits) < 2 or position >= len(exits):
        return ""
    if condition := wording.condition_phrase(exits[position]):
        return _("It took this branch because %s.") % condition
    passed_over = "; ".join(wording.branch_phrase(each) for each in exits[:position])
    return _("Not taken: %s.") % passed_over if passed_over else ""


def _procedure(row: Row, data: dict[str, Any]) -> TimelineEvent:
    labels = row.step.labels
    event = TimelineEvent(row, sentence(row), "procedures", note=_branch_taken(row))
    match labels.get("event"):
        case ProcedureEvent.ENTERED:
            procedure, step_id = _procedure_of(row), str(labels.get("step"))
            step = procedure.by_id.get(step_id) if procedure else None
            event.title = _("Step “%s”") % step_id
            event.title += f": {wording.KIND_LABELS[step.kind].lower()}" if step else ""
            event.minor = True
        case ProcedureEvent.PROVIDED:
            by_button = labels.get("by") == "button"
            event.title = _("The customer's button gave") if by_button else _("The model collected")
            event.note = "\n".join(f"{name}: {value}" for name, value in value_lines(data))
        case ProcedureEvent.COMPLETED:
            event.tone = "success"
        case ProcedureEvent.STARTED | ProcedureEvent.CORRECTED:
            event.tone = "info"
        case _:
            event.note = data.get("reason", "")
    return event


def _decision(row: Row, data: dict[str, Any]) -> TimelineEvent:
    looks: dict[object, tuple[str, str]] = {
        ConfirmationDecision.CONFIRMED: ("check", "success"),
        ConfirmationDecision.EXPIRED: ("clock", "warning"),
    }
    icon, tone = looks.get(row.step.labels.get("decision"), ("x", "warning"))
    return TimelineEvent(row, sentence(row), icon, tone, note=data.get("summary", ""))


def _approval_request(row: Row, data: dict[str, Any]) -> TimelineEvent:
    summary = data.get("summary", "")
    return TimelineEvent(row, sentence(row), "desk" if summary else "info", note=summary, minor=not summary)


def _identity(row: Row, data: dict[str, Any]) -> TimelineEvent:
    tone = "success" if row.step.type == StepType.IDENTITY_VERIFIED else "warning"
    return TimelineEvent(row, sentence(row), "key", tone)


def mark_calls_that_asked(events: Sequence[TimelineEvent]) -> None:
    """A confirmed call has two rows. The title of the first must not suggest that it ran."""
    first_rows: dict[object, TimelineEvent] = {}
    for event in events:
        step = event.row.step
        if event.row.damage or event.row.problem or not isinstance(step.data, dict):
            continue
        if step.type == StepType.TOOL_CALL:
            first_rows.setdefault(step.data.get("call_id"), event)
        elif step.type == StepType.CONFIRMATION_REQUEST and step.data.get("call_id", "") in first_rows:
            title = _("Call to %s, held for the customer's confirmation") % step.data["name"]
            first_rows[step.data["call_id"]].title = title


def repeated_rows(events: Sequence[TimelineEvent]) -> set[int]:
    """The rows that say only what another event says in words.

    They are a request to confirm, beside the question that the customer was sent, and the model's accepted
    commands, beside what the procedure then did. A row with a finding or any damage is always shown.
    """
    with_procedure = {event.row.step.turn for event in events if event.row.step.type == StepType.PROCEDURE}
    plain = [event.row for event in events if not (event.findings or event.row.damage or event.row.erased)]
    commands = [
        row
        for row in plain
        if row.step.type in (StepType.TOOL_CALL, StepType.TOOL_RESULT)
        and row.step.labels.get("tool") in PROCEDURE_TOOLS
        and row.step.turn in with_procedure
        and not row.problem
    ]
    accepted = {row.step.data.get("call_id") for row in commands if row.step.labels.get("outcome") == "ok"}
    return {
        *(row.seq for row in commands if row.step.data.get("call_id") in accepted),
        *(row.seq for row in plain if row.step.type == StepType.CONFIRMATION_REQUEST and not row.problem),
    }


EVENT_BUILDERS: dict[str, Callable[[Row, dict[str, Any]], TimelineEvent]] = {
    StepType.PROCEDURE: _procedure,
    StepType.CONFIRMATION_DECISION: _decision,
    StepType.APPROVAL_REQUEST: _approval_request,
    StepType.IDENTITY_VERIFIED: _identity,
    StepType.IDENTITY_FAILED: _identity,
    StepType.IDENTITY_REFUSED: _identity,
}
