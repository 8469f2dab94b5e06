"""What other apps tell the audit app about themselves, from `AppConfig.ready()`. It imports none of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from audit_app.chain import server_log
from audit_app.engine.rows import Header, Row
from audit_app.engine.steps import Step

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    Sentence = StrOrPromise | Callable[[Row], str]

step_projections: dict[Callable[[Sequence[Step]], object], frozenset[str] | None] = {}
header_projections: dict[Callable[[Sequence[Header]], object], frozenset[str] | None] = {}
step_sentences: dict[str, "Sentence"] = {}
_personal_data_stores: dict[str, "PersonalDataStore"] = {}


def project(projection: Callable[[Sequence[Step]], object], types: Collection[str] | None = None) -> None:
    """Show `projection` the steps being recorded, in their transaction and before the chain's lock."""
    step_projections[projection] = None if types is None else frozenset(types)


def project_headers(
    projection: Callable[[Sequence[Header]], object], types: Collection[str] | None = None
) -> None:
    """Show `projection` the headers just inserted. It runs under the chain's lock, so it must be quick."""
    header_projections[projection] = None if types is None else frozenset(types)


def sentences(wording: Mapping[str, "Sentence"]) -> None:
    """How the Audit screen tells each step type: a function of the row, or a text with `{names}` in it.

    A name is `actor`, `agent`, or a key of the step's data or labels.
    """
    step_sentences.update(wording)


@dataclass(frozen=True, slots=True)
class DataSubject:
    """Whose data is meant: a customer with all their conversations or, for retention, conversations alone."""

    customer_ref: str | None
    session_ids: tuple[str, ...]
    actor: str
    #: True when the retention period has passed, and nobody asked for erasure.
    retention: bool = False


@dataclass(frozen=True, slots=True)
class PersonalDataStore:
    """One kind of thing that an app keeps about customers."""

    name: str
    label: "StrOrPromise"
    #: Erase it, inside the caller's transaction, and return how many things went.
    erase: Callable[[DataSubject], int]
    #: The session ids that this app knows for a customer.
    sessions: Callable[[str], Iterable[str]] | None = None
    #: JSON data for an evidence pack.
    evidence: Callable[[DataSubject], Any] | None = None
    #: The models, as `app_label.Model`, that `erase` clears of the subject, by cascade too.
    models: tuple[str, ...] = ()
    #: Which of these sessions have unfinished business, such as an open ticket. Retention waits for them.
    in_use: Callable[[Collection[str]], Iterable[str]] | None = None
    #: Keep writers off the subject until the transaction ends. Every lock is taken before any `erase`.
    lock: Callable[[DataSubject], object] | None = None
    #: Copies that have left this app, or that it must keep. Each erasure's receipt repeats these.
    out_of_reach: tuple["StrOrPromise", ...] = ()
    #: What else erasing this subject would affect, as sentences that are shown first. It writes nothing.
    warnings: Callable[[DataSubject], Iterable[str]] | None = None


def register_personal_data(entry: PersonalDataStore) -> None:
    _personal_data_stores[entry.name] = entry


def holdings() -> list[PersonalDataStore]:
    """Latest registered first, so that an app is erased before those that it builds on."""
    return list(reversed(_personal_data_stores.values()))


def subject_for(customer_ref: str, *, actor: str) -> DataSubject:
    """The customer, with every conversation that the log or any app knows to be theirs."""
    found = server_log().sessions_of(customer_ref)
    for entry in holdings():
        found += entry.sessions(customer_ref) if entry.sessions else ()
    return DataSubject(customer_ref, tuple(dict.fromkeys(found)), actor)
