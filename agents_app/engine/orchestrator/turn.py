"""A turn, top to bottom. The embedded app and the server both run this."""

import logging
import traceback
from collections.abc import Awaitable, Collection, Container, Mapping
from dataclasses import dataclass
from typing import Any

from agents_app.engine.bridge.types import Message
from agents_app.engine.limits import setting_name
from agents_app.engine.loops import LoopDetector
from agents_app.engine.orchestrator.calls import bindings, run_approved, run_calls
from agents_app.engine.orchestrator.ending import give_way, hand_over, send_notice, send_reply
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.model import ask_model
from agents_app.engine.orchestrator.unit_of_work import CommitError, TakenOver, TurnResult
from agents_app.engine.prompting import last_from_bank, last_from_customer, to_json
from agents_app.engine.tickets import ApprovalDecision, Reason
from agents_app.engine.tracing import span
from audit_app.engine.steps import Step

logger = logging.getLogger(__name__)

Decision = ApprovalDecision

_STILL_WAITING = (
    "The customer is still waiting for a reply. Give it now, with the outcome of any approval that they "
    "have not been told, and repeat no action that was already taken."
)


@dataclass(frozen=True)
class CannedReply:
    """An end to a customer's message that needs no model: a notice or, with a `reason`, a handover."""

    notice: str = ""
    #: Give the notice even if a rule objects to the message or staff hold the conversation.
    regardless: bool = False
    reason: Reason | None = None
    trigger: str = ""


