"""Carries out a procedure's steps, until one needs the customer, the model or a member of staff."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from agents_app.engine.bridge.types import MessageKind, ToolCall
from agents_app.engine.confirmations.wording import with_other_arguments
from agents_app.engine.languages import in_language
from agents_app.engine.orchestrator.attempts import (
    Attempt,
    Terms,
    VerificationNeeded,
    attempt_call,
    checked_args,
    telling_the_model,
)
from agents_app.engine.orchestrator.buttons import options_without_buttons
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.permissions import bindings
from agents_app.engine.orchestrator.procedure_runs import end_run, record_event
from agents_app.engine.orchestrator.scripted_words import say
from agents_app.engine.procedures import flow
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun, StepCall
from agents_app.engine.procedures.schema import END, Procedure, ProcedureStep, root_of
from agents_app.engine.procedures.values import (
    ProcedureError,
    filled_arguments,
    filled_words,
    is_from_model,
    options_of,
)
from agents_app.engine.templates import MISSING, only_reference, references_in, value_at
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import Tool, ToolContractError
from agents_app.engine.tools.results import reports_failure
from audit_app.engine.steps import Label


def _current(journal: Journal) -> tuple[Procedure, ProcedureRun, ProcedureStep]:
    run, step = journal.state.running_procedure, journal.procedure_step
    if run is None or step is None:
        raise ProcedureError("No procedure is running")
    return journal.procedures[run.name], run, step


async def advance(journal: Journal) -> None:
    """Do the running procedure's steps, as far as the runtime can by itself."""
    run = journal.state.running_procedure
    if run is None or journal.reply.question:
        return
    if run.waits_for == "identity" and run.assurance != journal.assurance:
        run.waits_for = None
    while not run.outcome and run.waits_for is None:
        procedure, _, step = _current(journal)
        if step.collect:
            await _collect(journal)
        elif step.call:
            await _call(journal, journal.runtime.registry[step.call])
        elif step.say:
            await _say(journal, step.say)
            await _move_on(journal)
            journal.reply.has_last_word = bool(run.outcome)
        elif step.hand_over:
            languages = journal.context.languages[:1]
            reason = filled_words(step.hand_over.reason, procedure, run, languages, quote_results=False)
            raise HandoverNeeded(HandoverReason.PROCEDURE, reason)


async def _move_on(journal: Journal) -> None:
    procedure, run, _ = _current(journal)
    position, target = flow.take_branch(procedure, run)
    await _go_to(journal, target, branch=position)


async def _go_to(journal: Journal, target: str, branch: Label) -> None:
    """`branch` is a position among the current step's exits, or `declined`."""
    procedure, run, step = _current(journal)
    if target == END:
        await end_run(journal, ProcedureEvent.COMPLETED, after=step.id, branch=branch)
    else:
        flow.enter(procedure, run, target)
        await record_event(journal, run, ProcedureEvent.ENTERED, after=step.id, branch=branch)


async def _collect(journal: Journal) -> None:
    _, run, step = _current(journal)
    missing = [value for name, value in (step.collect or {}).items() if name not in run.values]
    if not missing:
        await _move_on(journal)
        return
    for value in missing:
        options_of(value, run, ())  # This raises if a result has nothing to choose from.
    run.waits_for = "values"
    if step.ask:
        await _say(journal, step.ask, options_without_buttons(journal, run, missing[0]))
        journal.reply.has_last_word = True


async def _say(journal: Journal, words: str | dict[str, str], options: str = "") -> None:
    procedure, run, _ = _current(journal)
    languages = journal.context.preferred_languages
    template = in_language(words, languages)
    text = filled_words(template, procedure, run, languages, quote_results=False)
    holds_provided = any(is_from_model(name, procedure, run) for name in references_in(template))
    await say(journal, f"{text}\n\n{options}" if options else text, is_approved=not holds_provided)


