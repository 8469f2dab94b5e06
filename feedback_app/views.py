"""The Failures screen."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from agents_app.conversations.models import Conversation
from agents_app.conversations.selectors import find
from agents_app.conversations.services import record_feedback
from agents_app.engine.config import ConfigError
from agents_app.engine.inputs import InputError, storable
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.selectors import live_files
from audit_app.engine.steps import FeedbackSignal
from evals_app.selectors import results_for_source
from feedback_app import selectors, services
from feedback_app.engine import cases
from feedback_app.engine.failures import LABELS, FeedbackError
from feedback_app.forms import AcceptForm, BulkRejectForm, ExportForm, FilterForm, FlagForm
from feedback_app.models import FailureRecord
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

_REFUSALS = (InputError, ConfigError, ChangeRefused)


@requires(Perm.VIEW_FAILURES)
def failures(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    found = form.matching()
    status = form.cleaned_data.get("status") or "pending"
    context: dict[str, Any] = {
        "form": form,
        "status": status,
        "filtered": any(request.GET.get(name) for name in ("q", "agent", "kind", "like")),
        "tabs": [
            {"url": f"{request.path}?status={value}", "label": label, "current": value == status}
            for value, label in FailureRecord.Status.choices
        ],
        "export": ExportForm(),
        "max_bulk": services.MAX_BULK,
        "can_reject": status == "pending" and request.user.has_perm(Perm.TRIAGE_FAILURES),
    }
    if status == "pending" and not request.GET.get("like"):
        context["groups"], context["more_groups"] = selectors.groups(found)
    else:
        context["page"] = paginate(request, found, ["created_at" if status == "pending" else "-created_at"])
    return render(request, "feedback_app/failures.html", context)


@requires(Perm.VIEW_FAILURES, post=Perm.TRIAGE_FAILURES)
def failure(request: HttpRequest, pk: str) -> HttpResponse:
    """One failure's page. A POST accepts the failure."""
    record, form, problem = _record(pk), None, ""
    posted = request.POST if request.method == "POST" else None
    if request.user.has_perm(Perm.TRIAGE_FAILURES) and (record.status == "pending" or posted is not None):
        try:
            form = AcceptForm(posted, record.failure, live_files()[1])
            if form.is_valid():
                draft = services.accept_failure(failure_id=pk, actor=actor_of(request), **form.arguments())
                messages.success(request, _("The test is in change %d. Fix the agent there.") % draft.pk)
                return redirect(record)
        except _REFUSALS as error:
            problem, record = str(error), _record(pk)
    services.record_viewing(failure=record.failure, actor=actor_of(request))
    context = {
        "record": record,
        "failure": record.failure,
        "form": form,
        "problem": problem,
        "labels": LABELS.items(),
        "conversation": find(record.session_id),
        "alike": selectors.group_of(record).exclude(pk=record.pk).count(),
        "fixed": selectors.fixed_since(record, record.created_at) if record.status == "pending" else None,
        "next": selectors.next_pending(record),
        "previous": selectors.previous_in_group(record),
        "case": selectors.case_of(record),
        "result": results_for_source(record.pk).first() if record.draft else None,
    }
    return render(request, "feedback_app/failure.html", context, status=200 if posted is None else 422)


@requires(Perm.TRIAGE_FAILURES)
@require_POST
def reject(request: HttpRequest, pk: str) -> HttpResponse:
    record = _record(pk)
    try:
        services.reject_failure(failure_id=pk, label=request.POST.get("label", ""), actor=actor_of(request))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(record)
    messages.success(request, _("Rejected. It can be reopened from the Rejected tab."))
    return redirect(selectors.next_pending(record) or "feedback:failures")


@requires(Perm.TRIAGE_FAILURES)
@require_POST
def reopen(request: HttpRequest, pk: str) -> HttpResponse:
    record = _record(pk)
    try:
        services.reopen_failure(failure_id=pk, actor=actor_of(request))
    except InputError as error:
        messages.error(request, str(error))
    return redirect(record)


@requires(Perm.TRIAGE_FAILURES)
@require_POST
def reject_many(request: HttpRequest) -> HttpResponse:
    """Reject the selected failures, or a group. The query holds the list's filters, which limit a group."""
    form = BulkRejectForm(request.POST)
    if not form.is_valid():
        raise BadRequest(_("The reason is over 500 characters, or the group is not one of the list's."))
    ids = [storable(pk) for pk in request.POST.getlist("failure")]
    if group := form.cleaned_data["group"]:
        ids = _group_ids(request, *group.split())
    try:
        count = services.reject_failures(
            failure_ids=ids[: services.MAX_BULK] if group else ids,
            reason=form.cleaned_data["reason"],
            actor=actor_of(request),
        )
    except InputError as error:
        messages.error(request, str(error))
    else:
        done = ngettext("Rejected %d failure.", "Rejected %d failures.", count) % count
        if len(ids) > services.MAX_BULK:
            done += " " + _("That is the most at one time, so reject the group again for the rest.")
        messages.success(request, done if ids else _("Nothing was selected."))
    return redirect(f"{reverse('feedback:failures')}?{request.GET.urlencode()}")


@requires(Perm.EXPORT_DATASET)
@require_POST
def export(request: HttpRequest) -> HttpResponse:
    form = ExportForm(request.POST)
    if not form.is_valid():
        raise BadRequest(_("The format must be sft or dpo."))
    format = form.cleaned_data["format"]
    try:
        redaction = cases.redaction_of(live_files()[1]) if form.cleaned_data["redact"] else None
        lines = services.export_dataset(format=format, redaction=redaction, actor=actor_of(request))
        if not lines:
            raise FeedbackError(_("There is nothing to export. Accept a failure with a corrected reply."))
    except _REFUSALS as error:
        messages.warning(request, str(error))
        return redirect(f"{reverse('feedback:failures')}?status=accepted")
    headers = {"Content-Disposition": f'attachment; filename="zolva-{format}.jsonl"'}
    return HttpResponse(lines, content_type="application/jsonl; charset=utf-8", headers=headers)


@requires(Perm.FLAG_CONVERSATIONS)
@require_POST
def flag(request: HttpRequest, pk: str) -> HttpResponse:
    conversation = get_object_or_404(Conversation, pk=storable(pk))
    form = FlagForm(request.POST)
    if not form.is_valid():
        raise BadRequest(_("The turn must be a number, and the note must be text."))
    try:
        step = record_feedback(
            session_id=conversation.session_id,
            turn_id=form.cleaned_data["turn"],
            signal=FeedbackSignal.FLAG,
            note=form.cleaned_data["note"],
            actor=actor_of(request),
        )
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, _("Turn %d is in the failure queue.") % step.data["turn"])
    return redirect("conversations:detail", conversation.pk)


def _record(pk: str) -> FailureRecord:
    return get_object_or_404(FailureRecord.objects.select_related("draft", "fixed_in"), pk=storable(pk))


def _group_ids(request: HttpRequest, like: str, newest: str) -> list[str]:
    query = request.GET.copy()
    query["like"], query["status"] = like, "pending"
    try:
        members = FilterForm(query).matching().filter(created_at__lte=datetime.fromisoformat(newest))
        return list(members.order_by("created_at").values_list("pk", flat=True)[: services.MAX_BULK + 1])
    except (ValueError, OverflowError):
        raise BadRequest(_("The group is not one of the list's.")) from None
