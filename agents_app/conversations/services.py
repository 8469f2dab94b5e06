"""Changes to a conversation from outside its turns. Call these in a transaction, on a locked conversation."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, Turn, TurnKind, conversation_id
from agents_app.engine import inputs
from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.embedded import SIGNALS, check_feedback
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import TurnContext
from agents_app.engine.tickets import ApprovalDecision
from agents_app.releases import live
from agents_app.server import background, database
from audit_app.engine.steps import FeedbackSignal, Label, Step, StepType


def add_entry(conversation: Conversation, **fields: Any) -> Message:
    """Add to the history, as a staff reply or a resolution does. Fields are `Message`'s."""
    conversation.updated_at = timezone.now()
    message = Message(agent=conversation.agent, turn=conversation.turns, at=conversation.updated_at, **fields)
    inbox.append(conversation, [message])
    conversation.save(update_fields=["updated_at"])
    return message


def record_step(
    conversation: Conversation,
    kind: str,
    data: dict[str, Any],
    *,
    runtime: Runtime,
    actor: str | None,
    labels: Mapping[str, Label] | None = None,
    turn: int | None = None,
    agent: str | None = None,
) -> Step:
    """Audit a step, and show it to the bus's hooks after the commit.

    It takes the audit log's lock, so call it last in the transaction.
    """
    step = Step(
        kind,
        conversation.session_id,
        agent or conversation.agent,
        data,
        customer_ref=conversation.customer_ref,
        turn=turn or conversation.turns,
        actor=actor,
        release=runtime.release,
        instructions_hash=runtime.instructions_hashes.get(agent or conversation.agent, ""),
        labels={"channel": conversation.channel, **(labels or {})},
        context=TurnContext(channel=conversation.channel),
    )
    database.audit([step])
    background.after_commit(lambda: runtime.bus.emit(step, binding=False))
    return step


def queue_decision(
    conversation: Conversation, approval_id: str, decision: ApprovalDecision, reason: str = ""
) -> Turn:
    """Queue a turn that applies the decision on a tool call that waits for approval."""
    turn = inbox.enqueue(
        conversation, TurnKind.DECISION, {"approval": approval_id, "decision": decision, "reason": reason}
    )
    background.wake(inbox.SWEEP_JOB)
    return turn


def record_feedback(*, session_id: str, turn_id: int | None, signal: str, note: str = "", actor: str) -> Step:
    """A thumbs up or down, or a flag from staff, on a turn (the last by default). It takes its own lock."""
    runtime = live.runtime()
    note = inputs.check_text(note, runtime.limits, "note") if note.strip() else ""
    with transaction.atomic():
        if (conversation := inbox.lock(conversation_id(session_id))) is None:
            raise inputs.UnknownSession("There is no conversation with that session_id.")
        turn = check_feedback(signal, turn_id, conversation.turns, (*SIGNALS, FeedbackSignal.FLAG))
        said = [entry.message for entry in conversation.entries.filter(turn=turn).order_by("id")]
        spoke = [
            message.agent for message in said if message.kind != MessageKind.STAFF and message.role != "event"
        ]
        return record_step(
            conversation,
            StepType.FEEDBACK,
            {"signal": signal, "note": runtime.redaction.strip(note), "turn": turn},
            runtime=runtime,
            actor=actor,
            labels={"signal": signal},
            turn=turn,
            agent=spoke[-1] if spoke else None,
        )
