"""Tickets, and what staff did with them. The lock on a conversation guards its tickets."""

from datetime import datetime

from django.db import models
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents_app.conversations.models import Conversation
from agents_app.engine.tickets import reason_words
from zolva_base.fields import PrivateJSONField, PrivateTextField


class Kind(models.TextChoices):
    HANDOVER = "handover", _("Handover")
    APPROVAL = "approval", _("Approval")


class Status(models.TextChoices):
    OPEN = "open", _("Open")
    RESOLVED = "resolved", _("Resolved")
    APPROVED = "approved", _("Approved")
    DENIED = "denied", _("Denied")
    EXPIRED = "expired", _("Expired")


class CallOutcome(models.TextChoices):
    """How an approved call ended: the `outcome` label of its `tool_result` step."""

    OK = "ok", _("Approved, done")
    FAILED = "failed", _("Approved, failed")
    INVALID = "invalid", _("Approved, but refused")
    NOT_RUN = "not_run", _("Approved, not run")
    UNKNOWN = "unknown", _("Approved, outcome unknown")


class Priority(models.TextChoices):
    """Most pressing first."""

    URGENT = "urgent", _("Urgent")
    HIGH = "high", _("High")
    NORMAL = "normal", _("Normal")


class Ticket(models.Model):
    """Its transcript and tool calls are the conversation's own."""

    id = models.CharField(primary_key=True, max_length=32)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="tickets")
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    priority = models.CharField(max_length=10, choices=Priority)
    agent = models.CharField(max_length=200)
    turn = models.PositiveIntegerField()

    reason = models.CharField(max_length=40)
    trigger = PrivateTextField(blank=True, default="")
    summary = PrivateTextField(blank=True, default="")
    #: For a rule: its code, its evidence and the draft that it stopped.
    code = models.TextField(blank=True)
    detail = PrivateTextField(blank=True, default="")
    blocked_text = PrivateTextField(blank=True, default="")
    #: For an approval: the exact call.
    tool = models.CharField(max_length=200, blank=True)
    args = PrivateJSONField(default=dict)
    #: The call in the bank's words. Empty if the bank has none for it.
    call_summary = PrivateTextField(blank=True, default="", db_default="")
    #: Whether the customer confirmed the call, and how well they were verified when it was made.
    confirmed = models.BooleanField(default=False, db_default=False)
    assurance = models.CharField(max_length=10, blank=True, default="", db_default="")
    #: Empty until an approved call has ended.
    call_outcome = models.CharField(max_length=10, choices=CallOutcome, blank=True, default="")

    #: A `ProcedureProgress`. For an approval, only if the procedure made the call.
    procedure = PrivateJSONField(null=True)
    #: The id of that run, and how it ended. The outcome is empty while it runs.
    run = models.CharField(max_length=32, blank=True, default="", db_default="")
    run_outcome = models.CharField(max_length=20, blank=True, default="", db_default="")

    #: An actor, such as `user:NAME`. Empty while nobody has claimed it.
    assignee = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    #: After this a handover is overdue, and an approval expires.
    due_at = models.DateTimeField()
    claimed_at = models.DateTimeField(null=True)
    replied_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)
    closed_by = models.CharField(max_length=200, blank=True)
    #: The outcome, or why a call was denied. The agent reads it.
    resolution = PrivateTextField(blank=True, default="")
    #: Whether the handover was needed, if anyone said.
    needed = models.BooleanField(null=True)
    #: Increases with every change, so that open desks can detect one.
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"],
                condition=models.Q(kind="handover", status="open"),
                name="one_open_handover",
            )
        ]
        indexes = [
            models.Index(fields=["status", "due_at"], name="ticket_queue"),
            models.Index(fields=["created_at"], name="ticket_created"),
            models.Index(fields=["closed_at"], name="ticket_closed"),
        ]

    @property
    def is_open(self) -> bool:
        return self.status == Status.OPEN

    @property
    def overdue(self) -> bool:
        return self.is_open and self.due_at <= timezone.now()

    @property
    def title(self) -> str:
        if self.kind != Kind.APPROVAL:
            return reason_words(self.reason)
        return (_("Approve: %s") if self.call_summary else _("Approve %s?")) % self.call_name

    @property
    def call_name(self) -> str:
        """The start of the bank's words for the call, or else its tool's name."""
        first_line = self.call_summary.partition("\n")[0]
        return Truncator(first_line).chars(120) or self.tool

    @property
    def quoted_call(self) -> str:
        """`call_name`, to stand inside a sentence."""
        return gettext("“%s”") % self.call_name if self.call_summary else self.tool

    @property
    def needs_explaining(self) -> bool:
        """Whether there is more to say of an approval than that its tool always needs one."""
        has_a_reason = bool(self.detail) and not self.detail.endswith("needs a person's approval")
        return bool(self.call_summary or self.confirmed or self.run or has_a_reason)

    @property
    def outlives_its_run(self) -> bool:
        """Whether this approval still waits, though the procedure that asked for it has stopped."""
        return self.kind == Kind.APPROVAL and self.is_open and bool(self.run_outcome)

    @property
    def status_badge(self) -> tuple[str, str]:
        """The status in words, and its tone. An approval is a success only once its call has succeeded."""
        if self.status != Status.APPROVED:
            return self.get_status_display(), "success" if self.status == Status.RESOLVED else ""
        if self.call_outcome:
            return (
                self.get_call_outcome_display(),
                "success" if self.call_outcome == CallOutcome.OK else "danger",
            )
        if self.conversation.accepted > self.conversation.finished:
            return gettext("Approved, running"), "info"
        return gettext("Approved, no outcome recorded"), "warning"

    @property
    def unanswered(self) -> bool:
        """The customer has written since the ticket opened, and since the last staff reply."""
        wrote: datetime | None = self.conversation.customer_wrote_at
        is_open_handover = self.is_open and self.kind == Kind.HANDOVER
        return is_open_handover and wrote is not None and wrote > (self.replied_at or self.created_at)

    def revise(self) -> None:
        self.revision += 1
        self.save()


class Event(models.Model):
    """One entry in a ticket's history. Neither the customer nor a model ever sees it."""

    class What(models.TextChoices):
        NOTE = "note"
        CLAIMED = "claimed"
        REASSIGNED = "reassigned"
        REPLIED = "replied"
        #: Another reason for a handover arose while the ticket was open.
        ALSO = "also"
        DRAFT_DROPPED = "draft_dropped"
        #: An approved call did not start, so its approval is open again.
        REOPENED = "reopened"

    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="events")
    what = models.CharField(max_length=20, choices=What)
    actor = models.CharField(max_length=200)
    #: The new assignee, the further reason, or the reply's message id.
    about = models.CharField(max_length=200, blank=True)
    text = PrivateTextField(blank=True, default="")
    at = models.DateTimeField(default=timezone.now)
