"""Finding the subject of an erasure, a legal hold or an evidence pack: a customer or a conversation."""

from collections.abc import Collection

from audit_app import registry
from audit_app.chain import server_log
from audit_app.engine import writing
from audit_app.engine.rows import AuditError
from audit_app.models import AuditRow
from zolva_base.encryption import clean_text

MAX_LENGTH = 320


class BadSubjectError(AuditError):
    """No customer or conversation could have this name."""


def check_names(customer_ref: str | None, session_id: str | None) -> None:
    name = customer_ref or session_id
    if not name or (customer_ref and session_id):
        raise BadSubjectError("Name either a customer or a conversation.")
    if len(name) > MAX_LENGTH or clean_text(name) != name:
        raise BadSubjectError(
            f"A customer or conversation is named by at most {MAX_LENGTH} characters of text."
        )


def subject_named(customer_ref: str | None, session_id: str | None, *, actor: str) -> registry.DataSubject:
    check_names(customer_ref, session_id)
    if customer_ref:
        return registry.subject_for(customer_ref, actor=actor)
    return registry.DataSubject(None, (str(session_id),), actor)


def owners(session_ids: Collection[str]) -> set[tuple[str, str]]:
    """`(session id, customer)` for each of these conversations that the log ties to a customer."""
    log = server_log()
    rows = AuditRow.objects.filter(conversation__in=writing.ids_of(log.store, "conversation", session_ids))
    pairs = {pair for pair in rows.values_list("conversation", "customer").distinct() if pair[1]}
    names = log.names(id for pair in pairs for id in pair)
    return {
        (names[conversation], names[customer])
        for conversation, customer in pairs
        if conversation in names and customer in names
    }


def customers_of(subject: registry.DataSubject) -> set[str]:
    found = {customer for _session, customer in owners(subject.session_ids)}
    if subject.customer_ref:
        found.add(subject.customer_ref)
    return found


def is_logged(subject: registry.DataSubject) -> bool:
    log = server_log()
    known = subject.customer_ref and log.id_of("customer", subject.customer_ref)
    return bool(known or writing.ids_of(log.store, "conversation", subject.session_ids))
