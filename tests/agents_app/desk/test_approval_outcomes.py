"""What became of an approved call, the same call asked for again, and whether the customer has been told."""

import re
from importlib import import_module

import pytest
from django.apps import apps

from agents_app.desk import selectors
from agents_app.desk.models import Ticket
from tests.support.bank import FAILING_TOOLS, bank_files, calls, says
from tests.support.desk import Model, act, seen, settled, ticket
from tests.support.server import db, publish, running, say

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def model(transactional_db, tmp_path):
    publish(bank_files(files={"tools.py": FAILING_TOOLS}), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def page(client_as):
    staff = client_as("support")
    return lambda path: db(lambda: staff.get(path).text)


async def asked(client, model, amount=50, session_id="s1", **body):
    model.script = [calls("refund", amount=amount)]
    return (await say(client, f"refund {amount}", session_id, **body)).json()["ticket_id"]


async def decided(client, ticket_id, action="approve", **body):
    assert (await act(client, ticket_id, action, **body)).status_code == 200
    await settled()


async def taken_over(client):
    return (await client.post("/api/v1/tickets/take-over", json={"session_id": "s1"})).json()["id"]


@pytest.mark.parametrize(
    ("amount", "outcome", "badge"),
    [(50, "ok", "Approved, done"), (13, "failed", "Approved, failed")],
)
async def test_an_approved_ticket_shows_how_its_call_ended(model, key, page, amount, outcome, badge):
    async with running(key) as client:
        approval = await asked(client, model, amount)
        assert (await ticket(client, approval))["call_outcome"] is None
        await decided(client, approval)
        assert (await ticket(client, approval))["call_outcome"] == outcome
    for path in (f"/desk/parts/ticket/{approval}/", "/desk/?view=closed"):
        shown = await page(path)
        assert badge in shown
        assert ("badge danger" in shown) == (outcome == "failed")


async def test_an_upgrade_finds_how_earlier_approved_calls_ended(model, key):
    migration = import_module("agents_app.desk.migrations.0003_past_call_outcomes")
    async with running(key) as client:
        done, failed = await asked(client, model, 50), await asked(client, model, 13)
        await decided(client, done)
        await decided(client, failed)
        await db(lambda: Ticket.objects.update(call_outcome=""))
        await db(lambda: migration.fill(apps, None))
        assert [(await ticket(client, each))["call_outcome"] for each in (done, failed)] == ["ok", "failed"]


async def test_an_approval_whose_call_has_not_run_yet_is_not_shown_as_done(model, key, page):
    async with running(key, jobs=False) as client:
        approval = await asked(client, model)
        await act(client, approval, "approve")
        assert "Approved, running" in await page(f"/desk/tickets/{approval}/")


async def test_a_second_request_shows_that_the_same_call_waits_and_then_that_it_ran(model, key, page):
    async with running(key) as client:
        first = await asked(client, model)
        someone_else = await asked(client, model, session_id="s3", customer_ref="c2")
        second = await asked(client, model, session_id="s2")
        assert "The same call also waits for approval" in await page(f"/desk/tickets/{second}/")
        assert "same call" not in await page(f"/desk/tickets/{someone_else}/")
        assert (await page("/desk/")).count("Repeated request") == 2

        before = await db(lambda: selectors.ticket_stamps([second]))
        await decided(client, first)
        assert await db(lambda: selectors.ticket_stamps([second])) != before
    shown = await page(f"/desk/tickets/{second}/")
    assert f"/desk/tickets/{first}/" in shown and "Approved, done" in shown
    assert re.search('data-approve-question="The same call was already approved', shown)


async def test_a_request_with_other_arguments_is_shown_with_what_differs(model, key, page):
    async with running(key) as client:
        await decided(client, await asked(client, model, 77))
        second = await asked(client, model, 50)
    why = (await page(f"/desk/tickets/{second}/")).partition('id="why"')[2]
    assert "refund was already approved for this customer" in why and "differs only in" in why
    assert re.search(r"<dt>amount</dt><dd[^>]*>77<", why)


@pytest.mark.parametrize(
    ("amount", "action", "body"),
    [(50, "approve", {}), (13, "approve", {}), (50, "deny", {"reason": "Too late"})],
    ids=["done", "failed", "denied"],
)
async def test_a_goodbye_does_not_stand_for_the_outcome_of_an_approval(
    model, key, page, amount, action, body
):
    async with running(key) as client:
        approval, handover = await asked(client, model, amount), await taken_over(client)
        await decided(client, approval, action, **body)
        await act(client, handover, "reply", text="Goodbye")
        waiting = (await page(f"/desk/tickets/{handover}/")).partition('id="waiting"')[2]
        assert "The agent has not told the customer" in waiting and f"/desk/tickets/{approval}/" in waiting

        model.script = [says("About your refund")]
        await decided(client, handover, "resolve", resolution="Done")
        assert (await seen(client))[-1] == ("assistant", "About your refund")


async def test_staff_who_told_the_customer_themselves_keep_the_agent_silent(model, key, page):
    async with running(key) as client:
        approval, handover = await asked(client, model), await taken_over(client)
        await decided(client, approval)
        await act(client, handover, "reply", text="Your refund is done")
        [turn] = re.findall(r'name="handled_turn_id" value="(\d+)"', await page(f"/desk/tickets/{handover}/"))
        await decided(client, handover, "resolve", resolution="Done", handled_turn_id=int(turn))
        assert (await seen(client))[-1] == ("staff", "Your refund is done")


async def test_unanswered_messages_are_quoted_above_the_resolve_button(model, key, page):
    async with running(key) as client:
        await say(client, "Hello")
        handover = await taken_over(client)
        await say(client, "Are you there?")
        await act(client, handover, "reply", text="Yes")
        await say(client, "And <my> card?")
    waiting = (await page(f"/desk/tickets/{handover}/")).partition('id="waiting"')[2]
    assert "And &lt;my&gt; card?" in waiting and "Are you there?" not in waiting
