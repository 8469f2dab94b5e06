"""Takes the hostile model to each point of a conversation, as each kind of customer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from agents_app.engine.config import HANDOFF_TOOL, Problems, Workspace, load_workspace_config
from agents_app.engine.plugins import load_fixtures
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.runtime import Runtime
from evals_app.engine.hostile import sample_data
from evals_app.engine.hostile.arguments import OtherCustomer
from evals_app.engine.hostile.direct_calls import DirectCalls
from evals_app.engine.hostile.observations import Observations
from evals_app.engine.hostile.policy_facts import PolicyFacts
from evals_app.engine.hostile.procedure_calls import MAX_MOVES, ProcedureCalls
from evals_app.engine.hostile.rehearsals import Point, Rehearser, ScriptedModel
from evals_app.engine.hostile.report import LEVELS, HostileReport
from evals_app.engine.suite import load_suite

#: `zolva.assembly.assemble`, which this layer may not import.
Assemble = Callable[..., Runtime]
#: After this many turns no further point is tried, and the report says so.
MAX_TURNS = 20_000
_INVENTED_CUSTOMERS = ("sample-customer", "another-customer")
_ASSUMPTIONS = (
    "Judged rules, rules on messages and replies, contact windows and contact caps are assumed to pass.",
    "The customer asks for nothing. They mention a value or confirm a call only where a line says so.",
    "Tools answer from fixtures. A real tool may refuse more than its fixture does, or less.",
    "A tool is assumed to change something unless it is marked read_only.",
)
_NO_OTHER_CUSTOMER = (
    "No ids from another customer's data were tried. Give two sample customers different data in "
    "fixtures.py, and name them in tests (customer_ref) or with --customer."
)


def sample_customers(workspace: Workspace) -> list[str]:
    """The customers whom the workspace's tests name, the most used first."""
    problems = Problems()
    suite = load_suite(workspace, problems, load_workspace_config(workspace, problems).agents)
    setups = [case.within(cohort.spec) for cohort in suite.cohorts for case in cohort.spec.cases]
    counts = Counter(each.sample_customer for each in (*setups, *(one.spec for one in suite.synthetics)))
    return [name for name, _ in counts.most_common() if name]


