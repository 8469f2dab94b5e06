"""Gaps and counts of citations, for a bank's own reporting. No question is quoted."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.knowledge.gaps import selectors
from agents_app.knowledge.gaps.details import GapDetails, details_of
from agents_app.knowledge.gaps.forms import DEFAULT_DAYS, REASONS
from agents_app.knowledge.selectors import most_cited
from agents_app.releases.api_runtime import runtime_or_503
from zolva_base.api import ApiView, validated_query
from zolva_base.permissions import Scope


class CitationsQuerySerializer(serializers.Serializer[Any]):
    days = serializers.IntegerField(min_value=1, max_value=365, default=DEFAULT_DAYS)
    limit = serializers.IntegerField(min_value=1, max_value=100, default=20)

    def to_internal_value(self, data: Any) -> Any:
        """Given a `QueryDict`, DRF would take an empty value for a missing one."""
        return super().to_internal_value(data.dict())


class GapsQuerySerializer(CitationsQuerySerializer):
    agent = serializers.CharField(max_length=200, required=False, help_text="The agent that searched.")
    reason = serializers.ChoiceField(list(REASONS), required=False)


class CitedSerializer(serializers.Serializer[Any]):
    article = serializers.CharField(help_text="Its path. The live release may no longer have it.")
    replies = serializers.IntegerField(help_text="How many replies cited it.")


class CitationsSerializer(serializers.Serializer[Any]):
    results = CitedSerializer(many=True, help_text="Most cited first.")


class GapSerializer(serializers.Serializer[Any]):
    words = serializers.ListField(
        child=serializers.CharField(),
        help_text=f"The words that at least {selectors.MIN_CUSTOMERS} customers used. It may be empty.",
    )
    conversations = serializers.IntegerField()
    reasons = serializers.DictField(
        child=serializers.IntegerField(), help_text=f"How many questions have each of {', '.join(REASONS)}."
    )
    agents = serializers.ListField(child=serializers.CharField())
    last_asked_at = serializers.DateTimeField()
    nearest_article = serializers.CharField(allow_null=True, help_text="The path of a live article.")
    newly_found = serializers.BooleanField(help_text="That article is new or edited since it was asked.")


class GapsSerializer(serializers.Serializer[Any]):
    results = GapSerializer(many=True, help_text="Largest first, without answered or dismissed ones.")
    total = serializers.IntegerField(help_text="How many gaps there are, whatever the limit.")
    cut_at = serializers.DateTimeField(
        allow_null=True,
        help_text=f"If only the newest {selectors.MAX_GAPS} questions were grouped: the time of the oldest.",
    )


class CitationsView(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="knowledge_citations",
        summary="The articles that most replies cited",
        tags=["Knowledge"],
        parameters=[CitationsQuerySerializer],
        responses=CitationsSerializer,
    )
    def get(self, request: Request) -> Response:
        asked = validated_query(request, CitationsQuerySerializer)
        return Response(CitationsSerializer({"results": most_cited(asked["days"], asked["limit"])}).data)


class GapsView(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="knowledge_gaps",
        summary="The subjects of the questions that found no article or ended badly",
        tags=["Knowledge"],
        parameters=[GapsQuerySerializer],
        responses=GapsSerializer,
    )
    def get(self, request: Request) -> Response:
        asked = validated_query(request, GapsQuerySerializer)
        runtime = runtime_or_503(newest=True)
        reason = REASONS.get(asked.get("reason", ""))
        scope = selectors.GapScope(asked["days"], asked.get("agent", ""), reason)
        gaps = selectors.find_gaps(scope, runtime.settings.languages)
        results = list(map(_as_data, details_of(gaps.groups[: asked["limit"]], runtime)))
        answer = {"results": results, "total": len(gaps.groups), "cut_at": gaps.cut_at}
        return Response(GapsSerializer(answer).data)


def _as_data(details: GapDetails) -> dict[str, Any]:
    gap = details.gap
    return {
        "words": details.words,
        "conversations": gap.conversations,
        "reasons": {reason.code: count for reason, count in gap.reasons},
        "agents": gap.agents,
        "last_asked_at": gap.questions[0].at,
        "nearest_article": details.nearest and details.nearest.path,
        "newly_found": details.is_newly_found,
    }


urlpatterns = [
    path("knowledge/gaps", GapsView.as_view()),
    path("knowledge/citations", CitationsView.as_view()),
]
