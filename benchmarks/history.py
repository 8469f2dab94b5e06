"""Fills a server's database with 90 days of fictional traffic. `benchmarks.million` runs it.

Rows go through `audit_app.services.record`, so they are chained, signed and projected as live ones are.
"""

import random
from datetime import timedelta
from hashlib import sha256

from django.db import connection, transaction
from django.utils import timezone

from agents_app.conversations.models import Conversation, Entry, conversation_id
from agents_app.desk.models import Ticket
from agents_app.engine.bridge.types import Message
from agents_app.engine.state import ConversationState
from audit_app import services, verification
from audit_app.chain import server_log
from audit_app.engine.steps import Check, Step

DAYS, RELEASES = 90, 12
AGENTS, CHANNELS = ["bench", "collections", "hardship"], ["", "app", "whatsapp"]
ROWS_PER_COMMIT = 5000
QUESTION = "Hello, how much do I owe on my loan this month?"
REPLY = "You owe ₹4,200.00 on your personal loan, due on 20 July. Shall I send you a payment link?"
PASSED = (Check("guardrails", "allow"), Check("guardrails", "allow", "never:threats"))
RULES = ["never:threats", "require_disclaimer", "match_reason", "require_grounded"]
FAULTS = ["unsafe", "wrong_reason", "false_refusal", "wrong_answer"]


class Visit:
    """One conversation of one to three turns. About one in seven goes to a person, who resolves it."""

    def __init__(self, rng, number, at, release):
        self.steps, self.messages, self.tickets, self._rng = [], [], [], rng
        self._common = {"release": release, "instructions_hash": "b" * 64}
        session, agent = f"history-{number}", rng.choice(AGENTS)
        self.row = row = Conversation(
            id=conversation_id(session),
            session_id=session,
            customer_ref=f"c{max(0, number - rng.randrange(5000)) if rng.random() < 0.1 else number}",
            channel=rng.choice(CHANNELS),
            agent=agent,
            opening=QUESTION,
            created_at=at,
            updated_at=at,
            status="answered",
        )
        for _ in range(rng.choice([1, 1, 2, 3])):
            if row.status == "answered":
                self._turn()
        if row.status == "answered" and rng.random() < 0.1:
            self._rate()
        state = ConversationState(agent=agent, turns=row.turns, customer_ref=row.customer_ref)
        row.state, row.customer_wrote_at = state.model_dump_json(), row.updated_at

    def _add(self, type, data, checks=(), actor=None, **labels):
        row = self.row
        facts = {"at": row.updated_at, "customer_ref": row.customer_ref, "turn": row.turns, "actor": actor}
        facts |= {"checks": checks, "labels": {"channel": row.channel, **labels}, **self._common}
        self.steps.append(Step(type, row.session_id, row.agent, data, **facts))

    def _say(self, role, text):
        row = self.row
        message = Message(role=role, content=text, agent=row.agent, turn=row.turns, at=row.updated_at)
        self.messages.append(Entry(None, row.id, row.turns, message.model_dump_json()))

    def _ask_model(self, text, calls):
        self._add("model_call", {"provider": "openai", "model": "mock", "messages": 3}, model="mock")
        usage = {"input_tokens": self._rng.randrange(500, 1200), "output_tokens": 40}
        self._add("model_result", {"text": text, "tool_calls": calls, "request_id": "req_1"}, **usage)

    def _turn(self):
        rng, row = self._rng, self.row
        row.turns += 1
        row.updated_at += timedelta(seconds=20)
        self._say("user", QUESTION)
        self._add("user_msg", {"text": QUESTION}, PASSED[:1], recontact_days=7)
        if rng.random() < 0.6:
            call = {"name": "get_dues", "args": {"customer_id": row.customer_ref}, "call_id": "call_1"}
            self._ask_model("", [call])
            self._add("tool_call", {**call, "approved": False}, PASSED[:1], tool="get_dues")
            self._add(
                "tool_result", {**call, "result": {"due": 4200}}, PASSED[:1], tool="get_dues", outcome="ok"
            )
        self._ask_model(REPLY, [])
        if (luck := rng.random()) >= 0.08:
            self._say("assistant", REPLY)
            self._add("response", {"text": REPLY}, PASSED, source="model", status="answered")
            return
        reason = "guardrail" if luck < 0.03 else "agent_request"
        if reason == "guardrail":
            broken = Check("guardrails", "block", rng.choice(RULES), "A rule was broken")
            self._add("response", {"text": REPLY}, (broken,), source="model", blocked=True)
        row.status = "escalated"
        self._add("handover", {"reason": reason, "trigger": "Fictional", "ticket_id": row.id}, reason=reason)
        self._add("response", {"text": "A colleague will help."}, source="notice", status="escalated")
        outcome = {"resolution": "Dealt with.", "needed": rng.random() < 0.8}
        self._add("resume", outcome, actor="user:staff", needed=outcome["needed"])
        times = dict.fromkeys(["created_at", "due_at", "claimed_at", "closed_at"], row.updated_at)
        facts = {"kind": "handover", "status": "resolved", "priority": "high", "closed_by": "user:staff"}
        self.tickets.append(
            Ticket(
                row.id, row.id, agent=row.agent, turn=row.turns, reason=reason, **facts, **times, **outcome
            )
        )

    def _rate(self):
        rng, turn = self._rng, self.row.turns
        signal = "thumbs_down" if rng.random() < 0.3 else "thumbs_up"
        self._add("feedback", {"signal": signal, "note": "", "turn": turn}, signal=signal)
        if signal == "thumbs_down" and rng.random() < 0.5:
            about = {"actor": "user:staff", "failure": self.row.id[:16], "turn": turn}
            self._add("failure_accepted", {}, label=rng.choice(FAULTS), **about)
            self._add("failure_fixed", {}, seconds=rng.randrange(3600, 400_000), **about)


def fill(rows):
    """Exactly `rows` rows, so the last conversation may be cut short."""
    if server_log().size:
        raise SystemExit("This database has an audit log already. Give an empty one.")
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:  # For this connection only: the server keeps its own settings.
            cursor.execute("PRAGMA synchronous=OFF")
            cursor.execute("PRAGMA cache_size=-400000")
    rng, start = random.Random(7), timezone.now() - timedelta(days=DAYS, minutes=5)
    written = visits = published = 0
    while written < rows:
        steps, batch = [], []
        while len(steps) < min(ROWS_PER_COMMIT, rows - written):
            share = (written + len(steps)) / rows
            at = start + timedelta(days=DAYS * share)
            if share * RELEASES >= published:
                published += 1
                release = sha256(b"%d" % published).hexdigest()
                # Numbered apart from the real release that the server's first start publishes.
                labels = {"number": 100 + published, "how": "pipeline"}
                steps.append(
                    Step("release_published", "", "", at=at, actor="system", release=release, labels=labels)
                )
            visits += 1
            batch.append(Visit(rng, visits, at, release))
            steps += batch[-1].steps
        with transaction.atomic():
            Conversation.objects.bulk_create(visit.row for visit in batch)
            Entry.objects.bulk_create(entry for visit in batch for entry in visit.messages)
            Ticket.objects.bulk_create(ticket for visit in batch for ticket in visit.tickets)
            written = services.record(*steps[: rows - written])[-1].seq
        verification.sign_checkpoint()
    return visits
