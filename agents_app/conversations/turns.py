"""Runs one claimed turn on the orchestrator."""

from collections.abc import Container
from datetime import datetime

from agents_app.conversations import bursts, hooks
from agents_app.conversations.attempts import OrmAttempts
from agents_app.conversations.inbox import Claim
from agents_app.conversations.models import Progress, Turn, TurnKind
from agents_app.conversations.unit_of_work import ServerUnitOfWork
from agents_app.engine.bridge.types import Message
from agents_app.engine.identity.attempts import ATTEMPTS
from agents_app.engine.identity.levels import LEVELS
from agents_app.engine.orchestrator import CannedReply, HandoverNeeded, Journal, TurnRunner
from agents_app.engine.orchestrator.confirmations import is_timely_yes
from agents_app.engine.orchestrator.verification import take_assurance
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState, TurnContext
from agents_app.engine.tickets import ApprovalDecision, HandoverReason
from agents_app.releases import live

_CUT_SHORT = "The server stopped, or lost its database, before this turn ended"
_RESTORED = "This turn was waiting in a backup that was restored. It may have been carried out already"


class _PausedAgents(Container[str]):
    """The paused agents, read again at each check, so that a pause stops a turn's next model call."""

    def __contains__(self, agent: object) -> bool:
        return agent in live.paused_agents()


def _take_assurance(journal: Journal, turn: Turn) -> None:
    """`strong` counts from when the bank stated it, however long the turn has waited."""
    payload = turn.payload
    is_message = turn.kind in (TurnKind.MESSAGE, TurnKind.RESTORED)
    level = payload.get("assurance", "basic") if is_message and payload.get("customer_ref") else None
    stated_at = (
        datetime.fromisoformat(payload["verified_at"]) if "verified_at" in payload else turn.created_at
    )
    take_assurance(journal, level if level in LEVELS else None, stated_at)


def _has_unused_yes(claim: Claim, journal: Journal) -> bool:
    """Whether the turn was cut short between a customer's yes and its call, and the question is still open.

    A call is committed before it starts, so such a turn can be continued without running the call twice.
    """
    question = journal.state.confirmation
    if question is None or claim.turn.kind != TurnKind.MESSAGE:
        return False
    if claim.earlier_progress == Progress.RECORDED:
        return question.answer is True and journal.clock() < question.expires_at
    return claim.earlier_progress == Progress.BEGUN and is_timely_yes(journal, claim.turn.payload["text"])


async def run_claimed(claim: Claim, runtime: Runtime, work: ServerUnitOfWork) -> None:
    conversation = claim.conversation
    kind = claim.turn.kind
    payload = claim.turn.payload
    state = ConversationState.model_validate_json(conversation.state)
    state.identify(conversation.customer_ref, payload.get("timezone"))
    state.handover = None  # On the server, the desk's tickets record whether a handover is open.
    if state.burst:
        payload["burst"] = list(state.burst.turns)  # It is stored if the turn ends.
    history = list(map(Message.model_validate_json, claim.entries))
    stores = {**hooks.rule_stores.entries, ATTEMPTS: OrmAttempts()}
    context = TurnContext(state, history, channel=conversation.channel, stores=stores)
    journal = Journal(runtime, conversation.session_id, context, work)
    _take_assurance(journal, claim.turn)
    journal.give_language(payload.get("language"))
    journal.choice, journal.message_is_early = payload.get("choice"), claim.turn.is_early
    agent = payload.get("agent") or state.addressed or conversation.agent
    assembly_error = live.assembly_error()
    halt = None
    if assembly_error:
        halt = HandoverNeeded(HandoverReason.INTERNAL_ERROR, str(assembly_error).removesuffix("."))
    turn = TurnRunner(journal, agent, paused=_PausedAgents(), with_human=conversation.with_human, halt=halt)

    has_unused_yes = _has_unused_yes(claim, journal)

    if claim.earlier_progress == Progress.RECORDED and has_unused_yes:
        await bursts.resume(claim, turn, journal)
    elif claim.earlier_progress == Progress.RECORDED:
        await turn.recover(None, _CUT_SHORT)
    elif kind == TurnKind.RESTORED:
        decided = [each for each in state.pending if each.id == payload.get("approval")]
        state.pending = [each for each in state.pending if each not in decided]
        calls = "".join(f": {each.tool} was {payload['decision']}" for each in decided)
        is_recorded = claim.earlier_progress == Progress.WAITING
        await turn.recover(None if is_recorded else payload.get("text"), _RESTORED + calls)
    elif claim.earlier_progress == Progress.WAITING:
        await bursts.resume(claim, turn, journal)
    elif kind == TurnKind.MESSAGE and claim.earlier_progress == Progress.BEGUN and not has_unused_yes:
        await turn.recover(payload["text"], _CUT_SHORT)
    elif kind == TurnKind.MESSAGE and "burst_seconds" in payload:
        await bursts.receive(claim, turn, journal, work)
    elif kind == TurnKind.MESSAGE:
        canned = CannedReply(**payload["fixed"]) if payload.get("fixed") else None
        await turn.answer(payload["text"], payload.get("meta"), notify=conversation.tell, canned=canned)
    elif kind == TurnKind.DECISION:
        await turn.apply_decision(
            payload["approval"], ApprovalDecision(payload["decision"]), payload.get("reason", "")
        )
    elif kind == TurnKind.ANSWER_BACKLOG:
        await turn.answer_backlog(payload["turns"])
    else:
        await hooks.turn_handlers.entries[kind](journal, conversation, claim.turn)
