"""What commands need from their environment: the user's name, the bank's code and the server's database."""

import getpass
import importlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from zolva.cli.dispatch import CommandError

_MIGRATION_LOCK = int.from_bytes(b"zolvamig")
_MIGRATION_WAIT_SECONDS = 600
#: Names the folder, beside a SQLite database, in which a restore builds the new file.
RESTORING_PREFIX = ".restoring-"


def cli_actor() -> str:
    """The actor that the audit log records for a command."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container may run under a user id that has no name
        return f"cli:{os.getuid()}"


def load_app(spec: str, search: str | os.PathLike[str] | None = None) -> Any:
    """Import the object named `module:attr`. The current folder, and then `search`, are importable."""
    module_name, _, attribute = spec.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), *attribute.split("."))):
        raise CommandError(f'--app takes MODULE:ATTR, such as "mybank.app:app", not "{spec}".')
    for folder in (search, Path.cwd()):
        if folder is not None and os.path.abspath(folder) not in sys.path:
            sys.path.insert(0, os.path.abspath(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise CommandError(f"Importing {module_name} failed. {type(error).__name__}: {error}") from error
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        raise CommandError(f'The module {module_name} has no "{attribute}".') from None


def setup_django(migrate: bool = True) -> None:
    """Load the server's settings and bring its database up to date. Safe to call again."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zolva_site.settings")
    import django
    from django.apps import apps
    from django.core.management import call_command

    if not apps.ready:
        django.setup()
    if not migrate:
        return
    if database_exists() and not migrations_pending():
        return
    with migration_lock():
        if migrations_pending():  # whoever held the lock may have run them
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _sqlite_file() -> Path | None:
    from django.db import connection

    name = str(connection.settings_dict["NAME"])
    in_memory = name == ":memory:" or "mode=memory" in name
    return Path(name) if connection.vendor == "sqlite" and not in_memory else None


def database_exists() -> bool:
    """Whether the database exists, found without connecting to it.

    Two first connections to a new SQLite file can collide as they turn on WAL. So a caller that gets False
    must take the migration lock before it connects.
    """
    file = _sqlite_file()
    if file is None:
        return True
    return file.exists() and file.stat().st_size > 0


def migrations_pending() -> bool:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def migration_lock() -> Iterator[None]:
    """Let only one process migrate at a time. On either database, the lock ends if its process dies."""
    import sqlite3

    from django.db import connection

    from zolva_base.locks import LockTimeout, postgres_lock

    if connection.vendor == "postgresql":
        try:
            with postgres_lock(_MIGRATION_LOCK, wait_seconds=_MIGRATION_WAIT_SECONDS):
                yield
        except LockTimeout:
            raise CommandError(
                f"Another process has been migrating the database for {_MIGRATION_WAIT_SECONDS} s. Try again."
            ) from None
    elif file := _sqlite_file():
        # Use SQLite's own locking, on a separate file, because it works wherever the database itself does.
        try:
            lock = sqlite3.connect(f"{file}.migrating", timeout=_MIGRATION_WAIT_SECONDS)
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise CommandError(f"{file} cannot be locked for migrating: {error}.") from error
        with closing(lock):
            # A running restore would hold this lock, so any such folder was left by one that was killed.
            for abandoned in file.parent.glob(f"{RESTORING_PREFIX}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            yield
    else:
        yield
