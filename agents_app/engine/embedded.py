"""The runtime inside a bank's own service, with no Django and no desk, and rehearsals of the server."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, cast
from weakref import WeakValueDictionary

from agents_app.engine import inputs
from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.choices import check_choice
from agents_app.engine.embedded_turn import EmbeddedTurn
from agents_app.engine.embedded_unit_of_work import (
    BACKEND_SECONDS,
    EmbeddedUnitOfWork,
    Recorder,
    load,
    logger,
)
from agents_app.engine.handover import HandoverBackend, HandoverRef, LogBackend
from agents_app.engine.identity.attempts import ATTEMPTS, AttemptStore, MemoryAttempts, SqliteAttempts
from agents_app.engine.identity.levels import Assurance, check_assurance
from agents_app.engine.inputs import InputError, UnknownSession
from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.scope import day_of
from agents_app.engine.orchestrator import Journal, TurnResult, TurnRunner, UnitOfWork
from agents_app.engine.orchestrator.verification import take_assurance
from agents_app.engine.rehearsal_unit_of_work import RehearsalState, RehearsalUnitOfWork
from agents_app.engine.runtime import Runtime
from agents_app.engine.sessions import InMemorySessionStore, SessionStore, SqliteSessionStore
from agents_app.engine.state import ConversationState, OpenHandover, PendingApproval, TurnContext
from agents_app.engine.tickets import ApprovalDecision, Ticket, decision_words
from agents_app.engine.turn_queue import TurnQueue
from audit_app.engine.steps import FeedbackSignal, Step, StepType, utc_now

#: The feedback that a customer can give.
SIGNALS = (FeedbackSignal.THUMBS_UP, FeedbackSignal.THUMBS_DOWN)


class EmbeddedApp:
    """Runs turns on a `Runtime`. `zolva.AgentApp` adds the means to build one from config."""

    _state_class: type[ConversationState] = ConversationState

    def __init__(
        self,
        runtime: Runtime,
        *,
        sessions: SessionStore | None = None,
        handover: HandoverBackend | None = None,
        clock: Callable[[], datetime] = utc_now,
        attempts: AttemptStore | None = None,
    ) -> None:
        self.runtime = runtime
        #: The `Bus` on which this app's hooks are registered.
        self.bus = runtime.bus
        self.agents = runtime.agents
        self.clock = clock
        self.sessions = InMemorySessionStore() if sessions is None else sessions
        self.handover = LogBackend() if handover is None else handover
        #: Tickets that the backend did not accept. `redeliver()` sends them again.
        self.undelivered: list[Ticket] = []
        self._recorders: list[Recorder] = []
        if attempts is None:
            attempts = (
                SqliteAttempts(sessions.path)
                if isinstance(sessions, SqliteSessionStore)
                else MemoryAttempts()
            )
        self._stores: dict[str, Any] = {ATTEMPTS: attempts}
        self._queues: WeakValueDictionary[str, TurnQueue] = WeakValueDictionary()

    def add_recorder(self, recorder: Recorder) -> None:
        """Call `recorder` with the steps of each commit and their checks. If it raises, the turn stops."""
        self._recorders.append(recorder)

    async def run(
        self,
        agent: str,
        session_id: str,
        text: str,
        *,
        customer_ref: str | None = None,
        timezone: str | None = None,
        language: str | None = None,
        assurance: Assurance | None = None,
    ) -> str:
        """Answer a customer's message. The reply is empty only when a rule allows no message at all.

        Each method that runs a turn raises `InputError` for a bad request and `CommitError` if a store fails.
        """
        result = await self.respond(
            agent,
            session_id,
            text,
            customer_ref=customer_ref,
            timezone=timezone,
            language=language,
            assurance=assurance,
        )
        return result.reply

    async def respond(
        self,
        agent: str,
        session_id: str,
        text: str = "",
        *,
        customer_ref: str | None = None,
        timezone: str | None = None,
        language: str | None = None,
        channel: str = "",
        meta: Mapping[str, Any] | None = None,
        choice: str | None = None,
        assurance: Assurance | None = None,
    ) -> TurnResult:
        """As `run`, but also returns the status, the answering agent, the turn's number and any ticket.

        `choice` is the id of one of the last result's `choices`. With it, `text` may be left out.
        `assurance` says how well you have verified `customer_ref`: `basic`, the default, or `strong`.
        """
        self.runtime.agent(agent)
        choice = check_choice(choice)
        text = "" if choice and not text else inputs.check_text(text, self.runtime.limits)
        text = self.runtime.message_redaction.strip(text)
        customer_ref = None if customer_ref is None else inputs.check_id("customer_ref", customer_ref)
        assurance, arrived_at = check_assurance(assurance, customer_ref), self.clock()
        timezone = None if timezone is None else inputs.check_timezone(timezone)
        language = inputs.check_language(language)
        meta = self.runtime.redaction.strip_data(inputs.storable_data(dict(meta or {})))
        async with self.conversation(session_id, channel=channel) as journal:
            journal.state.identify(customer_ref, timezone)
            take_assurance(journal, assurance, arrived_at)
            journal.give_language(language)
            journal.choice = choice
            return await EmbeddedTurn(journal, agent).answer(text, meta)

    async def search_knowledge(self, agent: str, query: str, top: int = 10) -> list[Passage]:
        """The `top` passages that the agent's search finds today, best first. Nothing is recorded."""
        knowledge = self.runtime.knowledge
        if not self.runtime.agent(agent).knowledge or knowledge is None:
            raise InputError(f'{agent} has no articles. List their folder under "knowledge" in its file.')
        if not isinstance(top, int) or top < 1:
            raise InputError("top must be a whole number, 1 or more.")
        scope, masker = knowledge.scope_of(agent, day_of(self.clock())), self.runtime.redaction.masker({})
        result = await knowledge.search(self._checked_text(query, "query"), scope, masker=masker, top=top)
        return result.passages

    async def resume(self, agent: str, session_id: str, resolution: str) -> None:
        """Record that a person resolved the handover. The agent sees `resolution` from its next turn on."""
        self.runtime.agent(agent)
        resolution = self._checked_text(resolution, "resolution")
        async with self.conversation(session_id) as journal:
            _require_conversation(journal)
            handover = journal.state.handover
            await self._hand_back(journal, resolution)
        if handover and handover.ref:
            await self.handover.resume(HandoverRef(**handover.ref), resolution)

    async def pending_approvals(self, session_id: str) -> list[PendingApproval]:
        """The conversation's tool calls that wait for a person's approval."""
        state, _history = await load(self.sessions, session_id)
        return state.pending

    async def approve(self, session_id: str, approval_id: str, *, actor: str) -> TurnResult:
        """Run the waiting call once, and return the turn in which the agent tells the customer.

        If the approval is past its deadline, it expires instead and the call does not run.
        """
        return await self._decide(session_id, approval_id, ApprovalDecision.APPROVED, "", actor)

    async def deny(self, session_id: str, approval_id: str, reason: str, *, actor: str) -> TurnResult:
        """Refuse the waiting call, and return the turn in which the agent tells the customer."""
        reason = self._checked_text(reason, "reason")
        return await self._decide(session_id, approval_id, ApprovalDecision.DENIED, reason, actor)

    async def expire_approvals(self, session_id: str) -> list[TurnResult]:
        """End each approval that is past its deadline. Send the returned replies to the customer."""
        waiting = await self.pending_approvals(session_id)
        overdue = [approval for approval in waiting if self._is_overdue(approval)]
        results = []
        for approval in overdue:
            with suppress(InputError):  # Another caller has just ended it, and that caller has the reply.
                result = await self._decide(session_id, approval.id, ApprovalDecision.EXPIRED, "", "system")
                results.append(result)
        return results

    def feedback(self, session_id: str, turn_id: int | None = None, *, signal: str, note: str = "") -> None:
        """`afeedback` for code that cannot await. It runs on a thread of its own and returns when stored."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, self.afeedback(session_id, turn_id, signal=signal, note=note)).result()

    async def afeedback(
        self, session_id: str, turn_id: int | None = None, *, signal: str, note: str = ""
    ) -> None:
        """Record a thumbs up or down on a turn. Turns count from 1, and the default is the last one."""
        journal = await self._open_journal(session_id, "")
        _require_conversation(journal)
        turn = check_feedback(signal, turn_id, journal.state.turns)
        note = self._checked_text(note, "note") if note.strip() else ""
        step = journal.step(StepType.FEEDBACK, {"signal": signal, "note": note, "turn": turn}, signal=signal)
        agents_in_turn = [entry.agent for entry in journal.context.history if entry.turn == turn]
        agent = agents_in_turn[-1] if agents_in_turn else step.agent
        step = await journal.observe(replace(step, turn=turn, agent=agent))
        for record in self._recorders:
            await record([step])

    async def history(self, session_id: str) -> list[Message]:
        """Every stored `Message` of the conversation, oldest first, including tool calls."""
        _state, history = await load(self.sessions, session_id)
        return history

    async def redeliver(self) -> None:
        """Send each `undelivered` ticket again, oldest first. Raises whatever the backend raises."""
        while self.undelivered:
            ticket = self.undelivered[0]
            await self.handover.escalate(ticket)
            self.undelivered[:] = [other for other in self.undelivered if other is not ticket]

    def rehearsal(
        self,
        *,
        fixtures: Mapping[str, Callable[..., Any]] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> "Rehearsal":
        """An app with the same agents, rules and redaction, on temporary stores.

        With `fixtures`, no real tool runs. As on the server, the agent does not answer after a handover
        until `resume` is called.
        """
        return Rehearsal(self.runtime, fixtures=fixtures, clock=clock or self.clock)

    @asynccontextmanager
    async def conversation(self, session_id: str, *, channel: str = "") -> AsyncIterator[Journal]:
        """Lock one conversation, so that its turns run one at a time, in order of arrival."""
        inputs.check_id("session_id", session_id)
        async with self._queues.setdefault(session_id, TurnQueue()).turn() as is_early:
            journal = await self._open_journal(session_id, channel)
            journal.message_is_early = is_early
            yield journal

    async def _open_journal(self, session_id: str, channel: str) -> Journal:
        state, history = await load(self.sessions, session_id, self._state_class)
        context = TurnContext(state, history, channel=channel, stores=self._stores)
        store = EmbeddedUnitOfWork(
            session_id, self.sessions, self._recorders, self.handover, self.undelivered
        )
        unit_of_work: UnitOfWork = store
        if isinstance(state, RehearsalState):
            context.rehearsal = True
            # As on the server, the desk's record says which handover is open.
            state.handover = OpenHandover(ticket_id=state.takeover.ticket_id) if state.takeover else None
            unit_of_work = RehearsalUnitOfWork(store, state, channel)
        return Journal(self.runtime, session_id, context, unit_of_work, self.clock)

    async def _hand_back(self, journal: Journal, resolution: str) -> None:
        handover = journal.state.handover
        journal.state.handover = None
        journal.add_message(role="event", kind=MessageKind.RESUME, content=resolution_note(resolution))
        data = {"resolution": resolution, "ticket_id": handover.ticket_id if handover else None}
        await journal.record(journal.step(StepType.RESUME, data))
        await journal.commit()

    async def _decide(
        self, session_id: str, approval_id: str, decision: ApprovalDecision, reason: str, actor: str
    ) -> TurnResult:
        inputs.check_id("actor", actor)
        async with self.conversation(session_id) as journal:
            state = journal.state
            approval = state.pending_approval(approval_id)
            if approval is None:
                raise InputError("No such approval is waiting. It may have been decided already.")
            if self._is_overdue(approval):
                decision = ApprovalDecision.EXPIRED
            data = {"ticket_id": approval.id, "name": approval.tool, "args": approval.args, "reason": reason}
            step = journal.step(
                StepType.APPROVAL_DECISION, data, actor=actor, tool=approval.tool, decision=decision
            )
            await journal.record(step)
            backend_ref = state.pending_refs.pop(approval.id, None)
            result = await EmbeddedTurn(journal, state.addressed).apply_decision(
                approval.id, decision, reason
            )
            if backend_ref and state.pending_approval(approval.id):
                # The call did not start and waits again, so the backend's ticket stays open.
                state.pending_refs[approval.id] = backend_ref
                await journal.commit(acting=False)
                return result
        if backend_ref:
            await self._close_backend_ticket(approval.id, backend_ref, decision_words(decision, reason))
        return result

    async def _close_backend_ticket(self, approval_id: str, ref: dict[str, str], resolution: str) -> None:
        """A failure is only logged: the decision has taken effect, so the caller must get its reply."""
        try:
            async with asyncio.timeout(BACKEND_SECONDS):
                await self.handover.resume(HandoverRef(**ref), resolution)
        except Exception as error:
            logger.error("The backend was not told that %s ended (%s).", approval_id, type(error).__name__)

    def _is_overdue(self, approval: PendingApproval) -> bool:
        allowed = timedelta(minutes=self.runtime.settings.handover.deadlines.approval)
        return self.clock() >= approval.requested_at + allowed

    def _checked_text(self, text: str, name: str = "text") -> str:
        """Check a caller's text against the limits, and remove the `never_store` kinds from it."""
        return self.runtime.redaction.strip(inputs.check_text(text, self.runtime.limits, name))


