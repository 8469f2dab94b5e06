"""Warns of rules that would stop what the same agent's tools and procedures are meant to do."""

from collections.abc import Mapping

from agents_app.engine.config import AgentConfig, Problems
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.identity.codes import is_code_name
from agents_app.engine.languages import versions
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.templates import references_in
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rules import JudgedRule, RequireGrounded
from guardrails_app.engine.topics import Topic

#: The kind of figure that a collected value of each type is.
_FIGURE_OF = {"number": "amounts", "date": "dates"}


def warn_of_conflicts(loaded: LoadedWorkspace, policies: Mapping[str, Policy | None]) -> None:
    for agent in loaded.config.agents.values():
        if (policy := policies.get(agent.guardrails or "")) is None:
            continue
        procedures = loaded.get(PROCEDURES).of(agent.name)
        _warn_of_forbidden_codes(loaded, agent, policy, procedures)
        _warn_of_articles_without_figures(loaded, agent, policy)
        for path, procedure in procedures.items():
            _warn_of_figures_without_source(loaded, policy, path, procedure)


def _warn_of_forbidden_codes(
    loaded: LoadedWorkspace, agent: AgentConfig, policy: Policy, procedures: Mapping[str, Procedure]
) -> None:
    """The built-in `credential_requests` would stop every reply that asks for the bank's own code."""
    forbidden = Topic.model_validate("credential_requests")
    if not any(isinstance(rule, JudgedRule) and forbidden in rule.topics for rule in policy.rules("post")):
        return
    names = [*agent.tool_names, *(name for each in procedures.values() for name in each.tool_names)]
    for tool in filter(None, map(loaded.registry.get, dict.fromkeys(names))):
        if tool.identifies and any(map(is_code_name, tool.parameters)):
            message = (
                f"The topic credential_requests forbids asking for a one-time code, which {agent.name} "
                f"needs for {tool.name}. Give the topic a description of your own that allows it."
            )
            loaded.problems.warn(policy.path, None, message)


def _warn_of_articles_without_figures(loaded: LoadedWorkspace, agent: AgentConfig, policy: Policy) -> None:
    for rule in policy.rules("post") if agent.knowledge else ():
        if isinstance(rule, RequireGrounded) and rule.sources and "knowledge" not in rule.sources:
            message = (
                f"{agent.name} has articles, but require_grounded stops any figure that comes from one. "
                'Add "knowledge" to its sources.'
            )
            loaded.problems.warn(policy.path, None, message)


def _warn_of_figures_without_source(
    loaded: LoadedWorkspace, policy: Policy, path: str, procedure: Procedure
) -> None:
    """A provided figure is no source, and a procedure's words have no retry, so each run would be stopped."""
    tools = {step.call for step in procedure.steps}
    checked = {
        figure
        for rule in policy.rules("post")
        if isinstance(rule, RequireGrounded) and policy.consequence(rule).last != "flag"
        if rule.sources and "customer" not in rule.sources and tools.isdisjoint(rule.trusted_tools)
        for figure in rule.figures
    }
    figures = {name for name, value in procedure.values.items() if _FIGURE_OF.get(value.type) in checked}
    document = loaded.workspace.document(path, Problems()) if figures else None
    if document is None:
        return
    for position, step in enumerate(procedure.steps):
        key, words = ("ask", step.ask) if step.ask else ("say", step.say or "")
        for name in sorted(figures & {each for text in versions(words) for each in references_in(text)}):
            message = (
                f"require_grounded in {policy.path} will stop these words unless a tool gives the same "
                f"figure as {{{name}}}, since a collected value is no source. Use a field of a call's "
                "result, or list the tool that accepts the value under trusted_tools."
            )
            loaded.problems.warn(path, document.line(("steps", position, key)), message)
