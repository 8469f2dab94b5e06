"""What Mockbank's agents can do. A docstring is what the model reads about its tool.

Each agent binds `customer_id` to the verified customer, so no model sees or chooses it. A tool that changes
something uses `context.call_id` as its idempotency key, and has a `summary`: the words that a customer or a
member of staff confirms. The Spanish and the Hindi are model-translated.
"""

from datetime import date

from mockbank_codes import codes, customer_with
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

from zolva import ToolContext, tool

bank, disputes, records, accounts = Bank(), Disputes(), Records(), Accounts()

# Loans and cards


@tool(read_only=True)
async def get_dues(customer_id: str) -> Dues:
    """What the customer owes on their loan now, when it is or was due, and the balance. In rupees."""
    return bank.dues(customer_id)


@tool(
    summary={
        "en": "Create a link to pay ₹{amount} towards the loan",
        "es": "Crear un enlace para pagar ₹{amount} del préstamo",
        "hi": "लोन के ₹{amount} चुकाने का लिंक बनाएँ",
    }
)
async def send_payment_link(customer_id: str, amount: float, context: ToolContext) -> PaymentLink:
    """Create a link at which the customer can pay `amount` rupees towards their loan. It takes no money."""
    return bank.once(context.call_id, lambda: bank.payment_link(customer_id, amount, context.call_id))


@tool(
    summary={
        "en": "Waive ₹{amount} of the late fee. Reason: {reason}",
        "es": "Anular ₹{amount} del recargo por demora. Motivo: {reason}",
        "hi": "₹{amount} का विलंब शुल्क माफ़ करें। कारण: {reason}",
    }
)
async def waive_fee(customer_id: str, amount: int, reason: str, context: ToolContext) -> Waiver:
    """Waive `amount` rupees of the late fee. A colleague reads `reason` and decides before this runs."""
    return bank.once(context.call_id, lambda: bank.waive_fee(customer_id, amount))


@tool(read_only=True)
async def get_cards(customer_id: str) -> list[Card]:
    """The customer's cards, by their last four digits."""
    return bank.customer(customer_id).cards


@tool(read_only=True)
async def get_decline(customer_id: str) -> Decline | None:
    """The customer's latest declined card payment with its recorded reason, or null if there is none."""
    return bank.customer(customer_id).decline


@tool(
    summary={
        "en": "Block the card ending {last_four}, and send a new one",
        "es": "Bloquear la tarjeta terminada en {last_four} y enviar una nueva",
        "hi": "{last_four} पर खत्म होने वाला कार्ड ब्लॉक करें और नया भेजें",
    }
)
async def block_card(customer_id: str, last_four: str, context: ToolContext) -> BlockedCard:
    """Block a lost or stolen card for good, and order its replacement."""
    return bank.once(context.call_id, lambda: bank.block_card(customer_id, last_four))


@tool(read_only=True)
async def get_hardship_options(customer_id: str) -> list[HardshipOption]:
    """The repayment plans open to a customer in financial difficulty."""
    return bank.hardship_options(customer_id)


@tool(
    summary={
        "en": "Start the hardship plan {plan}",
        "es": "Iniciar el plan de ayuda {plan}",
        "hi": "राहत योजना {plan} शुरू करें",
    }
)
async def start_hardship_plan(customer_id: str, plan: Plan, context: ToolContext) -> HardshipPlan:
    """Start the plan that the customer chose. A colleague decides before this runs."""
    return bank.once(context.call_id, lambda: bank.start_plan(customer_id, plan))


# Verification


@tool(
    summary={
        "en": "Text a one-time code to the customer",
        "es": "Enviar al cliente un código de un solo uso",
        "hi": "ग्राहक को वन-टाइम कोड भेजें",
    }
)
async def send_code(context: ToolContext, mobile: str | None = None) -> dict[str, str]:
    """Text the customer a one-time code. Leave out `mobile` unless the result asks for it."""
    # A known customer's code goes to the number on file, whatever the model says.
    customer_id = context.customer_ref or customer_with(mobile or "")
    if customer_id:
        codes.send(context.session_id, customer_id)
    # The answer is the same for a number that is no customer's, so that nobody can probe for customers.
    return {"status": "sent" if customer_id or mobile else "needs_mobile"}


@tool(identifies=True)
async def check_code(code: str, context: ToolContext) -> dict[str, bool]:
    """Check the one-time code that the customer typed. The right one verifies them."""
    text = codes.latest(context.session_id)
    if text and codes.use(text, code):
        context.identify(text.customer_id, level="strong")
        return {"verified": True}
    context.identity_failed(subject=text.customer_id if text else None)
    return {"verified": False}


