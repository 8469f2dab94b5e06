"""After a handover, a rehearsal gives a customer what the server gives, and records the same steps."""

from datetime import UTC, datetime, timedelta

import pytest

from agents_app.conversations import selectors
from agents_app.conversations.models import Conversation
from agents_app.engine.channels import FakeChannel
from tests.support.accounts import audited
from tests.support.bank import FAILING_TOOLS, bank_files, calls, says, write_files
from tests.support.desk import Model, act, asks_for_person, settled, tickets
from tests.support.server import db, publish, running, say
from zolva import BLOCKED_MESSAGE, AgentApp, ChannelHub, EvalRunner

pytestmark = pytest.mark.django_db(transaction=True)

WITH_HUMAN = "A colleague has your conversation and will reply here."
STEP_TYPES = ("user_msg", "model_call", "tool_call", "tool_result", "response", "handover", "handover_merged")
NO_SECRETS = "pre:\n  - block_patterns: [secret]\n"


def closed_window():
    """A policy under which the agent may not answer now."""
    start, end = (datetime.now(UTC) + timedelta(hours=hours) for hours in (3, 4))
    return f'pre:\n  - block_outside_window: {{ hours: "{start:%H:%M}-{end:%H:%M}", tz: UTC }}\n'


async def on_the_server(key, actions):
    results = []
    async with running(key) as client:
        for action in actions:
            if action == "APPROVE":
                [approval] = await tickets(client, kind="approval")
                await act(client, approval["id"], "approve")
            elif action == "HAND BACK":
                [handover] = await tickets(client, kind="handover", status="open")
                await act(client, handover["id"], "resolve", resolution="fee waived")
            else:
                results.append((await say(client, action)).json())
            await settled()
        reasons = [ticket["reason"] for ticket in await tickets(client)]
    history = await db(lambda: selectors.history(Conversation.objects.get()))
    return outcome(results, history, await db(lambda: audited(*STEP_TYPES)), reasons)


async def in_a_rehearsal(app, actions):
    results = []
    for action in actions:
        if action == "APPROVE":
            [approval] = await app.pending_approvals("s1")
            await app.approve("s1", approval.id, actor="ann")
        elif action == "HAND BACK":
            await app.resume("support", "s1", "fee waived")
        else:
            result = await app.respond("support", "s1", action, customer_ref="c1")
            results.append({name: getattr(result, name) for name in result.__dataclass_fields__})
    steps = [step for step in app.steps if step.type in STEP_TYPES]
    return outcome(results, await app.history("s1"), steps, [ticket.reason for ticket in app.tickets])


def outcome(results, history, steps, reasons):
    """Ticket ids are random, so each is replaced by the position of the first result that has it."""
    ticket_ids = [result["ticket_id"] for result in results]
    return {
        "replies": [(result["status"], result["reply"]) for result in results],
        "turns": [(result["turn_id"], result["agent"]) for result in results],
        "ticket_ids": [ticket_id and ticket_ids.index(ticket_id) for ticket_id in ticket_ids],
        "history": [(entry.turn, entry.role, entry.kind, entry.content) for entry in history],
        "steps": [(step.type, step.turn, [(c.outcome, c.code) for c in step.checks]) for step in steps],
        "tickets": sorted(reasons),
    }


@pytest.fixture
def compare(key, tmp_path):
    async def play_both(script, actions, policy=None):
        files = bank_files(policy=policy, files={"tools.py": FAILING_TOOLS})
        live_model, rehearsed_model = Model(), Model()
        live_model.script, rehearsed_model.script = list(script), list(script)
        await db(lambda: publish(files, tmp_path, adapter=live_model))
        rehearsal = AgentApp.from_config(tmp_path, adapter=rehearsed_model).rehearsal()
        expected = await on_the_server(key, actions)
        assert await in_a_rehearsal(rehearsal, actions) == expected
        assert len(rehearsed_model.seen) == len(live_model.seen)
        return expected

    return play_both


