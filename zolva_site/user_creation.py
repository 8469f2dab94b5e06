"""Validates and stores a new user.

`accounts.create_user` and the manager's `create_superuser` both call it, so it must not import the models.
"""

import re

from django.contrib.auth.models import AbstractUser
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from audit_app.services import record_action

# ASCII only, so that no two people have names that look alike in the audit log.
_NAME = re.compile(r"[a-z0-9][a-z0-9@.+_'-]{0,149}")


def save_new_user(user: AbstractUser, *, role: str, password: str | None, actor: str) -> None:
    """Save the user and its audit row together. Without a password, password sign-in is impossible."""
    if not _NAME.fullmatch(user.username):
        message = _(
            "A username has up to 150 of A to Z, digits and @ . + - _, and starts with a letter or digit."
        )
        raise ValidationError({"name": message})
    if password is not None:
        require_strong_password(password, user)
    user.set_password(password)
    try:
        with transaction.atomic():
            user.save()
            record_action("user_created", actor=actor, data={"name": user.username}, labels={"role": role})
    except IntegrityError as error:
        raise ValidationError({"name": _("There is already a user called %s.") % user.username}) from error


def require_strong_password(password: str, user: AbstractUser) -> None:
    try:
        validate_password(password, user)  # type: ignore[arg-type]  # The stubs want the concrete model.
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from error
