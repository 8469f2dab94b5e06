"""Acts on a member of staff's decision about a call that waited for approval."""

from dataclasses import replace
from typing import Any

from agents_app.engine.bridge.types import MessageKind, ToolCall
from agents_app.engine.orchestrator.attempts import call_step
from agents_app.engine.orchestrator.execution import NotStarted, execute
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.permissions import (
    agents_tools,
    bindings,
    step_needs_customer,
    who_must_confirm,
)
from agents_app.engine.orchestrator.results import record_failure
from agents_app.engine.prompting import to_json
from agents_app.engine.state import PendingApproval
from agents_app.engine.tickets import ApprovalDecision, HandoverReason
from agents_app.engine.tools import Tool, ToolContractError, ToolFailure
from audit_app.engine.steps import StepType

_REOPENED = "This call could not be started. It waits for a colleague's approval again. Do not repeat it."
#: What the model is told about each decision on its call.
_DECISION_UPDATES = {
    ApprovalDecision.APPROVED: "A colleague approved your call to {call}.",
    ApprovalDecision.DENIED: "A colleague denied your call to {call}, so it was not run.",
    ApprovalDecision.EXPIRED: "Nobody decided in time on your call to {call}, so it expired and was not run.",
}


def call_for_model(journal: Journal, tool: str, args: dict[str, Any]) -> str:
    """A call without its bound arguments, which no model may see."""
    bound = bindings(journal)
    return f"{tool} with {to_json({name: value for name, value in args.items() if name not in bound})}"


def tell_of_decision(
    journal: Journal, approval: PendingApproval, decision: ApprovalDecision, reason: str
) -> None:
    update = _DECISION_UPDATES[decision].format(call=call_for_model(journal, approval.tool, approval.args))
    content = f"{update} Reason: {reason}" if reason else update
    journal.add_message(
        role="event", kind=MessageKind.DECISION, content=content, data={"decision": str(decision)}
    )


async def run_approved(journal: Journal, approval: PendingApproval, blocker: HandoverNeeded | None) -> Any:
    """Run exactly the call that staff saw, if today's release still allows it, and return its result.

    A call that no rule refused, but that could not be started, waits for approval again. `blocker` is the
    reason why no tool may start in this turn, if there is one.
    """
    call = ToolCall(id=approval.id, name=approval.tool, args=approval.args)
    journal.add_message(role="assistant", kind=MessageKind.APPROVED, tool_calls=[call])
    active_agent = journal.state.agent
    journal.state.agent = approval.agent
    try:
        if blocker:
            raise NotStarted(blocker.reason, blocker.trigger)
        tool = await _check_approved(journal, approval)
        if approval.confirmed:
            journal.state.remember_done(tool.name, approval.args)
        # A person made this decision, so the call runs even while staff have the conversation.
        return await execute(journal, tool, call, approval.args, approval.id, acting=False)
    except NotStarted as stop:
        await _reopen(journal, approval, call, stop.trigger)
        trigger = (
            f"{stop.trigger}. The approved call to {call.name} did not run, and waits for approval again"
        )
        raise replace(stop, trigger=trigger) from None
    except (ToolContractError, ToolFailure) as error:
        await record_failure(journal, call, "invalid", str(error))
        raise HandoverNeeded(
            HandoverReason.TOOL_ERROR, f"The approved call was not carried out: {error}"
        ) from None
    finally:
        journal.state.agent = active_agent


async def _check_approved(journal: Journal, approval: PendingApproval) -> Tool:
    if approval.tool not in agents_tools(journal):
        names = ", ".join(journal.agent.tool_names) or "none"
        raise ToolContractError(f"There is no such tool. Yours are: {names}.")
    tool = journal.runtime.registry[approval.tool]
    if tool.validate(approval.args) != approval.args:
        raise ToolContractError(f"The parameters of {tool.name} have changed since the request.")
    # The assurance is that of the request, since `strong` would usually lapse while the request waits.
    step = call_step(
        journal,
        tool.name,
        approval.args,
        approval.id,
        approval.assurance,
        approved=True,
        confirmed=approval.confirmed,
    )
    try:
        results = await journal.submit(step)
        if results.refusal and results.refusal.then not in ("approval", "confirmation"):
            enforce(results)
    except HandoverNeeded as stop:
        if stop.reason in (HandoverReason.HOOK_ERROR, HandoverReason.TIMEOUT):
            raise NotStarted(stop.reason, stop.trigger, stop.verdict) from None
        raise
    a_rule_asks = any(check.outcome == "confirmation" for check in results.step.checks)
    an_agent_asks = "customer" in who_must_confirm(journal, tool.name)
    a_step_asks = step_needs_customer(journal, tool.name, approval.id)
    if not approval.confirmed and (a_rule_asks or an_agent_asks or a_step_asks):
        raise ToolContractError(f"{tool.name} now needs the customer's confirmation, which it does not have.")
    return tool


async def _reopen(journal: Journal, approval: PendingApproval, call: ToolCall, reason: str) -> None:
    """Ask for approval again. The call is never retried, since staff may meanwhile do the same by hand."""
    await record_failure(journal, call, "not_run", _REOPENED)
    journal.state.pending.append(approval.model_copy(update={"requested_at": journal.clock()}))
    data = {"ticket_id": approval.id, "name": approval.tool, "reason": reason}
    await journal.record(journal.step(StepType.APPROVAL_REOPENED, data, tool=approval.tool))
