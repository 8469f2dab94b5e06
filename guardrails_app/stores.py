"""The contact ledger over the server's database."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from django.db import connection, transaction

from agents_app.server import database
from guardrails_app.engine.contacts import Cap, Contact, counting_start, first_exceeded_cap
from guardrails_app.models import ContactRecord

_DETAILS = ("at", "outreach", "session_id", "agent", "channel")


class OrmContactLedger:
    async def claim(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None:
        order = _digest(contact.customer_ref).hex()
        return await database.write(lambda: self.claim_now(contact, caps), order=order)

    async def contacts(self, customer_ref: str, since: datetime) -> list[Contact]:
        return await database.read(lambda: self.contacts_now(customer_ref, since))

    async def release(self, customer_ref: str, contact_id: str) -> None:
        order = _digest(customer_ref).hex()
        await database.write(lambda: self.release_now(customer_ref, contact_id), order=order)

    @transaction.atomic(savepoint=False)
    def claim_now(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None:
        # On SQLite, the transaction already excludes other writers.
        # PostgreSQL needs an advisory lock, because a customer's first contact has no row to lock.
        if connection.vendor == "postgresql":
            lock = int.from_bytes(_digest(contact.customer_ref)[:8], signed=True)
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
        cap = first_exceeded_cap(
            contact, caps, self.contacts_now(contact.customer_ref, counting_start(contact, caps))
        )
        if cap is None:
            ContactRecord.objects.update_or_create(
                customer_ref=contact.customer_ref,
                contact_id=contact.id,
                defaults={name: getattr(contact, name) for name in _DETAILS},
            )
        return cap

    def contacts_now(self, customer_ref: str, since: datetime) -> list[Contact]:
        rows = ContactRecord.objects.filter(customer_ref=customer_ref, at__gt=since).order_by("at")
        return [Contact(customer_ref, *row) for row in rows.values_list("contact_id", *_DETAILS)]

    def release_now(self, customer_ref: str, contact_id: str) -> None:
        ContactRecord.objects.filter(customer_ref=customer_ref, contact_id=contact_id).delete()


def _digest(customer_ref: str) -> bytes:
    return hashlib.sha256(customer_ref.encode()).digest()
