"""What counts as a contact. A cap is the customer's, so every agent's contacts count against it."""

from collections.abc import Collection, Iterable
from pathlib import Path
from uuid import uuid4

from agents_app.engine.bus import Bus
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine.contacts import Contact, ContactLedger, MemoryLedger, SqliteLedger
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules.block_contact_frequency import NEW_CONTACT_AFTER


def is_contact(subject: Subject) -> bool:
    """Outreach, or the first reply after a quiet day."""
    last = subject.context.state.last_reply_at
    return subject.section == "post" and (
        subject.outreach or last is None or subject.step.at - last >= NEW_CONTACT_AFTER
    )


def is_counted_now(subject: Subject) -> bool:
    """Scheduled outreach is counted later, when it is sent."""
    return is_contact(subject) and not (subject.outreach and subject.step.labels.get("scheduled"))


def contact_of(subject: Subject) -> Contact:
    step, context = subject.step, subject.context
    # With no verified customer, the conversation is all there is to count by.
    customer = step.customer_ref or context.state.customer_ref or step.data.get("customer_ref")
    return Contact(
        str(customer or f"session:{step.session_id}"),
        str(step.data.get("delivery_id") or uuid4().hex),
        step.at,
        subject.outreach,
        step.session_id,
        step.agent,
        context.channel,
    )


def ledger_for(context: TurnContext, own: ContactLedger) -> ContactLedger:
    if context.rehearsal:
        context.stores.setdefault("contacts", MemoryLedger())
    ledger: ContactLedger = context.stores.get("contacts", own)
    return ledger


def shared_ledger(policies: Iterable[Policy], root: Path | None) -> ContactLedger:
    """Where agents count if their own policy names no file: with those whose policy does."""
    file = min((cap.ledger for policy in policies for cap in policy.caps if cap.ledger), default=None)
    return SqliteLedger(Path(root or ".").absolute() / file) if file else MemoryLedger()


def any_cap_counts_replies(policies: Iterable[Policy]) -> bool:
    """If none does, recording a reply would cost its turn a write that nothing reads."""
    return any(cap.applies_to == "all" for policy in policies for cap in policy.caps)


class ContactCounter:
    """A hook that counts the contacts of agents with no policy. It refuses none."""

    def __init__(self, agents: Collection[str], ledger: ContactLedger) -> None:
        self._agents, self._ledger = agents, ledger

    def attach(self, bus: Bus) -> None:
        bus.on(self, name="count_contacts", vetoes=(), steps={"response"})

    async def __call__(self, step: Step) -> None:
        if step.agent in self._agents and step.context and step.labels.get("source") in ("model", "outreach"):
            subject = Subject("post", step, step.context)
            if is_counted_now(subject):
                await ledger_for(step.context, self._ledger).claim(contact_of(subject), ())
