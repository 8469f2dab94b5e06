"""Base classes for the routes under /api/v1/."""

from collections.abc import Sequence
from typing import Any

from django_filters import BooleanFilter
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.views import APIView

from zolva_base.paging import CURSOR
from zolva_base.permissions import Scope
from zolva_base.rest import ApiError

__all__ = ["ApiError", "ApiListView", "ApiView", "BodySerializer", "validated_query"]

_JSON_TYPES: dict[type, tuple[tuple[type, ...], str]] = {
    serializers.CharField: ((str,), "a string"),
    serializers.BooleanField: ((bool,), "true or false"),
    serializers.IntegerField: ((int, float), "a whole number"),
}


def _type_or_length_error(field: object, value: object) -> str | None:
    for field_class, (json_types, description) in _JSON_TYPES.items():
        if isinstance(field, field_class) and not isinstance(value, json_types):
            return f"Must be {description}."
    limit = getattr(field, "max_length", None)
    if limit and isinstance(value, str) and len(value) > limit:
        return f"Must be at most {limit} characters."
    return None


class BodySerializer(serializers.Serializer[Any]):
    """Validates a request's body as strictly as the OpenAPI document describes it.

    By default, DRF accepts 12 as a string and "no" as a boolean, and trims a string before measuring it.
    """

    def to_internal_value(self, data: Any) -> Any:
        given = data if isinstance(data, dict) else {}  # DRF itself refuses a body that is not an object.
        errors = {}
        for name, field in self.fields.items():
            if given.get(name) is None:
                continue
            if error := _type_or_length_error(field, given[name]):
                errors[name] = [error]
        if errors:
            raise serializers.ValidationError(errors)
        return super().to_internal_value(data)


def validated_query(request: Request, serializer: type[serializers.Serializer[Any]]) -> dict[str, Any]:
    """A misspelt filter is refused. If it were ignored, the whole bank's figures would pass for a part's."""
    query = serializer(data=request.query_params)
    query.is_valid(raise_exception=True)
    if unknown := sorted(set(request.query_params) - set(query.fields)):
        message = f"There is no filter {unknown[0][:40]!a}. Use {', '.join(query.fields)}."
        raise ApiError(400, message, "invalid")
    return dict(query.validated_data)


class ApiView(APIView):
    required_scope: Scope


class ApiListView(ListAPIView[Any], ApiView):
    ordering: Sequence[str] = ("-pk",)
    #: The filters that the view reads itself, beside those of its `filterset_class`.
    filter_names: Sequence[str] = ()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Refuse a misspelt or empty filter, which would return everyone's records as one customer's."""
        super().initial(request, *args, **kwargs)
        declared = getattr(getattr(self, "filterset_class", None), "base_filters", {})
        known = [*declared, *self.filter_names, "limit", CURSOR]
        for name, values in request.query_params.lists():
            if name not in known:
                raise ApiError(400, f"There is no filter {name[:40]!a}. Use {', '.join(known)}.", "invalid")
            if len(values) > 1 or not values[0].strip():
                raise ApiError(400, f"Give {name} one value, or leave it out.", "invalid")
            if isinstance(declared.get(name), BooleanFilter) and values[0] not in ("true", "false"):
                raise ApiError(400, f"{name} must be true or false.", "invalid")
