from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from rest_framework.request import Request

from zolva_base.api import ApiView
from zolva_base.permissions import Scope
from zolva_site.metrics import REGISTRY


class Metrics(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="metrics",
        summary="This replica's metrics, as Prometheus text",
        tags=["Operations"],
        responses={(200, "text/plain"): str},
    )
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(REGISTRY), content_type=CONTENT_TYPE_LATEST)
