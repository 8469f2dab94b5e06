"""A conversation as its customer saw it."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.conversations import selectors
from agents_app.engine.state import ConversationState
from zolva_base.api import ApiError, ApiView
from zolva_base.permissions import Scope


class SeenMessageSerializer(serializers.Serializer[object]):
    role = serializers.ChoiceField(["user", "assistant", "staff"])
    text = serializers.CharField()
    at = serializers.DateTimeField()
    turn_id = serializers.IntegerField(
        allow_null=True, help_text="Null until the message's turn is recorded."
    )


class SessionSerializer(serializers.Serializer[object]):
    state = serializers.ChoiceField(["active", "awaiting_approval", "with_human"])
    agent = serializers.CharField()
    language = serializers.CharField(allow_null=True, help_text="A BCP 47 tag, given or detected.")
    messages = SeenMessageSerializer(many=True)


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
        if conversation.with_human:
            state = "with_human"
        elif ConversationState.model_validate_json(conversation.state).pending:
            state = "awaiting_approval"
        else:
            state = "active"
        messages = [
            {
                "role": selectors.public_role(seen),
                "text": seen.content,
                "at": seen.at,
                "turn_id": seen.turn or None,
            }
            for seen in selectors.transcript(conversation)
        ]
        session = {"state": state, "agent": conversation.agent, "language": conversation.language or None}
        return Response(SessionSerializer({**session, "messages": messages}).data)


urlpatterns = [path("sessions/<path:session_id>", Session.as_view())]
