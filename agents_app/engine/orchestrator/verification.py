"""Raises a conversation's identity, on the word of the bank or of a tool, and limits failed attempts."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from agents_app.engine.identity.attempts import ATTEMPTS, AttemptLimit, AttemptStore
from agents_app.engine.identity.claims import Failed, Identified
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.identity.subjects import keys_of_failure, keys_of_success
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.state import RunningCall
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import Label, StepType


def take_assurance(journal: Journal, level: Assurance | None, verified_at: datetime | None = None) -> None:
    """Take the level that the turn's message carries. Call it after `ConversationState.identify`."""
    state = journal.state
    if level is None:
        # On a channel, the customer of a message that names none is known only from the address.
        if state.customer_ref and state.identified_by is None and journal.context.channel:
            state.identified_by = "address"
        return
    state.identified_by = "bank"
    if level == "strong":
        until = _strong_until(journal, verified_at or journal.clock())
        if until > max(state.strong_until or journal.clock(), journal.clock()):
            state.strong_until = until
            journal.was_stepped_up = True


async def record_step_up(journal: Journal) -> None:
    """Audit a message that made the customer `strong`. For `basic`, its `customer_ref` is the record."""
    if journal.was_stepped_up and (until := journal.state.strong_until):
        journal.was_stepped_up = False
        data = {"strong_until": until.isoformat()}
        await journal.record(journal.step(StepType.IDENTITY_VERIFIED, data, level="strong", by="bank"))


def _strong_until(journal: Journal, verified_at: datetime) -> datetime:
    return verified_at + timedelta(minutes=journal.runtime.settings.identity.strong_minutes)


def _limit(journal: Journal) -> AttemptLimit:
    settings = journal.runtime.settings.identity
    return AttemptLimit(settings.attempts, journal.clock() - timedelta(minutes=settings.window_minutes))


def _failures_here(journal: Journal) -> list[datetime]:
    since = _limit(journal).since
    return [at for at in journal.state.failed_attempts if at > since]


def _store(journal: Journal) -> AttemptStore:
    store: AttemptStore = journal.context.stores[ATTEMPTS]
    return store


async def require_attempts_left(journal: Journal, call: RunningCall) -> None:
    """Stop an identifying tool before it runs, if this conversation has used up its attempts."""
    if len(_failures_here(journal)) >= _limit(journal).attempts:
        raise await _refusal(journal, call, "locked")


async def count_failures(
    journal: Journal, call: RunningCall, args: Mapping[str, Any], claims: Sequence[Identified | Failed]
) -> int:
    """Count the call's failed attempts, and return the highest count that one of them reached."""
    state, limit, highest = journal.state, _limit(journal), 0
    for claim in [each for each in claims if isinstance(each, Failed)][: limit.attempts]:
        state.failed_attempts = (*_failures_here(journal), journal.clock())
        count = len(state.failed_attempts)
        if keys := keys_of_failure(claim.subject, args):
            count = max(count, await _store(journal).add(keys, journal.session_id, journal.clock(), limit))
        labels: dict[str, Label] = {"tool": call.tool, "attempt": count, "limit": limit.attempts}
        await journal.record(journal.step(StepType.IDENTITY_FAILED, _about(call), actor=None, **labels))
        highest = max(highest, count)
    return highest


async def act_on_claims(
    journal: Journal, call: RunningCall, args: Mapping[str, Any], claims: Sequence[Identified | Failed]
) -> None:
    """Act on what a tool that returned in time has said. Raises `HandoverNeeded` if it is not accepted."""
    state, limit = journal.state, _limit(journal)
    if await count_failures(journal, call, args, claims) >= limit.attempts:
        raise await _refusal(journal, call, "locked")
    named = [each for each in claims if isinstance(each, Identified)]
    if not named:
        return
    keys = [key for each in named for key in keys_of_success(each, args)]
    if await _store(journal).count(keys, limit.since) >= limit.attempts:
        # From outside, this must look like a wrong guess, or guessing could go on.
        state.failed_attempts = (*_failures_here(journal), journal.clock())
        raise await _refusal(journal, call, "locked")
    customer_ref = state.customer_ref or named[0].customer_ref
    if any(each.customer_ref != customer_ref for each in named):
        raise await _refusal(journal, call, "other_customer")
    level: Assurance = "strong" if any(each.level == "strong" for each in named) else "basic"
    await _identify(journal, call, customer_ref, level)


async def _identify(journal: Journal, call: RunningCall, customer_ref: str, level: Assurance) -> None:
    """Commit at once: a message that is still queued may have given the conversation another customer."""
    state = journal.state
    before = state.customer_ref, state.identified_by, state.strong_until
    state.customer_ref = customer_ref
    if state.identified_by != "bank":
        state.identified_by = "tool"
    data = _about(call)
    if level == "strong":
        state.strong_until = _strong_until(journal, journal.clock())
        data["strong_until"] = state.strong_until.isoformat()
    step = journal.step(StepType.IDENTITY_VERIFIED, data, level=level, by="tool", tool=call.tool)
    try:
        await journal.commit(acting=False, steps=[await journal.observe(step)])
    except WrongCustomer:
        state.customer_ref, state.identified_by, state.strong_until = before
        raise await _refusal(journal, call, "other_customer") from None


async def _refusal(journal: Journal, call: RunningCall, cause: str) -> HandoverNeeded:
    """The other customer is not recorded, since erasing them would not reach this conversation."""
    await journal.record(journal.step(StepType.IDENTITY_REFUSED, _about(call), tool=call.tool, cause=cause))
    if cause == "other_customer":
        trigger = f"{call.tool} identified another customer than the one this conversation is with"
        return HandoverNeeded(HandoverReason.IDENTITY_CONFLICT, trigger)
    settings = journal.runtime.settings.identity
    trigger = (
        f"Verification has reached its limit of failed attempts, which is {settings.attempts} in "
        f"{settings.window_minutes} minutes. Until that time has passed, the agent accepts no further attempt"
    )
    return HandoverNeeded(HandoverReason.IDENTITY_LOCKED, trigger)


def _about(call: RunningCall) -> dict[str, Any]:
    return {"name": call.tool, "call_id": call.call_id}
