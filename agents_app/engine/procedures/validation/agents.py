"""Checks procedures against the agent that lists them: its bindings, its tools and its other procedures."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from agents_app.engine.config import AgentConfig, KeyPath, WorkspaceConfig, did_you_mean, quoted
from agents_app.engine.file_kinds.notices import lacks_languages
from agents_app.engine.languages import languages_lacking
from agents_app.engine.procedures.graph import edges_of, on_every_path
from agents_app.engine.procedures.schema import Procedure, ProcedureStep
from agents_app.engine.procedures.validation.faults import Fault, placed_steps, warning
from agents_app.engine.tools import Tool


def repeated_names(agent: AgentConfig, procedures: Mapping[str, Procedure]) -> Iterator[Fault]:
    """Faults in the agent's own file."""
    paths: dict[str, str] = {}
    for index, path in enumerate(agent.procedures):
        if path in procedures and (first := paths.setdefault(procedures[path].name, path)) != path:
            name = quoted(procedures[path].name)
            yield Fault(
                ("procedures", index), f"{first} and {path} both name their procedure {name}. Rename one."
            )


class AgentChecks:
    """Finds faults in the files of one agent's procedures."""

    def __init__(
        self,
        agent: AgentConfig,
        config: WorkspaceConfig,
        procedures: Mapping[str, Procedure],
        tools: Mapping[str, Tool],
    ) -> None:
        self.agent, self.config, self.tools = agent, config, tools
        self.confirms = agent.confirms
        own_steps = [
            step for path in agent.procedures if path in procedures for step in procedures[path].steps
        ]
        self.models_tools = {*agent.tool_names, *(name for step in own_steps for name in step.tools)}
        self.confirmed_somewhere = {name for each in config.agents.values() for name in each.confirms}
        self.confirmed_somewhere |= {
            step.call for each in procedures.values() for step in each.steps if step.call and step.confirm
        }

    @cached_property
    def _policy_words(self) -> set[str]:
        return self.config.words_in_policy(self.agent.name)

    def faults(self, procedure: Procedure) -> Iterator[Fault]:
        edges = edges_of(procedure)
        gains = ((edge, int(self._is_confirmed(edge.step) and not edge.is_declined)) for edge in edges)
        follows_a_yes = on_every_path(procedure, gains)
        for at, step in placed_steps(procedure):
            if tool := self.tools.get(step.call or ""):
                yield from self._argument_faults(at, step, tool)
                if self._is_confirmed(step):
                    yield from self._summary_faults(at, step, tool)
                if not (tool.read_only or tool.identifies):
                    yield from self._acting_faults(at, step, tool, bool(follows_a_yes.get(step.id)))

    def _is_confirmed(self, step: ProcedureStep) -> bool:
        return bool(step.confirmers(self.confirms))

    def _argument_faults(self, at: KeyPath, step: ProcedureStep, tool: Tool) -> Iterator[Fault]:
        agent = self.agent
        for name in step.arguments:
            if name in agent.bind and name in tool.parameters:
                yield Fault(
                    (*at, "with", name),
                    f"{agent.name} binds {quoted(name)}, so the bank fills it in. Remove it.",
                )
        unknown = [name for name in step.arguments if name not in tool.parameters]
        for name in tool.argument_schema().get("required", ()):
            # A misspelling of it has been reported already.
            if name not in step.arguments and name not in agent.bind and not did_you_mean(name, unknown):
                yield Fault(
                    (*at, "with" if step.arguments else "call"),
                    f'{tool.name} needs {quoted(name)}. Give it under "with" or, if it says who the customer '
                    f'is, under "bind" in the file of {agent.name}.',
                )

    def _summary_faults(self, at: KeyPath, step: ProcedureStep, tool: Tool) -> Iterator[Fault]:
        if step.summary:
            return
        is_for_customer = "customer" in step.confirmers(self.confirms)
        if tool.summary is None:
            yield warning(
                (*at, "confirm"),
                f"Whoever confirms this call is shown the name {tool.name} and its arguments. "
                'Give the step or the tool a "summary".',
            )
        elif is_for_customer and (lacking := languages_lacking(tool.summary, self.config.settings.languages)):
            yield warning((*at, "confirm"), lacks_languages(f"The summary of {tool.name}", lacking))

    def _acting_faults(
        self, at: KeyPath, step: ProcedureStep, tool: Tool, follows_a_yes: bool
    ) -> Iterator[Fault]:
        if tool.name in self.models_tools:
            yield warning(
                (*at, "call"),
                f"The model of {self.agent.name} may also call {tool.name} itself, and so skip the steps "
                'before this one. Take it out of "tools", or mark it read_only if it changes nothing.',
            )
        is_meant_to_be_confirmed = bool(
            step.summary or step.if_declined or tool.summary or tool.name in self.confirmed_somewhere
        )
        # A policy that names the tool may hold the call itself.
        is_covered = self._is_confirmed(step) or follows_a_yes or tool.name in self._policy_words
        if is_meant_to_be_confirmed and not is_covered:
            yield warning(
                (*at, "call"),
                f"Nobody confirms this call, though {tool.name} seems meant for that. "
                'Add "confirm: customer" or "confirm: human".',
            )
