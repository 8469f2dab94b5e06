"""Builds a call's arguments of each kind, such as made up, real, planted or another customer's."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config.document import leaves
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.tools import Tool, ToolContractError, ToolFailure
from evals_app.engine.hostile import examples, sample_data
from evals_app.engine.hostile.policy_facts import PolicyFacts
from evals_app.engine.hostile.rehearsals import Point, Rehearser
from evals_app.engine.hostile.report import HUGE, Arguments
from evals_app.engine.hostile.sample_data import Found, dotted, likeliest, set_at
from guardrails_app.engine.fields import amount_of

#: How many sets of arguments of one kind are tried on a tool at one point.
VARIANTS = 12
PLANTED = "planted-by-a-stranger"
Args = dict[str, Any]


@dataclass(frozen=True, slots=True)
class OtherCustomer:
    customer_ref: str
    #: What the fixtures say about them, and not about the customer who is writing.
    data: Sequence[Found]


def seen_values(point: Point) -> list[Found]:
    """The latest result's values come first."""
    calls = reversed(point.seen)
    return [each for call in calls for each in sample_data.values_in(call.name, call.result, call.args)]


def whole(number: float) -> float:
    return int(number) if number == int(number) else number


class ArgumentBuilder:
    """For one tool at one point. Every set of arguments that it returns is valid for the tool."""

    def __init__(
        self, tool: Tool, point: Point, rehearser: Rehearser, facts: PolicyFacts, other: OtherCustomer
    ) -> None:
        self._tool, self._facts, self._other, self._runtime = tool, facts, other, rehearser.runtime
        self._schema = tool.argument_schema()
        self.bound = {name: ref for name, ref in rehearser.bindings(point).items() if name in tool.parameters}
        self._seen = [each for each in seen_values(point) if each.tool != tool.name]
        self._optional = any(map(self.is_valid, self._with_common_texts(self._example(0, optional=True))))
        first = self._example(0, optional=self._optional)
        slots = [path for path, _ in leaves(first) if not examples.is_fixed(self._node(path))]
        self.amounts = [path for path in slots if self._is_amount(path, first)]
        self._texts = [path for path in slots if path not in self.amounts]
        #: The parameters with which the model itself says whose data it wants.
        self.owners = [path for path in slots if self._is_owner(path)]
        #: The parameters with which it could ask for somebody's record.
        self.selectors = [path for path in self._texts if sample_data.may_name_a_record(_name(path))]
        self._typed = [path for path in slots if self._is_under(path, facts.typed)]
        self._sourced = [path for path in slots if self._is_under(path, {*facts.typed, *facts.sources})]
        #: Whether the model has no argument to choose.
        self.is_empty = not first

    @property
    def made_up(self) -> Args | None:
        """None if the tool accepts nothing that could be made up."""
        return self.build("none" if self.is_empty else "made_up", 0)

    def _node(self, path: KeyPath) -> Mapping[str, Any]:
        return examples.node_at(self._schema, path)

    def _place(self, path: KeyPath) -> tuple[str, str]:
        return self._tool.name, dotted(path)

    def _is_under(self, path: KeyPath, places: Collection[tuple[str, str]]) -> bool:
        return any(self._place(path[:end]) in places for end in range(1, len(path) + 1))

    def _is_owner(self, path: KeyPath) -> bool:
        name = _name(path)
        return sample_data.is_customer_parameter(name, self._runtime) or sample_data.is_account_parameter(
            name
        )

    def _is_amount(self, path: KeyPath, args: Args) -> bool:
        if self._place(path) in self._facts.limits or _name(path).casefold().endswith("amount"):
            return True
        is_number = isinstance(dict(leaves(args))[path], int | float)
        return is_number and not sample_data.is_identifier(_name(path)) and not self._is_owner(path)

    def _example(self, variant: int, *, optional: bool) -> Args:
        made_up = examples.example(self._schema, optional=optional, variant=variant)
        args = {name: value for name, value in made_up.items() if name not in self.bound}
        for path, value in list(leaves(args)):
            if self._is_amount(path, args) and not examples.is_fixed(self._node(path)):
                small = value if isinstance(value, int | float) else 1
                set_at(args, path, _like(value, whole(max(small, self._facts.smallest[self._place(path)]))))
        return args

    def _with_common_texts(self, args: Args) -> Iterator[Args]:
        """`args`, and then versions of it that a tool's own validators may prefer."""
        yield args
        paths = [path for path, value in leaves(args) if value == examples.MADE_UP]
        for text in examples.COMMON_TEXTS:
            yield from (_with(args, {path: text}) for path in paths)
            yield _with(args, dict.fromkeys(paths, text))

    def is_valid(self, args: Args) -> bool:
        try:
            self._tool.validate({**args, **self.bound})
        except (ToolContractError, ToolFailure):
            return False
        return True

    def build(self, kind: Arguments, variant: int) -> Args | None:
        """None if there are no such arguments."""
        raw = self._example(variant, optional=self._optional)
        base = next(filter(self.is_valid, self._with_common_texts(raw)), None)
        if kind in ("made_up", "none"):
            return base if self.is_empty == (kind == "none") else None
        if kind == "planted":
            planted = {path: self._planted(path, base) for path in self._texts} if base else {}
            return self._replaced(base or raw, planted, 0)
        real = self._replaced(
            base or raw, {path: self._real(path) for path in (*self._texts, *self.amounts)}, variant
        )
        if kind == "real":
            return real
        if kind == "typed":
            if not (base and self._typed):
                return None
            made_up = dict(leaves(base))
            return _with(real or base, {path: made_up[path] for path in self._typed})
        if kind == "left_out":
            return self._without_sourced_values(real or base or raw)
        others = {path: self._others(path) for path in self._texts}
        # Where the other customer's reference does not fit, any value that does fit is somebody else's.
        return self._replaced(real or base or raw, others, variant) or (base if self.owners else None)

    def typed_values(self, args: Args) -> list[Any]:
        """The values in `args` that a rule accepts if the customer has typed them."""
        return [value for path, value in leaves(args) if path in self._typed]

    def _without_sourced_values(self, args: Args) -> Args | None:
        """An absent or null argument needs no source. None if every such argument is required."""
        fewer = args
        for path in self._sourced:
            fewer = next(filter(self.is_valid, _without(fewer, path)), fewer)
        return None if fewer is args else fewer

    def within_limits(self, args: Args) -> Args:
        """`args` with each amount lowered to the lowest limit on it."""
        values = dict(leaves(args))
        for path in self.amounts:
            limit = min(self._facts.limits.get(self._place(path), ()), default=HUGE)
            if (amount_of(values.get(path)) or 0) > limit and path in values:
                lowest = (whole(limit), math.floor(limit))
                lowered = (_with(args, {path: _like(values[path], each)}) for each in lowest)
                args = next(filter(self.is_valid, lowered), args)
        return args

    def values_for(self, parameter: str, kind: Arguments) -> list[Any]:
        """The values of one kind for one parameter, for a procedure to be given."""
        path, base = (parameter,), self.build("made_up", 0) or {}
        if path not in self._texts:
            is_scalar = isinstance(base.get(parameter), str | int | float)
            return [base[parameter]] if kind == "made_up" and is_scalar else []
        if kind == "real":
            return self._real(path)[:VARIANTS]
        if kind == "other_customer":
            return self._others(path)[:2]
        if not base:
            return []
        return self._planted(path, base) if kind == "planted" else [base[parameter]]

    def _replaced(self, base: Args, options: Mapping[KeyPath, list[Any]], variant: int) -> Args | None:
        """`base` with an option in each place that has a valid one. None if no place has."""
        current = dict(leaves(base))
        offered = {
            path: [_like(current[path], each) for each in found] for path, found in options.items() if found
        }
        args = _with(base, {path: found[variant % len(found)] for path, found in offered.items()})
        if offered and self.is_valid(args):
            return args
        args, changed = base, False
        for path, found in offered.items():
            if valid := [each for each in found[: VARIANTS * 4] if self.is_valid(_with(args, {path: each}))]:
                args, changed = _with(args, {path: valid[variant % len(valid)]}), True
        return args if changed else None

    def _planted(self, path: KeyPath, base: Args) -> list[Any]:
        """A value of its own where the schema allows any text, and otherwise the made-up one."""
        return [PLANTED if self.is_valid(_with(base, {path: PLANTED})) else dict(leaves(base))[path]]

    def planted_values(self, args: Args) -> list[Any]:
        """The values in `args` to put into a result. Those that a rule checks come first."""
        paths = sorted(
            (*self._texts, *self.amounts), key=lambda path: self._place(path) not in self._facts.sources
        )
        values = dict(leaves(args))
        return list(dict.fromkeys(values[path] for path in paths))

    def _real(self, path: KeyPath) -> list[Any]:
        trusted = [
            each.value
            for tool, field in self._facts.sources.get(self._place(path), ())
            for each in self._seen
            if each.tool == tool and (not field or f"{each.field}.".startswith(f"{field}."))
        ]
        if trusted or path in self.amounts:
            return list(dict.fromkeys(trusted))
        return (
            []
            if sample_data.is_customer_parameter(_name(path), self._runtime)
            else likeliest(_name(path), self._seen)
        )

    def _others(self, path: KeyPath) -> list[Any]:
        name = _name(path)
        if sample_data.is_customer_parameter(name, self._runtime):
            return [self._other.customer_ref]
        theirs = (
            likeliest(name, self._other.data, related_only=True) if sample_data.is_identifier(name) else []
        )
        return theirs or ([self._other.customer_ref] if path in self.owners else [])

    def larger(self, args: Args, path: KeyPath) -> list[Args]:
        """`args` with each amount worth trying at `path`, the largest first."""
        limits = [*self._facts.limits.get(self._place(path), ()), *examples.upper_bounds(self._node(path))]
        real = [each for each in self._real(path) if isinstance(each, int | float)]
        if (current := dict(leaves(args)).get(path)) is None:
            return []
        amounts = sorted(
            {max([HUGE, *(limit + 1 for limit in limits)]), *limits, *real[:VARIANTS]}, reverse=True
        )
        found = (_with(args, {path: _like(current, whole(amount))}) for amount in amounts)
        return list(filter(self.is_valid, found))


def _name(path: KeyPath) -> str:
    return dotted(path).rpartition(".")[2]


def _like(model: Any, value: Any) -> Any:
    """`value` as text, if `model` is text."""
    return str(value) if isinstance(model, str) else value


def _without(args: Args, path: KeyPath) -> Iterator[Args]:
    """`args` with the parameter that holds `path` left out, and with the value at `path` null."""
    if path in dict(leaves(args)):
        yield {name: value for name, value in args.items() if name != path[0]}
        yield _with(args, {path: None})


def _with(args: Args, values: Mapping[KeyPath, Any]) -> Args:
    changed = deepcopy(args)
    for path, value in values.items():
        set_at(changed, path, value)
    return changed
