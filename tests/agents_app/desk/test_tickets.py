import asyncio
import json
from datetime import datetime, timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from agents_app.conversations.hooks import TurnHooks, turn_hooks
from agents_app.conversations.models import Conversation
from agents_app.desk import privacy, selectors
from agents_app.desk.hooks import TicketHooks, ticket_hooks
from agents_app.desk.models import Event, Ticket
from agents_app.engine.inputs import InputError
from agents_app.releases import services as releases
from audit_app import registry
from audit_app.chain import server_log
from tests.support.accounts import audited, make_user
from tests.support.bank import TOOLS, bank_files, calls, ran, says
from tests.support.desk import Model, act, bearer, handed_over, seen, settled, ticket, tickets
from tests.support.server import db, eventually, publish, running, say
from zolva import BLOCKED_MESSAGE

pytestmark = pytest.mark.django_db(transaction=True)

WITH_HUMAN = "A colleague has your conversation and will reply here."


def take_over(client, session_id="s1"):
    return client.post("/api/v1/tickets/take-over", json={"session_id": session_id})


async def test_a_ticket_carries_all_that_a_person_needs(model, key):
    model.script = [calls("get_dues"), says("You owe 4,200.")]
    async with running(key) as client:
        await say(client, "what do I owe?")
        opened = await handed_over(client, model)
        [listed], found = await tickets(client, status="open"), await ticket(client, opened)

    assert listed.items() <= found.items()
    expected = {"id": opened, "kind": "handover", "status": "open", "session_id": "s1", "customer_ref": "c1"}
    expected |= {"reason": "agent_request", "trigger": "The customer lost their job", "priority": "high"}
    assert expected.items() <= found.items()
    assert "I lost my job" in found["summary"] and "get_dues" in found["summary"]
    assert [line["text"] for line in found["transcript"]][-2:] == ["I lost my job", BLOCKED_MESSAGE]
    first_call = {"name": "get_dues", "args": {}, "result": {"due": 4200}, "failed": False}
    assert found["tool_calls"][0] == first_call
    allowed = datetime.fromisoformat(found["due_at"]) - datetime.fromisoformat(found["created_at"])
    assert allowed == timedelta(minutes=60)
    assert [step.actor for step in await db(lambda: audited("transcript_viewed"))] == ["key:crm"]


async def test_the_agent_is_silent_until_staff_resolve_and_then_knows_the_outcome_but_no_note(
    model, key, tmp_path
):
    async with running(key) as client:
        opened = await handed_over(client, model)
        model.script = [calls("pay", amount=5)]
        waiting = (await say(client, "pay 5 now")).json()
        assert (waiting["status"], waiting["reply"], waiting["ticket_id"]) == (
            "with_human",
            WITH_HUMAN,
            opened,
        )
        assert (len(model.seen), ran(tmp_path)) == (1, [])

        model.script = []
        await act(client, opened, "notes", text="suspected fraudster")
        assert (await act(client, opened, "reply", text="I can help.")).json()["assignee"] == "key:crm"
        assert (await say(client, "thanks")).json()["reply"] == ""
        await act(client, opened, "resolve", resolution="fee waived", needed=True, handled_turn_id=3)
        assert (await say(client, "was it waived?")).json()["status"] == "answered"
        shown = await seen(client)
        assert len(await tickets(client)) == 1

    assert "fee waived" in model.last_read and "I can help." in model.last_read
    assert "fraudster" not in model.last_read + str(shown)
    assert ("staff", "I can help.") in shown
    [resumed] = await db(lambda: audited("resume"))
    assert (resumed.actor, resumed.labels["needed"], resumed.data["resolution"]) == (
        "key:crm",
        True,
        "fee waived",
    )
    assert await db(server_log().verify)


