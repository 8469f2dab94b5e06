"""The panel on past questions, and the examples behind each of its counts."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from agents_app.knowledge.comparison import running, selectors, services
from agents_app.knowledge.comparison.kinds import Difference
from agents_app.knowledge.models import Comparison, Question
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from audit_app.services import record_action
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm

PANEL = "knowledge/comparison/panel.html"
VIEWED = "compared_questions_viewed"


def panel_context(request: HttpRequest, draft: Draft) -> dict[str, Any] | None:
    comparison = selectors.latest(draft)
    if comparison is None and not draft.is_open:
        return None
    effect = selectors.effect_of(draft)
    if not effect.changes_search:
        return None
    may_run = draft.is_open and request.user.has_perm(Perm.RUN_EVALS)
    return {
        "draft": draft,
        "comparison": comparison,
        "figures": _figures(comparison) if comparison else [],
        "may_run": may_run,
        "changes_embeddings": effect.changes_embeddings,
        "starts_itself": may_run and comparison is None and not effect.changes_embeddings,
        "days": selectors.DAYS,
    }


def _figures(comparison: Comparison) -> list[tuple[Difference, int, str]]:
    figures = []
    for kind in Difference:
        count = comparison.counts.get(kind, 0)
        url = reverse("past_questions:examples", args=[comparison.pk, kind.value]) if count else ""
        figures.append((kind, count, url))
    return figures


@requires(Perm.VIEW_CONFIG, post=Perm.RUN_EVALS)
def panel(request: HttpRequest, draft_id: int) -> HttpResponse:
    draft = get_object_or_404(Draft, pk=draft_id)
    if request.method == "POST" and selectors.effect_of(draft).changes_search:
        try:
            services.start_comparison(draft=draft, actor=actor_of(request))
        except ChangeRefused as refusal:
            messages.error(request, str(refusal))
        draft.refresh_from_db()
    if "HX-Request" not in request.headers:
        return redirect(selectors.panel_url(draft))
    context = panel_context(request, draft)
    return render(request, PANEL, context) if context else HttpResponse()


@requires(Perm.VIEW_CONFIG)
def examples(request: HttpRequest, comparison_id: int, kind: str) -> HttpResponse:
    if not request.user.has_perm(Perm.VIEW_CONVERSATIONS):
        raise PermissionDenied
    comparison = get_object_or_404(Comparison, pk=comparison_id, status=Comparison.Status.DONE)
    if kind not in comparison.counts:
        raise Http404
    stored = [each for each in comparison.examples if each["kind"] == kind]
    questions = Question.objects.in_bulk([each["question"] for each in stored])
    shown = [
        {**each, "question": question, "search": question.searches[each["position"]]}
        for each in stored
        if (question := questions.get(each["question"]))
    ]
    if shown:
        labels = {"comparison": comparison.pk, "draft": comparison.draft_id}
        record_action(VIEWED, actor=actor_of(request), data={"questions": list(questions)}, labels=labels)
    context = {
        "comparison": comparison,
        "panel_url": selectors.panel_url(comparison.draft),
        "kind": Difference(kind),
        "count": comparison.counts[kind],
        "examples": shown,
        "erased": len(stored) - len(shown),
        "most": running.MAX_EXAMPLES,
    }
    return render(request, "knowledge/comparison/examples.html", context)
