"""The list of changes, starting one, and its review."""

import logging
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError, file_hash
from agents_app.releases import customer_impact, drafts, hooks, release_files, review
from agents_app.releases.descriptions import Difference
from agents_app.releases.errors import ChangeRefused, DescriptionConflict
from agents_app.releases.forms import DescribeForm, DraftForm, NoteForm
from agents_app.releases.models import Draft, DraftEvent
from agents_app.releases.selectors import (
    awaiting,
    drafts_with_stage,
    is_author,
    live_files,
    live_publication,
    returned_to,
)
from agents_app.releases.views import differences
from agents_app.releases.views.review_errors import errors_of
from agents_app.releases.views.shared import draft_or_404, draft_page, file_url, need
from zolva_base.access import actor_of, requires
from zolva_base.encryption import clean_text
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

logger = logging.getLogger(__name__)

_MAX_FILES_OF_AN_EVENT = 10

_NEEDS = {
    "submit": Perm.EDIT_CONFIG,
    "discard": Perm.EDIT_CONFIG,
    "return": Perm.APPROVE_CONFIG,
    "approve": Perm.APPROVE_CONFIG,
    "approve_publish": Perm.APPROVE_CONFIG,
    "publish": Perm.APPROVE_CONFIG,
    "override": Perm.OVERRIDE_GATE,
}


@requires(Perm.VIEW_CONFIG)
def index(request: HttpRequest) -> HttpResponse:
    show = request.GET.get("show", "open")
    personal = {"waiting": awaiting, "returned": returned_to}
    found = personal[show](actor_of(request)) if show in personal else drafts_with_stage()
    if show in Draft.State.values:
        found = found.filter(state=show)
    if search := clean_text(request.GET.get("q", "")).strip():
        found = found.filter(title__icontains=search)
    context = {"page": paginate(request, found.select_related("publication")), "show": show}
    return render(request, "releases/changes.html", {**context, "publication": live_publication()})


def waiting_count(request: HttpRequest) -> int:
    """Every page calls this, so the slow query is skipped when no draft is open."""
    if request.user.has_perm(Perm.APPROVE_CONFIG) and Draft.objects.filter(state=Draft.State.OPEN).exists():
        return awaiting(actor_of(request)).count()
    return 0


def waiting_card(request: HttpRequest) -> dict[str, Any]:
    return {"waiting": waiting_count(request), "open": Draft.objects.filter(state=Draft.State.OPEN).count()}


def returned_card(request: HttpRequest) -> dict[str, Any] | None:
    if not (returned := list(returned_to(actor_of(request)).order_by("-pk"))):
        return None
    url = returned[0].get_absolute_url() if len(returned) == 1 else f"{reverse('changes:list')}?show=returned"
    return {"count": len(returned), "newest": returned[0], "url": url}


@requires(Perm.EDIT_CONFIG)
def start(request: HttpRequest) -> HttpResponse:
    """Start a change, or pick an open one, on the way to editing `path` or to adding a file of kind `add`."""
    path, kind = request.GET.get("path", ""), request.GET.get("add", "")

    def destination(draft: Draft) -> str:
        if path and path in draft.release.manifest:
            return file_url(draft, path)
        if kind:
            return f"{reverse('changes:add', args=[draft.pk])}?{urlencode({'kind': kind})}"
        return reverse("changes:files", args=[draft.pk])

    file = release_files.files_of(live_files()[1]).get(path) if path and live_publication() else None
    title = _("Edit %(file)s") % {"file": file.title[:1].lower() + file.title[1:]} if file else ""
    form = DraftForm(request.POST if request.method == "POST" else None, initial={"title": title})
    form.fields["title"].widget.attrs["autofocus"] = True
    if form.is_valid():
        try:
            return redirect(destination(drafts.create_draft(actor=actor_of(request), **form.cleaned_data)))
        except ChangeRefused as error:
            form.add_error(None, str(error))
    others = (
        drafts_with_stage().filter(state=Draft.State.OPEN).select_related("release").order_by("-updated_at")
    )
    choices = [(draft, destination(draft)) for draft in others[:10]] if path or kind else []
    return render(request, "releases/start.html", {"form": form, "choices": choices})


@requires(Perm.VIEW_CONFIG, post=Perm.EDIT_CONFIG)
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    draft, refusal = draft_or_404(pk), ""
    words = {"title": draft.title, "description": draft.description}
    is_describing = request.POST.get("do") == "describe"
    form = DescribeForm(
        request.POST if is_describing else None,
        initial={**words, **{f"seen_{name}": text for name, text in words.items()}},
    )
    if request.method == "POST":
        try:
            if not is_describing:
                messages.success(request, _act(request, draft))
                return redirect(draft)
            if form.is_valid():
                typed = {name: form.cleaned_data[name] for name in words}
                drafts.reword(draft=draft, actor=actor_of(request), seen=form.seen(), **typed)
                messages.success(request, _("Saved."))
                return redirect(draft)
        except DescriptionConflict as error:
            form.show_conflict(error.theirs)
        except (ChangeRefused, ConfigError) as error:
            draft, refusal = draft_or_404(pk), str(error)
    status = review.ReviewStatus(draft)
    panels = {
        key: feature.panel
        for key, feature in hooks.review_hooks.entries.items()
        if feature.panel and request.user.has_perm(feature.panel.permission)
    }
    difference = status.difference
    context = {
        **_checklist(request, status),
        "refusal": refusal,
        "typed": request.POST.get("note") or request.POST.get("description", ""),
        **_safety_changes(request, status),
        **differences.file_changes(request, difference),
        "panels": [(key, html) for key, panel in panels.items() if (html := _panel(request, draft, panel))],
        "stylesheets": {panel.stylesheet for panel in panels.values()} - {""},
        "shortcuts": _shortcuts(status),
        "events": _events(draft, difference),
        "problems": errors_of(status),
        "form": form,
        "consequences": customer_impact.between(difference.old, difference.new) if draft.is_open else None,
    }
    return draft_page(request, draft, "review", "detail", context, 409 if refusal or form.errors else 200)


