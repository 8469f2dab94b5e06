"""The services that change users. Each raises `ValidationError` with a message for whoever asked."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from audit_app.services import record_action
from zolva_site import lockout
from zolva_site.models import User
from zolva_site.roles import Role
from zolva_site.user_creation import require_strong_password, save_new_user


def user_named(name: str) -> User:
    try:
        return User.objects.get_by_natural_key(name)
    except User.DoesNotExist:
        raise ValidationError(_("There is no user called %s.") % name) from None


def summaries() -> list[dict[str, object]]:
    users = list(User.objects.order_by("username"))
    locked = lockout.locked_names([user.username for user in users])
    return [
        {
            "name": user.username,
            "role": user.role,
            "status": _status(user, locked),
            "sign_in": "sso" if user.sso_subject else "password",
            "last_sign_in": user.last_login,
        }
        for user in users
    ]


def _status(user: User, locked_names: set[str]) -> str:
    if not user.is_active:
        return "deactivated"
    return "locked" if user.username in locked_names else "active"


def create_user(
    *,
    name: str,
    role: str,
    password: str | None,
    actor: str,
    sso_issuer: str = "",
    sso_subject: str | None = None,
) -> User:
    user = User(
        username=User.normalize_username(name),
        role=_validated_role(role),
        sso_issuer=sso_issuer,
        sso_subject=sso_subject,
    )
    save_new_user(user, role=user.role, password=password, actor=actor)
    return user


@transaction.atomic
def set_role(*, user: User, role: str, actor: str) -> None:
    _require_another_admin(user, remains_admin=role == Role.ADMIN)
    if user.sso_subject:
        raise ValidationError(_("This role follows the person's groups in your directory. Change it there."))
    _change_role(user, _validated_role(role), actor)


@transaction.atomic
def sync_role_from_directory(*, user: User, role: str, actor: str) -> None:
    """Apply the role that a single sign-on user's groups give them, even if that demotes the last admin."""
    _change_role(user, _validated_role(role), actor)


@transaction.atomic
def sign_out_for_missing_group(*, user: User, actor: str) -> None:
    """End the sessions of a user whose groups give no role. The account stays active, as that may change."""
    _end_sessions(user)
    _record("user_without_group", user, actor)


@transaction.atomic
def set_active(*, user: User, active: bool, actor: str) -> None:
    _require_another_admin(user, remains_admin=active)
    if user.is_active != active:
        user.is_active = active
        user.save(update_fields=["is_active"])
        _end_sessions(user)
        _record("user_reactivated" if active else "user_deactivated", user, actor)


def set_password(*, user: User, password: str, actor: str) -> None:
    """Set a password, which ends the user's sessions and lifts a lockout."""
    if user.sso_subject:
        raise ValidationError(_("%s uses single sign-on, and has no password here.") % user.username)
    require_strong_password(password, user)
    user.set_password(password)  # Hashing is slow on purpose, so it is done before taking the write lock.
    with transaction.atomic():
        user.save(update_fields=["password"])
        lockout.clear_attempts(user.username)
        _record("password_changed", user, actor)


@transaction.atomic
def unlock(*, user: User, actor: str) -> None:
    lockout.clear_attempts(user.username)
    _record("user_unlocked", user, actor)


def _end_sessions(user: User) -> None:
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db(fields=["session_epoch"])


def _change_role(user: User, role: str, actor: str) -> None:
    previous = user.role
    user.role = role
    if previous != role:
        user.save(update_fields=["role"])
        _record("user_role_changed", user, actor, role=role, previous=previous)


def _require_another_admin(user: User, *, remains_admin: bool) -> None:
    # The rows stay locked until commit, so two admins cannot each remove the other.
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True).order_by("pk")
    is_only_admin = [admin.pk for admin in admins] == [user.pk]
    if is_only_admin and not remains_admin:
        raise ValidationError(_("%s is the only admin. Make someone else an admin first.") % user.username)
    user.refresh_from_db()


def _validated_role(role: str) -> str:
    if role not in Role.values:
        raise ValidationError({"role": _("The role must be one of: %s.") % ", ".join(Role.values)})
    return str(role)


def _record(action: str, user: User, actor: str, **labels: str) -> None:
    record_action(action, actor=actor, data={"name": user.username}, labels=dict(labels))
