"""A rehearsal's unit of work. It keeps the facts about a handover that the server keeps on its desk.

The orchestrator decides what a customer gets while staff have the conversation. This module only supplies
those facts, and refuses the same commits as the server's unit of work.
"""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from agents_app.engine.embedded_unit_of_work import EmbeddedUnitOfWork
from agents_app.engine.orchestrator import Batch, TakenOver, TurnResult, TurnStatus
from agents_app.engine.state import ConversationState
from audit_app.engine.steps import StepType


class Takeover(BaseModel):
    """Staff have the conversation, and have not handed it back yet."""

    ticket_id: str
    #: Whether the customer's next message gets the agent's `with_human` notice.
    send_notice: bool
    #: The turns that the agent must answer when staff hand back.
    unanswered_turns: list[int] = Field(default_factory=list)


class RehearsalState(ConversationState):
    takeover: Takeover | None = None


def takeover_of(state: ConversationState) -> Takeover | None:
    """Always None outside a rehearsal, because an embedded app's agent keeps answering after a handover."""
    return state.takeover if isinstance(state, RehearsalState) else None


@dataclass
class RehearsalUnitOfWork:
    store: EmbeddedUnitOfWork
    state: RehearsalState
    channel: str

    async def commit(self, batch: Batch) -> None:
        takeover = self.state.takeover
        if takeover is None:
            for ticket in batch.tickets:
                if ticket.kind == "handover":
                    self.state.takeover = Takeover(ticket_id=ticket.id, send_notice=not ticket.quiet)
        elif batch.acting:
            raise TakenOver
        else:
            # A conversation has at most one open handover ticket.
            approvals = [ticket for ticket in batch.tickets if ticket.kind == "approval"]
            batch = replace(batch, tickets=approvals)
            if batch.result and batch.result.status == TurnStatus.WITH_HUMAN:
                self._leave_to_staff(takeover, batch, batch.result)
        await self.store.commit(batch)

    def _leave_to_staff(self, takeover: Takeover, batch: Batch, result: TurnResult) -> None:
        if self.channel and result.reply:  # On a channel, the notice is sent only once.
            takeover.send_notice = False
        is_opt_out = any(step.type == StepType.OPT_OUT for step in batch.steps)
        if not is_opt_out:
            takeover.unanswered_turns.append(result.turn_id)
