import asyncio
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest
from django.db import transaction
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, conversation_id
from agents_app.desk.models import Ticket
from agents_app.outbox import attempts, dispatch, hooks, privacy, selectors, services
from agents_app.outbox.models import Delivery, EarlyReport
from agents_app.outbox.senders import Defer, Failed, Retry, Sender, Sent, Unknown, Withheld
from agents_app.releases import live
from agents_app.server import database
from audit_app.registry import DataSubject
from tests.support.accounts import audited
from tests.support.bank import bank_files
from tests.support.desk import Model
from tests.support.server import db, eventually, publish, running

pytestmark = pytest.mark.django_db(transaction=True)


class Receiver:
    """Ends each attempt as `script` says, and then with `Sent`."""

    def __init__(self):
        self.script, self.got, self.ids = [], [], []

    async def send(self, delivery, runtime):
        self.got.append(delivery.payload["text"])
        self.ids.append(delivery.message_id)
        outcome = self.script.pop(0) if self.script else Sent(f"p-{delivery.payload['text']}")
        await asyncio.sleep(0.001)
        return await outcome() if callable(outcome) else outcome

    def set(self, **options):
        hooks.senders.register("test", replace(Sender(self.send), **options))


@pytest.fixture
def receiver(tmp_path, monkeypatch):
    publish(bank_files(), tmp_path, adapter=Model())
    monkeypatch.setattr(hooks.senders, "entries", dict(hooks.senders.entries))
    (made := Receiver()).set()
    return made


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock, which otherwise stands still."""
    now = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + timedelta(seconds=seconds))


@transaction.atomic
def put(*texts, session="s1", **options):
    pk = conversation_id(session)
    Conversation.objects.get_or_create(pk=pk, session_id=session, agent="support")
    enqueue = partial(services.enqueue, inbox.lock(pk), kind="test", destination="sms", **options)
    return [enqueue(payload={"text": text}) for text in texts]


async def send(*texts, **options):
    made = await db(lambda: put(*texts, **options))
    await dispatch.flush()
    return made


def states():
    return db(lambda: list(Delivery.objects.order_by("id").values_list("state", flat=True)))


def reasons():
    return db(lambda: [ticket.reason for ticket in Ticket.objects.all()])


def report(status, provider_id="p-a", destination="sms"):
    named = {"kind": "test", "destination": destination, "provider_id": provider_id}
    return database.write(partial(services.report, **named, status=status))


async def test_a_committed_message_leaves_by_itself_and_a_rolled_back_one_never_does(receiver):
    @transaction.atomic
    def undone():
        put("never")
        transaction.set_rollback(True)

    async with running():
        await db(undone)
        await db(lambda: put("a"))
        await eventually(lambda: db(lambda: audited("delivery")))
    assert (receiver.got, await states()) == (["a"], ["sent"])


async def test_retries_back_off_under_one_id_and_hold_up_only_their_own_conversation(receiver, wait):
    receiver.script = [Retry("busy")] * 8
    await send("a", "b")
    gaps = []
    for _ in range(7):
        gaps.append((await db(lambda: Delivery.objects.earliest("id").due_at) - timezone.now()).seconds)
        wait(gaps[-1])
        await dispatch.flush()
    assert gaps == [1, 2, 4, 8, 16, 32, 60]
    assert len(set(receiver.ids)) == 1
    await send("elsewhere", session="s2")
    assert await db(selectors.backlog) == {"waiting": 2, "failed": 0, "oldest_seconds": 123}
    wait(60)
    await dispatch.flush()
    assert receiver.got == ["a"] * 8 + ["elsewhere", "a", "b"]


async def test_retry_after_is_respected(receiver, wait):
    receiver.script = [Retry("slow down", after=90)]
    await send("a")
    for seconds, expected in [(89, ["pending"]), (1, ["sent"])]:
        wait(seconds)
        await dispatch.flush()
        assert await states() == expected


async def test_three_replicas_send_each_message_once_and_in_order(receiver):
    for session in "uvwxyz":
        await db(partial(put, *(f"{session}{n}" for n in range(5)), session=session))
    await asyncio.gather(*(dispatch.Dispatcher().flush() for _ in range(3)))
    for session in "uvwxyz":
        assert [text for text in receiver.got if text[0] == session] == [f"{session}{n}" for n in range(5)]


async def crashes():
    raise RuntimeError("password=hunter2")


@pytest.mark.parametrize(
    ("outcome", "state"),
    [
        (Failed("no such number"), "failed"),
        (Retry("come back tomorrow", after=86_400), "failed"),
        (Unknown("timed out"), "unknown"),
        (crashes, "unknown"),
        (partial(asyncio.sleep, 60), "unknown"),
    ],
)
async def test_a_message_that_fails_for_good_reaches_a_person_and_frees_the_next(receiver, outcome, state):
    receiver.script = [outcome]
    receiver.set(timeout=1)
    await send("a", "b")
    assert (await states(), await reasons()) == ([state, "sent"], ["delivery_failed"])
    assert "hunter2" not in await db(lambda: Ticket.objects.get().trigger)
    assert await db(lambda: Conversation.objects.get().with_human)


async def test_retries_end_in_a_ticket_and_further_failures_join_it(receiver, wait):
    receiver.script = [Retry("down"), Retry("down"), Failed("no")]
    await send("a", "b")
    wait(15 * 60)
    await dispatch.flush()
    assert (await states(), await reasons()) == (["failed", "failed"], ["delivery_failed"])
    assert await db(lambda: [event.about for event in Ticket.objects.get().events.all()]) == [
        "delivery_failed"
    ]


@pytest.mark.parametrize(("idempotent", "state", "got"), [(True, "sent", ["a"]), (False, "unknown", [])])
async def test_after_a_crash_in_mid_send_only_what_is_safe_to_repeat_is_repeated(
    receiver, wait, idempotent, state, got
):
    receiver.set(idempotent=idempotent)
    [made] = await db(lambda: put("a"))
    await database.write(lambda: attempts.claim(made.pk, made.conversation_id, live.runtime(newest=True)))
    await dispatch.flush()
    assert await states() == ["sending"]
    wait(inbox.LEASE.seconds)
    await dispatch.flush()
    assert (await states(), receiver.got) == ([state], got)


async def test_a_slow_send_keeps_its_lease(receiver, wait):
    async def slow():
        for _ in range(3):
            wait(10)
            await dispatch.heartbeat()
            await dispatch.Dispatcher().flush()
        return Sent()

    receiver.script = [slow]
    await send("a")
    assert (await states(), receiver.got, await reasons()) == (["sent"], ["a"], [])


async def test_the_check_rules_at_the_moment_of_sending(receiver, wait):
    rulings = {
        "capped": Withheld("over the cap"),
        "late": Defer(timezone.now() + timedelta(hours=1), "night"),
    }
    receiver.set(check=lambda delivery, runtime: rulings.get(delivery.payload["text"]))
    await send("capped", "late", "reply")
    assert (await states(), receiver.got) == (["refused", "deferred", "sent"], ["reply"])
    rulings["late"] = Withheld("opted out meanwhile")
    wait(3600)
    await dispatch.flush()
    assert (await states(), await reasons()) == (["refused", "refused", "sent"], [])


async def test_a_check_that_raises_sends_nothing_and_keeps_none_of_its_writes(receiver, wait):
    def check(delivery, runtime):
        Conversation.objects.update(turns=9)
        raise RuntimeError

    receiver.set(check=check)
    await send("a")
    assert (await states(), receiver.got) == (["pending"], [])
    assert await db(lambda: Conversation.objects.get().turns) == 0


async def test_a_check_can_tell_that_it_has_counted_a_message(receiver, wait):
    cleared, receiver.script = [], [Retry("busy")]
    receiver.set(check=lambda delivery, runtime: cleared.append(delivery.cleared))
    await send("a")
    wait(1)
    await dispatch.flush()
    assert cleared == [False, True]


@pytest.mark.parametrize(
    ("statuses", "state", "tickets"),
    [
        (["sent", "delivered", "read"], "read", 0),
        (["read", "delivered", "sent", "failed"], "read", 0),
        (["failed", "failed", "sent"], "failed", 1),
        (["queued", "warning"], "sent", 0),
    ],
)
async def test_status_callbacks_may_repeat_and_come_in_any_order(receiver, statuses, state, tickets):
    await send("a")
    for status in statuses:
        await report(status)
    await report("failed", destination="another channel")
    assert (await states(), len(await reasons())) == ([state], tickets)


async def test_a_callback_that_outruns_the_send_is_kept_and_a_strangers_is_dropped(receiver, wait):
    await report("failed")
    await report("failed", "not ours")
    await send("a")
    wait(600)
    await db(services.apply_early_reports)
    assert (await states(), await reasons()) == (["failed"], ["delivery_failed"])
    assert await db(EarlyReport.objects.count) == 0


async def test_a_clean_stop_sends_what_is_due(receiver):
    receiver.script = [partial(asyncio.sleep, 0.3, Sent())]
    async with running():
        await db(lambda: put("a", "b"))
    assert await states() == ["sent", "sent"]


async def test_erasure_during_a_send_leaves_nothing_and_spares_others(receiver):
    async def erased_meanwhile():
        assert await db(lambda: privacy.erase(DataSubject("c1", ("s1",), "system"))) == 2
        return Failed("no")

    await send("other", session="s2")
    receiver.script = [erased_meanwhile]
    await send("a", "b")
    assert (await states(), await reasons(), receiver.got) == (["sent"], [], ["other", "a"])


def test_an_admin_sees_failures_and_retries_or_dismisses_them(receiver, client_as):
    receiver.script = [Failed("<b>no such number</b>"), Unknown("timed out"), Failed("no")]
    failed, unknown, last = asyncio.run(send("a", "b", "c"))
    admin = client_as("admin")
    assert "Failed deliveries" in admin.get("/").text
    assert "&lt;b&gt;no such number" in admin.get("/settings/deliveries/").text

    admin.post(f"/settings/deliveries/{last.pk}/dismiss/")
    assert "1 message will be sent again" in admin.post("/settings/deliveries/retry/", follow=True).text
    assert "no longer waiting" in admin.post(f"/settings/deliveries/{failed.pk}/retry/", follow=True).text
    asyncio.run(dispatch.flush())
    assert asyncio.run(states()) == ["sent", "unknown", "dismissed"]
    admin.post(f"/settings/deliveries/{unknown.pk}/retry/")
    asyncio.run(dispatch.flush())
    assert receiver.ids[3:] == [failed.message_id, unknown.message_id]
    assert "Nothing has failed" in admin.get("/settings/deliveries/").text
    assert "admin gave up on a message to sms" in admin.get("/audit/").text
