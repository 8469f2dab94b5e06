"""One function for each control: what evidence there is, or what is missing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Literal

from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

from audit_app.compliance.facts import Facts
from audit_app.deployment import Deployment
from audit_app.privacy import compaction
from zolva_base import text
from zolva_base.encryption import encrypting

Status = Literal["evidence", "missing", "elsewhere"]

SIX_MONTHS = 184
EVALS_FRESH = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class ControlResult:
    status: Status
    detail: str


def _evidence_if(holds: object, detail: str) -> ControlResult:
    return ControlResult("evidence" if holds else "missing", detail)


def _needs_live_release(
    finding: Callable[[Facts, Deployment], ControlResult],
) -> Callable[[Facts], ControlResult]:
    @wraps(finding)
    def checked(facts: Facts) -> ControlResult:
        if facts.deployment is None:
            return ControlResult("missing", _("No release is live, or its files cannot be read."))
        return finding(facts, facts.deployment)

    return checked


def _missing_for(what: str, names: Iterable[str]) -> ControlResult | None:
    listed = ", ".join(names)
    return ControlResult("missing", what % listed) if listed else None


def _all_of(marks: list[bool], wording: str) -> ControlResult:
    if not marks:
        return ControlResult("missing", _("There are no such replies in this period to show it."))
    return _evidence_if(all(marks), wording % {"some": f"{sum(marks):,}", "all": f"{len(marks):,}"})


def log_intact(facts: Facts) -> ControlResult:
    if not (facts.log_intact and facts.signed_rows):
        return ControlResult(
            "missing", facts.log_detail if not facts.log_intact else _("No row is signed yet.")
        )
    detail = _("The log verifies, with %s rows under a signed checkpoint.") % f"{facts.signed_rows:,}"
    if facts.epoch > 1:
        detail += " " + _("Acknowledged breaks on record: %d.") % (facts.epoch - 1)
    if left_out := facts.damage.rows_left_out:
        detail += " " + _("%s damaged or missing row(s) are left out of this report.") % f"{left_out:,}"
    return ControlResult("evidence", detail)


def replies_traced(facts: Facts) -> ControlResult:
    marks = [bool(reply.release and reply.instructions_hash) for reply in facts.replies]
    return _all_of(marks, _("%(some)s of the latest %(all)s replies name their release and instructions."))


@_needs_live_release
def logs_kept(facts: Facts, live: Deployment) -> ControlResult:
    if live.retention_days is None:
        return ControlResult("evidence", _("No retention period shortens the log."))
    detail = _("The contents of a conversation are kept for %d days.") % live.retention_days
    return _evidence_if(live.retention_days >= SIX_MONTHS, detail)


@_needs_live_release
def ai_disclosed(facts: Facts, live: Deployment) -> ControlResult:
    silent = (agent.name for agent in live.agents if not agent.discloses_ai)
    sources = ("model", "notice")
    firsts = [sent for sent in facts.sent if sent.turn == 1 and sent.labels.get("source") in sources]
    told = {sent.conversation for sent in firsts if sent.labels.get("ai_disclosure")}
    return _missing_for(_("No notice that an AI is answering is set for: %s."), silent) or _all_of(
        [conversation in told for conversation in {sent.conversation for sent in firsts}],
        _("%(some)s of the latest %(all)s conversations began with the notice."),
    )


def content_marked(facts: Facts) -> ControlResult:
    return ControlResult(
        "elsewhere",
        _("The log says which messages a model wrote, but Zolva puts no mark in the text itself."),
    )


@_needs_live_release
def changes_approved(facts: Facts, live: Deployment) -> ControlResult:
    values = {"number": live.release, "who": text.actor(live.approved_by)}
    if live.approved_by:
        detail = _("%(who)s approved the files of release %(number)d.") % values
        overridden = " " + _("An admin overrode its failed checks.") if live.gate_overridden else ""
        return ControlResult("evidence", detail + overridden)
    if live.how == "pipeline":
        return ControlResult(
            "elsewhere", _("Release %(number)d came from a pipeline, not a review here.") % values
        )
    return ControlResult("missing", _("Nobody approved the files of release %(number)d.") % values)


@_needs_live_release
def people_take_over(facts: Facts, live: Deployment) -> ControlResult:
    handed, resolved = facts.count("handover"), facts.count("resume")
    detail = _("Handed to a person: %(handed)s. Resolved: %(resolved)s. Overdue now: %(late)s.")
    values = {"handed": f"{handed:,}", "resolved": f"{resolved:,}", "late": f"{live.overdue_tickets:,}"}
    return _evidence_if(resolved and not live.overdue_tickets, detail % values)


def actions_approved(facts: Facts) -> ControlResult:
    asked, decided = facts.count("approval_request"), facts.count("approval_decision", by_staff=True)
    asked += facts.count("approval_reopened")
    detail = _("Tool calls put to a person: %(asked)s. Decided by one: %(decided)s.")
    return _evidence_if(decided, detail % {"asked": f"{asked:,}", "decided": f"{decided:,}"})


def agents_stoppable(facts: Facts) -> ControlResult:
    if paused := facts.count("agent_paused"):
        return ControlResult("evidence", _("Times that an agent was paused: %d.") % paused)
    return ControlResult(
        "missing", _("Each agent has a pause switch, but nobody has tried one in this period.")
    )


@_needs_live_release
def replies_checked(facts: Facts, live: Deployment) -> ControlResult:
    unguarded = (agent.name for agent in live.agents if not agent.rules)
    return _missing_for(_("No rule applies to: %s."), unguarded) or _all_of(
        [any(check.hook == f"guardrails:{reply.agent}" for check in reply.checks) for reply in facts.replies],
        _("%(some)s of the latest %(all)s replies were put to their agent's policy."),
    )


@_needs_live_release
def contact_limited(facts: Facts, live: Deployment) -> ControlResult:
    timed = {agent.name for agent in live.agents if "block_outside_window" in agent.rules}
    writing = {sent.agent for sent in facts.sent if sent.labels.get("source") == "outreach"}
    unlimited = sorted(writing.intersection(agent.name for agent in live.agents) - timed)
    if not (timed or unlimited):
        return ControlResult("missing", _("No policy limits the hours of contact."))
    return _missing_for(
        _("These write to customers first, with no limit on hours: %s."), unlimited
    ) or ControlResult(
        "evidence", _("A policy limits the hours of contact for: %s.") % ", ".join(sorted(timed))
    )


@_needs_live_release
def release_tested(facts: Facts, live: Deployment) -> ControlResult:
    untested = (agent.name for agent in live.agents if not agent.has_cohorts)
    if gap := _missing_for(_("No cohort tests: %s."), untested):
        return gap
    if (run := live.evals) is None:
        return ControlResult("missing", _("No full run of evals is recorded for release %d.") % live.release)
    age = facts.now - run.at
    detail = _("%(passed)d of %(total)d cases passed on the live release, on %(day)s.")
    detail %= {"passed": run.passed, "total": run.total, "day": format_date(run.at, "j F Y")}
    if not run.gate_passed:
        return ControlResult("missing", f"{detail} {_('The gate failed.')}")
    return _evidence_if(age <= EVALS_FRESH, detail)


def failures_reviewed(facts: Facts) -> ControlResult:
    accepted, rejected = facts.count("failure_accepted"), facts.count("failure_rejected")
    detail = _("Failures made into tests: %(accepted)s. Reviewed and rejected: %(rejected)s.")
    return _evidence_if(
        accepted + rejected, detail % {"accepted": f"{accepted:,}", "rejected": f"{rejected:,}"}
    )


@_needs_live_release
def retention_applied(facts: Facts, live: Deployment) -> ControlResult:
    if live.retention_days is None:
        return ControlResult("missing", _("No retention period is set, so conversations are kept for ever."))
    last = compaction.privacy_state().retention_at
    if last is None or facts.now - last > timedelta(days=2):
        return ControlResult(
            "missing", _("A period is set, but it has not been applied in the last two days.")
        )
    return ControlResult("evidence", _("Conversations are erased after %d days.") % live.retention_days)


def erasure_complete(facts: Facts) -> ControlResult:
    if compaction.pending():
        return ControlResult(
            "missing", _("The database's files have not been compacted since the last erasure.")
        )
    if erasures := facts.count("subject_erased"):
        return ControlResult("evidence", _("Erasures, each followed by compacting the files: %d.") % erasures)
    return ControlResult("missing", _("No erasure has been carried out in this period."))


def data_encrypted(facts: Facts) -> ControlResult:
    if encrypting():
        return ControlResult(
            "evidence", _("Transcripts and the contents of rows are encrypted as they are stored.")
        )
    return ControlResult(
        "missing", _("ZOLVA_DATA_KEY is not set. Encryption of the disk cannot be seen from here.")
    )
