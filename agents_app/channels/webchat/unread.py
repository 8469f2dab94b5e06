"""Whether the bank has written something that the customer has not seen in the web chat."""

from agents_app.channels.models import ReadPosition
from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.prompting import seen_by_customer

#: How many of the latest history entries are read.
_ENTRIES = 50


def has_unread(conversation: Conversation) -> bool:
    """Whatever came before the customer's own last message counts as read."""
    position = ReadPosition.objects.filter(pk=conversation.pk).values_list("entry_id", flat=True).first()
    latest = conversation.entries.filter(id__gt=position or 0).order_by("-id")[:_ENTRIES]
    messages = (entry.message for entry in latest)
    last = next(filter(seen_by_customer, messages), None)
    if last is None or last.role == "user":
        return False
    # If the client reports no position, a direct reply by the agent counts as read.
    return position is not None or last.kind in (MessageKind.STAFF, MessageKind.OUTREACH)


def mark_read(conversation_id: str, entry_id: int) -> None:
    """Call it in a transaction. The position only moves forward, whichever tab reports last."""
    if inbox.lock(conversation_id) is not None:
        ReadPosition.objects.get_or_create(pk=conversation_id, defaults={"entry_id": entry_id})
        ReadPosition.objects.filter(pk=conversation_id, entry_id__lt=entry_id).update(entry_id=entry_id)
