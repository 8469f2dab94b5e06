"""Trying a draft, or the live release, in a chat that shows every tool call and verdict."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from agents_app.engine.config import ConfigError, Problems, Workspace, load_workspace_config
from agents_app.engine.inputs import InputError
from agents_app.engine.runtime import Runtime
from agents_app.releases import drafts, hooks, live, playground
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.forms import PlaygroundForm
from agents_app.releases.models import Draft, PlaygroundChat
from agents_app.releases.release_files import agents_concerned, files_of
from agents_app.releases.selectors import live_publication, workspace_of
from agents_app.releases.views.shared import draft_or_404, draft_page
from audit_app.engine.steps import StepType
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm


@requires(Perm.EDIT_CONFIG)
def of_draft(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_or_404(pk)
    if not draft.is_open:
        return redirect(draft)
    files = drafts.workspace(draft)
    changed = drafts.differing(drafts.base_workspace(draft), files)
    agent = next(iter(agents_concerned(files_of(files), files, changed)), "")
    return _page(request, draft, files, agent, lambda: drafts.runtime(draft))


@requires(Perm.EDIT_CONFIG)
def of_live(request: HttpRequest, name: str) -> HttpResponse:
    if (publication := live_publication()) is None:
        raise Http404
    return _page(request, None, workspace_of(publication.release), name, lambda: live.runtime(newest=True))


def _page(
    request: HttpRequest, draft: Draft | None, files: Workspace, agent: str, runtime: Callable[[], Runtime]
) -> HttpResponse:
    agents = sorted(load_workspace_config(files, Problems()).agent_names)
    if draft is None and agent not in agents:
        raise Http404
    owner, action, refusal = actor_of(request), request.POST.get("do", ""), ""
    chat = playground.chat_of(owner, draft)
    customer = next((ref for ref, _label in settings.ZOLVA_DEMO_CUSTOMERS), "")
    initial: dict[str, Any] = {"agent": agent or next(iter(agents), ""), "customer_ref": customer}
    if chat and (draft or chat.data["agent"] == agent):
        initial = {**chat.data, "at": chat.data["at"][:16]}
    elif chat:  # it was with another of the live agents
        initial["customer_ref"] = chat.data["customer_ref"]
        chat = None
    form = PlaygroundForm(request.POST if action in ("say", "restart") else None, agents, initial=initial)
    try:
        if form.is_valid():
            if chat is None or action == "restart" or form.setting_differs(chat.data):
                chat = playground.start(owner=owner, draft=draft, **form.setting())
            if action == "say":
                playground.say(chat, runtime(), request.POST.get("text", ""))
        elif chat and action == "press":
            playground.say(chat, runtime(), "", request.POST.get("choice", ""))
        elif chat and action == "replay":
            playground.replay(chat, runtime())
        elif chat and action == "hand_back":
            playground.hand_back(chat, runtime())
        elif chat and action in ("approve", "deny"):
            playground.decide(chat, runtime(), request.POST.get("approval", ""), approve=action == "approve")
    except ConfigError as error:
        refusal = _("These files cannot run yet:\n%(problems)s") % {"problems": error}
    except (ChangeRefused, InputError) as error:
        refusal = str(error)
    failed = bool(refusal or form.errors)
    if chat and draft is None and chat.data["agent"] != agent and not failed:
        return _leave(request, chat.data["agent"])
    context = {
        "form": form,
        "trial_draft": draft,
        "agent": agent,
        "refusal": refusal,
        "typed": request.POST.get("text", "") if failed else "",
        "steps": _marking_unanswered(chat.data["steps"]) if chat else [],
        "takeover": playground.takeover(chat) if chat else None,
        "undecided": playground.undecided(chat) if chat else set(),
        "choices": playground.choices(chat) if chat else [],
        "assurance": playground.assurance(chat) if chat else None,
        "panels": _panels(request, files, chat) if chat else [],
        "panel_kinds": list(hooks.playground_panels),
        "stale": bool(chat and chat.data["release"] not in ("", files.release)),
    }
    status = 422 if failed else 200
    if "HX-Request" in request.headers:
        return render(request, "releases/trial.html", context, status=status)
    if draft:
        return draft_page(request, draft, "playground", "playground", context, status)
    return render(request, "releases/playground_live.html", context, status=status)


def _panels(request: HttpRequest, files: Workspace, chat: PlaygroundChat) -> list[str]:
    state = playground.state_of(chat)
    contexts = ((panel, panel.context(files, state)) for panel in hooks.playground_panels)
    return [render_to_string(panel.template, dict(each), request) for panel, each in contexts if each]


def _marking_unanswered(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Set `for_staff` on each message that went to a person, and `no_reply` if it got no notice either."""
    marked, with_human = [], False
    for step, following in zip_longest(steps, steps[1:]):
        if step["type"] == StepType.HANDOVER:
            with_human = True
        elif step["type"] == StepType.RESUME:
            with_human = False
        for_staff = with_human and step["type"] == StepType.USER_MSG
        has_reply = following is not None and following["type"] == StepType.RESPONSE
        marked.append({**step, "for_staff": for_staff, "no_reply": for_staff and not has_reply})
    return marked


def _leave(request: HttpRequest, agent: str) -> HttpResponse:
    """The live playground's address names its agent, so choosing another moves there."""
    moved = redirect("agents:playground", agent)
    return HttpResponse(headers={"HX-Redirect": moved.url}) if "HX-Request" in request.headers else moved
