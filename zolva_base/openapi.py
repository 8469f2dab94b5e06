"""OpenAPI descriptions of routes, in one form for Django REST framework views and Channels consumers."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel

from zolva_base.permissions import Scope
from zolva_base.problems import CONTENT_TYPE

Body = type[BaseModel] | dict[str, Any] | None

SCHEME = "apiKey"
_ERRORS_WITH_A_KEY = (400, 401, 403, 429, 503)
_ERRORS_WITH_A_BODY = (400, 408, 413, 415, 503)


def operation(
    operation_id: str,
    summary: str,
    *,
    tag: str,
    scope: Scope | None,
    responses: Mapping[int, Body],
    description: str = "",
    request: Body = None,
    errors: Iterable[int] = (),
    headers: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """One entry for the `openapi_paths` of an app's `routing` module. Path parameters are added later."""
    described: dict[str, Any] = {
        "operationId": operation_id,
        "summary": summary,
        "description": description,
        "tags": [tag],
        "parameters": [
            {"name": name, "in": "header", "description": text, "schema": {"type": "string"}}
            for name, text in (headers or {}).items()
        ],
        "responses": {
            str(status): {"description": HTTPStatus(status).phrase, **_content(body)}
            for status, body in responses.items()
        },
    }
    if request is not None:
        described["requestBody"] = {"required": True, **_content(request)}
    return with_access_and_errors(described, scope, errors)


def _content(body: Body) -> dict[str, Any]:
    if body is None:
        return {}
    if not isinstance(body, dict):
        body = body.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"content": {"application/json": {"schema": body}}}


def with_access_and_errors(
    described: dict[str, Any], scope: Scope | None, errors: Iterable[int]
) -> dict[str, Any]:
    """Add the scope that an operation needs, and every error that it can return, to its description."""
    described["security"] = [{SCHEME: [str(scope)]}] if scope else []
    responses = described["responses"]
    statuses = list(errors)
    if scope:
        statuses += _ERRORS_WITH_A_KEY
    if "requestBody" in described:
        statuses += _ERRORS_WITH_A_BODY
    for status in statuses:
        responses.setdefault(str(status), {})
    for code, response in responses.items():
        if code.isdecimal():
            response["description"] = response.get("description") or HTTPStatus(int(code)).phrase
            if int(code) >= 400:
                response["content"] = {CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    described["responses"] = dict(sorted(responses.items()))
    return described
