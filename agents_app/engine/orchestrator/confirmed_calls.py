"""Acts on the customer's yes or no: runs exactly the call that they were shown, or nothing."""

from agents_app.engine.bridge.types import MessageKind, ToolCall
from agents_app.engine.confirmations.pending import ConfirmationDecision, PendingConfirmation, repeat_digest
from agents_app.engine.orchestrator import confirmations
from agents_app.engine.orchestrator.attempts import (
    Terms,
    attempt_call,
    checked_args,
    telling_the_model,
)
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.orchestrator.permissions import bindings, models_tools
from agents_app.engine.orchestrator.procedure_steps import after_attempt, after_no, stop_waiting
from agents_app.engine.procedures.values import ProcedureError, filled_arguments
from agents_app.engine.tools import ToolContractError
from agents_app.engine.tools.results import reports_failure


async def act_on_answer(journal: Journal) -> None:
    await confirmations.cancel_if_stale(journal)
    question = journal.state.confirmation
    if question is None:
        return
    if question.answer is None:
        await confirmations.cancel(journal, "interrupted")
    elif not question.answer:
        journal.reply.declined = repeat_digest(question.tool, question.args)
        await confirmations.close(journal, question, ConfirmationDecision.DECLINED)
        await after_no(journal, question.id)
    elif _is_still_the_same_call(journal, question):
        await confirmations.close(journal, question, ConfirmationDecision.CONFIRMED)
        await _run(journal, question)
    else:
        await confirmations.cancel(journal, "changed")


def _is_still_the_same_call(journal: Journal, question: PendingConfirmation) -> bool:
    """Whether today's release would let the model or the procedure make this very call."""
    run, step = journal.state.running_procedure, journal.procedure_step
    try:
        if run and step and run.call_id == question.id and step.call == question.tool:
            given = filled_arguments(step.arguments, run)
        elif not question.is_a_step and question.tool in models_tools(journal):
            bound = bindings(journal)
            given = {name: value for name, value in question.args.items() if name not in bound}
        else:
            return False
        return checked_args(journal, journal.runtime.registry[question.tool], given) == question.args
    except (ToolContractError, ProcedureError):
        return False


async def _run(journal: Journal, question: PendingConfirmation) -> None:
    step = journal.procedure_step if question.is_a_step else None
    stop_waiting(journal, question.id)
    call = ToolCall(id=question.id, name=question.tool, args=question.args)
    journal.add_message(role="assistant", kind=MessageKind.CONFIRMED, tool_calls=[call])
    tool = journal.runtime.registry[question.tool]
    terms = Terms(step.confirm if step else None)
    work = attempt_call(journal, tool, call, question.args, terms=terms, confirmed=question)
    attempt = await telling_the_model(journal, call, work)
    journal.retried_drafts.reuse_results()  # If the model repeats the call, the customer is not asked again.
    if step:
        await after_attempt(journal, attempt)
    elif attempt.outcome == "ran":
        journal.reply.has_untold_result = not reports_failure(attempt.result)
