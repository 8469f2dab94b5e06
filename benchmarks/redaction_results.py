"""CPU time that redaction spends on one large tool result, in a turn with the most model calls allowed.

    python benchmarks/redaction_results.py

It counts removing the never-stored kinds, masking for the next model call, and masking again for each of
eight more. Before each of those, another tool returns new personal values, which the large result must be
searched for. Exits 1 if a 256 KB result takes 200 ms, or if the time per KB doubles from 64 KB to 1 MB.
"""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from stdnum import iban, luhn

from agents_app.engine.bridge.types import Message, ToolCall
from agents_app.engine.limits import Limits
from agents_app.engine.prompting import model_view, to_json
from guardrails_app.engine.redaction import KINDS, Redactor

SIZES_KB = (64, 256, 1024)
TARGET_MS = 200
REPEATS = 7
SHOPS = ("TESCO STORES", "AMAZON MKTPLACE", "Café Müller", "SHELL", "UBER *TRIP", "NETFLIX.COM", "BOOTS")
SYLLABLES = ("an", "be", "cha", "do", "el", "fi", "gu", "ha", "is", "jo", "ka", "li", "mo", "na", "ra", "su")
PROSE = (
    "You can close your account at any time, and we will pay the balance to another account in your name. "
    "Keep your PIN and password secret, and tell us at once if you think that someone else knows them. "
)


def _day(rng: random.Random) -> str:
    return f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def _name(rng: random.Random) -> str:
    return " ".join("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2))


def _money(rng: random.Random) -> float:
    return round(rng.uniform(-900, 9000), 2)


def card_payment(rng: random.Random) -> dict[str, Any]:
    return {
        "id": f"tx_{rng.getrandbits(40):010x}",
        "date": _day(rng),
        "description": f"{rng.choice(SHOPS)} {rng.randint(1, 9999)} REF {rng.randrange(10**9, 10**10)}",
        "amount": _money(rng),
        "balance": _money(rng),
    }


def transfer(rng: random.Random) -> dict[str, Any]:
    """Every row has a new name, and a new IBAN, account number or UPI address."""
    account = f"{rng.randrange(10**18):018}"
    key, value = rng.choice(
        [
            ("iban", f"DE{iban.calc_check_digits('DE00' + account)}{account}"),
            ("account_number", account[:8]),
            ("upi", f"9{account[:9]}@okbank"),
        ]
    )
    return {
        "booked_at": f"{_day(rng)}T{rng.randint(0, 23):02}:{rng.randint(0, 59):02}:00Z",
        "payee": {"name": _name(rng), key: value},
        "amount": f"{_money(rng):.2f}",
        "reference": f"INV-{rng.randrange(10**6)}",
    }


def statement_line(rng: random.Random) -> str:
    row = card_payment(rng)
    return f"{row['date']}  {row['description']}  {row['amount']:,.2f}  {row['balance']:,.2f}\n"


def case_note(rng: random.Random) -> str:
    card = f"4{rng.randrange(10**14):014}"
    return (
        f"{_day(rng)}: {_name(rng)} rang from +44 7700 {rng.randrange(10**6):06} about £{_money(rng):,.2f} "
        f"on card {card}{luhn.calc_check_digit(card)}. "
        f"We wrote to c{rng.randrange(10**6)}@example.com. {PROSE * 2}"
    )


RESULTS: dict[str, Callable[[random.Random], Any]] = {
    "Card statement, as rows": card_payment,
    "Transfers, each to a new payee": transfer,
    "Card statement, as one text": statement_line,
    "Case notes, as one text": case_note,
}


def result_of(piece: Callable[[random.Random], Any], size: int) -> Any:
    rng, pieces = random.Random(size), []
    while size > 0:
        pieces.append(piece(rng))
        size -= len(json.dumps(pieces[-1], ensure_ascii=False).encode())
    return {"text": "".join(pieces)} if isinstance(pieces[0], str) else {"rows": pieces}


def milliseconds(redactor: Redactor, result: Any) -> float:
    masker, history = redactor.masker({}), [Message(role="user", content="My statement, please")]
    spent = 0.0
    for number in range(1, Limits().model_calls):
        began = time.process_time()
        kept = redactor.strip_data(result)
        spent += time.process_time() - began
        call = ToolCall(id=str(number), name="look_up")
        history.append(Message(role="assistant", tool_calls=[call]))
        history.append(Message(role="tool", tool_call_id=call.id, content=to_json(kept)))
        began = time.process_time()
        model_view(history, masker)
        spent += time.process_time() - began
        result = {
            "email": f"new{number}@example.org",
            "phone": f"+1 415 555 013{number}",
            "otp": f"73019{number}",
        }
    return 1000 * spent


def main() -> int:
    redactor = Redactor(
        builtin=[*KINDS],
        custom={"loan_ref": r"LN-\d{6}"},
        never_store=["card", "cvv", "pin", "password"],
    )
    print(f"{f'ms, median of {REPEATS}':<34}" + "".join(f"{size:>6} KB" for size in SIZES_KB))
    missed = False
    for name, piece in RESULTS.items():
        costs = {}
        for size in SIZES_KB:
            result = result_of(piece, size * 1024)
            costs[size] = statistics.median(milliseconds(redactor, result) for _ in range(REPEATS))
        print(f"{name:<34}" + "".join(f"{cost:>9.0f}" for cost in costs.values()))
        missed |= costs[256] >= TARGET_MS or costs[1024] / 1024 >= 2 * costs[64] / 64
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
