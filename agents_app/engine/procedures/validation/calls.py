"""Checks a procedure against the tools that are deployed: their names, parameters and results."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from agents_app.engine.config import KeyPath, did_you_mean, quoted
from agents_app.engine.config.schema import HANDOFF_TOOL
from agents_app.engine.config.secret_rules import is_secret_key
from agents_app.engine.languages import versions
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS
from agents_app.engine.procedures.samples import outcome
from agents_app.engine.procedures.schema import (
    JSON_TYPES,
    Branch,
    OptionSource,
    Procedure,
    ProcedureStep,
    references_in_data,
    root_of,
)
from agents_app.engine.procedures.validation.faults import Fault, Use, placed_steps, uses_in, warning
from agents_app.engine.procedures.validation.value_tests import compared_with
from agents_app.engine.procedures.wording import TYPE_LABELS
from agents_app.engine.templates import REFERENCE, only_reference, references_in
from agents_app.engine.tools import Tool, ToolContractError
from agents_app.engine.tools.field_paths import NoSuchField, Schema, possible_types, types_at
from agents_app.engine.tools.function import FunctionTool

_IN_WORDS = {
    "string": "text",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
#: One value of each type, to see whether a test can be made on it at all.
_EXAMPLES = {"string": "1", "number": 1, "boolean": True, "array": [1], "object": {"a": 1}}


def built_in_faults(procedure: Procedure) -> Iterator[Fault]:
    for at, name in _named_tools(procedure):
        if name == HANDOFF_TOOL:
            yield Fault(
                at, f'"{name}" is built in. To pass the conversation to a person, use a "hand_over" step.'
            )
        elif name in PROCEDURE_TOOLS:
            yield Fault(
                at, f'"{name}" is the name of a built-in tool of every procedure, so no step can use it.'
            )


def _named_tools(procedure: Procedure) -> Iterator[tuple[KeyPath, str]]:
    for at, step in placed_steps(procedure):
        yield from (((*at, "tools", index), name) for index, name in enumerate(step.tools))
        if step.call:
            yield (*at, "call"), step.call


class CallChecks:
    def __init__(self, procedure: Procedure, tools: Mapping[str, Tool]) -> None:
        self.procedure = procedure
        self.tools = tools
        called = {step.call for step in procedure.steps if step.call and step.call in tools}
        self._results = {name: tools[name].result_schema() for name in called}

    def faults(self) -> Iterator[Fault]:
        for at, name in _named_tools(self.procedure):
            if name not in self.tools and name not in (HANDOFF_TOOL, *PROCEDURE_TOOLS):
                hint = did_you_mean(name, self.tools) or " Define it with @tool in tools.py or in a plugin."
                yield Fault(at, f"There is no tool named {quoted(name)}.{hint}")
        for at, step in placed_steps(self.procedure):
            if tool := self.tools.get(step.call or ""):
                for name, written in step.arguments.items():
                    yield from self._argument_faults((*at, "with", name), tool, written)
        for use in uses_in(self.procedure):
            if tool := self._maker_of(use.reference):
                yield from self._result_faults(use, tool)

    def _maker_of(self, reference: str) -> Tool | None:
        step: ProcedureStep | None = self.procedure.by_id.get(root_of(reference))
        return self.tools.get(step.call or "") if step else None

    def _result_types(self, tool: Tool, reference: str) -> list[Schema]:
        """Raises `NoSuchField`."""
        root = self._results[tool.name]
        whole = list(possible_types(root, root, through_lists=False))
        return types_at(whole, reference.partition(".")[2], root, through_lists=False)

    def _result_faults(self, use: Use, tool: Tool) -> Iterator[Fault]:
        try:
            types = self._result_types(tool, use.reference)
        except NoSuchField as error:
            yield Fault(use.at, f"The result of {tool.name} has {error}")
            return
        if use.branch:
            yield from (Fault(use.at, message) for message in _test_faults(use.branch, types))
        elif use.options:
            yield from _option_faults(use.at[:-1], use.options, types, self._results[tool.name])

    def _argument_faults(self, at: KeyPath, tool: Tool, written: Any) -> Iterator[Fault]:
        name = str(at[-1])
        if name not in tool.parameters:
            hint = did_you_mean(name, tool.parameters) or f" It has: {', '.join(tool.parameters) or 'none'}."
            yield Fault(at, f"{tool.name} has no parameter {quoted(name)}.{hint}")
        elif any(references_in_data(written)):
            if isinstance(written, str) and written.startswith("$") and only_reference(written[1:]):
                yield warning(at, f'The "$" is sent too. For the value alone, write "{written[1:]}".')
            yield from (Fault(at, message) for message in self._type_faults(tool, name, written))
        elif self._lacks_braces(written):
            yield warning(
                at, f'This is sent as the text {quoted(written)}. For the value, write "{{{written}}}".'
            )
        elif reason := _refusal(tool, name, written):
            hint = " Put it in quotes." if isinstance(written, int | float) and "string" in reason else ""
            yield Fault(at, f"{tool.name} does not accept this as {quoted(name)}: {reason}.{hint}")
        elif is_secret_key(name) and isinstance(written, str):
            yield warning(
                at, f"If {quoted(name)} is a secret, let the tool read it. Staff and auditors see this file."
            )

    def _lacks_braces(self, written: Any) -> bool:
        if not isinstance(written, str) or not REFERENCE.fullmatch(written):
            return False
        return written in self.procedure.values or ("." in written and bool(self._maker_of(written)))

    def _type_faults(self, tool: Tool, name: str, written: Any) -> Iterator[str]:
        """Only what could never be accepted. The call's own check finds the rest."""
        root = tool.argument_schema()
        wanted = _kinds(list(possible_types(root["properties"].get(name), root, through_lists=False)))
        reference = only_reference(written) or ""
        value = self.procedure.values.get(reference)
        if value and value.options:
            for option in value.options:
                if reason := _refusal(tool, name, option.id):
                    given_as = f"{quoted(option.id)} as {quoted(name)}"
                    yield f"{tool.name} does not accept the option {given_as}: {reason}."
            return
        given = self._kinds_given(written)
        # A Python tool reads a number from a text, such as the one that a Decimal becomes in a result.
        reads_text = isinstance(tool, FunctionTool) and not (value and value.type == "date")
        usable = given | {"number"} if reads_text and "string" in given else given
        if given and wanted and not usable & wanted:
            what = TYPE_LABELS[value.type] if value else _in_words(given)
            yield f"{tool.name} needs {_in_words(wanted)} as {quoted(name)}, and this is {what}."

    def _kinds_given(self, written: Any) -> set[str]:
        reference = only_reference(written)
        if reference is None:
            return {
                "object" if isinstance(written, dict) else "array" if isinstance(written, list) else "string"
            }
        if value := self.procedure.values.get(reference):
            return {JSON_TYPES[value.type]} if value.type in JSON_TYPES else set()
        with suppress(NoSuchField):
            if tool := self._maker_of(reference):
                return _kinds(self._result_types(tool, reference))
        return set()


