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
from guardrails_app.engine.rules.block_outside_window import next_opening


def check_windows(policy: Policy, at: datetime, timezone: str | None) -> ContactDecision:
    """A closed window that only flags allows the contact, and gives the decision its code."""
    windows = sorted(policy.windows(), key=policy.only_flags)
    for window in windows:
        if reason := window.objection(at, timezone):
            if policy.only_flags(window):
                return ContactDecision("allowed", None, window.key, reason, rule_id(window))
            opening = next_opening([each for each in windows if not policy.only_flags(each)], at, timezone)
            return ContactDecision(
                "deferred" if opening else "refused", opening, window.key, reason, rule_id(window)
            )
    return ContactDecision()


async def check_caps(
    policy: Policy, contact: Contact, ledger: ContactLedger, *, claim: bool
) -> ContactDecision:
    """Check the contact against the policy's caps. With `claim`, also record it if they allow it.

    An exceeded cap that only flags allows the contact, and gives the decision its code.
    """
    enforced, caps = _applicable_caps(policy, contact)
    broken = None
    if claim:
        broken = await ledger.claim(contact, caps)
        if broken is None:
            return ContactDecision()
        if broken not in enforced:
            broken = await ledger.claim(contact, enforced) or broken
    history = await ledger.contacts(contact.customer_ref, counting_start(contact, caps))
    broken = broken or first_exceeded_cap(contact, caps, history)
    return ContactDecision() if broken is None else _decision(policy, contact, broken, history)


def check_caps_now(policy: Policy, contact: Contact, ledger: TransactionLedger) -> ContactDecision:
    """As `check_caps` with `claim`, for a caller inside a transaction of the ledger's database."""
    enforced, caps = _applicable_caps(policy, contact)
    if (broken := ledger.claim_now(contact, caps)) is None:
        return ContactDecision()
    if broken not in enforced:
        broken = ledger.claim_now(contact, enforced) or broken
    history = ledger.contacts_now(contact.customer_ref, counting_start(contact, caps))
    return _decision(policy, contact, broken, history)


def _applicable_caps(policy: Policy, contact: Contact) -> tuple[list[Cap], list[Cap]]:
    """The caps that can refuse the contact, and then those followed by the caps that only flag it."""
    rules = [rule for rule in policy.caps if contact.outreach or rule.applies_to == "all"]
    enforced = [rule.cap for rule in rules if not policy.only_flags(rule)]
    return enforced, [*enforced, *(rule.cap for rule in rules if policy.only_flags(rule))]


def _decision(policy: Policy, contact: Contact, broken: Cap, history: list[Contact]) -> ContactDecision:
    """What an exceeded cap decides. A refusal has the time from which every cap would allow the contact."""
    reason = f"The customer has already had {describe_cap(broken)}"
    rule = min((rule for rule in policy.caps if rule.cap == broken), key=policy.only_flags)
    if policy.only_flags(rule):
        return ContactDecision("allowed", None, rule.key, reason, rule_id(rule))
    free_at = []
    others = [other for other in history if other.id != contact.id]
    enforced, _ = _applicable_caps(policy, contact)
    for cap in enforced:
        times = [other.at for other in others if cap.counts(other)]
        if len(times) >= cap.limit:
            free_at.append(times[-cap.limit] + cap.window)
    return ContactDecision("refused", max(free_at, default=None), rule.key, reason, rule_id(rule))
