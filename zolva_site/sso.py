"""Single sign-on through OpenID Connect, with the directory's groups deciding the role."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from typing import Any

import jwt
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from zolva_site import accounts, sso_provider
from zolva_site.models import User
from zolva_site.roles import Role

_CLOCK_TOLERANCE = 60  # seconds
_LONGEST_NAME = 150
_DISCOVERED = {
    "OIDC_OP_AUTHORIZATION_ENDPOINT": "authorization_endpoint",
    "OIDC_OP_TOKEN_ENDPOINT": "token_endpoint",  # nosec B105
    "OIDC_OP_USER_ENDPOINT": "userinfo_endpoint",
    "OIDC_OP_JWKS_ENDPOINT": "jwks_uri",
}


class SsoRefused(Exception):
    """The provider answered, and this person may not come in. The message is shown to them."""


def setting(name: str, *default: Any) -> Any:
    """mozilla-django-oidc's settings, with the endpoints read from the provider instead of configured."""
    if name in _DISCOVERED:
        return getattr(sso_provider.discovery(), _DISCOVERED[name])
    return getattr(settings, name, *default)


def redirect_uri(request: HttpRequest | None = None) -> str:
    """At the public address if there is one, since a proxy may change the Host header."""
    path = reverse("site:sso_callback")
    if settings.ZOLVA_PUBLIC_URL or request is None:
        return f"{settings.ZOLVA_PUBLIC_URL or 'http://localhost'}{path}"
    return request.build_absolute_uri(path)


class SsoBackend(OIDCAuthenticationBackend):  # type: ignore[misc]
    get_settings = staticmethod(setting)

    def __init__(self) -> None:
        """Put off the library's set-up, which calls the provider, until `authenticate`.

        Django makes a backend for every request, and only a sign-in may depend on the provider being up.
        """

    def authenticate(self, request: HttpRequest | None, **kwargs: Any) -> User | None:
        if not kwargs.get("nonce"):
            return None
        super().__init__()
        user: User | None = super().authenticate(request, **kwargs)
        if user is None:
            # Returning None would count towards a lockout that everyone using single sign-on shares.
            raise SsoRefused(_("The sign-in was not completed. Try again."))
        return user

    def get_user(self, user_id: int) -> User | None:
        return User.objects.filter(pk=user_id, is_active=True).first()

    def get_token(self, payload: dict[str, str]) -> dict[str, Any]:
        grant = {name: value for name, value in payload.items() if not name.startswith("client_")}
        return sso_provider.redeem({**grant, "redirect_uri": redirect_uri(self.request)})

    def get_userinfo(self, access_token: str, id_token: str, payload: dict[str, Any]) -> dict[str, Any]:
        details = sso_provider.user_info(access_token)
        return self.verify_token(details) if isinstance(details, str) else details

    def verify_token(self, token: str, **kwargs: Any) -> dict[str, Any]:
        """Replaces the library's check, which allows no clock skew and does not support PS256 or EdDSA."""
        key, algorithm = sso_provider.key_for(token), settings.OIDC_RP_SIGN_ALGO
        claims = jwt.decode(token, key, [algorithm], {"verify_aud": False}, leeway=_CLOCK_TOLERANCE)
        if claims.get("nonce") != kwargs.get("nonce"):
            raise ValueError("The ID token is for another sign-in")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        _check_id_token(payload)
        details = self.get_userinfo(access_token, id_token, payload)
        if details.get("sub") != payload["sub"]:
            raise ValueError("The user's details and the ID token name different subjects")
        claims = {**details, **payload}
        role = _role_from_claims(claims)
        user = _find_user(claims["sub"])
        if role is None:
            if user is not None:
                accounts.sign_out_for_missing_group(user=user, actor="system")
            raise SsoRefused(_("You are in no group that has a role in Zolva. Ask an admin."))
        if user is None:
            return _create_user(claims, role)
        if not user.is_active:
            raise SsoRefused(_("Your account has been deactivated. Ask an admin."))
        accounts.sync_role_from_directory(user=user, role=role, actor="system")
        return user


