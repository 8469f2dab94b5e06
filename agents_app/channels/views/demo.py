"""Chat as one of the demo's customers. On a real server nobody may speak in a customer's name."""

import hashlib
import secrets

from django.conf import settings
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents_app.channels.configured import channels_for_console
from agents_app.channels.webchat import tokens
from agents_app.engine.channels import Channel, ChannelError
from agents_app.releases import live
from zolva_base.access import requires
from zolva_base.permissions import Perm

#: In place of a `customer_ref`: someone who is not signed in.
VISITOR = "visitor"


def _channel() -> Channel | None:
    if not settings.ZOLVA_DEMO:
        raise Http404
    usable = (
        channel for channel in channels_for_console().values() if channel.is_web_chat and channel.agents
    )
    return next(usable, None) if settings.ZOLVA_DEMO_CUSTOMERS else None


def _customers() -> dict[str, str]:
    customers = dict(settings.ZOLVA_DEMO_CUSTOMERS)
    if settings.ZOLVA_DEMO_VISITOR_MOBILE:
        customers[VISITOR] = _("A visitor who is not signed in")
    return customers


def _chosen_in_query(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in ("customer", "agent", "chat")}


def _session(chosen: dict[str, str]) -> str:
    return "demo-{customer}-{agent}-{chat}".format(**chosen)


@requires(Perm.DEMO_CHAT)
def page(request: HttpRequest) -> HttpResponse:
    """The browser's session keeps the choice, so the chat is still there after a visit to the desk."""
    if (channel := _channel()) is None:
        return render(request, "channels/chat.html")
    customers = _customers()
    asked = {**request.session.get("demo_chat", {}), **request.GET.dict()}
    chosen = request.session["demo_chat"] = {
        "customer": asked["customer"] if asked.get("customer") in customers else next(iter(customers)),
        "agent": asked["agent"] if asked.get("agent") in channel.agents else channel.agents[0],
        "chat": request.session.get("demo_chat", {}).get("chat") or secrets.token_hex(3),
    }
    if request.method == "POST":
        request.session["demo_chat"] = {**chosen, "chat": secrets.token_hex(3)}
        return redirect("channels:chat")
    language = settings.ZOLVA_DEMO_LANGUAGES.get(chosen["customer"], "en")
    is_visitor = chosen["customer"] == VISITOR
    context = {
        "chosen": chosen,
        "customers": customers,
        "agents": channel.agents,
        "token_url": reverse("channels:chat_token", query=chosen),
        "phone_url": settings.ZOLVA_DEMO_LATEST_TEXT and reverse("channels:chat_phone", query=chosen),
        "visitor_mobile": settings.ZOLVA_DEMO_VISITOR_MOBILE if is_visitor else "",
        "offers_visitor": VISITOR in customers and not is_visitor,
        "language": language,
        "suggestions": [(texts[language], shows) for shows, texts in settings.ZOLVA_DEMO_SUGGESTIONS],
        "search": channel.session_id(_session(chosen)) if is_visitor else chosen["customer"],
    }
    return render(request, "channels/chat.html", context)


@requires(Perm.DEMO_CHAT)
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    chosen = _chosen_in_query(request)
    if (channel := _channel()) is None or chosen["customer"] not in _customers():
        raise Http404
    try:
        asked = tokens.WebChatTokenRequest(
            channel=channel.name,
            agent=chosen["agent"],
            customer_ref=None if chosen["customer"] == VISITOR else chosen["customer"],
            session_id=_session(chosen),
            language=settings.ZOLVA_DEMO_LANGUAGES.get(chosen["customer"]),
        )
        runtime = live.runtime()
        minted = tokens.issue(tokens.grant_for(asked, runtime), runtime.settings.languages)
        return JsonResponse(minted.model_dump())
    except (ChannelError, ValueError) as error:
        raise BadRequest(str(error)) from None


@requires(Perm.DEMO_CHAT)
def phone(request: HttpRequest) -> HttpResponse:
    """The latest fictional text message. If it is on the page already, the answer is 204."""
    if (channel := _channel()) is None or settings.ZOLVA_DEMO_LATEST_TEXT is None:
        raise Http404
    chosen = _chosen_in_query(request)
    text = settings.ZOLVA_DEMO_LATEST_TEXT(channel.session_id(_session(chosen)))
    shown = hashlib.sha256(repr(text).encode()).hexdigest()[:8]
    if text is None or request.GET.get("shown") == shown:
        return HttpResponse(status=204)
    phone_url = reverse("channels:chat_phone", query={**chosen, "shown": shown})
    context = {"mobile": text[0], "text": text[1], "phone_url": phone_url}
    return render(request, "channels/chat_phone.html", context)
