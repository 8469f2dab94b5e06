"""Bringing a draft up to date, and settling what it and the live release both changed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError, is_markdown
from agents_app.releases import diffs, drafts
from agents_app.releases.errors import ChangeRefused, MergeConflict
from agents_app.releases.selectors import is_outdated
from agents_app.releases.views.conflicts import place_in_words
from agents_app.releases.views.shared import draft_or_404, draft_page, may_connect
from zolva_base.access import actor_of, requires
from zolva_base.paging import ListPage, paginate_list
from zolva_base.permissions import Perm

_CONFLICTS_ON_A_PAGE = 50


@requires(Perm.EDIT_CONFIG)
def rebase(request: HttpRequest, pk: int) -> HttpResponse:
    draft, refusal, posted = draft_or_404(pk), "", request.POST
    if not is_outdated(draft):
        return redirect(draft)
    onto, merge = drafts.plan_rebase(draft)
    stamp = f"{draft.revision}.{onto.number}"
    in_order = sorted(merge.conflicts, key=lambda path: (is_markdown(path), path))
    page = paginate_list(request, in_order, _CONFLICTS_ON_A_PAGE)
    if request.method == "POST":
        resolved: dict[str, str | None] = {}
        for path, conflict in merge.conflicts.items():
            if (choice := posted.get(f"take:{path}") or _for_the_rest(posted, path, page)) == "own":
                resolved[path] = posted.get(f"text:{path}", "")
            elif choice in ("mine", "theirs"):
                resolved[path] = conflict.take("mine" if choice == "mine" else "theirs")
        try:
            if resolved and posted.get("seen") != stamp:
                raise ChangeRefused(
                    _("The change or the live release moved on while you were choosing. Look again.")
                )
            drafts.rebase_draft(
                draft=draft,
                actor=actor_of(request),
                resolved=resolved,
                seen=(draft.revision, onto.number),
                may_connect=may_connect(request),
            )
        except MergeConflict as error:
            refusal = str(error) if "seen" in posted else ""
        except (ChangeRefused, ConfigError) as error:
            refusal = str(error)
        else:
            done = _(
                "The change now builds on release %(number)d. It needs a new run of the gate and approval."
            )
            messages.success(request, done % {"number": onto.number})
            return redirect(draft)
    conflicts = [
        {
            "path": path,
            "conflict": conflict,
            "clashes": [
                (
                    place_in_words(clash),
                    diffs.of_text(clash.base, clash.mine),
                    diffs.of_text(clash.base, clash.theirs),
                )
                for clash in conflict.merged.clashes
            ],
            "choice": posted.get(f"take:{path}", ""),
            "text": posted.get(f"text:{path}", conflict.merged.text("mine")),
        }
        for path in page
        if (conflict := merge.conflicts[path])
    ]
    context = {
        "onto": onto,
        "stamp": stamp,
        "conflicts": conflicts,
        "page": page,
        "others": page.total - len(page),
        "refusal": refusal,
    }
    return draft_page(request, draft, "rebase", "detail", context, 409 if refusal else 200)


def _for_the_rest(posted: QueryDict, path: str, page: ListPage[str]) -> str:
    """One choice settles all the conflicts that are on other pages."""
    choice = posted.get("take_others", "")
    return choice if choice in ("mine", "theirs") and path not in page.items else ""
