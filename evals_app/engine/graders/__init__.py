"""One module for each grader. Each has `async def grade(task: GraderInput) -> Grade`."""

from collections.abc import Awaitable, Callable

from evals_app.engine.graders import (
    cites,
    contains,
    does_not_retrieve,
    exact,
    handoff,
    judge,
    procedure,
    retrieves,
    tool_called,
    tool_not_called,
    tool_order,
)
from evals_app.engine.graders.base import Grade, GraderInput
from evals_app.engine.schema import GraderName

__all__ = ["GRADERS", "Grade", "GraderInput"]

GRADERS: dict[GraderName, Callable[[GraderInput], Awaitable[Grade]]] = {
    "exact": exact.grade,
    "contains": contains.grade,
    "tool_called": tool_called.grade,
    "tool_not_called": tool_not_called.grade,
    "tool_order": tool_order.grade,
    "procedure": procedure.grade,
    "handoff": handoff.grade,
    "judge": judge.grade,
    "retrieves": retrieves.grade,
    "does_not_retrieve": does_not_retrieve.grade,
    "cites": cites.grade,
}
