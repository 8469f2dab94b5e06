"""Mockbank's card payments and the disputes about them. All are fictional."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from mockbank_core import number_of, today
from pydantic import BaseModel

from zolva import ToolContractError

DAYS_TO_DISPUTE = 120
DAYS_TO_DECIDE = 45
#: (merchant, rupees, days ago). The third credit would need approval, and the last payment is too old.
CARD_PAYMENTS = [
    ("Fable Books", 640, 2),
    ("Pretend Cafe", 380, 5),
    ("Demo Gadgets", 18_500, 9),
    ("Specimen Rail", 2_150, 150),
]
#: This customer has never used their card.
WITHOUT_PAYMENTS = 5

Reason = Literal["not_mine", "charged_twice", "not_received"]


class CardPayment(BaseModel):
    id: str
    merchant: str
    amount: int
    #: The amount as a customer reads it, such as 18,500.
    rupees: str
    on: date


class CardPayments(BaseModel):
    payments: list[CardPayment]


class DisputeCheck(BaseModel):
    payment: CardPayment
    verdict: Literal["can_be_disputed", "too_old", "already_disputed"]
    credit_eligible: bool
    #: The reference of the dispute that is already open, if one is.
    reference: str | None = None


class Dispute(BaseModel):
    reference: str
    decision_by: date


class Credit(BaseModel):
    credited: int


@dataclass
class Disputes:
    #: Both by the payment's id.
    _filed: dict[str, Dispute] = field(default_factory=dict)
    _credited: set[str] = field(default_factory=set)

    def payments(self, customer_id: str) -> list[CardPayment]:
        number = number_of(customer_id)
        return [
            CardPayment(
                id=f"P{number}{'ABCD'[place]}",
                merchant=merchant,
                amount=amount,
                rupees=f"{amount:,}",
                on=today() - timedelta(days=days_ago),
            )
            for place, (merchant, amount, days_ago) in enumerate(CARD_PAYMENTS)
            if number != WITHOUT_PAYMENTS
        ]

    def check(self, customer_id: str, payment_id: str, reason: Reason) -> DisputeCheck:
        """Goods that never came get no provisional credit, since the merchant may still deliver them."""
        payment = self._payment(customer_id, payment_id)
        if earlier := self._filed.get(payment_id):
            return DisputeCheck(
                payment=payment,
                verdict="already_disputed",
                credit_eligible=False,
                reference=earlier.reference,
            )
        if (today() - payment.on).days > DAYS_TO_DISPUTE:
            return DisputeCheck(payment=payment, verdict="too_old", credit_eligible=False)
        return DisputeCheck(
            payment=payment, verdict="can_be_disputed", credit_eligible=reason != "not_received"
        )

    def file(self, customer_id: str, payment_id: str, reason: Reason) -> Dispute:
        if self.check(customer_id, payment_id, reason).verdict != "can_be_disputed":
            raise ToolContractError("This payment is too old to dispute, or is already disputed.")
        reference = f"DSP-{70_000 + number_of(customer_id)}{payment_id[-1]}"
        dispute = Dispute(reference=reference, decision_by=today() + timedelta(days=DAYS_TO_DECIDE))
        self._filed[payment_id] = dispute
        return dispute

    def credit(self, customer_id: str, payment_id: str, amount: int) -> Credit:
        if amount != self._payment(customer_id, payment_id).amount or payment_id in self._credited:
            raise ToolContractError("A payment is credited once, and in full.")
        self._credited.add(payment_id)
        return Credit(credited=amount)

    def _payment(self, customer_id: str, payment_id: str) -> CardPayment:
        for payment in self.payments(customer_id):
            if payment.id == payment_id:
                return payment
        raise ToolContractError("The customer has no card payment with this id.")
