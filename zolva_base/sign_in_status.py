"""How long the current sign-in has left, for the warning that static/js/session.js shows."""

import time
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest

from zolva_base.access import LAST_ACTIVE

_WARN_SECONDS = 120


@dataclass(frozen=True)
class SignInStatus:
    user: str
    #: Differs after each sign-in, so that a page can tell when its CSRF token has been replaced.
    sign_in: str
    seconds_left: int
    warn_seconds: int
    #: Whether activity would extend the sign-in. False once it is close to its maximum age.
    extendable: bool


def sign_in_status(request: HttpRequest) -> SignInStatus:
    idle_limit = settings.ZOLVA_IDLE_MINUTES * 60
    now = time.time()
    until_idle = request.session.get(LAST_ACTIVE, now) + idle_limit - now
    until_expiry = request.session.get_expiry_age()
    warn_seconds = min(_WARN_SECONDS, idle_limit // 2)
    return SignInStatus(
        user=str(request.user.pk),
        sign_in=f"{request.user.pk} {getattr(request.user, 'last_login', None)}",
        seconds_left=int(min(until_idle, until_expiry)),
        warn_seconds=warn_seconds,
        extendable=until_expiry > warn_seconds,
    )
