"""Error responses: a problem document for an API client, and a page for a person."""

import sys

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import (
    BadRequest,
    DisallowedHost,
    PermissionDenied,
    RequestDataTooBig,
    TooManyFilesSent,
)
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from zolva_base.problems import problem_response
from zolva_site.submissions import TOKEN_FIELD

FOR_PROGRAMS = ("/api/", "/channels/", "/sessions/", "/metrics")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFilesSent):
        return _error(request, 413, _("That is too many files"), _("Put them in a zip, and upload that."))
    if isinstance(exception, RequestDataTooBig):
        return _error(request, 413, _("That is too large"), _("The request is over the size limit."))
    if isinstance(exception, DisallowedHost):
        detail = _("This server does not answer to that name. Set ZOLVA_PUBLIC_URL or ZOLVA_ALLOWED_HOSTS.")
    else:
        detail = str(exception) if isinstance(exception, BadRequest) else ""
    return _error(request, 400, _("That request was not understood"), detail or _("Check it and try again."))


def forbidden(request: HttpRequest, exception: PermissionDenied) -> HttpResponse:
    detail = str(exception) or _("If you need this for your work, ask an admin to change your role.")
    return _error(request, 403, _("Your role does not allow this"), detail)


def refuse_and_keep_page(request: HttpRequest) -> HttpResponse | None:
    """Refuse a plain form and leave its page open. Returns None if the page has no script to explain why.

    A browser stays on its page after a 204, so the typed text is kept. static/js/session.js sees the cookie.
    """
    if "HX-Request" in request.headers or TOKEN_FIELD not in request.POST:
        return None
    response = HttpResponse(status=204)
    response.set_cookie("zolva_not_sent", "1", max_age=60, secure=request.is_secure(), samesite="Lax")
    return response


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Handles a wrong CSRF token. Most often, the person has since signed in again in another tab."""
    if reason.startswith(("Origin checking failed", "Referer checking failed")):
        detail = _("Nothing was changed. If this recurs, ask an admin to check ZOLVA_PUBLIC_URL.")
        return _error(request, 403, _("That form came from another site"), detail)
    if request.path == settings.LOGIN_URL:
        if settings.CSRF_COOKIE_NAME not in request.COOKIES:
            detail = _("Your browser sent none. Allow cookies for this site, and try again.")
            return _error(request, 403, _("Signing in needs cookies"), detail)
        if request.user.is_authenticated:
            messages.info(request, _("You are already signed in as %s.") % request.user.get_username())
        else:
            messages.info(request, _("That page had expired. Sign in again."))
        return HttpResponseRedirect(request.get_full_path())
    if "HX-Request" in request.headers:
        # static/js/session.js intercepts this redirect, stays on the page and fetches a new token.
        return HttpResponseClientRedirect(settings.LOGIN_URL)
    if refusal := refuse_and_keep_page(request):
        return refusal
    detail = _("Nothing was changed. Go back, reload the page and try again.")
    return _error(request, 403, _("That form has expired"), detail)


def already_sent(request: HttpRequest) -> HttpResponse:
    return _refuse_repeat(request, _("It was dealt with some time ago, so nothing more was done."))


def still_working(request: HttpRequest) -> HttpResponse:
    detail = _("It has no answer yet, and was not sent again. Reload the page to see whether it worked.")
    return _refuse_repeat(request, detail)


def _refuse_repeat(request: HttpRequest, detail: str) -> HttpResponse:
    title = _("That form was already sent")
    if "HX-Request" in request.headers:
        response = HttpResponse(status=409, headers={"HX-Reswap": "none"})
        return trigger_client_event(response, "zolva:notice", {"text": f"{title}. {detail}"})
    return _error(request, 409, title, detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 404, _("Page not found"), _("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    detail = _("The fault is in the server's log. Check whether your change was made before you try again.")
    if isinstance(sys.exception(), OperationalError):
        return _error(request, 503, _("The database cannot be used just now"), detail)
    return _error(request, 500, _("Something went wrong"), detail)


def _error(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    if request.path.startswith(FOR_PROGRAMS):
        return problem_response(status, detail)
    # The navigation needs the database, which may be the very thing that failed.
    with_navigation = status in (403, 404, 409) and hasattr(request, "user") and request.user.is_authenticated
    context = {"title": title, "detail": detail, "icon": {403: "lock", 404: "search"}.get(status, "alert")}
    context["layout"] = "base.html" if with_navigation else "bare.html"
    page = render_to_string("zolva_site/error.html", context, request if with_navigation else None)
    return HttpResponse(page, status=status)
