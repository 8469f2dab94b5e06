"""The one check of an API key, for turn routes, DRF routes and /metrics."""

from collections.abc import Mapping
from typing import NamedTuple

from django.conf import settings
from django.utils.module_loading import import_string

from zolva_base.ratelimit import key_limiter


class KeyInfo(NamedTuple):
    id: int
    name: str
    scopes: frozenset[str]


class KeyRefused(Exception):
    def __init__(
        self, status: int, detail: str, code: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.code, self.headers = status, detail, code, headers or {}


def token_of(authorization: str) -> str:
    """The token in an `Authorization` header."""
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise _unauthorized("Send an API key as `Authorization: Bearer KEY`.")
    return token.strip()


def authenticate(token: str) -> KeyInfo:
    """Ask the database whose token this is. The site keeps the keys, so settings name its module."""
    key: KeyInfo | None = import_string(f"{settings.ZOLVA_KEYS}.find_key")(token)
    if key is None:
        raise _unauthorized("The API key is unknown, expired or revoked.")
    return key


def admit(key: KeyInfo, scope: str | None) -> None:
    """Count a request against the key's rate, and check its scope. No key has the scope `None`."""
    limiter = key_limiter()
    if wait := limiter.wait(key.id):
        detail = f"A key may make {limiter.rate:g} requests a second (ZOLVA_KEY_RATE)."
        raise KeyRefused(429, detail, headers={"Retry-After": str(wait)})
    if scope not in key.scopes:
        raise KeyRefused(403, f"This route needs a key with the `{scope}` scope.", "missing_scope")


def is_live(key_id: int) -> bool:
    """Whether a key still works. Check it before honouring a credential that the key issued."""
    return bool(import_string(f"{settings.ZOLVA_KEYS}.live_keys")().filter(pk=key_id).exists())


def _unauthorized(detail: str) -> KeyRefused:
    return KeyRefused(401, detail, headers={"WWW-Authenticate": "Bearer"})
