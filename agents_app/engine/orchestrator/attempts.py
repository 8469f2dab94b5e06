"""The one path of every tool call: binding, schema, rules, confirmation, approval, and then the run."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, Literal
from uuid import uuid4

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.bus import HookResults
from agents_app.engine.config.schema import Confirm
from agents_app.engine.confirmations.pending import PendingConfirmation, repeat_digest
from agents_app.engine.confirmations.wording import call_in_words
from agents_app.engine.identity.levels import Assurance, as_call_data
from agents_app.engine.orchestrator.execution import NotStarted, execute
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.one_time_codes import arguments_to_store, refuse_markers
from agents_app.engine.orchestrator.permissions import bindings, can_verify, who_must_confirm
from agents_app.engine.orchestrator.results import (
    add_result,
    close_open_calls,
    give_result,
    record_failure,
)
from agents_app.engine.orchestrator.retries import RetryNeeded, SucceededCall
from agents_app.engine.orchestrator.unit_of_work import TakenOver
from agents_app.engine.prompting import to_json
from agents_app.engine.state import PendingApproval
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import Tool, ToolContractError, ToolFailure
from agents_app.engine.tools.results import AWAITING_CUSTOMER, AWAITING_STAFF
from audit_app.engine.steps import Step, StepType

#: A longer call is refused, since a customer could not be expected to read it.
MAX_SUMMARY_CHARS = 3000
_VERIFY_FIRST = "Ask the customer to verify who they are, and then make the call again."


class VerificationNeeded(ToolContractError):
    """The call did not run, because the customer is not verified well enough."""


@dataclass(frozen=True)
class Attempt:
    """How an attempt at a call ended, unless it ended the turn."""

    #: It `ran`, waits for a `confirmation` or an `approval`, needs more `identity`, or was `refused`.
    outcome: Literal["ran", "confirmation", "approval", "identity", "refused"]
    call_id: str = ""
    result: Any = None


@dataclass(frozen=True)
class Terms:
    """What a procedure's step adds to the terms of its call."""

    confirm: Confirm | None = None
    #: Puts the arguments into words in the given languages, in place of the tool's summary.
    in_words: Callable[[Mapping[str, Any], Sequence[str]], str] | None = None
    #: Add the call to `ConversationState.done`, as is done for every confirmed call.
    is_remembered: bool = False
    #: Never answer it with an earlier result of this turn. What a check found may have changed since.
    is_always_made: bool = False


async def telling_the_model(journal: Journal, call: ToolCall, attempt: Awaitable[Attempt]) -> Attempt:
    """Await an attempt at `call`. A refusal that the model can mend becomes the call's result."""
    try:
        return await attempt
    except VerificationNeeded as error:
        await record_failure(journal, call, "unverified", str(error))
        return Attempt("identity")
    except ToolContractError as error:
        await record_failure(journal, call, "invalid", str(error))
    except ToolFailure as failure:
        raise HandoverNeeded(HandoverReason.TOOL_ERROR, str(failure)) from None
    except RetryNeeded as retry:
        journal.retried_drafts.add_call(call.id, retry.about_call)
        await close_open_calls(journal)  # The later calls may have depended on this one.
    return Attempt("refused")


