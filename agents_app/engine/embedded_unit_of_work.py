"""An embedded app's unit of work. It writes to the recorders, the session store, then the backend."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.handover import HandoverBackend
from agents_app.engine.orchestrator import Batch, CommitError
from agents_app.engine.sessions import SessionStore
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import Ticket
from audit_app.engine.steps import Step, utc_now

logger = logging.getLogger("zolva.handover")

Recorder = Callable[[Sequence[Step]], Awaitable[None]]
#: How long the handover backend may take to answer.
BACKEND_SECONDS = 60


async def load(
    sessions: SessionStore, session_id: str, state_class: type[ConversationState] = ConversationState
) -> tuple[ConversationState, list[Message]]:
    """A conversation's state and history.

    The state is saved as an entry of kind `state`, so a store needs only `history` and `append`.
    """
    saved_state, history = {}, []
    for entry in await sessions.history(session_id):
        if entry.kind == MessageKind.STATE:
            saved_state = entry.data
        else:
            history.append(entry)
    return state_class.model_validate(saved_state).model_copy(deep=True), history


@dataclass
class EmbeddedUnitOfWork:
    session_id: str
    sessions: SessionStore
    recorders: Sequence[Recorder]
    backend: HandoverBackend
    #: The app's list of tickets that the backend did not accept.
    undelivered: list[Ticket]

    async def commit(self, batch: Batch) -> None:
        await self._store(batch.state, batch.steps, batch.messages)
        for ticket in batch.tickets:
            await self._escalate(ticket, batch)

    async def _store(
        self, state: ConversationState, steps: Sequence[Step], messages: Sequence[Message]
    ) -> None:
        data = state.model_dump(mode="json")
        state_entry = Message(role="event", kind=MessageKind.STATE, turn=state.turns, data=data)
        try:
            if steps:
                for record in self.recorders:
                    await record(steps)
            await self.sessions.append(self.session_id, [*messages, state_entry])
        except Exception as error:
            raise CommitError(f"The turn could not be recorded: {type(error).__name__}") from error

    async def _escalate(self, ticket: Ticket, batch: Batch) -> None:
        """Send a ticket to the backend, and store either the backend's reference or the failure."""
        try:
            async with asyncio.timeout(BACKEND_SECONDS):
                ref = (await self.backend.escalate(ticket)).model_dump()
        except Exception as error:
            cause = type(error).__name__
            logger.critical("Ticket %s reached nobody (%s). It is in app.undelivered.", ticket.id, cause)
            self.undelivered.append(ticket)
            data = {"ticket_id": ticket.id, "error": cause}
            step = replace(
                batch.steps[-1], type="handover_failed", data=data, labels={}, checks=(), at=utc_now()
            )
            await self._store(batch.state, [step], [])
        else:
            if batch.state.handover and batch.state.handover.ticket_id == ticket.id:
                batch.state.handover.ref = ref
                await self._store(batch.state, [], [])
            elif ticket.approval:
                batch.state.pending_refs[ticket.id] = ref
                await self._store(batch.state, [], [])
