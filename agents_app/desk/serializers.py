"""Tickets as the API and evidence packs give them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents_app.conversations import selectors as conversations
from agents_app.conversations.api import SeenMessageSerializer, seen_message
from agents_app.desk.models import Event, Kind, Priority, Status, Ticket
from agents_app.engine.prompting import seen_by_customer
from agents_app.engine.tickets import calls_made
from agents_app.outbox import selectors as outbox
from zolva_base.api import BodySerializer


class _OrNull(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_representation(self, value: Any) -> Any:
        return value or None


class TicketProcedureSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    step = serializers.CharField(help_text="The step at which the run stood when the ticket was opened.")
    values = serializers.DictField(help_text="As the model collected them. No system has checked them.")
    labels = serializers.DictField(
        child=serializers.CharField(), help_text="The words for each value that is an option of a choice."
    )
    outcome = serializers.CharField(allow_null=True, help_text="How the run has ended. Null while it runs.")


class TicketSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    kind = serializers.ChoiceField(Kind.values)
    status = serializers.ChoiceField(Status.values)
    session_id = serializers.CharField(source="conversation.session_id")
    customer_ref = _OrNull(source="conversation.customer_ref")
    channel = _OrNull(source="conversation.channel")
    language = _OrNull(source="conversation.language", help_text="The conversation's, as a BCP 47 tag.")
    agent = serializers.CharField()
    turn_id = serializers.IntegerField(source="turn")
    reason = serializers.CharField(help_text="A stable name, such as `customer_request` or `guardrail`.")
    trigger = serializers.CharField(help_text="Exactly what caused it.")
    summary = serializers.CharField()
    code = _OrNull(help_text="The rule, if one caused it.")
    detail = _OrNull(help_text="The rule's evidence.")
    blocked_text = _OrNull(help_text="What the rule kept from the customer.")
    tool = _OrNull(help_text="For an approval, the tool that waits.")
    args = serializers.DictField(help_text="For an approval, the arguments with which it will run.")
    call_summary = _OrNull(help_text="For an approval, the call in the bank's words, if it has any.")
    confirmed = serializers.BooleanField(
        help_text="For an approval, whether the customer confirmed the call."
    )
    assurance = _OrNull(help_text="For an approval, how well the customer was verified: `basic` or `strong`.")
    procedure = serializers.SerializerMethodField()
    call_outcome = _OrNull(
        help_text="Once an approved call has ended: `ok`, `failed`, `invalid`, `not_run` or `unknown`."
    )
    priority = serializers.ChoiceField(Priority.values)
    assignee = _OrNull(help_text="`user:NAME` or `key:NAME`.")
    created_at = serializers.DateTimeField()
    due_at = serializers.DateTimeField(help_text="When a handover becomes overdue, or an approval expires.")
    overdue = serializers.BooleanField()
    claimed_at = serializers.DateTimeField(allow_null=True)
    closed_at = serializers.DateTimeField(allow_null=True)
    closed_by = _OrNull()
    resolution = _OrNull()
    needed = serializers.BooleanField(allow_null=True)

    @extend_schema_field(TicketProcedureSerializer(allow_null=True))
    def get_procedure(self, ticket: Ticket) -> Any:
        return ticket.procedure and {**ticket.procedure, "outcome": ticket.run_outcome or None}


class TicketEventSerializer(serializers.Serializer[Any]):
    type = serializers.ChoiceField(Event.What.values, source="what")
    actor = serializers.CharField()
    about = _OrNull(help_text="The new assignee, the further reason, or the reply's message id.")
    text = _OrNull()
    at = serializers.DateTimeField()


class RecordSerializer(TicketSerializer):
    events = serializers.SerializerMethodField(help_text="Notes, claims and replies. For staff only.")

    @extend_schema_field(TicketEventSerializer(many=True))
    def get_events(self, ticket: Ticket) -> Any:
        return TicketEventSerializer(sorted(ticket.events.all(), key=lambda event: event.pk), many=True).data


class CallMadeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    args = serializers.DictField()
    result = serializers.JSONField(allow_null=True)
    failed = serializers.BooleanField()


class TicketDeliverySerializer(serializers.Serializer[Any]):
    message_id = serializers.CharField()
    ref = serializers.CharField(help_text="A reply's message id, `turn:N`, or a ticket's id.")
    destination = serializers.CharField()
    state = serializers.CharField()
    detail = _OrNull()


class TicketDetailSerializer(RecordSerializer):
    transcript = serializers.SerializerMethodField()
    tool_calls = serializers.SerializerMethodField()
    deliveries = serializers.SerializerMethodField(help_text="Oldest first.")

    def to_representation(self, instance: Ticket) -> Any:
        self._history = conversations.history(instance.conversation)
        return super().to_representation(instance)

    @extend_schema_field(SeenMessageSerializer(many=True))
    def get_transcript(self, ticket: Ticket) -> Any:
        seen = [seen_message(message) for message in self._history if seen_by_customer(message)]
        return SeenMessageSerializer(seen, many=True).data

    @extend_schema_field(CallMadeSerializer(many=True))
    def get_tool_calls(self, ticket: Ticket) -> Any:
        return CallMadeSerializer(calls_made(self._history), many=True).data

    @extend_schema_field(TicketDeliverySerializer(many=True))
    def get_deliveries(self, ticket: Ticket) -> Any:
        return TicketDeliverySerializer(outbox.of(ticket.conversation).defer("payload"), many=True).data


class TextSerializer(BodySerializer):
    text = serializers.CharField()


class ResolutionSerializer(BodySerializer):
    resolution = serializers.CharField(help_text="The outcome. The agent reads it.")
    needed = serializers.BooleanField(required=False, allow_null=True, help_text="Was the handover needed?")
    handled_turn_id = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, help_text="Messages up to this turn need no reply."
    )


class DenialSerializer(BodySerializer):
    reason = serializers.CharField(help_text="The agent reads it, and may tell the customer.")


class AssignmentSerializer(BodySerializer):
    to = serializers.CharField(allow_null=True, help_text="A user's name, or null for the queue.")


class TakeoverSerializer(BodySerializer):
    session_id = serializers.CharField()
