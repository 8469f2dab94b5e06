"""The benchmark turn on PostgreSQL with one replica and with two, in alternating rounds.

It starts its own PostgreSQL, with fsync on, and Redis. Run from the repository's root:
python -m benchmarks.replicas [--rounds 3] [--seconds 12] [--conversations 200]
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from audit_app.engine.checkpoints import SigningKey
from benchmarks.harness import drive, served, watching
from benchmarks.mock_model import mock_model
from tests.support.services import Postgres, Redis, query

_CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
                  WHERE datname = current_database() AND backend_type = 'client backend'
                      AND pid <> pg_backend_pid()"""


class Replicas:
    """`count` servers on a database of their own."""

    def __init__(self, stack, folder, count, model, postgres, redis):
        self.url = postgres.database()
        env = {
            "DATABASE_URL": self.url,
            "REDIS_URL": redis.url,
            "ZOLVA_SECRET_KEY": "a secret key for this benchmark alone",
            "ZOLVA_AUDIT_KEY": SigningKey.generate().secret_text(),
            "ZOLVA_CHECKPOINT_DIR": str(folder / "checkpoints"),
        }
        self.servers = [stack.enter_context(served(folder / str(n), model, env)) for n in range(count)]
        self.key = self.servers[0].key("chat")

    def measure(self, model, conversations, latency, seconds):
        model.reset(latency)
        with watching(*(server.process.pid for server in self.servers)) as seen:
            load = drive(self.servers, self.key, conversations, seconds)
        if not load.errors and (calls := model.reset(latency)) != 2 * load.turns:
            sys.exit(f"There were {calls} model calls in {load.turns} turns, not two in each.")
        [(connections,)] = query(self.url, _CONNECTIONS)
        return {
            "load": load,
            "cpu": 1000 * seen["cpu"] / max(load.turns, 1),
            "mb": seen["mb"],
            "connections": connections / len(self.servers),
        }


def report(results):
    print("\n| Conversations, latency | Replicas | Turns/s (range) | p50 ms | p95 ms ", end="")
    print("| Servers' CPU ms | MB each | Connections each | Errors |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for (conversations, latency, count), rounds in results.items():
        loads = [found["load"] for found in rounds]
        rates = [load.rate for load in loads]
        print(
            f"| {conversations}, {latency} ms | {count} "
            f"| {median(rates):.0f} ({min(rates):.0f}–{max(rates):.0f}) "
            f"| {median(load.ms(0.5) for load in loads):,.0f} "
            f"| {median(load.ms(0.95) for load in loads):,.0f} "
            f"| {median(found['cpu'] for found in rounds):.1f} | {max(found['mb'] for found in rounds):.0f} "
            f"| {max(found['connections'] for found in rounds):g} "
            f"| {sum(len(load.errors) for load in loads)} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=12, help="at 500 ms; a third of it at 0 ms")
    parser.add_argument("--conversations", type=int, default=200, help="at 500 ms")
    options = parser.parse_args()
    scenarios = [(1, 0), (32, 0), (options.conversations, 500)]
    results = defaultdict(list)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model, postgres, redis = map(stack.enter_context, (mock_model(), Postgres(), Redis()))
        sets = {n: Replicas(stack, folder / f"of-{n}", n, model, postgres, redis) for n in (1, 2)}
        for conversations, latency in scenarios:
            seconds = options.seconds if latency else options.seconds / 3
            for _round in range(options.rounds):
                for count, replicas in sets.items():
                    found = replicas.measure(model, conversations, latency, seconds)
                    results[conversations, latency, count].append(found)
                    name, load = f"{count} replica(s), {conversations} at {latency} ms", found["load"]
                    print(f"{name}: {load.rate:.1f} turns/s", *load.errors[:1], flush=True)
        verified = [replicas.servers[0].cli("audit", "verify") for replicas in sets.values()]
        deadlocks = postgres.log.count("deadlock detected")
    report(results)
    print(f"\nDeadlocks: {deadlocks}.", *(f"{done.stdout}{done.stderr}".strip() for done in verified))
    errors = any(found["load"].errors for rounds in results.values() for found in rounds)
    return int(errors or any(done.returncode for done in verified))


if __name__ == "__main__":
    sys.exit(main())
