"""Two replicas of a bank with confirmations, procedures, tool rules and verification."""

import json
from itertools import cycle
from uuid import uuid4

from tests.replicas.cluster import END_WAITS, SECRETS, Cluster, unique
from tests.support import tool_rules, verification
from tests.support.bank import ran
from tests.support.obedient import model_entry, obey, order
from tests.support.server import until
from zolva import sign_payload

#: Holds a confirmed call before it is committed, while a file is named for its conversation.
PLUGIN = """
import asyncio
from pathlib import Path

from zolva import register_hook

HERE = Path(__file__).parent


async def hold(step):
    name = step.session_id.rpartition(":")[2]
    while step.data.get("confirmed") and (HERE / f"hold-{name}").exists():
        (HERE / f"held-{name}").touch()
        await asyncio.sleep(0.02)


register_hook(hold, steps=["tool_call"])
"""
POLICY = """\
tools:
  - require_source: { tool: transfer, field: to, from: [customer, saved_payees.iban] }
    action: ask_staff
  - require_before: { tool: credit, after: assess, field: eligible, equals: true, same: [payment] }
"""
ECHO = '''

@tool(read_only=True)
def read_note(customer_id: str) -> str:
    """The note on the account."""
    return "yes"
'''
#: The webhook channels, with their `burst_seconds`.
PAUSES = {"app": 0, "burst": 0.3, "patient": 30}


class ActingCluster(Cluster):
    """The agent `support` has confirmations and a procedure. `payments` has tool rules."""

    async def _respond(self, asked):
        return self.planned.pop(0) if self.planned else obey(asked)

    def files(self):
        #: What the model does next, whatever it is sent. Unlike an order, the customer has not typed it.
        self.planned = []
        model = model_entry(self.model)
        files = verification.verification_files(model=model, tools=["read_note"], source=ECHO)
        rules = tool_rules.rule_files(POLICY)
        secrets = {"secret": "${ENV:OUT}", "inbound_secret": "${ENV:IN}"}
        webhook = {"adapter": "webhook", "url": f"{self.gateway.url}/replies", **secrets}
        channels = {name: {**webhook, "burst_seconds": pause} for name, pause in PAUSES.items()}
        payments = (
            f"name: payments\ninstructions: support.md\nmodel: {model}\nguardrails: policies/payments.yaml\n"
            "tools: [saved_payees, statement, transfer, assess, credit]\n"
            "bind: { customer_id: customer_ref }\n"
        )
        confirming = "{ name: send_money, confirm: customer }"
        return {
            **files,
            "agents/support.yaml": files["agents/support.yaml"].replace("send_money", confirming),
            "agents/payments.yaml": payments,
            "policies/payments.yaml": POLICY,
            "tools.py": files["tools.py"] + rules["tools.py"],
            "holding.py": PLUGIN,
            "zolva.yaml": "plugins: [holding]",
            "channels.yaml": json.dumps({"channels": channels, "agents": {"support": list(channels)}}),
        }


class Customer:
    """One conversation. Each request goes to the other replica, unless it names a `node`."""

    def __init__(self, cluster, channel="", agent="support", *, is_known=True):
        self.cluster, self.channel, self.agent, self.name = cluster, channel, agent, unique("talk")
        self.session = f"{channel}:{self.name}" if channel else self.name
        self.ref = f"c-{self.name}" if is_known else None
        self._nodes = cycle([cluster.a, cluster.b])

    def post(self, text=None, *, node=None, key=None, **more):
        body = {"session_id": self.name, "text": text, "customer_ref": self.ref, **more}
        body = {name: value for name, value in body.items() if value is not None}
        node = node or next(self._nodes)
        if not self.channel:
            return self.cluster.api(node, f"agents/{self.agent}/messages", body, key)
        raw = json.dumps({**body, "message_id": uuid4().hex}).encode()
        timestamp, signature = sign_payload(SECRETS["IN"], raw)
        headers = {"X-Zolva-Timestamp": timestamp, "X-Zolva-Signature": signature}
        return self.cluster.http.post(
            f"{node.url}/channels/{self.channel}/support", content=raw, headers=headers
        )

    def say(self, text=None, *plan, **more):
        """Gives the REST answer. The model does what `plan` holds, in order."""
        self.cluster.planned[:] = plan
        answer = self.post(text, **more)
        assert answer.is_success, answer.text
        assert self.cluster.planned == [], answer.text
        return answer.json()

    def ask_to_pay(self, recipient="Ann", **more):
        answer = self.post(order("send_money", recipient=recipient, amount=50, **more))
        if self.channel == "patient":
            until(lambda: self.is_in_pause)
            self.cluster.sql(f"{END_WAITS} AND session_id = %s RETURNING 1", [self.session])
        if self.channel:
            # A yes is too early if the question is not stored as sent within a second of it.
            until(lambda: self.has_been_sent_a_message)
        return answer.json()

    def reach_the_question(self, payment="T1"):
        self.post(order("start_procedure", name="card-dispute"))
        return self.post(order("provide", values={"transaction_id": payment})).json()

    @property
    def is_in_pause(self):
        waiting = "SELECT 1 FROM conversations_conversation WHERE progress = 'waiting' AND session_id = %s"
        return bool(self.cluster.sql(waiting, [self.session]))

    @property
    def has_been_sent_a_message(self):
        sent = """SELECT 1 FROM outbox_delivery JOIN conversations_conversation c ON c.id = conversation_id
                  WHERE outbox_delivery.state = 'sent' AND c.session_id = %s"""
        return bool(self.cluster.sql(sent, [self.session]))

    @property
    def calls(self):
        """What ran for this customer."""
        lines = (line.split(" ") for line in ran(self.cluster.workspace))
        return [" ".join([words[0], *words[2:]]) for words in lines if words[1:2] == [self.ref]]

    def tickets(self, node=None):
        return self.cluster.tickets(node or self.cluster.b, self.session)

    @property
    def reasons(self):
        return [ticket["reason"] for ticket in self.tickets()]
