from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from agents_app.engine.runtime import Runtime
from agents_app.releases import live
from guardrails_app import selectors
from guardrails_app.engine.redaction import KINDS, Redactor
from guardrails_app.engine.trial import TrialResult, run_trial
from guardrails_app.forms import PERIODS, FiringFilter, TrialForm
from guardrails_app.models import Effect, Firing
from zolva_base.access import requires
from zolva_base.charts import Series, bar_chart
from zolva_base.paging import paginate
from zolva_base.permissions import Perm
from zolva_base.slots import ExternalCallLimiter, TooManyWaiting

_trials = ExternalCallLimiter()
_SHOWN_ONCE_USED = (Effect.CONFIRMATION, Effect.VERIFY)


@requires(Perm.VIEW_CONFIG)
def policies(request: HttpRequest, agent: str | None = None) -> HttpResponse:
    try:
        runtime = live.runtime(newest=True)
    except live.NoRelease:
        return render(request, "guardrails_app/policies.html")
    if agent is not None and agent not in runtime.agents:
        raise Http404
    days = next((each for each in PERIODS if str(each) == request.GET.get("days")), 30)
    shown = selectors.agent_policies(runtime, days=days, agent=agent)
    by_day = selectors.violations_by_day(days=days, agent=agent)
    labels = [date_format(day, "j M") for day in by_day]
    policy = shown[0].policy if agent else None
    context = {
        "agent": agent,
        "policies": shown,
        "days": days,
        "periods": PERIODS,
        "stats": _stats(days, agent),
        "chart": bar_chart(_("Violations a day"), labels, [Series(_("Violations"), list(by_day.values()))]),
        "any_violations": any(by_day.values()),
        "latest": selectors.firings(agent=agent or "").order_by("-at", "-id")[:5],
        "source": runtime.workspace[policy.path] if policy and runtime.workspace else "",
        "form": TrialForm(runtime=runtime, may_judge=_may_judge(request), agent=shown[0].agent),
        **_redaction(runtime),
    }
    return render(request, "guardrails_app/policies.html", context)


def _stats(days: int, agent: str | None) -> list[tuple[str, int, str]]:
    totals = selectors.totals_by_effect(days=days, agent=agent)
    shared = {"agent": agent or "", "days": days}
    return [
        (str(label), totals[effect], reverse("guardrails:violations", query={**shared, "effect": effect}))
        for effect, label in Effect.choices
        if totals[effect] or effect not in _SHOWN_ONCE_USED
    ]


def _redaction(runtime: Runtime) -> dict[str, Any]:
    if not isinstance(runtime.redaction, Redactor):
        return {}
    config = runtime.redaction.config
    kinds = dict.fromkeys([*config.builtin, *config.custom, *config.never_store])
    return {
        "redaction_path": runtime.settings.redaction,
        "redacted": [(KINDS.get(kind, kind.replace("_", " ")), kind in config.never_store) for kind in kinds],
    }


def _may_judge(request: HttpRequest) -> bool:
    """Asking the judge costs money, so it needs the same permission as running tests."""
    return request.user.has_perm(Perm.RUN_EVALS)


@requires(Perm.VIEW_CONFIG, post=Perm.VIEW_CONFIG)
async def try_text(request: HttpRequest) -> HttpResponse:
    """Try a text against a policy. It changes nothing, but a POST keeps the text out of URLs and logs."""
    if request.method != "POST":
        return redirect("guardrails:policies")
    try:
        runtime = await sync_to_async(live.runtime)(newest=True)
    except live.NoRelease:
        raise Http404 from None
    form = TrialForm(request.POST, runtime=runtime, may_judge=await sync_to_async(_may_judge)(request))
    result = await _result_of(form, runtime)
    context = {"form": form, "result": result, **(_outcome(result) if result else {})}
    template = (
        "guardrails_app/_trial.html" if "HX-Request" in request.headers else "guardrails_app/trial.html"
    )
    return await sync_to_async(render)(request, template, context, status=200 if result else 422)


async def _result_of(form: TrialForm, runtime: Runtime) -> TrialResult | None:
    if not form.is_valid():
        return None
    try:
        with _trials.waiting(settings.ZOLVA_PLAYGROUND_CHATS):
            return await run_trial(runtime, form.trial())
    except TooManyWaiting:
        form.add_error("text", _("Too many trials are waiting for a model. Try again in a moment."))
        return None


def _outcome(result: TrialResult) -> dict[str, Any]:
    checks, refusal = result.ruling.step.checks, result.ruling.refusal
    outcomes = {check.outcome for check in checks}
    if refusal:
        tone, headline = {
            "escalate": ("danger", _("Blocked, and handed to a person")),
            "block": ("danger", _("Blocked")),
            "retry": ("warning", _("Sent back to the agent, to try again")),
            "person": ("info", _("Handed to a person")),
            "approval": ("warning", _("Held for approval")),
            "confirmation": ("warning", _("Held until the customer confirms it")),
            "verify": ("warning", _("Held until the customer is verified")),
        }[refusal.then]
        if refusal.then == "approval" and "confirmation" in outcomes:
            headline = _("Held until the customer confirms it, and then for approval")
    elif result.ruling.follow_up:
        tone, headline = "info", _("Allowed, and handed to a person")
    elif "flag" in outcomes:
        tone, headline = "warning", _("Allowed, but flagged")
    elif "amend" in outcomes:
        tone, headline = "info", _("Allowed, with text added")
    elif result.unjudged:
        tone, headline = "info", _("Allowed so far")
    else:
        tone, headline = "success", _("Allowed")
    return {
        "tone": tone,
        "headline": headline,
        "checks": [check for check in checks if check.code],
        "sent": result.ruling.step.data["text"] if "amend" in outcomes and not refusal else "",
    }


@requires(Perm.VIEW_CONFIG)
def violations(request: HttpRequest) -> HttpResponse:
    form = FiringFilter(request.GET)
    found = selectors.firings(**form.cleaned_data) if form.is_valid() else Firing.objects.none()
    context = {"form": form, "page": paginate(request, found, ordering=("-at",))}
    return render(request, "guardrails_app/violations.html", context)
