"""Opt-outs, the messages that the bank starts, web chats, and how each channel is doing."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.conversations.models import Conversation
from agents_app.outbox.models import Delivery
from zolva_base.fields import PrivateTextField


class DigestKey(models.Model):
    """The key for the opt-outs' hashes. It is stored beside them, so rotating other keys cannot void them."""

    value = PrivateTextField()


class Source(models.TextChoices):
    CUSTOMER = "customer", _("The customer's own message")
    STAFF = "staff", _("Recorded by staff")
    PROVIDER = "provider", _("Reported by the provider")


class OptOut(models.Model):
    """A request not to be contacted.

    It must outlive erasure, so it holds only keyed hashes of the customer and the address.
    """

    channel = models.CharField(max_length=100)
    customer_digest = models.CharField(max_length=64, blank=True, db_index=True)
    address_digest = models.CharField(max_length=64, blank=True, db_index=True)
    source = models.CharField(max_length=10, choices=Source)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["channel", "customer_digest", "address_digest"], name="opt_out_once"
            )
        ]


class Outreach(models.Model):
    """A request to contact a customer, and the answer given. Its delivery tells what happened next."""

    #: Also the delivery's `message_id`, and the contact's id in the ledger.
    id = models.CharField(primary_key=True, max_length=32)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    #: Null if it was refused at once.
    delivery = models.OneToOneField(Delivery, models.CASCADE, null=True, related_name="+")
    agent = models.CharField(max_length=200)
    text = PrivateTextField()
    status = models.CharField(max_length=10)
    code = models.CharField(max_length=130, blank=True)
    reason = PrivateTextField(blank=True, default="")
    not_before = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)


class ChatToken(models.Model):
    """A web chat's token, and the sockets that it opened, work only while its row exists."""

    id = models.CharField(primary_key=True, max_length=32)
    customer_ref = models.CharField(max_length=200, db_index=True)
    #: Not a foreign key, because a conversation exists only from its first message.
    conversation_id = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class ReadPosition(models.Model):
    """The last entry of a web chat's history that its customer has had on screen."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="+")
    entry_id = models.BigIntegerField()


class Health(models.Model):
    """When a channel last received, sent and refused a message, on any replica."""

    channel = models.CharField(primary_key=True, max_length=100)
    received_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    refused_at = models.DateTimeField(null=True)
    #: Why a request was last refused. It quotes nothing from the request.
    refusal = models.CharField(max_length=300, blank=True)
