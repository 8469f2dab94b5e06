"""What this app holds about a customer."""

from collections.abc import Collection, Iterable

from django.db.models import F, QuerySet

from agents_app.conversations import attempts
from agents_app.conversations.models import Conversation, conversation_id
from audit_app.registry import DataSubject


def sessions(customer_ref: str) -> Iterable[str]:
    return Conversation.objects.filter(customer_ref=customer_ref).values_list("session_id", flat=True)


def lock(subject: DataSubject) -> int:
    """Lock the subject's conversations, in the order in which the runtime locks them. Returns how many."""
    return len(_among(subject.session_ids).order_by("pk").select_for_update().values_list("pk"))


def erase(subject: DataSubject) -> int:
    """Delete the subject's conversations. A turn that is under way stores nothing at its next commit."""
    count = lock(subject)
    _among(subject.session_ids).delete()
    attempts.erase(subject)
    return count


def in_use(session_ids: Collection[str]) -> Iterable[str]:
    return _among(session_ids).filter(accepted__gt=F("finished")).values_list("session_id", flat=True)


def _among(session_ids: Collection[str]) -> QuerySet[Conversation]:
    return Conversation.objects.filter(pk__in=[conversation_id(session) for session in session_ids])
