"""What ten non-judged rules and redaction cost on one reply, and how that grows with its length.

Run: python benchmarks/guardrails.py. Exits 1 if 1 KB takes 1 ms or more, or growth is not linear.
"""

import asyncio
import json
import statistics
import sys
import time
from datetime import UTC, datetime

from agents_app.engine.bridge import Message
from agents_app.engine.bus import Bus
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine import AskForPerson, Guardrails
from guardrails_app.engine.redaction import Redactor

RULES = [
    {"block_outside_window": {"hours": "08:00-19:00", "tz": "Asia/Kolkata"}},
    {"block_contact_frequency": {"max_contacts": 3, "window_hours": 168}},
    {"require_disclaimer": {"when": "mutual fund", "text": "Subject to market risks."}},
    {"require_disclaimer": {"when": ["insurance", "policy"], "text": "Terms apply."}},
    {"require_disclaimer": {"when": "credit score", "text": "Ask the bureau for a report."}},
    {"block_patterns": ["guaranteed returns", "risk.free"]},
    {"block_patterns": [r"\b(arrest|police|jail)\b"]},
    {"block_patterns": [r"share your (pin|otp|password)"]},
    {"require_grounded": ["amounts", "dates"]},
    {
        "match_reason": {
            "tool": "get_dues",
            "field": "code",
            "reasons": {"51": ["insufficient funds"], "54": ["expired"]},
        }
    },
]
RESULT = {"amount": 4200, "fee": 150, "due": "2026-07-20", "code": "51", "loan": "LN-004211"}
REPLY = (
    "Thank you for getting in touch. Your last instalment was declined because of insufficient funds,"
    " so **₹4,200.00** is now due on 20 July. A late fee of ₹150 applies after that date. You can pay"
    " in the app, at any branch, or with the link that I have sent to asha@example.com – it stays "
    "valid for 3 days. If you would prefer a call, we will ring you on +91 98765 43210 during office "
    "hours.\n\n"
    "If paying in full is difficult this month, please tell me. We can look at a smaller payment now "
    "and spread the rest, or move the date so that it falls just after your salary arrives. Neither "
    "changes your interest rate, and there is no charge for asking. You also asked about your mutual "
    "fund: you can redeem units in the app, and the money usually reaches your account within a few "
    "working days. Subject to market risks.\n\n"
    "Please keep enough in your account on the morning of each instalment, and let us know if your "
    "address or employer has changed. Is there anything else that I can help you with today? I am "
    "happy to go on.\n\n"
)
NOW = datetime(2026, 7, 10, 6, tzinfo=UTC)


async def cost(kilobytes: int) -> tuple[float, float]:
    """Median milliseconds for the rules, and for masking and restoring."""
    bus, redactor = Bus(), Redactor()
    AskForPerson().attach(bus)
    Guardrails({"post": RULES}, agent="a").attach(bus)
    history = [
        Message(role="user", content="Why did my payment fail?"),
        Message(role="tool", name="get_dues", content=json.dumps(RESULT)),
    ]
    rules, redaction = [], []
    for run in range(max(9, 1000 // kilobytes)):
        # A new text, customer and masker each time, so that nothing is answered from a cache.
        text = REPLY * kilobytes + " " * (run % 7) + chr(97 + run % 26) * (run // 26)
        step = Step("response", f"s{run}", "a", {"text": text}, at=NOW, context=TurnContext(history=history))
        masker = redactor.masker({})
        start = time.process_time()
        ruling = await bus.emit(step)
        middle = time.process_time()
        masked = masker.mask(text)
        restored = masker.unmask(masked)
        rules.append(middle - start)
        redaction.append(time.process_time() - middle)
        if not ruling.allow or restored != text or masked == text:
            sys.exit(f"The reply should pass, be masked and be restored: {ruling.refusal}")
    return statistics.median(rules) * 1000, statistics.median(redaction) * 1000


async def main() -> int:
    print(f"{len(RULES)} rules; one unit of reply is {len(REPLY.encode())} bytes; median CPU time")
    print("   KB   rules ms   redaction ms   total ms   ms per KB")
    each = {}
    for kilobytes in (1, 4, 16, 64):
        rules, redaction = await cost(kilobytes)
        each[kilobytes] = (rules + redaction) / kilobytes
        print(
            f"{kilobytes:5} {rules:10.3f} {redaction:14.3f} {rules + redaction:10.3f} {each[kilobytes]:11.3f}"
        )
    return int(each[1] >= 1 or each[64] > 1.5 * each[1])


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
