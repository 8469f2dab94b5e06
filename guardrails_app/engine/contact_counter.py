"""Decides what counts as a contact, and which ledger records it.

A cap applies to the customer, so the contacts of every agent count against it.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from agents_app.engine.bus import Bus
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from guardrails_app.engine.contacts import Contact, ContactLedger, MemoryLedger, SqliteLedger
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules.block_contact_frequency import NEW_CONTACT_AFTER


def is_contact(subject: Subject) -> bool:
    """Whether the step is outreach, or a reply with no other in the `NEW_CONTACT_AFTER` before it."""
    if subject.section != "post":
        return False
    last_reply_at = subject.context.state.last_reply_at
    if subject.outreach or last_reply_at is None:
        return True
    return subject.step.at - last_reply_at >= NEW_CONTACT_AFTER


def is_counted_now(subject: Subject) -> bool:
    """Scheduled outreach is counted later, when it is sent."""
    return is_contact(subject) and not (subject.outreach and subject.step.labels.get("scheduled"))


def _anonymous(session_id: str) -> str:
    return f"session:{session_id}"


def contact_of(subject: Subject) -> Contact:
    step, context = subject.step, subject.context
    # With no verified customer, contacts are counted by conversation.
    customer = step.customer_ref or context.state.customer_ref or step.data.get("customer_ref")
    return Contact(
        str(customer or _anonymous(step.session_id)),
        str(step.data.get("delivery_id") or context.reply_id or uuid4().hex),
        step.at,
        subject.outreach,
        step.session_id,
        step.agent,
        context.channel,
    )


def ledger_for(context: TurnContext, own: ContactLedger) -> ContactLedger:
    """The ledger in the context's stores, or else `own`. A rehearsal gets one in memory."""
    if context.rehearsal:
        context.stores.setdefault("contacts", MemoryLedger())
    ledger: ContactLedger = context.stores.get("contacts", own)
    return ledger


def shared_ledger(policies: Iterable[Policy], root: Path | None) -> ContactLedger:
    """The ledger for agents whose policy names no file. If another policy names one, they share it."""
    file = min((cap.ledger for policy in policies for cap in policy.caps if cap.ledger), default=None)
    return SqliteLedger(Path(root or ".").absolute() / file) if file else MemoryLedger()


def any_cap_counts_replies(policies: Iterable[Policy]) -> bool:
    """If no cap does, replies are not recorded, which saves each turn a write that nothing would read."""
    return any(cap.applies_to == "all" for policy in policies for cap in policy.caps)


class ContactCounter:
    """A hook that records the contacts of agents that have no policy. It never refuses a contact."""

    def __init__(self, agents: Collection[str], ledger: ContactLedger) -> None:
        self._agents, self._ledger = agents, ledger

    def attach(self, bus: Bus) -> None:
        bus.on(self, name="count_contacts", vetoes=(), steps={StepType.RESPONSE})

    async def __call__(self, step: Step) -> None:
        if step.agent not in self._agents or not step.context:
            return
        if step.labels.get("source") not in (*AGENT_SOURCES, ResponseSource.OUTREACH):
            return
        subject = Subject("post", step, step.context)
        if is_counted_now(subject):
            await ledger_for(step.context, self._ledger).claim(contact_of(subject), ())


class ContactMover:
    """A hook that counts an anonymous conversation's contacts as the customer's, once they are verified."""

    def __init__(self, ledgers: Collection[ContactLedger]) -> None:
        self._ledgers = ledgers

    def attach(self, bus: Bus) -> None:
        bus.on(self, name="move_contacts", vetoes=(), steps={StepType.IDENTITY_VERIFIED})

    async def __call__(self, step: Step) -> None:
        if not step.context or not step.customer_ref:
            return
        anonymous = _anonymous(step.session_id)
        for ledger in {ledger_for(step.context, own) for own in self._ledgers}:
            for contact in await ledger.contacts(anonymous, datetime.fromtimestamp(0, UTC)):
                await ledger.claim(replace(contact, customer_ref=step.customer_ref), ())
                await ledger.release(anonymous, contact.id)
