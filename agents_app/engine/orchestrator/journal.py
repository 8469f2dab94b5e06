"""The journal collects a turn's steps, messages and tickets until they are committed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.bus import HookResults, Verdict
from agents_app.engine.config.schema import AgentConfig
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.languages.notices import completed, notice_text
from agents_app.engine.limits import setting_name
from agents_app.engine.offload import offload
from agents_app.engine.orchestrator.reply import ReplySoFar
from agents_app.engine.orchestrator.retries import RetriedDrafts, RetryNeeded
from agents_app.engine.orchestrator.unit_of_work import AgentPaused, Batch, TurnResult, UnitOfWork
from agents_app.engine.procedures.schema import Procedure, ProcedureStep
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import TurnContext
from agents_app.engine.tickets import HandoverReason, Ticket, new_ticket
from audit_app.engine.steps import Check, Label, Step, StepType, utc_now

T = TypeVar("T")

#: How long hooks may take over a step that they cannot stop. The step is recorded even if they time out.
OBSERVE_SECONDS = 5


@dataclass
class HandoverNeeded(Exception):
    """The agent cannot or may not go on. Every failure of a turn becomes one of these."""

    reason: HandoverReason
    #: What exactly caused it, in words for staff.
    trigger: str
    #: The hook's refusal, if a hook caused it.
    verdict: Verdict | None = None
    #: The draft or tool result that was withheld.
    blocked_text: str = ""


class Journal:
    """One turn's access to its conversation. It builds steps, shows them to the hooks and commits them."""

    def __init__(
        self,
        runtime: Runtime,
        session_id: str,
        context: TurnContext,
        unit_of_work: UnitOfWork,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.runtime = runtime
        self.session_id = session_id
        self.context = context
        self.clock = clock
        self.state = context.state
        #: The event loop's time at which the turn times out.
        self.deadline = asyncio.get_running_loop().time() + runtime.limits.turn_seconds
        self.batch = Batch(self.state)
        self.retried_drafts = RetriedDrafts()
        #: Whether this turn's message carried a language, which is then not detected.
        self.language_is_given = False
        #: The id of the button that this turn's message pressed, if it pressed one.
        self.choice: str | None = None
        #: Whether this turn's message was sent before the reply to the one before it.
        self.message_is_early = False
        #: Whether this turn's message made the customer `strong`, until that has been audited.
        self.was_stepped_up = False
        #: The one-time codes that an identifying tool may get in this turn, by their markers.
        self.held_codes = dict(self.state.unchecked_codes)
        self.reply = ReplySoFar()
        #: That of the turn's latest model call.
        self.last_system_prompt: str | None = None
        self._unit_of_work = unit_of_work
        context.languages = runtime.settings.languages
        context.instructions = runtime.instructions
        context.procedures = runtime.procedures_by_agent
        context.masker = runtime.redaction.masker(self.state.placeholders)

    @property
    def agent(self) -> AgentConfig:
        """The active agent. If the release has removed it, this is another agent, for its notices."""
        agents = self.runtime.agents
        return agents.get(self.state.agent) or next(iter(agents.values()))

    @property
    def assurance(self) -> Assurance | None:
        return self.state.assurance_at(self.clock())

    @property
    def procedures(self) -> Mapping[str, Procedure]:
        """The active agent's procedures, by name."""
        return self.runtime.procedures_of(self.state.agent)

    @property
    def procedure_step(self) -> ProcedureStep | None:
        """The step at which a running procedure stands."""
        run = self.state.running_procedure
        procedure = self.procedures.get(run.name) if run else None
        return procedure.by_id.get(run.step) if run and procedure else None

    def tell_model(self, update: str, **data: str) -> None:
        """Add something that the platform did to the history. `data` is for screens."""
        self.add_message(role="event", kind=MessageKind.PLATFORM, content=update, data=data)

    def give_language(self, language: str | None) -> None:
        """Take the language that the turn's message carries, if it carries one."""
        if language:
            self.state.language, self.state.language_source = language, "given"
            self.language_is_given = True

    def notice(self, name: str) -> str:
        """One of the active agent's `messages`, in the conversation's language. Empty if it is not set."""
        notice = completed(name, getattr(self.agent.messages, name) or "")
        return notice_text(notice, self.context.preferred_languages)

    def activate(self, agent: str) -> None:
        """Make `agent` the one that speaks next."""
        self.state.agent = agent
        if agent not in self.state.held_by:
            self.state.held_by.append(agent)

    def out_of_time(self) -> HandoverNeeded:
        limit = f"{self.runtime.limits.turn_seconds:g} s ({setting_name('turn_seconds')})"
        return HandoverNeeded(HandoverReason.TIMEOUT, f"The turn went over the limit of {limit}")

    def agent_paused(self) -> HandoverNeeded:
        return HandoverNeeded(HandoverReason.AGENT_PAUSED, f"{self.state.agent} is paused")

    async def offload(self, work: Callable[[], T], *, size: int) -> T:
        """Run CPU-bound work on `size` characters off the event loop, within the turn's time limit."""
        try:
            async with asyncio.timeout_at(self.deadline):
                return await offload(work, size=size)
        except TimeoutError:
            raise self.out_of_time() from None

    def step(self, kind: str, data: dict[str, Any], *, actor: str | None = None, **labels: Label) -> Step:
        """Build a step of this turn. It is not recorded until it is submitted or committed."""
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

    def channel_step(self, direction: str, data: dict[str, Any]) -> Step:
        """Build the step for a message that goes `in` or `out` through the conversation's channel."""
        where = {"channel": self.context.channel, "direction": direction}
        return self.step(StepType.CHANNEL, {**where, **data}, direction=direction)

    async def submit(self, step: Step) -> HookResults:
        """Show a step to the hooks, and add it to the batch whatever they answer."""
        if not self.runtime.bus.hears(step):
            self.batch.steps.append(step)
            return HookResults(step)
        try:
            async with asyncio.timeout_at(self.deadline):
                results = await self.runtime.bus.emit(step)
        except TimeoutError:
            self.batch.steps.append(
                replace(_with_hook_timeout(step), labels={**step.labels, "blocked": True})
            )
            raise self.out_of_time() from None
        self.batch.steps.append(results.step)
        return results

    async def require(self, step: Step, *, blocked_text: str = "") -> Step:
        """As `submit`, but a refusal raises `HandoverNeeded`."""
        results = await self.submit(step)
        enforce(results, blocked_text)
        return results.step

    async def observe(self, step: Step) -> Step:
        """Show the hooks a step that they cannot stop, and return it with their checks."""
        try:
            async with asyncio.timeout(OBSERVE_SECONDS):
                return (await self.runtime.bus.emit(step, binding=False)).step
        except TimeoutError:
            return _with_hook_timeout(step)

    async def record(self, step: Step) -> None:
        """Show the hooks a step that they cannot stop, and add it to the batch."""
        self.batch.steps.append(await self.observe(step))

    def new_message(self, **fields: Any) -> Message:
        return Message(agent=self.state.agent, turn=self.state.turns, at=self.clock(), **fields)

    def add_message(self, **fields: Any) -> Message:
        """Add a new message to the history and to the batch."""
        message = self.new_message(**fields)
        self.context.history.append(message)
        self.batch.messages.append(message)
        return message

    def ticket(self, reason: HandoverReason, **fields: Any) -> Ticket:
        """Build a ticket for this conversation. It is not opened until it is committed."""
        run = self.state.running_procedure
        return new_ticket(
            self.context.history,
            reason=reason,
            session_id=self.session_id,
            agent=self.state.agent,
            customer_ref=self.state.customer_ref,
            language=self.state.language,
            turn=self.state.turns,
            created_at=self.clock(),
            procedure=run and run.progress(),
            **fields,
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
        """Store the batch together with `steps`, `messages` and `tickets`.

        If the commit raises, the batch is kept for the next commit, but those arguments are dropped.
        With `acting`, it raises `TakenOver` if staff have the conversation.
        With `by_agent`, it raises `HandoverNeeded` if the agent is paused.
        """
        batch = Batch(
            self.state,
            [*self.batch.steps, *steps],
            [*self.batch.messages, *messages],
            [*self.batch.tickets, *tickets],
            result,
            acting,
            by_agent,
        )
        try:
            await self._unit_of_work.commit(batch)
        except AgentPaused:
            raise self.agent_paused() from None
        self.batch = Batch(self.state)


def enforce(results: HookResults, blocked_text: str = "") -> None:
    """Raise `HandoverNeeded` if a hook refused the step, or `RetryNeeded` if the model may try again."""
    verdict = results.refusal
    if verdict is None:
        return
    if verdict.then == "retry":
        raise RetryNeeded(results)
    if verdict.code == "hook_error":
        reason = HandoverReason.HOOK_ERROR
    elif verdict.then == "person":
        reason = HandoverReason.CUSTOMER_REQUEST
    else:
        reason = HandoverReason.GUARDRAIL
    trigger = verdict.reason or f"A check stopped the {results.step.type} step"
    raise HandoverNeeded(reason, trigger, verdict, blocked_text)


def _with_hook_timeout(step: Step) -> Step:
    return replace(step, checks=(Check("bus", "error", "hook_timeout", "A check did not answer in time"),))
