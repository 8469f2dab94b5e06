"""Reads and clears the failed sign-ins that django-axes counts for each username."""

from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

from zolva_site.models import User


def attempted_name(request: HttpRequest, credentials: dict[str, Any] | None = None) -> str:
    """The normalised username, so that every spelling of a name counts against the same account."""
    return str(User.normalize_username((credentials or {}).get("username") or ""))


def locked_names(names: list[str]) -> set[str]:
    recent = AccessAttempt.objects.filter(
        username__in=names, attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    totals = recent.values("username").annotate(failures=Sum("failures_since_start"))
    return {row["username"] for row in totals if row["failures"] >= settings.AXES_FAILURE_LIMIT}


def clear_attempts(name: str) -> None:
    AccessAttempt.objects.filter(username=name).delete()
