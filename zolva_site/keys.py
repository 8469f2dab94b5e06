"""API keys. A token has 256 random bits, so storing its SHA-256 is as safe as storing a slow hash."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import IntegrityError, OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit_app.services import record_action
from zolva_base.bearer import KeyInfo
from zolva_base.permissions import Scope
from zolva_site.models import ApiKey

_TOKEN = re.compile(r"zk_[0-9a-f]{8}_[0-9a-f]{64}")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ._-]{0,99}")
_LAST_USED_PRECISION = timedelta(minutes=5)


class IssuedKey(NamedTuple):
    key: ApiKey
    token: str


def live_keys() -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()), revoked_at=None)


def is_live(key_id: int) -> bool:
    return live_keys().filter(pk=key_id).exists()


def keys_named(name_or_prefix: str) -> list[ApiKey]:
    """The keys that work and have this name or prefix, newest first."""
    found = list(live_keys().filter(Q(name=name_or_prefix) | Q(prefix=name_or_prefix)).order_by("-pk"))
    if not found:
        raise ValidationError(_("No working key has that name or prefix."))
    return found


def summaries() -> list[dict[str, object]]:
    return [
        {
            "name": key.name,
            "prefix": key.prefix,
            "scopes": key.scopes,
            "status": key.status,
            "created": key.created_at,
            "last_used": key.last_used_at,
            "expires": key.expires_at,
        }
        for key in ApiKey.objects.order_by("name", "pk")
    ]


def find_key(token: str) -> KeyInfo | None:
    """The working key with this token, or None. It updates `last_used_at` at most once in five minutes."""
    if not _TOKEN.fullmatch(token):
        return None
    key = live_keys().filter(digest=_digest(token)).first()
    if key is None:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _LAST_USED_PRECISION:
        with suppress(OperationalError):  # a busy database is no reason to refuse a good key
            ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return KeyInfo(key.pk, key.name, frozenset(key.scopes))


@transaction.atomic
def create_key(*, name: str, scopes: Iterable[str], actor: str) -> IssuedKey:
    issued = issue(name, scopes, actor)
    _record("api_key_created", issued.key, actor)
    return issued


@transaction.atomic
def rotate_key(*, key: ApiKey, grace: timedelta, actor: str) -> IssuedKey:
    """A new token with the same name and scopes. The old one works for `grace` more."""
    current = ApiKey.objects.filter(pk=key.pk, revoked_at=None, expires_at=None)
    if not current.update(expires_at=timezone.now() + grace):
        raise ValidationError(_("This key has already been rotated or revoked."))
    issued = issue(key.name, key.scopes, actor)
    _record("api_key_rotated", issued.key, actor, replaces=key.prefix, grace_seconds=grace.total_seconds())
    return issued


@transaction.atomic
def revoke_key(*, key: ApiKey, actor: str) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        _record("api_key_revoked", key, actor)


def issue(name: str, scopes: Iterable[str], actor: str) -> IssuedKey:
    """Store a new key without an audit row. `create_key` and `rotate_key` write that row."""
    wanted = set(scopes)
    if not _NAME.fullmatch(name):
        message = _(
            "A name has up to 100 of A to Z, digits, spaces and . - _, and starts with a letter or digit."
        )
        raise ValidationError({"name": message})
    if not wanted or not wanted <= set(Scope):
        raise ValidationError(
            {"scopes": _("A key needs one or more of these scopes: %s.") % ", ".join(Scope)}
        )
    prefix = f"zk_{secrets.token_hex(4)}"
    token = f"{prefix}_{secrets.token_hex(32)}"
    ordered = [scope.value for scope in Scope if scope in wanted]
    try:
        with transaction.atomic():
            key = ApiKey.objects.create(
                name=name, prefix=prefix, digest=_digest(token), scopes=ordered, created_by=actor
            )
    except IntegrityError as error:
        message = _("A key called %s is in use. Rotate it, or choose another name.") % name
        raise ValidationError({"name": message}) from error
    return IssuedKey(key, token)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _record(action: str, key: ApiKey, actor: str, **more: object) -> None:
    data = {"name": key.name, "prefix": key.prefix, **more}
    record_action(action, actor=actor, data=data, labels={"scopes": " ".join(key.scopes)})
