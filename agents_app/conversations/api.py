"""A conversation as its customer saw it."""

from typing import Any

from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.conversations import selectors
from agents_app.conversations.models import Conversation
from agents_app.engine.bridge.types import Message
from agents_app.engine.identity.levels import LEVELS
from agents_app.engine.state import ConversationState
from zolva_base.api import ApiError, ApiView
from zolva_base.permissions import Scope


class CitedArticleSerializer(serializers.Serializer[object]):
    article = serializers.CharField(help_text="Its path from the workspace's root.")
    title = serializers.CharField()
    url = serializers.CharField(allow_null=True, help_text="Where a customer can read it.")


class SeenMessageSerializer(serializers.Serializer[object]):
    role = serializers.ChoiceField(["user", "assistant", "staff"])
    text = serializers.CharField()
    at = serializers.DateTimeField()
    turn_id = serializers.IntegerField(
        allow_null=True, help_text="Null until the message's turn is recorded."
    )
    sources = CitedArticleSerializer(
        many=True, required=False, help_text="Only on a reply that cites articles."
    )


def seen_message(message: Message) -> dict[str, Any]:
    """What `SeenMessageSerializer` reads."""
    seen = {
        "role": selectors.public_role(message),
        "text": message.content,
        "at": message.at,
        "turn_id": message.turn or None,
    }
    return {**seen, "sources": message.data["sources"]} if "sources" in message.data else seen


class SessionChoiceSerializer(serializers.Serializer[object]):
    id = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]


class OpenConfirmationSerializer(serializers.Serializer[object]):
    tool = serializers.CharField()
    summary = serializers.CharField(help_text="The call in the bank's words, as the customer was shown it.")
    expires_at = serializers.DateTimeField()
    choices = SessionChoiceSerializer(many=True, help_text="The accepting one is first.")


class SessionProcedureSerializer(serializers.Serializer[object]):
    name = serializers.CharField()
    step = serializers.CharField(help_text="The step at which the run stands, or stopped.")
    outcome = serializers.CharField(
        allow_null=True,
        help_text="Null while it runs. Then `completed`, `left`, `declined`, `handed_over` or `abandoned`.",
    )


class SessionSerializer(serializers.Serializer[object]):
    state = serializers.ChoiceField(["active", "awaiting_approval", "with_human"])
    agent = serializers.CharField()
    language = serializers.CharField(allow_null=True, help_text="A BCP 47 tag, given or detected.")
    messages = SeenMessageSerializer(many=True)
    confirmation = OpenConfirmationSerializer(
        required=False, help_text="Only while the customer's next message can confirm a call."
    )
    procedure = SessionProcedureSerializer(required=False, help_text="The latest run, if there has been one.")
    assurance = serializers.ChoiceField(
        LEVELS, allow_null=True, help_text="How well the customer is verified now. Null if they are not."
    )


def _actions(conversation: Conversation, state: ConversationState, seen: list[Message]) -> dict[str, Any]:
    """What the state says of verification, a confirmation and a procedure, without arguments or values."""
    found: dict[str, Any] = {"assurance": state.assurance_at(timezone.now())}
    if (question := state.confirmation) and conversation.awaits_confirmation:
        asked = (each.data["choices"] for each in seen if each.data.get("confirmation") == question.id)
        shown = question.model_dump(include={"tool", "summary", "expires_at"})
        found["confirmation"] = {**shown, "choices": next(asked, [])}
    if run := state.procedure:
        outcome = selectors.run_outcome(conversation, state) or None
        found["procedure"] = {"name": run.name, "step": run.step, "outcome": outcome}
    return found


class Session(ApiView):
    required_scope = Scope.CHAT

    @extend_schema(
        operation_id="get_session",
        summary="Read what the customer wrote and saw, staff replies included",
        tags=["Conversations"],
        responses=SessionSerializer,
    )
    def get(self, request: Request, session_id: str) -> Response:
        if (conversation := selectors.find(session_id)) is None:
            raise ApiError(404, "There is no conversation with that session_id.")
        stored = ConversationState.model_validate_json(conversation.state)
        transcript = selectors.transcript(conversation)
        if conversation.with_human:
            state = "with_human"
        elif stored.pending:
            state = "awaiting_approval"
        else:
            state = "active"
        messages = [seen_message(message) for message in transcript]
        session = {"state": state, "agent": conversation.agent, "language": conversation.language or None}
        actions = _actions(conversation, stored, transcript)
        return Response(SessionSerializer({**session, "messages": messages, **actions}).data)


urlpatterns = [path("sessions/<path:session_id>", Session.as_view())]
