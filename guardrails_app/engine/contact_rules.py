"""Decides whether a policy's contact windows and caps allow a contact at a given moment."""

from datetime import datetime

from agents_app.engine.contact import ContactDecision
from guardrails_app.engine.contacts import (
    Cap,
    Contact,
    ContactLedger,
    TransactionLedger,
    counting_start,
    first_exceeded_cap,
)
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import rule_id
from guardrails_app.engine.rules.block_contact_frequency import describe_cap


def check_windows(policy: Policy, at: datetime, timezone: str | None) -> ContactDecision:
    for window in policy.windows():
        if reason := window.objection(at, timezone):
            opening = policy.next_contact_time(at, timezone)
            return ContactDecision(
                "deferred" if opening else "refused", opening, window.key, reason, rule_id(window)
            )
    return ContactDecision()


async def check_caps(
    policy: Policy, contact: Contact, ledger: ContactLedger, *, claim: bool
) -> ContactDecision:
    """Check the contact against the policy's caps. With `claim`, also record it if they allow it."""
    caps = _applicable_caps(policy, contact)
    broken = None
    if claim:
        broken = await ledger.claim(contact, caps)
        if broken is None:
            return ContactDecision()
    history = await ledger.contacts(contact.customer_ref, counting_start(contact, caps))
    broken = broken or first_exceeded_cap(contact, caps, history)
    return ContactDecision() if broken is None else _refusal(policy, contact, broken, history)


def check_caps_now(policy: Policy, contact: Contact, ledger: TransactionLedger) -> ContactDecision:
    """As `check_caps` with `claim`, for a caller inside a transaction of the ledger's database."""
    caps = _applicable_caps(policy, contact)
    if (broken := ledger.claim_now(contact, caps)) is None:
        return ContactDecision()
    history = ledger.contacts_now(contact.customer_ref, counting_start(contact, caps))
    return _refusal(policy, contact, broken, history)


def _applicable_caps(policy: Policy, contact: Contact) -> list[Cap]:
    return [rule.cap for rule in policy.caps if contact.outreach or rule.applies_to == "all"]


def _refusal(policy: Policy, contact: Contact, broken: Cap, history: list[Contact]) -> ContactDecision:
    """Build the refusal, with the time from which every cap would allow the contact."""
    free_at = []
    others = [other for other in history if other.id != contact.id]
    for cap in _applicable_caps(policy, contact):
        times = [other.at for other in others if cap.counts(other)]
        if len(times) >= cap.limit:
            free_at.append(times[-cap.limit] + cap.window)
    reason = f"The customer has already had {describe_cap(broken)}"
    rule = next(rule for rule in policy.caps if rule.cap == broken)
    return ContactDecision("refused", max(free_at, default=None), rule.key, reason, rule_id(rule))
