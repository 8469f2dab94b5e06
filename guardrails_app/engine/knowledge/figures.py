"""The figures in a reply that neither a cited article nor any other source supports."""

from typing import get_args

from guardrails_app.engine.figures import Kind
from guardrails_app.engine.grounding import Grounding
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import Subject
from guardrails_app.engine.rules import RequireGrounded


def uncited_figures(subject: Subject, policy: Policy) -> list[str]:
    """A kind of figure that the policy's `require_grounded` stops is left to that rule."""
    rules = [rule for rule in policy.rules("post") if isinstance(rule, RequireGrounded)]
    stopped = {kind for rule in rules if policy.consequence(rule).last != "flag" for kind in rule.figures}
    if stopped.issuperset(get_args(Kind)):
        return []
    grounding = Grounding(
        subject,
        sources=None,
        allowed=[figure for rule in rules for figure in rule.allow],
        trusted_tools=[tool for rule in rules for tool in rule.trusted_tools],
        for_citations=True,
    )
    stated = [each for each in grounding.stated() if each.kinds and stopped.isdisjoint(each.kinds)]
    return grounding.missing(stated)
