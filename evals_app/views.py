"""The Tests screen."""

from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents_app.releases.errors import ChangeRefused
from agents_app.releases.hooks import GATE
from agents_app.releases.live import NoRelease
from agents_app.releases.models import Draft
from evals_app import gate, hostile_review, selectors, services, tasks
from evals_app.models import CaseRun, Run
from zolva_base import text
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

_RUN_FILTERS = {
    "tested": {"releases": Q(subject=""), "drafts": ~Q(subject="")},
    "gate": {
        "passed": Q(gate_passed=True),
        "failed": Q(gate_passed=False, status=Run.Status.FINISHED),
        "unfinished": ~Q(status=Run.Status.FINISHED),
    },
}
_CASE_FILTERS = {
    "attention": ~Q(status=CaseRun.Status.PASSED) | Q(change=CaseRun.Change.HEALED),
    **{status: Q(status=status) for status in CaseRun.Status.values},
    **{change: Q(change=change) for change in CaseRun.Change.values},
}


@requires(Perm.VIEW_EVALS)
def overview(request: HttpRequest) -> HttpResponse:
    current = selectors.current_result()
    context = {
        "current": current,
        "untested": selectors.untested_release(current),
        "under_way": selectors.under_way(),
        "chart": selectors.pass_rate_chart(),
    }
    return render(request, "evals_app/overview.html", context)


@requires(Perm.VIEW_EVALS)
def history(request: HttpRequest) -> HttpResponse:
    chosen = [options.get(request.GET.get(name, ""), Q()) for name, options in _RUN_FILTERS.items()]
    page = paginate(request, selectors.runs().filter(*chosen), ordering=("-id",), size=25)
    return render(request, "evals_app/history.html", {"page": page, "filtered": any(chosen)})


@requires(Perm.RUN_EVALS)
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    try:
        return redirect(tasks.start_run(actor=actor_of(request)))
    except NoRelease as error:
        messages.error(request, str(error))
        return redirect("evals:runs")


@requires(Perm.RUN_EVALS)
@require_POST
def start_draft(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Draft, pk=pk)
    try:
        tasks.start_draft_run(draft=found, actor=actor_of(request))
    except ChangeRefused as error:
        messages.error(request, str(error))
    return redirect(f"{found.get_absolute_url()}#panel-{GATE}")


@requires(Perm.VIEW_EVALS)
def draft(request: HttpRequest, pk: int) -> HttpResponse:
    """What the review page polls while the gate runs."""
    return render(request, "evals_app/panel.html", gate.panel(request, get_object_or_404(Draft, pk=pk)))


@requires(Perm.RUN_EVALS)
@require_POST
def start_comparison(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Draft, pk=pk)
    try:
        tasks.start_comparison(draft=found)
    except ChangeRefused as error:
        messages.error(request, str(error))
    return redirect(f"{found.get_absolute_url()}#panel-hostile")


@requires(Perm.VIEW_EVALS)
def comparison(request: HttpRequest, pk: int) -> HttpResponse:
    """What the review page polls while the hostile model runs."""
    context = hostile_review.panel(request, get_object_or_404(Draft, pk=pk))
    return render(request, "evals_app/hostile_panel.html", context) if context else HttpResponse()


@requires(Perm.RUN_EVALS)
@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    run, actor = get_object_or_404(selectors.runs(), pk=pk), actor_of(request)
    if not services.fail_run(run=run, error=_("%s stopped it.") % text.actor(actor), actor=actor):
        messages.info(request, _("The test run had already ended."))
    return redirect(run)


@requires(Perm.VIEW_EVALS)
def run(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.runs(), pk=pk)
    roles = {"agents": _("Agents' models"), "judges": _("Judge"), "personas": _("Test customers' model")}
    models = [(label, sorted(set(found.model_names.get(role, {}).values()))) for role, label in roles.items()]
    return render(request, "evals_app/run.html", {"run": found, "models": models})


@requires(Perm.VIEW_EVALS)
def results(request: HttpRequest, pk: int) -> HttpResponse:
    """What a page polls while the run is under way."""
    found = get_object_or_404(selectors.runs(), pk=pk)
    if found.under_way:
        return render(request, "evals_app/progress.html", {"run": found})
    response = render(request, "evals_app/results.html", selectors.results(found))
    response["HX-Retarget"], response["HX-Reswap"] = f"#eval-run-{found.pk}", "outerHTML"
    response["HX-Trigger"] = "evals:finished"
    return response


@requires(Perm.VIEW_EVALS)
def cases(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.runs(), pk=pk)
    cohorts = list(found.cohorts.all())
    cohort = next((one for one in cohorts if str(one.pk) == request.GET.get("cohort")), None)
    listed = selectors.cases().filter(_CASE_FILTERS.get(request.GET.get("show", ""), Q()), run=found)
    page = paginate(request, listed.filter(cohort=cohort) if cohort else listed, ordering=("id",))
    context = {"run": found, "cohorts": cohorts, "cohort": cohort, "page": page}
    return render(request, "evals_app/cases.html", context)


@requires(Perm.VIEW_EVALS)
def case(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(CaseRun.objects.select_related("run", "cohort").defer("run__files"), pk=pk)
    # Of several repeats, the one that decided the case's status is shown open.
    deciding = next((n for n, one in enumerate(found.attempts, 1) if one["status"] == found.status), 1)
    context = {"case": found, "run": found.run, "deciding": deciding, "history": selectors.history_of(found)}
    return render(request, "evals_app/case.html", context)


def card(request: HttpRequest) -> dict[str, Any]:
    found = selectors.current_result()
    worst = found.cohorts.first() if found else None
    return {"run": found, "worst": worst, "untested": selectors.untested_release(found)}
