"""Whether a server's memory grows with the turns that it has answered: `python -m benchmarks.memory`."""

import argparse
import asyncio
import statistics
import tempfile
from itertools import count
from pathlib import Path
from uuid import uuid4

import psutil

from benchmarks.harness import POLICY, TOOLS, http_customers, workspace
from benchmarks.load import QUESTION, TURNS_EACH
from benchmarks.mock_model import mock_model
from tests.support.bank import write_files
from tests.support.server import Served

STEP = 1000
AT_ONCE = 20
#: Caches and the allocator's pools fill during these turns, so the trend leaves them out.
WARM_UP = 3000
FILES = {
    "tools.py": TOOLS.replace("async def", "def"),
    "zolva.yaml": "redaction: policies/redaction.yaml\n",
    "policies/redaction.yaml": "never_store: [card, cvv]\n",
    "policies/bench.yaml": POLICY.replace("pre:\n", 'pre:\n  - block_phrases: ["legal action"]\n'),
}
_numbers = count()


def message(session):
    """No two are alike, so a cache that keeps customers' words would show."""
    number = next(_numbers)
    text = f"{QUESTION} My reference is {uuid4().hex[:12]}. Write to customer{number}@example.com."
    return {"session_id": session, "text": text, "customer_ref": f"c-{session}"}


async def answer(customer, turns):
    """Each turn has a connection of its own."""
    conversations = iter(range(turns // TURNS_EACH))

    async def converse():
        for _ in conversations:
            session = uuid4().hex
            for _ in range(TURNS_EACH):
                await customer()(session)

    await asyncio.gather(*(converse() for _ in range(AT_ONCE)))


def measure(server, turns):
    """Yields the turns answered so far, and the server's resident megabytes."""
    process, headers = psutil.Process(server.process.pid), f"Authorization: Bearer {server.key('chat')}\r\n"
    customer = http_customers([server.url], "/api/v1/agents/bench/messages", message, headers)
    for done in range(STEP, turns + 1, STEP):
        asyncio.run(answer(customer, STEP))
        yield done, process.memory_info().rss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=11_000)
    turns = parser.parse_args().turns
    if turns < WARM_UP + STEP:
        parser.error(f"--turns must be at least {WARM_UP + STEP}")
    settled = {}
    with tempfile.TemporaryDirectory() as folder, mock_model() as model:
        bank = write_files(workspace(Path(folder, "bank"), model), FILES)
        with Served(bank, Path(folder, "data"), {"OPENAI_API_KEY": "unused"}) as server:
            print("| Turns | Resident MB |\n|---|---|")
            for done, megabytes in measure(server, turns):
                print(f"| {done:,} | {megabytes:.1f} |", flush=True)
                if done >= WARM_UP:
                    settled[done] = megabytes
    slope = statistics.linear_regression(list(settled), list(settled.values())).slope
    print(f"\nAfter the first {WARM_UP:,} turns: {slope * STEP:+.2f} MB for each {STEP:,}")


if __name__ == "__main__":
    main()
