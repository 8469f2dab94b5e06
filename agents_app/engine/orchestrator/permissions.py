"""What the active agent may call, and on what terms. Earlier agents' terms still apply after a handoff."""

from agents_app.engine.config.schema import AgentConfig, Confirm
from agents_app.engine.knowledge.tools import KNOWLEDGE_TOOLS
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.procedures.schema import ProcedureStep


def _agents_so_far(journal: Journal) -> list[AgentConfig]:
    """Every agent that has had this conversation and is still in the release."""
    agents = journal.runtime.agents
    return [agents[name] for name in journal.state.held_by if name in agents]


def _steps_of(journal: Journal, agent: str) -> list[ProcedureStep]:
    return [step for each in journal.runtime.procedures_of(agent).values() for step in each.steps]


def bindings(journal: Journal) -> dict[str, str]:
    """The bound parameters."""
    return {name: source for agent in _agents_so_far(journal) for name, source in agent.bind.items()}


def procedure_only_tools(journal: Journal) -> set[str]:
    """The tools that some agent's procedures call, and that this agent never lets its model call."""
    reserved = set()
    for agent in _agents_so_far(journal):
        steps = _steps_of(journal, agent.name)
        offered = {*agent.tool_names, *(tool for step in steps for tool in step.tools)}
        reserved |= {step.call for step in steps if step.call and step.call not in offered}
    return reserved


def _own_tools(journal: Journal) -> list[str]:
    """The tools that the active agent lists, and those that come with its articles."""
    agent, registry = journal.agent, journal.runtime.registry
    with_articles = [name for name in KNOWLEDGE_TOOLS if agent.knowledge and registry[name].is_built_in]
    return [*agent.tool_names, *with_articles]


def models_tools(journal: Journal) -> list[str]:
    """The tools that the model may call now: its agent's, and those of a procedure's current step."""
    step = journal.procedure_step
    names = dict.fromkeys([*_own_tools(journal), *(step.tools if step else ())])
    reserved = procedure_only_tools(journal)
    return [name for name in names if name not in reserved]


def agents_tools(journal: Journal) -> set[str]:
    """Every tool that the active agent's model or procedures may call at some point."""
    procedures = journal.runtime.procedures_of(journal.state.agent).values()
    return {*_own_tools(journal), *(name for each in procedures for name in each.tool_names)}


def can_verify(journal: Journal) -> bool:
    """Whether the active agent has a tool that identifies a customer."""
    registry = journal.runtime.registry
    return any(registry[name].identifies for name in agents_tools(journal) if name in registry)


def who_must_confirm(journal: Journal, tool: str) -> set[Confirm]:
    """By the agents' `tools`, and by the procedures of the agents that had the conversation before."""
    found: set[Confirm | None] = set()
    own = journal.runtime.procedures_of(journal.state.agent)
    for agent in _agents_so_far(journal):
        found.add(agent.confirms.get(tool))
        for name, procedure in journal.runtime.procedures_of(agent.name).items():
            if own.get(name) is not procedure:
                found |= {step.confirm for step in procedure.steps if step.call == tool}
    return {who for who in found if who}


def step_needs_customer(journal: Journal, tool: str, call_id: str) -> bool:
    """Whether the step of a call that waited has `confirm: customer`. If its run is over, all steps must."""
    run, step = journal.state.running_procedure, journal.procedure_step
    if run and step and run.call_id == call_id:
        return step.confirm == "customer"
    steps = [step for step in _steps_of(journal, journal.state.agent) if step.call == tool]
    return tool in procedure_only_tools(journal) and {step.confirm for step in steps} == {"customer"}
