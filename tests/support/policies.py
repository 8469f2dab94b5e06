"""A policy on a bus, and steps to put through it."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from agents_app.engine.bridge import LLMResponse, Message, ToolCall
from agents_app.engine.bus import Bus
from agents_app.engine.contact import OutreachAttempt
from agents_app.engine.state import ConversationState, TurnContext
from audit_app.engine.steps import Check, Step
from guardrails_app.engine import Guardrails, MemoryLedger, OutreachGate

NOON = datetime(2026, 7, 20, 12, tzinfo=UTC)  # A Monday.


class ScriptedJudge:
    """Answers `default`, or what is given for the topic that it is asked about. An exception is raised."""

    def __init__(self, default="Nothing of the kind.\nPASS", **by_topic):
        self.default, self.by_topic, self.calls = default, by_topic, []

    async def complete(self, *, model, system, messages, tools):
        self.calls.append({"model": model, "system": system, "content": messages[0].content})
        topic = system.split("Topic: ")[1].split("\n")[0]
        answer = self.by_topic.get(topic, self.default)
        if isinstance(answer, Exception):
            raise answer
        return LLMResponse(text=answer)


def guarded(policy, **options):
    bus = Bus()
    Guardrails(policy, agent="collections", **options).attach(bus)
    return bus


def outreach_gate(policy, **options):
    ledger = MemoryLedger()
    guardrails = Guardrails(policy, agent="collections", ledger=ledger, **options)
    return OutreachGate({"collections": guardrails}, ledger)


def attempt(delivery_id, *, agent="collections", at=NOON, **more):
    return OutreachAttempt(agent=agent, customer_ref="c1", delivery_id=delivery_id, at=at, **more)


def context(*history, **state):
    return TurnContext(state=ConversationState(**state), history=list(history))


def step(kind, data, *, session="s1", agent="collections", **more):
    return Step(kind, session, agent, data, **{"at": NOON, "context": context(), **more})


def reply(text, **more):
    return step("response", {"text": text}, **more)


def message(text, **more):
    return step("user_msg", {"text": text}, **more)


def call(name, args, *, approved=False, **more):
    return step("tool_call", {"name": name, "args": args, "approved": approved}, **more)


def said(text):
    return Message(role="user", content=text)


def returned(result, name="get_dues", **more):
    return Message(role="tool", name=name, content=json.dumps(result), **more)


def used(name, args, result, kind="", **more):
    """A call and its result, as the history holds them."""
    request = ToolCall(id=uuid4().hex, name=name, args=args)
    answer = returned(result, name, tool_call_id=request.id, kind=kind, **more)
    return [Message(role="assistant", tool_calls=[request], kind=kind), answer]


def outcomes(ruling):
    return [(check.outcome, check.code) for check in ruling.step.checks]


CONSOLE_POLICY = """
pre:
  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata, days: mon-sat }
post:
  - require_disclaimer: { when: mutual fund, text: Subject to market risks., on_missing: append }
  - never: [threats, third_party_disclosure]
  - block_patterns: ["guaranteed returns", "<script>"]
  - require_grounded: [amounts, dates]
  - block_contact_frequency: { max_contacts: 3, window_hours: 168 }
tools:
  - max_amount: { tool: pay, field: amount, max: 50000 }
"""


def publish_policy(folder, judge):
    """Make a bank live whose agent `support` has `CONSOLE_POLICY`, with redaction."""
    from tests.support.bank import bank_files
    from tests.support.server import publish

    files = {
        "zolva.yaml": "redaction: policies/redaction.yaml\njudge: { provider: scripted, name: j }\n",
        "policies/redaction.yaml": "builtin: [card, email, phone]\nnever_store: [card]\n",
    }
    publish(bank_files(policy=CONSOLE_POLICY, files=files), folder, adapter=judge)


def record_firing(code, outcome="block", *, session="s1", days_ago=0, reason="", kind="response"):
    """Put a step on which `support`'s policy acted into the server's audit log."""
    from audit_app.services import record

    checks = (Check("guardrails:support", outcome, code, reason),)
    at = datetime.now(UTC) - timedelta(days=days_ago)
    record(Step(kind, session, "support", {"text": "…"}, at=at, customer_ref=f"c-{session}", checks=checks))
