"""The Audit screen and the chain badge."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit_app import jobs, selectors, verification
from audit_app.damage import known_damage
from audit_app.engine.rows import AuditError
from audit_app.engine.steps import StepType
from audit_app.forms import AcknowledgeForm, ActivityFilter
from audit_app.models import AuditName
from audit_app.sentences import sentence, type_label, who
from audit_app.services import record_action
from audit_app.status import ChainHealth, chain_status
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm


def badge_context(request: HttpRequest) -> dict[str, Any]:
    return {"chain": chain_status()}


@requires(Perm.VIEW_OVERVIEW)
def badge(request: HttpRequest) -> HttpResponse:
    return render(request, "audit_app/badge.html", badge_context(request))


@requires(Perm.VIEW_AUDIT)
def activity(request: HttpRequest) -> HttpResponse:
    form = ActivityFilter(request.GET)
    context: dict[str, Any] = {"chain": chain_status(), "form": form}
    if form.is_valid():
        asked = form.cleaned_data
        rows = selectors.activity(
            everything=asked["show"] == "all",
            actor=asked["actor"],
            type=asked["type"],
            since=asked["since"],
            until=asked["until"],
            about=asked["q"],
        )
        page = paginate(request, rows, ordering=("-seq",))
        numbers = [row.seq for row in page]
        described = [(row, sentence(row)) for row in selectors.rows_numbered(numbers)]
        gaps = selectors.activity_gaps(rows, numbers)[::-1]
        context |= {"page": page, "rows": described, "gaps": gaps, "filtered": any(asked.values())}
    return render(request, "audit_app/activity.html", context)


@requires(Perm.VIEW_AUDIT)
def row(request: HttpRequest, seq: int) -> HttpResponse:
    found = next(iter(selectors.rows_numbered([seq])), None) if seq < 2**63 else None
    if found is None:
        if seq not in known_damage().damaged:
            raise Http404
        return render(request, "audit_app/missing_row.html", {"seq": seq}, status=404)
    if found.step.session_id or found.step.customer_ref:
        named = found.header.conversation if found.step.session_id else found.header.customer
        record_action(
            StepType.AUDIT_ROW_VIEWED,
            actor=actor_of(request),
            labels={"row": seq},
            session_id=found.step.session_id,
            customer_ref=found.step.customer_ref,
            about=AuditName.objects.filter(id=named).exclude(salt=""),
        )
    context = {
        "row": found,
        "sentence": sentence(found),
        "who": who(found),
        "type": type_label(found.step.type),
        "labels": [(type_label(name), value) for name, value in found.step.labels.items() if value != ""],
        "chain": chain_status(),
    }
    return render(request, "audit_app/row.html", context)


@requires(Perm.VIEW_AUDIT, post=Perm.ACKNOWLEDGE_BREAK)
def integrity(request: HttpRequest) -> HttpResponse:
    form = AcknowledgeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            opened = verification.acknowledge_break(
                reason=form.cleaned_data["reason"],
                actor=actor_of(request),
                fingerprint=request.POST.get("fingerprint"),
            )
        except AuditError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, _("The break is on record, and epoch %d is open.") % opened.epoch)
            return redirect("audit:integrity")
    context = {"chain": chain_status(), "form": form, "epochs": selectors.epochs()}
    try:
        context["checkpoints"] = selectors.checkpoints()
    except Exception as error:  # this page matters most when the sink, which may be a bank's own, is down
        context["sink_trouble"] = str(error) if isinstance(error, AuditError) else type(error).__name__
    return render(request, "audit_app/integrity.html", context, status=422 if form.is_bound else 200)


@requires(Perm.VERIFY_AUDIT)
@require_POST
def verify(request: HttpRequest) -> HttpResponse:
    verification.request_verification(actor=actor_of(request))
    jobs.short_tick()  # This finishes a small log. The background loop finishes a large one.
    chain = chain_status()
    listing_damage = chain.state == ChainHealth.RED and chain.surveyed_at is None
    if chain.intact and chain.verifying_row is None:
        messages.success(request, _("Every row was verified, and the log is intact."))
    elif chain.intact or listing_damage:
        messages.info(request, _("Verification has begun, and carries on in the background."))
    return redirect("audit:integrity")