class Rehearsal(EmbeddedApp):
    """Shows what a customer would get from the server, and leaves no ticket, audit row or contact count.

    What happened is in `steps` and `tickets`. After a handover, the agent does not answer until `resume`.
    """

    _state_class = RehearsalState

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
        super().__init__(runtime, handover=_ListBackend(self.tickets), clock=clock)
        self.add_recorder(self._record)

    async def _record(self, steps: Sequence[Step]) -> None:
        self.steps.extend(steps)

    async def _hand_back(self, journal: Journal, resolution: str) -> None:
        """As on the server, the agent then sends one reply to whatever staff left unanswered."""
        state = cast(RehearsalState, journal.state)
        unanswered_turns = state.takeover.unanswered_turns if state.takeover else []
        state.takeover = None
        await super()._hand_back(journal, resolution)
        if unanswered_turns:
            await TurnRunner(journal, state.addressed).answer_backlog(unanswered_turns)


class _ListBackend:
    """A handover backend that only appends each ticket to a list."""

    def __init__(self, tickets: list[Ticket]) -> None:
        self._tickets = tickets

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        self._tickets.append(ticket)
        return HandoverRef(id=ticket.id, backend="rehearsal")

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        return None


def resolution_note(resolution: str) -> str:
    """What the model is told when staff hand a conversation back."""
    return f"A colleague dealt with the handover and handed the conversation back. Outcome: {resolution}"


def check_feedback(signal: str, turn_id: int | None, turns: int, signals: Sequence[str] = SIGNALS) -> int:
    """Return the number of the turn that the feedback is about, or raise `InputError`."""
    if signal not in signals:
        raise InputError(f"signal must be {' or '.join(signals)}.")
    if not turns:
        raise InputError("This conversation has had no turn yet, so there is nothing to give feedback on.")
    if turn_id is not None and not 1 <= turn_id <= turns:
        raise InputError(f"turn_id must be from 1 to {turns}, the turns that this conversation has had.")
    return turns if turn_id is None else turn_id


def _require_conversation(journal: Journal) -> None:
    if not journal.state.agent:
        raise UnknownSession("There is no conversation with that session_id.")
