"""RFC 9457 problem documents, the format of every error that the API returns."""

from http import HTTPStatus
from typing import Any

from django.http import JsonResponse

CONTENT_TYPE = "application/problem+json"

# Python's names for these two statuses differ between versions, and a code must never change.
_FIXED_CODES = {413: "too_large", 422: "invalid"}


def problem(status: int, detail: str, code: str | None = None, **extra: Any) -> dict[str, Any]:
    """`code` is the stable name that programs test; `detail` is for people."""
    known = HTTPStatus(status)
    return {
        "type": "about:blank",
        "title": known.phrase,
        "status": status,
        "detail": detail,
        "code": code or _FIXED_CODES.get(status, known.name.lower()),
        **extra,
    }


def over_body_limit(limit: int) -> str:
    return f"The body is over the limit of {limit:,} bytes (ZOLVA_LIMIT_BODY_BYTES)."


def problem_response(status: int, detail: str, code: str | None = None, **extra: Any) -> JsonResponse:
    return JsonResponse(problem(status, detail, code, **extra), status=status, content_type=CONTENT_TYPE)
