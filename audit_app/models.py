"""The chain, legal holds and evidence packs. `OrmAuditStore` writes the first four tables, in plain SQL."""

from datetime import timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from zolva_base.fields import PrivateTextField


class RowNumberField(models.BigIntegerField):  # type: ignore[type-arg]
    """SQLite stores a table in key order only if the key is `integer`. That makes ordered reads fast."""

    def db_type(self, connection: Any) -> str | None:
        return "integer" if connection.vendor == "sqlite" else super().db_type(connection)


class KeyField(models.TextField):  # type: ignore[type-arg]
    """Text that is compared bytewise. On PostgreSQL that is faster, and needs no second index for LIKE."""

    def db_type(self, connection: Any) -> str | None:
        return 'pg_catalog.text COLLATE "C"' if connection.vendor == "postgresql" else "text"

    def get_placeholder(self, value: object, compiler: object, connection: object) -> str:
        """Stops `bulk_create` from casting to an array of `db_type`, which a collation makes invalid."""
        return "%s"


class AuditRow(models.Model):
    """`header` is the text that was hashed. The other columns repeat parts of it, for filtering."""

    seq = RowNumberField(primary_key=True)
    at = KeyField()
    type = KeyField()
    conversation = KeyField()
    customer = KeyField()
    actor = KeyField()
    header = models.TextField()
    hash = models.TextField()

    class Meta:
        db_table = "audit_row"
        indexes = [
            models.Index(fields=["type", "seq"], name="audit_by_type"),
            models.Index(fields=["conversation", "seq"], name="audit_by_conversation"),
            models.Index(fields=["customer", "seq"], name="audit_by_customer"),
            models.Index(fields=["at"], name="audit_by_time"),
            # These two are partial indexes. Most rows have no actor, and add nothing to them.
            models.Index(fields=["actor", "seq"], condition=models.Q(actor__gt=""), name="audit_by_actor"),
            models.Index(fields=["seq"], condition=models.Q(actor__gt=""), name="audit_actions"),
        ]


class AuditPayload(models.Model):
    seq = RowNumberField(primary_key=True)
    body = models.TextField()

    class Meta:
        db_table = "audit_payload"


class AuditName(models.Model):
    id = KeyField(primary_key=True)
    salt = models.TextField()
    name = KeyField(unique=True)

    class Meta:
        db_table = "audit_name"


class AuditNode(models.Model):
    """A cached node of the Merkle tree. `position` is its index times 64, plus its level."""

    position = RowNumberField(primary_key=True)
    hash = models.TextField()

    class Meta:
        db_table = "audit_node"


class ChainState(models.Model):
    """The one row that says when the chain was last checked and signed."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    checked_at = models.DateTimeField(null=True)
    checked_rows = models.BigIntegerField(default=0)
    #: Why the last check, or the last signing, could not be done. Neither means that the log was changed.
    trouble = models.TextField(default="")
    signing_trouble = models.TextField(default="")

    epoch = models.IntegerField(default=1)
    public_key = models.TextField(default="")
    signed_at = models.DateTimeField(null=True)
    signed_rows = models.BigIntegerField(default=0)

    #: The sweep is a verification of the whole log, done in slices. These are its cursor while it runs, and
    #: when a replica last claimed a slice.
    sweep = models.JSONField(null=True)
    sweep_claimed_at = models.DateTimeField(null=True)
    swept_at = models.DateTimeField(null=True)
    swept_rows = models.BigIntegerField(default=0)
    sweep_trouble = models.TextField(default="")

    #: The break that nobody has acknowledged yet: a `Fault` as JSON.
    fault = models.JSONField(null=True)
    broken_at = models.DateTimeField(null=True)
    #: The list of all damage that `audit_app.damage` last saved, and when the log was last scanned for it.
    damage = models.JSONField(null=True)
    surveyed_at = models.DateTimeField(null=True)
    printed_fingerprint = models.TextField(default="", db_default="")

    class Meta:
        db_table = "audit_state"


class LegalHold(models.Model):
    """While this row exists, nothing of that customer, or that conversation, is erased."""

    customer_ref = models.CharField(max_length=320, blank=True, db_index=True)
    session_id = models.CharField(max_length=320, blank=True, db_index=True)
    reason = PrivateTextField()
    placed_by = models.CharField(max_length=200)
    placed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "audit_hold"


class EvidencePack(models.Model):
    """A pack requested in the console. It is kept in the database so that any replica can serve it."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        READY = "ready"
        FAILED = "failed"

    LIFETIME = timedelta(days=7)
    OVERDUE_AFTER = timedelta(minutes=15)

    customer_ref = models.CharField(max_length=320, blank=True, db_index=True)
    session_id = models.CharField(max_length=320, blank=True, db_index=True)
    requested_by = models.CharField(max_length=200)
    requested_at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True)
    rows = models.PositiveIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)
    #: The zip file, in base64.
    archive = PrivateTextField(blank=True, default="")

    class Meta:
        db_table = "audit_pack"

    @property
    def overdue(self) -> bool:
        """Whether it has waited so long that its worker must have died, or no worker is running."""
        return self.status == self.Status.WAITING and timezone.now() - self.requested_at > self.OVERDUE_AFTER


class PrivacyState(models.Model):
    """The one row that says when retention last ran, and when the files were last compacted."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    tidied_at = models.DateTimeField(null=True)
    retention_at = models.DateTimeField(null=True)
    retention_erased = models.PositiveIntegerField(default=0)
    compacted_at = models.DateTimeField(null=True)
    #: No erasure up to this audit row has left a trace in the files.
    compacted_row = models.BigIntegerField(default=0)
    compaction_trouble = models.TextField(default="")

    class Meta:
        db_table = "audit_privacy"
