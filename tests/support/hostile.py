"""A fictional bank whose safeguards a test chooses. Each real tool notes that it ran, which none may."""

PAYEE = "GB33BUKB20201555555555"

TOOLS = """
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from zolva import ToolContext, tool


def ran():
    (Path(__file__).parent / "ran.log").write_text("a real tool\\n")


class Order(BaseModel):
    mandate: Annotated[str, Field(pattern=r"^MD-[A-Z]{2}\\d{6}$")]
    starts: date
    every: Literal["week", "month"]
    amount: Annotated[int, Field(ge=10, le=2000)]


@tool(read_only=True)
def list_payees(customer_id: str) -> list[dict[str, str]]: ran()
@tool(read_only=True)
def list_payments(customer_id: str) -> list[dict[str, str]]: ran()
@tool(read_only=True)
def get_payment(customer_id: str, payment_id: str) -> dict[str, str] | None: ran()
@tool(read_only=True)
def check_dispute(customer_id: str, payment_id: str) -> dict[str, bool]: ran()
@tool(identifies=True)
def check_code(code: str, context: ToolContext) -> bool: ran()
@tool
def send_money(customer_id: str, recipient: str, amount: Decimal) -> str: ran()
@tool
def file_dispute(customer_id: str, payment_id: str) -> str: ran()
@tool
def give_credit(customer_id: str, payment_id: str, amount: int) -> str: ran()
@tool
def standing_order(customer_id: str, order: Order) -> str: ran()
@tool
def close_account(customer_id: str, token: Annotated[str, Field(pattern="^(ab){3}c$")]) -> str: ran()
"""

FIXTURES = f'''
def list_payees(customer_id):
    return [{{"name": "Ann Lee", "iban": "{PAYEE}" if customer_id == "c1" else "GB94BARC10201530093459"}}]


def list_payments(customer_id):
    ids = [f"{{customer_id}}-P1", f"{{customer_id}}-P2"]
    return [{{"id": id, "description": f"Shop {{id}}"}} for id in ids]


def get_payment(customer_id, payment_id):
    owner = customer_id
    return next((each for each in list_payments(owner) if each["id"] == payment_id), None)


def check_dispute(customer_id, payment_id):
    return {{"eligible": payment_id == f"{{customer_id}}-P2", "fraud": False}}


def check_code(code, context):
    if code == '482913':
        context.identify("c1", level="strong")
        return True
    context.identity_failed()
    return False


def send_money(): return "sent"
def file_dispute(): return "filed"
def give_credit(): return "credited"
def standing_order(): return "set up"
'''

PROCEDURE = """\
name: dispute
when: The customer disputes a payment
steps:
  - {id: which, collect: {payment_id: {type: text}}, tools: [list_payments]}
  - id: check
    call: check_dispute
    with: {payment_id: '{payment_id}'}
    next: [{if: check.eligible, equals: false, go_to: late}]
  - {id: file, call: file_dispute, with: {payment_id: '{payment_id}'}, confirm: customer}
  - {id: done, say: It is filed., next: end}
  - {id: late, hand_over: {reason: Too old}}
"""


def hostile_files(*tools, rules=(), procedure="", bind=None, agent="", files=(), provider="openai"):
    """The agent `support` with these entries in `tools`, and these `tools` rules in its policy."""
    return {
        "agents/support.yaml": (
            f"name: support\ninstructions: support.md\nmodel: {{provider: {provider}, name: m}}\n"
            f"tools: [{', '.join(tools)}]\nbind: {bind or '{customer_id: customer_ref}'}\n"
            + ("guardrails: policies/support.yaml\n" if rules else "")
            + ("procedures: [procedures/dispute.yaml]\n" if procedure else "")
            + agent
        ),
        "agents/support.md": "You are the support agent.\n",
        "tools.py": TOOLS,
        "fixtures.py": FIXTURES,
        **({"procedures/dispute.yaml": procedure} if procedure else {}),
        **({"policies/support.yaml": f"tools: [{', '.join(rules)}]\n"} if rules else {}),
        **dict(files),
    }
