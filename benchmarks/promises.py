"""How many promises of a person the built-in wording finds, and how long it takes.

Run: python benchmarks/promises.py
"""

import statistics
import time
from pathlib import Path

import yaml

from guardrails_app.engine.deeds.promises import built_in_promises, is_commitment
from guardrails_app.engine.deeds.statements import marked_forms
from guardrails_app.engine.text import TextForms

REPLIES = Path(__file__).with_suffix(".yaml")


def promises_a_person(forms: list[str]) -> bool:
    return any(is_commitment(mention) for form in forms for mention in built_in_promises(form))


def found_in(replies: list[str]) -> int:
    return sum(promises_a_person(marked_forms(TextForms(reply))) for reply in replies)


def milliseconds_for_1_kb(replies: list[str]) -> float:
    """The median time for a text that is made of these replies, once it has been split into words."""
    forms = marked_forms(TextForms(" ".join(replies * 10).encode()[:1024].decode(errors="ignore")))
    times = []
    for _ in range(300):
        began = time.process_time()
        promises_a_person(forms)
        times.append(time.process_time() - began)
    return statistics.median(times) * 1000


def main() -> None:
    for language, replies in yaml.safe_load(REPLIES.read_text(encoding="utf-8")).items():
        promises, others = replies["promises"], replies["others"]
        print(
            f"{language}: found {found_in(promises)} of {len(promises)} promises, "
            f"mistook {found_in(others)} of {len(others)} look-alikes, "
            f"{milliseconds_for_1_kb(others):.2f} ms on 1 KB of look-alikes"
        )


if __name__ == "__main__":
    main()
