"""Reads the customer's answer to a confirmation, and ends the wait for it."""

from agents_app.engine.bridge.types import Message
from agents_app.engine.confirmations.answers import yes_or_no
from agents_app.engine.confirmations.pending import ConfirmationDecision, PendingConfirmation
from agents_app.engine.orchestrator.approvals import call_for_model
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.prompting import to_json
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import StepType

#: Why a question ended without an answer: the `cause` label of a `confirmation_decision` step.
CAUSES = {
    "other_message": "The customer wrote something other than yes or no",
    "early": "The answer was sent before the question, or in reply to another message",
    "interrupted": "Something else happened in the conversation first",
    "changed": "A new release changed the call",
    "late": "The answer came too late",
}
_NOT_RUN = "so it was not run. If they still want it, they must be asked again."
_UPDATES = {
    ConfirmationDecision.CONFIRMED: "The customer confirmed the call to {call}.",
    ConfirmationDecision.DECLINED: "The customer declined the call to {call}, so it was not run.",
    ConfirmationDecision.CANCELLED: f"The customer has not confirmed the call to {{call}}, {_NOT_RUN}",
    ConfirmationDecision.EXPIRED: f"The time to confirm the call to {{call}} ran out, {_NOT_RUN}",
}


def answer_in(journal: Journal, text: str) -> bool | None:
    """What this turn's message says to the open question. A button decides it, if one was pressed."""
    return _answer_of(journal, text, journal.choice)


def _answer_of(journal: Journal, text: str, choice: str | None) -> bool | None:
    question = journal.state.confirmation
    if choice is None:
        return yes_or_no(text, yes_label=journal.notice("label_yes"), no_label=journal.notice("label_no"))
    by_id = {question.choice_id(accepts=each): each for each in (True, False)} if question else {}
    return by_id.get(choice)


async def read_answer(journal: Journal, message: Message) -> None:
    """Note a yes or a no, for the turn to act on. Any other message cancels the question."""
    question = journal.state.confirmation
    if question is None:
        return
    if question.is_restored:
        call = f"{question.tool} with {to_json(question.args)} (call_id {question.id})"
        trigger = f"A backup was restored while {call} waited for the customer. It may have run already"
        raise HandoverNeeded(HandoverReason.INTERRUPTED, trigger)
    answer = answer_in(journal, message.content)
    is_first_answer = question.answer is None
    if answer is None or question.answer not in (None, answer):
        await cancel(journal, "other_message")
    elif is_first_answer and journal.context.history[-2].role == "user":
        await cancel(journal, "interrupted")
    # A button's id is known only from the question, so a button cannot have been pressed before it.
    elif is_first_answer and journal.message_is_early and journal.choice is None:
        await cancel(journal, "early")
    else:
        question.answer = answer
        await cancel_if_stale(journal)


async def hear_what_follows(journal: Journal, text: str, choice: str | None) -> None:
    """A message has ended a burst without joining it. Unless it too says yes, the burst's yes is void."""
    question = journal.state.confirmation
    if question and question.answer and not _answer_of(journal, text, choice):
        await cancel(journal, "other_message")


async def cancel_if_stale(journal: Journal) -> None:
    """End the question if it has expired, or if anything but the customer's answer has followed it."""
    question = journal.state.confirmation
    if question is None:
        return
    if not question.is_last_word(reversed(journal.context.history)) or question.agent != journal.state.agent:
        await cancel(journal, "interrupted")
    elif journal.clock() >= question.expires_at:
        await close(journal, question, ConfirmationDecision.EXPIRED, "late")


def is_timely_yes(journal: Journal, text: str) -> bool:
    """Whether a message that has not been recorded yet accepts the open question."""
    question = journal.state.confirmation
    return question is not None and journal.clock() < question.expires_at and answer_in(journal, text) is True


async def cancel(journal: Journal, cause: str) -> None:
    if question := journal.state.confirmation:
        await close(journal, question, ConfirmationDecision.CANCELLED, cause)


async def close(
    journal: Journal, question: PendingConfirmation, decision: ConfirmationDecision, cause: str = ""
) -> None:
    """End the wait, and tell the audit log and the model."""
    journal.state.confirmation = None
    run = journal.state.running_procedure
    if run and run.call_id == question.id:
        run.waits_for = "go_ahead"
    update = _UPDATES[decision].format(call=call_for_model(journal, question.tool, question.args))
    journal.tell_model(update, decision=str(decision), summary=question.summary, cause=cause)
    data = question.as_step_data()
    labels = {"tool": question.tool, "decision": decision, **({"cause": cause} if cause else {})}
    await journal.record(journal.step(StepType.CONFIRMATION_DECISION, data, actor=None, **labels))
