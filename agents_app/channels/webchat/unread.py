"""Whether the bank has written something that the customer has not seen in the web chat."""

from agents_app.channels.models import ReadPosition
from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.prompting import seen_by_customer

#: How many of the latest entries are looked at.
_ENTRIES = 50


def has_unread(conversation: Conversation) -> bool:
    """Whatever came before the customer's own last message counts as read."""
    position = ReadPosition.objects.filter(pk=conversation.pk).values_list("entry_id", flat=True).first()
    latest = conversation.entries.filter(id__gt=position or 0).order_by("-id")[:_ENTRIES]
    last = next((message for entry in latest if seen_by_customer(message := entry.message)), None)
    if last is None or last.role == "user":
        return False
    # With no position, as from a client that reports none, the agent's prompt reply is taken as seen.
    return position is not None or last.kind in (MessageKind.STAFF, MessageKind.OUTREACH)


def mark_read(conversation_id: str, entry_id: int) -> None:
    """Call it in a transaction. The position only moves forward, whichever tab reports last."""
    if inbox.lock(conversation_id) is not None:
        ReadPosition.objects.get_or_create(pk=conversation_id, defaults={"entry_id": entry_id})
        ReadPosition.objects.filter(pk=conversation_id, entry_id__lt=entry_id).update(entry_id=entry_id)
