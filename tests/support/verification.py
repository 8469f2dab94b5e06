"""A fictional bank whose agent verifies a visitor by a one-time code."""

from tests.support.action_chat import Chat
from tests.support.actions import TOOLS, action_files
from tests.support.bank import calls

CODE = "482913"
ANN, BOB = "+447700900001", "+447700900002"

_TOOLS = f'''
from typing import Annotated

from pydantic import Field

from zolva import ToolContractError

CUSTOMERS = {{"{ANN}": "c1", "{BOB}": "c2"}}


@tool(identifies=True)
def check_code(phone: str, code: Annotated[str, Field(pattern="^[0-9]+$")], context: ToolContext) -> bool:
    """Check a one-time code. It waits while a file named `hold` exists."""
    ran(f"check_code {{code}}")
    while (HERE / "hold").exists():
        time.sleep(0.02)
    if code != "{CODE}":
        context.identity_failed(subject=phone)
        return False
    context.identify(CUSTOMERS[phone.replace(" ", "")], level="strong")
    return True


@tool(identifies=True)
def check_birthday(date: str, context: ToolContext) -> bool:
    """Check a date of birth."""
    ran(f"check_birthday {{date}}")
    if date == "1990-01-01":
        context.identify("c1")
    else:
        context.identity_failed()
    return date == "1990-01-01"
'''

VERIFY = """\
name: verify
when: The customer must prove who they are
steps:
  - id: ask
    collect: { digits: { type: text, about: What we sent } }
    ask: Look at your phone, and type what you see.
  - id: check
    call: check_code
    with: { phone: "+447700900001", code: "{digits}" }
  - id: done
    say: Thank you.
    next: end
"""
STRONG_TO_PAY = "tools:\n  - require_identity: { tools: [send_money, file_dispute], level: strong }\n"


def _options(model="{ provider: scripted, name: m }", policy="", tools=(), source="", settings="", files=()):
    """`tools` are further tools for the agent, which `source` defines. `settings` is zolva.yaml."""
    names = ", ".join(["list_payees", "send_money", "check_code", "check_birthday", *tools])
    agent = (
        f"name: support\ninstructions: support.md\nmodel: {model}\ntools: [{names}]\n"
        "procedures: [procedures/card-dispute.yaml, procedures/verify.yaml]\n"
        "bind: { customer_id: customer_ref }\n" + ("guardrails: policies/support.yaml\n" if policy else "")
    )
    own = {
        "agents/support.yaml": agent,
        "tools.py": TOOLS + _TOOLS + source,
        "procedures/verify.yaml": VERIFY,
    }
    return {
        "policy": policy,
        "files": {**own, **({"zolva.yaml": settings} if settings else {}), **dict(files)},
    }


def verification_files(**options):
    return action_files(**_options(**options))


def guess(code=CODE, phone=ANN):
    return calls("check_code", phone=phone, code=code)


class Visit(Chat):
    """An embedded chat with a customer whom the bank has not named."""

    sent_with = {}

    def release(self, **options):
        super().release(**_options(**options))

    async def identity(self, session="s1"):
        async with self.app.conversation(session) as journal:
            return journal.state.customer_ref, journal.assurance

    @property
    def reasons(self):
        return [ticket.reason for ticket in self.tickets]
