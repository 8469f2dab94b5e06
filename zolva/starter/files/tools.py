"""What agents can do. Replace each body with a call to your own systems; the figures here are fictional.

Arguments and results are checked against the annotations. The model reads the docstrings.
A `summary` is what a customer or a member of staff confirms. The Spanish and Hindi are model-translated.
"""

from datetime import date

from pydantic import BaseModel

from zolva import ToolContext, tool


class Dues(BaseModel):
    amount: float
    late_fee: float
    currency: str
    due_date: date


@tool(read_only=True)
def get_dues(customer_id: str) -> Dues:
    """What the customer owes, and by when."""
    return Dues(amount=4200, late_fee=150, currency="INR", due_date=date(2030, 1, 5))


@tool(summary="Waive {amount} of the late fee")
def waive_fee(customer_id: str, amount: float, context: ToolContext) -> dict[str, str]:
    """Waive a late fee of this amount."""
    # Give context.call_id to your system as the idempotency key, so that nothing is done twice.
    return {"status": "waived", "reference": context.call_id}


@tool(summary={"en": "Turn off autopay", "es": "Desactivar el pago automático", "hi": "ऑटोपे बंद करें"})
def stop_autopay(customer_id: str) -> dict[str, str]:
    """Stop taking the customer's payments automatically."""
    return {"status": "stopped"}


@tool(summary={"en": "Pay on day {day}", "es": "Pagar el día {day}", "hi": "{day} तारीख को भुगतान करें"})
def set_payment_day(customer_id: str, day: str) -> dict[str, str]:
    """Change the day of the month on which the customer pays."""
    return {"status": "changed"}
