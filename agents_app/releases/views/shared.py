"""What the screens of change control have in common."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from agents_app.engine.config import Problem
from agents_app.releases.models import Draft
from agents_app.releases.selectors import drafts_with_stage
from zolva_base.permissions import Perm


def draft_or_404(pk: int) -> Draft:
    return get_object_or_404(drafts_with_stage().select_related("base", "release", "publication"), pk=pk)


def file_url(draft: Draft, path: str, **query: str) -> str:
    return f"{reverse('changes:file', args=[draft.pk])}?{urlencode({'path': path, **query})}"


def may_connect(request: HttpRequest) -> bool:
    return request.user.has_perm(Perm.CHANGE_CONNECTIONS)


def may_edit(request: HttpRequest, draft: Draft) -> bool:
    return draft.is_open and request.user.has_perm(Perm.EDIT_CONFIG)


def need(request: HttpRequest, permission: Perm) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


def draft_page(
    request: HttpRequest, draft: Draft, template: str, tab: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    tabs = [("detail", _("Review")), ("files", _("Files"))]
    if may_edit(request, draft):
        tabs.append(("playground", _("Playground")))
    shared = {
        "draft": draft,
        "editable": may_edit(request, draft),
        "tabs": [
            {"label": label, "url": reverse(f"changes:{name}", args=[draft.pk]), "current": name == tab}
            for name, label in tabs
        ],
    }
    return render(request, f"releases/{template}.html", {**shared, **context}, status=status)


def findings(path: str, errors: list[Problem], warnings: list[Problem]) -> dict[str, list[Problem]]:
    return {
        "errors": [problem for problem in errors if problem.file in (path, "")][:50],
        "elsewhere": [problem for problem in errors if problem.file not in (path, "")][:10],
        "warnings": [problem for problem in warnings if problem.file == path][:10],
    }
