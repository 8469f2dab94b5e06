"""A procedure's funnel, for a bank's own reporting."""

from datetime import date
from typing import Any

from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.procedures.catalogue import live_procedures_named
from agents_app.procedures.funnel import selectors
from agents_app.procedures.funnel.forms import first_day
from agents_app.procedures.models import Stop
from zolva_base.api import ApiError, ApiView, validated_query
from zolva_base.permissions import Scope

_STOPS = f"How many runs got no further, by reason: {', '.join(Stop.values)}."


class FunnelQuerySerializer(serializers.Serializer[Any]):
    since = serializers.CharField(
        required=False,
        max_length=40,
        help_text="A UTC date, or a number of days that ends with today, such as 7d. Default: all time.",
    )
    until = serializers.DateField(required=False, help_text="The last UTC day on which a counted run began.")
    agent = serializers.CharField(required=False, max_length=200, help_text="The agent that began the runs.")

    def validate_since(self, since: str) -> date | None:
        try:
            return first_day(since)
        except ValueError:
            raise serializers.ValidationError("Give a date such as 2026-07-20, or days such as 7d.") from None


class FunnelStepSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    removed = serializers.BooleanField(help_text="The live release does not have this step.")
    reached = serializers.IntegerField(help_text="A run counts once, however often it came back.")
    stopped = serializers.DictField(child=serializers.IntegerField(), help_text=_STOPS)


class FunnelSerializer(serializers.Serializer[Any]):
    procedure = serializers.CharField()
    as_of = serializers.DateTimeField()
    since = serializers.DateField(allow_null=True)
    until = serializers.DateField(allow_null=True)
    agent = serializers.CharField(allow_null=True)
    runs = serializers.IntegerField(help_text="The runs that began in the period.")
    stopped = serializers.DictField(child=serializers.IntegerField(), help_text=_STOPS)
    steps = FunnelStepSerializer(many=True)


class FunnelView(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="procedure_funnel",
        summary="How far a procedure's runs get, and why they stop",
        tags=["Audit"],
        parameters=[FunnelQuerySerializer],
        responses=FunnelSerializer,
    )
    def get(self, request: Request, name: str) -> Response:
        query = validated_query(request, FunnelQuerySerializer)
        since, until, agent = query.get("since"), query.get("until"), query.get("agent")
        if since and until and until < since:
            raise ApiError(400, "The period must not end before it begins.", "invalid")
        named = live_procedures_named(name)
        if not named and not selectors.has_run(name):
            raise ApiError(404, "No procedure of that name is live, or has ever run.")
        live = [each for each in named if agent in each.agents] or named
        steps = dict.fromkeys(step for each in live for step in each.procedure.by_id)
        scope = selectors.FunnelScope(name, timezone.now(), since, until, [agent] if agent else [])
        funnel = selectors.funnel(scope, list(steps))
        asked = {"procedure": name, "as_of": scope.now, "since": since, "until": until, "agent": agent}
        figures = {"runs": funnel.runs, "stopped": funnel.stopped, "steps": funnel.steps}
        return Response(FunnelSerializer({**asked, **figures}).data)


urlpatterns = [path("procedures/<str:name>/funnel", FunnelView.as_view())]
