"""What a conversation's customer was asked to confirm, and what came of each request."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from agents_app.conversations.models import Conversation
from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.confirmations.pending import ConfirmationDecision
from agents_app.engine.orchestrator.results import AWAITING_RESULT
from agents_app.engine.state import ConversationState


@dataclass
class AskedToConfirm:
    call_id: str
    #: The words that the customer was shown.
    summary: str
    at: datetime | None
    label: str
    tone: str = ""


def asked_in(
    conversation: Conversation, state: ConversationState, history: list[Message]
) -> list[AskedToConfirm]:
    """The latest comes first."""
    results = {entry.tool_call_id: entry for entry in history if entry.role == "tool"}
    found = []
    call_id, asked_at = "", None
    for entry in history:
        if "confirmation" in entry.data:
            call_id, asked_at = entry.data["confirmation"], entry.at
        elif entry.kind == MessageKind.PLATFORM and "decision" in entry.data:
            waits = state.pending_approval(call_id) is not None
            label, tone = _badge(entry.data["decision"], results.get(call_id), waits_for_staff=waits)
            found.append(AskedToConfirm(call_id, entry.data["summary"], entry.at, label, tone))
    if question := state.confirmation:
        is_open = conversation.awaits_confirmation
        label, tone = (_("Waits for their answer"), "info") if is_open else (_("Not answered, not done"), "")
        found.append(AskedToConfirm(question.id, question.summary, asked_at, label, tone))
    return found[::-1]


def _badge(decision: str, result: Message | None, *, waits_for_staff: bool) -> tuple[str, str]:
    """`result` is the call's latest one."""
    if decision == ConfirmationDecision.DECLINED:
        return _("Declined, not done"), ""
    if decision != ConfirmationDecision.CONFIRMED:
        return _("Not confirmed, not done"), ""
    if waits_for_staff:
        return _("Confirmed, waits for approval"), "info"
    if result is None:
        return _("Confirmed, no result yet"), "warning"
    if result.content == AWAITING_RESULT:
        return _("Confirmed, but not approved"), "warning"
    if result.is_error:
        return _("Confirmed, check whether it happened"), "danger"
    return _("Confirmed, the call ran"), "success"
