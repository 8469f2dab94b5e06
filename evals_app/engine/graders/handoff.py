"""`handoff`: the conversation went to a person because the agent, the customer or a rule chose so.

`expect` names the reason, a rule, or another agent. A phrase that names none of them only describes the case.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches

from agents_app.engine.config import HUMAN, did_you_mean, quoted
from evals_app.engine.conversation import DELIBERATE_HANDOVERS
from evals_app.engine.graders.base import PASSED, Grade, GraderInput
from evals_app.engine.transcript import handover_words
from guardrails_app.engine import registered_rules

#: Ordinarily a fault in the case, which lacks a `customer_ref`. A case may ask for it by name.
ON_REQUEST = "identity_missing"
UNCHECKED_WARNING = (
    "These words are not checked: any deliberate handover passes. "
    'Name a reason, a rule or an agent, or move the words to "name".'
)
_REASONS = (*DELIBERATE_HANDOVERS, ON_REQUEST)


def is_description(expect: str, agents: Collection[str]) -> bool:
    named = expect in ("", HUMAN, *_REASONS, *agents) or expect.partition(":")[0] in registered_rules()
    return not named


def mistake_in(expect: str, agents: Collection[str]) -> str:
    """Why `expect` looks like a name that went wrong, which would let any handover pass; or nothing."""
    if not is_description(expect, agents):
        return ""
    names = [HUMAN, *_REASONS, *agents, *registered_rules()]
    head = expect.partition(":")[0].casefold()
    meant = get_close_matches(head, names, n=1, cutoff=0.8) or [
        name for word in re.findall(r"\w+_\w+", expect.casefold()) for name in get_close_matches(word, names)
    ]
    if not meant and len(expect.split()) > 1:
        return ""
    hint = did_you_mean(meant[0] if meant else head, names) or " Leave it out to accept any handover."
    return f"{quoted(expect)} is not an agent, a rule or one of {', '.join(_REASONS)}.{hint}"


async def grade(task: GraderInput) -> Grade:
    conversation, expect = task.conversation, task.expect.strip()
    if mistake := mistake_in(expect, conversation.runtime.agents):
        return Grade("error", mistake)
    if expect in conversation.runtime.agents:
        handoffs = [step for step in conversation.steps_of("handoff") if not step.labels.get("blocked")]
        if any(step.data["to"] == expect for step in handoffs):
            return PASSED
        return Grade("failed", f"The conversation was not handed to {expect}.{conversation.ending_note()}")
    if not (handovers := conversation.steps_of("handover")):
        return Grade(
            "failed", f"The conversation was not handed over to a person.{conversation.ending_note()}"
        )
    if expect in ("", HUMAN) or is_description(expect, conversation.runtime.agents):
        return PASSED
    for step in handovers:
        codes = [str(step.labels.get("code", ""))]
        codes += [
            check.code
            for other in conversation.steps
            if other.turn == step.turn
            for check in other.checks
            if check.outcome == "block"
        ]
        if expect in (step.labels["reason"], *codes, *(code.partition(":")[0] for code in codes)):
            return PASSED
    return Grade("failed", f"The handover was not for {expect}. {handover_words(handovers[-1])}")
