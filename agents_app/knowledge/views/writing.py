"""Starting an article, and the preview of one that is being typed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError
from agents_app.engine.config.text import MAX_FILE_BYTES
from agents_app.knowledge.article_form import MAX_TITLE
from agents_app.knowledge.gaps.views import question_to_answer
from agents_app.knowledge.new_article import NewArticleForm
from agents_app.knowledge.open_changes import chosen_change, config_of, open_changes
from agents_app.releases import drafts
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from agents_app.releases.selectors import live_publication
from agents_app.releases.views.shared import file_url, may_connect
from zolva_base.access import actor_of, requires
from zolva_base.encryption import clean_text
from zolva_base.forms import changes_nothing
from zolva_base.permissions import Perm


@requires(Perm.EDIT_CONFIG)
def new(request: HttpRequest) -> HttpResponse:
    """`?title=` fills in the title, `?question=` shows a gap's words, and `?change=` chooses a change."""
    if live_publication() is None:
        return redirect("knowledge:list")
    posted, changes = request.POST if request.method == "POST" else None, open_changes()
    draft = chosen_change(changes, request.GET if posted is None else posted)
    form = NewArticleForm(posted, config_of(draft), changes)
    if posted is None:
        form.initial["title"] = clean_text(request.GET.get("title", ""))[:MAX_TITLE]
        form.initial["change"] = draft.pk if draft else ""
    if form.is_valid():
        try:
            new_files = form.new_files()
            saved = _save(request, draft, new_files, form.cleaned_data["title"])
        except (ChangeRefused, ConfigError) as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("Saved in the draft. Customers see it only once it is published."))
            return redirect(file_url(saved, next(iter(new_files))))
    context = {
        "form": form,
        "has_changes": bool(changes),
        "editable": True,
        "question": question_to_answer(request),
    }
    return render(request, "knowledge/new.html", context, status=422 if form.errors else 200)


def _save(request: HttpRequest, draft: Draft | None, files: dict[str, str], title: str) -> Draft:
    actor, is_admin = actor_of(request), may_connect(request)
    if draft:
        return drafts.save_files(draft=draft, changes=files, actor=actor, may_connect=is_admin)
    title = _("New article: %(title)s") % {"title": title}
    return drafts.create_draft(title=title, changes=files, actor=actor, may_connect=is_admin)


@requires(Perm.EDIT_CONFIG)
@changes_nothing
def preview(request: HttpRequest) -> HttpResponse:
    context = {"title": request.POST.get("title", ""), "body": request.POST.get("body", "")[:MAX_FILE_BYTES]}
    return render(request, "knowledge/preview.html", context)
