"""Staff accounts, API keys, and the record of submitted console forms."""

from collections.abc import Iterator
from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from zolva_site.roles import Role
from zolva_site.user_creation import save_new_user


class People(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username or ""))

    def create_superuser(
        self, username: str, email: str | None = None, password: str | None = None, **fields: Any
    ) -> "User":
        """`manage.py createsuperuser` creates an ordinary admin, with an audit row. There is no superuser."""
        from zolva.cli.host import cli_actor  # Imported late, because it loads Typer.

        user = User(username=User.normalize_username(username), role=Role.ADMIN.value)
        save_new_user(user, role=user.role, password=password, actor=cli_actor())
        return user


class User(AbstractUser):
    """Users are deactivated, never deleted or renamed, so a name in the audit log means one person."""

    role = models.CharField(_("role"), max_length=20, choices=Role.choices)
    sso_issuer = models.CharField(max_length=500, default="", db_default="", editable=False)
    sso_subject = models.CharField(max_length=255, null=True, editable=False)
    #: Incrementing it ends all the user's sessions.
    session_epoch = models.PositiveIntegerField(default=0, db_default=0, editable=False)

    objects: ClassVar[People] = People()
    REQUIRED_FIELDS = []

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="user_name_unique_in_any_case"),
            models.UniqueConstraint(fields=["sso_issuer", "sso_subject"], name="one_user_per_sso_identity"),
        ]

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.session_epoch}"

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        return (f"{old}:{self.session_epoch}" for old in super().get_session_auth_fallback_hash())

    @classmethod
    def normalize_username(cls, username: Any) -> Any:
        return super().normalize_username(username).lower()


class ApiKey(models.Model):
    """The key itself is shown once and never stored. Rotation adds a row with the same name."""

    name = models.CharField(max_length=100, db_index=True)
    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=200)
    last_used_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"],
                condition=models.Q(revoked_at=None, expires_at=None),
                name="one_current_key_per_name",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        """`active`, `retiring` (rotated, and still accepted for a while), `expired` or `revoked`."""
        if self.revoked_at:
            return "revoked"
        if self.expires_at:
            return "retiring" if self.expires_at > timezone.now() else "expired"
        return "active"


class Submission(models.Model):
    """A console form that was sent. See `zolva_site.submissions`."""

    id = models.CharField(primary_key=True, max_length=64)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    answered_at = models.DateTimeField(null=True)
    #: Encrypted under a key that is stored nowhere, and emptied after a few minutes.
    answer = models.BinaryField(null=True)
