"""Authorisation for console views. Every view declares the permission that it needs, or that it is public."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.utils.http import urlencode
from django.views import View
from rest_framework.request import Request

from zolva_base.bearer import KeyInfo
from zolva_base.permissions import Perm

AnyView = TypeVar("AnyView", bound=Callable[..., Any])

#: The session key that holds the time of the user's last activity.
LAST_ACTIVE = "last_active"
_READ_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Access:
    """The permissions that a view declared. `read` is None on a public view, `write` on a read-only one."""

    read: Perm | None
    write: Perm | None = None


def requires(permission: Perm, *, post: Perm | None = None) -> Callable[[AnyView], AnyView]:
    """Require `permission` for every request, and `post` as well for any method that can change something.

    `post` defaults to `permission`, unless that is a `VIEW_` permission. The view then refuses every POST,
    so a forgotten argument fails closed.
    """
    write = post
    if write is None and not permission.name.startswith("VIEW_"):
        write = permission
    access = Access(permission, write)

    def decorate(view: AnyView) -> AnyView:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            return _refusal(request, access) or view(request, *args, **kwargs)

        @wraps(view)
        async def guarded_async(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            return await sync_to_async(_refusal)(request, access) or await view(request, *args, **kwargs)

        chosen = guarded_async if iscoroutinefunction(view) else guarded
        vars(chosen).update(access=access, login_required=False)
        return cast(AnyView, chosen)

    return decorate


def public(view: AnyView) -> AnyView:
    """Mark a view that needs no sign-in, because it shows nothing private or checks a signature itself."""
    vars(view).update(access=Access(None), login_required=False)
    return view


class RequiresMixin(View):
    """`requires`, for a class-based view."""

    permission: Perm
    post_permission: Perm | None = None

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Callable[..., Any]:
        return requires(cls.permission, post=cls.post_permission)(super().as_view(**initkwargs))


def _refusal(request: HttpRequest, access: Access) -> HttpResponse | None:
    """The response that refuses this request, or None if it may go ahead. May raise `PermissionDenied`."""
    if not request.user.is_authenticated:
        return _redirect_to_sign_in(request)
    if not request.user.has_perm(str(access.read)):
        raise PermissionDenied
    if request.method in _READ_METHODS:
        return None
    if access.write is None:
        return HttpResponseNotAllowed(_READ_METHODS)
    if not request.user.has_perm(access.write):
        raise PermissionDenied
    return None


def _redirect_to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        # A plain redirect would put the sign-in page inside a fragment of the page.
        try:
            page = urlsplit(request.headers.get("HX-Current-URL", "/")).path
        except ValueError:
            page = "/"
        return HttpResponse(headers={"HX-Redirect": f"{settings.LOGIN_URL}?{urlencode({'next': page})}"})
    page = request.get_full_path() if request.method in _READ_METHODS else "/"
    return HttpResponseRedirect(f"{settings.LOGIN_URL}?{urlencode({'next': page})}")


def actor_of(request: HttpRequest | Request) -> str:
    """The caller's name in services and the audit log: `user:NAME` or `key:NAME`."""
    key = getattr(request, "auth", None)
    if isinstance(key, KeyInfo):
        return f"key:{key.name}"
    if not request.user.is_authenticated:
        raise PermissionDenied
    return f"user:{request.user.get_username()}"


def session_is_idle(session: SessionBase) -> bool:
    last: float | None = session.get(LAST_ACTIVE)
    if last is None:
        return False
    return time.time() - last > settings.ZOLVA_IDLE_MINUTES * 60
