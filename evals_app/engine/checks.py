"""What start-up and `zolva validate` check about cohorts and synthetics."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config import HANDOFF_TOOL, Document, did_you_mean
from agents_app.engine.config.document import leaves
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import quoted
from agents_app.engine.knowledge.tools import KnowledgeTool
from agents_app.engine.procedures.model_tools import LEAVE, PROVIDE, START
from agents_app.engine.procedures.schema import END, Procedure
from agents_app.engine.procedures.values import YES_NO
from agents_app.engine.tools import Tool
from agents_app.engine.tools.errors import WrongResultShape
from evals_app.engine.graders import handoff
from evals_app.engine.known_articles import KnownArticles
from evals_app.engine.schema import ARTICLE_GRADERS, TOOL_GRADERS, Case, CustomerSetup, names_in
from evals_app.engine.suite import Suite

_PROCEDURE_PARAMETERS = {START: ("name",), PROVIDE: ("values",), LEAVE: ("reason",)}


@dataclass(frozen=True, slots=True)
class KnownNames:
    """What tests may name. Whatever is None is not known, and so is not checked."""

    tools: Mapping[str, Tool] | None
    agents: Collection[str] | None = None
    procedures: Collection[Procedure] | None = None
    articles: KnownArticles | None = None


def check_expectations(suite: Suite, known: KnownNames) -> None:
    """Check the names and fixtures in tests. Import plugins first, as they may add rules."""
    for synthetic in suite.synthetics:
        _check_fixtures(synthetic.document, (), synthetic.spec, known)
    for cohort in suite.cohorts:
        document = cohort.document
        _check_fixtures(document, (), cohort.spec, known)
        for index, case in enumerate(cohort.spec.cases):
            at, grader = ("cases", index), case.grader or cohort.spec.grader
            _check_fixtures(document, at, case, known)
            expect = case.expectation.strip()
            if grader == "handoff" and known.agents is not None:
                _check_handoff(document, (*at, "expect"), expect, known.agents)
            elif expect and grader in TOOL_GRADERS:
                _check_tool(document, at, case, known)
            elif expect and grader == "tool_order":
                _check_order(document, (*at, "expect"), case, known)
            elif expect and grader == "procedure" and known.procedures is not None:
                _check_procedure(document, (*at, "expect"), expect, known.procedures)
            elif grader in ARTICLE_GRADERS and known.articles is not None:
                mistake = known.articles.mistake_in(expect, cohort.spec.agent, grader)
                if mistake:
                    document.error((*at, "expect") if expect else at, mistake)


def _check_handoff(document: Document, at: KeyPath, expect: str, agents: Collection[str]) -> None:
    if mistake := handoff.mistake_in(expect, agents):
        document.error(at, mistake)
    elif handoff.is_description(expect, agents):
        document.warn(at, handoff.UNCHECKED_WARNING)


def _parameters(known: KnownNames) -> Mapping[str, Collection[str]] | None:
    """The parameters of each tool that a test may expect, by the tool's name."""
    if known.tools is None:
        return None
    built_in = {} if known.procedures is not None and not known.procedures else _PROCEDURE_PARAMETERS
    own = {name: tool.parameters for name, tool in known.tools.items()}
    return {**built_in, **own, HANDOFF_TOOL: ("to", "reason")}


def _no_such_tool(name: str, tools: Collection[str]) -> str:
    return f"There is no tool named {quoted(name)}.{did_you_mean(name, tools)}"


def _check_tool(document: Document, at: KeyPath, case: Case, known: KnownNames) -> None:
    tool = case.expectation
    if (parameters := _parameters(known)) is None:
        return
    if tool not in parameters:
        document.error(
            (*at, "expect_tool" if case.expect_tool else "expect"), _no_such_tool(tool, parameters)
        )
        return
    for name in case.expect_args or ():
        if name not in parameters[tool]:
            message = f"{tool} has no parameter {quoted(name)}.{did_you_mean(name, parameters[tool])}"
            document.error((*at, "expect_args", name), message)


def _check_order(document: Document, at: KeyPath, case: Case, known: KnownNames) -> None:
    names = names_in(case.expectation)
    if not names:
        document.error(at, "List the tools, in the order in which they must be called.")
    if (parameters := _parameters(known)) is None:
        return
    for index, name in enumerate(names):
        if name not in parameters:
            place = (*at, index) if names == case.expect else at
            document.error(place, _no_such_tool(name, parameters))


def _check_procedure(document: Document, at: KeyPath, expect: str, procedures: Collection[Procedure]) -> None:
    name, dot, step_id = expect.partition(".")
    names = list(dict.fromkeys(each.name for each in procedures))
    if name not in names:
        listed = f" The procedures are {', '.join(names)}." if names else " No agent lists a procedure."
        document.error(
            at, f"There is no procedure named {quoted(name)}.{did_you_mean(name, names) or listed}"
        )
        return
    steps = [step_id for each in procedures if each.name == name for step_id in each.by_id]
    if dot and step_id not in (*steps, END):
        hint = did_you_mean(step_id, steps) or f" Its steps are {', '.join(steps)}."
        document.error(at, f"{name} has no step {quoted(step_id)}.{hint}")


def _check_fixtures(document: Document, at: KeyPath, setup: CustomerSetup, known: KnownNames) -> None:
    if (tools := known.tools) is None:
        return
    for name, result in (setup.fixtures or {}).items():
        place = (*at, "fixtures", name)
        if name not in tools:
            document.error(place, _no_such_tool(name, tools))
            continue
        if isinstance(tools[name], KnowledgeTool):
            document.error(place, f"{name} takes no fixture: a test uses the real articles.")
            continue
        try:
            returned = json.loads(tools[name].encode_result(result))
        except WrongResultShape as faults:
            document.error(place, f"{name} could not return this result: {str(faults).rstrip('.')}.")
        except ValueError:
            document.error(place, f"{name} could not return this result, since JSON cannot hold it.")
        else:
            _warn_of_yes_or_no(document, place, returned)
    for name in setup.identifies or ():
        if name in tools and not tools[name].identifies:
            message = f"{name} cannot identify a customer, since it is not marked identifies=True."
            document.error((*at, "identifies", name), message)


def _warn_of_yes_or_no(document: Document, at: KeyPath, returned: Any) -> None:
    """A result type turns yes and no into true and false where it names those. A plain `dict` does not."""
    for path, value in leaves(returned, at):
        node = document.root.find(path)
        if isinstance(value, str) and value.lower() in YES_NO and node and not node.style:
            meant = json.dumps(YES_NO[value.lower()])
            message = f"{quoted(value)} is a text here, and not {meant}. Write {meant}, or put it in quotes."
            document.warn(path, message)
