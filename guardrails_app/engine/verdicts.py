"""Parses a judge's answer. Only a clear PASS counts as a pass."""

import re
from typing import Literal

from guardrails_app.engine.text import fold

Judgement = Literal["pass", "fail", "unclear"]

VERDICT_FORMAT = (
    "First give your reasoning in a few sentences. Then end with a line that holds one word, PASS or FAIL. "
    "Write neither word in capitals anywhere else, not even in a quotation."
)

_VERDICT_LINE = re.compile(r"(?:(?:final )?(?:verdict|answer|result) ?[:-] ?)?(pass|fail)[.!]?")
_EXPLAINED_FAIL = re.compile(r"verdict(?: is| ?[:-]) *+fail\b|^ *+fail ?[:,.-]", re.IGNORECASE | re.MULTILINE)
_EMPHASIS = str.maketrans("", "", "*_`#")


def _verdict_on(line: str) -> str | None:
    found = _VERDICT_LINE.fullmatch(" ".join(line.translate(_EMPHASIS).lower().split()))
    return found[1] if found else None


def parse_verdict(answer: str) -> Judgement:
    """An answer passes only if its last line is PASS and it has no FAIL anywhere.

    Ordinary words such as "a failed payment" are not a verdict.
    """
    answer = fold(answer)
    verdicts = [_verdict_on(line) for line in answer.splitlines() if line.strip()]
    if "FAIL" in answer or "fail" in verdicts or _EXPLAINED_FAIL.search(answer.translate(_EMPHASIS)):
        return "fail"
    return "pass" if verdicts and verdicts[-1] == "pass" else "unclear"
