"""Applies each agent's contact windows and caps at the moment that outreach is sent."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from agents_app.engine.contact import ContactDecision, OutreachAttempt
from guardrails_app.engine.contact_rules import check_caps, check_caps_now, check_windows
from guardrails_app.engine.contacts import Contact, ContactLedger, TransactionLedger
from guardrails_app.engine.guardrails import Guardrails
from guardrails_app.engine.policy import Policy


class OutreachGate:
    """An agent with no policy is not limited, but what it sends counts against the caps of the others."""

    def __init__(self, guardrails: Mapping[str, Guardrails], ledger: ContactLedger) -> None:
        self._guardrails, self._ledger = guardrails, ledger

    def windows(self, attempt: OutreachAttempt) -> ContactDecision:
        policy, _ = self._policy_and_ledger(attempt, {})
        return check_windows(policy, attempt.at, attempt.timezone)

    def next_reply_time(self, agent: str, at: datetime, timezone: str | None) -> datetime | None:
        rules = self._guardrails.get(agent)
        return rules.policy.next_contact_time(at, timezone, outreach=False) if rules else at

    async def ask(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        return await self._decide(attempt, stores, claim=False)

    async def claim(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        return await self._decide(attempt, stores, claim=True)

    async def release(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> None:
        _, ledger = self._policy_and_ledger(attempt, stores)
        await ledger.release(attempt.customer_ref, attempt.delivery_id)

    def claim_now(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        ledger: TransactionLedger = stores["contacts"]
        policy, _ = self._policy_and_ledger(attempt, stores)
        of_windows = check_windows(policy, attempt.at, attempt.timezone)
        if not of_windows:
            return of_windows
        return _stricter(of_windows, check_caps_now(policy, _contact(attempt), ledger))

    def release_now(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> None:
        ledger: TransactionLedger = stores["contacts"]
        ledger.release_now(attempt.customer_ref, attempt.delivery_id)

    def _policy_and_ledger(
        self, attempt: OutreachAttempt, stores: Mapping[str, Any]
    ) -> tuple[Policy, ContactLedger]:
        own = self._guardrails.get(attempt.agent)
        policy, ledger = (own.policy, own.ledger) if own else (Policy(), self._ledger)
        return policy, stores.get("contacts", ledger)

    async def _decide(
        self, attempt: OutreachAttempt, stores: Mapping[str, Any], *, claim: bool
    ) -> ContactDecision:
        policy, ledger = self._policy_and_ledger(attempt, stores)
        of_windows = check_windows(policy, attempt.at, attempt.timezone)
        if not of_windows:
            return of_windows
        return _stricter(of_windows, await check_caps(policy, _contact(attempt), ledger, claim=claim))


def _stricter(of_windows: ContactDecision, of_caps: ContactDecision) -> ContactDecision:
    """The windows allow the contact, though one may flag it. A cap's refusal comes before that flag."""
    return of_windows if of_caps and of_windows.code else of_caps


def _contact(attempt: OutreachAttempt) -> Contact:
    return Contact(
        attempt.customer_ref,
        attempt.delivery_id,
        attempt.at,
        outreach=True,
        session_id=attempt.session_id,
        agent=attempt.agent,
        channel=attempt.channel,
    )
