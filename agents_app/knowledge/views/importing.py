"""Uploading documents into a change."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents_app.engine.config import ConfigError
from agents_app.engine.knowledge.folders import folders_to_offer
from agents_app.engine.knowledge.importing.sources import from_uploads
from agents_app.engine.knowledge.importing.worker import converting_apart
from agents_app.knowledge.import_form import MAX_FILES, MAX_MB, ImportForm
from agents_app.knowledge.importing import NoAgent, Outcome, import_articles
from agents_app.knowledge.open_changes import chosen_change, config_of, open_changes
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.selectors import live_publication
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm

#: Of the articles that have no note. The change itself lists them all.
_LISTED = 50


@requires(Perm.EDIT_CONFIG)
def upload(request: HttpRequest) -> HttpResponse:
    """`?change=` chooses an open change."""
    if live_publication() is None:
        return redirect("knowledge:list")
    posted, changes = request.POST if request.method == "POST" else None, open_changes()
    draft = chosen_change(changes, request.GET if posted is None else posted)
    config = config_of(draft)
    form = ImportForm(posted, None if posted is None else request.FILES, config, changes)
    form.initial["change"] = draft.pk if draft else ""
    if form.is_valid():
        data = form.cleaned_data
        try:
            with converting_apart() as convert:
                outcome = import_articles(
                    files=from_uploads((file.name, file.read()) for file in data["documents"]),
                    folder=data["folder"],
                    audience=data["audience"],
                    actor=actor_of(request),
                    agents=data["agents"],
                    draft=draft,
                    remove_missing=data["remove_missing"],
                    convert=convert,
                )
        except (ChangeRefused, ConfigError) as error:
            form.add_error("agents" if isinstance(error, NoAgent) else None, str(error))
        else:
            return _result(request, outcome, data["remove_missing"])
    context = {"form": form, "folders": folders_to_offer(config), "max_files": MAX_FILES, "max_mb": MAX_MB}
    return render(request, "knowledge/import.html", context, status=422 if form.errors else 200)


def _result(request: HttpRequest, outcome: Outcome, removed: bool) -> HttpResponse:
    plan = outcome.plan
    differing = [*plan.with_status("changed"), *plan.with_status("new")]
    plain = [article for article in differing if not article.notes]
    context = {
        "outcome": outcome,
        "plan": plan,
        "counts": {status: len(plan.with_status(status)) for status in ("new", "changed", "unchanged")},
        "articles": [*(article for article in differing if article.notes), *plain[:_LISTED]],
        "unlisted": len(plain[_LISTED:]),
        "missing": plan.missing[:_LISTED],
        "unlisted_missing": len(plan.missing[_LISTED:]),
        "removed": removed,
    }
    return render(request, "knowledge/imported.html", context)
