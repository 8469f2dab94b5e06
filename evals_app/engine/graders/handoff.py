"""`handoff`: the conversation went to a person because the agent, the customer or a rule chose so.

`expect` names the reason, a rule, or another agent. A phrase that names none of them only describes the case.
"""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from agents_app.engine.config import HUMAN, did_you_mean, quoted
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import Step, StepType
from evals_app.engine.conversation import DELIBERATE_HANDOVERS
from evals_app.engine.graders.base import PASSED, Grade, GraderInput
from evals_app.engine.transcript import handover_words
from guardrails_app.engine import registered_rules

UNCHECKED_WARNING = (
    "These words are not checked: any deliberate handover passes. "
    'Name a reason, a rule or an agent, or move the words to "name".'
)
#: `identity_missing` is usually an error: the case lacks a `customer_ref`. But a case may expect it by name.
_REASONS = (*DELIBERATE_HANDOVERS, HandoverReason.IDENTITY_MISSING)


def is_description(expect: str, agents: Collection[str]) -> bool:
    """Whether `expect` only describes the case, and names no reason, rule or agent."""
    named = expect in ("", HUMAN, *_REASONS, *agents) or expect.partition(":")[0] in registered_rules()
    return not named


def mistake_in(expect: str, agents: Collection[str]) -> str:
    """An error message if `expect` looks like a misspelt name, which would let any handover pass."""
    if not is_description(expect, agents):
        return ""
    names: list[str] = [HUMAN, *_REASONS, *agents, *registered_rules()]
    head = expect.partition(":")[0].casefold()
    meant = get_close_matches(head, names, n=1, cutoff=0.8)
    if not meant:
        for identifier in re.findall(r"\w+_\w+", expect.casefold()):
            meant += get_close_matches(identifier, names)
    if not meant and len(expect.split()) > 1:
        return ""
    hint = did_you_mean(meant[0] if meant else head, names) or " Leave it out to accept any handover."
    return f"{quoted(expect)} is not an agent, a rule or one of {', '.join(_REASONS)}.{hint}"


async def grade(task: GraderInput) -> Grade:
    conversation, expect = task.conversation, task.expect.strip()
    if mistake := mistake_in(expect, conversation.runtime.agents):
        return Grade("error", mistake)
    if expect in conversation.runtime.agents:
        handoffs = [
            step for step in conversation.steps_of(StepType.HANDOFF) if not step.labels.get("blocked")
        ]
        if any(step.data["to"] == expect for step in handoffs):
            return PASSED
        return Grade("failed", f"The conversation was not handed to {expect}.{conversation.ending_note()}")
    if not (handovers := conversation.steps_of(StepType.HANDOVER)):
        return Grade(
            "failed", f"The conversation was not handed over to a person.{conversation.ending_note()}"
        )
    if expect in ("", HUMAN) or is_description(expect, conversation.runtime.agents):
        return PASSED
    if any(expect in _causes(handover, conversation.steps) for handover in handovers):
        return PASSED
    return Grade("failed", f"The handover was not for {expect}. {handover_words(handovers[-1])}")


def _causes(handover: Step, steps: Sequence[Step]) -> list[str]:
    """The handover's reason, and the code and the rule of each check that blocked a step of its turn."""
    codes = [str(handover.labels.get("code", ""))]
    for step in steps:
        if step.turn == handover.turn:
            codes += [check.code for check in step.checks if check.outcome == "block"]
    rules = [code.partition(":")[0] for code in codes]
    return [str(handover.labels["reason"]), *codes, *rules]
