"""Every change to a failure, over any store. Call these inside the store's lock."""

from agents_app.engine.config import did_you_mean
from agents_app.engine.inputs import check_text, storable
from agents_app.engine.limits import Limits
from agents_app.engine.masking import Redaction
from audit_app.engine.steps import utc_now
from feedback_app.engine.failures import LABELS, AlreadyDecided, Failure, FeedbackError, UnknownFailure
from feedback_app.engine.stores import FailureStore

_LIMITS = Limits()


def add(store: FailureStore, failure: Failure) -> Failure:
    """Store a failure and return it. For a repeated report, only add its note to the first failure."""
    if (earlier := store.with_key(failure.key)) is None:
        store.put(failure)
        return failure
    if failure.note not in earlier.note and len(earlier.note) < _LIMITS.message_chars:
        earlier.note = f"{earlier.note}\n{failure.note}".strip()
        store.put(earlier)
    return earlier


def fetch(store: FailureStore, failure_id: str) -> Failure:
    if (failure := store.get(storable(str(failure_id)))) is None:
        raise UnknownFailure(failure_id)
    return failure


def accepted(
    failure: Failure,
    redaction: Redaction,
    *,
    cohort: str,
    expect: str,
    corrected_reply: str,
    label: str,
    actor: str,
) -> Failure:
    """The failure as it is to be stored once its case exists."""
    return _decided(failure, label, actor).model_copy(
        update={
            "status": "accepted",
            "cohort": cohort,
            "expect": redaction.strip(check_text(expect, _LIMITS, "expect").strip()),
            "corrected_reply": redaction.strip(optional_text(corrected_reply, "corrected_reply")),
        }
    )


def rejected(failure: Failure, *, reason: str, label: str, actor: str) -> Failure:
    changes = {"status": "rejected", "rejection": optional_text(reason, "reason")}
    return _decided(failure, label, actor).model_copy(update=changes)


def reopened(failure: Failure) -> Failure:
    blank = dict.fromkeys(("cohort", "rejection", "decided_by"), "")
    return failure.model_copy(update={**blank, "status": "pending", "decided_at": None})


def checked_label(label: str) -> str:
    name = "_".join(label.lower().replace("-", " ").split())
    if name and name not in LABELS:
        hint = did_you_mean(name, LABELS) or f" They are {', '.join(LABELS)}."
        raise FeedbackError(f"There is no label {label[:40]!r}.{hint}")
    return name


def optional_text(text: str | None, name: str) -> str:
    return check_text(text, _LIMITS, name).strip() if text and text.strip() else ""


def _decided(failure: Failure, label: str, actor: str) -> Failure:
    if failure.status != "pending":
        raise AlreadyDecided(failure)
    changes = {"label": checked_label(label), "decided_by": actor, "decided_at": utc_now()}
    return failure.model_copy(update=changes)
