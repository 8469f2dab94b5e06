"""Answers the audit app's questions about releases, policies, evals and the desk, which it may not import."""

from collections.abc import Collection, Iterator

from agents_app.desk.selectors import queue_ages
from agents_app.engine.config import Problems
from agents_app.engine.config.loader import WorkspaceConfig, load_workspace_config
from agents_app.releases import evidence
from agents_app.releases.models import Publication
from agents_app.releases.selectors import live_publication, workspace_of
from audit_app.deployment import AgentFacts, Deployment, EvalFacts
from audit_app.engine.evidence.contents import ReleaseEvidence
from audit_app.engine.rows import parse_header
from audit_app.engine.verifier import acknowledged_damage
from audit_app.models import AuditRow
from audit_app.stores import OrmAuditStore
from evals_app.engine.suite import load_suite
from evals_app.models import Run
from guardrails_app.engine.rule import SECTIONS

#: The rows that say who approved a set of files, and who made it live.
_VOUCHING = ("draft_approved", "draft_overridden", "release_published")

_described: dict[str, tuple[tuple[AgentFacts, ...], int | None]] = {}


def retention_days() -> int | None:
    live = live_publication()
    return _describe(live)[1] if live else None


def deployment() -> Deployment | None:
    if (live := live_publication()) is None:
        return None
    agents, days = _describe(live)
    if not agents:
        return None
    same_files = (
        Publication.objects.filter(release=live.release_id, how=Publication.How.REVIEW)
        .order_by("-number")
        .first()
    )
    review = same_files.evidence if same_files else {}
    finished = Run.objects.filter(workspace_hash=live.release_id, whole=True, status=Run.Status.FINISHED)
    run = finished.order_by("-id").values_list("finished_at", "gate_passed", "passed", "total").first()
    return Deployment(
        release=live.number,
        approved_by=review.get("approver") or "",
        how=(live.restores or live).how,
        gate_overridden=bool(review.get("override")),
        agents=agents,
        retention_days=days,
        evals=EvalFacts(run[0], *run[1:]) if run and run[0] else None,
        overdue_tickets=sum(int(queue["overdue"]) for queue in queue_ages().values()),
    )


def release_evidence(release: str, articles: Collection[str]) -> ReleaseEvidence | None:
    """Titles, notes and reasons are left out: staff may have named another customer in them."""
    if (found := evidence.release_evidence(release, articles)) is None:
        return None
    publications = [
        {
            "number": each["number"],
            "how": each["how"],
            "published_at": each["at"],
            "published_by": each["actor"],
            "written_by": ", ".join(each["authors"] or ()),
            "approved_by": each["approver"],
            "approved_at": each["approved_at"],
            "checks": ", ".join(f"{check['label']}: {check['state']}" for check in each["checks"] or ()),
            "checks_overridden_by": (each["override"] or {}).get("actor"),
        }
        for each in found["publications"]
    ]
    rows = AuditRow.objects.filter(type__in=_VOUCHING, header__contains=release).values_list("seq", "header")
    damaged = acknowledged_damage(OrmAuditStore()).damaged
    vouching = [seq for seq, header in rows if seq not in damaged and parse_header(header).release == release]
    return ReleaseEvidence(found["manifest"], found["files"], publications, vouching)


def _describe(live: Publication) -> tuple[tuple[AgentFacts, ...], int | None]:
    """Reads the files alone, so it needs no secret and none of the bank's code. They never change."""
    if live.release_id not in _described:
        config = load_workspace_config(workspace_of(live.release), Problems())
        tested = {
            cohort.spec.agent for cohort in load_suite(config.workspace, Problems(), config.agents).cohorts
        }
        agents = tuple(_facts_of(config, name, has_cohorts=name in tested) for name in config.agents)
        _described[live.release_id] = agents, config.settings.retention.conversations_days
    return _described[live.release_id]


def _facts_of(config: WorkspaceConfig, name: str, *, has_cohorts: bool) -> AgentFacts:
    agent = config.agents[name]
    rules = list(_rules(config, agent.guardrails))
    return AgentFacts(
        name,
        bool(agent.messages.ai_disclosure),
        frozenset(key for key, _ in rules),
        has_cohorts,
        frozenset(key for key, action in rules if action != "flag" or key == "never"),
    )


def _rules(config: WorkspaceConfig, policy: str | None) -> Iterator[tuple[str, str | None]]:
    """Each rule's key, and the action that applies to it once any retries are used up."""
    document = config.workspace.document(policy, Problems()) if policy else None
    if document is None:
        return
    on_violation = document.get(("on_violation", "action"))
    for section in SECTIONS:
        for entry in document.get((section,)) or ():
            parameters = dict(entry)
            own = parameters.pop("action", None) if len(entry) > 1 else None
            action = on_violation if own in (None, "retry") else own
            yield from ((key, action) for key in parameters)
