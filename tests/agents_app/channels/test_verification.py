"""Verification on the server: over REST, a webhook, SMS and the web chat."""

import asyncio
import io
import zipfile
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from agents_app.channels.webchat import socket
from agents_app.conversations import attempts, turns
from agents_app.conversations.models import Conversation, Entry, FailedAttempt, Turn
from agents_app.desk.models import Ticket
from agents_app.engine.orchestrator.journal import Journal
from audit_app.chain import server_log
from audit_app.evidence.services import export
from audit_app.privacy import holds
from tests.agents_app.channels.chat import mint, opened
from tests.support import channel_apis as apis
from tests.support.action_chat import pay
from tests.support.bank import calls, ran, says
from tests.support.server import db, eventually, publish, say
from tests.support.verification import ANN, CODE, STRONG_TO_PAY, guess, verification_files
from zolva import register_identifier

PAID = "send_money c1 Ann Lee 50"
VISITOR = {"customer_ref": None, "session_id": "v-81f3"}
POLICY = STRONG_TO_PAY + "  - require_identity: [check_dispute, list_transactions]\n"


@pytest.fixture
def bank(bank):
    bank.folder /= "verifying"  # A folder's tools are imported once.

    def release(policy=POLICY, files=(), sms=""):
        channels = apis.channels_yaml(bank.gateway, bank.whatsapp, bank.twilio, sms=sms)
        files = {
            "channels.yaml": channels.replace("  hardship: [sms]\n", ""),
            "policies/redaction.yaml": "never_store: [otp]",
            **dict(files),
        }
        settings = "redaction: policies/redaction.yaml\n"
        content = verification_files(policy=policy, tools=["check_dispute"], settings=settings, files=files)
        publish(content, bank.folder, adapter=bank.model)

    bank.publish = release
    release()
    return bank


async def visit(world, text, *script, session="s1", **more):
    world.model.script = [says(each) if isinstance(each, str) else each for each in script]
    return (await say(world.client, text, session, **{"customer_ref": None, **more})).json()


async def customers():
    return await db(lambda: dict(Conversation.objects.values_list("session_id", "customer_ref")))


def everything_stored():
    rows = [list(model.objects.values()) for model in (Conversation, Turn, Entry, Ticket, FailedAttempt)]
    return repr([rows, [row.step for row in server_log().rows()]])


async def test_erasure_holds_and_evidence_reach_what_was_said_before_the_customer_was_known(world):
    await visit(world, "my secret words", guess("1"), "Wrong.")
    await visit(world, "here", guess(), "Thanks.")
    assert await customers() == {"s1": "c1"}
    assert (await say(world.client, "hi", customer_ref="c2")).status_code == 409

    packs = []
    await db(partial(export, customer_ref="c1", actor="user:a", write=packs.append))
    with zipfile.ZipFile(io.BytesIO(packs[0])) as pack:
        assert any(b"my secret words" in pack.read(name) for name in pack.namelist())
    hold = await db(partial(holds.place, customer_ref="c1", reason="A court asked", actor="user:a"))
    assert await db(partial(holds.held_among, ["s1"])) == {"s1"}
    await db(partial(holds.release, hold_id=hold.pk, actor="user:a"))

    assert (await world.client.post("/api/v1/customers/c1/erase")).is_success
    assert (await customers(), await db(FailedAttempt.objects.count)) == ({}, 0)
    assert "my secret words" not in await db(everything_stored)


@pytest.mark.parametrize(("named", "reasons"), [("c2", ["identity_conflict"]), ("c1", [])])
async def test_a_queued_message_that_names_a_customer_wins_over_a_running_tool(world, named, reasons):
    async def tool_has_started():
        return ran(world.folder)

    async def is_named():
        return (await customers())["s1"]

    (world.folder / "hold").touch()
    first = asyncio.create_task(visit(world, "here", guess(), calls("list_payees"), "Thanks."))
    await eventually(tool_has_started)
    second = asyncio.create_task(say(world.client, "hello", customer_ref=named))
    await eventually(is_named)
    (world.folder / "hold").unlink()
    await asyncio.gather(first, second)
    assert ([ticket.reason for ticket in await world.tickets()], await customers()) == (
        reasons,
        {"s1": named},
    )
    steps = await db(lambda: [row.step for row in server_log().rows(session_id="s1")])
    assert {step.customer_ref for step in steps} == {None, named}
    assert sum(step.type == "identity_verified" for step in steps) == (named == "c1")


