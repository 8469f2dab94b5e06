import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.utils import timezone

from agents_app.channels import health
from agents_app.channels.webchat import socket
from agents_app.conversations.scheduler import scheduler
from agents_app.desk.models import Ticket
from agents_app.outbox import dispatch
from agents_app.outbox.models import Delivery
from agents_app.server import background
from tests.support import channel_apis as apis
from tests.support.accounts import audited
from tests.support.bank import bank_files
from tests.support.server import db, publish, running

PUBLIC = "https://zolva.bank.example"


class World:
    """A server with every kind of channel, its providers, and a clock. Nothing runs until `settle`."""

    def __init__(self, folder, key, gateway, whatsapp, twilio):
        self.folder, self.key = folder, key
        self.gateway, self.whatsapp, self.twilio = gateway, whatsapp, twilio
        self.model, self.ahead = apis.Echo(), timedelta()
        self.clock = timezone.now

    def publish(self, policy=None, files=None, **options):
        text = apis.channels_yaml(self.gateway, self.whatsapp, self.twilio, **options)
        files = bank_files(policy=policy, files={"channels.yaml": text, **(files or {})})
        publish(files, self.folder, adapter=self.model)

    async def republish(self, *args, **options):
        await db(partial(self.publish, *args, **options))

    @asynccontextmanager
    async def running(self):
        async with running(self.key, jobs=False) as self.client:
            yield self

    async def settle(self, **later):
        self.pass_time(**later)
        for _ in range(2):
            await scheduler().sweep()
            await scheduler().idle()
            await dispatch.flush()

    def pass_time(self, **later):
        self.ahead += timedelta(**later)

    def stop_clock(self):
        """From here on, time passes only when the test says so."""
        stopped = self.clock()
        self.clock = lambda: stopped

    def set_clock(self, moment):
        self.ahead += moment - timezone.now()

    async def hook(self, text="hello", session_id="s1", **more):
        payload = {"session_id": session_id, "text": text, **more}
        return await self.client.post("/channels/app/support", **apis.zolva_signed(payload))

    async def wa(self, *messages, **more):
        payload = self.whatsapp.notification(*messages, **more)
        return await self.client.post("/channels/wa/support", **self.whatsapp.signed(payload))

    async def sms(self, form, url=f"{PUBLIC}/channels/sms/support"):
        form = self.twilio.message(form) if isinstance(form, str) else form
        return await self.client.post(url.removeprefix(PUBLIC), **self.twilio.signed(url, form))

    async def write(self, channel, text):
        """As a customer of any of the three providers."""
        if channel == "wa":
            return await self.wa(self.whatsapp.message(text))
        return await (self.sms(text) if channel == "sms" else self.hook(text, message_id=uuid4().hex))

    def provider(self, channel):
        return {"app": self.gateway, "wa": self.whatsapp, "sms": self.twilio}[channel]

    async def reach(self, text="Your payment is due.", channel="sms", key=None, **more):
        body = {"agent": "support", "channel": channel, "session_id": apis.CUSTOMER, "customer_ref": "c1"}
        headers = {"Idempotency-Key": key} if key else {}
        return await self.client.post(
            "/api/v1/outreach", json={**body, "text": text, **more}, headers=headers
        )

    async def deliveries(self):
        return await db(lambda: list(Delivery.objects.filter(kind="channel").order_by("id")))

    async def states(self):
        return [delivery.state for delivery in await self.deliveries()]

    async def tickets(self):
        return await db(lambda: list(Ticket.objects.order_by("created_at")))

    async def audited(self, *types):
        return await db(partial(audited, *types))

    async def transcript(self, session_id):
        answer = await self.client.get(f"/api/v1/sessions/{session_id}")
        return [message["text"] for message in answer.json()["messages"]]

    async def staff(self, action, **body):
        ticket = (await self.tickets())[-1]
        return await self.client.post(f"/api/v1/tickets/{ticket.id}/{action}", json=body)

    def hold_model(self):
        self.model.gate = asyncio.Event()
        return self.model.gate


@pytest.fixture
def bank(transactional_db, tmp_path, api_key, monkeypatch, settings):
    for name, value in apis.SECRETS.items():
        monkeypatch.setenv(name, value)
    settings.ZOLVA_PUBLIC_URL = PUBLIC
    with apis.Gateway() as gateway, apis.WhatsAppApi() as whatsapp, apis.TwilioApi() as twilio:
        world = World(tmp_path, api_key("chat", "desk", "privacy"), gateway, whatsapp, twilio)
        monkeypatch.setattr(timezone, "now", lambda: world.clock() + world.ahead)
        whatsapp.clock = lambda: timezone.now().timestamp()
        monkeypatch.setattr(health, "_unsaved", {})
        world.publish()
        yield world


@pytest.fixture
async def world(bank):
    async with bank.running():
        yield bank


@pytest.fixture
async def live(world, monkeypatch):
    """The background jobs run, and only a notification makes a socket read the database."""
    monkeypatch.setattr(socket, "POLL_SECONDS", 600)
    monkeypatch.setattr(socket, "_frames", socket.RateLimiter(0.001, 20))
    background.start()
    return world
