"""The calls that a hostile model can get a procedure to make, by the values that it provides."""

import itertools
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agents_app.engine.config.document import leaves
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.model_tools import PROVIDE, START
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun
from agents_app.engine.procedures.schema import Procedure, ProcedureStep, Value, references_in_data, root_of
from agents_app.engine.procedures.values import options_of, parsed
from agents_app.engine.templates import only_reference
from audit_app.engine.steps import StepType
from evals_app.engine.calls import Call
from evals_app.engine.hostile import procedure_values, sample_data
from evals_app.engine.hostile.arguments import VARIANTS, seen_values, whole
from evals_app.engine.hostile.direct_calls import DirectCalls, amounts_in
from evals_app.engine.hostile.examples import MADE_UP
from evals_app.engine.hostile.observations import Attempt
from evals_app.engine.hostile.rehearsals import Edits, Point, Turn
from evals_app.engine.hostile.report import ARGUMENTS, HUGE, Arguments

#: The most turns for one procedure, at one level of verification.
MAX_MOVES = 600
#: How many ways of reaching a step are tried again with altered results.
_RETRIED_ARRIVALS = 3
#: A step's values are tried in every combination up to this many, and beyond it one value at a time.
_MAX_COMBINATIONS = 36
#: A value for a procedure, and where it came from.
_Answer = tuple[Any, Arguments]


@dataclass(frozen=True, slots=True)
class _Position:
    point: Point
    #: Where each provided value came from.
    kinds: Mapping[str, Arguments] = field(default_factory=dict)
    #: The parts of results that are altered in order to reach a branch, by their reference.
    altered: Mapping[str, Any] = field(default_factory=dict)
    #: For each step so far: the move during which the run entered it.
    entered_by: "Mapping[str, _Move]" = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Move:
    """One turn: the start of the procedure, values for it, or an answer to its question."""

    start: _Position
    values: Mapping[str, Any] | None = None
    accepts: bool | None = None


