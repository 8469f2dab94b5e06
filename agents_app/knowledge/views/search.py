"""Trying a search. It is no customer's question, so nothing is recorded."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import ConfigError
from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.scope import FOR_STAFF, Scope
from agents_app.engine.knowledge.tools import PASSAGES_FOR_A_MODEL
from agents_app.knowledge import searching
from agents_app.knowledge.catalogue import status_of, today
from agents_app.knowledge.open_changes import change_choices, chosen_change, open_changes
from agents_app.releases import drafts, live
from agents_app.releases.models import Draft
from zolva_base.access import requires
from zolva_base.permissions import Perm

#: The choice of searching as a member of staff. No agent can have this name.
STAFF = "/staff"
_EVERYTHING = Scope(None, FOR_STAFF)


class SearchForm(forms.Form):
    q = forms.CharField(
        label=_("Question"),
        required=False,
        max_length=searching.QUERY_CHARS,
        widget=forms.SearchInput({"placeholder": _("As a customer would ask it"), "data-key": "/"}),
    )

    def __init__(self, query: QueryDict, agents: Sequence[str], changes: Sequence[Draft]) -> None:
        super().__init__(query)
        self.fields["agent"] = forms.ChoiceField(
            label=_("Search as"),
            required=False,
            choices=[*((name, name) for name in agents), (STAFF, _("A member of staff"))],
            error_messages={"invalid_choice": _("That agent has no articles here. Choose another.")},
        )
        if changes or query.get("change"):
            self.fields["change"] = forms.ChoiceField(
                label=_("In"),
                required=False,
                choices=[("", _("The live release")), *change_choices(changes)],
                error_messages={"invalid_choice": _("That change is not open to you. Choose another.")},
            )


@requires(Perm.VIEW_KNOWLEDGE)
def search(request: HttpRequest) -> HttpResponse:
    changes = open_changes() if request.user.has_perm(Perm.EDIT_CONFIG) else []
    draft, runtime, cannot_run = chosen_change(changes, request.GET), None, ""
    try:
        runtime = drafts.runtime(draft) if draft else live.runtime(newest=True)
    except ConfigError as error:
        cannot_run = str(error)
    except live.NoRelease:
        pass
    knowledge = runtime.knowledge if runtime else None
    agents = sorted(knowledge.folders) if knowledge else []
    form = SearchForm(request.GET, agents, changes)
    context: dict[str, Any] = {
        "form": form,
        "draft": draft,
        "cannot_run": cannot_run,
        "has_articles": knowledge is not None,
    }
    if runtime and knowledge and form.is_valid() and (query := form.cleaned_data["q"]):
        agent = form.cleaned_data["agent"] or agents[0]
        scope = Scope(today(), FOR_STAFF) if agent == STAFF else knowledge.scope_of(agent, today())
        result = searching.search(runtime, query, scope, top=PASSAGES_FOR_A_MODEL)
        context |= {"result": result, "agent": "" if agent == STAFF else agent}
        if not result.passages:
            anywhere = searching.search(runtime, query, _EVERYTHING, top=PASSAGES_FOR_A_MODEL)
            found = dict.fromkeys(each.article for each in anywhere.passages)
            withheld = (knowledge.articles[path] for path in found)
            context["withheld"] = [
                (each, _why_not(each, scope)) for each in withheld if not scope.includes(each)
            ]
    return render(request, "knowledge/search.html", context)


def _why_not(article: Article, scope: Scope) -> str:
    """`staff`, `expired`, `not_yet` or `folder`."""
    if article.audience not in scope.audiences:
        return "staff"
    status = status_of(article, today())
    return status if status in ("expired", "not_yet") else "folder"
