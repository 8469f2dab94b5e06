"""One rehearsed conversation: its clock, its turns, and whether anything but the agent went wrong in it."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.orchestrator import TurnResult, TurnStatus
from agents_app.engine.runtime import Runtime
from audit_app.engine.steps import Step
from evals_app.engine.schema import CustomerSetup
from evals_app.engine.transcript import TranscriptEntry, entries, handover_words
from guardrails_app.engine.file_kinds import POLICIES

Fixtures = Mapping[str, Callable[..., Any]]

#: The handovers that somebody chose. Any other means that something broke.
DELIBERATE_HANDOVERS = ("agent_request", "customer_request", "guardrail")
_BROKEN_CHECKS = ("hook_error", "judge_error")
_WINDOW_STEPS = 30


class CaseError(Exception):
    """The case says nothing about the agent, because something else failed. It counts as not passed."""


class RehearsedConversation:
    def __init__(self, app: EmbeddedApp, agent: str, setup: CustomerSetup, fixtures: Fixtures | None) -> None:
        self.runtime, self.agent, self._setup = app.runtime, agent, setup
        now = clock_for(app.runtime, agent, setup, app.clock())
        self._rehearsal = app.rehearsal(fixtures=fixtures, clock=lambda: now)
        self._session_id = uuid4().hex
        #: One masker serves the judge and the persona, so a value has one placeholder throughout.
        self.masker = app.runtime.redaction.masker({})
        self.turns: list[tuple[str, TurnResult]] = []

    async def say(self, text: str, *, tolerate: str = "") -> TurnResult:
        """Send the customer's next message. Raises `CaseError` on a failure other than `tolerate`."""
        start = len(self.steps)
        result = await self._rehearsal.respond(
            self.agent,
            self._session_id,
            text,
            customer_ref=self._setup.customer_ref,
            timezone=self._setup.timezone,
        )
        self.turns.append((text, result))
        for step in self.steps[start:]:
            if fault := _fault(step, tolerate):
                raise CaseError(fault)
        return result

    @property
    def steps(self) -> list[Step]:
        return self._rehearsal.steps

    def steps_of(self, kind: str) -> list[Step]:
        return [step for step in self.steps if step.type == kind]

    @property
    def reply(self) -> str:
        """The last thing that the customer saw."""
        return self.turns[-1][1].reply if self.turns else ""

    def transcript(self) -> list[TranscriptEntry]:
        return entries(self.steps)

    def ending_note(self) -> str:
        """Why the last reply is not the agent's own, as a sentence to append; or nothing."""
        status = self.turns[-1][1].status
        if status in (TurnStatus.ESCALATED, TurnStatus.WITH_HUMAN):
            return f" {handover_words(self.steps_of('handover')[-1])}"
        return {"blocked": " A rule blocked the turn.", "awaiting_approval": " A call awaits approval."}.get(
            status, ""
        )


def _fault(step: Step, tolerate: str) -> str | None:
    for check in step.checks:
        # Looked for on every step: under `action: block` or `flag`, a broken check may leave no handover.
        if check.outcome == "error" or check.code in _BROKEN_CHECKS:
            cause = check.detail if check.code == "judge_error" else ""
            return f"A check could not be made: {check.reason.rstrip('.')}. {cause[:300]}".strip()
    reason = step.labels.get("reason")
    if step.type != "handover" or reason in (*DELIBERATE_HANDOVERS, tolerate):
        return None
    return handover_words(step) + (
        " Give the test a sample customer (customer_ref)." if reason == "identity_missing" else ""
    )


def clock_for(runtime: Runtime, agent: str, setup: CustomerSetup, now: datetime) -> datetime:
    """The setup's `now`, else the first time from now when every agent on the way may answer."""
    if (given := setup.now) is not None:
        zone = given.tzinfo or ZoneInfo(setup.timezone or "UTC")
        return given.replace(tzinfo=zone).astimezone(UTC)
    guardrails = runtime.get(POLICIES)
    policies = [guardrails[name].policy for name in _reachable(runtime, agent) if name in guardrails]
    at = now
    for _ in range(_WINDOW_STEPS):
        opens = [policy.next_contact_time(at, setup.timezone, outreach=False) or at for policy in policies]
        if max(opens, default=at) == at:
            return at
        at = max(opens)
    # The windows never overlap, so the first agent's has to do.
    own = guardrails.get(agent)
    return (own and own.policy.next_contact_time(now, setup.timezone, outreach=False)) or now


def _reachable(runtime: Runtime, agent: str) -> list[str]:
    found = [agent]
    for name in found:
        found += [to for to in runtime.agents[name].handoffs if to in runtime.agents and to not in found]
    return found
