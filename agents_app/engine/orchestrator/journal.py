"""Gathers a turn's steps and history between commits."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from agents_app.engine.bridge.types import Message
from agents_app.engine.bus import HookResults, Verdict
from agents_app.engine.config.schema import AgentConfig
from agents_app.engine.limits import setting_name
from agents_app.engine.offload import offload
from agents_app.engine.orchestrator.unit_of_work import AgentPaused, Batch, TurnResult, UnitOfWork
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import TurnContext
from agents_app.engine.tickets import Reason, Ticket, new_ticket
from audit_app.engine.steps import Check, Label, Step, utc_now

T = TypeVar("T")

#: How long hooks may look at a step that they cannot stop. It is recorded either way.
OBSERVE_SECONDS = 5


@dataclass
class HandoverNeeded(Exception):
    """The agent cannot or may not go on. Every failure of a turn becomes one of these."""

    reason: Reason
    trigger: str
    verdict: Verdict | None = None
    blocked_text: str = ""


class Journal:
    def __init__(
        self,
        runtime: Runtime,
        session_id: str,
        context: TurnContext,
        work: UnitOfWork,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.runtime, self.session_id, self.context, self.clock = runtime, session_id, context, clock
        self.state = context.state
        self.deadline = asyncio.get_running_loop().time() + runtime.limits.turn_seconds
        self.batch = Batch(self.state)
        self._work = work
        context.masker = runtime.redaction.masker(self.state.placeholders)

    @property
    def agent(self) -> AgentConfig:
        """For an agent that the release has removed, another one, whose notices the customer then gets."""
        agents = self.runtime.agents
        return agents.get(self.state.agent) or next(iter(agents.values()))

    def activate(self, agent: str) -> None:
        self.state.agent = agent
        if agent not in self.state.held_by:
            self.state.held_by.append(agent)

    def out_of_time(self) -> HandoverNeeded:
        limit = f"{self.runtime.limits.turn_seconds:g} s ({setting_name('turn_seconds')})"
        return HandoverNeeded("timeout", f"The turn went over the limit of {limit}")

    def agent_paused(self) -> HandoverNeeded:
        return HandoverNeeded("agent_paused", f"{self.state.agent} is paused")

    async def offload(self, work: Callable[[], T], *, size: int) -> T:
        """Run CPU-bound work on `size` characters off the event loop, within the turn's time limit."""
        try:
            async with asyncio.timeout_at(self.deadline):
                return await offload(work, size=size)
        except TimeoutError:
            raise self.out_of_time() from None

    def step(self, kind: str, data: dict[str, Any], *, actor: str | None = None, **labels: Label) -> Step:
        return Step(
            kind,
            self.session_id,
            self.state.agent,
            data,
            at=self.clock(),
            customer_ref=self.state.customer_ref,
            turn=self.state.turns,
            actor=actor,
            release=self.runtime.release,
            instructions_hash=self.runtime.instructions_hashes.get(self.state.agent, ""),
            labels={"channel": self.context.channel, **labels},
            context=self.context,
        )

    def passage(self, direction: str, facts: dict[str, Any]) -> Step:
        """A message on its way `in` or `out` through the conversation's channel."""
        where = {"channel": self.context.channel, "direction": direction}
        return self.step("channel", {**where, **facts}, direction=direction)

    async def submit(self, step: Step) -> HookResults:
        """Put a step to the hooks and keep it, whatever they rule."""
        if not self.runtime.bus.hears(step):
            self.batch.steps.append(step)
            return HookResults(step)
        try:
            async with asyncio.timeout_at(self.deadline):
                ruling = await self.runtime.bus.emit(step)
        except TimeoutError:
            self.batch.steps.append(replace(_unanswered(step), labels={**step.labels, "blocked": True}))
            raise self.out_of_time() from None
        self.batch.steps.append(ruling.step)
        return ruling

    async def require(self, step: Step, *, blocked_text: str = "") -> Step:
        """As `submit`, but a refusal stops the turn."""
        ruling = await self.submit(step)
        enforce(ruling, blocked_text)
        return ruling.step

    async def observed(self, step: Step) -> Step:
        """Show the hooks a step that they cannot stop."""
        try:
            async with asyncio.timeout(OBSERVE_SECONDS):
                return (await self.runtime.bus.emit(step, binding=False)).step
        except TimeoutError:
            return _unanswered(step)

    async def note(self, step: Step) -> None:
        self.batch.steps.append(await self.observed(step))

    def entry(self, **fields: Any) -> Message:
        return Message(agent=self.state.agent, turn=self.state.turns, at=self.clock(), **fields)

    def remember(self, **fields: Any) -> Message:
        message = self.entry(**fields)
        self.context.history.append(message)
        self.batch.messages.append(message)
        return message

    def ticket(self, reason: Reason, **facts: Any) -> Ticket:
        return new_ticket(
            self.context.history,
            reason=reason,
            session_id=self.session_id,
            agent=self.state.agent,
            customer_ref=self.state.customer_ref,
            turn=self.state.turns,
            created_at=self.clock(),
            **facts,
        )

    async def commit(
        self,
        *,
        acting: bool = True,
        by_agent: bool = False,
        steps: Sequence[Step] = (),
        messages: Sequence[Message] = (),
        tickets: Sequence[Ticket] = (),
        result: TurnResult | None = None,
    ) -> None:
        """Store what was gathered, plus the arguments. If that raises, only the arguments are dropped.

        With `by_agent`, it raises `HandoverNeeded` if the agent is paused.
        """
        held = self.batch
        batch = Batch(
            self.state,
            [*held.steps, *steps],
            [*held.messages, *messages],
            [*held.tickets, *tickets],
            result,
            acting,
            by_agent,
        )
        try:
            await self._work.commit(batch)
        except AgentPaused:
            raise self.agent_paused() from None
        self.batch = Batch(self.state)


def enforce(ruling: HookResults, blocked_text: str = "") -> None:
    if (verdict := ruling.refusal) is None:
        return
    reason: Reason = "customer_request" if verdict.then == "person" else "guardrail"
    if verdict.code == "hook_error":
        reason = "hook_error"
    raise HandoverNeeded(
        reason, verdict.reason or f"A check stopped the {ruling.step.type} step", verdict, blocked_text
    )


def _unanswered(step: Step) -> Step:
    return replace(step, checks=(Check("bus", "error", "hook_timeout", "A check did not answer in time"),))
