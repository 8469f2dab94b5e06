"""The Privacy screen: erasure, legal holds, retention and encryption."""

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit_app import registry, selectors, tasks
from audit_app.deployment import governance
from audit_app.engine.rows import AuditError
from audit_app.engine.steps import StepType
from audit_app.forms import EraseForm, HoldForm, SubjectForm, subject_in
from audit_app.models import LegalHold
from audit_app.privacy import compaction, erasure, holds
from audit_app.subjects import is_logged, subject_named
from zolva_base.access import actor_of, requires
from zolva_base.encryption import clean_text, encryption_enabled
from zolva_base.paging import paginate
from zolva_base.permissions import Perm


@requires(Perm.VIEW_AUDIT)
def privacy(request: HttpRequest) -> HttpResponse:
    in_force = LegalHold.objects.all()
    if asked := clean_text(request.GET.get("q", "")).strip():
        in_force = in_force.filter(Q(customer_ref__icontains=asked) | Q(session_id__icontains=asked))
    latest = selectors.activity(type=StepType.SUBJECT_ERASED).order_by("-seq")[:5]
    context = {
        "form": SubjectForm(initial=subject_in(request)),
        "page": paginate(request, in_force, size=20),
        "erasures": selectors.rows_numbered([row.seq for row in latest]),
        "retention_days": governance().retention_days(),
        "state": compaction.privacy_state(),
        "pending": compaction.pending(),
        "encrypting": encryption_enabled(),
    }
    return render(request, "audit_app/privacy.html", context)


@requires(Perm.ERASE_CUSTOMERS)
def erase(request: HttpRequest) -> HttpResponse:
    """Shows what is held about the subject in the query, and erases it on a POST."""
    named = SubjectForm(request.GET)
    if not named.is_valid():
        messages.error(request, " ".join(str(error) for errors in named.errors.values() for error in errors))
        return redirect("audit:privacy")
    form = EraseForm(request.POST if request.method == "POST" else None, name=named.cleaned_data["name"])
    if form.is_valid():
        try:
            receipt = erasure.erase(
                **named.subject, actor=actor_of(request), reason=form.cleaned_data["reason"]
            )
        except AuditError as error:
            messages.error(request, str(error))
        else:
            if receipt.row is not None:
                return redirect("audit:receipt", receipt.row)
            messages.info(request, _("Nothing was held under that name."))
            return redirect("audit:privacy")
    subject = subject_named(**named.subject, actor=actor_of(request))
    context = {
        "form": form,
        **named.cleaned_data,
        "subject": subject,
        "logged": is_logged(subject),
        "holds": holds.covering(subject),
        "warnings": erasure.warnings(subject),
        "stores": [store.label for store in reversed(registry.personal_data_stores())],
        "out_of_reach": erasure.out_of_reach(),
    }
    return render(request, "audit_app/erase.html", context, status=422 if form.is_bound else 200)


@requires(Perm.VIEW_AUDIT)
def receipt(request: HttpRequest, seq: int) -> HttpResponse:
    row = next(iter(selectors.rows_numbered([seq])), None) if seq < 2**63 else None
    if row is None or row.step.type != StepType.SUBJECT_ERASED:
        raise Http404
    state = compaction.privacy_state()
    context = {
        "row": row,
        "erased": erasure.labelled(row.step.data.get("erased", {})),
        "state": state,
        "pending": state.compacted_row < seq,
        "out_of_reach": erasure.out_of_reach(),
    }
    return render(request, "audit_app/receipt.html", context)


@requires(Perm.MANAGE_HOLDS)
def place_hold(request: HttpRequest) -> HttpResponse:
    form = HoldForm(request.POST if request.method == "POST" else None, initial=subject_in(request))
    if form.is_valid():
        actor = actor_of(request)
        known = is_logged(subject_named(**form.subject, actor=actor))
        hold = holds.place(**form.subject, reason=form.cleaned_data["reason"], actor=actor)
        messages.success(request, _("Legal hold %d is in force.") % hold.pk)
        if not known:
            messages.warning(request, _("Nothing is held under that name yet. Check its spelling."))
        return redirect("audit:privacy")
    return render(request, "audit_app/hold.html", {"form": form}, status=422 if form.is_bound else 200)


@requires(Perm.MANAGE_HOLDS)
@require_POST
def release_hold(request: HttpRequest, hold_id: int) -> HttpResponse:
    try:
        holds.release(hold_id=hold_id, actor=actor_of(request))
        messages.success(request, _("Legal hold %d is released.") % hold_id)
    except AuditError as error:
        messages.error(request, str(error))
    return redirect("audit:privacy")


@requires(Perm.ERASE_CUSTOMERS)
@require_POST
def compact(request: HttpRequest) -> HttpResponse:
    tasks.request_compaction(actor=actor_of(request))
    messages.info(request, _("The files are being compacted in the background."))
    return redirect("audit:privacy")
