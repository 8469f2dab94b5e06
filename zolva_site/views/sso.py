"""The two steps of single sign-on: to the provider, and back."""

import logging
from typing import Any

import jwt
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from zolva_base.access import public
from zolva_base.slots import ExternalCallLimiter, TooManyWaiting
from zolva_site import sso
from zolva_site.sso_provider import ProviderError, plain_code
from zolva_site.views.session import begin_session

logger = logging.getLogger(__name__)

_SIGN_IN_ERRORS = (ProviderError, jwt.PyJWTError, SuspiciousOperation, ValueError, KeyError)
_MAX_WAITING = 16

_provider_calls = ExternalCallLimiter()


class _Start(OIDCAuthenticationRequestView):  # type: ignore[misc]
    get_settings = staticmethod(sso.setting)

    def get_extra_params(self, request: HttpRequest) -> dict[str, str]:
        return {"redirect_uri": sso.redirect_uri(request)}


class _Callback(OIDCAuthenticationCallbackView):  # type: ignore[misc]
    def login_success(self) -> HttpResponse:
        destination = self.success_url
        begin_session(self.request, self.user, "sso")
        return redirect(destination)

    def login_failure(self) -> HttpResponse:
        if code := plain_code(self.request.GET.get("error")):
            logger.warning("Single sign-on failed: the provider sent the person back with %s", code)
        raise sso.SsoRefused(_("The sign-in was not completed. Try again."))


@public
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    return _run_sso_step(request, _Start)


@public
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    return _run_sso_step(request, _Callback)


def _run_sso_step(request: HttpRequest, view: Any) -> HttpResponse:
    if not settings.ZOLVA_OIDC_ISSUER:
        raise Http404
    if request.user.is_authenticated:
        return redirect("site:overview")
    try:
        with _provider_calls.waiting(_MAX_WAITING):
            response: HttpResponse = view.as_view()(request)
    except TooManyWaiting:
        messages.error(request, _("Too many sign-ins are waiting for the provider. Try again in a moment."))
    except sso.SsoRefused as refusal:
        messages.error(request, str(refusal))
    except _SIGN_IN_ERRORS as error:
        logger.error("Single sign-on failed: %s (%s)", error, type(error).__name__)
        messages.error(request, _("Single sign-on failed. Try again, or ask an admin to check the log."))
    else:
        return response
    return redirect("site:login")