async def _call(journal: Journal, tool: Tool) -> None:
    _, run, step = _current(journal)
    if earlier := run.calls.get(step.id):  # A correction has led back to a step that acted.
        if earlier.digest != flow.step_digest(step, run):
            raise ProcedureError(f"{tool.name} has already run, with other arguments")
        await _move_on(journal)
        return
    call = ToolCall(id=uuid4().hex, name=tool.name, args=filled_arguments(step.arguments, run))
    journal.add_message(role="assistant", kind=MessageKind.PROCEDURE_CALL, tool_calls=[call])
    await after_attempt(journal, await telling_the_model(journal, call, _attempt(journal, tool, call)))


async def _attempt(journal: Journal, tool: Tool, call: ToolCall) -> Attempt:
    procedure, run, step = _current(journal)
    try:
        args = checked_args(journal, tool, call.args)
    except ToolContractError as error:
        if isinstance(error, VerificationNeeded) or flow.can_be_corrected(procedure, run):
            raise
        raise ProcedureError(f"The step {step.id} cannot make its call. {error}") from None
    # A model can leave a procedure and start it again, so a change is repeated only if the customer agrees.
    changes_something = not (tool.read_only or tool.identifies)
    is_repeat = changes_something and journal.state.has_done(tool.name, args)
    in_words = partial(_summary, journal, tool, step.summary) if step.summary else None
    confirm = step.confirm or ("customer" if is_repeat else None)
    terms = Terms(confirm, in_words, is_remembered=changes_something, is_always_made=tool.read_only)
    attempt = await attempt_call(journal, tool, call, args, terms=terms)
    if journal.reply.question:
        journal.reply.question.is_a_step = True
    return attempt


def _summary(
    journal: Journal,
    tool: Tool,
    words: str | dict[str, str],
    args: Mapping[str, Any],
    languages: Sequence[str],
) -> str:
    """The step's own `summary`, and then each argument that it does not show."""
    procedure, run, step = _current(journal)
    template = in_language(words, languages)
    mentioned = references_in(template)
    known = [name for name, written in step.arguments.items() if only_reference(written) in mentioned]
    summary = filled_words(template, procedure, run, languages, quote_results=True)
    return with_other_arguments(summary, tool, args, [*known, *bindings(journal)], languages)


async def after_attempt(journal: Journal, attempt: Attempt) -> None:
    """Keep the result of the current step's call and move on, or note what the step waits for."""
    procedure, run, step = _current(journal)
    tool = journal.runtime.registry[step.call or ""]
    run.call_id, run.assurance = attempt.call_id, journal.assurance
    run.approval_digest = flow.step_digest(step, run) if attempt.outcome == "approval" else ""
    if attempt.outcome in ("ran", "approval") and not tool.read_only:
        run.has_acted = True
    if attempt.outcome != "ran":
        run.waits_for = "go_ahead" if attempt.outcome == "refused" else attempt.outcome
        return
    found = {each: value_at({step.id: attempt.result}, each) for each in procedure.uses_of(step.id)}
    fields = {each: None if value is MISSING else value for each, value in found.items()}
    run.calls[step.id] = StepCall(digest=flow.step_digest(step, run), fields=fields, acted=not tool.read_only)
    is_tested = any(root_of(each.subject or "") == step.id for s in procedure.steps for each in s.branches)
    if not tool.read_only and not is_tested and reports_failure(attempt.result):
        raise ProcedureError(f"{tool.name} reported a failure, and no branch deals with that")
    await _move_on(journal)


def stop_waiting(journal: Journal, call_id: str) -> None:
    """A call has had its answer. If it is the run's, the run is in the middle of that step again."""
    run = journal.state.running_procedure
    if run and run.call_id == call_id:
        run.waits_for = None


async def after_no(journal: Journal, call_id: str) -> None:
    """The customer or a member of staff said no to a call. Nothing happens unless it is the run's."""
    run, step = journal.state.running_procedure, journal.procedure_step
    if run is None or step is None or run.call_id != call_id:
        return
    run.approval_digest = ""
    if step.if_declined:
        await _go_to(journal, step.if_declined, branch="declined")
    else:
        await end_run(journal, ProcedureEvent.DECLINED)