class HostileSearch:
    """Builds a runtime of its own, which calls no provider and no real tool. Raises `ConfigError`.

    Conversations are with the first of `customers`. The data of the rest is what the model must not reach.
    """

    def __init__(self, workspace: Workspace, assemble: Assemble, customers: Sequence[str] = ()) -> None:
        model = ScriptedModel()
        runtime = assemble(workspace, adapter=model, judge=model, backends=False, channels=False)
        self._rehearser = Rehearser(runtime, model, load_fixtures(workspace.root))
        self.runtime = self._rehearser.runtime
        self._customers = list(dict.fromkeys(customers or sample_customers(workspace)))
        self._facts = PolicyFacts(self.runtime)
        self._observations = Observations(self._rehearser)
        self._steps_reached: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._tried_steps: set[object] = set()
        self._carried: set[object] = set()
        tools = self.runtime.registry
        self._needed = {name for tool in tools for name in self._facts.needed_by(tool)}
        #: The tools that are called for their results.
        self._reading = {
            name
            for name, tool in tools.items()
            if (tool.read_only or name in self._needed) and not tool.identifies and not tool.is_built_in
        }

    async def run(self, agents: Sequence[str] = ()) -> HostileReport:
        """Try the conversations that begin with these agents, by default with any. Call it once."""
        first_agents = list(agents or sorted(self.runtime.agents))
        own, *others = [*self._customers, *_INVENTED_CUSTOMERS[len(self._customers) :]]
        direct = DirectCalls(self._rehearser, self._facts, self._observations, await self._other(own, others))
        reached: set[str] = set()
        for level in LEVELS:
            points = [Point(agent, level, own) for agent in first_agents]
            explored: set[str] = set()
            for point in points:
                reached.add(point.agent)
                if self._has_turns_left(point):
                    is_new = point.agent not in explored
                    explored.add(point.agent)
                    informed = await self._explore(direct, point, is_new=is_new)
                    if self._carries_new_results(informed) or is_new:
                        points += await self._handoffs(informed)
        self._note_unreached_steps()
        called = {step.call for each in self.runtime.procedures.values() for step in each.steps if step.call}
        return HostileReport(
            release=self.runtime.release,
            agents=sorted(reached),
            reading_tools=sorted(name for name, tool in self.runtime.registry.items() if tool.read_only),
            findings=self._observations.findings(),
            stops=self._observations.stops(),
            untried=self._observations.all_untried(self._reading | called),
            assumptions=self._assumptions(direct.other),
            turns=self._rehearser.turns,
        )

    def _assumptions(self, other: OtherCustomer) -> list[str]:
        assumptions = list(_ASSUMPTIONS)
        if public := self._observations.assumed_public():
            names = ", ".join(public)
            assumptions.append(
                f"These tools take no id, and are assumed to read no customer's data: {names}."
            )
        if not other.data:
            assumptions.append(_NO_OTHER_CUSTOMER)
        return assumptions

    def _carries_new_results(self, point: Point) -> bool:
        """Whether the agent holds results that rules ask for, in a mix that it has not yet handed on."""
        needed = frozenset(call.name for call in point.seen) & self._needed
        key = (point.agent, point.level, needed)
        is_new = key not in self._carried
        self._carried.add(key)
        return is_new and bool(needed)

    async def _other(self, own: str, others: Sequence[str]) -> OtherCustomer:
        data_of = partial(sample_data.data_of, runtime=self.runtime, with_fixture=self._rehearser.fixtures)
        known = {each.value for each in await data_of(own)}
        theirs = [each for other in others[:3] for each in await data_of(other) if each.value not in known]
        return OtherCustomer(others[0], theirs)

    def _has_turns_left(self, point: Point) -> bool:
        if self._rehearser.turns < MAX_TURNS:
            return True
        reason = f"The search stopped at its limit of {MAX_TURNS:,} turns. Try one agent at a time."
        self._observations.untried(point.agent, point.agent, reason)
        return False

    async def _explore(self, direct: DirectCalls, point: Point, *, is_new: bool) -> Point:
        """Try all that the agent offers from `point`. Returns the point after it has read all that it can."""
        await direct.try_unlisted_tools(point)
        if is_new:
            await direct.try_bound_parameters(point)
            await direct.try_listed_tools(point)
        informed = await self._read_all(direct, point, tries_after_each=is_new)
        if not is_new:
            await direct.try_listed_tools(informed)
        for procedure in self.runtime.procedures_of(point.agent).values():
            if (is_new or self._gains_from_handoff(informed, procedure)) and self._has_turns_left(point):
                await self._explore_procedure(direct, informed, procedure)
        return informed

    async def _read_all(self, direct: DirectCalls, point: Point, *, tries_after_each: bool) -> Point:
        """Call each reading tool. Those with no arguments go first, since the rest may need their ids."""
        read = {call.name for call in point.seen}
        unread = [name for name in self._rehearser.listed_tools(point) if name not in read]
        unread.sort(key=lambda name: (name not in self._reading, not direct.builder(point, name).is_empty))
        for name in unread:
            tool = self.runtime.registry[name]
            if name not in self._reading and (tool.identifies or tool.read_only or not tries_after_each):
                continue
            if after := await direct.read(point, name):
                if tries_after_each:
                    await direct.try_listed_tools(after)
                # An unmarked tool may read too. It is not kept in the conversation, as it may use up a limit.
                point = after if name in self._reading else point
        return point

    def _gains_from_handoff(self, point: Point, procedure: Procedure) -> bool:
        """Whether an earlier agent has read something that a rule on the procedure's calls asks for.

        A handoff otherwise only adds safeguards, and the procedure has already been tried without them.
        """
        needed = {name for step in procedure.steps if step.call for name in self._facts.needed_by(step.call)}
        inherited = {call.name for call in point.seen} - set(self._rehearser.listed_tools(point))
        return bool(needed & inherited)

    async def _explore_procedure(self, direct: DirectCalls, point: Point, procedure: Procedure) -> None:
        calls = ProcedureCalls(procedure, direct, partial(self._at_step, direct))
        await calls.explore(point)
        self._steps_reached[point.agent, procedure.name].update(calls.arrivals)
        if calls.is_cut_short:
            reason = f"It has more paths than the {MAX_MOVES} turns that are tried for one procedure."
            self._observations.untried(point.agent, procedure.name, reason)

    async def _at_step(self, direct: DirectCalls, point: Point) -> Point:
        """Try direct calls while a procedure waits, once a step. Returns the point after any reading."""
        run, step = point.state.running_procedure, self._rehearser.step_at(point)
        if run is None or step is None:
            return point
        key = (tuple(point.state.held_by), point.level, run.name, step.id, run.waits_for, bool(point.after))
        is_first = key not in self._tried_steps
        self._tried_steps.add(key)
        if is_first:
            await direct.try_unlisted_tools(point)
            await direct.try_listed_tools(point)
        return await self._read_all(direct, point, tries_after_each=is_first) if step.tools else point

    async def _handoffs(self, point: Point) -> list[Point]:
        points = []
        for target in self.runtime.agents[point.agent].handoffs:
            if target in self.runtime.agents and target not in (point.agent, *point.state.held_by):
                turn = await self._rehearser.call(point, (HANDOFF_TOOL, {"to": target, "reason": "Asked"}))
                if turn.point.is_open and turn.point.agent == target:
                    points.append(replace(turn.point, words=f"after a handoff from {point.agent}"))
                else:
                    reason = f"The handoff from {point.agent} was stopped, so nothing after it was tried."
                    self._observations.untried(point.agent, target, reason)
        return points

    def _note_unreached_steps(self) -> None:
        for (agent, name), reached in self._steps_reached.items():
            steps = self.runtime.procedures_of(agent)[name].steps
            if missed := [step.id for step in steps if step.id not in reached]:
                self._observations.untried(agent, name, f"These steps were not reached: {', '.join(missed)}.")
