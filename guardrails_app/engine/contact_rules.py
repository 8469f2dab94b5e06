"""Whether a customer may be contacted at a given moment: a policy's windows and caps together."""

from datetime import datetime

from agents_app.engine.contact import ContactDecision
from guardrails_app.engine.contacts import Cap, Contact, ContactLedger, TransactionLedger, earliest, exceeded
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import rule_id
from guardrails_app.engine.rules.block_contact_frequency import describe_cap


def by_windows(policy: Policy, at: datetime, timezone: str | None) -> ContactDecision:
    for window in policy.windows():
        if reason := window.objection(at, timezone):
            opening = policy.next_contact_time(at, timezone)
            return ContactDecision(
                "deferred" if opening else "refused", opening, window.key, reason, rule_id(window)
            )
    return ContactDecision()


async def by_caps(policy: Policy, contact: Contact, ledger: ContactLedger, *, claim: bool) -> ContactDecision:
    caps = _caps(policy, contact)
    broken = await ledger.claim(contact, caps) if claim else None
    if claim and broken is None:
        return ContactDecision()
    made = await ledger.contacts(contact.customer_ref, earliest(contact, caps))
    broken = broken or exceeded(contact, caps, made)
    return ContactDecision() if broken is None else _refusal(policy, contact, broken, made)


def by_caps_now(policy: Policy, contact: Contact, ledger: TransactionLedger) -> ContactDecision:
    caps = _caps(policy, contact)
    if (broken := ledger.claim_now(contact, caps)) is None:
        return ContactDecision()
    return _refusal(
        policy, contact, broken, ledger.contacts_now(contact.customer_ref, earliest(contact, caps))
    )


def _caps(policy: Policy, contact: Contact) -> list[Cap]:
    return [rule.cap for rule in policy.caps if contact.outreach or rule.applies_to == "all"]


def _refusal(policy: Policy, contact: Contact, broken: Cap, made: list[Contact]) -> ContactDecision:
    lapses = []
    for cap in _caps(policy, contact):
        times = [
            each.at for each in made if each.id != contact.id and (each.outreach or not cap.outreach_only)
        ]
        if len(times) >= cap.limit:
            lapses.append(times[-cap.limit] + cap.window)
    reason = f"The customer has already had {describe_cap(broken)}"
    rule = next(rule for rule in policy.caps if rule.cap == broken)
    return ContactDecision("refused", max(lapses, default=None), rule.key, reason, rule_id(rule))