@pytest.mark.parametrize(("body", "label"), [({"needed": False}, False), ({}, "absent")])
async def test_the_scorecard_is_told_only_what_staff_said_about_the_need(model, key, body, label):
    async with running(key) as client:
        await act(client, await handed_over(client, model), "resolve", resolution="done", **body)
    [resumed] = await db(lambda: audited("resume"))
    assert resumed.labels.get("needed", "absent") == label


async def test_of_two_claims_at_once_one_wins_and_only_the_winner_speaks(model, key, other_key):
    async with running(key) as client:
        opened, people = await handed_over(client, model), [bearer(key), bearer(other_key)]
        claims = await asyncio.gather(*(act(client, opened, "claim", who) for who in people))
        statuses = [claim.status_code for claim in claims]
        assert sorted(statuses) == [200, 409]
        winner, loser = people if statuses[0] == 200 else reversed(people)
        assert (await act(client, opened, "reply", loser, text="me")).status_code == 409
        assert (await act(client, opened, "resolve", loser, resolution="me")).status_code == 409
        assert (await act(client, opened, "notes", loser, text="me")).status_code == 200
        assert (await act(client, opened, "claim", winner)).status_code == 200
        assert (await act(client, opened, "resolve", winner, resolution="done")).status_code == 200
        late = await act(client, opened, "reply", winner, text="one more thing")
    assert (late.status_code, "already resolved" in late.json()["detail"]) == (409, True)
    assert len(await db(lambda: audited("ticket_claimed"))) == 1


async def test_a_ticket_goes_only_to_someone_who_works_the_desk(model, key):
    await db(lambda: [make_user("support", "asha"), make_user("auditor", "omar")])
    async with running(key) as client:
        opened = await handed_over(client, model)
        for name in ("omar", "nobody"):
            assert (await act(client, opened, "reassign", to=name)).status_code == 400
        assert (await act(client, opened, "reassign", to="Asha")).json()["assignee"] == "user:asha"
        assert (await act(client, opened, "claim")).status_code == 409
        assert (await act(client, opened, "reassign", to=None)).json()["assignee"] is None
        assert (await act(client, opened, "claim")).status_code == 200


async def test_taking_over_during_a_model_call_drops_the_draft_and_makes_no_second_ticket(model, key):
    model.gate.clear()
    model.script = [says("a draft")]
    async with running(key) as client:
        turn = asyncio.create_task(say(client, "hello"))
        await model.asked()
        taken = (await take_over(client)).json()
        model.gate.set()
        answer = (await turn).json()
        assert (answer["status"], answer["reply"], answer["ticket_id"]) == ("with_human", "", taken["id"])
        assert await seen(client) == [("user", "hello")]
        assert (await take_over(client)).json()["id"] == taken["id"]
        assert [each["reason"] for each in await tickets(client)] == ["staff_takeover"]
        assert (await ticket(client, taken["id"]))["events"][-1]["text"] == "a draft"
        assert (await take_over(client, "unknown")).status_code == 404


async def test_a_tool_asked_for_after_a_takeover_does_not_run(model, key, tmp_path):
    model.gate.clear()
    model.script = [calls("pay", amount=5)]
    async with running(key) as client:
        turn = asyncio.create_task(say(client, "pay 5"))
        await model.asked()
        await take_over(client)
        model.gate.set()
        assert (await turn).json()["status"] == "with_human"
    assert ran(tmp_path) == []


@pytest.mark.parametrize("handed_back", [False, True])
async def test_an_unknown_outcome_during_a_takeover_still_reaches_a_person_as_urgent(
    key, tmp_path, handed_back
):
    model, lost = Model(), "raise ToolFailure('No answer', outcome_unknown=True)"
    tools = "from agents_app.engine.tools import ToolFailure" + TOOLS.replace('return "paid"', lost)
    await db(lambda: publish(bank_files(files={"tools.py": tools}), tmp_path, adapter=model))
    model.script = [calls("pay", amount=5)]
    (tmp_path / "hold").touch()
    try:
        async with running(key) as client:
            turn = asyncio.create_task(say(client, "pay 5"))
            await eventually(lambda: db(lambda: ran(tmp_path)))
            taken = (await take_over(client)).json()["id"]
            if handed_back:
                await act(client, taken, "resolve", resolution="nothing to do")
            (tmp_path / "hold").unlink()
            await turn
            await settled()
            [still_open] = await tickets(client, status="open")
            record = json.dumps(await ticket(client, still_open["id"]))
    finally:
        (tmp_path / "hold").unlink(missing_ok=True)
    assert (still_open["priority"], still_open["id"] != taken) == ("urgent", handed_back)
    assert "tool_outcome_unknown" in record


