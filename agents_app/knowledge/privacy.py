"""What this app holds about a customer. It goes by conversation, since a customer may be named later."""

from typing import Any

from django.db.models import QuerySet

from agents_app.knowledge.models import Question, Reason
from audit_app.registry import DataSubject


def erase(subject: DataSubject) -> int:
    return _questions_of(subject).delete()[0]


def evidence(subject: DataSubject) -> list[dict[str, Any]]:
    return [
        {
            "at": question.at.isoformat(),
            "session_id": question.session_id,
            "turn": question.turn,
            "searches": question.searches,
            "found": question.found,
            "gap": [reason.code for reason in Reason(question.reasons)],
        }
        for question in _questions_of(subject).order_by("at", "pk")
    ]


def _questions_of(subject: DataSubject) -> QuerySet[Question]:
    return Question.objects.filter(session_id__in=subject.session_ids)
