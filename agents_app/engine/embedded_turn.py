"""Runs one turn of an embedded app or a rehearsal."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from agents_app.engine.orchestrator import CannedReply, Journal, TurnResult, TurnRunner
from agents_app.engine.rehearsal_unit_of_work import takeover_of
from agents_app.engine.tickets import ApprovalDecision


class EmbeddedTurn:
    """One turn in a conversation from `EmbeddedApp.conversation`.

    In a rehearsal, it gives the `TurnRunner` the same facts about an open handover as the server does.
    """

    def __init__(self, journal: Journal, agent: str) -> None:
        self._takeover = takeover_of(journal.state)
        self._runner = TurnRunner(journal, agent, with_human=self._takeover is not None)

    async def answer(
        self, text: str, meta: Mapping[str, Any] | None, canned: CannedReply | None = None
    ) -> TurnResult:
        send_notice = self._takeover is None or self._takeover.send_notice
        return self._with_open_ticket(
            await self._runner.answer(text, meta, notify=send_notice, canned=canned)
        )

    async def add_to_burst(
        self, text: str, meta: Mapping[str, Any] | None, arrived_at: datetime
    ) -> TurnResult | None:
        send_notice = self._takeover is None or self._takeover.send_notice
        result = await self._runner.add_to_burst(text, meta, arrived_at, notify=send_notice)
        return result and self._with_open_ticket(result)

    async def end_wait(self, *, more_follows: bool) -> TurnResult:
        return self._with_open_ticket(await self._runner.end_wait(more_follows=more_follows))

    async def apply_decision(self, approval_id: str, decision: ApprovalDecision, reason: str) -> TurnResult:
        return self._with_open_ticket(await self._runner.apply_decision(approval_id, decision, reason))

    def _with_open_ticket(self, result: TurnResult) -> TurnResult:
        """A turn that was left to staff names their ticket."""
        return replace(result, ticket_id=self._takeover.ticket_id) if self._takeover else result
