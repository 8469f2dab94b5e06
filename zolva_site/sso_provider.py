"""Requests to the OpenID Connect provider. They trust the same CAs and proxies as every other request."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote_plus, urlencode

import jwt
from asgiref.sync import async_to_sync
from django.conf import settings

from agents_app.engine import http

_POST, _BASIC = "client_secret_post", "client_secret_basic"
#: A provider that looks for the secret only in a header may say `invalid_request` when it is not there.
_CLIENT_AUTH_ERRORS = ("invalid_client", "unauthorized_client", "invalid_request")
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")


class ProviderError(Exception):
    """The message names the cause. It never quotes the provider's free text, which may repeat our secret."""


class CodeRefused(ProviderError):
    """The provider does not accept this sign-in's code."""


@dataclass(frozen=True)
class Discovery:
    authorization_endpoint: str
    token_endpoint: str
    userinfo_endpoint: str
    jwks_uri: str
    #: The ways to send the client's secret, in the order in which to try them.
    auth_methods: tuple[str, ...]


def discovery() -> Discovery:
    return discover(settings.ZOLVA_OIDC_ISSUER)


@cache
def discover(issuer: str) -> Discovery:
    what = "discovery document"
    document = _require_json(
        _request(what, "GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration"), what
    )
    if document.get("issuer") != issuer:
        named = document.get("issuer")
        raise ProviderError(f"ZOLVA_OIDC_ISSUER is {issuer}, but the provider calls itself {named!r}")
    if missing := [name for name in _ENDPOINTS if not isinstance(document.get(name), str)]:
        raise ProviderError(f"The provider's {what} lacks {', '.join(missing)}")
    offered = document.get("token_endpoint_auth_methods_supported") or (_POST, _BASIC)
    methods = tuple(method for method in (_POST, _BASIC) if method in offered)
    if not methods:
        raise ProviderError(f"The provider takes a client's secret neither by {_POST} nor by {_BASIC}")
    return Discovery(**{name: document[name] for name in _ENDPOINTS}, auth_methods=methods)


def signing_keys() -> list[dict[str, Any]]:
    """The published keys that fit ZOLVA_OIDC_ALGORITHM. A key need not name its algorithm or use."""
    algorithm = settings.OIDC_RP_SIGN_ALGO

    published = _require_json(_request("key set", "GET", discovery().jwks_uri), "key set").get("keys", [])
    keys = [key for key in published if _fits_algorithm(key, algorithm)]
    if not keys:
        raise ProviderError(f"The provider publishes no key for {algorithm}. Check ZOLVA_OIDC_ALGORITHM")
    return keys


def _fits_algorithm(key: dict[str, Any], algorithm: str) -> bool:
    key_type = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}[algorithm[:2]]
    return bool(
        key.get("kty") == key_type
        and key.get("alg", algorithm) == algorithm
        and key.get("use", "sig") == "sig"
    )


def key_for(token: str) -> Any:
    """The key with which to verify this token's signature."""
    if settings.OIDC_RP_SIGN_ALGO.startswith("HS"):
        return settings.OIDC_RP_CLIENT_SECRET
    wanted = jwt.get_unverified_header(token).get("kid")
    keys = [key for key in signing_keys() if wanted in (None, key.get("kid"))]
    if len(keys) != 1:
        raise ProviderError("The ID token does not name one of the provider's published keys")
    return jwt.PyJWK(keys[0], settings.OIDC_RP_SIGN_ALGO).key


def redeem(grant: Mapping[str, str]) -> dict[str, Any]:
    """Exchange a code for tokens.

    A provider may offer both ways to send the secret and allow this client only one, so each is tried.
    """
    what = "token endpoint"
    for method in discovery().auth_methods:
        response = _request(what, "POST", discovery().token_endpoint, **_token_request_options(grant, method))
        code = _error_code(response)
        if code == "invalid_grant":
            raise CodeRefused(f"The provider's {what} refused the sign-in's code (invalid_grant)")
        if response.status_code != 401 and code not in _CLIENT_AUTH_ERRORS:
            return _require_json(response, what)
    raise ProviderError(
        f"The provider refused the client ({code or 401}). "
        "Check ZOLVA_OIDC_CLIENT_ID and ZOLVA_OIDC_CLIENT_SECRET"
    )


def user_info(access_token: str) -> dict[str, Any] | str:
    """The person's details or, if the provider signs them, the token that holds them."""
    what = "user info endpoint"
    headers = {"Authorization": f"Bearer {access_token}"}
    response = _request(what, "GET", discovery().userinfo_endpoint, headers=headers)
    if response.is_success and response.headers.get("content-type", "").lower().startswith("application/jwt"):
        return response.content.decode()
    return _require_json(response, what)


def _token_request_options(grant: Mapping[str, str], method: str) -> dict[str, Any]:
    client, secret = settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET
    form = dict(grant)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    if method == _POST:
        form |= {"client_id": client, "client_secret": secret}
    else:  # RFC 6749, section 2.3.1: each half is form-encoded first.
        pair = f"{quote_plus(client)}:{quote_plus(secret)}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return {"content": urlencode(form).encode(), "headers": headers}


def _request(what: str, method: str, url: str, **options: Any) -> http.Response:
    try:
        return async_to_sync(http.request)(method, url, timeout=settings.OIDC_TIMEOUT, **options)
    except http.RequestFailed as error:
        raise ProviderError(f"The provider's {what} could not be reached: {error}") from None


def _require_json(response: http.Response, what: str) -> dict[str, Any]:
    if not response.is_success:
        code = _error_code(response)
        raise ProviderError(f"The provider's {what} answered {response.status_code} {code}".rstrip())
    document = _json_object(response)
    if document is None:
        raise ProviderError(f"The provider's {what} did not answer with a JSON object")
    return document


def _json_object(response: http.Response) -> dict[str, Any] | None:
    try:
        document = response.json()
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _error_code(response: http.Response) -> str:
    return plain_code((_json_object(response) or {}).get("error"))


def plain_code(code: object) -> str:
    """The OAuth error code, such as `access_denied`. Any other text is unsafe to log, and gives ""."""
    return code if isinstance(code, str) and re.fullmatch(r"[a-z_]{1,40}", code) else ""
