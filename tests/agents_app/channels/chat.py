"""A customer's end of the web chat socket."""

import json
from contextlib import asynccontextmanager

from asgiref.testing import ApplicationCommunicator

from zolva_site.asgi import application


class Chat:
    def __init__(self, origin):
        scope = {"type": "websocket", "path": "/ws/chat/v1", "headers": [(b"origin", origin.encode())]}
        self.wire, self.frames, self.closed = ApplicationCommunicator(application, scope), [], None

    async def send(self, **frame):
        await self.wire.send_input({"type": "websocket.receive", "text": json.dumps(frame)})

    async def until(self, wanted):
        while not (found := wanted()):
            event = await self.wire.receive_output(20)
            self.closed = event.get("code")
            self.frames += [json.loads(event["text"])] if "text" in event else []
        return found

    async def answer_to(self, **frame):
        self.frames = [each for each in self.frames if each.get("id") != frame["id"]]
        await self.send(**frame)
        return (await self.until(lambda: [each for each in self.frames if each.get("id") == frame["id"]]))[0]

    async def say(self, text, id="m1"):
        return await self.answer_to(type="message", id=id, text=text)

    async def ending(self):
        return await self.until(lambda: self.closed)

    @property
    def shown(self):
        return [(m["role"], m["text"]) for frame in self.frames for m in frame.get("messages", ())]


async def mint(world, **more):
    body = {"channel": "web", "agent": "support", "customer_ref": "c1", **more}
    return await world.client.post("/api/v1/webchat/tokens", json=body)


@asynccontextmanager
async def opened(world, token=None, origin="https://bank.example", **more):
    chat = Chat(origin)
    await chat.wire.send_input({"type": "websocket.connect"})
    await chat.send(type="auth", token=token or (await mint(world, **more)).json()["token"])
    await chat.until(lambda: chat.frames)
    yield chat
    if not chat.wire.future.done():
        await chat.wire.send_input({"type": "websocket.disconnect"})
    await chat.wire.wait(20)
