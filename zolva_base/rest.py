"""The classes that settings give to Django REST framework. Views import `zolva_base.api` instead."""

import json
from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any, NoReturn

from django.conf import settings
from django.core.exceptions import BadRequest, PermissionDenied, RequestDataTooBig
from django.db import OperationalError
from django.http import Http404, HttpResponse
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import BasePagination
from rest_framework.parsers import JSONParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from zolva_base import bearer, storage
from zolva_base.paging import CURSOR, paginate
from zolva_base.problems import over_body_limit, problem_response

if TYPE_CHECKING:
    from rest_framework.views import APIView

DEFAULT_LIMIT, MAX_LIMIT = 50, 200


class ApiError(exceptions.APIException):
    def __init__(self, status: int, detail: str, code: str | None = None, **extra: Any) -> None:
        super().__init__(detail)
        self.status_code = status
        self.code = code
        self.extra = extra


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, bearer.KeyInfo]:
        return None, bearer.authenticate(bearer.token_of(request.headers.get("Authorization", "")))


class HasScope(BasePermission):
    """Checks the key's rate and scope. A view with no `required_scope` refuses every key."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        if not isinstance(request.auth, bearer.KeyInfo):
            return False
        bearer.authorise(request.auth, getattr(view, "required_scope", None))
        return True


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.ZOLVA_BODY_BYTES
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise ApiError(413, over_body_limit(limit))
        try:
            return json.loads(body.decode(), parse_constant=_refuse_constant)
        except ValueError as error:
            raise ApiError(400, f"The body is not JSON in UTF-8: {error}", "invalid_json") from error
        except RecursionError as error:
            raise ApiError(400, "The body is nested too deeply.", "invalid_json") from error


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


class AlwaysJSON(DefaultContentNegotiation):
    """Answers with JSON whatever the `Accept` header says, and never with a 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class KeysetPagination(BasePagination):
    """`{results, next}`, in the view's `ordering`."""

    def paginate_queryset(self, queryset: Any, request: Request, view: "APIView | None" = None) -> list[Any]:
        limit = request.query_params.get("limit", str(DEFAULT_LIMIT))
        is_number = limit.isdecimal() and len(limit) < 5
        if not is_number or int(limit) not in range(1, MAX_LIMIT + 1):
            raise exceptions.ValidationError({"limit": f"Must be a whole number from 1 to {MAX_LIMIT}."})
        page = paginate(request._request, queryset, getattr(view, "ordering", ("-pk",)), int(limit))
        self._next = page.next_url and request.build_absolute_uri(page.next_url)
        return page.items

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self._next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        next_url = {"type": ["string", "null"], "description": "The next page's URL, or null on the last."}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": next_url},
        }

    def get_schema_operation_parameters(self, view: "APIView") -> list[Any]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": "limit", "in": "query", "description": "Results on a page.", "schema": limit},
            {
                "name": CURSOR,
                "in": "query",
                "description": "Taken from `next`.",
                "schema": {"type": "string"},
            },
        ]


def handle_exception(error: Exception, context: Mapping[str, Any]) -> HttpResponse | None:
    """Turn a known error into a problem document. Django logs any other, and calls the site's 500 handler."""
    if isinstance(error, ApiError):
        return problem_response(error.status_code, str(error.detail), error.code, **error.extra)
    if isinstance(error, bearer.KeyRefused):
        response = problem_response(error.status, error.detail, error.code)
        for name, value in error.headers.items():
            response[name] = value
        return response
    if isinstance(error, RequestDataTooBig):
        return problem_response(413, over_body_limit(settings.ZOLVA_BODY_BYTES))
    if isinstance(error, Http404):
        return problem_response(404, "There is nothing with that id.")
    if isinstance(error, PermissionDenied):
        return problem_response(403, str(error) or "This key may not do that.")
    if storage.record_fault(error) or isinstance(error, OperationalError):
        response = problem_response(503, "The database could not be reached or written.")
        response["Retry-After"] = "5"
        return response
    if isinstance(error, BadRequest):
        return problem_response(400, str(error))
    if isinstance(error, exceptions.ValidationError):
        errors = list(_field_errors(error.detail, ""))
        detail = " ".join(f"{e['field']}: {e['message']}".removeprefix(": ") for e in errors[:5])
        return problem_response(400, detail, "invalid", errors=errors[:100])
    if not isinstance(error, exceptions.APIException):
        return None
    return problem_response(error.status_code, str(error.detail))


def _field_errors(detail: object, field: str) -> Iterator[dict[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _field_errors(inner, field if name == "non_field_errors" else f"{field}.{name}")
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _field_errors(inner, field if isinstance(inner, str) else f"{field}.{index}")
    else:
        yield {"field": field.lstrip("."), "message": str(detail)}
