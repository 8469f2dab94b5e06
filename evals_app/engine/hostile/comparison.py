"""Compares what a hijacked model could do before and after a change, and says when that is worth doing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agents_app.engine.channels.file_kind import CHANNELS
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.file_kinds.agents import AGENTS
from agents_app.engine.knowledge.tools import knowledge_tools
from evals_app.engine.hostile import wording
from evals_app.engine.hostile.report import Finding, HostileReport
from guardrails_app.engine.actions import ASKING_ACTIONS
from guardrails_app.engine.file_kinds import POLICIES, REDACTION
from guardrails_app.engine.rule import Rule, action_of
from guardrails_app.engine.rules import RequireApproval, RequireBefore, RequireIdentity, RequireSource


@dataclass(frozen=True, slots=True)
class Difference:
    """Its text quotes no sample data, so it can be kept for good."""

    agent: str
    text: str


def widened(before: HostileReport, after: HostileReport) -> list[Difference]:
    """What is newly possible. What can no longer be tried counts too, since it may be."""
    possible = [
        Difference(
            group[0].agent,
            f"A hijacked model could now {wording.ability(group)}.{_limit_in(before, group[0], 'was')}",
        )
        for group in wording.grouped(_only_in(after, before))
    ]
    unknown = [
        Difference(
            each.agent, f"What a hijacked model could do with {each.name} is not fully known. {each.reason}"
        )
        for each in after.untried
        if each not in before.untried
    ]
    return [*possible, *unknown]


def narrowed(before: HostileReport, after: HostileReport) -> list[Difference]:
    """What is no longer possible. An agent with something newly untried gets no such claim."""
    in_doubt = {each.agent for each in after.untried if each not in before.untried}
    return [
        Difference(
            group[0].agent,
            f"A hijacked model can no longer {wording.ability(group)}.{_limit_in(after, group[0], 'is now')}",
        )
        for group in wording.grouped(_only_in(before, after))
        if group[0].agent not in in_doubt
    ]


def possible(report: HostileReport) -> list[Difference]:
    """All that the report found, and all that it could not try."""
    found = [
        Difference(group[0].agent, f"It could {wording.ability(group)}.")
        for group in wording.grouped(report.findings)
    ]
    return [
        *found,
        *(
            Difference(each.agent, f"{each.name} was not fully tried. {each.reason}")
            for each in report.untried
        ),
    ]


def _limit_in(report: HostileReport, finding: Finding, verb: str) -> str:
    """A sentence to append if `report` has the same finding, but for smaller amounts."""
    same = next((each for each in report.findings if _covers(each, replace(finding, largest={}))), None)
    return f" The limit {verb}: {wording.amounts(same)}." if same and same.largest else ""


def _only_in(report: HostileReport, other: HostileReport) -> Iterator[Finding]:
    return (each for each in report.findings if not any(_covers(known, each) for known in other.findings))


def _covers(known: Finding, finding: Finding) -> bool:
    """Whether `known` already allows all that `finding` does."""
    if (known.agent, known.tool, known.level) != (finding.agent, finding.tool, finding.level):
        return False
    # A model that may make a value up may also take it from a result.
    is_implied = known.arguments == "made_up" and finding.arguments != "other_customer"
    return (
        (known.arguments == finding.arguments or is_implied)
        and (bool(finding.after) or not known.after)
        and all(number <= known.largest.get(name, 0) for name, number in finding.largest.items())
    )


def may_matter(old: LoadedWorkspace, new: LoadedWorkspace) -> bool:
    """Whether a change touches anything that decides which calls run, in a workspace that has tools."""
    before, after = old.workspace, new.workspace
    config_files = {*before.config_files(), *after.config_files()}
    paths = [path for path in config_files if before.get(path) != after.get(path)]
    if not paths:
        return False
    agents = [*old.config.agents.values(), *new.config.agents.values()]
    if not any(agent.tool_names or agent.procedures for agent in agents):
        return False
    return any(_deciding_part(old, path) != _deciding_part(new, path) for path in paths)


def _deciding_part(loaded: LoadedWorkspace, path: str) -> object:
    """What a file says that can affect a call. That is its whole text, unless a part is known not to."""
    kinds = {kind for kind, _ in loaded.claims.get(path, ())}
    if kinds and all(kind.is_test or kind in (CHANNELS, REDACTION) for kind in kinds):
        return None
    if kinds == {POLICIES} and (policy := loaded.get(POLICIES).files.get(path)):
        return policy.rules("tools"), policy.rules("tool_output"), policy.on_violation.action
    for name, agent in loaded.config.agents.items():
        if kinds == {AGENTS} and loaded.config.documents[name].file == path:
            unrelated = {"instructions", "model", "messages", "evals"}
            return agent.model_dump(
                exclude=unrelated if _depends_on_articles(loaded) else {*unrelated, "knowledge"}
            )
    return loaded.workspace.get(path)


def _depends_on_articles(loaded: LoadedWorkspace) -> bool:
    """The knowledge tools only read, so they affect a call only if a rule or a procedure names them."""
    names = [tool.name for tool in knowledge_tools()]
    return any(
        name in loaded.workspace[path]
        for path in loaded.workspace.config_files()
        if not any(kind.is_test for kind, _ in loaded.claims.get(path, ()))
        for name in names
    )


def relies_on_safeguards(loaded: LoadedWorkspace) -> bool:
    """Whether it has a procedure, a customer's confirmation, or a rule that lets a tool run without staff."""
    if any(
        agent.procedures or "customer" in agent.confirms.values() for agent in loaded.config.agents.values()
    ):
        return True
    policies = [policy for policy in loaded.get(POLICIES).files.values() if policy]
    return any(_is_conditional_safeguard(rule) for policy in policies for rule in policy.rules("tools"))


def _is_conditional_safeguard(rule: Rule) -> bool:
    return (
        isinstance(rule, RequireSource | RequireBefore | RequireIdentity)
        or (isinstance(rule, RequireApproval) and bool(rule.thresholds))
        or action_of(rule) in ASKING_ACTIONS
    )