def _check_id_token(token: dict[str, Any]) -> None:
    audience = token.get("aud")
    audiences = audience if isinstance(audience, list) else [audience]
    if settings.OIDC_RP_CLIENT_ID not in audiences:
        raise ValueError("The ID token is for another client")
    if token.get("azp", settings.OIDC_RP_CLIENT_ID) != settings.OIDC_RP_CLIENT_ID:
        raise ValueError("The ID token was issued to another client")
    if token.get("iss") != settings.ZOLVA_OIDC_ISSUER:
        raise ValueError("The ID token is from another issuer")
    if not token.get("sub") or "exp" not in token:
        raise ValueError("The ID token lacks a subject or an expiry")


def _find_user(subject: str) -> User | None:
    """Match on issuer and subject only. A name or email address can be reassigned, or chosen by its user."""
    for issuer in (settings.ZOLVA_OIDC_ISSUER, *settings.ZOLVA_OIDC_FORMER_ISSUERS):
        if user := User.objects.filter(sso_issuer=issuer, sso_subject=subject).first():
            return user
    return None


def _role_from_claims(claims: dict[str, Any]) -> str | None:
    name = settings.ZOLVA_OIDC_GROUPS_CLAIM
    # Entra ID leaves out a list of over 200 groups, and says so in one of these ways.
    too_many = name in claims.get("_claim_names", ()) or (name == "groups" and claims.get("hasgroups"))
    if name in claims or not too_many:
        return _role_from_groups(claims.get(name))
    if role := _role_from_groups(claims.get("roles")):
        return role
    # They may well still be in their group, so this must not count as leaving it.
    raise SsoRefused(
        _(
            "You are in too many groups for the directory to send them. Ask an admin to give you an app role "
            "for Zolva, or to send only the groups that are assigned to it."
        )
    )


def _role_from_groups(claim: object) -> str | None:
    groups = claim if isinstance(claim, list) else [claim]
    for role in Role.values:
        if any(group in groups for group in settings.ZOLVA_OIDC_GROUPS.get(role, ())):
            return role
    return None


def _username_for(given: str) -> str:
    """The directory's name in the characters that a username may have: `BANK\\jdoe` is `bank_jdoe`."""
    given = User.normalize_username(given)
    letters = unicodedata.normalize("NFKD", given).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9@.+_'-]", "_", letters)
    if given.isascii() and name[:1].isalnum() and len(name) <= _LONGEST_NAME:
        return name
    # The name loses letters here, so a hash of the original keeps josé distinct from jose.
    tag = hashlib.sha256(given.encode(errors="replace")).hexdigest()[:6]
    person, at, domain = name[: _LONGEST_NAME - 20].partition("@")
    person = person.strip(".+_'-") or "user"
    return f"{person}-{tag}{at}{domain}"


def _create_user(claims: dict[str, Any], role: str) -> User:
    name = _username_for(str(claims.get("preferred_username") or claims.get("email") or claims["sub"]))
    try:
        return accounts.create_user(
            name=name,
            role=role,
            password=None,
            sso_issuer=claims["iss"],
            sso_subject=claims["sub"],
            actor="system",
        )
    except ValidationError as error:
        raise SsoRefused(" ".join([_("Your account could not be created."), *error.messages])) from error


def check_provider() -> str:
    """For `zolva doctor`: try each step of a sign-in that needs no person. Raises `ProviderError`."""
    sso_provider.discovery()
    if not settings.OIDC_RP_SIGN_ALGO.startswith("HS"):
        sso_provider.signing_keys()
    grant = {"grant_type": "authorization_code", "code": "zolva-doctor", "code_verifier": "0" * 43}
    # The code is made up, so the provider should refuse it. Any other error is a real fault.
    with suppress(sso_provider.CodeRefused):
        sso_provider.redeem({**grant, "redirect_uri": redirect_uri()})
    return "The provider answers, and did not refuse the client's secret."