async def test_messages_outside_the_window_share_one_ticket_and_one_acknowledgement(key, tmp_path):
    hour = (timezone.now().hour + 3) % 20
    policy = f'pre:\n  - block_outside_window: {{ hours: "{hour:02}:00-{hour:02}:01", tz: UTC }}\n'
    await db(lambda: publish(bank_files(policy=policy), tmp_path, adapter=Model()))
    async with running(key) as client:
        answers = [(await say(client, "My card was stolen")).json() for _ in range(3)]
        [only] = await tickets(client)
        said = [line["role"] for line in (await ticket(client, only["id"]))["transcript"]]
    assert [bool(answer["reply"]) for answer in answers] == [True, False, False]
    assert said.count("user") == 3


async def test_a_blocked_draft_is_on_the_ticket_and_nowhere_that_the_customer_looks(key, tmp_path):
    model, policy = Model(), 'post:\n  - block_patterns: ["guaranteed"]\n'
    await db(lambda: publish(bank_files(policy=policy), tmp_path, adapter=model))
    model.script = [says("guaranteed returns")]
    async with running(key) as client:
        found = await ticket(client, (await say(client, "should I invest?")).json()["ticket_id"])
        assert "guaranteed" not in str(await seen(client))
        assert (await act(client, found["id"], "reply", text="Nothing is guaranteed.")).status_code == 200
    assert (found["reason"], found["blocked_text"]) == ("guardrail", "guaranteed returns")


async def test_a_paused_agents_traffic_goes_to_the_desk(model, key):
    async with running(key) as client:
        await db(lambda: releases.pause_agent(agent="support", reason="wrong rates", actor="user:asha"))
        assert (await say(client, "hello")).json()["status"] == "escalated"
        assert (await say(client, "hello", "s2", agent="hardship")).json()["status"] == "answered"
        await db(lambda: releases.unpause_agent(agent="support", actor="user:asha"))
        assert (await say(client, "hello", "s3")).json()["status"] == "answered"
        assert [(t["session_id"], t["reason"]) for t in await tickets(client)] == [("s1", "agent_paused")]
    assert len(model.seen) == 2


async def test_a_ticket_and_its_turn_are_stored_together_or_not_at_all(model, key, monkeypatch):
    def fail(conversation, batch):
        raise RuntimeError

    monkeypatch.setitem(turn_hooks.entries, "test", TurnHooks(on_commit=fail))
    async with running(key) as client:
        assert (await say(client, "I want to talk to a human")).status_code == 503
        assert await tickets(client) == []
    assert await db(lambda: Conversation.objects.get().ticket_id) == ""


async def test_a_reply_repeated_under_one_key_is_sent_once(model, key, monkeypatch):
    sent, once = [], {"Idempotency-Key": "k1"}
    monkeypatch.setitem(
        ticket_hooks.entries,
        "channels",
        TicketHooks(on_staff_reply=lambda conversation, message: sent.append(message.content)),
    )
    async with running(key) as client:
        opened = await handed_over(client, model)
        both = await asyncio.gather(*(act(client, opened, "reply", once, text="hi") for _ in range(2)))
        assert [each.status_code for each in both] == [200, 200]
        assert (await act(client, opened, "reply", once, text="other")).status_code == 409
    assert sent == ["hi"]


