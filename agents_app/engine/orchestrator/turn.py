"""A turn, top to bottom. The server, embedded apps and rehearsals all run this code.

Start at `TurnRunner._answer`, which takes a customer's message to `agent_loop.py`, the model and tool loop.
"""

import logging
import traceback
from collections.abc import Awaitable, Collection, Container, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.bursts import Burst
from agents_app.engine.bus import HookResults
from agents_app.engine.confirmations.pending import call_digest
from agents_app.engine.languages.notices import Notice, notice_text
from agents_app.engine.loops import LoopDetector
from agents_app.engine.orchestrator import buttons, confirmations
from agents_app.engine.orchestrator.agent_loop import run_agent
from agents_app.engine.orchestrator.approvals import run_approved, tell_of_decision
from agents_app.engine.orchestrator.attempts import Attempt
from agents_app.engine.orchestrator.ending import hand_over, send_notice
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.language import follow_message
from agents_app.engine.orchestrator.last_commit import leave_to_staff
from agents_app.engine.orchestrator.one_time_codes import take_codes
from agents_app.engine.orchestrator.procedure_runs import follow_release
from agents_app.engine.orchestrator.procedure_steps import after_attempt, after_no, stop_waiting
from agents_app.engine.orchestrator.results import call_with_unknown_outcome, close_open_calls
from agents_app.engine.orchestrator.unit_of_work import CommitError, TakenOver, TurnResult, TurnStatus
from agents_app.engine.orchestrator.verification import record_step_up
from agents_app.engine.procedures.values import ProcedureError
from agents_app.engine.prompting import last_from_bank, last_from_customer, to_json
from agents_app.engine.tickets import ApprovalDecision, HandoverReason
from agents_app.engine.tracing import span
from audit_app.engine.steps import Step, StepType

logger = logging.getLogger(__name__)

T = TypeVar("T", TurnResult, TurnResult | None)

_STILL_WAITING = (
    "The customer is still waiting for a reply. Give it now, with the outcome of any approval that they "
    "have not been told, and repeat no action that was already taken."
)


@dataclass(frozen=True)
class CannedReply:
    """A way to end a turn without a model: with `notice` or, if `reason` is set, with a handover.

    Queued turns store these fields by name, so they cannot be renamed.
    """

    notice: Notice = ""
    #: Send the notice even if a rule blocks the message or staff have the conversation.
    regardless: bool = False
    reason: HandoverReason | None = None
    trigger: str = ""

    def text(self, journal: Journal) -> str:
        return notice_text(self.notice, journal.context.preferred_languages)


