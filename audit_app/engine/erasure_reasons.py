"""An erasure's reason is kept for good, so the names of whom it erases are taken out of it."""

import re
from collections.abc import Collection

from audit_app.engine.rows import real_names
from audit_app.engine.stores import AuditStore, stream
from audit_app.engine.writing import conversations_of, ids_of


def without_names(
    store: AuditStore, reason: str, customer_ref: str | None, session_ids: Collection[str]
) -> str:
    """`reason` less the customer's reference and session ids, in any letter case. Call it before erasing."""
    if not reason:
        return reason
    ids = set()
    for customer in ids_of(store, "customer", [customer_ref] if customer_ref else []):
        ids.update(conversations_of(store, customer))
    for conversation in [] if customer_ref else ids_of(store, "conversation", session_ids):
        ids.update(row[4] for row in stream(store, where=("conversation", conversation)))
    names = {customer_ref or "", *session_ids, *real_names(store.read_names("id", ids - {""})).values()}
    # A channel's session id ends in its own id for the customer, such as a phone number.
    names |= {name.partition(":")[2].lstrip("+") for name in names}
    words = "|".join(map(re.escape, sorted(names - {""}, key=len, reverse=True)))
    pattern = rf"(?<![^\W_])(?:{words})(?![^\W_])"  # With no letter or digit on either side.
    return re.sub(pattern, "[erased]", reason, flags=re.IGNORECASE) if words else reason
