from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from audit_app.compliance.report import CONTROLS, DEFAULT_DAYS, THEMES, compile_report
from audit_app.engine.steps import StepType
from audit_app.services import record_action
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm


class ComplianceFilter(forms.Form):
    days = forms.TypedChoiceField(
        label=_("Period"),
        coerce=int,
        choices=[(30, _("Last 30 days")), (90, _("Last 90 days")), (365, _("Last 365 days"))],
    )
    show = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("Every control")), ("missing", _("Missing evidence"))],
    )


def _form_and_report(request: HttpRequest) -> tuple[ComplianceFilter, dict[str, Any]]:
    form = ComplianceFilter({"days": DEFAULT_DAYS, **request.GET.dict()})
    if not form.is_valid():
        form = ComplianceFilter({"days": DEFAULT_DAYS})
        form.full_clean()
    return form, compile_report(days=form.cleaned_data["days"]).as_json()


@requires(Perm.VIEW_AUDIT)
def compliance(request: HttpRequest) -> HttpResponse:
    form, report = _form_and_report(request)
    screens = {control.id: control.url_name for control in CONTROLS}
    shown = [
        {**control, "url_name": screens[control["id"]]}
        for control in report["controls"]
        if form.cleaned_data["show"] in ("", control["status"])
    ]
    themes = []
    for theme, label in THEMES.items():
        controls = [control for control in shown if control["theme"] == theme]
        if controls:
            themes.append((label, controls))
    references = {each["name"]: each for control in shown for each in control["references"]}
    context = {
        "form": form,
        "report": report,
        "themes": themes,
        "references": [references[name] for name in sorted(references)],
    }
    return render(request, "audit_app/compliance.html", context)


@requires(Perm.EXPORT_EVIDENCE)
def export(request: HttpRequest) -> HttpResponse:
    _form, report = _form_and_report(request)
    record_action(StepType.COMPLIANCE_EXPORTED, actor=actor_of(request), labels=report["counts"])
    disposition = f'attachment; filename="compliance-{report["at"]:%Y-%m-%d}.json"'
    return JsonResponse(report, json_dumps_params={"indent": 2}, headers={"Content-Disposition": disposition})