@requires(Perm.VIEW_CONFIG)
def checklist(request: HttpRequest, pk: int) -> HttpResponse:
    """The checklist alone, which the page polls. It offers no decision once the draft has been edited."""
    draft = draft_or_404(pk)
    moved = request.GET.get("seen") != str(draft.revision) or not draft.is_open
    status = review.ReviewStatus(draft)
    context: dict[str, Any] = {"draft": draft, "moved": moved, **_checklist(request, status)}
    if not moved and request.GET.get("shown") == context["shown"]:
        # Redrawing an unchanged checklist could replace a button just as someone clicks it.
        return HttpResponse(status=204)
    if not moved:
        # The box that the approver ticks must never be newer than the list that it refers to.
        context |= {**_safety_changes(request, status), "with_loosens": True}
    return render(request, "releases/checklist.html", context)


def _checklist(request: HttpRequest, status: review.ReviewStatus) -> dict[str, Any]:
    states = [result.outcome.state for result in status.results]
    shown = file_hash(
        repr((states, status.blocker, status.stage, status.override, status.later_safety_changes))
    )[:16]
    return {"review": status, "is_author": is_author(status.draft, actor_of(request)), "shown": shown}


def _safety_changes(request: HttpRequest, status: review.ReviewStatus) -> dict[str, Any]:
    """For a published change, those that its approver was shown."""
    if publication := status.draft.publication:
        sentences = publication.evidence.get("loosens", ())
    else:
        sentences = map(asdict, status.safety_changes)
    return differences.safety_changes(request, sentences, status.difference)


def _events(draft: Draft, difference: Difference) -> list[tuple[DraftEvent, list[str], int]]:
    """Each step in the change's history, newest first, with a few files that it wrote and how many more."""
    events = []
    for event in draft.events.order_by("-pk"):
        titles = [difference.title(path) for path in event.paths[:_MAX_FILES_OF_AN_EVENT]]
        events.append((event, titles, len(event.paths) - len(titles)))
    return events


def _shortcuts(status: review.ReviewStatus) -> list[tuple[str, list[tuple[str, str]]]]:
    """Links to the files of the agents concerned, for a change that so far holds only a new test."""
    files = release_files.files_in(status.difference.new)
    editable = [file for file in files.named.values() if not file.is_test]
    concerned = release_files.agents_concerned(files, status.after, status.paths)
    return [
        (agent, _labelled([file for file in editable if agent in file.agents])) for agent in concerned[:3]
    ]


def _labelled(files: list[release_files.ReleaseFile]) -> list[tuple[str, str]]:
    """Each path with its kind's label, and with its name too if another file is of that kind."""
    labels = [file.label for file in files]
    return [(file.path, file.title if labels.count(file.label) > 1 else file.label) for file in files]


def _panel(request: HttpRequest, draft: Draft, panel: hooks.Panel) -> str:
    try:
        context = panel.context(request, draft)
        return (
            "" if context is None else render_to_string(panel.template, {"draft": draft, **context}, request)
        )
    except Exception:
        logger.exception("%s could not be shown", panel.template)
        return render_to_string("components/unavailable.html")


def _act(request: HttpRequest, draft: Draft) -> str:
    action, actor = request.POST.get("do", ""), actor_of(request)
    if action not in _NEEDS:
        raise BadRequest("That is not a step of review.")
    need(request, _NEEDS[action])
    given = _valid(NoteForm(request.POST))
    note = given["note"]
    review.require_revision(draft, given["seen"])
    if action == "discard":
        drafts.discard_draft(draft=draft, actor=actor, reason=note)
        return _("The change is discarded. Nothing live was touched.")
    if action == "submit":
        review.submit(draft=draft, actor=actor, note=note)
        return _("Those who may approve it now see it on their Overview.")
    if action == "return":
        review.send_back(draft=draft, reason=note, actor=actor)
        return _("Sent back to its authors.")
    if action == "override":
        review.override_gate(draft=draft, reason=note, actor=actor)
        return _("The gate is overridden, with your reason on record. It still needs approval.")
    if action != "publish":
        review.approve(draft=draft, actor=actor, note=note, accept_loosening="loosens" in request.POST)
    if action == "approve":
        return _("Approved. It is not live until someone publishes it.")
    number = review.publish_draft(draft=draft, actor=actor).number
    return _("Release %(number)d is live. New turns use it within five seconds.") % {"number": number}


def _valid(form: NoteForm) -> dict[str, Any]:
    if not form.is_valid():
        raise ChangeRefused(" ".join(f"{field.label} {error}" for field in form for error in field.errors))
    return form.cleaned_data