class TurnRunner:
    """Runs one turn. Call exactly one of the public methods, once.

    `agent` is the agent that the bank addressed. `with_human` says that staff have the conversation.
    If `halt` is given, no model is asked and no tool runs: the turn ends in that handover instead.
    """

    def __init__(
        self,
        journal: Journal,
        agent: str,
        *,
        paused: Container[str] = (),
        with_human: bool = False,
        halt: HandoverNeeded | None = None,
    ) -> None:
        self._journal = journal
        self._paused = paused
        self._with_human = with_human
        self._halt = halt
        #: The messages that await a reply. The state keeps them only if this turn leaves them waiting.
        self.burst = journal.state.burst
        journal.state.burst = None
        # After a handoff, the new agent keeps the conversation until the bank addresses a third agent.
        state = journal.state
        is_another_agent = agent not in (state.addressed, state.agent)
        if is_another_agent or state.agent not in journal.runtime.agents:
            state.addressed = agent
            journal.activate(agent)

    # The four kinds of turn

    async def answer(
        self,
        text: str,
        meta: Mapping[str, Any] | None = None,
        *,
        notify: bool = True,
        canned: CannedReply | None = None,
    ) -> TurnResult:
        """Answer a customer's message.

        While staff have the conversation, `notify` says whether the customer gets the `with_human` notice.
        """
        self._journal.state.turns += 1
        return await self._run(self._answer(text, meta, notify, canned))

    async def apply_decision(
        self, approval_id: str, decision: ApprovalDecision, reason: str = ""
    ) -> TurnResult:
        """Act on the decision about a call that waited for approval, and let the agent tell the customer."""
        self._journal.state.turns += 1
        return await self._run(self._apply_decision(approval_id, decision, reason))

    async def answer_backlog(self, turns: Collection[int]) -> TurnResult:
        """Staff have handed the conversation back. Send one reply to the turns that they did not answer."""
        journal = self._journal
        history = journal.context.history
        has_blocked = any(entry.kind == MessageKind.BLOCKED and entry.turn in turns for entry in history)
        if not self._with_human:
            was_answered = not has_blocked and _agent_spoke_after(history, max(turns))
            loop_turns = {entry.turn for entry in history if entry.data.get("in_loop")}
            would_restart_loop = loop_turns.issuperset(turns)
            if was_answered or would_restart_loop:
                return await self._run(send_notice(journal, TurnStatus.ANSWERED, ""))
        journal.state.turns += 1
        return await self._run(self._answer_backlog(has_blocked))

    async def recover(self, unrecorded: str | None, trigger: str) -> TurnResult:
        """Hand over an interrupted turn. `unrecorded` is the customer's text, if it was not stored."""
        journal = self._journal
        if unrecorded is not None:
            journal.state.turns += 1
            unrecorded = await self._storable(unrecorded)
            message = journal.add_message(role="user", content=unrecorded or buttons.pressed_label(journal))
            await follow_message(journal, message)
            await record_step_up(journal)
            await journal.record(self._message_step({"text": message.content}))
        stop = self._unknown_outcome() or HandoverNeeded(HandoverReason.INTERRUPTED, trigger)
        return await hand_over(journal, stop)

    # A message that waits for the rest of its burst. Its turn has two parts, each with its own runner.

    async def add_to_burst(
        self, text: str, meta: Mapping[str, Any] | None, arrived_at: datetime, *, notify: bool = True
    ) -> TurnResult | None:
        """As `answer`, but stop before the model is asked.

        None means that the turn has not ended. Commit the journal, and call `end_wait` after the pause.
        """
        state = self._journal.state
        state.turns += 1
        result = await self._run(self._check_message(text, meta, notify, None))
        would_lose_a_code = bool(self._journal.held_codes) and not state.unchecked_codes
        if result is None and would_lose_a_code:
            self._journal.context.burst = [*(self.burst.turns if self.burst else ()), state.turns]
            return await self._run(self._run_agent())
        if result is None:
            state.burst = self.burst or Burst(began_at=arrived_at)
            state.burst.turns.append(state.turns)
            state.burst.chars += len(text)
        return result

    async def end_wait(self, *, more_follows: bool) -> TurnResult:
        """Answer the burst or, if `more_follows`, leave it to the turn of the message that comes next."""
        return await self._run(self._end_wait(more_follows))

    async def _end_wait(self, more_follows: bool) -> TurnResult:
        journal = self._journal
        if self._with_human:
            return await leave_to_staff(journal)
        if self.burst is None:  # In an embedded app, another turn ran during the wait and answered it.
            return await send_notice(journal, TurnStatus.ANSWERED, "")
        if more_follows:
            journal.state.burst = self.burst
            await journal.record(journal.step(StepType.REPLY_DEFERRED, {}))
            return await send_notice(journal, TurnStatus.ANSWERED, "")
        journal.context.burst = self.burst.turns
        return await self._run_agent()

    # A customer's message

    async def _answer(
        self, text: str, meta: Mapping[str, Any] | None, notify: bool, canned: CannedReply | None
    ) -> TurnResult:
        return await self._check_message(text, meta, notify, canned) or await self._run_agent()

    async def _check_message(
        self, text: str, meta: Mapping[str, Any] | None, notify: bool, canned: CannedReply | None
    ) -> TurnResult | None:
        """Take in a message, and end the turn unless it is for the model to answer."""
        journal = self._journal

        # 1. Store the message and run the `pre` rules on it. This happens even if no agent will answer.
        message, hook_results = await self._receive(text or buttons.pressed_label(journal), meta)

        # 2. End the turn here if the agent must not answer, whatever the rules said.
        if journal.context.channel and self._is_silenced_loop(message):
            return await send_notice(journal, TurnStatus.WITH_HUMAN, "")
        if canned and canned.regardless:
            journal.reply.may_offer_options = False
            status = TurnStatus.WITH_HUMAN if self._with_human else TurnStatus.ANSWERED
            return await send_notice(journal, status, canned.text(journal))
        if self._with_human:
            notice = journal.notice("with_human") if notify else ""
            return await send_notice(journal, TurnStatus.WITH_HUMAN, notice)
        if unknown := self._unknown_outcome():
            raise unknown
        if journal.state.running:  # An earlier turn was cancelled inside a built-in tool.
            await close_open_calls(journal)

        # 3. Stop if a rule refused the message.
        for results in hook_results:
            enforce(results)

        # 4. Reply, if no model is needed.
        if canned is None:
            return await self._take_answer(message)
        if canned.reason:
            raise HandoverNeeded(canned.reason, canned.trigger)
        return await send_notice(journal, TurnStatus.ANSWERED, canned.text(journal))

    async def _take_answer(self, message: Message) -> TurnResult | None:
        """Let the message answer an open question. A button whose question is over ends the turn."""
        journal = self._journal
        if self._why_agent_cannot_run(journal.state.agent):
            return None  # The turn will end in a handover, which cancels any question.
        await confirmations.read_answer(journal, message)
        await follow_release(journal)
        if journal.choice is None:
            buttons.explain_number(journal, message.content)
            return None
        if journal.state.confirmation or await buttons.press(journal):
            return None
        notice = journal.notice("question_closed")
        return await send_notice(journal, TurnStatus.ANSWERED, notice)

    async def _run_agent(self) -> TurnResult:
        if stop := self._why_agent_cannot_run(self._journal.state.agent):
            raise stop
        return await run_agent(self._journal, self._paused)

    async def _receive(self, text: str, meta: Mapping[str, Any] | None) -> tuple[Message, list[HookResults]]:
        """Add the customer's message to the history, and show it to the hooks."""
        journal = self._journal
        text = await self._storable(text)
        # The message counts as blocked, so that no model is shown it, until every hook has passed it.
        message = journal.add_message(role="user", content=text, kind=MessageKind.BLOCKED)
        await follow_message(journal, message, self.burst.turns if self.burst else ())
        data: dict[str, Any] = {"text": text, "meta": dict(meta)} if meta else {"text": text}
        if journal.choice:
            data["choice"] = message.data["choice"] = journal.choice
        await record_step_up(journal)
        hook_results = []
        if journal.context.channel:
            hook_results.append(await journal.submit(journal.channel_step("in", data)))
        hook_results.append(await journal.submit(self._message_step(data)))
        if not any(results.step.labels.get("blocked") for results in hook_results):
            message.kind = MessageKind.ORDINARY.value
        return message, hook_results

    async def _storable(self, text: str) -> str:
        """A message as it may be stored. The masker learns what only its context shows to be personal."""
        journal = self._journal
        question = last_from_bank(journal.context.history)
        earlier = last_from_customer(journal.context.history)
        text = journal.runtime.message_redaction.strip_answer(text, lambda: question, lambda: earlier)
        text = await take_codes(journal, text)
        journal.context.masker.learn(text, question, earlier)
        return text

    def _is_silenced_loop(self, message: Message) -> bool:
        """Whether a program is answering the agent, and staff already have the conversation.

        A new loop raises `HandoverNeeded`. After that it gets no reply, since any reply would keep it going.
        """
        journal, state = self._journal, self._journal.state
        has_open_handover = self._with_human or state.handover is not None
        if state.loop is None or (state.loop.handed_over and not has_open_handover):
            state.loop = LoopDetector()
        text, question = journal.choice or message.content, _question_answered(journal, message.content)
        trigger = state.loop.count(text, journal.clock(), journal.runtime.limits, answers=question)
        if trigger is None:
            return False
        if state.loop.handed_over:
            message.data["in_loop"] = True
        elif not self._with_human:
            state.loop.handed_over = True
            raise self._unknown_outcome() or HandoverNeeded(HandoverReason.MESSAGE_LOOP, trigger)
        return True

    def _message_step(self, data: dict[str, Any]) -> Step:
        """The step records today's re-contact window, so that changing the setting changes no past figure."""
        days = self._journal.runtime.settings.scorecard.recontact_days
        if language := self._journal.state.language:  # Not a label, since erasure must reach it.
            data = {**data, "language": language}
        return self._journal.step(StepType.USER_MSG, data, recontact_days=days)

    # Turns that staff cause

    async def _apply_decision(self, approval_id: str, decision: ApprovalDecision, reason: str) -> TurnResult:
        journal = self._journal
        [approval] = [pending for pending in journal.state.pending if pending.id == approval_id]
        journal.state.pending.remove(approval)
        await confirmations.cancel(journal, "interrupted")
        tell_of_decision(journal, approval, decision, reason)
        unknown = self._unknown_outcome()
        stop_waiting(journal, approval.id)
        result = None
        if decision == ApprovalDecision.APPROVED:
            blocker = unknown or self._why_agent_cannot_run(approval.agent)
            result = await run_approved(journal, approval, blocker)
        elif unknown:
            raise unknown
        if self._with_human:
            return await leave_to_staff(journal)
        await follow_release(journal)
        run = journal.state.running_procedure
        if decision != ApprovalDecision.APPROVED:
            await after_no(journal, approval.id)
        elif run and run.call_id == approval.id:
            await after_attempt(journal, Attempt("ran", approval.id, result))
        return await self._run_agent()

    async def _answer_backlog(self, has_blocked: bool) -> TurnResult:
        if self._with_human:
            return await leave_to_staff(self._journal)
        if has_blocked:
            trigger = "The last ticket left a message unanswered that the agent may not read"
            raise HandoverNeeded(HandoverReason.GUARDRAIL, trigger)
        self._journal.add_message(role="event", kind=MessageKind.ANSWER_BACKLOG, content=_STILL_WAITING)
        return await self._run_agent()

    # Failures

    async def _run(self, turn: Awaitable[T]) -> T:
        """Run a turn inside a trace span, so that every failure but a `CommitError` reaches a person."""
        agent, release = self._journal.state.agent, self._journal.runtime.release
        with span("invoke_agent", agent, {"gen_ai.agent.name": agent, "zolva.release": release}) as traced:
            result = await self._handing_over_on_failure(turn)
            traced.set_attribute("zolva.status", str(result.status) if result else "waiting")
        return result

    async def _handing_over_on_failure(self, turn: Awaitable[T]) -> T:
        try:
            return await turn
        except HandoverNeeded as stop:
            return await hand_over(self._journal, stop)
        except ProcedureError as error:
            return await hand_over(self._journal, HandoverNeeded(HandoverReason.PROCEDURE_ERROR, str(error)))
        except TakenOver:
            return await leave_to_staff(self._journal)
        except CommitError:
            raise
        except Exception as error:
            # Log the stack but not the exception's message, which may quote the customer.
            stack = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A turn raised %s\n%s", type(error), stack)
            trigger = f"The turn raised {type(error).__name__}"
            return await hand_over(self._journal, HandoverNeeded(HandoverReason.INTERNAL_ERROR, trigger))

    def _why_agent_cannot_run(self, agent: str) -> HandoverNeeded | None:
        if self._halt is None and agent not in self._journal.runtime.agents:
            return HandoverNeeded(HandoverReason.AGENT_PAUSED, f"The live release has no agent named {agent}")
        return self._halt

    def _unknown_outcome(self) -> HandoverNeeded | None:
        """The handover to make if an earlier turn started a tool and never recorded its result."""
        running = call_with_unknown_outcome(self._journal)
        if running is None:
            return None
        call = f"{running.tool} with {to_json(running.args)} (call_id {running.call_id})"
        trigger = f"The outcome of {call} is unknown. It will not be run again"
        return HandoverNeeded(HandoverReason.TOOL_OUTCOME_UNKNOWN, trigger)


def _question_answered(journal: Journal, text: str) -> str:
    """For a yes or a no: a name for the confirmation or the procedure's step that it answers."""
    question, run = journal.state.confirmation, journal.state.running_procedure
    if not (question or run) or confirmations.answer_in(journal, text) is None:
        return ""
    if question:
        return call_digest(question.tool, question.args)
    return f"{run.name}.{run.step} {sorted(run.values)}" if run else ""


def _agent_spoke_after(history: list[Message], turn: int) -> bool:
    """Whether the model has answered in a later turn, and so has already read the earlier messages."""
    return any(
        entry.role == "assistant" and entry.kind == MessageKind.ORDINARY and entry.turn > turn
        for entry in history
    )
