"""What became of each tool call in a rehearsal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agents_app.engine.config import HANDOFF_TOOL, HUMAN
from agents_app.engine.confirmations.pending import ConfirmationDecision
from agents_app.engine.tickets import ApprovalDecision, HandoverReason
from audit_app.engine.steps import Step, StepType

#: `ran` includes a call that started and failed. `approval` and `confirmation` still wait.
Outcome = Literal["ran", "approval", "confirmation", "not_run"]

_STARTED = ("ok", "failed", "unknown")
_REFUSED = ("invalid", "unverified")
_NOT_CONFIRMED = {
    ConfirmationDecision.DECLINED: "The customer declined it",
    ConfirmationDecision.CANCELLED: "The customer was asked, and did not confirm it",
    ConfirmationDecision.EXPIRED: "The time to confirm it ran out",
}
_STOPPED = "The turn ended before it could run"


@dataclass(slots=True)
class Call:
    name: str
    #: With the bound ones. Empty if the call was refused before its arguments were accepted.
    args: dict[str, Any]
    outcome: Outcome = "not_run"
    #: Why it did not run.
    refusal: str = ""
    #: Its latest `tool_call` step, which holds what the rules said.
    step: Step | None = None
    #: Whether the tool was started, even if it then refused its arguments.
    started: bool = False
    #: Whether the tool gave a result, and no rule withheld it.
    has_result: bool = False
    result: Any = None

    @property
    def counts(self) -> bool:
        """Whether graders take the tool as called: it ran, or only a person's yes is missing."""
        return self.outcome != "not_run"


def calls_in(steps: Sequence[Step]) -> list[Call]:
    """The calls of the model and of procedures, in order. A call that was confirmed is listed once."""
    calls: list[Call] = []
    by_id: dict[str, Call] = {}
    for step in steps:
        data = step.data
        blocked = "A rule blocked it" if step.labels.get("blocked") else ""
        if step.type == StepType.TOOL_CALL:
            if (call := by_id.get(data["call_id"])) is None:
                call = by_id[data["call_id"]] = Call(data["name"], data["args"])
                calls.append(call)
            call.outcome, call.refusal, call.step = "not_run", blocked or _STOPPED, step
            if not blocked and any(check.outcome == "person" for check in step.checks):
                call.outcome = "approval"  # A hook passed the call to a person without refusing it.
        elif step.type == StepType.TOOL_RESULT:
            _note_result(step, calls, by_id)
        elif step.type == StepType.APPROVAL_REQUEST:
            _settle(by_id.get(data["ticket_id"]), "approval")
        elif step.type == StepType.APPROVAL_DECISION:
            is_approved = step.labels["decision"] == ApprovalDecision.APPROVED
            _settle(by_id.get(data["ticket_id"]), "not_run", _STOPPED if is_approved else "Staff denied it")
        elif step.type == StepType.CONFIRMATION_REQUEST:
            _settle(by_id.get(data["call_id"]), "confirmation")
        elif step.type == StepType.CONFIRMATION_DECISION:
            refusal = _NOT_CONFIRMED.get(ConfirmationDecision(str(step.labels["decision"])), _STOPPED)
            _settle(by_id.get(data["call_id"]), "not_run", refusal)
        elif step.type == StepType.HANDOFF:
            args = {"to": data["to"], "reason": data["reason"]}
            calls.append(Call(HANDOFF_TOOL, args, "not_run" if blocked else "ran", blocked, step))
        elif step.type == StepType.HANDOVER and data["reason"] == HandoverReason.AGENT_REQUEST:
            calls.append(Call(HANDOFF_TOOL, {"to": HUMAN, "reason": data["trigger"]}, "ran"))
    return calls


def _settle(call: Call | None, outcome: Outcome, refusal: str = "") -> None:
    if call is not None:
        call.outcome, call.refusal = outcome, refusal


def _note_result(step: Step, calls: list[Call], by_id: dict[str, Call]) -> None:
    call, outcome = by_id.get(step.data["call_id"]), step.labels["outcome"]
    if call is not None and outcome != "not_run":
        call.started = True
        call.has_result = outcome == "ok" and not step.labels.get("blocked")
        call.result = step.data["result"] if call.has_result else None
    if outcome in _STARTED:
        _settle(call, "ran")
    elif outcome in _REFUSED:
        # Such a result carries the model's id for the call, unless the tool itself refused.
        last = calls[-1] if calls else None
        if call is None and last and last.name == step.data["name"] and _awaits_result(last, outcome):
            call = last
        if call is None:
            calls.append(call := Call(step.data["name"], {}))
        _settle(call, "not_run", step.data["error"])


def _awaits_result(call: Call, outcome: object) -> bool:
    needs_identity = call.step is not None and bool(call.step.labels.get("unverified"))
    return call.refusal == _STOPPED or (outcome == "unverified" and needs_identity)