async def test_parallel_conversations_share_the_attempts_of_one_subject(world):
    async def complete(*, messages, **_request):
        return says("Wrong.") if messages[-1].role == "tool" else guess("1")

    world.model.complete = complete
    answers = await asyncio.gather(*(visit(world, "here", session=f"p{n}") for n in range(8)))
    assert sorted(answer["status"] for answer in answers) == ["answered"] * 2 + ["escalated"] * 6
    del world.model.complete
    assert (await visit(world, "here", guess()))["status"] == "escalated"
    assert set((await customers()).values()) == {None}
    assert ANN[3:] not in repr(await db(lambda: list(FailedAttempt.objects.values())))

    world.pass_time(days=7)
    await db(attempts.delete_expired)
    assert await db(FailedAttempt.objects.count) == 0
    await visit(world, "here", guess(), "Thanks.", session="later")
    assert (await customers())["later"] == "c1"


@pytest.mark.parametrize("redaction", ["{}", "builtin: []", "never_store: [otp]"])
async def test_a_code_is_gone_once_its_turn_is_recorded(world, redaction):
    await world.republish(files={"policies/redaction.yaml": redaction})
    first = await visit(world, f"my code is {CODE}", guess("[OTP_1]"), "Thanks.", key="k1")
    assert (first["reply"], ran(world.folder)) == ("Thanks.", [f"check_code {CODE}"])
    assert CODE not in await db(everything_stored) + repr(world.model.seen)
    assert await visit(world, f"my code is {CODE}", key="k1") == first


async def test_a_code_sent_by_sms_is_checked_without_waiting_for_more(world):
    await world.republish(sms="burst_seconds: 20")
    world.model.script = [guess("[OTP_1]"), says("Thanks.")]
    await world.sms("482 913")
    await world.settle()
    assert (world.twilio.texts, ran(world.folder)) == (["Thanks."], [f"check_code {CODE}"])
    assert "482 913" not in await db(everything_stored)


async def test_a_tools_strong_lapses_on_the_server(world, monkeypatch):
    await visit(world, "here", guess(), pay(), "Paid.")
    later = partial(Journal, clock=lambda: timezone.now() + timedelta(minutes=11))
    monkeypatch.setattr(turns, "Journal", later)
    await visit(world, "again", pay(amount="7"), "Please verify.")
    assert ran(world.folder)[1:] == [PAID]
    assert "verified only at the level basic" in world.model.seen[-1][-1].content


async def test_a_rest_message_can_carry_strong_only_with_a_customer(world):
    assert (await say(world.client, "hi", customer_ref=None, assurance="strong")).status_code == 400
    await visit(world, "pay", pay(), "No.", customer_ref="c1")
    assert ran(world.folder) == []
    await visit(world, "pay", pay(), "Paid.", customer_ref="c1", assurance="strong")
    assert ran(world.folder) == [PAID]


@pytest.mark.parametrize(
    ("assurance", "paid"), [("strong", [PAID]), ("basic", []), ("the gateway's own", [])]
)
async def test_a_signed_webhook_can_carry_strong(world, assurance, paid):
    world.model.script = [pay(), says("Done.")]
    assert (await world.hook(customer_ref="c1", assurance=assurance)).status_code == 202
    await world.settle()
    assert ran(world.folder) == paid


