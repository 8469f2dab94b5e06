"""A fictional bank whose agent has a payment to confirm and a procedure for disputes."""

from tests.support.bank import write_files

TOOLS = '''
import time
from decimal import Decimal
from pathlib import Path

from zolva import ToolContext, tool

HERE = Path(__file__).parent
PAYMENTS = {"T1": "Corner Books", "T2": "Night Owl Taxi", "T0": "Old Mill Cafe"}


def ran(line):
    with open(HERE / "ran.log", "a") as log:
        log.write(line + "\\n")


@tool(read_only=True)
def list_payees(customer_id: str) -> list[dict[str, str]]:
    """The customer's payees."""
    return [{"name": "Ann Lee", "iban": "GB33BUKB20201555555555"}]


@tool(summary={"en": "Send {amount} to {recipient}", "es": "Enviar {amount} a {recipient}"})
def send_money(customer_id: str, recipient: str, amount: Decimal, note: str = "") -> dict[str, str]:
    """Pay someone. It waits while a file named `hold` exists."""
    ran(f"send_money {customer_id} {recipient} {amount}")
    while (HERE / "hold").exists():
        time.sleep(0.02)
    return {"receipt": "R-1"}


@tool(read_only=True)
def list_transactions(customer_id: str) -> list[dict[str, str]]:
    """Recent card payments."""
    return [{"id": id, "merchant": merchant} for id, merchant in PAYMENTS.items()]


@tool(read_only=True)
def check_dispute(customer_id: str, transaction_id: str) -> dict[str, bool]:
    """Whether a payment can still be disputed."""
    ran(f"check_dispute {customer_id} {transaction_id}")
    return {"eligible": transaction_id in ("T1", "T2")}


@tool(summary="Dispute the payment {transaction_id}")
def file_dispute(customer_id: str, transaction_id: str, context: ToolContext) -> dict[str, str]:
    """Open a dispute. It waits while a file named `hold` exists."""
    ran(f"file_dispute {customer_id} {transaction_id}")
    while (HERE / "hold").exists():
        time.sleep(0.02)
    return {"reference": f"D-{transaction_id}"}
'''

DISPUTE = """\
name: card-dispute
when: The customer does not recognise a card payment
steps:
  - id: which
    collect: { transaction_id: { type: text, about: The payment in question } }
    instructions: Show the recent payments and ask which one it is.
    tools: [list_transactions]
  - id: check
    call: check_dispute
    with: { transaction_id: "{transaction_id}" }
    next: [{ if: check.eligible, equals: false, go_to: too_late }]
  - id: file
    call: file_dispute
    with: { transaction_id: "{transaction_id}" }
    confirm: customer
  - id: done
    say: "Your dispute is open. Its reference is {file.reference}."
    next: end
  - id: too_late
    hand_over: { reason: The payment is too old to dispute here }
"""


def action_files(
    model="{ provider: scripted, name: m }", *, procedure=DISPUTE, policy="", agent="", files=()
):
    """The agent `support`. `agent` adds lines to its file, and `files` adds or replaces files."""
    return {
        "agents/support.yaml": (
            f"name: support\ninstructions: support.md\nmodel: {model}\n"
            "tools: [list_payees, { name: send_money, confirm: customer }]\n"
            "procedures: [procedures/card-dispute.yaml]\n"
            "bind: { customer_id: customer_ref }\n"
            + ("guardrails: policies/support.yaml\n" if policy else "")
            + agent
        ),
        "agents/support.md": "You are the support agent.\n",
        "procedures/card-dispute.yaml": procedure,
        "tools.py": TOOLS,
        **({"policies/support.yaml": policy} if policy else {}),
        **dict(files),
    }


def write_action_bank(folder, **options):
    write_files(folder, action_files(**options))
    return folder
