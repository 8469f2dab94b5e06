"""What each channel sends of the articles that a reply cites."""

import json

import pytest

from tests.support.bank import says
from tests.support.desk import Model
from tests.support.knowledge import FEES, WAIVERS, knowledge_files, searches

SOURCES = [{"article": FEES, "title": "Wire fees", "url": "https://help.bank.example/wires"}]


@pytest.mark.parametrize("channel", ["app", "wa", "sms"])
async def test_a_gateway_gets_the_sources_and_a_text_channel_gets_the_reply_alone(world, channel):
    world.model = Model()
    world.model.script += [searches("wire fee"), says(f"It is $25. [source: {FEES}] [source: {WAIVERS}]")]
    await world.republish(files=knowledge_files())
    await world.write(channel, "Fee?")
    await world.settle()
    [request] = world.provider(channel).requests
    assert await world.states() in (["sent"], ["delivered"])
    assert (b"wire-fees" in request.body, b"waivers" in request.body) == (channel == "app", False)
    if channel == "app":
        sent = json.loads(request.body)
        assert (sent["text"], sent["sources"]) == ("It is $25.", SOURCES)
