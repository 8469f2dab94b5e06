"""What a bank's code is given holds plain strings, although Zolva uses enums inside."""

from dataclasses import asdict

import yaml

from tests.support.bank import bank_files, calls, write_files
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter


async def test_results_steps_tickets_and_history_can_be_written_as_yaml(tmp_path):
    model = FakeAdapter([calls("get_dues"), "You owe 4200."])
    app = AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=model).rehearsal()
    results = [
        await app.respond("support", "s1", text, customer_ref="c1")
        for text in ("What do I owe?", "I want to speak to a person", "Hello?")
    ]
    app.feedback("s1", signal="thumbs_down")
    given = {
        "results": [asdict(result) for result in results],
        "steps": [[step.type, step.data, dict(step.labels)] for step in app.steps],
        "reasons": [ticket.reason for ticket in app.tickets],
        "kinds": [message.kind for message in await app.history("s1")],
    }
    assert yaml.safe_load(yaml.safe_dump(given)) == given
    assert [result.status for result in results] == ["answered", "escalated", "with_human"]
