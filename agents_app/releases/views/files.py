"""A draft's files: listing, adding, and checking as someone types."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents_app.engine.config import (
    ConfigError,
    is_markdown,
)
from agents_app.releases import drafts, release_files
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.forms import AddForm
from agents_app.releases.views.shared import (
    draft_or_404,
    draft_page,
    file_url,
    findings,
    may_connect,
)
from zolva_base.access import actor_of, requires
from zolva_base.forms import changes_nothing
from zolva_base.paging import paginate_list
from zolva_base.permissions import Perm

_FILES_ON_A_PAGE = 100


@requires(Perm.VIEW_CONFIG)
def index(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_or_404(pk)
    before, after = drafts.base_workspace(draft), drafts.workspace(draft)
    search, changed = request.GET.get("q", "").strip().casefold(), drafts.statuses(before, after)
    broken = {problem.file for problem in drafts.problems_in(after).errors} if draft.is_open else set()
    old_files, files = release_files.files_of(before), release_files.files_of(after)
    # Of the articles, which may be thousands, only a search lists those that this change leaves alone.
    listed = {*files.named, *changed, *broken.intersection(files)}
    unlisted = len(after.keys() - listed)
    if search:
        labels = {path: file.label for side in (old_files, files) for path, file in side.named.items()}
        texts = {**dict.fromkeys(changed, ""), **after}
        listed = {
            path
            for path, text in texts.items()
            if search in f"{path} {labels.get(path, '')} {text}".casefold()
        }
    page = paginate_list(request, release_files.in_order(listed, old_files, files), _FILES_ON_A_PAGE)
    rows = [
        {
            "file": (file := files.get(path) or old_files[path]),
            "agents": file.agents or release_files.agents_concerned(files, after, [path]),
            "status": changed.get(path, ""),
            "broken": path in broken,
        }
        for path in page
    ]
    context = {"rows": rows, "page": page, "unlisted": 0 if search else unlisted}
    return draft_page(request, draft, "files", "files", context)


@requires(Perm.EDIT_CONFIG)
def add(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_or_404(pk)
    initial = {"kind": request.GET.get("kind", "agent"), "agent": request.GET.get("agent")}
    files = drafts.workspace(draft)
    form = AddForm(request.POST if request.method == "POST" else None, files, initial=initial)
    if form.is_valid():
        try:
            drafts.save_files(
                draft=draft,
                changes=form.new_files,
                seen={path: drafts.version(files, path) for path in form.new_files},
                actor=actor_of(request),
                may_connect=may_connect(request),
            )
            return redirect(file_url(draft, next(iter(form.new_files))))
        except (ChangeRefused, ConfigError) as error:
            form.add_error(None, str(error))
    return draft_page(request, draft, "add", "files", {"form": form})


@requires(Perm.EDIT_CONFIG)
@changes_nothing
def check(request: HttpRequest, pk: int) -> HttpResponse:
    """What is wrong with the text being typed, and its preview. Nothing is stored."""
    draft, path, text = draft_or_404(pk), request.GET.get("path", ""), request.POST.get("text", "")
    found = drafts.try_text(draft, path, text, may_connect=may_connect(request))
    has_preview = is_markdown(path) and "no_preview" not in request.GET
    context = {"draft": draft, "text": text, "markdown": has_preview, "live": True}
    return render(
        request, "releases/findings.html", {**context, **findings(path, found.errors, found.warnings)}
    )
