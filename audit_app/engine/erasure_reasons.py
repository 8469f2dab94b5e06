"""The reason for an erasure is kept permanently, so the erased customer's identifiers are removed from it."""

import re
from collections.abc import Collection

from audit_app.engine.rows import Col, real_names
from audit_app.engine.stores import AuditStore, stream
from audit_app.engine.writing import conversations_of, ids_of


def without_names(
    store: AuditStore, reason: str, customer_ref: str | None, session_ids: Collection[str]
) -> str:
    """Replace the customer's reference and session ids in `reason`, in any letter case.

    Call this before erasing, while the log still knows those names.
    """
    if not reason:
        return reason
    related_ids = set()
    if customer_ref:
        for customer in ids_of(store, "customer", [customer_ref]):
            related_ids.update(conversations_of(store, customer))
    else:
        for conversation in ids_of(store, "conversation", session_ids):
            rows = stream(store, where=("conversation", conversation))
            related_ids.update(row[Col.CUSTOMER] for row in rows)
    related_names = real_names(store.read_names("id", related_ids - {""}))
    names = {customer_ref or "", *session_ids, *related_names.values()}
    # A channel's session id ends with the channel's own id for the customer, such as a phone number.
    names |= {name.partition(":")[2].lstrip("+") for name in names}
    words = "|".join(map(re.escape, sorted(names - {""}, key=len, reverse=True)))
    pattern = rf"(?<![^\W_])(?:{words})(?![^\W_])"  # With no letter or digit on either side.
    return re.sub(pattern, "[erased]", reason, flags=re.IGNORECASE) if words else reason
