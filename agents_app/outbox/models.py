"""Everything that the platform sends, stored in the transaction that decided to send it."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.conversations.models import Conversation
from zolva_base.fields import PrivateJSONField, PrivateTextField

PROVIDER_ID_CHARS = 500


class State(models.TextChoices):
    PENDING = "pending", _("Waiting to be sent")
    DEFERRED = "deferred", _("Held until later")
    SENDING = "sending", _("Sending")
    SENT = "sent", _("Sent")
    DELIVERED = "delivered", _("Delivered")
    READ = "read", _("Read")
    REFUSED = "refused", _("Withheld")
    FAILED = "failed", _("Not delivered")
    UNKNOWN = "unknown", _("May not have arrived")
    DISMISSED = "dismissed", _("Given up")


WAITING = (State.PENDING, State.DEFERRED, State.SENDING)
#: The states of a message that was sent, in the order in which it reaches them.
ARRIVED = (State.SENT, State.DELIVERED, State.READ)
#: These stay as they are until a person retries or dismisses them.
STUCK = (State.FAILED, State.UNKNOWN)


class Delivery(models.Model):
    """One message to one destination. Those of a conversation, kind and destination leave in `id` order."""

    #: The same on every attempt, so that the receiver can drop repeats.
    message_id = models.CharField(max_length=64, unique=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="deliveries")
    #: The name under which its sender is registered.
    kind = models.CharField(max_length=40)
    destination = models.CharField(max_length=200)
    payload = PrivateJSONField(default=dict)
    #: What the message is about: a history entry (see `selectors.ref_of`) or a ticket.
    ref = models.CharField(max_length=64, blank=True)

    state = models.CharField(max_length=12, choices=State, default=State.PENDING)
    #: Why it is in that state, for staff. A provider's words may quote the customer.
    detail = PrivateTextField(blank=True, default="")
    provider_id = models.CharField(max_length=PROVIDER_ID_CHARS, blank=True)
    attempts = models.PositiveIntegerField(default=0)
    #: An attempt has passed the sender's check, so any contact cap has already counted this delivery.
    cleared = models.BooleanField(default=False)
    #: The next attempt or, while sending, the end of the lease. Null once nothing is left to do.
    due_at = models.DateTimeField(null=True)
    #: When the present run of failed attempts began.
    failing_since = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], name="delivery_due", condition=models.Q(due_at__isnull=False)),
            models.Index(fields=["state", "id"], name="delivery_state"),
            models.Index(fields=["provider_id"], name="delivery_provider_id"),
        ]

    @property
    def stuck(self) -> bool:
        return self.state in STUCK

    @property
    def tone(self) -> str:
        if self.state in ARRIVED:
            return "success"
        if self.stuck:
            return "danger"
        return "warning" if self.detail and self.state != State.DISMISSED else ""


class Outage(models.Model):
    """A failing destination. While this row exists, all replicas together send it one probe at a time."""

    kind = models.CharField(max_length=40)
    destination = models.CharField(max_length=200)
    since = models.DateTimeField()
    #: The next probe or, while one is under way, the end of its lease.
    probe_at = models.DateTimeField()
    #: The latest failed attempt may have arrived all the same, as after a time-out.
    uncertain = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "destination"], name="one_outage")]


class EarlyReport(models.Model):
    """A provider's status report that arrived before the response that gives the delivery its provider id."""

    kind = models.CharField(max_length=40)
    destination = models.CharField(max_length=200)
    provider_id = models.CharField(max_length=PROVIDER_ID_CHARS)
    status = models.CharField(max_length=12)
    detail = PrivateTextField(blank=True, default="")
    at = models.DateTimeField(default=timezone.now)
