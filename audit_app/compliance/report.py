"""Controls mapped to their evidence. It says what can be shown, and never that anyone is compliant."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit_app.compliance import findings as find
from audit_app.compliance import references as ref
from audit_app.compliance.facts import Facts
from audit_app.compliance.findings import ControlResult, ControlStatus
from audit_app.deployment import governance
from audit_app.engine.findings import Verification
from audit_app.status import chain_status

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

DEFAULT_DAYS = 90
NOTICE = _(
    "This maps controls to the evidence that Zolva holds. It is not legal advice and no finding of "
    "compliance: which rules apply, and whether they are met, is for the bank and its counsel to decide."
)
THEMES = {
    "traceability": _("Traceability"),
    "transparency": _("Transparency"),
    "human_oversight": _("Human oversight"),
    "monitoring": _("Monitoring"),
    "privacy": _("Privacy"),
}
STATUSES: dict[str, "StrOrPromise"] = {
    ControlStatus.EVIDENCE: _("Evidence"),
    ControlStatus.MISSING: _("Missing"),
    ControlStatus.ELSEWHERE: _("Outside Zolva"),
}


@dataclass(frozen=True, slots=True)
class Control:
    #: The function that assesses the control. Its name is the control's public id, so it must not be renamed.
    judge: Callable[[Facts], ControlResult]
    theme: str
    title: "StrOrPromise"
    #: The screen that shows the evidence, or on which the gap can be closed.
    url_name: str
    references: tuple[ref.Reference, ...] = ()

    @property
    def id(self) -> str:
        return self.judge.__name__


_CONTACT = (ref.REG_F_CONTACT, ref.RBI_CALLS, ref.RBI_MESSAGES, ref.CONC_CONTACT)
_OVERSIGHT, _OWN, _GDPR = (ref.AI_OVERSIGHT,), (ref.OWN_GOVERNANCE,), (ref.GDPR_ERASURE,)

# fmt: off
CONTROLS = (
    Control(find.log_intact, "traceability", _("The log is signed and unchanged"), "audit:integrity",
            (ref.AI_LOGS,)),
    Control(find.replies_traced, "traceability", _("Each reply leads to the files behind it"),
            "audit:evidence", (ref.AI_LOGS,)),
    Control(find.logs_kept, "traceability", _("Logs are kept for at least six months"), "audit:privacy",
            (ref.AI_LOG_PERIOD,)),
    Control(find.ai_disclosed, "transparency", _("Customers are told that an AI is answering"), "agents:list",
            (ref.AI_NOTICE,)),
    Control(find.content_marked, "transparency", _("Generated text bears a machine-readable mark"), "",
            (ref.AI_MARKING,)),
    Control(find.changes_approved, "human_oversight", _("A second person approves changes"), "changes:list",
            _OWN),
    Control(find.people_take_over, "human_oversight", _("People take conversations over, in time"),
            "conversations:list", _OVERSIGHT),
    Control(find.actions_approved, "human_oversight", _("People decide on sensitive actions"), "agents:list",
            _OVERSIGHT),
    Control(find.agents_stoppable, "human_oversight", _("An agent can be stopped"), "agents:list",
            _OVERSIGHT),
    Control(find.replies_checked, "monitoring", _("Replies are checked before they leave"),
            "guardrails:policies", _OWN),
    Control(find.contact_limited, "monitoring", _("Contact keeps to set hours"), "guardrails:policies",
            _CONTACT),
    Control(find.release_tested, "monitoring", _("The live release passed its tests in the last 30 days"),
            "evals:runs", _OWN),
    Control(find.failures_reviewed, "monitoring", _("Failures are reviewed"), "feedback:failures", _OWN),
    Control(find.retention_applied, "privacy", _("Conversations are kept for a set period"), "audit:privacy",
            _GDPR),
    Control(find.erasure_complete, "privacy", _("Erasure is carried through"), "audit:privacy", _GDPR),
    Control(find.data_encrypted, "privacy", _("What customers said is encrypted at rest"), "audit:privacy"),
)
# fmt: on


@dataclass(frozen=True, slots=True)
class ComplianceReport:
    at: datetime
    days: int
    release: int | None
    findings: tuple[tuple[Control, ControlResult], ...]
    #: Audit rows that are on record as damaged or missing. No finding uses them.
    rows_left_out: int = 0

    def having(self, status: str) -> list[str]:
        return [control.id for control, finding in self.findings if finding.status == status]

    def as_json(self) -> dict[str, Any]:
        today = self.at.date()
        return {
            "notice": str(NOTICE),
            "at": self.at,
            "days": self.days,
            "release": self.release,
            "rows_left_out": self.rows_left_out,
            "references_as_of": ref.AS_OF,
            "counts": {status: len(self.having(status)) for status in STATUSES},
            "controls": [
                {
                    "id": control.id,
                    "theme": control.theme,
                    "title": str(control.title),
                    "status": finding.status,
                    "detail": finding.detail,
                    "references": [
                        {
                            "name": reference.name,
                            "scope": str(reference.scope),
                            "starts": reference.starts,
                            "status": reference.status(today),
                            "timing": reference.timing(today),
                        }
                        for reference in control.references
                    ],
                }
                for control, finding in self.findings
            ],
        }


def compile_report(
    *, days: int = DEFAULT_DAYS, now: datetime | None = None, verified: Verification | None = None
) -> ComplianceReport:
    """Assess every control. Without `verified`, the log's integrity is what the server last found."""
    now = now or timezone.now()
    chain, live = chain_status(now), governance().deployment()
    if verified is None:
        facts = Facts(now, days, live, chain.intact, chain.detail, chain.signed_rows, chain.epoch)
    else:
        signed = verified.signed_rows or 0
        verdict = verified.summary().partition("\n")[0]
        facts = Facts(now, days, live, bool(verified), verdict, signed, verified.epoch)
    findings = tuple((control, control.judge(facts)) for control in CONTROLS)
    return ComplianceReport(now, days, live.release if live else None, findings, facts.damage.rows_left_out)
