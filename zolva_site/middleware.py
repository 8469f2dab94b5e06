"""Middleware for health probes, NUL characters, caching and idle sessions."""

import time
from collections.abc import Callable
from typing import Any

from django.contrib import auth, messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from audit_app.services import record_action
from zolva_base.access import LAST_ACTIVE, Access, actor_of, session_is_idle
from zolva_site.views import errors, health
from zolva_site.views.metrics import Metrics

#: Activity is recorded at most this often, which saves a session write on most requests.
_ACTIVITY_PRECISION_SECONDS = 20
_VIEW_BY_PATH: dict[str, Callable[[HttpRequest], Any]] = {
    "/healthz": health.alive,
    "/readyz": health.ready,
    "/metrics": Metrics.as_view(),  # It checks its own key.
}


class HealthMiddleware(MiddlewareMixin):
    """Answers probes and scrapes before the host and HTTPS checks, as they use a replica's own address."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        view = _VIEW_BY_PATH.get(request.path)
        return view(request) if view else None


class HygieneMiddleware(MiddlewareMixin):
    """Refuses a URL that contains NUL, and stops browsers from caching responses."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # No valid id or search contains a NUL, and PostgreSQL refuses a query that has one.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.bad_request(request, BadRequest(_("The address holds a NUL character.")))
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Cache-Control", "no-store")  # pages hold customers' words
        return response


class IdleMiddleware(MiddlewareMixin):
    """Signs out someone who has done nothing for a while. A page refreshing itself is not activity."""

    def process_view(self, request: HttpRequest, view: Any, *_arguments: Any) -> HttpResponse | None:
        if request.user.is_authenticated:
            self._sign_out_or_record_activity(request)
        access: Access | None = getattr(view, "access", None)
        needs_sign_in = access is not None and access.read is not None
        if request.method == "POST" and needs_sign_in and not request.user.is_authenticated:
            return errors.refuse_and_keep_page(request)
        return None

    def _sign_out_or_record_activity(self, request: HttpRequest) -> None:
        if session_is_idle(request.session):
            actor = actor_of(request)
            auth.logout(request)
            record_action("session_timed_out", actor=actor)
            messages.info(request, _("You were signed out because you were away for a while."))
        elif "X-Zolva-Background" not in request.headers:
            now = time.time()
            if now - request.session.get(LAST_ACTIVE, 0) > _ACTIVITY_PRECISION_SECONDS:
                request.session[LAST_ACTIVE] = now
