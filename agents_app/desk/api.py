"""The desk under /api/v1/."""

from collections.abc import Callable
from typing import Any

import django_filters
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.desk import selectors, serializers, services
from agents_app.desk.models import Kind, Priority, Status, Ticket
from agents_app.desk.serializers import TicketDetailSerializer, TicketSerializer
from agents_app.engine import inputs
from agents_app.server.errors import RequestConflict
from audit_app.engine.steps import StepType
from audit_app.services import record_action
from zolva_base.access import actor_of
from zolva_base.api import ApiError, ApiListView, ApiView
from zolva_base.permissions import Scope

_TAGS = ["Desk"]


class _DeskView(ApiView):
    required_scope = Scope.DESK

    def handle_exception(self, error: Exception) -> Response:
        match error:
            case Ticket.DoesNotExist():
                error = ApiError(404, "There is no ticket with that id.")
            case Conversation.DoesNotExist():
                error = ApiError(404, "There is no conversation with that session_id.")
            case RequestConflict():
                error = ApiError(409, str(error))
            case inputs.InputError():
                error = ApiError(400, str(error), "invalid")
        return super().handle_exception(error)


class TicketFilter(django_filters.FilterSet):  # type: ignore[misc]
    status = django_filters.ChoiceFilter(choices=Status.choices)
    kind = django_filters.ChoiceFilter(choices=Kind.choices)
    priority = django_filters.ChoiceFilter(choices=Priority.choices)
    reason = django_filters.CharFilter()
    agent = django_filters.CharFilter()
    assignee = django_filters.CharFilter()
    customer_ref = django_filters.CharFilter("conversation__customer_ref")
    session_id = django_filters.CharFilter(method="of_session")
    overdue = django_filters.BooleanFilter(method="late")

    def of_session(self, found: QuerySet[Ticket], name: str, value: str) -> QuerySet[Ticket]:
        return found.filter(conversation=conversation_id(value))

    def late(self, found: QuerySet[Ticket], name: str, value: bool) -> QuerySet[Ticket]:
        overdue = Q(status=Status.OPEN, due_at__lte=timezone.now())
        return found.filter(overdue) if value else found.exclude(overdue)


@extend_schema_view(
    get=extend_schema(operation_id="list_tickets", summary="List tickets, newest first", tags=_TAGS)
)
class Tickets(ApiListView):
    required_scope = Scope.DESK
    serializer_class = TicketSerializer
    filterset_class = TicketFilter
    ordering = ("-created_at",)

    def get_queryset(self) -> QuerySet[Ticket]:
        return selectors.tickets()


class Detail(_DeskView):
    @extend_schema(
        operation_id="get_ticket",
        summary="Read a ticket with its transcript, tool calls and notes",
        tags=_TAGS,
        responses=TicketDetailSerializer,
    )
    def get(self, request: Request, ticket_id: str) -> Response:
        ticket = selectors.tickets().get(pk=ticket_id)
        record_action(
            StepType.TRANSCRIPT_VIEWED,
            actor=actor_of(request),
            session_id=ticket.conversation.session_id,
            customer_ref=ticket.conversation.customer_ref,
            agent=ticket.agent,
            about=selectors.tickets().filter(pk=ticket_id),
        )
        return Response(TicketDetailSerializer(ticket).data)


class TakeOver(_DeskView):
    @extend_schema(
        operation_id="take_over",
        summary="Take a conversation over from its agent",
        tags=_TAGS,
        request=serializers.TakeoverSerializer,
        responses={200: TicketSerializer, 404: None, 409: None},
    )
    def post(self, request: Request) -> Response:
        wanted = conversation_id(_fields(serializers.TakeoverSerializer, request)["session_id"])
        return Response(
            TicketSerializer(services.take_over(conversation_id=wanted, actor=actor_of(request))).data
        )


def _fields(body: type[Serializer[Any]], request: Request) -> dict[str, Any]:
    parsed = body(data=request.data)
    parsed.is_valid(raise_exception=True)
    return dict(parsed.validated_data)


def _action(
    service: Callable[..., Ticket], operation_id: str, summary: str, body: type[Serializer[Any]] | None = None
) -> Callable[..., HttpResponseBase]:
    """A route whose body is the service's keywords."""
    keyed = service is services.reply
    once = OpenApiParameter("Idempotency-Key", str, "header", description="A repeat sends nothing.")

    class Action(_DeskView):
        @extend_schema(
            operation_id=operation_id,
            summary=summary,
            tags=_TAGS,
            request=body,
            parameters=[once] if keyed else [],
            responses={200: TicketSerializer, 409: None},
        )
        def post(self, request: Request, ticket_id: str) -> Response:
            fields = _fields(body, request) if body else {}
            if keyed and (key := request.headers.get("Idempotency-Key")) is not None:
                fields["key"] = inputs.check_id("Idempotency-Key", key)
            return Response(
                TicketSerializer(service(ticket_id=ticket_id, actor=actor_of(request), **fields)).data
            )

    return Action.as_view()


_ACTIONS = {
    "claim": _action(services.claim, "claim_ticket", "Claim a ticket"),
    "reassign": _action(
        services.reassign, "reassign_ticket", "Give a ticket to someone", serializers.AssignmentSerializer
    ),
    "notes": _action(services.add_note, "note_ticket", "Add a staff-only note", serializers.TextSerializer),
    "reply": _action(services.reply, "reply_to_ticket", "Write to the customer", serializers.TextSerializer),
    "resolve": _action(
        services.resolve, "resolve_ticket", "Resolve and hand back", serializers.ResolutionSerializer
    ),
    "approve": _action(services.approve, "approve_ticket", "Approve the call that waits"),
    "deny": _action(services.deny, "deny_ticket", "Deny the call that waits", serializers.DenialSerializer),
}

urlpatterns = [
    path("tickets", Tickets.as_view()),
    path("tickets/take-over", TakeOver.as_view()),
    path("tickets/<slug:ticket_id>", Detail.as_view()),
    *(path(f"tickets/<slug:ticket_id>/{name}", view) for name, view in _ACTIONS.items()),
]
