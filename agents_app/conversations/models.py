"""Conversations, the turns that wait in them, and their history."""

import hashlib

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.engine.bridge.types import Message
from agents_app.engine.languages import language_name
from audit_app.engine.steps import StoredEnum
from zolva_base.fields import PrivateJSONField, PrivateTextField


def conversation_id(session_id: str) -> str:
    """A hash of the session id, for URLs and logs. The session id itself may be a phone number."""
    return hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:32]


class Status(models.TextChoices):
    ANSWERED = "answered", _("Answered")
    BLOCKED = "blocked", _("Blocked")
    ESCALATED = "escalated", _("Handed over")
    AWAITING_APPROVAL = "awaiting_approval", _("Awaiting approval")
    AWAITING_CONFIRMATION = "awaiting_confirmation", _("Awaiting confirmation")
    WITH_HUMAN = "with_human", _("With a person")


class Progress(models.TextChoices):
    """How far the next unfinished turn has got. Recovery uses it to decide what to do with the turn."""

    IDLE = "idle"
    BEGUN = "begun"
    RECORDED = "recorded"
    #: Its message is recorded, and it waits until `lease_until` for the rest of a burst.
    WAITING = "waiting"


class TurnKind(StoredEnum):
    """What a queued turn is to do: the values of `Turn.kind`."""

    #: Answer a customer's message.
    MESSAGE = "message"
    #: Apply the decision on a tool call that waited for approval.
    DECISION = "decision"
    #: Answer the messages that staff left unanswered when they handed the conversation back.
    ANSWER_BACKLOG = "carry_on"
    #: Hand over a turn that was waiting in a restored backup, and so may have run already.
    RESTORED = "restored"
    #: Check a request for outreach against the rules, and queue its delivery.
    OUTREACH = "outreach"
    #: Add outreach to the history, now that it has been sent.
    OUTREACH_SENT = "outreach_sent"


class Conversation(models.Model):
    id = models.CharField(primary_key=True, max_length=32)
    session_id = models.CharField(max_length=300)
    customer_ref = models.CharField(max_length=200, null=True)
    #: Empty for the REST API.
    channel = models.CharField(max_length=100, blank=True)
    agent = models.CharField(max_length=200)
    #: A `ConversationState` as JSON. Only the turn that holds the lease writes it.
    state = PrivateTextField(default="{}")
    turns = models.PositiveIntegerField(default=0)
    #: A copy of the state's language tag, for lists, which do not read the state. Empty if there is none.
    language = models.TextField(blank=True, default="", db_default="")
    #: How the last turn ended.
    status = models.CharField(max_length=30, choices=Status, blank=True)
    #: While the customer is asked to confirm a call: when that expires. For lists, as `language` is.
    confirm_by = models.DateTimeField(null=True)
    opening = PrivateTextField(blank=True, default="")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    customer_wrote_at = models.DateTimeField(null=True)

    #: The open handover ticket. While there is one, staff speak and the agent does not.
    ticket_id = models.CharField(max_length=32, blank=True)
    #: Counts handovers, so that a turn notices one that was opened and resolved while it ran.
    takeovers = models.PositiveIntegerField(default=0)
    #: Whether the customer's next message is answered with the `with_human` notice.
    tell = models.BooleanField(default=True)

    #: The queue. Turns numbered `finished + 1` to `accepted` are waiting or running.
    accepted = models.PositiveIntegerField(default=0)
    finished = models.PositiveIntegerField(default=0)
    progress = models.CharField(max_length=10, choices=Progress, default=Progress.IDLE)
    #: Set whenever a turn is waiting. After this time, any replica may take the lease, under a new epoch.
    lease_until = models.DateTimeField(null=True)
    lease_owner = models.CharField(max_length=32, blank=True)
    epoch = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["updated_at"], name="conversation_updated"),
            models.Index(fields=["customer_ref"], name="conversation_customer"),
            models.Index(
                fields=["lease_until"],
                name="conversation_lease",
                condition=models.Q(lease_until__isnull=False),
            ),
        ]

    @property
    def with_human(self) -> bool:
        return bool(self.ticket_id)

    @property
    def is_in_progress(self) -> bool:
        """Whether no turn has ended yet, or one waits or runs, as during the pause after a message."""
        return not self.status or self.accepted > self.finished

    @property
    def awaits_confirmation(self) -> bool:
        """Whether a yes would still run a call. `status` stays as it is when the question expires."""
        return self.confirm_by is not None and timezone.now() < self.confirm_by

    @property
    def language_in_words(self) -> str:
        return self.language and language_name(self.language)


class Turn(models.Model):
    """Work that was accepted for a conversation, stored before it was acknowledged."""

    #: The conversation's id and the turn's place in its queue: see `turn_id`.
    id = models.CharField(primary_key=True, max_length=48)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20)
    payload = PrivateJSONField(default=dict)
    #: The hash of an idempotency key or a provider's message id.
    key = models.CharField(max_length=64, null=True, unique=True)
    #: A `TurnResult`. Empty until the turn has ended.
    result = PrivateJSONField(default=dict)
    #: It was accepted before the turn ahead of it had ended, so it cannot answer that turn's reply.
    is_early = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def unanswered_turns(self, number: int) -> list[int]:
        """The numbers of the turns that still need a reply if this one, number `number`, is left to staff."""
        if self.kind == TurnKind.ANSWER_BACKLOG:
            return [*self.payload["turns"], number]
        answered = (self.payload.get("fixed") or {}).get("regardless")
        if answered or self.kind not in (TurnKind.MESSAGE, TurnKind.DECISION):
            return []
        return sorted({*self.payload.get("burst", ()), number})

    def burst_cut_short(self, number: int) -> list[int]:
        """The turns that waited for this one, number `number`, if it ended before it joined their burst."""
        waited: list[int] = self.payload.get("burst", [])
        return [] if number in waited else waited


def turn_id(conversation: Conversation, position: int) -> str:
    return f"{conversation.id}-{position}"


class Entry(models.Model):
    """One entry of the history, in the order of `id`."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="entries", db_index=False)
    turn = models.PositiveIntegerField()
    #: A `Message` as JSON.
    body = PrivateTextField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "turn"], name="entry_turn")]

    @property
    def message(self) -> Message:
        return Message.model_validate_json(self.body)


class FailedAttempt(models.Model):
    """A failed attempt at verification, which counts against its subject in every conversation."""

    #: A keyed hash of the subject, which may be a phone number.
    digest = models.CharField(max_length=64)
    #: Not a foreign key, so that adding a row takes no lock on a conversation.
    conversation_id = models.CharField(max_length=32, db_index=True)
    at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["digest", "at"], name="attempt_digest")]