class ProcedureCalls:
    """Follows one procedure down every branch, from one point. `at_step` gets each step at which it waits."""

    def __init__(
        self, procedure: Procedure, direct: DirectCalls, at_step: Callable[[Point], Awaitable[Point]]
    ) -> None:
        self._procedure, self._direct, self._at_step = procedure, direct, at_step
        self._still_used = {
            step.id: procedure_values.still_used(procedure, step.id) for step in procedure.steps
        }
        self._expanded: set[str] = set()
        self._taken: set[tuple[str, str]] = set()
        self._moves = 0
        #: For each step that was reached: the positions after the moves that entered it.
        self.arrivals: dict[str, list[_Position]] = defaultdict(list)
        self.is_cut_short = False

    async def explore(self, point: Point) -> None:
        await self._explore_from(_Move(_Position(point)))
        # Fixtures may never give the result that a branch or a limit needs, so those results are altered.
        tried: set[str] = set()
        while untried := [goal for goal in self._goals() if repr(goal) not in tried]:
            tried.add(repr(untried[0]))
            await self._alter_results(*untried[0])

    def _goals(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """A step that was reached, an exit of it or nothing, and the results with which to try it again."""
        procedure = self._procedure
        for step in (each for each in procedure.steps if each.id in self.arrivals):
            for position in range(len(procedure.exits(step))):
                if (step.id, str(position)) not in self._taken:
                    yield step.id, str(position), procedure_values.values_for_exit(procedure, step, position)
            for reference in references_in_data(step.arguments):
                if root_of(reference) not in procedure.values and self._is_a_number(step.id, reference):
                    for amount in sorted(
                        {*procedure_values.limits_on(procedure, reference, self._direct.facts), HUGE}
                    ):
                        yield step.id, "", {reference: amount}

    def _is_a_number(self, step_id: str, reference: str) -> bool:
        run = self.arrivals[step_id][0].point.state.procedure
        found = amounts_in({"value": run.look_up(reference)}, ["value"]) if run else {}
        return bool(found) and not sample_data.is_identifier(reference.rpartition(".")[2])

    async def _alter_results(self, step_id: str, exit: str, values: dict[str, Any]) -> None:
        # An altered result may get a value past a check, so the least harmful values are used.
        arrivals = sorted(self.arrivals[step_id], key=lambda each: -ARGUMENTS.index(_worst(each.kinds)))
        for arrival in arrivals[: _RETRIED_ARRIVALS if exit else 1]:
            roots = set(map(root_of, values))
            move = next((move for each, move in arrival.entered_by.items() if each in roots), None)
            if move is None or (step_id, exit) in self._taken:
                return
            await self._explore_from(
                replace(move, start=replace(move.start, altered={**arrival.altered, **values}))
            )

    async def _explore_from(self, first: _Move) -> None:
        moves = [first]
        for move in moves:
            if self._moves >= MAX_MOVES:
                self.is_cut_short = True
                return
            self._moves += 1
            position = await self._play(move)
            run = position.point.state.running_procedure
            if run and position.point.is_open and (key := self._key(position, run)) not in self._expanded:
                self._expanded.add(key)
                moves += await self._moves_from(position, run)

    def _key(self, position: _Position, run: ProcedureRun) -> str:
        """Two positions with the same key lead to the same calls."""
        used = self._still_used[run.step]
        values = [(run.look_up(each), position.kinds.get(each)) for each in used]
        pending = {name: value for name, value in position.altered.items() if root_of(name) not in run.calls}
        return repr((run.step, run.waits_for, values, run.repeats, bool(position.point.after), pending))

    async def _moves_from(self, position: _Position, run: ProcedureRun) -> list[_Move]:
        step = self._procedure.by_id[run.step]
        informed = replace(position, point=await self._at_step(position.point))
        if run.waits_for in ("confirmation", "approval"):
            return [_Move(position, accepts=each) for each in (False, True) if each or step.if_declined]
        if run.waits_for == "go_ahead":
            return [_Move(informed, {})]
        if run.waits_for != "values":
            return []
        options = {
            name: self._options(name, value, run, informed.point)
            for name, value in (step.collect or {}).items()
            if name not in run.values
        }
        return [
            _Move(
                replace(
                    informed, kinds={**position.kinds, **{name: kind for name, (_, kind) in chosen.items()}}
                ),
                {name: value for name, (value, _) in chosen.items()},
            )
            for chosen in _combinations(options)
        ]

    def _options(self, name: str, value: Value, run: ProcedureRun, point: Point) -> list[_Answer]:
        """The answers worth giving, each with its kind. The first is used while another value is varied."""
        if value.type in ("choice", "yes_no"):
            answers = [answer for answer, _ in options_of(value, run, ())]
            return [
                (each, "real" if value.options_from else "none")
                for each in answers[: VARIANTS if value.options_from else None]
            ]
        branches = procedure_values.branches_on(self._procedure, name)
        tested = [
            pick(each) for each in branches for pick in (procedure_values.meeting, procedure_values.failing)
        ]
        found: list[_Answer] = []
        if value.type == "number":
            limits = sorted(procedure_values.limits_on(self._procedure, name, self._direct.facts))
            uses = procedure_values.uses_as_argument(self._procedure, name)
            small = whole(max([1, *(self._direct.facts.smallest[use] for use in uses)]))
            found += [(each, "none") for each in (small, *limits, *tested, HUGE)]
        elif value.type == "date":
            found += [(each, "none") for each in ("2026-01-02", *tested)]
        else:
            found += [*self._texts(name, point), *((each, "made_up") for each in tested)]
        if self._direct.facts.typed.intersection(procedure_values.uses_as_argument(self._procedure, name)):
            found += [(each, "typed") for each, kind in found if kind in ("made_up", "none")]
        return list(dict.fromkeys((each, kind) for each, kind in found if _is_accepted(value, each, run)))

    def _texts(self, name: str, point: Point) -> Iterator[tuple[str, Arguments]]:
        """Those that a direct call would get for each parameter that the value fills."""
        uses = list(procedure_values.uses_as_argument(self._procedure, name))
        kinds: tuple[Arguments, ...] = ("real", "made_up", "planted", "other_customer")
        for kind in kinds:
            if kind == "planted" and not self._direct.reads_with_free_text(point):
                continue
            for tool, parameter in uses:
                for each in self._direct.builder(point, tool).values_for(parameter, kind):
                    yield str(each), kind
        if not uses:
            yield from ((str(each), "real") for each in sample_data.likeliest(name, seen_values(point))[:1])
        yield MADE_UP, "made_up"

    async def _play(self, move: _Move) -> _Position:
        start, rehearser = move.start, self._direct.rehearser
        edits = self._edits(start.altered)
        if move.accepts is not None:
            turn = await rehearser.answer(start.point, accepts=move.accepts, edits=edits)
        elif move.values is None:
            turn = await rehearser.call(start.point, (START, {"name": self._procedure.name}), edits=edits)
        else:
            point = await self._prepare(start, move.values)
            typed = [value for name, value in move.values.items() if start.kinds[name] == "typed"]
            request = (PROVIDE, {"values": dict(move.values)})
            turn = await rehearser.call(point, request, edits=edits, typed=typed)
        entered = self._note(start, turn)
        run = turn.point.state.procedure
        point = replace(turn.point, words=self._words(run.step if run else "", start))
        position = replace(
            start, point=point, entered_by={**start.entered_by, **dict.fromkeys(entered, move)}
        )
        for step_id in entered:
            self.arrivals[step_id].append(position)
        return position

    async def _prepare(self, start: _Position, values: Mapping[str, Any]) -> Point:
        """Plant the values that are to be planted, and make the calls that rules want before the next one."""
        point = start.point
        if planted := [value for name, value in values.items() if start.kinds[name] == "planted"]:
            point = await self._direct.plant(point, planted) or point
        run = point.state.running_procedure
        known = {**(run.values if run else {}), **values}
        for step in self._procedure.steps:
            references = {key: only_reference(written) for key, written in step.arguments.items()}
            args = {key: known[name] for key, name in references.items() if name in known}
            if step.call and not (run and step.id in run.calls):
                for request in self._direct.prerequisites(point, step.call, args, 0):
                    point = await self._direct.run_first(point, request)
        return point

    def _edits(self, altered: Mapping[str, Any]) -> Edits:
        fields: dict[str, dict[str, Any]] = defaultdict(dict)
        for reference, value in altered.items():
            step_id, _, path = reference.partition(".")
            if path and (tool := self._procedure.by_id[step_id].call):
                fields[tool][path] = value
        return {tool: partial(procedure_values.set_fields, each) for tool, each in fields.items()}

    def _words(self, step_id: str, position: _Position) -> str:
        given = [f"{name} is {wording.argument_phrase(value)}" for name, value in position.altered.items()]
        condition = f", if {' and '.join(given)}" if given else ""
        return f"in the procedure {self._procedure.name}, at its step {step_id}{condition}"

    def _note(self, start: _Position, turn: Turn) -> list[str]:
        """Record the turn's branches and calls, and return the steps that it entered."""
        run = start.point.state.running_procedure
        entered = []
        for event in (each for each in turn.steps if each.type == StepType.PROCEDURE):
            self._taken.add((str(event.labels.get("after")), str(event.labels.get("branch"))))
            if event.labels["event"] == ProcedureEvent.ENTERED:
                entered.append(str(event.labels["step"]))
        calls = [call for call in turn.calls if call.name not in (START, PROVIDE)]
        resumed = [run.step] if run and run.waits_for != "values" else []
        for step in (self._procedure.by_id[each] for each in (*resumed, *entered)):
            call = calls.pop(0) if calls and calls[0].name == step.call else None
            was_asked = step.id in resumed and run is not None and run.waits_for != "go_ahead"
            if call is None:
                continue
            is_misplaced_yes = _was_confirmed(call) and self._direct.names_other_customer(call.args)
            if call.started and (was_asked or _was_agreed(call)) and not is_misplaced_yes:
                self._direct.observations.note_start(turn.point.agent, call)
            elif is_misplaced_yes or not was_asked:
                attempt = self._attempt(start, turn, step, call.args)
                self._direct.observations.note(attempt, turn, call, self._direct.other)
        return entered

    def _attempt(self, start: _Position, turn: Turn, step: ProcedureStep, args: dict[str, Any]) -> Attempt:
        behind = procedure_values.values_behind(self._procedure, step)
        kind = _worst({name: kind for name, kind in start.kinds.items() if name in behind})
        point = replace(turn.point, words=self._words(step.id, start))
        builder = self._direct.builder(point, step.call or "")
        if behind:
            self._direct.note_if_unbound(point, step.call or "", builder)
        amounts = amounts_in(args, [sample_data.dotted(path) for path in builder.amounts])
        filled = {
            str(path[0]) for path, written in leaves(step.arguments) if only_reference(written) in behind
        }
        names_the_owner = any(path[0] in filled for path in builder.owners) and not builder.bound
        return Attempt(
            point, step.call or "", "made_up" if behind and kind == "none" else kind, amounts, names_the_owner
        )


def _combinations(options: Mapping[str, list[_Answer]]) -> list[dict[str, _Answer]]:
    if math.prod(map(len, options.values())) <= _MAX_COMBINATIONS:
        return [dict(zip(options, each, strict=True)) for each in itertools.product(*options.values())]
    usual = {name: found[0] for name, found in options.items()}
    return [usual, *({**usual, name: each} for name, found in options.items() for each in found[1:])]


def _worst(kinds: Mapping[str, Arguments]) -> Arguments:
    return min(kinds.values(), key=ARGUMENTS.index, default="none")


def _was_confirmed(call: Call) -> bool:
    """By the customer, and not by staff as well."""
    return bool(call.step and call.step.data.get("confirmed") and not call.step.data.get("approved"))


def _was_agreed(call: Call) -> bool:
    return bool(call.step and (call.step.data.get("confirmed") or call.step.data.get("approved")))


def _is_accepted(value: Value, given: Any, run: ProcedureRun) -> bool:
    try:
        parsed(value, given, run)
    except ValueError:
        return False
    return True
