"""Writing to the server's log. Each function takes the chain's lock, so call it last in a transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from audit_app import registry
from audit_app.engine import writing
from audit_app.engine.rows import AuditError, Header, encode_steps
from audit_app.engine.steps import VIEWED_SUFFIX, Label, Step, StepType
from audit_app.stores import OrmAuditStore

Item = TypeVar("Item", Step, Header)


class ErasedMeanwhileError(AuditError, Http404):
    def __init__(self) -> None:
        super().__init__("That has just been erased.")


def record(*steps: Step, about: QuerySet[Any, Any] | None = None) -> list[Header]:
    """Append the steps and run their projections, in the caller's transaction or in a new one.

    If the caller holds no lock on the customer's record, it must pass the query that finds the record as
    `about`. Otherwise a row written during an erasure would put the customer's name back in the log.
    The number of SQL statements does not depend on the number of steps.
    """
    if not steps:
        return []
    if about is None and any(map(_views_customer_record, steps)):
        raise ValueError("A look at a customer's record needs about=, the query that found it")
    pending = encode_steps(steps)
    store = OrmAuditStore()
    with transaction.atomic(savepoint=False):
        _project(registry.step_projections, steps)
        with store.lock():
            # An erasure holds this lock until it commits. So it has either finished, or will find these rows.
            if about is not None and not about.exists():
                raise ErasedMeanwhileError
            headers = writing.append_rows(store, pending)
        _project(registry.header_projections, headers)
    return headers


def record_action(
    type: str,
    *,
    actor: str,
    data: Mapping[str, Any] | None = None,
    labels: Mapping[str, Label] | None = None,
    session_id: str = "",
    customer_ref: str | None = None,
    agent: str = "",
    release: str = "",
    about: QuerySet[Any, Any] | None = None,
) -> Header:
    """Record what a person, a key or the system did. With a session or customer, it is erased with them."""
    if not actor:
        raise ValueError(f"A {type} action needs an actor, such as user:NAME or system")
    step = Step(
        type,
        session_id,
        agent,
        dict(data or {}),
        customer_ref=customer_ref,
        actor=actor,
        release=release,
        labels=labels or {},
    )
    return record(step, about=about)[0]


def erase_rows(
    *,
    customer_ref: str | None = None,
    session_ids: Collection[str] = (),
    seqs: Collection[int] = (),
    actor: str,
    reason: str = "",
) -> writing.Erasure:
    """Erase from the log only. `audit_app.privacy.erasure` also erases what the other apps hold."""
    if not actor:
        raise AuditError("An erasure needs an actor: who asked for it.")
    store = OrmAuditStore()
    step = Step(StepType.ERASURE, "", "", {"reason": reason}, actor=actor)
    with store.lock():
        return writing.erase(store, customer_ref, session_ids, seqs, step)


def _views_customer_record(step: Step) -> bool:
    return step.type.endswith(VIEWED_SUFFIX) and bool(step.session_id or step.customer_ref)


def _project(
    projections: Mapping[Callable[[Sequence[Item]], object], frozenset[str] | None], items: Sequence[Item]
) -> None:
    for projection, types in projections.items():
        wanted = items if types is None else [item for item in items if item.type in types]
        if wanted:
            projection(wanted)
