"""A small fictional bank for tests: a workspace, its tools and shorthand for scripted replies."""

import itertools
from pathlib import Path

from zolva.bridge import LLMResponse, ToolCall

_ids = itertools.count(1)

TOOLS = '''
import time
from pathlib import Path

from zolva import ToolContext, tool

HERE = Path(__file__).parent


def ran(line):
    with open(HERE / "ran.log", "a") as log:
        log.write(line + "\\n")


@tool
def get_dues(customer_id: str) -> dict[str, int]:
    """What the customer owes."""
    ran(f"get_dues {customer_id}")
    return {"due": {"c1": 4200}.get(customer_id, 99)}


@tool
def refund(customer_id: str, amount: int, context: ToolContext) -> str:
    """Pay money back."""
    ran(f"refund {customer_id} {amount}")
    return "refunded"


@tool
def pay(customer_id: str, amount: int, context: ToolContext) -> str:
    """Take a payment. It waits while a file named `hold` exists."""
    ran(f"pay {customer_id} {amount}")
    while (HERE / "hold").exists():
        time.sleep(0.02)
    return "paid"
'''
#: The same tools, except that a refund of 13 raises.
FAILING_TOOLS = TOOLS.replace(
    '    return "refunded"',
    '    if amount == 13:\n        raise RuntimeError("The ledger is closed")\n    return "refunded"',
)


def bank_files(model="{ provider: scripted, name: m }", **more):
    """Agents `support` and `hardship`. Keywords add or replace files: `policy` is support's guardrails."""
    policy = more.pop("policy", None)
    return {
        "agents/support.yaml": (
            f"name: support\ninstructions: support.md\nmodel: {model}\n"
            "tools: [get_dues, pay, { name: refund, confirm: human }]\n"
            "bind: { customer_id: customer_ref }\nhandoffs: [hardship, human-escalation]\n"
            + ("guardrails: policies/support.yaml\n" if policy else "")
            + more.pop("support", "")
        ),
        "agents/support.md": "You are the support agent.\n",
        "agents/hardship.yaml": (
            f"name: hardship\ninstructions: hardship.md\nmodel: {model}\ntools: [get_dues, refund]\n"
            "handoffs: [human-escalation]\n" + more.pop("hardship", "")
        ),
        "agents/hardship.md": "You are the hardship agent.\n",
        "tools.py": TOOLS,
        **({"policies/support.yaml": policy} if policy else {}),
        **more.pop("files", {}),
    }


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Path(folder)


def ran(folder):
    """One line for each time that a tool of this workspace really ran."""
    log = Path(folder, "ran.log")
    return log.read_text().splitlines() if log.exists() else []


def says(text):
    return LLMResponse(text=text)


def tool_call(name, /, **args):
    return ToolCall(id=f"call{next(_ids)}", name=name, args=args)


def calls(name, /, **args):
    return LLMResponse(tool_calls=[tool_call(name, **args)])
