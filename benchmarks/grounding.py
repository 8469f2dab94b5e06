"""How often `require_grounded` stops a right reply, and how often it stops an invented one.

Run: python -m benchmarks.grounding [SET] [--show]. SET is a folder in benchmarks/replies; see its README.
Exits 1 if 3% or more of the right replies are stopped, or 90% or fewer of the invented ones.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from agents_app.engine.bridge import Message
from agents_app.engine.bus import Bus
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine import Guardrails

SETS = Path(__file__).parent / "replies"
RULE = {
    "figures": ["amounts", "dates", "percentages", "phones", "links", "references"],
    "sources": ["tools", "knowledge", "instructions", "staff"],
}
LABELS = ("right", "invented", "arithmetic", "misapplied")


def read_cases(name: str) -> list[dict]:
    files = sorted((SETS / name).glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def reply_step(case: dict) -> Step:
    """The conversation's language is not given, so the rule has only the texts to go by."""
    history = [
        *(Message(role="assistant", kind="staff", content=text) for text in case["staff"]),
        *(Message(role="user", content=text) for text in case["customer"]),
        *(
            Message(role="tool", name=tool["name"], content=json.dumps(tool["result"]))
            for tool in case["tools"]
        ),
    ]
    context = TurnContext(history=history, instructions={"agent": case["instructions"]})
    noon = datetime.fromisoformat(case["today"]).replace(hour=12, tzinfo=UTC)
    return Step("response", case["id"], "agent", {"text": case["reply"]}, at=noon, context=context)


async def objections(cases: list[dict]) -> list[str | None]:
    """For each case, why its reply was stopped, or None if it passed."""
    bus = Bus()
    Guardrails({"post": [{"require_grounded": RULE}], "on_violation": {"log": False}}, agent="agent").attach(
        bus
    )
    results = [await bus.emit(reply_step(case)) for case in cases]
    if failed := [each.step.checks for each in results if each.errored]:
        raise RuntimeError(f"The rule failed to run: {failed[0]}")
    return [each.refusal and each.refusal.reason for each in results]


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("set", nargs="?", default="held-out")
    parser.add_argument("--show", action="store_true", help="print each reply that the rule gets wrong")
    options = parser.parse_args()
    cases = read_cases(options.set)
    totals, stopped = Counter(), Counter()
    for case, objection in zip(cases, asyncio.run(objections(cases)), strict=True):
        for group in (case["language"], "all"):
            totals[group, case["label"]] += 1
            stopped[group, case["label"]] += objection is not None
        if options.show and case["label"] == ("right" if objection else "invented"):
            print(json.dumps({**case, "objection": objection}, ensure_ascii=False))
    print("Stopped " + "".join(f"{label:>12}" for label in LABELS))
    for group in [*sorted({case["language"] for case in cases}), "all"]:
        print(
            f"{group:8}"
            + "".join(f"{f'{stopped[group, each]}/{totals[group, each]}':>12}" for each in LABELS)
        )
    right, invented = (stopped["all", label] / totals["all", label] for label in LABELS[:2])
    print(f"Right replies stopped: {right:.1%}. Invented replies stopped: {invented:.1%}.")
    return int(right >= 0.03 or invented <= 0.9)


if __name__ == "__main__":
    sys.exit(main())