async def test_each_later_message_gets_the_notice_and_names_the_one_ticket(compare):
    both = await compare([asks_for_person()], ["I lost my job", "Hello?", "Anyone?"])
    assert both["replies"] == [("escalated", BLOCKED_MESSAGE), *[("with_human", WITH_HUMAN)] * 2]
    assert (both["ticket_ids"], both["tickets"]) == ([0, 0, 0], ["agent_request"])


async def test_a_contact_window_allows_one_notice_and_then_none(compare):
    both = await compare([], ["Hello", "Hello?"], closed_window())
    assert both["replies"] == [("escalated", BLOCKED_MESSAGE), ("with_human", "")]


async def test_handing_back_answers_the_waiting_messages_once(compare):
    script = [asks_for_person(), says("Your card is fine."), says("Goodbye.")]
    both = await compare(script, ["I lost my job", "And my card?", "Hello?", "HAND BACK", "Thanks"])
    assert (4, "assistant", "", "Your card is fine.") in both["history"]
    assert both["replies"][-1] == ("answered", "Goodbye.")


async def test_handing_back_sends_nothing_if_no_message_waits(compare):
    both = await compare([asks_for_person()], ["I lost my job", "HAND BACK"])
    assert both["history"][-1][1:3] == ("event", "resume")


async def test_the_rules_still_check_a_message_and_a_blocked_one_returns_to_a_person(compare):
    both = await compare([asks_for_person()], ["I lost my job", "a secret", "HAND BACK", "Hi"], NO_SECRETS)
    assert (2, "user", "blocked", "a secret") in both["history"]
    assert both["tickets"] == ["agent_request", "guardrail"]
    assert both["replies"][-1] == ("with_human", WITH_HUMAN)


@pytest.mark.parametrize(("amount", "last_step"), [(5, "tool_result"), (13, "handover_merged")])
async def test_an_approved_call_runs_in_silence_and_its_failure_opens_no_second_ticket(
    compare, amount, last_step
):
    script = [calls("refund", amount=amount), asks_for_person()]
    both = await compare(script, ["Refund me", "I lost my job", "APPROVE"])
    assert (both["steps"][-1][0], both["tickets"]) == (last_step, ["agent_request", "approval_needed"])


async def test_the_outcome_of_an_approval_is_told_after_the_hand_back(compare):
    script = [calls("refund", amount=5), asks_for_person(), says("It was refunded.")]
    both = await compare(script, ["Refund me", "I lost my job", "APPROVE", "HAND BACK"])
    assert both["history"][-1] == (4, "assistant", "", "It was refunded.")


@pytest.fixture
def app(tmp_path):
    model = Model()
    model.script = [asks_for_person()]
    return AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=model)


async def test_on_a_channel_the_notice_is_sent_once_and_an_opt_out_needs_no_answer(app):
    rehearsal = app.rehearsal()
    hub = ChannelHub(rehearsal, {"sms": FakeChannel()}, {"support": ["sms"]})

    async def replies(session_id, *texts):
        return [await hub.dispatch("sms", "support", {"session_id": session_id, "text": t}) for t in texts]

    assert await replies("a", "I lost my job", "Hello?", "Anyone?") == [BLOCKED_MESSAGE, WITH_HUMAN, ""]

    app.runtime.adapters["support"].script = [asks_for_person()]
    await replies("b", "I lost my job", "STOP")
    await rehearsal.resume("support", "sms:b", "fee waived")
    assert (await rehearsal.history("sms:b"))[-1].kind == "resume"


async def test_a_case_that_goes_on_after_a_handover_is_handed_back_first(app, tmp_path):
    case = '{ input: [I lost my job, Hello], grader: exact, expect: "echo Hello" }'
    write_files(tmp_path, {"evals/later.yaml": f"cohort: later\nagent: support\ncases:\n  - {case}\n"})
    [result] = await EvalRunner(app).run(tmp_path / "evals" / "later.yaml")
    assert result.passed


async def test_an_embedded_app_still_answers_after_a_handover(app):
    assert (await app.respond("support", "s1", "I lost my job")).status == "escalated"
    assert await app.run("support", "s1", "Hello?") == "echo Hello?"
