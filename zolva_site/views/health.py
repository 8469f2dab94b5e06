"""What a load balancer's probes check and say. They name what is not ready, and the log says why.

A server answers them through `zolva_site.probes`, which gives them a thread and a deadline.
"""

import logging
from collections.abc import Callable
from typing import NamedTuple

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, JsonResponse
from django.utils.module_loading import import_string

from agents_app.server import database
from zolva_base import storage
from zolva_base.access import public

logger = logging.getLogger(__name__)
_migrated: set[str] = set()


class FailedCheck(NamedTuple):
    check: str
    #: For the log.
    how: str


_logged: FailedCheck | None = None


class Checks:
    """Apps add checks as `readiness = {name: dotted path}` on their AppConfig. A check fails by raising."""

    def __init__(self) -> None:
        self.running = "database"
        self._checks: dict[str, Callable[[], object]] = {
            "database": _database,
            "migrations": _migrations,
            "storage": storage.require_writable,
        }
        for config in apps.get_app_configs():
            for name, path in getattr(config, "readiness", {}).items():
                self._checks[name] = import_string(path)

    def first_failure(self) -> FailedCheck | None:
        for name, check in self._checks.items():
            self.running = name
            try:
                check()
            except Exception as error:
                # With a full disk, SQLite cannot even be opened.
                return FailedCheck(
                    "storage" if storage.note(error) else name, f"raised {type(error).__name__}"
                )
        return None


@public
def alive(request: HttpRequest) -> JsonResponse:
    return answer(None)


@public
def ready(request: HttpRequest) -> JsonResponse:
    failure = Checks().first_failure()
    log_change(failure)
    return answer(failure)


def answer(failure: FailedCheck | None) -> JsonResponse:
    if failure is None:
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "unavailable", "failing": failure.check}, status=503)


def log_change(failure: FailedCheck | None) -> None:
    """Probes come every few seconds, so only a change is logged."""
    global _logged
    if failure == _logged:
        return
    _logged = failure
    if failure:
        logger.warning("Not ready: %s %s", failure.check, failure.how)
    else:
        logger.warning("Ready again")


def _database() -> None:
    database.require_progress()
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _migrations() -> None:
    if connection.alias not in _migrated:  # reading every migration is slow, and once applied they stay so
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise RuntimeError("There are migrations to apply")
        _migrated.add(connection.alias)
