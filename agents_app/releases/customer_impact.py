"""What going from one release to another does to the customers of an agent."""

from dataclasses import dataclass

from agents_app.engine.channels import agent_channels
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.listed import Procedures
from agents_app.releases.hooks import conversation_counters


@dataclass(frozen=True)
class CustomerImpact:
    #: Each agent that is removed, with the number of its open conversations.
    removed: list[tuple[str, int]]
    #: The agents that no channel would reach, if they are new or one does at present.
    unreachable: list[str]
    #: The names of the procedures that change, and of those that an agent which stays no longer has.
    changed_procedures: list[str]
    dropped_procedures: list[str]


def between(before: LoadedWorkspace, after: LoadedWorkspace) -> CustomerImpact:
    if before.workspace.has_same_config(after.workspace):
        return CustomerImpact([], [], [], [])
    had, has = before.get(PROCEDURES), after.get(PROCEDURES)
    old, new = had.config, has.config
    removed = (
        [name for name in old.agent_names if name not in new.agent_names] if new.all_agents_named else []
    )
    was, now = agent_channels.reach_by_agent(old), agent_channels.reach_by_agent(new)
    unreachable = [name for name in now if now[name] == "none" and was.get(name) != "none"]
    counted = [(name, open_conversations(name)) for name in removed]
    return CustomerImpact(counted, unreachable, *_procedures_affected(had, has))


def _procedures_affected(before: Procedures, after: Procedures) -> tuple[list[str], list[str]]:
    """A run knows its procedure by name, so one that is renamed counts as dropped."""
    changed, dropped = set(), set()
    for name, agent in after.config.agents.items():
        now = {procedure.name: procedure.version for procedure in after.of(name).values()}
        for path, procedure in before.of(name).items():
            has_errors = path in agent.procedures and path not in after
            if procedure.name not in now and not has_errors:
                dropped.add(procedure.name)
            elif now.get(procedure.name) != procedure.version:
                changed.add(procedure.name)
    return sorted(changed), sorted(dropped)


def open_conversations(agent: str) -> int:
    return sum(count(agent) for count in conversation_counters)
