"""The failure queue, for a bank's own reporting. It has no transcripts: the console audits those."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers

from feedback_app import selectors
from feedback_app.engine.failures import KINDS, LABELS
from feedback_app.models import FailureRecord
from zolva_base.api import ApiListView
from zolva_base.permissions import Scope


class FailureQuerySerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(FailureRecord.Status.values, required=False)
    kind = serializers.ChoiceField(list(KINDS), required=False)
    agent = serializers.CharField(required=False)
    session_id = serializers.CharField(required=False)


class FailureSerializer(serializers.Serializer[FailureRecord]):
    id = serializers.CharField()
    status = serializers.CharField(help_text="pending, accepted or rejected.")
    kind = serializers.CharField(help_text=f"One of {', '.join(KINDS)}.")
    cause = serializers.CharField(help_text="A rule's code or a handover's reason. It may be empty.")
    title = serializers.CharField(source="failure.title", help_text="The cause in words.")
    agent = serializers.CharField()
    session_id = serializers.CharField()
    turn_id = serializers.IntegerField(source="turn")
    created_at = serializers.DateTimeField()
    note = serializers.CharField(source="failure.note")
    ticket_id = serializers.CharField(source="failure.ticket_id", allow_null=True)
    label = serializers.CharField(help_text=f"Empty, or one of {', '.join(LABELS)}.")  # type: ignore[assignment]
    decided_at = serializers.DateTimeField(source="failure.decided_at", allow_null=True)
    cohort = serializers.CharField(source="failure.cohort", help_text="The file that its case was added to.")
    change = serializers.IntegerField(source="draft_id", allow_null=True)
    fixed_in_release = serializers.IntegerField(source="fixed_in_id", allow_null=True)
    fixed_at = serializers.DateTimeField(source="fixed_in.at", allow_null=True)


@extend_schema_view(
    get=extend_schema(
        operation_id="list_failures",
        summary="List failures, newest first",
        tags=["Failures"],
        parameters=[FailureQuerySerializer],
    )
)
class Failures(ApiListView):
    required_scope = Scope.READ
    serializer_class = FailureSerializer
    ordering = ("-created_at",)
    filter_names = tuple(FailureQuerySerializer().fields)

    def get_queryset(self) -> QuerySet[FailureRecord]:
        query = FailureQuerySerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return selectors.matching(**query.validated_data).defer(None)


urlpatterns = [path("failures", Failures.as_view(), name="failures")]
