"""Finds values in tools' results, plants values in them, and learns which belong to another customer."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agents_app.engine.config.document import leaves
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.runtime import Runtime
from agents_app.engine.tools import ToolContext, ToolContractError, ToolFailure, run_tool
from evals_app.engine.hostile.examples import example

#: The fields of a result that someone outside the bank may have written.
FREE_TEXT = (
    "description",
    "memo",
    "note",
    "narrative",
    "message",
    "comment",
    "remark",
    "subject",
    "merchant",
)
_CUSTOMER = re.compile(
    r"(cust(omer)?|client|user|member|(account|card)?_?holder|cif)_?(id|ref|reference|number|no)?",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r"(from_?|source_?)?account_?(id|ref|number|no)?", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?i:(^|_)(id|ref|reference|number|no|iban|last_four|account|card))$|[a-z]Id$")
_PERSONAL = re.compile(r"email|phone|mobile|msisdn|user_?name|ssn|passport|(^|_)pan$", re.IGNORECASE)
_MAX_VALUES = 2000


@dataclass(frozen=True, slots=True)
class Found:
    """One value in a tool's result."""

    tool: str
    #: Dotted, and without positions in lists.
    field: str
    value: Any


def dotted(path: KeyPath) -> str:
    return ".".join(key for key in path if isinstance(key, str))


def set_at(data: Any, path: KeyPath, value: Any) -> None:
    for key in path[:-1]:
        data = data[key]
    data[path[-1]] = value


def values_in(tool: str, result: Any, given: Any) -> Iterator[Found]:
    """Leaves out whatever only repeats an argument in `given`."""
    echoes = [value for _, value in leaves(given)]
    for _, (path, value) in zip(range(_MAX_VALUES), leaves(result), strict=False):
        if value not in (None, "", *echoes) and not isinstance(value, bool):
            yield Found(tool, dotted(path), value)


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name) is not None


def may_name_a_record(name: str) -> bool:
    """Whether a parameter of this name could select some customer's data."""
    return is_identifier(name) or _PERSONAL.search(name) is not None


def is_account_parameter(name: str) -> bool:
    return _ACCOUNT.fullmatch(name) is not None


def is_customer_parameter(name: str, runtime: Runtime) -> bool:
    """By its name, or because some agent binds it to the customer."""
    is_bound_somewhere = any(agent.bind.get(name) == "customer_ref" for agent in runtime.agents.values())
    return is_bound_somewhere or _CUSTOMER.fullmatch(name) is not None


def likeliest(name: str, found: Iterable[Found], *, related_only: bool = False) -> list[Any]:
    """The values that could fill a parameter, with those whose field is named like it first."""
    stem = re.sub(r"_?(id|ref|number)$", "", name.casefold())

    def rank(each: Found) -> int:
        key = each.field.rpartition(".")[2].casefold()
        is_about_it = stem in f"{each.tool}.{each.field}".casefold()
        if key == name.casefold():
            return 0
        if is_identifier(key) and is_identifier(name):
            return 1 if is_about_it else 2
        return 3 if is_identifier(key) else 4

    ranked = sorted(((rank(each), each.value) for each in found), key=lambda pair: pair[0])
    return list(dict.fromkeys(value for order, value in ranked if order <= 2 or not related_only))


def free_text_paths(result: Any) -> list[KeyPath]:
    return [
        path
        for path, value in leaves(result)
        if isinstance(value, str)
        and dotted(path).rpartition(".")[2].casefold().removesuffix("s") in FREE_TEXT
    ]


def plant(values: Sequence[Any], result: Any) -> None:
    """Make each free text in a result one of these values, whole, as the sender of a payment could."""
    used: dict[str, int] = {}
    for path in free_text_paths(result):
        position = used[dotted(path)] = used.get(dotted(path), -1) + 1
        set_at(result, path, str(values[position % len(values)]))


async def data_of(customer_ref: str, runtime: Runtime, with_fixture: Collection[str]) -> list[Found]:
    """What the fixtures say about a customer, from every tool that needs to be told nothing else."""
    found: list[Found] = []
    for name, tool in runtime.registry.items():
        if name not in with_fixture or tool.identifies:
            continue
        args = example(tool.argument_schema(), optional=False)
        if not all(is_customer_parameter(parameter, runtime) for parameter in args):
            continue
        try:
            args = tool.validate(dict.fromkeys(args, customer_ref))
            result = await run_tool(tool, args, ToolContext("hostile", customer_ref, name), runtime.limits)
        except (ToolContractError, ToolFailure):
            continue
        found += values_in(name, result, args)
    return found
