"""Runs one rule's check. A built-in rule runs in a thread when it has much text to read."""

import inspect
from functools import partial

from agents_app.engine import threads
from agents_app.engine.offload import offload, size_of
from guardrails_app.engine.rule import Rule, Subject, is_built_in
from guardrails_app.engine.rules import MatchReason, RequireBefore, RequireGrounded, RequireSource

_READ_HISTORY = (MatchReason, RequireGrounded)


async def run_check(rule: Rule, subject: Subject, step_size: int) -> object:
    """A bank's own rule always runs on the event loop, because it may depend on the loop."""
    check = partial(rule.check, subject)
    if not is_built_in(type(rule)):
        # The rule's own `asyncio.to_thread` calls use this pool.
        with threads.pool("rule", rule.key).as_default():
            answer = check()
            return await answer if inspect.isawaitable(answer) else answer
    is_its_tool = isinstance(rule, RequireBefore | RequireSource) and rule.tool == subject.tool
    if is_its_tool or isinstance(rule, _READ_HISTORY):
        step_size += size_of([(entry.content, entry.tool_calls) for entry in subject.context.history])
    return await offload(check, size=step_size)
