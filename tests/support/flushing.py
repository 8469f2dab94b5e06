"""Makes it quick to empty the database, which Django does after each test that commits."""

import pytest
from django.db import connection


@pytest.fixture(autouse=True, scope="session")
def _flush_without_refilling():
    """Django would recreate its content types and model permissions each time. The product reads neither."""
    from django.contrib.contenttypes.management import create_contenttypes
    from django.db.models.signals import post_migrate

    assert post_migrate.disconnect(create_contenttypes)
    assert post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture(autouse=True, scope="session")
def _flush_by_deleting():
    """On PostgreSQL, Django truncates every table, which replaces the file of each one and of each index.

    Deleting the rows is far quicker, but leaves their bytes in the files.
    """
    if connection.vendor != "postgresql":
        yield
        return

    def sql_flush(self, style, tables, *, reset_sequences=False, allow_cascade=False):
        if reset_sequences or not tables:
            return truncate(self, style, tables, reset_sequences=reset_sequences, allow_cascade=allow_cascade)
        return ["".join(f"DELETE FROM {self.quote_name(table)};" for table in tables)]

    operations = type(connection.ops)
    truncate = operations.sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "sql_flush", sql_flush)
        yield
