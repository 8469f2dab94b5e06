"""What happens to every request that Django serves."""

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

_ACTIVITY_PRECISION = 20  # seconds; spares a session write on most requests
_BY_ADDRESS: dict[str, Callable[[HttpRequest], Any]] = {
    "/healthz": health.alive,
    "/readyz": health.ready,
    "/metrics": Metrics.as_view(),  # It checks its own key.
}


class HealthMiddleware(MiddlewareMixin):
    """Answers probes and scrapes before the host and HTTPS checks: they call a replica's own address."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        view = _BY_ADDRESS.get(request.path)
        return view(request) if view else None


class HygieneMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # No id or search holds a NUL, and PostgreSQL cannot be asked about one.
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
            self._track(request)
        access: Access | None = getattr(view, "access", None)
        if request.method == "POST" and access and access.read and not request.user.is_authenticated:
            return errors.not_sent(request)
        return None

    def _track(self, request: HttpRequest) -> None:
        if session_is_idle(request.session):
            actor = actor_of(request)
            auth.logout(request)
            record_action("session_timed_out", actor=actor)
            messages.info(request, _("You were signed out because you were away for a while."))
        elif (
            "X-Zolva-Background" not in request.headers
            and time.time() - request.session.get(LAST_ACTIVE, 0) > _ACTIVITY_PRECISION
        ):
            request.session[LAST_ACTIVE] = time.time()
