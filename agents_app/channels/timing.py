"""When a customer last wrote. A provider can pass a message on days after it was written."""

from datetime import datetime

from agents_app.conversations.models import Conversation, Turn


def last_written(conversation: Conversation) -> datetime | None:
    """When the customer last wrote: the provider's timestamp if it gave one, or else the time of arrival."""
    if (arrived := conversation.customer_wrote_at) is None:
        return None
    turns = Turn.objects.filter(conversation=conversation, created_at=arrived)
    stamps = (payload.get("last_written") for payload in turns.values_list("payload", flat=True))
    return max((datetime.fromisoformat(stamp) for stamp in stamps if stamp), default=arrived)
