"""Django's `flush`, with the triggers that protect audit rows turned off while it runs.

Checkpoints are kept outside the database, so verification still shows that the rows were lost.
"""

from typing import Any

from django.core.management.commands import flush
from django.db import connections

from audit_app.models import AuditRow
from audit_app.stores import set_guards


class Command(flush.Command):
    def handle(self, **options: Any) -> None:
        database = connections[options["database"]]
        guarded = AuditRow._meta.db_table in database.introspection.table_names()
        if guarded:
            set_guards(database, on=False)
        try:
            super().handle(**options)
        finally:
            if guarded:
                set_guards(database, on=True)
