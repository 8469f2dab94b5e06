"""The audit app's extension points.

Other apps call these from `AppConfig.ready()`, so that the audit app never has to import them.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from audit_app.chain import server_log
from audit_app.engine.rows import Header, Row
from audit_app.engine.steps import Step

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    Sentence = StrOrPromise | Callable[[Row], str]

#: A projection keeps an app's own tables up to date with the log, in the transaction that writes the rows.
StepProjection = Callable[[Sequence[Step]], object]
HeaderProjection = Callable[[Sequence[Header]], object]

#: Each projection, with the step types that it wants. None means every type.
step_projections: dict[StepProjection, frozenset[str] | None] = {}
header_projections: dict[HeaderProjection, frozenset[str] | None] = {}
step_sentences: dict[str, "Sentence"] = {}
_personal_data_stores: dict[str, "PersonalDataStore"] = {}


def register_step_projection(projection: StepProjection, types: Collection[str] | None = None) -> None:
    """Call `projection` with each batch of steps being recorded, before the chain's lock is taken.

    If `types` is given, it gets only steps of those types. If it raises, the transaction is rolled back.
    """
    step_projections[projection] = None if types is None else frozenset(types)


def register_header_projection(projection: HeaderProjection, types: Collection[str] | None = None) -> None:
    """Call `projection` with the headers of each batch of rows just inserted.

    It runs under the chain's lock, so it must be quick. `types` is as for a step projection.
    """
    header_projections[projection] = None if types is None else frozenset(types)


def register_step_sentences(wording: Mapping[str, "Sentence"]) -> None:
    """Set how the Audit screen describes each step type: a function of the row, or a text with `{names}`.

    A name is `actor`, `agent`, or a key of the step's data or labels.
    """
    step_sentences.update(wording)


@dataclass(frozen=True, slots=True)
class DataSubject:
    """Whose data is meant: a customer with all their conversations, or only some conversations."""

    customer_ref: str | None
    session_ids: tuple[str, ...]
    actor: str
    #: True if the data is erased because the retention period has passed, and not on request.
    retention: bool = False


@dataclass(frozen=True, slots=True)
class PersonalDataStore:
    """One kind of record that an app keeps about customers, with the functions that find and erase it."""

    #: Its key in erasure receipts and evidence packs.
    name: str
    #: Its name on screens.
    label: "StrOrPromise"
    #: Erases the subject's records inside the caller's transaction, and returns how many there were.
    erase: Callable[[DataSubject], int]
    #: Returns the session ids that this app knows for a customer reference.
    sessions: Callable[[str], Iterable[str]] | None = None
    #: Returns the subject's records as JSON data, for an evidence pack.
    evidence: Callable[[DataSubject], Any] | None = None
    #: The models, as `app_label.Model`, that `erase` deletes from or blanks, directly or by cascade.
    models: tuple[str, ...] = ()
    #: Returns those of the sessions that are still in use, such as by an open ticket. Retention skips them.
    in_use: Callable[[Collection[str]], Iterable[str]] | None = None
    #: Locks the subject's records until the transaction ends. Every store is locked before any is erased.
    lock: Callable[[DataSubject], object] | None = None
    #: Sentences about copies that have left this app, or that it must keep. Every receipt lists them.
    out_of_reach: tuple["StrOrPromise", ...] = ()
    #: Returns sentences about what else erasing the subject would affect. It must write nothing.
    warnings: Callable[[DataSubject], Iterable[str]] | None = None


def register_personal_data(store: PersonalDataStore) -> None:
    """Include `store` in erasure, retention, compaction and evidence packs.

    Order matters: stores are locked in the order of registration, which is that of `INSTALLED_APPS`, and
    erased in the reverse order.
    """
    _personal_data_stores[store.name] = store


def personal_data_stores() -> list[PersonalDataStore]:
    """The registered stores, latest first, so that an app is erased before the apps that it builds on."""
    return list(reversed(_personal_data_stores.values()))


def subject_for(customer_ref: str, *, actor: str) -> DataSubject:
    """The customer, with every conversation that the log or any app knows to be theirs."""
    session_ids = server_log().sessions_of(customer_ref)
    for store in personal_data_stores():
        if store.sessions:
            session_ids += store.sessions(customer_ref)
    return DataSubject(customer_ref, tuple(dict.fromkeys(session_ids)), actor)
