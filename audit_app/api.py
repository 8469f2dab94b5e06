from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from audit_app.privacy.erasure import MAX_REASON, erase
from audit_app.privacy.holds import HeldError
from audit_app.status import chain_status
from audit_app.subjects import BadSubjectError
from zolva_base import slots
from zolva_base.access import actor_of
from zolva_base.api import ApiError, ApiView, BodySerializer
from zolva_base.permissions import Scope


class AuditFaultSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    row = serializers.IntegerField(help_text="The first bad row.")
    last = serializers.IntegerField(allow_null=True, help_text="Set when the damage lies within a range.")
    message = serializers.CharField()


class AuditStatusSerializer(serializers.Serializer[Any]):
    state = serializers.CharField(help_text="green (intact), amber (not checked lately) or red (broken).")
    intact = serializers.BooleanField(help_text="True only when green.")
    detail = serializers.CharField()
    rows = serializers.IntegerField()
    checked_at = serializers.DateTimeField(allow_null=True)
    checked_rows = serializers.IntegerField()
    signed_at = serializers.DateTimeField(allow_null=True)
    signed_rows = serializers.IntegerField()
    fully_verified_at = serializers.DateTimeField(allow_null=True)
    fully_verified_rows = serializers.IntegerField()
    epoch = serializers.IntegerField(help_text="1, plus the number of breaks acknowledged.")
    public_key = serializers.CharField(allow_blank=True)
    fault = AuditFaultSerializer(allow_null=True)
    broken_at = serializers.DateTimeField(allow_null=True)
    faults = AuditFaultSerializer(many=True, help_text="All the damage that has not been acknowledged.")
    fingerprint = serializers.CharField(allow_blank=True, help_text="Names that list, once it is complete.")
    surveyed_at = serializers.DateTimeField(allow_null=True, help_text="When the list was made.")


class AuditStatus(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="audit_status",
        summary="Whether the audit log is intact",
        tags=["Audit"],
        responses=AuditStatusSerializer,
    )
    def get(self, request: Request) -> Response:
        return Response(AuditStatusSerializer(chain_status()).data)


class EraseRequestSerializer(BodySerializer):
    reason = serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_REASON, help_text="Kept for good: name nobody in it."
    )


class ErasureSerializer(serializers.Serializer[Any]):
    found = serializers.BooleanField(help_text="False if nothing was held, as on a repeat.")
    erased = serializers.DictField(child=serializers.IntegerField(), help_text="How many of each kind went.")
    audit_row = serializers.IntegerField(allow_null=True, help_text="The row that records the erasure.")
    files_compacted = serializers.BooleanField(
        help_text="False if traces may remain in the database's files."
    )
    files_detail = serializers.CharField(allow_blank=True, help_text="Why not, and what to do.")
    out_of_reach = serializers.ListField(child=serializers.CharField(), help_text="Where copies may remain.")
    warnings = serializers.ListField(
        child=serializers.CharField(), help_text="What else it affected, such as a cohort left with no case."
    )


class EraseCustomer(ApiView):
    required_scope = Scope.PRIVACY

    @extend_schema(
        operation_id="erase_customer",
        summary="Erase a customer everywhere",
        description="Answers once the customer is erased, or with 409 under a legal hold. Safe to repeat.",
        tags=["Audit"],
        request=EraseRequestSerializer,
        responses={200: ErasureSerializer, 409: None},
    )
    def post(self, request: Request, ref: str) -> Response:
        slots.lift_deadline()  # Erasing and compacting a large database takes a while.
        asked = EraseRequestSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        try:
            receipt = erase(customer_ref=ref, actor=actor_of(request), **asked.validated_data)
        except HeldError as error:
            raise ApiError(409, str(error), "legal_hold", holds=error.holds) from error
        except BadSubjectError as error:
            raise ApiError(400, str(error), "invalid") from error
        return Response(ErasureSerializer(receipt.as_json()).data)


urlpatterns = [
    path("audit/status", AuditStatus.as_view(), name="audit_status"),
    path("customers/<path:ref>/erase", EraseCustomer.as_view(), name="erase_customer"),
]
