"""The unit of work of an embedded app: recorders, then the session store, then the handover backend."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agents_app.engine.bridge.types import Message
from agents_app.engine.handover import HandoverBackend
from agents_app.engine.orchestrator import Batch, CommitError
from agents_app.engine.sessions import SessionStore
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import Ticket
from audit_app.engine.steps import Step, utc_now

logger = logging.getLogger("zolva.handover")

Recorder = Callable[[Sequence[Step]], Awaitable[None]]
BACKEND_SECONDS = 60


async def load(sessions: SessionStore, session_id: str) -> tuple[ConversationState, list[Message]]:
    """A conversation's state is its last `state` entry, so a store needs only `history` and `append`."""
    entries = await sessions.history(session_id)
    saved = next((entry.data for entry in reversed(entries) if entry.kind == "state"), {})
    history = [entry for entry in entries if entry.kind != "state"]
    return ConversationState.model_validate(saved).model_copy(deep=True), history


@dataclass
class EmbeddedWork:
    session_id: str
    sessions: SessionStore
    recorders: Sequence[Recorder]
    backend: HandoverBackend
    undelivered: list[Ticket]

    async def commit(self, batch: Batch) -> None:
        await self._store(batch.state, batch.steps, batch.messages)
        for ticket in batch.tickets:
            await self._escalate(ticket, batch)

    async def _store(
        self, state: ConversationState, steps: Sequence[Step], messages: Sequence[Message]
    ) -> None:
        saved = Message(role="event", kind="state", turn=state.turns, data=state.model_dump(mode="json"))
        try:
            for record in self.recorders if steps else ():
                await record(steps)
            await self.sessions.append(self.session_id, [*messages, saved])
        except Exception as error:
            raise CommitError(f"The turn could not be recorded: {type(error).__name__}") from error

    async def _escalate(self, ticket: Ticket, batch: Batch) -> None:
        try:
            async with asyncio.timeout(BACKEND_SECONDS):
                ref = (await self.backend.escalate(ticket)).model_dump()
        except Exception as error:
            cause = type(error).__name__
            logger.critical("Ticket %s reached nobody (%s). It is in app.undelivered.", ticket.id, cause)
            self.undelivered.append(ticket)
            facts = {"ticket_id": ticket.id, "error": cause}
            step = replace(
                batch.steps[-1], type="handover_failed", data=facts, labels={}, checks=(), at=utc_now()
            )
            await self._store(batch.state, [step], [])
        else:
            if batch.state.handover and batch.state.handover.ticket_id == ticket.id:
                batch.state.handover.ref = ref
                await self._store(batch.state, [], [])
            elif ticket.approval:
                batch.state.pending_refs[ticket.id] = ref
                await self._store(batch.state, [], [])
