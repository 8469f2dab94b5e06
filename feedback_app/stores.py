"""The failure store over the ORM."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager

from django.db import connection, transaction
from django.db.models import Q

from feedback_app.engine.failures import Failure, Status
from feedback_app.engine.stores import PAGE
from feedback_app.models import FailureRecord

_COLUMNS = {"session_id", "customer_ref", "turn", "agent", "kind", "cause", "status", "label", "created_at"}
_EXCERPT_CHARS = 200


class OrmFailureStore:
    """In a transaction, each row is locked as it is read.

    Two inserts of one failure cannot collide, because its conversation is locked while it is added.
    """

    def lock(self) -> AbstractContextManager[None]:
        return transaction.atomic()

    def put(self, failure: Failure) -> None:
        values = failure.model_dump(include=_COLUMNS)
        values["excerpt"] = "".join(failure.customer_turns[-1:])[:_EXCERPT_CHARS]
        values["body"] = failure.model_dump_json()
        values["key"] = failure.key
        if not FailureRecord.objects.filter(pk=failure.id).update(**values):
            FailureRecord.objects.create(pk=failure.id, **values)

    def get(self, failure_id: str) -> Failure | None:
        return self._one(pk=failure_id)

    def with_key(self, key: str) -> Failure | None:
        return self._one(key=key)

    def scan(self, status: Status | None = None) -> Iterator[Failure]:
        """Reads a page at a time, since `iterator()` fetches every row if server-side cursors are off."""
        found = FailureRecord.objects.filter(**{"status": status} if status else {})
        rows = found.order_by("created_at", "pk").values_list("created_at", "pk", "body")
        left = rows
        while page := list(left[:PAGE]):
            yield from (Failure.model_validate_json(body) for _, _, body in page)
            created_at, pk, _ = page[-1]
            left = rows.filter(Q(created_at__gt=created_at) | Q(pk__gt=pk), created_at__gte=created_at)

    def delete(self, failure_ids: Collection[str]) -> None:
        FailureRecord.objects.filter(pk__in=list(failure_ids)).delete()

    def _one(self, **where: str) -> Failure | None:
        found = FailureRecord.objects.filter(**where)
        record = (found.select_for_update() if connection.in_atomic_block else found).first()
        return record.failure if record else None
