"""The vocabulary of what happened. The bus carries steps and the audit log keeps them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Label = str | int | bool

Outcome = Literal["allow", "amend", "flag", "approval", "person", "block", "error"]

#: Outcomes that mean a rule was broken. Asking for a person or needing approval breaks none.
VIOLATIONS: frozenset[Outcome] = frozenset({"flag", "block"})


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Check:
    """What one hook made of one step.

    `hook`, `outcome` and `code` are chained for good, so they hold nothing personal.
    `reason` and `detail` are free text, and go in the erasable payload.
    """

    hook: str
    outcome: Outcome
    code: str = ""
    reason: str = ""
    detail: str = ""
    #: Which of the hook's rules this is, where several share a code. Projections see it; it is not stored.
    rule_id: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happened, in a conversation or (with an empty `session_id`) outside any."""

    type: str
    session_id: str
    agent: str
    #: JSON data: text, arguments, results. Erasable.
    data: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    at: datetime = field(default_factory=utc_now)
    customer_ref: str | None = None
    turn: int | None = None
    #: Who did it when not the agent or customer: `user:NAME`, `key:NAME`, `cli:NAME` or `system`.
    actor: str | None = None
    release: str = ""
    instructions_hash: str = ""
    #: Impersonal facts that figures are counted from. Chained for good.
    labels: Mapping[str, Label] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    #: The live conversation (a `TurnContext`), for hooks to read. Never stored.
    context: Any = field(default=None, repr=False, compare=False)