class TurnRunner:
    """Call one of the public methods, once.

    `agent` is the one that the bank addressed. `with_human` says that staff hold the conversation.
    With `halt`, no model is asked and no tool runs: the turn ends in that handover instead.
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
        self._journal, self._paused, self._with_human, self._halt = journal, paused, with_human, halt
        state = journal.state
        # After a handoff the new agent stays, unless the bank itself turns to a third.
        if agent not in (state.addressed, state.agent) or state.agent not in journal.runtime.agents:
            state.addressed = agent
            journal.activate(agent)

    async def answer(
        self,
        text: str,
        meta: Mapping[str, Any] | None = None,
        *,
        tell: bool = True,
        fixed: CannedReply | None = None,
    ) -> TurnResult:
        """A customer's message. While staff hold the conversation, `tell` says whether to say so."""
        self._journal.state.turns += 1
        return await self._guarded(self._answer(text, meta, tell, fixed))

    async def apply_decision(self, approval_id: str, decision: Decision, reason: str = "") -> TurnResult:
        """Staff decided on a call that waited, or nobody did in time."""
        self._journal.state.turns += 1
        return await self._guarded(self._apply_decision(approval_id, decision, reason))

    async def answer_backlog(self, turns: Collection[int]) -> TurnResult:
        """Staff handed back, and nobody has replied to these turns, so the agent does."""
        journal = self._journal
        history = journal.context.history
        stopped = any(entry.kind == "blocked" and entry.turn in turns for entry in history)
        read = any(e.role == "assistant" and not e.kind and e.turn > max(turns) for e in history)
        if read and not stopped and not self._with_human:  # A turn in between has answered them too.
            return await self._guarded(send_notice(journal, "answered", ""))
        in_loop = {entry.turn for entry in history if entry.data.get("in_loop")}
        if in_loop.issuperset(turns) and not self._with_human:  # A reply would start the loop again.
            return await self._guarded(send_notice(journal, "answered", ""))
        journal.state.turns += 1
        return await self._guarded(self._answer_backlog(stopped))

    async def recover(self, unrecorded: str | None, trigger: str) -> TurnResult:
        """End a turn that was cut short. `unrecorded` is the customer's text, if no commit held it."""
        journal = self._journal
        if unrecorded is not None:
            journal.state.turns += 1
            journal.remember(role="user", content=unrecorded)
            await journal.note(self._message_step({"text": unrecorded}))
        return await hand_over(journal, self._unknown_outcome() or HandoverNeeded("interrupted", trigger))

    async def _guarded(self, turn: Awaitable[TurnResult]) -> TurnResult:
        agent, release = self._journal.state.agent, self._journal.runtime.release
        with span("invoke_agent", agent, {"gen_ai.agent.name": agent, "zolva.release": release}) as traced:
            result = await self._ended(turn)
            traced.set_attribute("zolva.status", result.status)
        return result

    async def _ended(self, turn: Awaitable[TurnResult]) -> TurnResult:
        try:
            return await turn
        except HandoverNeeded as stop:
            return await hand_over(self._journal, stop)
        except TakenOver:
            return await give_way(self._journal)
        except CommitError:
            raise
        except Exception as error:
            # The stack without the message, which may quote the customer.
            logger.error(
                "A turn raised %s\n%s", type(error), "".join(traceback.format_tb(error.__traceback__))
            )
            return await hand_over(
                self._journal, HandoverNeeded("internal_error", f"The turn raised {type(error).__name__}")
            )

    async def _answer(
        self, text: str, meta: Mapping[str, Any] | None, tell: bool, fixed: CannedReply | None
    ) -> TurnResult:
        journal = self._journal
        question = last_from_bank(journal.context.history)
        earlier = last_from_customer(journal.context.history)
        text = journal.runtime.redaction.strip_answer(text, lambda: question, lambda: earlier)
        journal.context.masker.learn(text, question, earlier)
        message = journal.remember(role="user", content=text, kind="blocked")
        facts: dict[str, Any] = {"text": text, "meta": dict(meta)} if meta else {"text": text}
        rulings = [await journal.submit(journal.passage("in", facts))] if journal.context.channel else []
        rulings.append(await journal.submit(self._message_step(facts)))
        if not any(ruling.step.labels.get("blocked") for ruling in rulings):
            message.kind = ""  # Only a message that passed the `pre` rules is ever shown to a model.
        if journal.context.channel and (result := await self._end_if_looping(message)):
            return result
        if fixed and fixed.regardless:
            return await send_notice(journal, "with_human" if self._with_human else "answered", fixed.notice)
        if self._with_human:
            return await send_notice(journal, "with_human", journal.agent.messages.with_human if tell else "")
        if unknown := self._unknown_outcome():
            raise unknown
        for ruling in rulings:
            enforce(ruling)
        if fixed and fixed.reason:
            raise HandoverNeeded(fixed.reason, fixed.trigger)
        if fixed:
            return await send_notice(journal, "answered", fixed.notice)
        return await self._converse()

    async def _end_if_looping(self, message: Message) -> TurnResult | None:
        """A loop is handed over once. After that it gets no reply, since any reply would keep it going."""
        journal, state = self._journal, self._journal.state
        is_held = self._with_human or state.handover is not None
        if state.loop is None or (state.loop.handed_over and not is_held):
            state.loop = LoopDetector()
        if (trigger := state.loop.count(message.content, journal.clock(), journal.runtime.limits)) is None:
            return None
        if state.loop.handed_over:
            message.data["in_loop"] = True
        elif not self._with_human:
            state.loop.handed_over = True
            raise self._unknown_outcome() or HandoverNeeded("message_loop", trigger)
        return await send_notice(journal, "with_human", "")

    async def _answer_backlog(self, stopped: bool) -> TurnResult:
        if self._with_human:
            return await give_way(self._journal)
        if stopped:
            raise HandoverNeeded(
                "guardrail", "The last ticket left a message unanswered that the agent may not read"
            )
        self._journal.remember(role="event", kind="carry_on", content=_STILL_WAITING)
        return await self._converse()

    async def _apply_decision(self, approval_id: str, decision: Decision, reason: str) -> TurnResult:
        journal = self._journal
        [approval] = [pending for pending in journal.state.pending if pending.id == approval_id]
        journal.state.pending.remove(approval)
        hidden = bindings(journal)
        call = f"{approval.tool} with {to_json({k: v for k, v in approval.args.items() if k not in hidden})}"
        outcome = {
            "approved": f"A colleague approved your call to {call}.",
            "denied": f"A colleague denied your call to {call}, so it was not run.",
            "expired": f"Nobody decided in time on your call to {call}, so it expired and was not run.",
        }[decision]
        outcome += f" Reason: {reason}" if reason else ""
        journal.remember(role="event", kind="decision", content=outcome, data={"decision": decision})
        unknown = self._unknown_outcome()
        if decision == "approved":
            await run_approved(journal, approval, unknown or self._obstacle(approval.agent))
        elif unknown:
            raise unknown
        return await give_way(journal) if self._with_human else await self._converse()

    def _obstacle(self, agent: str) -> HandoverNeeded | None:
        """Why this agent can do nothing in this turn, if there is a reason."""
        if self._halt is None and agent not in self._journal.runtime.agents:
            return HandoverNeeded("agent_paused", f"The live release has no agent named {agent}")
        return self._halt

    async def _converse(self) -> TurnResult:
        journal = self._journal
        if obstacle := self._obstacle(journal.state.agent):
            raise obstacle
        for _ in range(journal.runtime.limits.model_calls):
            # This only saves a model call. The commit before each act is what enforces a pause.
            if journal.state.agent in self._paused:
                raise journal.agent_paused()
            reply = await ask_model(journal)
            if not reply.tool_calls:
                return await send_reply(journal, reply.text)
            journal.remember(role="assistant", content=reply.text, tool_calls=reply.tool_calls, raw=reply.raw)
            if awaiting := await run_calls(journal, reply.tool_calls):
                wording = journal.agent.messages.awaiting_approval
                return await send_notice(journal, "awaiting_approval", wording, awaiting)
        limit = f"{journal.runtime.limits.model_calls} model calls ({setting_name('model_calls')})"
        raise HandoverNeeded("turn_limit", f"The turn went over the limit of {limit}")

    def _message_step(self, facts: dict[str, Any]) -> Step:
        """It names the re-contact window, so that a later setting changes no past figure."""
        days = self._journal.runtime.settings.scorecard.recontact_days
        return self._journal.step("user_msg", facts, recontact_days=days)

    def _unknown_outcome(self) -> HandoverNeeded | None:
        if (running := self._journal.state.running) is None:
            return None
        call = f"{running.tool} with {to_json(running.args)} (call_id {running.call_id})"
        return HandoverNeeded(
            "tool_outcome_unknown", f"The outcome of {call} is unknown. It will not be run again"
        )
