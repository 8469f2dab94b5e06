"""One function for each control: what evidence there is, or what is missing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import wraps

from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

from audit_app.compliance.facts import Facts
from audit_app.deployment import Deployment
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, StepType
from audit_app.privacy import compaction
from zolva_base import text
from zolva_base.encryption import encryption_enabled

SIX_MONTHS = 184
EVALS_FRESH = timedelta(days=30)


class ControlStatus(StrEnum):
    EVIDENCE = "evidence"
    MISSING = "missing"
    #: Any evidence for the control is outside Zolva.
    ELSEWHERE = "elsewhere"


@dataclass(frozen=True, slots=True)
class ControlResult:
    status: ControlStatus
    detail: str


def _evidence_if(condition: object, detail: str) -> ControlResult:
    return _evidence(detail) if condition else _missing(detail)


def _evidence(detail: str) -> ControlResult:
    return ControlResult(ControlStatus.EVIDENCE, detail)


def _missing(detail: str) -> ControlResult:
    return ControlResult(ControlStatus.MISSING, detail)


def _needs_live_release(
    finding: Callable[[Facts, Deployment], ControlResult],
) -> Callable[[Facts], ControlResult]:
    @wraps(finding)
    def checked(facts: Facts) -> ControlResult:
        if facts.deployment is None:
            return _missing(_("No release is live, or its files cannot be read."))
        return finding(facts, facts.deployment)

    return checked


def _missing_for(what: str, names: Iterable[str]) -> ControlResult | None:
    """A `missing` result that lists `names`, or None if there are none."""
    listed = ", ".join(names)
    return _missing(what % listed) if listed else None


def _all_of(marks: list[bool], wording: str) -> ControlResult:
    if not marks:
        return _missing(_("There are no such replies in this period to show it."))
    return _evidence_if(all(marks), wording % {"some": f"{sum(marks):,}", "all": f"{len(marks):,}"})


def log_intact(facts: Facts) -> ControlResult:
    if not facts.log_intact:
        return _missing(facts.log_detail)
    if not facts.signed_rows:
        return _missing(_("No row is signed yet."))
    detail = _("The log verifies, with %s rows under a signed checkpoint.") % f"{facts.signed_rows:,}"
    if facts.epoch > 1:
        detail += " " + _("Acknowledged breaks on record: %d.") % (facts.epoch - 1)
    if left_out := facts.damage.rows_left_out:
        detail += " " + _("%s damaged or missing row(s) are left out of this report.") % f"{left_out:,}"
    return _evidence(detail)


def replies_traced(facts: Facts) -> ControlResult:
    marks = [bool(reply.release and reply.instructions_hash) for reply in facts.replies]
    return _all_of(marks, _("%(some)s of the latest %(all)s replies name their release and instructions."))


@_needs_live_release
def logs_kept(facts: Facts, live: Deployment) -> ControlResult:
    if live.retention_days is None:
        return _evidence(_("No retention period shortens the log."))
    detail = _("The contents of a conversation are kept for %d days.") % live.retention_days
    return _evidence_if(live.retention_days >= SIX_MONTHS, detail)


@_needs_live_release
def ai_disclosed(facts: Facts, live: Deployment) -> ControlResult:
    silent = (agent.name for agent in live.agents if not agent.discloses_ai)
    if gap := _missing_for(_("No notice that an AI is answering is set for: %s."), silent):
        return gap
    sources = {*AGENT_SOURCES, ResponseSource.NOTICE}
    # The reply to a burst belongs to the turn of its last message.
    to_first_turn = (sent for sent in facts.sent if sent.turn == sent.labels.get("burst", 1))
    first_replies = [sent for sent in to_first_turn if sent.labels.get("source") in sources]
    conversations = {reply.conversation for reply in first_replies}
    told = {reply.conversation for reply in first_replies if reply.labels.get("ai_disclosure")}
    marks = [conversation in told for conversation in conversations]
    return _all_of(marks, _("%(some)s of the latest %(all)s conversations began with the notice."))


def content_marked(facts: Facts) -> ControlResult:
    return ControlResult(
        ControlStatus.ELSEWHERE,
        _("The log says which messages a model wrote, but Zolva puts no mark in the text itself."),
    )


@_needs_live_release
def changes_approved(facts: Facts, live: Deployment) -> ControlResult:
    values = {"number": live.release, "who": text.actor(live.approved_by)}
    if live.approved_by:
        detail = _("%(who)s approved the files of release %(number)d.") % values
        overridden = " " + _("An admin overrode its failed checks.") if live.gate_overridden else ""
        return _evidence(detail + overridden)
    if live.how == "pipeline":
        return ControlResult(
            ControlStatus.ELSEWHERE, _("Release %(number)d came from a pipeline, not a review here.") % values
        )
    return _missing(_("Nobody approved the files of release %(number)d.") % values)


@_needs_live_release
def people_take_over(facts: Facts, live: Deployment) -> ControlResult:
    handed, resolved = facts.count(StepType.HANDOVER), facts.count(StepType.RESUME)
    detail = _("Handed to a person: %(handed)s. Resolved: %(resolved)s. Overdue now: %(late)s.")
    values = {"handed": f"{handed:,}", "resolved": f"{resolved:,}", "late": f"{live.overdue_tickets:,}"}
    return _evidence_if(resolved and not live.overdue_tickets, detail % values)


def actions_approved(facts: Facts) -> ControlResult:
    asked = facts.count(StepType.APPROVAL_REQUEST) + facts.count(StepType.APPROVAL_REOPENED)
    decided = facts.count(StepType.APPROVAL_DECISION, by_staff=True)
    detail = _("Tool calls put to a person: %(asked)s. Decided by one: %(decided)s.")
    return _evidence_if(decided, detail % {"asked": f"{asked:,}", "decided": f"{decided:,}"})


def agents_stoppable(facts: Facts) -> ControlResult:
    if paused := facts.count(StepType.AGENT_PAUSED):
        return _evidence(_("Times that an agent was paused: %d.") % paused)
    return _missing(_("Each agent has a pause switch, but nobody has tried one in this period."))


@_needs_live_release
def replies_checked(facts: Facts, live: Deployment) -> ControlResult:
    unguarded = (agent.name for agent in live.agents if not agent.rules)
    if gap := _missing_for(_("No rule applies to: %s."), unguarded):
        return gap
    marks = []
    for reply in facts.replies:
        hooks = [check.hook for check in reply.checks]
        marks.append(f"guardrails:{reply.agent}" in hooks)
    return _all_of(marks, _("%(some)s of the latest %(all)s replies were put to their agent's policy."))


@_needs_live_release
def contact_limited(facts: Facts, live: Deployment) -> ControlResult:
    limited = {agent.name for agent in live.agents if "block_outside_window" in agent.enforced_rules}
    with_outreach = {
        sent.agent for sent in facts.sent if sent.labels.get("source") == ResponseSource.OUTREACH
    }
    live_names = {agent.name for agent in live.agents}
    unlimited = sorted((with_outreach & live_names) - limited)
    if not (limited or unlimited):
        return _missing(_("No policy limits the hours of contact."))
    if gap := _missing_for(_("These write to customers first, with no limit on hours: %s."), unlimited):
        return gap
    return _evidence(_("A policy limits the hours of contact for: %s.") % ", ".join(sorted(limited)))


@_needs_live_release
def release_tested(facts: Facts, live: Deployment) -> ControlResult:
    untested = (agent.name for agent in live.agents if not agent.has_cohorts)
    if gap := _missing_for(_("No test set covers: %s."), untested):
        return gap
    if (run := live.evals) is None:
        return _missing(_("No full test run is recorded for release %d.") % live.release)
    age = facts.now - run.at
    detail = _("%(passed)d of %(total)d tests passed on the live release, on %(day)s.")
    detail %= {"passed": run.passed, "total": run.total, "day": format_date(run.at, "j F Y")}
    if not run.gate_passed:
        return _missing(f"{detail} {_('The gate failed.')}")
    return _evidence_if(age <= EVALS_FRESH, detail)


def failures_reviewed(facts: Facts) -> ControlResult:
    accepted, rejected = facts.count(StepType.FAILURE_ACCEPTED), facts.count(StepType.FAILURE_REJECTED)
    detail = _("Failures made into tests: %(accepted)s. Reviewed and rejected: %(rejected)s.")
    return _evidence_if(
        accepted + rejected, detail % {"accepted": f"{accepted:,}", "rejected": f"{rejected:,}"}
    )


@_needs_live_release
def retention_applied(facts: Facts, live: Deployment) -> ControlResult:
    if live.retention_days is None:
        return _missing(_("No retention period is set, so conversations are kept for ever."))
    last = compaction.privacy_state().retention_at
    if last is None or facts.now - last > timedelta(days=2):
        return _missing(_("A period is set, but it has not been applied in the last two days."))
    return _evidence(_("Conversations are erased after %d days.") % live.retention_days)


def erasure_complete(facts: Facts) -> ControlResult:
    if compaction.pending():
        return _missing(_("The database's files have not been compacted since the last erasure."))
    if erasures := facts.count(StepType.SUBJECT_ERASED):
        return _evidence(_("Erasures, each followed by compacting the files: %d.") % erasures)
    return _missing(_("No erasure has been carried out in this period."))


def data_encrypted(facts: Facts) -> ControlResult:
    if encryption_enabled():
        return _evidence(_("Transcripts and the contents of rows are encrypted as they are stored."))
    return _missing(_("ZOLVA_DATA_KEY is not set. Encryption of the disk cannot be seen from here."))
