"""One OpenAPI document for the routes of Django REST framework and of the Channels consumers."""

import re
from copy import deepcopy
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator

from zolva_base.openapi import SCHEME, operation
from zolva_site.app_discovery import app_modules

_DESCRIPTION = (
    "Send an API key as `Authorization: Bearer KEY`. Each route names the scope that its key needs. "
    "Errors are RFC 9457 problem documents with a stable `code`. "
    "Lists are `{results, next}`: follow `next` until it is null."
)

_TEXT = {"type": "string"}
_PROBLEM = {
    "type": "object",
    "required": ["type", "title", "status", "detail"],
    "properties": {
        "type": _TEXT,
        "title": {**_TEXT, "description": "The name of the HTTP status."},
        "status": {"type": "integer"},
        "detail": {**_TEXT, "description": "What went wrong, for a person to read."},
        "code": {**_TEXT, "description": "A stable name for the cause, for a program to test."},
        "errors": {
            "type": "array",
            "description": "Each invalid field, when there are any.",
            "items": {"type": "object", "properties": {"field": _TEXT, "message": _TEXT}},
        },
    },
}
_HEALTH = {
    "type": "object",
    "required": ["status"],
    "properties": {
        "status": {"type": "string", "enum": ["ok", "unavailable"]},
        "failing": {**_TEXT, "description": "The name of the check that failed."},
    },
}


@cache
def document() -> dict[str, Any]:
    schema: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    return schema


def complete(result: dict[str, Any], **_hook_arguments: Any) -> dict[str, Any]:
    """drf-spectacular's post-processing hook. It adds the routes and components that DRF does not know."""
    result["info"]["description"] = _DESCRIPTION
    components = result.setdefault("components", {})
    components["securitySchemes"] = {SCHEME: {"type": "http", "scheme": "bearer"}}
    schemas = components.setdefault("schemas", {})
    schemas["Problem"] = _PROBLEM
    for module in app_modules("routing"):
        for path, operations in deepcopy(getattr(module, "openapi_paths", {})).items():
            for described in operations.values():
                _add_path_parameters(path, described)
                _move_definitions(described, schemas)
            result["paths"].setdefault(path, {}).update(operations)
    result["paths"] = dict(sorted((result["paths"] | _plain_views()).items()))
    return result


def _move_definitions(described: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Move the `$defs` of an operation's bodies to the document's schemas, where their `$ref`s point."""
    bodies = [described.get("requestBody", {}), *described["responses"].values()]
    for body in bodies:
        for content in body.get("content", {}).values():
            schemas.update(content["schema"].pop("$defs", {}))


def _plain_views() -> dict[str, Any]:
    def public(name: str, summary: str, body: dict[str, Any]) -> dict[str, Any]:
        return operation(name, summary, tag="Operations", scope=None, responses={200: body})

    ready = public("ready", "Whether this replica should get traffic", _HEALTH)
    ready["responses"]["503"] = {**ready["responses"]["200"], "description": "Service Unavailable"}
    return {
        "/healthz": {"get": public("alive", "Whether this process is alive", _HEALTH)},
        "/readyz": {"get": ready},
        "/api/v1/openapi.json": {"get": public("openapi", "This document", {"type": "object"})},
    }


def _add_path_parameters(path: str, entry: dict[str, Any]) -> None:
    parameters = entry.setdefault("parameters", [])
    described = {parameter["name"] for parameter in parameters}
    parameters[:0] = [
        {"name": name, "in": "path", "required": True, "schema": dict(_TEXT)}
        for name in re.findall(r"{(\w+)}", path)
        if name not in described
    ]
