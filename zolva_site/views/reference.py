"""The OpenAPI document, and a page on which to read it."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from zolva_base.access import public, requires
from zolva_base.permissions import Perm
from zolva_base.problems import problem_response
from zolva_site.openapi import document

Schema = dict[str, Any]

_MAX_DEPTH = 3


@public
@csrf_exempt
def openapi_json(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        refusal = problem_response(405, "This document can only be read.")
        refusal["Allow"] = "GET, HEAD"
        return refusal
    return JsonResponse(document())


@requires(Perm.VIEW_OVERVIEW)
def page(request: HttpRequest) -> HttpResponse:
    topics: dict[str, list[dict[str, Any]]] = {}
    for path, operations in document()["paths"].items():
        for method, operation in operations.items():
            topic = operation.get("tags", ["other"])[0].capitalize()
            topics.setdefault(topic, []).append(_describe(method, path, operation))
    context = {
        "description": document()["info"]["description"],
        "topics": sorted(topics.items()),
        "problem": list(_fields(document()["components"]["schemas"]["Problem"])),
    }
    return render(request, "zolva_site/api_reference.html", context)


def _describe(method: str, path: str, operation: Schema) -> dict[str, Any]:
    responses = operation["responses"].items()
    return {
        "id": operation["operationId"],
        "method": method.upper(),
        "path": path,
        "summary": operation.get("summary", ""),
        "description": operation.get("description", ""),
        "scopes": _scopes(operation),
        "parameters": [
            {**one, "type": f"{_type(one.get('schema', {}))} ({one['in']})"}
            for one in operation.get("parameters", [])
        ],
        "body": _body(operation.get("requestBody", {})),
        "answers": [{"status": status, "fields": _body(one)} for status, one in responses if status < "400"],
        "errors": [f"{status} {one['description']}" for status, one in responses if status >= "400"],
    }


def _scopes(operation: Schema) -> list[str]:
    scopes = []
    for requirement in operation.get("security", []):
        for names in requirement.values():
            scopes += names
    return scopes


def _body(message: Schema) -> list[dict[str, Any]]:
    return list(_fields(message.get("content", {}).get("application/json", {}).get("schema", {})))


def _fields(schema: Schema, prefix: str = "", depth: int = 0) -> Iterator[dict[str, Any]]:
    if depth > _MAX_DEPTH:
        return
    for option in _options(schema):
        if "items" in option:
            yield from _fields(option["items"], f"{prefix.removesuffix('.')}[].", depth + 1)
        for name, inner in option.get("properties", {}).items():
            yield {
                "name": prefix + name,
                "type": _type(inner),
                "required": name in option.get("required", ()),
                "description": inner.get("description", ""),
            }
            yield from _fields(inner, f"{prefix}{name}.", depth + 1)


def _options(schema: Schema) -> list[Schema]:
    """The plain schemas that a value may match, with references followed."""
    if "$ref" in schema:
        return _options(document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    parts = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if not parts or "properties" in schema:
        return [schema]
    return [option for part in parts for option in _options(part)]


def _type(schema: Schema) -> str:
    names: list[str] = []
    for option in _options(schema):
        kind = option.get("format") or option.get("type", "any")
        if option.get("enum"):
            names += [f'"{value}"' for value in option["enum"]]
        elif isinstance(kind, list):
            names += kind
        else:
            names.append(kind)
    return " | ".join(names)
