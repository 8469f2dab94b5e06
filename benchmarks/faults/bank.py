"""A server with one healthy agent, and one agent, channel or sink for each fault."""

import asyncio
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import httpx

from benchmarks.harness import POLICY, customers
from benchmarks.load import INSTRUCTIONS, QUESTION, TURNS_EACH, Load
from benchmarks.mock_model import mock_model
from tests.support.bank import write_files
from tests.support.loopback import Loopback
from tests.support.server import Served

OTHERS, MODEL_MS, SECONDS = 10, 250, 10
SECRET = "a-secret-for-this-benchmark"
#: Each agent's model and tool. The mock knows the models `slow` and `huge`.
AGENTS = {
    "bench": ("mock", "get_dues"),
    "hanging": ("mock", "hang"),
    "statements": ("mock", "get_statement"),
    "slow": ("slow", "get_dues"),
    "huge": ("huge", "get_dues"),
}
TOOLS = '''\
import time

from zolva import tool


@tool
def get_dues(customer_id: str) -> dict[str, int]:
    """What the customer owes."""
    return {"amount_due": 4200}


@tool
def hang(customer_id: str) -> str:
    """Never answers."""
    time.sleep(3600)


@tool
def get_statement(customer_id: str) -> list[dict[str, str]]:
    """The customer's statement."""
    return [
        {
            "date": f"2026-03-{row % 28 + 1:02}",
            "text": f"UPI/{402100000000 + row * 7919}/shop{row % 300}@okbank",
            "amount": f"{row * 37 % 9000}.50",
            "balance": f"{250000 - row * 13}.25",
        }
        for row in range(2000)
    ]
'''
SINK = '''\
import os
import time
from pathlib import Path

from audit_app.engine.sinks import FolderSink

FOLDER = Path(os.environ["ZOLVA_DATA_DIR"])


class Sink(FolderSink):
    """Hangs once a file named `hang` exists."""

    def __init__(self):
        super().__init__(FOLDER / "checkpoints")

    def epochs(self):
        while (FOLDER / "hang").exists():
            (FOLDER / "hanging").touch()
            time.sleep(1)
        return super().epochs()
'''


def _files(model, gateway):
    channel = {
        "adapter": "webhook",
        "url": gateway.url,
        "secret": "${ENV:OUTBOUND_SECRET}",
        "inbound_secret": "${ENV:SECRET}",
    }
    files = {
        "tools.py": TOOLS,
        "fixtures.py": "def get_dues(customer_id):\n    return {'amount_due': 4200}\n",
        "agents/bench.md": INSTRUCTIONS,
        "zolva.yaml": "redaction: policies/redaction.yaml\n",
        "policies/redaction.yaml": "never_store: [card, cvv]\n",
        "policies/bench.yaml": POLICY
        + 'tool_output:\n  - block_patterns: ["ignore previous instructions"]\n',
        "channels.yaml": json.dumps({"channels": {"app": channel}, "agents": {"bench": ["app"]}}),
    }
    for name, (model_name, tool) in AGENTS.items():
        agent = {
            "name": name,
            "instructions": "bench.md",
            "model": {"provider": "openai", "name": model_name, "base_url": model.base_url},
            "tools": [tool],
            "bind": {"customer_id": "customer_ref"},
            "guardrails": "policies/bench.yaml",
        }
        files[f"agents/{name}.json"] = json.dumps(agent)
    return files


class Bank:
    def __init__(self, stack, folder):
        self.folder, self.data = Path(folder), Path(folder, "data")
        model = stack.enter_context(mock_model())
        model.reset(MODEL_MS)
        self.gateway = stack.enter_context(Loopback())
        write_files(self.folder, {"modules/bench_sink.py": SINK})
        env = {
            "OPENAI_API_KEY": "unused",
            "SECRET": SECRET,
            "OUTBOUND_SECRET": SECRET[::-1],
            "PYTHONPATH": str(self.folder / "modules"),
            "ZOLVA_CHECKPOINT_SINK": "bench_sink:Sink",
        }
        self.server = Served(write_files(self.folder / "bank", _files(model, self.gateway)), self.data, env)
        self.key = self.server.key("chat", "desk", "read")
        stack.enter_context(self.server)
        headers = {"Authorization": f"Bearer {self.key}"}
        client = httpx.Client(base_url=self.server.url, headers=headers, timeout=300, trust_env=False)
        self.client = stack.enter_context(client)
        self.say("bench")

    def say(self, agent):
        """One message from a new customer. Returns the turn's status."""
        session = uuid4().hex
        body = {"session_id": session, "customer_ref": session, "text": QUESTION}
        answer = self.client.post(f"/api/v1/agents/{agent}/messages", json=body)
        return answer.json().get("status")

    def pause(self):
        time.sleep(SECONDS)

    def others_during(self, act):
        """The `Load` of the other customers, who write for as long as `act` runs."""
        with ThreadPoolExecutor(1) as thread:
            return asyncio.run(self._others(lambda: thread.submit(act)))

    async def _others(self, start):
        load, customer, chance = Load(), customers([self.server], self.key), random.Random(0)

        async def converse():
            await asyncio.sleep(chance.uniform(0, 2 * MODEL_MS / 1000))
            turn, said, session = customer(), 0, ""
            while not acting.done():
                session = session if said % TURNS_EACH else uuid4().hex
                said, began = said + 1, time.perf_counter()
                try:
                    await turn(session)
                except Exception as error:
                    load.errors.append(repr(error)[:200])
                    await asyncio.sleep(0.1)
                else:
                    load.turns += 1
                    load.latencies.append(time.perf_counter() - began)

        acting = start()
        await asyncio.gather(*(converse() for _ in range(OTHERS)))
        acting.result()
        return load
