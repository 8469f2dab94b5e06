"""An impact preview over many replies, on a real `zolva serve` that answers live turns meanwhile.

Run: python -m benchmarks.impact [--replies 100000] [--conversations 20].
Exits 1 if it takes over 60 s for each 100,000 replies, memory grows, a count is wrong or a live turn fails.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from benchmarks.harness import drive, served
from benchmarks.mock_model import mock_model

TURNS = 4
#: Conversations that are under way at once, so that their rows are mixed as in a real log.
ABREAST = 250
#: One reply in this many breaks a new rule, and one broke a rule that the draft drops.
EVERY = 50
LATENCY_MS = 500
SLICE_SECONDS = 5
REPLY = (
    "Thank you for getting in touch. Your last instalment was declined because of insufficient funds, so "
    "**₹{amount:,}.00** is now due on 20 July. You can pay in the app, at any branch, or with a link that I "
    "can send you. If paying in full is difficult this month, please tell me and we can look at the options."
)
# It shares no rule with the live policy, so every rule of both is run on every step.
DRAFT = """\
pre:
  - block_patterns: ["system prompt"]
post:
  - block_outside_window: { hours: "00:00-24:00", tz: Asia/Kolkata }
  - block_contact_frequency: { max_contacts: 30, window_hours: 168 }
  - require_disclaimer: { when: [insurance, policy], text: "Terms apply." }
  - require_disclaimer: { when: credit score, text: "Ask the bureau for a report." }
  - block_patterns: ['\\b(arrest|police|jail)\\b']
  - block_patterns: ["share your (pin|otp|password)"]
  - require_grounded: [amounts, dates]
  - match_reason: { tool: get_dues, field: code, reasons: { "51": [insufficient funds], "54": [expired] } }
tools:
  - max_calls: { tool: get_dues, per_session: 10 }
"""


def turn(session, customer, number, at, place):
    """A customer's message, two model calls and a tool, as the server records them."""
    from audit_app.engine.steps import Check, Step

    amount = 1000 + place % 9000
    reply = REPLY.format(amount=amount + (place % EVERY == 0))
    reply += " We offer guaranteed returns." if place % EVERY == 1 else ""
    result = {"amount_due": amount, "due": "2026-07-20", "code": "51"}
    checks = (Check("guardrails:bench", "allow"),)
    steps = [
        ("user_msg", {"text": "Why did my payment fail, and what do I owe now?"}, {}),
        *[("model_call", {}, {}), ("model_result", {}, {})],
        ("tool_call", {"name": "get_dues", "args": {"customer_id": customer}}, {"tool": "get_dues"}),
        ("tool_result", {"name": "get_dues", "result": result}, {"tool": "get_dues", "outcome": "ok"}),
        *[("model_call", {}, {}), ("model_result", {}, {})],
        ("response", {"text": reply}, {"source": "model", "status": "answered"}),
    ]
    shared = {"at": at, "customer_ref": customer, "turn": number, "checks": checks}
    return [Step(kind, session, "bench", data, labels=labels, **shared) for kind, data, labels in steps]


def seed(replies):
    from agents_app.conversations.models import Conversation, conversation_id
    from audit_app.chain import server_log
    from audit_app.scorecard import aggregation

    start, place = datetime.now(UTC) - timedelta(days=20), 0
    for first in range(0, replies // TURNS, ABREAST):
        names = [(f"past-{n}", f"c{n // 2}") for n in range(first, first + ABREAST)]
        Conversation.objects.bulk_create(
            Conversation(id=conversation_id(session), session_id=session, customer_ref=ref, agent="bench")
            for session, ref in names
        )
        for number in range(1, TURNS + 1):
            steps = []
            for session, ref in names:
                steps += turn(session, ref, number, start + timedelta(days=19) * place / replies, place)
                place += 1
            server_log().append(steps)
    aggregation.catch_up()  # As a server would have, while those conversations went on.


def previewed(server):
    """The finished preview, its seconds, and the megabytes of the server and its child every half second."""
    from agents_app.releases import drafts
    from guardrails_app.impact import services

    draft = drafts.create_draft(title="Benchmark", actor="system", changes={"policies/bench.yaml": DRAFT})
    process, memory, began = psutil.Process(server.process.pid), [], time.perf_counter()
    preview = services.start_preview(draft=draft, days=30, actor="system")
    while preview.under_way:
        time.sleep(0.5)
        with suppress(psutil.Error):  # The child has just ended.
            memory.append([each.memory_info().rss / 1e6 for each in (process, *process.children())])
        preview.refresh_from_db()
    return preview, time.perf_counter() - began, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=100_000, help="a multiple of 1,000")
    parser.add_argument("--conversations", type=int, default=20, help="live ones, with a 500 ms model")
    options = parser.parse_args()
    if options.replies <= 0 or options.replies % (ABREAST * TURNS):
        parser.error("--replies must be a multiple of 1,000")
    with tempfile.TemporaryDirectory() as folder, mock_model() as model:
        server = served(folder, model)
        os.environ.clear()
        os.environ.update(server.env)
        from zolva.cli import setup_django

        setup_django()
        from django.conf import settings

        settings.ZOLVA_WORKSPACE = Path(folder, "bank")
        seed(options.replies)
        with server, ThreadPoolExecutor(1) as thread:
            key = server.key("chat")
            model.reset(LATENCY_MS)
            quiet = drive([server], key, options.conversations, options.replies / 10_000)
            running, loads = thread.submit(previewed, server), []
            while not running.done():
                loads.append(drive([server], key, options.conversations, SLICE_SECONDS, ramp=1))
            preview, seconds, memory = running.result()
    if preview.status != "done":
        sys.exit(f"The preview did not finish: {preview.error}")
    loads = loads[:-1] or loads  # The last one ran on after the preview.
    busy = type(quiet)(SLICE_SECONDS * len(loads), [each for load in loads for each in load.latencies])
    errors = [error for load in (quiet, *loads) for error in load.errors]
    processes, memory = max(map(len, memory)), list(map(sum, memory))
    middle, end = memory[len(memory) // 2], max(memory[len(memory) // 2 :])
    print(f"{preview.checked['post']:,} replies and {preview.total_checked:,} steps in {seconds:.1f} s")
    print(f"found {preview.totals}; {options.replies // EVERY:,} of each were planted")
    print(f"{processes} process(es): {middle:.0f} MB half way, and at most {end:.0f} after")
    for name, load in (("without", quiet), ("during", busy)):
        print(
            f"live turns {name}: {load.rate:.1f}/s, median {load.ms(0.5):.0f} ms, p95 {load.ms(0.95):.0f} ms"
        )
    print(f"{len(errors)} live turns failed")
    planted = {"blocked": options.replies // EVERY, "allowed": options.replies // EVERY, "other": 0}
    slow = seconds > 60 * max(options.replies, 20_000) / 100_000
    return int(slow or end > 1.1 * middle or preview.totals != planted or bool(errors))


if __name__ == "__main__":
    sys.exit(main())
