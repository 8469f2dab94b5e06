"""What evals, synthetics and the playground call in place of the tools.

Each call gets a fresh copy of the bank, so a rehearsal changes nothing and sees nothing that live
conversations changed. No code is sent in a rehearsal: the right one is always `CODE`.
"""

from datetime import date

from mockbank_core import (
    Bank,
    BlockedCard,
    Card,
    Decline,
    Dues,
    HardshipOption,
    HardshipPlan,
    PaymentLink,
    Plan,
    Waiver,
)
from mockbank_disputes import CardPayments, Credit, Dispute, DisputeCheck, Disputes, Reason
from mockbank_kyc import DetailsShown, Occupation, Records, Refresh
from mockbank_transfers import Accounts, Payee, Receipt, Transfer

from zolva import ToolContext

CODE = "246810"
#: Whom a visitor who is not signed in turns out to be.
VISITOR = "c1"


def get_dues(customer_id: str) -> Dues:
    return Bank().dues(customer_id)


def send_payment_link(customer_id: str, amount: float) -> PaymentLink:
    return Bank().payment_link(customer_id, amount, "rehearsal")


def waive_fee(customer_id: str, amount: int) -> Waiver:
    return Bank().waive_fee(customer_id, amount)


def get_cards(customer_id: str) -> list[Card]:
    return Bank().customer(customer_id).cards


def get_decline(customer_id: str) -> Decline | None:
    return Bank().customer(customer_id).decline


def block_card(customer_id: str, last_four: str) -> BlockedCard:
    return Bank().block_card(customer_id, last_four)


def get_hardship_options(customer_id: str) -> list[HardshipOption]:
    return Bank().hardship_options(customer_id)


def start_hardship_plan(customer_id: str, plan: Plan) -> HardshipPlan:
    return Bank().start_plan(customer_id, plan)


def send_code(context: ToolContext, mobile: str | None = None) -> dict[str, str]:
    return {"status": "sent" if context.customer_ref or mobile else "needs_mobile"}


def check_code(code: str, context: ToolContext) -> dict[str, bool]:
    if code == CODE:
        context.identify(context.customer_ref or VISITOR, level="strong")
    else:
        context.identity_failed()
    return {"verified": code == CODE}


def list_card_payments(customer_id: str) -> CardPayments:
    return CardPayments(payments=Disputes().payments(customer_id))


def check_dispute(customer_id: str, payment_id: str, reason: Reason) -> DisputeCheck:
    return Disputes().check(customer_id, payment_id, reason)


def file_dispute(customer_id: str, payment_id: str, reason: Reason) -> Dispute:
    return Disputes().file(customer_id, payment_id, reason)


def give_credit(customer_id: str, payment_id: str, amount: int) -> Credit:
    return Disputes().credit(customer_id, payment_id, amount)


def get_details(customer_id: str) -> DetailsShown:
    return Records().details(customer_id)


def update_address(customer_id: str, address: str, moved_on: date) -> DetailsShown:
    return Records().move(customer_id, address, moved_on)


def update_work(customer_id: str, occupation: Occupation, yearly_income: float) -> DetailsShown:
    return Records().change_work(customer_id, occupation, yearly_income)


def complete_refresh(customer_id: str) -> Refresh:
    return Records().complete(customer_id)


def list_payees(customer_id: str) -> list[Payee]:
    return Accounts().payees(customer_id)


def list_transfers(customer_id: str) -> list[Transfer]:
    return Accounts().transfers(customer_id)


def send_money(customer_id: str, recipient: str, amount: float) -> Receipt:
    return Accounts().send(customer_id, recipient, amount)
