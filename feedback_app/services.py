"""Triage on the server. An accepted failure becomes a draft change; nothing here goes live."""

from collections.abc import Collection, Sequence
from textwrap import shorten

from django.contrib.humanize.templatetags.humanize import ordinal
from django.db import transaction
from django.utils.translation import gettext as _

from agents_app.engine.config import AgentConfig, Problems, Workspace, load_workspace_config
from agents_app.engine.masking import Redaction
from agents_app.releases import drafts
from agents_app.releases.models import Draft, Release
from agents_app.releases.selectors import live_files, workspace_of
from agents_app.server import database
from audit_app.engine.steps import Label, Step, StepType
from audit_app.privacy.holds import privacy_transaction
from audit_app.services import record, record_action
from evals_app.engine.suite import cohort_files
from feedback_app.engine import cases, dataset, triage
from feedback_app.engine.failures import Failure, FeedbackError
from feedback_app.engine.titles import change_title
from feedback_app.models import FailureRecord
from feedback_app.stores import OrmFailureStore

#: The most rejections in one transaction, which locks the audit chain while it lasts.
MAX_BULK = 500
#: The characters of a change's title that are kept free for " (2nd change of this kind)".
_ROOM_FOR_NUMBER = 40

_store = OrmFailureStore()


@privacy_transaction()
@database.atomic()
def accept_failure(
    *,
    failure_id: str,
    expect: str,
    actor: str,
    cohort: str = "",
    label: str = "",
    corrected_reply: str = "",
    turns: Sequence[str] | None = None,
    customer_ref: str | None = None,
    draft: Draft | None = None,
) -> Draft:
    """Add the failure's case to a new change, or to the open `draft`, and return that change."""
    failure = triage.fetch(_store, failure_id)
    live_workspace = live_files()[1]
    if draft is None:
        workspace = live_workspace
    else:
        draft = drafts.locked(draft)
        workspace = drafts.workspace(draft)
    redaction = cases.redaction_of(live_workspace)
    cohort = cohort or cases.default_cohort(workspace, failure)
    failure = triage.accepted(
        failure,
        redaction,
        cohort=cohort,
        expect=expect,
        corrected_reply=corrected_reply,
        label=label,
        actor=actor,
    )
    if customer_ref is None:
        customer_ref = cases.default_customer(workspace, failure, redaction)
    case = cases.case_for(failure, redaction, turns=turns, customer_ref=customer_ref)
    changes = {cohort: cases.with_case(workspace, cohort, failure, case)}
    _check_gate_runs_cohort(workspace.changed(changes), cohort)
    agent = _agent_at_failure(failure)
    _store.put(failure.model_copy(update={"instructions": agent.instructions if agent else ""}))
    if draft is not None:
        draft = drafts.save_files(draft=draft, changes=changes, actor=actor)
    else:
        title = _numbered(change_title(failure, agent.tool_names if agent else ()))
        draft = drafts.create_draft(title=title, changes=changes, actor=actor)
    FailureRecord.objects.filter(pk=failure.id).update(draft=draft, fixed_in=None)
    facts = {"expect": failure.expect, "corrected_reply": failure.corrected_reply, "cohort": cohort}
    database.audit([step_about(failure, StepType.FAILURE_ACCEPTED, actor, facts, draft=draft.pk)])
    return draft


@transaction.atomic
def reject_failure(*, failure_id: str, actor: str, reason: str = "", label: str = "") -> None:
    failure = triage.rejected(triage.fetch(_store, failure_id), reason=reason, label=label, actor=actor)
    _store.put(failure)
    record(step_about(failure, StepType.FAILURE_REJECTED, actor, {"reason": failure.rejection}))


@transaction.atomic
def reject_failures(*, failure_ids: Collection[str], actor: str, reason: str = "") -> int:
    """Reject those that are still pending, and count them."""
    if len(failure_ids) > MAX_BULK:
        raise FeedbackError(_("At most %d failures can be rejected at once.") % MAX_BULK)
    steps = []
    pending = FailureRecord.objects.filter(pk__in=list(failure_ids), status="pending")
    for stored in pending.select_for_update().order_by("pk"):
        failure = triage.rejected(stored.failure, reason=reason, label="", actor=actor)
        _store.put(failure)
        steps.append(
            step_about(failure, StepType.FAILURE_REJECTED, actor, {"reason": failure.rejection}, bulk=True)
        )
    record(*steps)
    return len(steps)


@database.atomic()
def reopen_failure(*, failure_id: str, actor: str) -> None:
    """Put back a rejected failure, or an accepted one whose case is not live or in an open change."""
    failure = triage.fetch(_store, failure_id)
    stored = FailureRecord.objects.get(pk=failure.id)
    if failure.status != "rejected" and not stored.case_is_missing:
        raise FeedbackError(_("This failure is in the queue already, or its test is live or in a change."))
    if not failure.session_id:
        raise FeedbackError(_("Its conversation is no longer kept, so it cannot be triaged again."))
    _store.put(triage.reopened(failure))
    FailureRecord.objects.filter(pk=failure.id).update(draft=None, fixed_in=None)
    database.audit([step_about(failure, StepType.FAILURE_REOPENED, actor, {})])


def export_dataset(*, format: str, redaction: Redaction | None, actor: str) -> list[str]:
    """The lines of a data set. The export is audited before they are returned."""
    lines = list(dataset.lines(_store, format, redaction))
    labels: dict[str, Label] = {"format": format, "examples": len(lines), "redacted": redaction is not None}
    record_action("dataset_exported", actor=actor, labels=labels)
    return lines


def record_viewing(*, failure: Failure, actor: str) -> None:
    stored = FailureRecord.objects.filter(pk=failure.id, session_id=failure.session_id)
    record(step_about(failure, StepType.FAILURE_VIEWED, actor, {}), about=stored)


def step_about(failure: Failure, type: str, actor: str, facts: dict[str, str], **labels: Label) -> Step:
    """An audit step about the failure. It names the conversation, so erasing that erases the step."""
    labels |= {"failure": failure.id, "turn": failure.turn}
    if failure.label and failure.status != "pending":
        labels["label"] = failure.label
    return Step(
        type,
        failure.session_id,
        failure.agent,
        facts,
        customer_ref=failure.customer_ref,
        turn=failure.turn or None,
        actor=actor,
        labels=labels,
    )


def _check_gate_runs_cohort(workspace: Workspace, cohort: str) -> None:
    config = load_workspace_config(workspace, Problems())
    if cohort not in cohort_files(workspace, config.agents.values()):
        raise FeedbackError(_("The gate would never run %s. Choose a file under evals/.") % cohort)
    document = workspace.document(cohort, Problems())
    if document and (agent := document.data["agent"]) not in config.agent_names:
        raise FeedbackError(_("There is no longer an agent named %s to run the test on.") % agent)


def _agent_at_failure(failure: Failure) -> AgentConfig | None:
    """The agent as it was in the release that failed."""
    if (release := Release.objects.filter(pk=failure.release).first()) is None:
        return None
    return load_workspace_config(workspace_of(release), Problems()).agents.get(failure.agent)


def _numbered(title: str) -> str:
    """Number a title that other changes have, so that they can be told apart in a list."""
    title = shorten(title, drafts.MAX_TITLE - _ROOM_FOR_NUMBER, placeholder="…")
    taken = set(Draft.objects.filter(title__startswith=title).values_list("title", flat=True))
    candidate, number = title, 1
    while candidate in taken:
        number += 1
        candidate = _("%(title)s (%(nth)s change of this kind)") % {"title": title, "nth": ordinal(number)}
    return candidate