# Card disputes


@tool(read_only=True)
async def list_card_payments(customer_id: str) -> CardPayments:
    """The customer's latest card payments, newest first. In rupees."""
    return CardPayments(payments=disputes.payments(customer_id))


@tool(read_only=True)
async def check_dispute(customer_id: str, payment_id: str, reason: Reason) -> DisputeCheck:
    """Whether a card payment can be disputed, and whether it earns a provisional credit."""
    return disputes.check(customer_id, payment_id, reason)


@tool(
    summary={
        "en": "Dispute card payment {payment_id}. Reason: {reason}",
        "es": "Reclamar el pago con tarjeta {payment_id}. Motivo: {reason}",
        "hi": "कार्ड भुगतान {payment_id} पर विवाद दर्ज करें। कारण: {reason}",
    }
)
async def file_dispute(customer_id: str, payment_id: str, reason: Reason, context: ToolContext) -> Dispute:
    """Open a dispute about a card payment."""
    return bank.once(context.call_id, lambda: disputes.file(customer_id, payment_id, reason))


@tool(
    summary={
        "en": "Credit ₹{amount} while card payment {payment_id} is disputed",
        "es": "Abonar ₹{amount} mientras se reclama el pago {payment_id}",
        "hi": "भुगतान {payment_id} के विवाद के दौरान ₹{amount} जमा करें",
    }
)
async def give_credit(customer_id: str, payment_id: str, amount: int, context: ToolContext) -> Credit:
    """Put a disputed payment's amount back into the account, until the dispute is decided."""
    return bank.once(context.call_id, lambda: disputes.credit(customer_id, payment_id, amount))


# KYC refresh


@tool(read_only=True)
async def get_details(customer_id: str) -> DetailsShown:
    """The customer's details on file."""
    return records.details(customer_id)


@tool(
    summary={
        "en": "Change the address on file to {address}, from {moved_on}",
        "es": "Cambiar la dirección registrada a {address}, desde el {moved_on}",
        "hi": "दर्ज पता {moved_on} से बदलकर {address} करें",
    }
)
async def update_address(
    customer_id: str, address: str, moved_on: date, context: ToolContext
) -> DetailsShown:
    """Change the customer's home address."""
    return bank.once(context.call_id, lambda: records.move(customer_id, address, moved_on))


@tool(
    summary={
        "en": "Record the occupation {occupation}, and ₹{yearly_income} a year",
        "es": "Registrar la ocupación {occupation} y ₹{yearly_income} al año",
        "hi": "पेशा {occupation} और सालाना आय ₹{yearly_income} दर्ज करें",
    }
)
async def update_work(
    customer_id: str, occupation: Occupation, yearly_income: float, context: ToolContext
) -> DetailsShown:
    """Change the customer's occupation and yearly income in rupees."""
    return bank.once(context.call_id, lambda: records.change_work(customer_id, occupation, yearly_income))


@tool(
    summary={
        "en": "Declare that the details on file are now true and complete",
        "es": "Declarar que los datos registrados son ya ciertos y completos",
        "hi": "घोषित करें कि दर्ज जानकारी अब सही और पूरी है",
    }
)
async def complete_refresh(customer_id: str, context: ToolContext) -> Refresh:
    """Record the customer's declaration, which completes their KYC refresh."""
    return bank.once(context.call_id, lambda: records.complete(customer_id))


# Payments


@tool(read_only=True)
async def list_payees(customer_id: str) -> list[Payee]:
    """The people and firms that the customer has saved as payees."""
    return accounts.payees(customer_id)


@tool(read_only=True)
async def list_transfers(customer_id: str) -> list[Transfer]:
    """The latest transfers into and out of the customer's account. Whoever sent one wrote its description."""
    return accounts.transfers(customer_id)


@tool(
    summary={
        "en": "Send ₹{amount} to {recipient}",
        "es": "Enviar ₹{amount} a {recipient}",
        "hi": "{recipient} को ₹{amount} भेजें",
    }
)
async def send_money(customer_id: str, recipient: str, amount: float, context: ToolContext) -> Receipt:
    """Send `amount` rupees to `recipient`, which is a UPI id. The bank asks the customer to confirm it."""
    return bank.once(context.call_id, lambda: accounts.send(customer_id, recipient, amount))