def checked_args(journal: Journal, tool: Tool, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with the bound ones added, as the tool's schema accepts them."""
    args = dict(given)
    for name, source in bindings(journal).items():
        if name not in tool.parameters:
            continue
        value = journal.session_id if source == "session_id" else journal.state.customer_ref
        if value is None and can_verify(journal):
            raise VerificationNeeded(f"{tool.name} is only for an identified customer. {_VERIFY_FIRST}")
        if value is None:
            raise HandoverNeeded(
                HandoverReason.IDENTITY_MISSING,
                f"{tool.name} needs a customer_ref, and the conversation has none",
            )
        if name in args:
            raise ToolContractError(f"Leave out {name}: the bank fills it in, for this customer only.")
        args[name] = value
    if tool.identifies:
        return arguments_to_store(journal, tool, args)
    refuse_markers(args)
    return tool.validate(args)


async def attempt_call(
    journal: Journal,
    tool: Tool,
    call: ToolCall,
    args: dict[str, Any],
    *,
    terms: Terms | None = None,
    confirmed: PendingConfirmation | None = None,
) -> Attempt:
    """Run a call with `checked_args`, or make it wait. `confirmed` is a question that was accepted."""
    terms = terms or Terms()
    earlier = journal.retried_drafts.already_succeeded(tool.name, args)
    if earlier and not terms.is_always_made:
        return Attempt("ran", earlier.call_id, await _reuse_result(journal, call, earlier))
    for pending in journal.state.pending:
        if repeat_digest(pending.tool, pending.args) == repeat_digest(tool.name, args):
            add_result(journal, call, AWAITING_STAFF)
            journal.reply.approval_id = pending.id
            return Attempt("approval", pending.id)
    call_id = confirmed.id if confirmed else uuid4().hex
    step = call_step(journal, tool.name, args, call_id, journal.assurance, confirmed=confirmed is not None)
    must_confirm = {*who_must_confirm(journal, tool.name), terms.confirm}
    results = await journal.submit(step)
    must_confirm |= _held_by_rules(results)
    if "customer" in must_confirm and confirmed is None:
        _ask_customer(journal, tool, call, args, call_id, terms)
        return Attempt("confirmation", call_id)
    if "human" in must_confirm:
        summary = confirmed.staff_summary if confirmed else _staff_summary(journal, tool, args, terms)
        why = "\n".join(
            dict.fromkeys(each.reason for each in results.step.checks if each.outcome == "approval")
        )
        await _ask_staff(journal, call, args, call_id, summary, why, is_confirmed=confirmed is not None)
        return Attempt("approval", call_id)
    done_before = journal.state.done
    if confirmed or terms.is_remembered:  # Before the call, so that one with an unknown outcome counts too.
        journal.state.remember_done(tool.name, args)
    try:
        return Attempt("ran", call_id, await execute(journal, tool, call, args, call_id, acting=True))
    except (ToolContractError, NotStarted, TakenOver):
        journal.state.done = done_before
        raise


def call_step(
    journal: Journal,
    tool: str,
    args: dict[str, Any],
    call_id: str,
    assurance: Assurance | None,
    *,
    approved: bool = False,
    confirmed: bool = False,
) -> Step:
    data = {"name": tool, "args": args, "call_id": call_id, "approved": approved}
    if confirmed:
        data["confirmed"] = True
    data |= as_call_data(assurance, journal.state.customer_ref)
    run, at = journal.state.running_procedure, journal.procedure_step
    # While a run waits, a call is the model's, unless it is the call that the run waits for.
    if run and at and at.call == tool and (run.waits_for is None or run.call_id == call_id):
        data["procedure_step"] = f"{run.name}.{at.id}"
    step = journal.step(StepType.TOOL_CALL, data, tool=tool)
    return replace(step, labels={**step.labels, "confirmed": True}) if confirmed else step


def _held_by_rules(results: HookResults) -> set[Confirm]:
    """Who must agree to the call, according to the hooks. Any other refusal raises."""
    refusal = results.refusal
    if refusal and refusal.then == "verify":
        raise VerificationNeeded(
            f"{(refusal.reason or 'This call was not run').rstrip('.')}. {_VERIFY_FIRST}"
        )
    if refusal and refusal.then not in ("approval", "confirmation"):
        enforce(results)
    who: dict[str, Confirm] = {"approval": "human", "confirmation": "customer"}
    return {who[check.outcome] for check in results.step.checks if check.outcome in who}


def _in_words(
    journal: Journal, tool: Tool, args: dict[str, Any], terms: Terms, languages: Sequence[str]
) -> str:
    if terms.in_words:
        return terms.in_words(args, languages)
    return call_in_words(tool, args, bindings(journal), languages)


def _staff_summary(journal: Journal, tool: Tool, args: dict[str, Any], terms: Terms) -> str:
    """Empty if the bank has no words for the call. Staff then see its name and arguments."""
    has_words = tool.summary is not None or terms.in_words is not None
    return _in_words(journal, tool, args, terms, journal.context.languages[:1]) if has_words else ""


def _ask_customer(
    journal: Journal, tool: Tool, call: ToolCall, args: dict[str, Any], call_id: str, terms: Terms
) -> None:
    """The turn ends with this question, and only then does the state hold it."""
    if repeat_digest(tool.name, args) == journal.reply.declined:
        raise ToolContractError("The customer has just declined this call. Do not ask again.")
    is_short = len(to_json(args)) <= MAX_SUMMARY_CHARS
    summary = _in_words(journal, tool, args, terms, journal.context.preferred_languages) if is_short else ""
    if not 0 < len(summary) <= MAX_SUMMARY_CHARS:
        raise ToolContractError("The arguments are too long for a customer to confirm. Shorten them.")
    journal.reply.question = PendingConfirmation(
        id=call_id,
        agent=journal.state.agent,
        tool=tool.name,
        args=args,
        summary=summary,
        staff_summary=_staff_summary(journal, tool, args, terms),
        expires_at=journal.clock() + timedelta(minutes=journal.runtime.settings.confirmations.minutes),
    )
    add_result(journal, call, AWAITING_CUSTOMER)


async def _ask_staff(
    journal: Journal,
    call: ToolCall,
    args: dict[str, Any],
    call_id: str,
    summary: str,
    why: str,
    *,
    is_confirmed: bool,
) -> None:
    """`why` has the reason of each rule that holds the call, one on each line."""
    await journal.commit(acting=False, by_agent=True)  # This stops the turn if the agent is paused.
    approval = PendingApproval(
        id=call_id,
        agent=journal.state.agent,
        tool=call.name,
        args=args,
        requested_at=journal.clock(),
        summary=summary,
        confirmed=is_confirmed,
        assurance=journal.assurance,
    )
    journal.state.pending.append(approval)
    journal.reply.approval_id = call_id
    add_result(journal, call, AWAITING_STAFF)
    arguments = ", ".join(f"{name}={to_json(value)}" for name, value in args.items())
    ticket = journal.ticket(
        HandoverReason.APPROVAL_NEEDED,
        id=call_id,
        kind="approval",
        trigger=summary or f"{call.name}({arguments})",
        detail=why,
        approval=approval,
    )
    journal.batch.tickets.append(ticket)
    data = {"ticket_id": call_id, "name": call.name, "args": args}
    if summary:
        data["summary"] = summary
    run = journal.state.running_procedure
    # A run that waits for nothing is in the middle of a step, so this call is that step's.
    labels = {"run": run.id} if run and run.waits_for is None else {}
    await journal.record(journal.step(StepType.APPROVAL_REQUEST, data, actor=None, tool=call.name, **labels))


async def _reuse_result(journal: Journal, call: ToolCall, earlier: SucceededCall) -> Any:
    """Answer a call with the result that it already gave. Nothing runs, so the `tools` rules do not apply."""
    value = await journal.offload(partial(json.loads, earlier.result), size=len(earlier.result))
    data = {
        "name": call.name,
        "call_id": call.id,
        "args": earlier.args,
        "result_of": earlier.call_id,
        "result": value,
    }
    await give_result(journal, call, data, "reused")
    journal.context.history[-1].data["reused"] = True  # Staff must not take it for a second run.
    return value
