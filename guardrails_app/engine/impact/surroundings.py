"""The config outside the policies that decides what happens to a step."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from agents_app.engine.config.schema import Confirm
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.schema import Procedure, ProcedureStep
from agents_app.engine.state import TurnContext
from guardrails_app.engine.rule import Subject


class Surroundings(NamedTuple):
    """Each mapping is by the agent's name. See `TurnContext`."""

    languages: Sequence[str] = ()
    instructions: Mapping[str, str] = {}
    procedures: Mapping[str, Mapping[str, Procedure]] = {}
    #: Who must agree to a call to each of the agent's tools.
    confirms: Mapping[str, Mapping[str, Confirm]] = {}
    #: The agents that list `knowledge`.
    with_articles: Collection[str] = ()

    @classmethod
    def of(cls, loaded: LoadedWorkspace) -> "Surroundings":
        agents, by_path = loaded.config.agents, loaded.get(PROCEDURES)
        return cls(
            loaded.config.settings.languages,
            {name: agent.instructions for name, agent in agents.items()},
            {
                name: {by_path[path].name: by_path[path] for path in agent.procedures if path in by_path}
                for name, agent in agents.items()
            },
            {name: agent.confirms for name, agent in agents.items()},
            {name for name, agent in agents.items() if agent.knowledge},
        )

    def apply_to(self, context: TurnContext) -> None:
        context.languages, context.instructions = self.languages, self.instructions
        context.procedures = self.procedures

    def of_agent(self, agent: str) -> object:
        """All that a rule can read about the agent."""
        return self.instructions.get(agent), self.procedures.get(agent)

    def who_must_agree(self, call: Subject, other: "Surroundings") -> set[Confirm]:
        """By `confirm: customer` on an agent's tool, and by `confirm` on the step that made the call.

        Nothing can be said about an agent or a step that only one side has, so both then get its terms.
        """
        found: set[Confirm] = set()
        for agent in call.context.state.held_by:
            if self.confirms.get(agent, other.confirms.get(agent, {})).get(call.tool) == "customer":
                found.add("customer")
        step = self._step_that_made(call) or other._step_that_made(call)
        return found | {step.confirm} if step and step.confirm else found

    def _step_that_made(self, call: Subject) -> ProcedureStep | None:
        name, _, step_id = str(call.step.data.get("procedure_step", "")).partition(".")
        procedure = self.procedures.get(call.step.agent, {}).get(name)
        step = procedure.by_id.get(step_id) if procedure else None
        return step if step and step.call == call.tool else None
