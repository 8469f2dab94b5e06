"""The server with every kind of channel, and the agent that has a payment to confirm and a procedure."""

import json
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.utils import timezone

from audit_app.engine import steps
from tests.support import channel_apis as apis
from tests.support.actions import action_files
from tests.support.bank import calls, ran
from tests.support.obedient import MENU
from tests.support.server import db, publish

QUESTION = "Send 50 to Ann\n\nDo you confirm this? Please answer yes or no."
PAID = ["send_money c1 Ann 50"]
PAUSE = 10
IDENTIFIER = "from zolva import register_identifier\nregister_identifier('c1', lambda channel, sender: 'c1')"


def configure(world, *, procedure=MENU, pause=0, files=(), **options):
    text = apis.channels_yaml(world.gateway, world.whatsapp, world.twilio, **options)
    for adapter in ("webhook", "whatsapp", "twilio"):
        settings = f"\n    burst_seconds: {pause}\n    identify: c1"
        text = text.replace(f"adapter: {adapter}", f"adapter: {adapter}{settings}")
    more = {
        "channels.yaml": text.replace("  hardship: [sms]\n", ""),
        "zolva.yaml": "plugins: [senders]\nlanguages: [en, es]",
        "senders.py": IDENTIFIER,
    }
    files = action_files(procedure=procedure, files={**more, **dict(files)})
    publish(files, world.folder / "actions", adapter=world.model)


async def reconfigure(world, **options):
    await db(partial(configure, world, **options))


@pytest.fixture
def bank(bank, monkeypatch):
    monkeypatch.setattr(steps, "datetime", SimpleNamespace(now=lambda zone: timezone.now()))
    configure(bank)
    return bank


def menu_of(labels, ask="Which one?"):
    """A procedure that offers `labels`, and says the id of the one that was chosen."""
    options = [{"id": f"o{number}", "label": label} for number, label in enumerate(labels)]
    asking = {"id": "which", "collect": {"pick": {"type": "choice", "options": options}}, "ask": ask}
    checking = {"id": "check", "call": "check_dispute", "with": {"transaction_id": "{pick}"}}
    steps = [asking, checking, {"id": "done", "say": "Noted."}]
    return json.dumps({"name": "card-dispute", "when": "Asked", "steps": steps}, ensure_ascii=False)


def made(world):
    return ran(world.folder / "actions")


def will_pay(world, amount=50):
    world.model.script.append(calls("send_money", recipient="Ann", amount=amount))


async def write(world, channel, *texts, **later):
    for text in texts:
        assert (await world.write(channel, text)).is_success
    await world.settle(**later)


async def ask(world, channel, **later):
    """Bring the conversation to the point where the confirmation has been sent."""
    will_pay(world)
    await write(world, channel, "Pay Ann 50")
    await world.settle(**later)


async def start_procedure(world, channel, text="I do not know a payment"):
    world.model.script.append(calls("start_procedure", name="card-dispute"))
    await write(world, channel, text)


async def press(world, channel, index, choices=None):
    choices = choices or world.provider(channel).choices[-1]
    if channel == "wa":
        answer = await world.wa(world.whatsapp.press(choices, index))
    else:
        answer = await world.hook(None, choice=choices[index]["id"], message_id=uuid4().hex)
    assert answer.is_success
    await world.settle()


async def decisions(world):
    found = await world.audited("confirmation_decision")
    return [step.labels.get("cause") or step.labels["decision"] for step in found]
