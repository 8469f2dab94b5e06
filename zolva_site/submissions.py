"""Records each submitted form, and the response that it got.

A response may contain a new API key or a customer's words. It is encrypted with a key derived from the
request itself, including secrets that only the sender's browser has. So the database and its backups are not
enough to decrypt it.
"""

import hmac
import json
import os
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from datetime import timedelta

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from zolva_site.models import Submission

#: The field that static/js/submissions.js adds to each plain form.
TOKEN_FIELD = "_submission"  # nosec B105
ANSWER_KEPT_FOR = timedelta(minutes=10)
_NONCE_BYTES = 12


@dataclass(frozen=True)
class SavedResponse:
    status: int
    headers: dict[str, str]
    cookies: list[str]
    #: The messages that were waiting in the session for the next page, as Django serialises them.
    messages: str | None
    body: bytes


class Pending(Exception):
    """The first request has not been answered. It is still running, or its server stopped."""


class Expired(Exception):
    """The first request was answered, but the answer is not kept any more."""


class SubmissionRecord:
    """The row of one submission. Equal `secret`s mean the same submission."""

    def __init__(self, secret: bytes) -> None:
        self._id = hmac.digest(secret, b"id", "sha256").hex()
        self._cipher = AESGCM(hmac.digest(secret, b"key", "sha256"))
        self._row = Submission.objects.filter(pk=self._id)

    def claim(self) -> SavedResponse | None:
        """Return None if this request is the first, on any replica, and so may run.

        For a repeat, return the first request's response, or raise `Pending` or `Expired`.
        """
        row = self._row.first()
        if row is None:
            try:
                with transaction.atomic():
                    Submission.objects.create(id=self._id)
            except IntegrityError:
                raise Pending from None
            return None
        if row.answered_at is None:
            raise Pending
        if row.answer is None or row.answered_at < timezone.now() - ANSWER_KEPT_FOR:
            raise Expired
        encrypted = bytes(row.answer)
        fields = json.loads(self._cipher.decrypt(encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:], None))
        return SavedResponse(**{**fields, "body": b64decode(fields["body"])})

    def save_response(self, answer: SavedResponse) -> None:
        plain = json.dumps({**asdict(answer), "body": b64encode(answer.body).decode()}).encode()
        nonce = os.urandom(_NONCE_BYTES)
        self._row.update(answered_at=timezone.now(), answer=nonce + self._cipher.encrypt(nonce, plain, None))

    def release(self) -> None:
        """Let the same submission run again."""
        self._row.delete()


def clear_expired() -> None:
    """Delete old responses. The row itself stays as long as a sign-in can last, to refuse a late repeat."""
    now = timezone.now()
    readable = Submission.objects.filter(answered_at__lt=now - ANSWER_KEPT_FOR, answer__isnull=False)
    old = Submission.objects.filter(received_at__lt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE))
    # Check before writing, so that an idle server does not take SQLite's write lock.
    if readable.exists():
        readable.update(answer=None)
    if old.exists():
        old.delete()
