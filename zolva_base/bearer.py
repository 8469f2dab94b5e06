"""Checks API keys, in the same way for turn routes, DRF routes and /metrics."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from django.core.exceptions import ImproperlyConfigured

from zolva_base.ratelimit import key_limiter


class KeyInfo(NamedTuple):
    id: int
    name: str
    scopes: frozenset[str]


class KeyStore(Protocol):
    """Where API keys are looked up. `zolva_site.keys` is the implementation."""

    def find_key(self, token: str) -> KeyInfo | None:
        """The key with this token, or None if it is unknown, expired or revoked."""

    def is_live(self, key_id: int) -> bool:
        """Whether the key exists, and has neither expired nor been revoked."""


_key_store: KeyStore | None = None


def set_key_store(store: KeyStore) -> None:
    """The site calls this at start-up. It owns the keys' model, and this package may not import it."""
    global _key_store
    _key_store = store


def _store() -> KeyStore:
    if _key_store is None:
        raise ImproperlyConfigured("API keys cannot be checked, because zolva_site is not an installed app.")
    return _key_store


class KeyRefused(Exception):
    def __init__(
        self, status: int, detail: str, code: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.code = code
        self.headers = headers or {}


def token_of(authorization: str) -> str:
    """The token in an `Authorization` header."""
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise _unauthorized("Send an API key as `Authorization: Bearer KEY`.")
    return token.strip()


def authenticate(token: str) -> KeyInfo:
    """The key that this token belongs to. Raises `KeyRefused` if there is none that works."""
    key = _store().find_key(token)
    if key is None:
        raise _unauthorized("The API key is unknown, expired or revoked.")
    return key


def authorise(key: KeyInfo, scope: str | None) -> None:
    """Raise `KeyRefused` if the key is over its rate limit or lacks `scope`. None refuses every key."""
    limiter = key_limiter()
    if wait := limiter.wait(key.id):
        detail = f"A key may make {limiter.rate:g} requests a second (ZOLVA_KEY_RATE)."
        raise KeyRefused(429, detail, headers={"Retry-After": str(wait)})
    if scope not in key.scopes:
        raise KeyRefused(403, f"This route needs a key with the `{scope}` scope.", "missing_scope")


def is_live(key_id: int) -> bool:
    """Whether a key still works. Check it before honouring a credential that the key issued."""
    return _store().is_live(key_id)


def _unauthorized(detail: str) -> KeyRefused:
    return KeyRefused(401, detail, headers={"WWW-Authenticate": "Bearer"})
