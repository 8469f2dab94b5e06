"""The server's unit of work: history, audit rows, ticket and delivery in one transaction."""

import asyncio
import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.hooks import turn_hooks
from agents_app.conversations.models import Conversation, Progress, Turn, TurnKind
from agents_app.engine.identity.codes import has_marker
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.orchestrator import AgentPaused, Batch, CommitError, TakenOver, TurnResult, TurnStatus
from agents_app.engine.orchestrator.unit_of_work import as_data
from agents_app.releases import live
from agents_app.server import background, clock, database
from zolva_base import fast_sql

logger = logging.getLogger(__name__)


class LeaseLost(database.JobDeclined, CommitError):
    def __init__(self) -> None:
        super().__init__("Another process has taken this conversation up, or it was erased.")


class _Paused(database.JobDeclined, AgentPaused):
    pass


class ServerUnitOfWork:
    def __init__(self, claim: inbox.Claim) -> None:
        self._claim = claim
        #: After the last commit: how the turn ended, and whether further turns wait.
        self.result: TurnResult | None = None
        self.more_turns_wait = False
        #: If set, the next commit leaves the turn `WAITING` for this long, or until another is queued.
        self.wait_seconds: float | None = None

    async def commit(self, batch: Batch) -> None:
        state = batch.state.model_dump_json()
        try:
            self.more_turns_wait = await database.write(
                lambda: self._store(batch, state), order=self._claim.conversation.id
            )
        except (TakenOver, AgentPaused, CommitError, WrongCustomer):
            raise
        except Exception as error:
            raise CommitError(f"The turn could not be recorded: {type(error).__name__}") from error
        if self.wait_seconds and not self.more_turns_wait:
            # Any replica's next sweep would find the turn. This only makes the reply punctual.
            asyncio.get_running_loop().call_later(self.wait_seconds, background.wake_now, inbox.SWEEP_JOB)
        for hooks in turn_hooks:
            try:
                if hooks.after_commit:
                    hooks.after_commit(self._claim.turn, batch)
            except Exception:
                logger.exception("An after_commit hook raised")

    def _store(self, batch: Batch, state: str) -> bool:
        claimed = self._claim.conversation
        conversation = inbox.lock(claimed.id)
        if conversation is None or conversation.epoch != claimed.epoch:
            raise LeaseLost
        if conversation.created_at != claimed.created_at:  # It was erased, and a new one has the same id.
            raise LeaseLost
        if batch.acting and (conversation.with_human or conversation.takeovers != claimed.takeovers):
            raise TakenOver
        if batch.by_agent and live.is_paused(batch.state.agent):
            raise _Paused
        changes: dict[str, Any] = {"state": state, "agent": batch.state.agent, "turns": batch.state.turns}
        if batch.state.customer_ref not in (None, conversation.customer_ref):
            # A tool has named the customer.
            if conversation.customer_ref is not None:
                raise WrongCustomer
            changes["customer_ref"] = batch.state.customer_ref
        changes["language"] = batch.state.language or ""
        changes["progress"] = Progress.RECORDED
        question = None if conversation.with_human else batch.state.confirmation
        if question or conversation.confirm_by:
            changes["confirm_by"] = question and question.expires_at
        for message in batch.messages:
            if message.role == "user" and has_marker(message.content):
                changes |= inbox.forget_codes(conversation, self._claim.turn, message.content)
        is_parked = False
        if self.wait_seconds is not None:
            changes["progress"] = Progress.WAITING
            is_parked = self.wait_seconds > 0 and conversation.accepted == conversation.finished + 1
            if is_parked:
                until = clock.now() + timedelta(seconds=self.wait_seconds)
                changes |= {"lease_until": until, "lease_owner": ""}
        if (result := batch.result) is not None:
            if "burst" in self._claim.turn.payload:
                self._store_burst(conversation, result)
            if result.status == TurnStatus.WITH_HUMAN:
                result = replace(result, ticket_id=conversation.ticket_id or None)
                if not conversation.with_human and (
                    turns := self._claim.turn.unanswered_turns(result.turn_id)
                ):
                    # Staff handed back while this turn ran, so nobody has answered the customer yet.
                    inbox.enqueue(conversation, TurnKind.ANSWER_BACKLOG, {"turns": turns})
            changes |= {"progress": Progress.IDLE, "finished": conversation.finished + 1}
            changes |= {"status": result.status, "updated_at": timezone.now()}
            if changes["finished"] == conversation.accepted:
                changes |= {"lease_until": None, "lease_owner": ""}
            fast_sql.update(Turn, self._claim.turn.id, result=as_data(result))
        fast_sql.update(Conversation, conversation.id, **changes)
        for name, value in changes.items():
            setattr(conversation, name, value)
        for message in batch.messages:
            if message.role == "user":
                message.data["accepted_as"] = self._claim.turn.id
        inbox.append(conversation, batch.messages)
        # Hooks may add steps. They get a copy, because this job may be run twice.
        own = replace(batch, steps=list(batch.steps), result=result)
        for hooks in turn_hooks:
            if hooks.on_commit:
                hooks.on_commit(conversation, own)
        database.audit(own.steps)
        self.result = result
        return conversation.accepted > conversation.finished and not is_parked

    def _store_burst(self, conversation: Conversation, result: TurnResult) -> None:
        """Record which messages waited for this turn, so that they are answered if it did not do so."""
        turn = self._claim.turn
        fast_sql.update(Turn, turn.id, payload=turn.payload)
        if result.status == TurnStatus.BLOCKED and (turns := turn.burst_cut_short(result.turn_id)):
            inbox.enqueue(conversation, TurnKind.ANSWER_BACKLOG, {"turns": turns})
