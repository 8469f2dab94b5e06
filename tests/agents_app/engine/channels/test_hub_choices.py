"""An embedded app's hub sends choices, and takes only a timely answer to a confirmation."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from agents_app.engine.channels import FakeChannel
from tests.agents_app.engine.channels.test_hub import Desk, configured
from tests.support.actions import write_action_bank
from tests.support.bank import calls, ran
from tests.support.channel_apis import Echo
from tests.support.obedient import MENU
from zolva import AgentApp, ChannelError, ChannelHub, ChannelMessage

NOW = datetime(2026, 7, 20, 12, 0, 0, 900_000, UTC)
PAID = ["send_money c1 Ann 50"]


class Pager:
    """An adapter that knows nothing of buttons."""

    def __init__(self):
        self.sent, self.fails = [], False
        self.is_sending, self.may_send = asyncio.Event(), asyncio.Event()
        self.may_send.set()

    async def receive(self, raw):
        return raw

    async def send(self, session_id, text):
        self.is_sending.set()
        await self.may_send.wait()
        if self.fails:
            raise ChannelError("It is down")
        self.sent.append(text)


class NumberingPager(Pager):
    async def send(self, session_id, text):
        await super().send(session_id, text)
        return f"page-{len(self.sent)}"


class PagerWithKeys(Pager):
    async def send_choices(self, session_id, text, choices):
        self.sent.append((text, [choice.label for choice in choices]))


@pytest.fixture
def model():
    model = Echo()
    model.script.append(calls("send_money", recipient="Ann", amount=50))
    return model


@pytest.fixture
def app(tmp_path, model):
    app = AgentApp.from_config(write_action_bank(tmp_path, procedure=MENU), adapter=model, handover=Desk())
    app.clock, app.steps = lambda: NOW, []
    app.bus.on(app.steps.append)
    return app


@pytest.fixture
def pager():
    return Pager()


def hub_of(app, adapter):
    return ChannelHub(app, {"app": adapter}, {"support": ["app"]})


def typed(text, **more):
    return ChannelMessage("s1", text, customer_ref="c1", **more)


def dispatch(hub, payload):
    return asyncio.create_task(hub.dispatch("app", "support", payload))


async def test_choices_go_out_and_a_choice_comes_in(app, model, tmp_path):
    model.script[:] = [calls("start_procedure", name="card-dispute")]
    fake = FakeChannel()
    hub = hub_of(app, fake)
    await dispatch(hub, {"session_id": "s1", "text": "Not mine", "customer_ref": "c1"})
    await dispatch(hub, {"session_id": "s1", "choice": fake.choices[-1][1].id})
    reply = await dispatch(hub, {"session_id": "s1", "choice": fake.choices[-1][0].id, "text": "STOP"})
    assert ("D-T2" in reply, ran(tmp_path)) == (True, ["file_dispute c1 T2"])


@pytest.mark.parametrize(
    ("adapter", "sent"),
    [
        (Pager, "Which payment is it?\n\n- Corner Books\n- Night Owl Taxi\n- Old Mill Cafe"),
        (PagerWithKeys, ("Which payment is it?", ["Corner Books", "Night Owl Taxi", "Old Mill Cafe"])),
    ],
)
async def test_a_banks_adapter_gets_the_options_in_the_text_unless_it_can_send_choices(
    app, model, adapter, sent
):
    model.script[:] = [calls("start_procedure", name="card-dispute")]
    hub = hub_of(app, adapter())
    await dispatch(hub, typed("Not mine"))
    assert hub.adapter("app").sent == [sent]


@pytest.mark.parametrize("is_same_hub", [True, False])
@pytest.mark.parametrize(("seconds", "made"), [(None, PAID), (-1, PAID), (-3, [])])
async def test_a_typed_yes_runs_the_call_unless_the_provider_dates_it_before_the_question(
    app, pager, tmp_path, seconds, made, is_same_hub
):
    hub = hub_of(app, pager)
    await dispatch(hub, typed("Pay Ann 50"))
    sent_at = seconds and NOW.replace(microsecond=0) + timedelta(seconds=seconds)
    await dispatch(hub if is_same_hub else hub_of(app, pager), typed("yes", sent_at=sent_at))
    assert ran(tmp_path) == made


@pytest.mark.parametrize(("quoted", "made"), [("page-0", []), ("page-1", PAID)])
async def test_a_yes_that_quotes_another_message_runs_nothing(app, tmp_path, quoted, made):
    hub = hub_of(app, NumberingPager())
    await dispatch(hub, typed("Pay Ann 50"))
    await dispatch(hub, typed("yes", replies_to=quoted))
    assert ran(tmp_path) == made


async def test_a_yes_in_the_same_payload_as_the_wish_runs_nothing(app, pager, tmp_path):
    await dispatch(hub_of(app, pager), [typed("Pay Ann 50"), typed("yes")])
    assert ("Send 50 to Ann" in pager.sent[0], ran(tmp_path)) == (True, [])


async def test_a_yes_that_waited_while_the_question_was_sent_runs_nothing(app, pager, tmp_path):
    hub = hub_of(app, pager)
    pager.may_send.clear()
    asking = dispatch(hub, typed("Pay Ann 50"))
    await pager.is_sending.wait()
    answering = dispatch(hub, typed("yes"))
    await asyncio.sleep(0)
    pager.may_send.set()
    assert ("Send 50 to Ann" in await asking, bool(await answering), ran(tmp_path)) == (True, True, [])


@pytest.mark.parametrize("cause", [ChannelError, asyncio.CancelledError])
async def test_a_yes_to_a_question_that_was_not_sent_runs_nothing(app, pager, tmp_path, cause):
    hub = hub_of(app, pager)
    pager.may_send.clear()
    asking = dispatch(hub, typed("Pay Ann 50"))
    await pager.is_sending.wait()
    pager.fails = cause is ChannelError
    pager.may_send.set() if pager.fails else asking.cancel()
    with pytest.raises(cause):
        await asking
    pager.fails = False
    pager.may_send.set()
    await dispatch(hub, typed("yes"))
    assert ran(tmp_path) == []


@pytest.mark.parametrize(
    ("texts", "made", "opt_outs"),
    [
        (["yes", "yes"], PAID, 0),
        (["yes", "but 300"], [], 0),
        (["yes", "STOP"], [], 1),
        (["yes", "cancel"], [], 0),
        (["cancel"], [], 0),
    ],
)
async def test_a_burst_confirms_only_if_it_holds_nothing_but_yes(app, tmp_path, texts, made, opt_outs):
    hub = configured(app, tmp_path, "{ adapter: fake, burst_seconds: 0.05 }")
    await dispatch(hub, {"session_id": "s1", "text": "Pay Ann 50", "customer_ref": "c1"})
    await asyncio.gather(*(dispatch(hub, {"session_id": "s1", "text": text}) for text in texts))
    assert (ran(tmp_path), sum(step.type == "opt_out" for step in app.steps)) == (made, opt_outs)
