from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from audit_app import tasks
from audit_app.damage import known_damage
from audit_app.engine.rows import AuditError
from audit_app.evidence import services
from audit_app.forms import SubjectForm, subject_in
from audit_app.models import EvidencePack
from audit_app.privacy.holds import held_among
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm


@requires(Perm.EXPORT_EVIDENCE)
def evidence(request: HttpRequest) -> HttpResponse:
    form = SubjectForm(request.POST if request.method == "POST" else None, initial=subject_in(request))
    if form.is_valid():
        try:
            tasks.request_pack(**form.subject, actor=actor_of(request))
            return redirect("audit:evidence")
        except AuditError as error:
            form.add_error("name", str(error))
    page = paginate(request, services.unexpired_packs(), size=20)
    waiting = any(pack.status == EvidencePack.Status.WAITING and not pack.overdue for pack in page)
    context = {"form": form, "page": page, "waiting": waiting}
    return render(request, "audit_app/evidence.html", context, status=422 if form.is_bound else 200)


@requires(Perm.EXPORT_EVIDENCE)
def download(request: HttpRequest, pack_id: int) -> HttpResponse:
    try:
        archive = services.download(pack_id=pack_id, actor=actor_of(request))
    except (EvidencePack.DoesNotExist, AuditError):
        raise Http404 from None
    disposition = f'attachment; filename="evidence-{pack_id}.zip"'
    return HttpResponse(archive, content_type="application/zip", headers={"Content-Disposition": disposition})


def conversation_panel(request: HttpRequest, conversation: Any) -> dict[str, Any]:
    return {
        "conversation": conversation,
        "held": bool(held_among([conversation.session_id])),
        "rows_left_out": known_damage().rows_left_out,
    }
