"""Every release that has been live: what it changed, on what evidence, its zip, and rolling back to it."""

from dataclasses import asdict

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError
from agents_app.releases import (
    customer_impact,
    import_export,
    live,
    release_files,
    review,
)
from agents_app.releases.descriptions import Difference
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.forms import NoteForm
from agents_app.releases.models import Draft, Publication
from agents_app.releases.safety_changes import safety_changes_in
from agents_app.releases.selectors import erased_paths, live_files, live_publication, workspace_of
from agents_app.releases.views import differences
from agents_app.releases.views.shared import may_connect
from zolva_base.access import actor_of, requires
from zolva_base.encryption import clean_text
from zolva_base.paging import paginate, paginate_list
from zolva_base.permissions import Perm

_FILES_ON_A_PAGE = 100


@requires(Perm.VIEW_CONFIG)
def index(request: HttpRequest) -> HttpResponse:
    found, how = Publication.objects.all(), clean_text(request.GET.get("how", ""))
    if how == "override":
        found = found.filter(evidence__override__has_key="reason")
    elif how:
        found = found.filter(how=how)
    if search := clean_text(request.GET.get("q", "")).strip():
        found = found.filter(
            Q(note__icontains=search) | Q(actor__icontains=search) | Q(release__hash__startswith=search)
        )
    context = {"page": paginate(request, found), "publication": live_publication(), "stuck": live.is_behind()}
    return render(request, "releases/history.html", context)


@requires(Perm.VIEW_CONFIG)
def detail(request: HttpRequest, number: int) -> HttpResponse:
    shown = get_object_or_404(Publication, number=number)
    previous = Publication.objects.filter(number=number - 1).first()
    after = workspace_of(shown.release)
    before = workspace_of(previous.release) if previous else after
    difference = Difference(before, after)
    paths = list(release_files.files_in(difference.new))
    listed = paginate_list(request, paths, _FILES_ON_A_PAGE, parameter="files_page")
    hashes = shown.release.manifest
    context = {
        "shown": shown,
        "previous": previous,
        "replaced_by": Publication.objects.filter(number=number + 1).first(),
        "publication": live_publication(),
        **differences.file_changes(request, difference),
        **differences.safety_changes(request, shown.evidence.get("loosens", ()), difference),
        "erased": [difference.title(path) for path in erased_paths(shown.release)],
        "manifest": [(path, hashes[path]) for path in listed],
        "manifest_page": listed,
    }
    return render(request, "releases/release.html", context)


@requires(Perm.VIEW_CONFIG)
def by_hash(request: HttpRequest, release: str) -> HttpResponse:
    release = clean_text(release)
    found = Publication.objects.filter(release=release).order_by("number").first()
    if (target := found or Draft.objects.filter(events__release=release).order_by("pk").first()) is None:
        raise Http404
    return redirect(target)


@requires(Perm.VIEW_CONFIG)
def export(request: HttpRequest, number: int) -> HttpResponse:
    release = get_object_or_404(Publication, number=number).release
    name = content_disposition_header(True, f"release-{number}-{release.hash[:12]}.zip") or ""
    content = import_export.export_zip(release=release, actor=actor_of(request))
    return HttpResponse(content, content_type="application/zip", headers={"Content-Disposition": name})


@requires(Perm.APPROVE_CONFIG)
def roll_back(request: HttpRequest, number: int) -> HttpResponse:
    target, refusal = get_object_or_404(Publication, number=number), ""
    if request.method == "POST":
        form = NoteForm(request.POST)
        try:
            if not form.is_valid():
                raise ChangeRefused(_("Give a reason of a few lines."))
            made = review.roll_back(
                to=target,
                after=form.cleaned_data["seen"],
                reason=form.cleaned_data["note"],
                actor=actor_of(request),
                may_connect=may_connect(request),
                may_override=request.user.has_perm(Perm.OVERRIDE_GATE),
            )
        except (ChangeRefused, ConfigError) as error:
            refusal = str(error)
        else:
            done = _("Release %(number)d is live, with the files of release %(old)d.")
            messages.success(request, done % {"number": made.number, "old": number})
            return redirect(made)
    current, before = live_files()
    after = workspace_of(target.release)
    difference = Difference(before, after)
    loosens = map(asdict, safety_changes_in(difference.old, difference.new))
    context = {
        "target": target,
        "publication": current,
        "refusal": refusal,
        **differences.file_changes(request, difference),
        **differences.safety_changes(request, loosens, difference),
        "consequences": customer_impact.between(difference.old, difference.new),
    }
    return render(request, "releases/rollback.html", context, status=409 if refusal else 200)
