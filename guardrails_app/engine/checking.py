"""Runs one rule's check where it cannot hold up other conversations."""

from functools import partial

from agents_app.engine import threads
from agents_app.engine.offload import offload, size_of
from guardrails_app.engine.rule import Rule, Subject, is_built_in
from guardrails_app.engine.rules import MatchReason, RequireGrounded

_READ_HISTORY = (MatchReason, RequireGrounded)


async def run_check(rule: Rule, subject: Subject, step_size: int) -> object:
    """A built-in rule only computes. A bank's own may block, so it gets threads of its own."""
    check = partial(rule.check, subject)
    if not is_built_in(type(rule)):
        return await threads.pool("rule", rule.key).call(check)
    if isinstance(rule, _READ_HISTORY):
        step_size += size_of([entry.content for entry in subject.context.history])
    return await offload(check, size=step_size)
