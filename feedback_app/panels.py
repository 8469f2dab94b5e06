"""What other screens show of the queue."""

from typing import Any

from django.db.models import Count, Min
from django.http import HttpRequest
from django.utils import timezone

from agents_app.conversations.models import Conversation
from agents_app.releases.models import Draft
from feedback_app import selectors
from zolva_base.permissions import Perm

_SHOWN = 20


def count(request: HttpRequest) -> int:
    """For the navigation, which shows no figure above 99."""
    return selectors.matching(status="pending")[:100].count()


def card(request: HttpRequest) -> dict[str, Any]:
    found = selectors.matching(status="pending").aggregate(count=Count("*"), oldest=Min("created_at"))
    return {"count": found["count"], "waited": found["oldest"] and timezone.now() - found["oldest"]}


def conversation(request: HttpRequest, conversation: Conversation) -> dict[str, Any] | None:
    records = list(selectors.matching(session_id=conversation.session_id).order_by("-created_at")[:_SHOWN])
    can_flag = conversation.turns > 0 and request.user.has_perm(Perm.FLAG_CONVERSATIONS)
    if not (records or can_flag):
        return None
    return {"conversation": conversation, "records": records, "can_flag": can_flag}


def change(request: HttpRequest, draft: Draft) -> dict[str, Any] | None:
    records = list(selectors.records().filter(draft=draft).order_by("created_at"))
    return {"records": records} if records else None
