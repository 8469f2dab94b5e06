"""The Gaps tab."""

import re
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from agents_app.engine.runtime import Runtime
from agents_app.knowledge.gaps import selectors, services
from agents_app.knowledge.gaps.details import GapDetails, details_of
from agents_app.knowledge.gaps.forms import ANSWERED, REASON_WORDS, GapFilter
from agents_app.knowledge.models import Question, Reason
from agents_app.releases import live
from audit_app.services import record_action
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate_list
from zolva_base.permissions import Perm

PAGE_SIZE = 20
EXAMPLES = 5
VIEWED = "gaps_viewed"


@requires(Perm.VIEW_KNOWLEDGE, post=Perm.EDIT_CONFIG)
def index(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm(Perm.VIEW_CONVERSATIONS):
        raise PermissionDenied
    try:
        runtime = live.runtime(newest=True)
    except live.NoRelease:
        return render(request, "knowledge/gaps/index.html", {"form": GapFilter({}, ())})
    form = GapFilter(request.GET, runtime.agents)
    context: dict[str, Any] = {"form": form, "has_articles": runtime.knowledge is not None}
    if not form.is_valid():
        return render(request, "knowledge/gaps/index.html", context, status=400)
    scope = form.scope
    gaps = selectors.find_gaps(scope, runtime.settings.languages)
    if request.method == "POST":
        _close_or_reopen(request, gaps.groups, scope, runtime)
        return redirect(request.get_full_path())
    page = paginate_list(request, gaps.groups, PAGE_SIZE)
    rows = [_row(details) for details in details_of(page.items, runtime)]
    if shown := [example.id for row in rows for example, _reasons in row["examples"]]:
        record_action(VIEWED, actor=actor_of(request), data={"questions": shown})
    context |= {
        "scope": scope,
        "is_filtered": bool(scope.agent or scope.reason),
        "page": page,
        "rows": rows,
        "subjects": len(gaps.groups),
        "cut_at": gaps.cut_at,
        "most": selectors.MAX_GAPS,
    }
    return render(request, "knowledge/gaps/index.html", context)


def question_to_answer(request: HttpRequest) -> str:
    """The words of the gap that `?question=` names, to show beside a new article. It may have been erased."""
    number = request.GET.get("question", "")
    if not (re.fullmatch("[0-9]{1,18}", number) and request.user.has_perm(Perm.VIEW_CONVERSATIONS)):
        return ""
    if (question := Question.objects.filter(pk=number, reasons__gt=0).first()) is None:
        return ""
    record_action(VIEWED, actor=actor_of(request), data={"questions": [question.pk]})
    return str(question.searches[0]["query"])


def _row(details: GapDetails) -> dict[str, Any]:
    gap = details.gap
    return {
        "gap": gap,
        "details": details,
        "reasons": [(REASON_WORDS[reason], count) for reason, count in gap.reasons],
        "examples": [
            (each, [REASON_WORDS[reason] for reason in Reason(each.reasons)])
            for each in gap.examples(EXAMPLES)
        ],
    }


def _close_or_reopen(
    request: HttpRequest, gaps: list[selectors.Gap], scope: selectors.GapScope, runtime: Runtime
) -> None:
    """The form names a gap by one of its questions, since groups are not stored."""
    question = request.POST.get("question", "")
    if not question:
        raise BadRequest("The form names no question.")
    gap = next((gap for gap in gaps if any(str(each.id) == question for each in gap.questions)), None)
    if gap is None:
        messages.info(request, _("That gap is no longer in this list, so nothing was changed."))
    elif scope.is_dismissed:
        services.restore(gap=gap, languages=runtime.settings.languages, actor=actor_of(request))
        messages.success(request, _("The gap is open again."))
    elif scope.is_answered:
        services.reopen(gap=gap, actor=actor_of(request))
        messages.success(request, _("The gap is open again."))
    elif request.POST.get("as") == ANSWERED:
        services.mark_answered(gap=gap, actor=actor_of(request))
        messages.success(
            request, _("Marked as answered. The gap opens again if another such question fails.")
        )
    else:
        services.dismiss(gap=gap, actor=actor_of(request))
        messages.success(request, _("Dismissed. To bring it back, choose “Dismissed” under “Show”."))
