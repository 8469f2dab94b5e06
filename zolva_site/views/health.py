"""The checks and responses of /healthz and /readyz. A response names the failed check; the log says why.

A running server answers both through `zolva_site.probes`, which runs the checks on a thread with a deadline.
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
_migrated_databases: set[str] = set()


class FailedCheck(NamedTuple):
    check: str
    #: Goes to the log only, never into the response.
    cause: str


_last_logged: FailedCheck | None = None


class ReadinessChecks:
    """The built-in checks, then those that apps declare as `readiness = {name: dotted path}` on an AppConfig.

    A check is a function with no arguments. It fails by raising an exception.
    """

    def __init__(self) -> None:
        #: The name of the check in progress, which is reported if the checks time out.
        self.running = "database"
        self._checks: dict[str, Callable[[], object]] = {
            "database": _check_database,
            "migrations": _check_migrations,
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
                # SQLite cannot even be opened on a full disk, so any check may be the one that meets it.
                failed = "storage" if storage.record_fault(error) else name
                return FailedCheck(failed, f"raised {type(error).__name__}")
        return None


@public
def alive(request: HttpRequest) -> JsonResponse:
    return answer(None)


@public
def ready(request: HttpRequest) -> JsonResponse:
    failure = ReadinessChecks().first_failure()
    log_change(failure)
    return answer(failure)


def answer(failure: FailedCheck | None) -> JsonResponse:
    if failure is None:
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "unavailable", "failing": failure.check}, status=503)


def log_change(failure: FailedCheck | None) -> None:
    """Log the result only if it differs from the last one, because probes come every few seconds."""
    global _last_logged
    if failure == _last_logged:
        return
    _last_logged = failure
    if failure:
        logger.warning("Not ready: %s %s", failure.check, failure.cause)
    else:
        logger.warning("Ready again")


def _check_database() -> None:
    database.require_progress()
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _check_migrations() -> None:
    # Reading every migration is slow, and applied migrations stay applied, so a pass is remembered.
    if connection.alias in _migrated_databases:
        return
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise RuntimeError("There are migrations to apply")
    _migrated_databases.add(connection.alias)
