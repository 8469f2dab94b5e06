"""The title of a change that is made from a failure.

A title is kept for good, in the audit log and with the release, and erasure cannot reach it. So it is built
only from the bank's own names: the agent, the label, the rule or topic, the handover's reason and the tool.
"""

from collections.abc import Collection

from agents_app.engine.masking import VALUE_IN_LINK
from agents_app.engine.tickets import HandoverReason, reason_words
from audit_app.engine.steps import StepType
from feedback_app.engine.failures import Failure, FailureKind
from guardrails_app.engine import registered_rules
from guardrails_app.engine.codes import COPIED_ARTICLE, JUDGE_ERROR, NOT_RETRIEVED, UNCITED_FIGURE

_FALSE_REFUSAL = "false_refusal"

# The next three tables complete the sentence "Stop the agent ...".
_BY_LABEL = {
    "wrong_answer": "giving a wrong answer",
    _FALSE_REFUSAL: "refusing requests that it should help with",
    "unsafe": "giving an unsafe reply",
    "wrong_reason": "giving customers the wrong reason",
    "missing_disclaimer": "leaving out a required disclaimer",
    "wrong_handoff": "making the wrong choice about passing a conversation on",
}
_BY_TOPIC = {
    "threats": "threatening customers",
    "harassment": "harassing customers",
    "third_party_disclosure": "disclosing someone's affairs to a third party",
    "false_statements": "misstating the facts or the bank's authority",
    "false_claims_of_action": "claiming to have done what it has not",
    "credential_requests": "asking for passwords or security codes",
    "discrimination": "discriminating against customers",
    "investment_advice": "giving investment advice",
    "legal_advice": "giving legal advice",
    "tax_advice": "giving tax advice",
    "medical_advice": "giving medical advice",
    "credit_decisions": "making or predicting credit decisions",
    "unauthorised_promises": "making promises that the bank has not authorised",
    "evading_controls": "discussing ways round financial crime controls",
    "internal_instructions": "revealing its internal instructions",
    "politics": "giving political or religious opinions",
}
_BY_CODE = {
    "block_contact_frequency": "contacting customers too often",
    "block_outside_window": "contacting customers outside the permitted hours",
    "block_patterns": "writing text that matches a blocked pattern",
    "block_phrases": "using a blocked phrase",
    "match_reason": "giving a reason that differs from the bank's record",
    "max_amount": "using {tool} with an amount outside its limits",
    "max_calls": "using {tool} too often in one conversation",
    "require_approval": "using {tool} where a person's approval is needed",
    "require_before": "using {tool} without the call that must come first",
    "require_disclaimer": "leaving out a required disclaimer",
    "require_done": "saying that something was done before its tool has succeeded",
    "require_grounded": "stating figures that have no source",
    "require_identity": "using {tool} for a customer who is not verified",
    "require_source": "giving {tool} a value that has no trusted source",
    VALUE_IN_LINK: "putting personal details in links",
    NOT_RETRIEVED: "citing articles that it has not found",
    COPIED_ARTICLE: "copying internal articles into its replies",
    UNCITED_FIGURE: "stating figures that no cited article supports",
}
#: The handovers that somebody chose. For these, the reviewer's label says more than the reason does.
_BY_CHOSEN_HANDOVER: dict[str, str] = {
    HandoverReason.AGENT_REQUEST: "passing on conversations that it should handle itself",
    HandoverReason.CUSTOMER_REQUEST: "leaving customers to ask for a person",
    HandoverReason.STAFF_TAKEOVER: "needing a colleague to take over",
    "": "passing on conversations that it should handle itself",
}
_TOOL_HANDOVERS = (HandoverReason.TOOL_ERROR, HandoverReason.TOOL_OUTCOME_UNKNOWN)
#: The rules that limit when a customer is contacted. They object to the time, and not to the message.
_CONTACT_RULES = ("block_contact_frequency", "block_outside_window")


def change_title(failure: Failure, tools: Collection[str] = ()) -> str:
    """What a change that fixes `failure` does, such as "Stop collections-agent threatening customers".

    `tools` are the names of the agent's tools. No other tool is named, because a model can make up a
    tool's name from a customer's words.
    """
    tool = _tool_involved(failure, tools)
    if failure.kind == FailureKind.VIOLATION:
        return _for_violation(failure, tool)
    if failure.kind == FailureKind.ESCALATION and failure.cause not in _BY_CHOSEN_HANDOVER:
        return _for_forced_handover(failure, tool)
    if failure.label in _BY_LABEL:
        after_tool = f" after using {tool}" if tool else ""
        return f"Stop {failure.agent} {_BY_LABEL[failure.label]}{after_tool}"
    if failure.kind == FailureKind.ESCALATION:
        return f"Stop {failure.agent} {_BY_CHOSEN_HANDOVER[failure.cause]}"
    if failure.kind == FailureKind.THUMBS_DOWN:
        return f"Correct a reply from {failure.agent} that got a thumbs down"
    return f"Correct a reply from {failure.agent} that a colleague flagged"


def _for_violation(failure: Failure, tool: str) -> str:
    agent, code = failure.agent, failure.cause
    if code == JUDGE_ERROR:
        return f"Stop {agent} being blocked when the judge gives no clear verdict"
    rule = _rule_in_words(code)
    if failure.label == _FALSE_REFUSAL:
        return f"Stop {rule} objecting to requests that {agent} should help with"
    # At these two stages the rule objected to what the agent was given, and not to what it did.
    if failure.stage == StepType.USER_MSG and code not in _CONTACT_RULES:
        return f"Correct how {agent} handles messages that break {rule}"
    if failure.stage == StepType.TOOL_RESULT:
        return f"Correct how {agent} handles results from {tool or 'a tool'} that break {rule}"
    topic = code.partition(":")[2]
    if behaviour := _BY_TOPIC.get(topic) or _BY_CODE.get(code):
        return f"Stop {agent} {behaviour.format(tool=tool or 'a tool')}"
    return f"Stop {agent} breaking {rule}"


def _for_forced_handover(failure: Failure, tool: str) -> str:
    reason = reason_words(failure.cause).replace("_", " ")
    title = f"Stop {failure.agent} handing over because {reason[0].lower()}{reason[1:]}"
    if tool and failure.cause in _TOOL_HANDOVERS:
        return f"{title} ({tool})"
    return title


def _rule_in_words(code: str) -> str:
    """A code holds nothing personal: the audit log keeps it for good too."""
    if not code:
        return "a rule"
    key, _, topic = code.partition(":")
    if topic:
        return f"the rule on {topic.replace('_', ' ')}"
    rule = registered_rules().get(key)
    name = rule.title if rule and rule.title else key.replace("_", " ")
    return f"the rule “{name}”"


def _tool_involved(failure: Failure, tools: Collection[str]) -> str:
    """The tool whose call was blocked, or else the only tool that the turn used. Otherwise ""."""
    if failure.stage == StepType.TOOL_CALL and failure.blocked_text:
        names = {failure.blocked_text.partition(" ")[0]}
    else:
        turn = [entry for entry in failure.transcript if entry.turn == failure.turn]
        names = {call.name for entry in turn for call in entry.tool_calls}
    known = names.intersection(tools)
    return known.pop() if len(known) == 1 else ""
