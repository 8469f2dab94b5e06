from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from audit_app.engine.scorecard import ScorecardError
from audit_app.engine.scorecard.figures import FIGURES
from audit_app.scorecard import aggregation, selectors
from zolva_base.api import ApiError, ApiView, validated_query
from zolva_base.permissions import Scope


def _filter(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=200, help_text=help_text)


class ScorecardQuerySerializer(serializers.Serializer[Any]):
    since = _filter("A length (24h, 7d, 4w), a UTC date or an ISO 8601 time. Default: all time.")
    until = _filter("As `since`. A date includes that day.")
    agent = _filter("Conversations in which this agent took part.")
    channel = _filter("A channel's name, or `api`.")
    release = _filter("A release's number, or at least 8 characters of its hash.")


class ScorecardFigureSerializer(serializers.Serializer[Any]):
    unit = serializers.CharField(help_text="share (0 to 1), seconds or tokens.")
    value = serializers.FloatField(allow_null=True, help_text="Null when there is no data.")
    count = serializers.IntegerField(help_text="The conversations that the figure counts.")
    sample = serializers.IntegerField(help_text="The conversations that they are counted among.")
    labelled = serializers.IntegerField(
        allow_null=True, help_text="How many of the sample a person labelled. Null if it uses no labels."
    )


class ScorecardPointSerializer(serializers.Serializer[Any]):
    first = serializers.DateField()
    last = serializers.DateField()
    conversations = serializers.IntegerField()
    releases = serializers.ListField(child=serializers.IntegerField(), help_text="Those that went live.")
    values = serializers.DictField(child=serializers.FloatField(allow_null=True))


class ScorecardSerializer(serializers.Serializer[Any]):
    as_of = serializers.DateTimeField()
    since = serializers.DateTimeField(allow_null=True)
    until = serializers.DateTimeField(allow_null=True, help_text="The first instant that is left out.")
    agent = serializers.CharField(allow_null=True)
    channel = serializers.CharField(allow_null=True)
    release = serializers.CharField(allow_null=True)
    recontact_days = serializers.IntegerField()
    rows_behind = serializers.IntegerField(help_text="Audit rows not yet counted. Usually 0.")
    rows_left_out = serializers.IntegerField(
        help_text="Audit rows that are on record as damaged or missing, which no figure counts."
    )
    conversations = serializers.IntegerField()
    resolved = serializers.IntegerField()
    pending = serializers.IntegerField()
    sarr = serializers.FloatField(allow_null=True, help_text="Null until a re-contact window has closed.")
    figures = serializers.DictField(child=ScorecardFigureSerializer(), help_text=f"{', '.join(FIGURES)}.")
    trend = ScorecardPointSerializer(many=True)


class ScorecardView(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="scorecard",
        summary="SARR and its counter-metrics",
        tags=["Audit"],
        parameters=[ScorecardQuerySerializer],
        responses=ScorecardSerializer,
    )
    def get(self, request: Request) -> Response:
        asked = validated_query(request, ScorecardQuerySerializer)
        behind = aggregation.catch_up_if_close(aggregation.ROWS_PER_REQUEST)
        try:
            scope = selectors.scope(**asked)
        except ScorecardError as error:
            raise ApiError(400, str(error), "invalid") from None
        return Response(selectors.scorecard(scope, behind).as_json())


urlpatterns = [path("scorecard", ScorecardView.as_view(), name="scorecard")]
