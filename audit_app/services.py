"""Writing to the server's log. Each of these takes the chain's lock, so call it last in a transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from audit_app import registry
from audit_app.engine import writing
from audit_app.engine.rows import ERASURE, AuditError, Header, drafts_of
from audit_app.engine.steps import Label, Step
from audit_app.stores import OrmAuditStore

Item = TypeVar("Item", Step, Header)


class ErasedMeanwhileError(AuditError, Http404):
    def __init__(self) -> None:
        super().__init__("That has just been erased.")


def record(*steps: Step, about: QuerySet[Any, Any] | None = None) -> list[Header]:
    """Chain the steps and run their projections, in the caller's transaction or in one of its own.

    A caller that holds no lock on a customer's record names it in `about`, or a row that raced an erasure
    would bring their name back. The number of statements does not depend on the number of steps.
    """
    if not steps:
        return []
    if about is None and any(s.type.endswith("_viewed") and (s.session_id or s.customer_ref) for s in steps):
        raise ValueError("A look at a customer's record needs about=, the query that found it")
    drafts = drafts_of(steps)
    store = OrmAuditStore()
    with transaction.atomic(savepoint=False):
        _project(registry.step_projections, steps)
        with store.lock():
            # An erasure holds this lock as it commits. So it has ended, or will find these rows too.
            if about is not None and not about.exists():
                raise ErasedMeanwhileError
            headers = writing.chain(store, drafts)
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
    """The log's part of an erasure. What other apps hold is reached through `registry.holdings()`."""
    if not actor:
        raise AuditError("An erasure needs an actor: who asked for it.")
    store, step = OrmAuditStore(), Step(ERASURE, "", "", {"reason": reason}, actor=actor)
    with store.lock():
        return writing.erase(store, customer_ref, session_ids, seqs, step)


def _project(
    projections: Mapping[Callable[[Sequence[Item]], object], frozenset[str] | None], items: Sequence[Item]
) -> None:
    for projection, types in projections.items():
        if wanted := items if types is None else [item for item in items if item.type in types]:
            projection(wanted)