@pytest.mark.parametrize("named_by", ["a lookup", "outreach"])
async def test_a_phone_number_fills_bound_parameters_and_verifies_nobody(world, named_by):
    async def turn(*script):
        world.model.script = [*script, says("Done.")]
        await world.sms("hello")
        await world.settle()
        return "\n".join(message.content for message in world.model.seen[-1])

    if named_by == "outreach":
        await world.reach()
        await world.settle()
    else:
        register_identifier("everyone_is_ann", lambda channel, sender: "c1")
        await world.republish(sms="identify: everyone_is_ann")
    check = partial(calls, "check_dispute", transaction_id="T1")
    told = await turn(calls("list_payees"), check())
    assert ("Ann Lee" in told, "this one is not verified" in told, ran(world.folder)) == (True, True, [])
    await turn(calls("check_birthday", date="1990-01-01"))
    await turn(check())
    assert ran(world.folder)[-1] == "check_dispute c1 T1"


async def chat_turn(world, chat, text, *script, **frame):
    world.model.script = [*script, says(f"Done with {text}.")]
    await chat.answer_to(type="message", id=text, text=text, **frame)
    await chat.until(lambda: any(f"Done with {text}." in shown for _role, shown in chat.shown))


@pytest.mark.parametrize(("minutes_ago", "paid"), [(9, [PAID]), (11, [])])
async def test_a_tokens_strong_lapses_from_when_it_was_issued_and_not_from_its_use(live, minutes_ago, paid):
    live.pass_time(minutes=-minutes_ago)
    token = (await mint(live, assurance="strong")).json()["token"]
    live.pass_time(minutes=minutes_ago)
    async with opened(live, token) as chat:
        await chat_turn(live, chat, "pay", pay())
    assert ran(live.folder) == paid


async def test_the_socket_cannot_state_a_level_or_a_customer(live):
    async with opened(live, **VISITOR) as visitor, opened(live) as customer:
        for chat in (visitor, customer):
            await chat_turn(live, chat, "pay", pay(), assurance="strong", customer_ref="c1")
    assert (ran(live.folder), await customers()) == ([], {"web:v-81f3": None, "web:c1": "c1"})


@pytest.mark.parametrize("body", [{"customer_ref": None}, {**VISITOR, "assurance": "strong"}])
async def test_a_visitors_token_needs_a_session_id_and_has_no_level(world, body):
    assert (await mint(world, **body)).status_code == 400


async def test_a_visitor_keeps_their_chat_after_verifying_until_the_bank_names_the_customer(live):
    async with opened(live, **VISITOR) as chat:
        await chat_turn(live, chat, "here", guess())
        await chat_turn(live, chat, "pay", pay())
    assert (await mint(live, customer_ref="c2", session_id="v-81f3")).status_code == 409
    async with opened(live, **VISITOR) as again, opened(live, session_id="v-81f3") as signed_in:
        assert (len(again.shown), ran(live.folder)[-1]) == (4, PAID)
        await chat_turn(live, signed_in, "hello")
        assert await again.ending() == socket.FORBIDDEN
    assert (await mint(live, **VISITOR)).status_code == 409


async def test_a_visitor_who_signs_in_keeps_the_conversation(live):
    async with opened(live, **VISITOR) as chat:
        await chat_turn(live, chat, "hello")
    async with opened(live, session_id="v-81f3") as chat:
        assert chat.shown[0] == ("user", "hello")
        await chat_turn(live, chat, "again")
    assert await customers() == {"web:v-81f3": "c1"}


@pytest.mark.parametrize("how", ["the bank", "the visitor", "erasure"])
async def test_signing_out_ends_a_verified_visitors_chat_and_no_other_visitors(live, how):
    async with opened(live, **VISITOR) as chat, opened(live, customer_ref=None, session_id="v-2") as other:
        await chat_turn(live, chat, "here", guess())
        if how == "the visitor":
            await chat.send(type="sign_out")
        elif how == "the bank":
            await live.client.post("/api/v1/webchat/sign-out", json={"customer_ref": "c1"})
        else:
            await live.client.post("/api/v1/customers/c1/erase")
        assert await chat.ending() == socket.SIGNED_OUT
        assert (await other.say("hello"))["type"] == "stored"
