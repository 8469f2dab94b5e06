"""What each fault does to other customers' turns: `python -m benchmarks.faults [FAULT ...]`.

Each fault gets a server of its own. It exits with 1 if their turns fail, or take over twice as long.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack

from benchmarks.faults.bank import MODEL_MS, OTHERS, Bank
from benchmarks.faults.scenarios import FAULTS

MOST = 2


def measure(fault):
    with ExitStack() as stack:
        bank = Bank(stack, stack.enter_context(tempfile.TemporaryDirectory()))
        usual = bank.others_during(bank.pause)
        during, seen = fault(bank)
    ratios = [during.ms(quantile) / usual.ms(quantile) for quantile in (0.5, 0.95)]
    cells = [
        fault.__doc__,
        f"{usual.ms(0.5):.0f}, {usual.ms(0.95):.0f}",
        f"{during.ms(0.5):.0f}, {during.ms(0.95):.0f}",
        f"{ratios[0]:.2f}, {ratios[1]:.2f}",
        f"{len(during.errors)} of {during.turns + len(during.errors)}",
        seen,
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return all(ratio <= MOST for ratio in ratios) and not during.errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"Any of: {', '.join(FAULTS)}")
    chosen = parser.parse_args().faults or FAULTS
    if unknown := set(chosen) - set(FAULTS):
        parser.error(f"There is no fault named {', '.join(sorted(unknown))}.")
    print(f"{OTHERS} other customers write without a pause. Their model takes {MODEL_MS} ms a call.\n")
    print("| Fault | Usual p50, p95 (ms) | During | Ratio | Failed turns | Meanwhile |\n" + "|---" * 6 + "|")
    results = [measure(FAULTS[name]) for name in chosen]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
