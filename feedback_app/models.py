"""The server's failure queue."""

from datetime import timedelta
from pathlib import PurePosixPath

from django.db import models
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from feedback_app.engine.failures import KINDS, LABELS, Failure, cause_words
from zolva_base.fields import PrivateTextField


class FailureRecord(models.Model):
    """A stored failure.

    `body` holds the failure. The columns before it repeat what lists need. Those after it follow its fix.
    """

    class Status(models.TextChoices):
        PENDING = "pending", _("To triage")
        ACCEPTED = "accepted", _("Accepted")
        REJECTED = "rejected", _("Rejected")

    id = models.CharField(primary_key=True, max_length=32)
    key = models.CharField(max_length=64, unique=True)
    #: Empty once retention has deleted the conversation. The case remains.
    session_id = models.CharField(max_length=300, db_index=True)
    customer_ref = models.CharField(max_length=200, null=True, db_index=True)
    turn = models.PositiveIntegerField()
    agent = models.CharField(max_length=200)
    kind = models.CharField(max_length=20)
    cause = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=Status)
    label = models.CharField(max_length=30, blank=True)
    created_at = models.DateTimeField()
    #: The start of the customer's last message.
    excerpt = PrivateTextField(blank=True, default="")
    #: A `Failure` as JSON.
    body = PrivateTextField()

    #: The change that its case was added to.
    draft = models.ForeignKey("releases.Draft", models.PROTECT, null=True, related_name="+")
    #: Whether the live release holds its case.
    guarded = models.BooleanField(default=False)
    #: The first release that went live with the case passing.
    fixed_in = models.ForeignKey("releases.Publication", models.PROTECT, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["status", "agent", "kind", "cause", "created_at"], name="failure_groups"),
            models.Index(fields=["status", "created_at"], name="failure_queue"),
            models.Index(fields=["created_at"], name="failure_created"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("feedback:failure", args=[self.pk])

    @cached_property
    def failure(self) -> Failure:
        return Failure.model_validate_json(self.body)

    @property
    def title(self) -> str:
        return cause_words(self.kind, self.cause)

    @property
    def kind_words(self) -> str:
        return KINDS[self.kind]

    @property
    def label_words(self) -> str:
        return LABELS.get(self.label, "")

    @property
    def cohort_name(self) -> str:
        """The name of the file that its case was added to, without the folder or the extension."""
        return PurePosixPath(self.failure.cohort).stem

    @property
    def time_to_fix(self) -> timedelta | None:
        return self.fixed_in.at - self.created_at if self.fixed_in else None

    @property
    def case_is_missing(self) -> bool:
        """Whether it was accepted, but its case is in neither the live release nor an open change."""
        in_open_change = self.draft is not None and self.draft.is_open
        return self.status == self.Status.ACCEPTED and not self.guarded and not in_open_change
