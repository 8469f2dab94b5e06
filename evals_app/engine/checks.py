"""What start-up and `zolva validate` check about cohorts and synthetics."""

from collections.abc import Collection, Mapping

from agents_app.engine.config import HANDOFF_TOOL, did_you_mean
from agents_app.engine.config.problems import quoted
from evals_app.engine.graders import handoff
from evals_app.engine.suite import Suite

Tools = Mapping[str, Collection[str]]


def check_expectations(suite: Suite, tools: Tools | None, agents: Collection[str] | None) -> None:
    """Check the tools, rules and agents that cases expect. Import plugins first, as they may add rules."""
    _check_tools(suite, tools)
    if agents is None:
        return
    for cohort in suite.cohorts:
        for index, case in enumerate(cohort.spec.cases):
            if (case.grader or cohort.spec.grader) != "handoff":
                continue
            at, expect = ("cases", index, "expect"), case.expectation.strip()
            if mistake := handoff.mistake_in(expect, agents):
                cohort.document.error(at, mistake)
            elif handoff.is_description(expect, agents):
                cohort.document.warn(at, handoff.UNCHECKED_WARNING)


def _check_tools(suite: Suite, tools: Tools | None) -> None:
    """`tools` maps each name to its parameters. With None, no tool is known and nothing is checked."""
    if tools is None:
        return
    known = {**tools, HANDOFF_TOOL: ("to", "reason")}
    for cohort in suite.cohorts:
        for index, case in enumerate(cohort.spec.cases):
            if (case.grader or cohort.spec.grader) != "tool_called" or not (tool := case.expectation):
                continue
            if tool not in known:
                at = ("cases", index, "expect_tool" if case.expect_tool else "expect")
                cohort.document.error(
                    at, f"There is no tool named {quoted(tool)}.{did_you_mean(tool, known)}"
                )
                continue
            for name in case.expect_args or ():
                if name not in known[tool]:
                    message = f"{tool} has no parameter {quoted(name)}.{did_you_mean(name, known[tool])}"
                    cohort.document.error(("cases", index, "expect_args", name), message)
