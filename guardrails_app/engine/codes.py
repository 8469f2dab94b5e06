"""Turns the code of a check into words for staff."""

from agents_app.engine.masking import VALUE_IN_LINK
from guardrails_app.engine import ask_for_person
from guardrails_app.engine.rule import Rule, registered_rules
from guardrails_app.engine.rules import JudgedRule
from guardrails_app.engine.topics import TOPICS

JUDGE_ERROR = "judge_error"
#: Stands for `confirm: customer`, where a preview or a trial treats that setting as a rule.
NEEDS_CONFIRMATION = "needs_confirmation"
NOT_RETRIEVED = "citation_not_retrieved"
COPIED_ARTICLE = "copied_internal_article"
UNCITED_FIGURE = "uncited_figure"
_HAND_OVER = "hand_over"

_OTHERS = {
    JUDGE_ERROR: "The judge gave no clear verdict",
    ask_for_person.CODE: "The customer asked for a person",
    VALUE_IN_LINK: "The agent put a personal value in a link",
    NEEDS_CONFIRMATION: "The tool call needed the customer's confirmation",
    NOT_RETRIEVED: "The reply cited an article that it had not found",
    COPIED_ARTICLE: "The reply copied an internal article",
    UNCITED_FIGURE: "The reply stated a figure that no cited article supports",
    "hook_error": "A check failed to run",
    "": "A check objected",
}


def hand_over_code(rule: Rule) -> str:
    """The code of a finding that allows a reply and opens a ticket, which breaks no rule."""
    return f"{rule.key}:{_HAND_OVER}"


def describe_code(code: str) -> str:
    """Say what went wrong, with no full stop. The code's rule need not be deployed any more."""
    if code in _OTHERS:
        return _OTHERS[code]
    key, _, topic = code.partition(":")
    rule = registered_rules().get(key)
    if rule is None:
        return code.replace("_", " ").replace(":", ": ").capitalize()
    if topic == _HAND_OVER and not issubclass(rule, JudgedRule):
        return "The reply promised a person"
    if topic in TOPICS:
        return TOPICS[topic].violation
    words = rule.violation or f"The rule “{rule.title}” was broken"
    return f"{words}: {topic.replace('_', ' ')}" if topic else words
