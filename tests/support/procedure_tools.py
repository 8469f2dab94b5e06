"""The tools of the bank in `actions`, with typed results, for checks that need no folder."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agents_app.engine.tools import ToolRegistry
from agents_app.engine.tools.function import FunctionTool


class Payment(BaseModel):
    id: str
    merchant: str
    amount: Decimal


class Eligibility(BaseModel):
    eligible: bool
    status: Literal["open", "closed"] | None


def list_payees(customer_id: str) -> list[dict[str, str]]: ...
def list_transactions(customer_id: str) -> list[Payment]: ...
def check_dispute(customer_id: str, transaction_id: str) -> Eligibility: ...
def file_dispute(customer_id: str, transaction_id: str) -> dict[str, str]: ...
def refund(payment: str, amount: int) -> bool: ...
def unlock(customer_id: str, password: str) -> bool: ...
def send_money(
    customer_id: str, recipient: str, amount: Decimal, speed: Literal["now", "later"] = "now"
) -> str: ...


_TOOLS = [
    *(
        FunctionTool(each, None, None, read_only=True)
        for each in (list_payees, list_transactions, check_dispute)
    ),
    FunctionTool(file_dispute, None, None, summary="Dispute the payment {transaction_id}"),
    FunctionTool(send_money, None, None, summary={"en": "Send {amount}", "es": "Enviar {amount}"}),
    FunctionTool(refund, None, None),
    FunctionTool(unlock, None, None),
]
REGISTRY = ToolRegistry({tool.name: tool for tool in _TOOLS})
