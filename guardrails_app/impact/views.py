"""The impact panel of a change's review page, and the list behind each of its counts."""

import json
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from audit_app.engine.steps import Step, StepType
from audit_app.selectors import rows_numbered
from audit_app.services import record_action
from guardrails_app.forms import PERIODS
from guardrails_app.impact import progress, running, selectors, services
from guardrails_app.models import Preview
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm


def panel_context(request: HttpRequest, draft: Draft) -> dict[str, Any] | None:
    preview, sample = selectors.latest(draft)
    if preview is None and not draft.is_open:
        return None
    return {
        "draft": draft,
        "preview": preview,
        "sample": sample,
        "busy": next((each for each in (preview, sample) if each and each.under_way), None),
        "groups": selectors.groups_of(preview) if preview else [],
        "sample_groups": selectors.groups_of(sample) if sample else [],
        "sample_choices": selectors.sample_choices(preview) if preview else [],
        "outdated": preview is None and Preview.objects.filter(draft=draft).exists(),
        "periods": {1: _("Last 24 hours"), **PERIODS},
        "days": preview.days if preview else 30,
        "may_run": draft.is_open and request.user.has_perm(Perm.RUN_EVALS),
    }


@requires(Perm.VIEW_CONFIG, post=Perm.RUN_EVALS)
def panel(request: HttpRequest, draft_id: int) -> HttpResponse:
    draft = get_object_or_404(Draft, pk=draft_id)
    if request.method == "POST":
        return _start_from_form(
            request,
            draft,
            lambda days: services.start_preview(draft=draft, days=days, actor=actor_of(request)),
            "days",
        )
    context = panel_context(request, draft) if "HX-Request" in request.headers else None
    if context is None:
        return _redirect_to_panel(draft)
    return render(request, "guardrails_app/impact/panel.html", context)


@requires(Perm.RUN_EVALS)
def judge(request: HttpRequest, preview_id: int) -> HttpResponse:
    preview = get_object_or_404(Preview, pk=preview_id)
    if request.method != "POST":
        return _redirect_to_panel(preview.draft)
    return _start_from_form(
        request,
        preview.draft,
        lambda size: services.start_sample(preview=preview, size=size, actor=actor_of(request)),
        "size",
    )


@requires(Perm.RUN_EVALS)
def stop(request: HttpRequest, preview_id: int) -> HttpResponse:
    preview = get_object_or_404(Preview, pk=preview_id)
    if request.method == "POST":
        progress.stop_preview(preview=preview, actor=actor_of(request))
    return _redirect_to_panel(preview.draft)


def _start_from_form(
    request: HttpRequest, draft: Draft, start: Callable[[int], object], field: str
) -> HttpResponse:
    given = request.POST.get(field, "")
    try:
        start(int(given) if given.isdecimal() and len(given) < 9 else 0)
    except ChangeRefused as refusal:
        messages.error(request, str(refusal))
    return _redirect_to_panel(draft)


def _redirect_to_panel(draft: Draft) -> HttpResponse:
    return redirect(f"{draft.get_absolute_url()}#panel-impact")


@requires(Perm.VIEW_CONFIG)
def examples(request: HttpRequest, preview_id: int, number: int) -> HttpResponse:
    if not request.user.has_perm(Perm.VIEW_CONVERSATIONS):
        raise PermissionDenied
    preview = get_object_or_404(Preview, pk=preview_id, status=Preview.Status.DONE)
    group = next((each for each in selectors.groups_of(preview) if each.number == number), None)
    if group is None:
        raise Http404
    page = paginate(request, preview.hits.filter(group=number), ordering=("-seq",), size=25)
    steps = {row.seq: row.step for row in rows_numbered([hit.seq for hit in page])}
    labels = {"preview": preview.pk, "draft": preview.draft_id, "group": number}
    record_action("impact_viewed", actor=actor_of(request), data={"rows": list(steps)}, labels=labels)
    context = {
        "preview": preview,
        "group": group,
        "page": page,
        "examples": [(hit, steps[hit.seq], _text(steps[hit.seq])) for hit in page if hit.seq in steps],
        "most": running.MAX_EXAMPLES,
    }
    return render(request, "guardrails_app/impact/examples.html", context)


def _text(step: Step) -> str:
    if step.type not in (StepType.TOOL_CALL, StepType.TOOL_RESULT):
        return str(step.data.get("draft") or step.data.get("text", ""))
    shown = step.data.get("args" if step.type == StepType.TOOL_CALL else "result")
    return f"{step.data.get('name', '')} {json.dumps(shown, ensure_ascii=False)}"
