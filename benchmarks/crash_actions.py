"""The crash test's confirmations and procedure: their agent, their customers, and what must hold of them."""

import json
import random
import re
import time
from dataclasses import dataclass

from tests.support.providers import call

AGENT = "actions"
#: How long a customer on the channel waits for the question.
PATIENCE_SECONDS = 20

TOOLS = '''

@tool(summary="Send {amount}")
def send(customer_id: str, amount: int, context: ToolContext) -> str:
    """Pay someone."""
    return move("send", amount, context)


@tool
def freeze(customer_id: str, amount: int, context: ToolContext) -> str:
    """Set a disputed amount aside."""
    return move("freeze", amount, context)


@tool(summary="Dispute {amount}")
def dispute(customer_id: str, amount: int, context: ToolContext) -> str:
    """Open a dispute."""
    return move("dispute", amount, context)
'''

PROCEDURE = """\
name: dispute
when: The customer disputes a payment
steps:
  - { id: which, collect: { amount: { type: number } } }
  - { id: freeze, call: freeze, with: { amount: "{amount}" } }
  - { id: file, call: dispute, with: { amount: "{amount}" }, confirm: customer }
  - { id: done, say: "Your dispute of {amount} is open." }
"""


def with_actions(files):
    """The crash test's bank, with a second agent."""
    channels = json.loads(files["channels.yaml"])
    channels["agents"][AGENT] = ["app"]
    kept = [
        line for line in files["agents/support.yaml"].splitlines() if re.match("model|bind|messages", line)
    ]
    own = [f"name: {AGENT}", "instructions: support.md", "tools: [{ name: send, confirm: customer }]"]
    return {
        **files,
        f"agents/{AGENT}.yaml": "\n".join([*own, "procedures: [procedures/dispute.yaml]", *kept]),
        "procedures/dispute.yaml": PROCEDURE,
        "channels.yaml": json.dumps(channels),
        "tools.py": files["tools.py"] + TOOLS,
    }


def next_call(asked):
    """What the model calls for `send N` or `dispute N`, if that is what it was sent last."""
    last = asked.messages[-1]
    if last.role == "tool" and "The procedure has started" in last.content:
        wish = next(message for message in reversed(asked.messages) if message.role == "user")
        return call("provide", values={"amount": int(wish.content.split()[-1])})
    order = re.fullmatch(r"(send|dispute) (\d+)", last.content) if last.role == "user" else None
    if order and order[1] == "send":
        return call("send", amount=int(order[2]))
    return order and call("start_procedure", name="dispute")


@dataclass
class Answer:
    """A customer's answer to the question about `tool(amount)`."""

    session_id: str
    tool: str
    amount: str
    is_yes: bool
    #: The server acknowledged it, and cannot take it for one that was typed before the question was sent.
    is_binding: bool = False


class Confirming:
    """Customers who each ask for one call, and answer its question by button or in words."""

    def __init__(self, load, receiver):
        self.load, self.receiver, self.answers = load, receiver, []

    def customer(self, seed):
        chance = random.Random(seed)
        while not self.load.over.is_set():
            name, channel = self.load.new_session(chance)
            tool, amount = chance.choice(["send", "dispute"]), str(self.load.number())
            asked = self.load.write(name, channel, {"text": f"{tool} {amount}"}, 100, agent=AGENT)
            if choices := asked and (self._choices_sent_to(name) if channel else asked.json().get("choices")):
                yes, no = ({"text": each["label"], "choice": each["id"]} for each in choices)
                options = [yes, {"text": "yes"}, no, {"text": "yes but 300"}]
                [body] = chance.choices(options, [4, 4, 1, 1])
                self.answers.append(answer := Answer(channel + name, tool, amount, body in options[:2]))
                stored = self.load.write(name, channel, body, chance.choice([1, 100]), agent=AGENT)
                answer.is_binding = stored is not None and (not channel or "choice" in body)
            self.load.over.wait(chance.uniform(0, 1.5))

    def _choices_sent_to(self, name):
        """None if the first reply was no question, or none came."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self.load.over.wait(0.2):
            for request in list(self.receiver.requests):
                if request.path == "/replies" and f'"session_id": "{name}"'.encode() in request.body:
                    return request.json.get("choices")
        return None


def broken_promises(answers, calls, tickets):
    """Every amount is asked for once, so it names its calls. `crash._tools` finds a call that ran twice."""
    stages = [tuple(line.split()[:3]) for line in calls]
    confirmed = {(answer.tool, answer.amount) for answer in answers if answer.is_yes}
    for place, (stage, tool, amount) in enumerate(stages):
        if stage == "began" and tool in ("send", "dispute") and (tool, amount) not in confirmed:
            yield f"{tool}({amount}) ran without a yes"
        if (stage, tool) == ("began", "dispute") and ("ended", "freeze", amount) not in stages[:place]:
            yield f"dispute({amount}) ran before the step that comes first"
    in_doubt = {ticket["session_id"] for ticket in tickets if ticket["reason"] == "tool_outcome_unknown"}
    for answer in answers:
        has_run = ("ended", answer.tool, answer.amount) in stages
        if answer.is_yes and answer.is_binding and not has_run and answer.session_id not in in_doubt:
            yield f"{answer.tool}({answer.amount}) was confirmed, but never ran and is not in doubt"
