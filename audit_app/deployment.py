"""Facts about the deployment that only higher apps know.

The audit app may not import those apps. It gets the facts from the module that `ZOLVA_GOVERNANCE` names.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Protocol, cast

from django.conf import settings

from audit_app.engine.evidence.contents import ReleaseEvidence


@dataclass(frozen=True, slots=True)
class AgentFacts:
    name: str
    discloses_ai: bool
    #: The keys of its policy's rules.
    rules: frozenset[str]
    has_cohorts: bool
    #: The keys of the rules that can stop a step, and do not only flag it.
    enforced_rules: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class EvalFacts:
    at: datetime
    gate_passed: bool
    passed: int
    total: int


@dataclass(frozen=True, slots=True)
class Deployment:
    """The live release, with its approval, evals and overdue tickets."""

    release: int
    #: Who approved these files in the console, if anyone but their author did.
    approved_by: str
    #: How it went live: `first_start`, `review`, `pipeline` or `rollback`.
    how: str
    gate_overridden: bool
    agents: tuple[AgentFacts, ...]
    retention_days: int | None
    #: The latest finished run of all its cohorts.
    evals: EvalFacts | None
    overdue_tickets: int


class Governance(Protocol):
    def deployment(self) -> Deployment | None: ...
    def retention_days(self) -> int | None: ...
    def release_evidence(self, release: str, articles: Collection[str]) -> ReleaseEvidence | None: ...


def governance() -> Governance:
    return cast(Governance, import_module(settings.ZOLVA_GOVERNANCE))
