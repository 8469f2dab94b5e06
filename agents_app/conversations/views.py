"""The Conversations screen."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from agents_app.conversations import search, selectors, timeline, wording
from agents_app.conversations.access_log import record_view
from agents_app.conversations.models import Conversation
from agents_app.engine.state import ConversationState
from agents_app.releases import live
from audit_app.selectors import steps_for
from zolva_base.access import requires
from zolva_base.navigation import render_part
from zolva_base.paging import paginate
from zolva_base.permissions import Perm
from zolva_base.screens import visible_entries


@requires(Perm.VIEW_CONVERSATIONS)
def index(request: HttpRequest) -> HttpResponse:
    agents: list[str] = []
    with suppress(live.NoRelease):
        agents = list(live.runtime(newest=True).agents)
    form = search.ConversationFilter(request.GET, agents=agents)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        found, partial = search.matching(**form.cleaned_data)
        context |= {
            "page": paginate(request, found, ordering=("-updated_at",)),
            "filtered": any(form.cleaned_data.values()),
            "searched": search.SEARCHED if partial else None,
        }
    return render(request, "conversations/list.html", context)


@requires(Perm.VIEW_CONVERSATIONS)
def detail(request: HttpRequest, pk: str) -> HttpResponse:
    conversation = get_object_or_404(Conversation, pk=pk)
    after = request.GET.get("after", "0")
    if not after.isdecimal() or len(after) > 18:
        raise BadRequest("`after` must be the number of an audit row.")
    record_view(request, conversation)
    active = conversation.created_at, conversation.updated_at
    rows = steps_for(conversation.session_id, after=int(after), active=active)
    state = ConversationState.model_validate_json(conversation.state)
    context = {
        "conversation": conversation,
        "verification": wording.verification_of(state, timezone.now()),
        "run": state.procedure,
        "run_badge": wording.outcome_badge(selectors.run_outcome(conversation, state)),
        "turns": timeline.turns_of(rows.rows, rows.gaps),
        "gaps": rows.gaps,
        "earlier": int(after) > 0,
        "next": rows.next,
        "waiting": [] if rows.next else selectors.unrecorded(conversation),
        "panels": [
            render_part(panel, request, conversation)
            for panel in visible_entries("conversation_panels", request)
        ],
    }
    return render(request, "conversations/detail.html", context)


def latest(request: HttpRequest) -> dict[str, Any]:
    return {"conversations": Conversation.objects.defer("state").order_by("-updated_at")[:4]}