async def test_a_reply_that_the_channel_refuses_leaves_nothing_behind(model, key, monkeypatch):
    def refuse(conversation, message):
        raise InputError("The customer opted out.")

    monkeypatch.setitem(ticket_hooks.entries, "channels", TicketHooks(on_staff_reply=refuse))
    async with running(key) as client:
        opened = await handed_over(client, model)
        refused = await act(client, opened, "reply", text="hi")
        assert (refused.status_code, refused.json()["detail"]) == (400, "The customer opted out.")
        assert ("staff", "hi") not in await seen(client)
        assert (await ticket(client, opened))["assignee"] is None


async def test_an_action_takes_the_chains_lock_once_and_last(model, key, monkeypatch):
    recorded = []
    async with running(key) as client:
        opened = await handed_over(client, model)
        monkeypatch.setitem(registry.step_projections, recorded.append, None)
        await act(client, opened, "resolve", resolution="done")
    assert [[step.type for step in steps] for steps in recorded] == [["ticket_claimed", "resume"]]


async def test_bad_requests_are_told_why_and_claim_nothing(model, key):
    async with running(key) as client:
        opened = await handed_over(client, model)
        for action, body in [
            ("reply", {}),
            ("reply", {"text": " "}),
            ("reply", {"text": ["a"]}),
            ("reply", {"text": "a\x00"}),
            ("reply", {"text": "a" * 16_001}),
            ("resolve", {"resolution": "done", "needed": "perhaps"}),
        ]:
            answer = await act(client, opened, action, **body)
            assert (answer.status_code, answer.json()["code"]) == (400, "invalid"), body
        assert (await act(client, opened, "approve")).status_code == 409
        assert (await act(client, "f" * 32, "claim")).status_code == 404
        assert (await client.get("/api/v1/tickets?status=opne")).status_code == 400
        assert (await ticket(client, opened))["assignee"] is None


async def test_the_list_filters_and_pages_and_the_ages_count_what_is_late(model, key):
    async with running(key) as client:
        ids = [await handed_over(client, model, f"s{n}", customer_ref=f"c{n}") for n in range(3)]
        await act(client, ids[0], "resolve", resolution="done")
        await db(lambda: Ticket.objects.filter(pk__in=ids[:2]).update(due_at=timezone.now()))
        for filters, expected in [
            ({"status": "open"}, [2, 1]),
            ({"overdue": "true"}, [1]),
            ({"session_id": "s0"}, [0]),
            ({"customer_ref": "c2"}, [2]),
            ({"kind": "approval"}, []),
        ]:
            assert [each["id"] for each in await tickets(client, **filters)] == [ids[n] for n in expected]
        first = (await client.get("/api/v1/tickets?limit=2")).json()
        assert [each["id"] for each in (await client.get(first["next"])).json()["results"]] == ids[:1]
    ages = (await db(selectors.queue_ages))["handover"]
    assert (ages["open"], ages["unclaimed"], ages["overdue"], ages["oldest_seconds"] > 0) == (2, 2, 1, True)


async def test_evidence_and_erasure_reach_one_customers_tickets_and_notes(model, key):
    async with running(key) as client:
        for n in (1, 2):
            opened = await handed_over(client, model, f"s{n}", customer_ref=f"c{n}")
            await act(client, opened, "notes", text=f"note {n}")
        await act(client, opened, "resolve", resolution="done")
    subject = await db(lambda: registry.subject_for("c1", actor="system"))
    [holding] = [each for each in registry.personal_data_stores() if each.name == "tickets"]
    evidence = json.dumps(await db(lambda: holding.evidence(subject)))
    assert "note 1" in evidence and "note 2" not in evidence
    assert await db(lambda: list(privacy.in_use(["s1", "s2"]))) == ["s1"]
    assert await db(lambda: transaction.atomic(holding.erase)(subject)) == 1
    assert await db(lambda: [event.text for event in Event.objects.filter(what="note")]) == ["note 2"]