def _kinds(types: Sequence[Schema]) -> set[str]:
    """The JSON types that a value may have, other than null. It is empty if the value may be anything."""
    names = {"number" if each.get("type") == "integer" else each.get("type", "") for each in types} - {"null"}
    return names if names <= _IN_WORDS.keys() else set()


def _in_words(kinds: set[str]) -> str:
    return " or ".join(words for kind, words in _IN_WORDS.items() if kind in kinds)


def _refusal(tool: Tool, name: str, value: Any) -> str | None:
    """Why the tool's own check refuses this one argument. It says nothing of the others, which are absent."""
    try:
        tool.validate({name: value})
    except ToolContractError as error:
        found = re.search(rf"[:;] {re.escape(name)}(?:\.[^:]*)?: ([^;]+)", str(error))
        return found[1] if found else None
    except Exception:  # The bank's validator may need an argument that is absent.
        return None
    return None


def _test_faults(branch: Branch, types: Sequence[Schema]) -> Iterator[str]:
    name, kinds = quoted(branch.subject or ""), _kinds(types)
    if branch.is_empty is not None or not kinds:
        return
    tests = [Branch(go_to=branch.go_to).model_copy(update={"equals": each}) for each in compared_with(branch)]
    for test in tests or [branch]:
        if all(outcome(test, _EXAMPLES[kind]) is None for kind in kinds):
            yield f"{name} is {_in_words(kinds)}, so this test cannot be made on it."
    listed = [
        each.get("enum", [each["const"]] if "const" in each else None)
        for each in types
        if each["type"] != "null"
    ]
    if all(listed):
        allowed = [value for values in listed for value in values or ()]
        for test in tests:
            if not any(outcome(test, value) for value in allowed):
                texts = list(map(str, allowed))
                hint = did_you_mean(str(test.equals), texts) or f" It is one of: {', '.join(texts[:20])}."
                yield f"{name} is never {quoted(str(test.equals))}.{hint}"


def _option_faults(
    at: KeyPath, source: OptionSource, types: Sequence[Schema], root: Schema
) -> Iterator[Fault]:
    kinds = _kinds(types)
    if kinds and "array" not in kinds:
        yield Fault(
            (*at, "from"), f'{quoted(source.source)} is {_in_words(kinds)}, and "from" must name a list.'
        )
        return
    in_label = [("label", field) for text in versions(source.label) for field in references_in(text)]
    items = types_at(types, "0", root, through_lists=False) if "array" in kinds else [{}]
    for key, field in [("id", source.id), *in_label]:
        try:
            types_at(items, field, root, through_lists=False)
        except NoSuchField as error:
            yield Fault((*at, key), f"An item of {quoted(source.source)} has {error}")
