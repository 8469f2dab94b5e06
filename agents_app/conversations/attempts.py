"""The server's count of failed attempts at verification, which every replica shares."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from agents_app.conversations.models import FailedAttempt, conversation_id
from agents_app.engine.identity.attempts import LONGEST_WINDOW, AttemptLimit
from agents_app.engine.identity.subjects import subject_key
from agents_app.server import database
from audit_app.registry import DataSubject

#: Jobs with the same `order` run one at a time on all replicas. Attempts are rare, so they share one.
_ORDER = "identity-attempts"


class OrmAttempts:
    async def add(self, keys: Sequence[str], session_id: str, at: datetime, limit: AttemptLimit) -> int:
        return await database.write(partial(_add, _digests(keys), session_id, at, limit), order=_ORDER)

    async def count(self, keys: Sequence[str], since: datetime) -> int:
        """It queues with the writes, so that a right guess cannot overtake the wrong ones before it."""
        return await database.write(partial(_count, _digests(keys), since), order=_ORDER)


def _add(digests: set[str], session_id: str, at: datetime, limit: AttemptLimit) -> int:
    counts = _counts(digests, limit.since)
    FailedAttempt.objects.bulk_create(
        FailedAttempt(digest=digest, conversation_id=conversation_id(session_id), at=at)
        for digest in digests
        if counts.get(digest, 0) < limit.attempts
    )
    return _count(digests, limit.since)


def _count(digests: set[str], since: datetime) -> int:
    return max(_counts(digests, since).values(), default=0)


def _counts(digests: set[str], since: datetime) -> dict[str, int]:
    recent = FailedAttempt.objects.filter(digest__in=digests, at__gt=since)
    return dict(recent.values_list("digest").annotate(Count("pk")))


def _digests(keys: Sequence[str]) -> set[str]:
    """Keyed with the server's secret, since a plain hash of a phone number is easily reversed."""
    return {salted_hmac("zolva.attempts", key, algorithm="sha256").hexdigest() for key in keys}


def delete_expired() -> None:
    if (expired := FailedAttempt.objects.filter(at__lte=timezone.now() - LONGEST_WINDOW)).exists():
        expired.delete()


def erase(subject: DataSubject) -> None:
    """Delete the attempts made in the subject's conversations, and those made against their reference."""
    theirs = Q(conversation_id__in=[conversation_id(session) for session in subject.session_ids])
    if subject.customer_ref:
        theirs |= Q(digest__in=_digests([subject_key(subject.customer_ref)]))
    FailedAttempt.objects.filter(theirs).delete()
