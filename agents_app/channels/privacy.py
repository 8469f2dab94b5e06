"""What this app holds about a customer. Opt-outs are hashed already, and stay."""

from typing import Any

from django.db.models import QuerySet

from agents_app.channels import optouts
from agents_app.channels.models import Outreach, ReadPosition
from agents_app.channels.webchat import tokens
from agents_app.conversations.models import conversation_id
from audit_app.registry import DataSubject


def _outreach(subject: DataSubject) -> QuerySet[Outreach]:
    return Outreach.objects.filter(conversation__in=[conversation_id(each) for each in subject.session_ids])


def erase(subject: DataSubject) -> int:
    return _outreach(subject).delete()[0]


def erase_web_chats(subject: DataSubject) -> int:
    """Erasing a customer also signs them out of the web chat."""
    positions = ReadPosition.objects.filter(pk__in=[conversation_id(each) for each in subject.session_ids])
    count = positions.delete()[0] + tokens.sign_out_visitors(subject.session_ids)
    if subject.customer_ref:
        count += tokens.sign_out(subject.customer_ref)
    return count


def evidence(subject: DataSubject) -> dict[str, Any]:
    opt_outs = optouts.matching(subject.customer_ref, subject.session_ids).order_by("at")
    return {
        "outreach": [
            {
                "id": row.id,
                "session_id": row.conversation.session_id,
                "agent": row.agent,
                "text": row.text,
                "requested_at": row.created_at.isoformat(),
                "answer": row.status,
                "reason": row.reason,
                "delivery": row.delivery and row.delivery.state,
                "sent_at": row.sent_at and row.sent_at.isoformat(),
            }
            for row in _outreach(subject).select_related("conversation", "delivery").order_by("created_at")
        ],
        "opt_outs": [
            {"channel": row.channel, "by": row.source, "at": row.at.isoformat()} for row in opt_outs
        ],
    }
