"""CPU time a turn on a real server, for two or more checkouts of Zolva in alternating rounds.

Run from the repository's root: python -m benchmarks.checkouts BASELINE OTHER [OTHER ...]

Each checkout needs a `.venv` of its own (`make install`). The load and the mock model come from this one.
It exits with 1 if a turn fails, or if a checkout needs over 5% more CPU time a turn than the baseline.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks.harness import drive, watching, workspace
from benchmarks.mock_model import mock_model
from tests.support.server import until

ALLOWED_RISE = 0.05
WARM_UP_SECONDS = 3


@dataclass
class Server:
    checkout: Path
    pid: int
    url: str
    key: str
    #: One value for each round.
    cpu_ms: list = field(default_factory=list)
    rates: list = field(default_factory=list)
    p95_ms: list = field(default_factory=list)
    peak_mb: float = 0


@contextmanager
def serving(checkout, model):
    """Run the checkout's own `zolva serve` on the benchmark workspace, with a new SQLite database."""
    zolva = [checkout / ".venv/bin/python", "-m", "zolva"]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        env |= {"ZOLVA_DATA_DIR": f"{folder}/data", "OPENAI_API_KEY": "unused"}
        serve = [*zolva, "serve", workspace(Path(folder, "bank"), model), "--port", "0"]
        process = subprocess.Popen(serve, cwd=checkout, env=env, stdout=log, stderr=log)

        def announced_url():
            output = Path(log.name).read_text()
            if process.poll() is not None:
                sys.exit(f"The server of {checkout} stopped:\n{output}")
            return re.search(r"http://127\.0\.0\.1:\d+", output)

        try:
            url = until(announced_url, 180)[0]
            create_key = [*zolva, "apikey", "create", "bench", "--scope", "chat"]
            key = subprocess.run(
                create_key, cwd=checkout, env=env, capture_output=True, text=True, check=True
            )
            yield Server(checkout, process.pid, url, key.stdout.strip())
        finally:
            process.kill()
            process.wait()


def measure(server, model, options):
    model.reset(options.latency)
    with watching(server.pid) as seen:
        load = drive([server], server.key, options.conversations, options.seconds)
    if load.errors:
        sys.exit(f"{len(load.errors)} turns failed on {server.checkout}. The first: {load.errors[0]}")
    if (calls := model.reset(options.latency)) != 2 * load.turns:
        sys.exit(f"{server.checkout} made {calls} model calls in {load.turns} turns, not two in each.")
    server.cpu_ms.append(1000 * seen["cpu"] / load.turns)
    server.rates.append(load.rate)
    server.p95_ms.append(load.ms(0.95))
    server.peak_mb = max(server.peak_mb, seen["mb"])
    print(f"{server.checkout}: {server.cpu_ms[-1]:.2f} ms of CPU a turn, {load.rate:.0f} turns/s", flush=True)


def cpu_changes(server, baseline):
    """The change in each round. Comparing within a round cancels slow drifts in the machine's speed."""
    return [ours / theirs - 1 for ours, theirs in zip(server.cpu_ms, baseline.cpu_ms, strict=True)]


def report(servers):
    print("\n| Checkout | CPU ms a turn | Against the first (range) | Turns/s | p95 ms | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for server in servers:
        changes = cpu_changes(server, servers[0])
        print(
            f"| {server.checkout} | {median(server.cpu_ms):.2f} "
            f"| {median(changes):+.1%} ({min(changes):+.1%} to {max(changes):+.1%}) "
            f"| {median(server.rates):.0f} | {median(server.p95_ms):,.0f} | {server.peak_mb:.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("others", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=6, help="of each run, after a ramp of 2 s")
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--latency", type=int, default=500, help="of the mock model, in ms")
    options = parser.parse_args()
    with ExitStack() as stack:
        model = stack.enter_context(mock_model())
        checkouts = [path.resolve() for path in (options.baseline, *options.others)]
        servers = [stack.enter_context(serving(checkout, model)) for checkout in checkouts]
        model.reset(options.latency)
        for server in servers:
            drive([server], server.key, options.conversations, WARM_UP_SECONDS)
        for number in range(options.rounds):
            # The order reverses in every other round, so that no checkout always runs first.
            for server in reversed(servers) if number % 2 else servers:
                measure(server, model, options)
    report(servers)
    return int(any(median(cpu_changes(server, servers[0])) > ALLOWED_RISE for server in servers))


if __name__ == "__main__":
    sys.exit(main())
