"""Encrypts the values that are already stored with the newest data key."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.db.models.functions import Cast

from audit_app.engine.rows import AuditError, tombstone_target
from audit_app.engine.steps import StepType
from audit_app.models import AuditPayload
from audit_app.services import record_action
from zolva_base.encryption import (
    KEY_VARIABLE,
    DamagedValueError,
    decrypt,
    encrypt,
    encryption_enabled,
    uses_current_key,
)
from zolva_base.fields import PrivateJSONField, PrivateTextField

BATCH = 500


@dataclass(slots=True)
class ReencryptionResult:
    values: int = 0
    #: Encrypted values that were changed after they were written. They are left as they are.
    damaged: int = 0


def private_columns() -> Iterator[tuple[type[models.Model], str]]:
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if isinstance(field, PrivateTextField | PrivateJSONField):
                yield model, field.name


def encrypt_all(*, actor: str) -> ReencryptionResult:
    """Encrypt every private value. This is safe to repeat, and to run beside a running server.

    The caller must compact the files afterwards.
    """
    if not encryption_enabled():
        raise AuditError(f"Set {KEY_VARIABLE} first. Make a key with: openssl rand -base64 32")
    done = ReencryptionResult()
    for model, column in private_columns():
        _reencrypt(model, column, done)
    _reencrypt(AuditPayload, "body", done)
    record_action(
        StepType.DATA_ENCRYPTED, actor=actor, labels={"values": done.values, "damaged": done.damaged}
    )
    return done


def _reencrypt(model: type[models.Model], column: str, done: ReencryptionResult) -> None:
    rows: Any = model._base_manager.annotate(stored=Cast(column, models.TextField())).order_by("pk")
    rest = rows
    while page := list(rest.values_list("pk", "stored")[:BATCH]):
        rest = rows.filter(pk__gt=page[-1][0])
        with transaction.atomic():
            for pk, stored in page:
                erased = model is AuditPayload and tombstone_target(stored)
                if not stored or erased or uses_current_key(stored):
                    continue
                try:
                    encrypted = models.Value(encrypt(decrypt(stored)), models.TextField())
                except DamagedValueError:
                    done.damaged += 1
                    continue
                # Update only an unchanged value. Otherwise this could restore one that was just erased.
                done.values += rows.filter(pk=pk, stored=stored).update(**{column: encrypted})
