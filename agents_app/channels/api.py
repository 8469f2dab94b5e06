"""The API routes that read the state of outreach, and cancel outreach that has not been sent."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.channels import sending
from agents_app.channels.models import Outreach
from agents_app.outbox.models import State
from agents_app.server.errors import RequestConflict
from zolva_base.access import actor_of
from zolva_base.api import ApiError, ApiView
from zolva_base.permissions import Scope


class OutreachStateSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    session_id = serializers.CharField(help_text="The conversation, as the other routes name it.")
    delivery = serializers.CharField(help_text=f"One of: {', '.join(State.values)}.")
    reason = serializers.CharField(allow_null=True)
    not_before = serializers.DateTimeField(allow_null=True, help_text="The next attempt, while it waits.")
    sent_at = serializers.DateTimeField(allow_null=True)


def _find(pk: str) -> Outreach:
    if (row := Outreach.objects.select_related("conversation", "delivery").filter(pk=pk).first()) is None:
        raise ApiError(404, "There is no outreach with that id.")
    return row


def _state(row: Outreach) -> Response:
    delivery = row.delivery
    waiting = delivery is not None and delivery.state in (State.PENDING, State.DEFERRED)
    first_answer = delivery is None or delivery.state == State.DEFERRED
    reason = row.reason if first_answer else None
    if delivery and delivery.detail:
        reason = delivery.detail
    state = {
        "id": row.id,
        "session_id": row.conversation.session_id,
        "delivery": delivery.state if delivery else State.REFUSED,
        "reason": reason,
        "not_before": delivery.due_at if delivery and waiting else None,
        "sent_at": row.sent_at,
    }
    return Response(OutreachStateSerializer(state).data)


class OutreachState(ApiView):
    required_scope = Scope.CHAT

    @extend_schema(
        operation_id="get_outreach",
        summary="Read what became of outreach",
        tags=["Channels"],
        responses=OutreachStateSerializer,
    )
    def get(self, request: Request, id: str) -> Response:
        return _state(_find(id))


class CancelOutreach(ApiView):
    required_scope = Scope.CHAT

    @extend_schema(
        operation_id="cancel_outreach",
        summary="Take back outreach that has not left",
        tags=["Channels"],
        request=None,
        responses={200: OutreachStateSerializer, 409: None},
    )
    def post(self, request: Request, id: str) -> Response:
        try:
            sending.cancel(outreach=_find(id), actor=actor_of(request))
        except RequestConflict as error:
            raise ApiError(409, str(error)) from None
        return _state(_find(id))


urlpatterns = [
    path("outreach/<str:id>", OutreachState.as_view()),
    path("outreach/<str:id>/cancel", CancelOutreach.as_view()),
]
