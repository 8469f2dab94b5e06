"""Signing in and out, and changing one's own password."""

import math
import time
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from audit_app.services import record_action
from zolva_base.access import LAST_ACTIVE, actor_of, public, requires
from zolva_base.permissions import Perm
from zolva_base.sign_in_status import sign_in_status
from zolva_site import accounts, lockout
from zolva_site.forms import OwnPasswordForm, SignInForm, errors_shown_on
from zolva_site.models import User


@public
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next", "")
    is_local = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    destination = wanted if is_local else "/"
    if request.user.is_authenticated and request.method != "POST":
        return redirect(destination)
    submitted = request.method == "POST" and settings.ZOLVA_PASSWORD_SIGN_IN
    form = SignInForm(request, request.POST if submitted else None)
    name = User.normalize_username(request.POST.get("username", "").strip().replace("\0", ""))
    locked = form.is_bound and bool(lockout.locked_names([name]))
    if form.is_bound and not locked:
        if form.is_valid():
            begin_session(request, form.get_user(), "password")
            return redirect(destination)
        locked = _record_failed_sign_in(name)
    context = {
        "form": SignInForm(request, initial={"username": name}) if locked else form,
        "locked_minutes": locked and math.ceil(settings.AXES_COOLOFF_TIME.total_seconds() / 60),
        "next": destination,
        "sso": bool(settings.ZOLVA_OIDC_ISSUER),
        "passwords": settings.ZOLVA_PASSWORD_SIGN_IN,
        "no_users": not settings.ZOLVA_OIDC_ISSUER and not User.objects.exists(),
    }
    return render(request, "registration/login.html", context, status=429 if locked else 200)


def begin_session(request: HttpRequest, user: Any, method: str) -> None:
    # Write the audit row first, so that nobody is signed in if it cannot be written.
    record_action("sign_in", actor=f"user:{user.username}", labels={"method": method})
    auth.login(request, user)
    request.session[LAST_ACTIVE] = time.time()
    request.session.set_expiry(request.session.get_expiry_date())  # activity does not extend it


def _record_failed_sign_in(name: str) -> bool:
    """Return whether the name is now locked. An unknown name is not recorded, as it may be a password."""
    locked = bool(lockout.locked_names([name]))
    if User.objects.filter(username=name).exists():
        record_action("user_locked_out" if locked else "sign_in_failed", actor="system", data={"name": name})
    return locked


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        actor = actor_of(request)
        auth.logout(request)
        record_action("sign_out", actor=actor)
    return redirect("site:login")


@requires(Perm.VIEW_OVERVIEW)
def status(request: HttpRequest) -> HttpResponse:
    """Tells an open page who is signed in and for how long, and gives it a current CSRF token."""
    return JsonResponse({**asdict(sign_in_status(request)), "csrf_token": get_token(request)})


@requires(Perm.VIEW_OVERVIEW)
def signed_in(request: HttpRequest) -> HttpResponse:
    """A signed-out page opens a new tab for signing in again. That tab lands here, and then closes itself."""
    return render(request, "zolva_site/signed_in.html")


@requires(Perm.VIEW_OVERVIEW, post=Perm.VIEW_OVERVIEW)
@sensitive_post_parameters()
def change_password(request: HttpRequest) -> HttpResponse:
    user = User.objects.get(username=request.user.get_username())
    form = OwnPasswordForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        # Use `authenticate`, so that guesses at an unattended screen also count towards the lockout.
        if auth.authenticate(request, username=user.username, password=form.cleaned_data["current"]) is None:
            locked = lockout.locked_names([user.username])
            problem = _("Too many attempts. Try again later.") if locked else _("That is not your password.")
            form.add_error("current", problem)
        elif form.cleaned_data["password"] == form.cleaned_data["current"]:
            form.add_error("password", _("That is your current password. Choose a different one."))
        else:
            with errors_shown_on(form):
                accounts.set_password(
                    user=user, password=form.cleaned_data["password"], actor=actor_of(request)
                )
                request.user = user
                auth.update_session_auth_hash(request, user)
                messages.success(request, _("Your password is changed, and your other sessions have ended."))
                return redirect("site:overview")
    return render(request, "registration/password.html", {"form": form})
