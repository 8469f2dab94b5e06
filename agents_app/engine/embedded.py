"""The runtime inside a bank's own service, with no Django and no desk."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from weakref import WeakValueDictionary

from agents_app.engine import inputs
from agents_app.engine.bridge.types import Message
from agents_app.engine.embedded_unit_of_work import BACKEND_SECONDS, EmbeddedWork, Recorder, load, logger
from agents_app.engine.handover import HandoverBackend, HandoverRef, LogBackend
from agents_app.engine.inputs import InputError, UnknownSession
from agents_app.engine.orchestrator import Decision, Journal, TurnResult, TurnRunner
from agents_app.engine.runtime import Runtime
from agents_app.engine.sessions import InMemorySessionStore, SessionStore
from agents_app.engine.state import PendingApproval, TurnContext
from agents_app.engine.tickets import Ticket, decision_words
from audit_app.engine.steps import Step, utc_now

SIGNALS = ("thumbs_up", "thumbs_down")


class EmbeddedApp:
    """`zolva.AgentApp` is this class plus its assembly from config."""

    _rehearsing = False

    def __init__(
        self,
        runtime: Runtime,
        *,
        sessions: SessionStore | None = None,
        handover: HandoverBackend | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.runtime, self.bus, self.agents, self.clock = runtime, runtime.bus, runtime.agents, clock
        self.sessions = InMemorySessionStore() if sessions is None else sessions
        self.handover = LogBackend() if handover is None else handover
        #: Tickets that the backend did not take. `redeliver()` tries them again.
        self.undelivered: list[Ticket] = []
        self._recorders: list[Recorder] = []
        self._stores: dict[str, Any] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def add_recorder(self, recorder: Recorder) -> None:
        """`recorder` gets the steps, with their verdicts, at each commit. If it raises, the turn stops."""
        self._recorders.append(recorder)

    async def run(
        self,
        agent: str,
        session_id: str,
        text: str,
        *,
        customer_ref: str | None = None,
        timezone: str | None = None,
    ) -> str:
        """Answer a customer's message. The reply is empty only when a rule allows no message at all."""
        return (
            await self.respond(agent, session_id, text, customer_ref=customer_ref, timezone=timezone)
        ).reply

    async def respond(
        self,
        agent: str,
        session_id: str,
        text: str,
        *,
        customer_ref: str | None = None,
        timezone: str | None = None,
        channel: str = "",
        meta: Mapping[str, Any] | None = None,
    ) -> TurnResult:
        """As `run`, with the status, the agent that spoke, the turn's number and any ticket."""
        self.runtime.agent(agent)
        text = self._text(text)
        customer_ref = None if customer_ref is None else inputs.check_id("customer_ref", customer_ref)
        timezone = None if timezone is None else inputs.check_timezone(timezone)
        meta = self.runtime.redaction.strip_data(inputs.storable_data(dict(meta or {})))
        async with self.conversation(session_id, channel=channel) as journal:
            journal.state.identify(customer_ref, timezone)
            return await TurnRunner(journal, agent).answer(text, meta)

    async def resume(self, agent: str, session_id: str, resolution: str) -> None:
        """A person has dealt with the handover. The agent sees `resolution` from its next turn on."""
        self.runtime.agent(agent)
        resolution = self._text(resolution, "resolution")
        async with self.conversation(session_id) as journal:
            _must_exist(journal)
            opened, journal.state.handover = journal.state.handover, None
            journal.remember(role="event", kind="resume", content=resolution_note(resolution))
            facts = {"resolution": resolution, "ticket_id": opened.ticket_id if opened else None}
            await journal.note(journal.step("resume", facts))
            await journal.commit()
        if opened and opened.ref:
            await self.handover.resume(HandoverRef(**opened.ref), resolution)

    async def pending_approvals(self, session_id: str) -> list[PendingApproval]:
        return (await load(self.sessions, session_id))[0].pending

    async def approve(self, session_id: str, approval_id: str, *, actor: str) -> TurnResult:
        """Run the waiting call once, and let the agent tell the customer. Past its deadline, it expires."""
        return await self._decide(session_id, approval_id, "approved", "", actor)

    async def deny(self, session_id: str, approval_id: str, reason: str, *, actor: str) -> TurnResult:
        return await self._decide(session_id, approval_id, "denied", self._text(reason, "reason"), actor)

    async def expire_approvals(self, session_id: str) -> list[TurnResult]:
        """Tell the agent about each approval that is past its deadline. Send the replies to the customer."""
        overdue = [pending for pending in await self.pending_approvals(session_id) if self._overdue(pending)]
        results = []
        for pending in overdue:
            with suppress(InputError):  # Someone got there first, and has its reply.
                results.append(await self._decide(session_id, pending.id, "expired", "", "system"))
        return results

    def feedback(self, session_id: str, turn_id: int | None = None, *, signal: str, note: str = "") -> None:
        """`afeedback` for code that cannot await. It runs on a thread of its own and returns when stored."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, self.afeedback(session_id, turn_id, signal=signal, note=note)).result()

    async def afeedback(
        self, session_id: str, turn_id: int | None = None, *, signal: str, note: str = ""
    ) -> None:
        """Record a thumbs up or down on a turn (from 1; the last by default)."""
        journal = _must_exist(await self._journal(session_id, ""))
        turn = check_feedback(signal, turn_id, journal.state.turns)
        facts = {"signal": signal, "note": self._text(note, "note") if note.strip() else "", "turn": turn}
        spoke = [entry.agent for entry in journal.context.history if entry.turn == turn]
        step = replace(journal.step("feedback", facts, signal=signal), turn=turn)
        step = await journal.observed(replace(step, agent=spoke[-1]) if spoke else step)
        for record in self._recorders:
            await record([step])

    async def history(self, session_id: str) -> list[Message]:
        return (await load(self.sessions, session_id))[1]

    async def redeliver(self) -> None:
        """Offer `undelivered` to the backend again, oldest first. Raises what the backend raises."""
        while self.undelivered:
            await self.handover.escalate(ticket := self.undelivered[0])
            self.undelivered[:] = [other for other in self.undelivered if other is not ticket]

    def rehearsal(
        self,
        *,
        fixtures: Mapping[str, Callable[..., Any]] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> "Rehearsal":
        """The same agents, rules and redaction on throw-away stores. With `fixtures`, no real tool runs."""
        return Rehearsal(self.runtime, fixtures=fixtures, clock=clock or self.clock)

    @asynccontextmanager
    async def conversation(self, session_id: str, *, channel: str = "") -> AsyncIterator[Journal]:
        """Hold one conversation, so that its turns run one at a time, in order of arrival."""
        inputs.check_id("session_id", session_id)
        lock = self._locks.setdefault(session_id, asyncio.Lock())
        async with lock:
            yield await self._journal(session_id, channel)

    async def _journal(self, session_id: str, channel: str) -> Journal:
        state, history = await load(self.sessions, session_id)
        context = TurnContext(
            state, history, channel=channel, rehearsal=self._rehearsing, stores=self._stores
        )
        work = EmbeddedWork(session_id, self.sessions, self._recorders, self.handover, self.undelivered)
        return Journal(self.runtime, session_id, context, work, self.clock)

    async def _decide(
        self, session_id: str, approval_id: str, decision: Decision, reason: str, actor: str
    ) -> TurnResult:
        inputs.check_id("actor", actor)
        async with self.conversation(session_id) as journal:
            approval = next((pending for pending in journal.state.pending if pending.id == approval_id), None)
            if approval is None:
                raise InputError("No such approval is waiting. It may have been decided already.")
            decision = "expired" if self._overdue(approval) else decision
            facts = {"ticket_id": approval.id, "name": approval.tool, "args": approval.args, "reason": reason}
            await journal.note(
                journal.step("approval_decision", facts, actor=actor, tool=approval.tool, decision=decision)
            )
            ref = journal.state.pending_refs.pop(approval.id, None)
            result = await TurnRunner(journal, journal.state.addressed).apply_decision(
                approval.id, decision, reason
            )
            if ref and any(pending.id == approval.id for pending in journal.state.pending):
                # The call did not start and waits again, so the backend's ticket stays open.
                journal.state.pending_refs[approval.id], ref = ref, None
                await journal.commit()
        if ref:
            try:
                async with asyncio.timeout(BACKEND_SECONDS):
                    await self.handover.resume(HandoverRef(**ref), decision_words(decision, reason))
            except Exception as error:  # The decision has been carried out, so the caller must get its reply.
                logger.error(
                    "The backend was not told that %s ended (%s).", approval.id, type(error).__name__
                )
        return result

    def _overdue(self, approval: PendingApproval) -> bool:
        allowed = timedelta(minutes=self.runtime.settings.handover.deadlines.approval)
        return self.clock() >= approval.requested_at + allowed

    def _text(self, text: str, name: str = "text") -> str:
        return self.runtime.redaction.strip(inputs.check_text(text, self.runtime.limits, name))


class Rehearsal(EmbeddedApp):
    """Leaves no ticket, audit row or contact count behind. What it did is in `steps` and `tickets`."""

    _rehearsing = True

    def __init__(
        self,
        runtime: Runtime,
        *,
        fixtures: Mapping[str, Callable[..., Any]] | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        if fixtures is not None:
            runtime = replace(runtime, registry=runtime.registry.with_fixtures(fixtures))
        self.steps: list[Step] = []
        self.tickets: list[Ticket] = []
        super().__init__(runtime, handover=_Kept(self.tickets), clock=clock)
        self.add_recorder(self._keep)

    async def _keep(self, steps: Sequence[Step]) -> None:
        self.steps.extend(steps)


class _Kept:
    def __init__(self, tickets: list[Ticket]) -> None:
        self._tickets = tickets

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        self._tickets.append(ticket)
        return HandoverRef(id=ticket.id, backend="rehearsal")

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        return None


def resolution_note(resolution: str) -> str:
    return f"A colleague dealt with the handover and handed the conversation back. Outcome: {resolution}"


def check_feedback(signal: str, turn_id: int | None, turns: int, signals: Sequence[str] = SIGNALS) -> int:
    """The turn that the feedback is about."""
    if signal not in signals:
        raise InputError(f"signal must be {' or '.join(signals)}.")
    if not turns:
        raise InputError("This conversation has had no turn yet, so there is nothing to give feedback on.")
    if turn_id is not None and not 1 <= turn_id <= turns:
        raise InputError(f"turn_id must be from 1 to {turns}, the turns that this conversation has had.")
    return turns if turn_id is None else turn_id


def _must_exist(journal: Journal) -> Journal:
    if not journal.state.agent:
        raise UnknownSession("There is no conversation with that session_id.")
    return journal
