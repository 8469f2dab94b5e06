"""What a model is told about its agent's procedures: three tools, and a note on the current step.

The note is part of the system prompt, so it holds only the release's words, and never a value or a result.
"""

from collections.abc import Mapping
from typing import Any

from agents_app.engine.bridge.types import ToolSpec
from agents_app.engine.config.built_in_tools import LEAVE, PROCEDURE_TOOLS, PROVIDE, START
from agents_app.engine.languages import in_language
from agents_app.engine.procedures.run import ProcedureRun, Wait
from agents_app.engine.procedures.schema import JSON_TYPES, Procedure, Value
from agents_app.engine.procedures.values import EXPECTED

__all__ = ["LEAVE", "PROCEDURE_TOOLS", "PROVIDE", "START", "step_note", "tool_specs", "values_reached"]

_ALWAYS = (
    "The bank makes this procedure's calls and asks for any confirmation itself, so do not do either. "
    f"If the customer corrects an earlier value, call {PROVIDE} with the new one. "
    "If they ask about something else, answer it and then come back to this step. "
    "A handoff stops the procedure, so finish it first unless they ask for a person or cannot wait. "
    f"If they no longer want it done, call {LEAVE}."
)
_WHILE_WAITING: dict[Wait | None, str] = {
    "approval": "Its call waits for a colleague's approval. Nothing more can be done until they decide.",
    "identity": "Its call needs the customer to be verified first. It is made as soon as they are.",
    "go_ahead": f"Its call has not run. When the customer wants to go on, call {PROVIDE}, with no values "
    "if none has changed.",
}


def tool_specs(procedures: Mapping[str, Procedure], run: ProcedureRun | None) -> list[ToolSpec]:
    listed = "\n".join(f"- {name}: {procedure.when}" for name, procedure in procedures.items())
    reached = values_reached(procedures[run.name], run) if run else {}
    name = {"type": "string", "enum": list(procedures)}
    reason = {"type": "string", "description": "Why, in a sentence."}
    return [
        _spec(START, f"Start one of the bank's procedures as soon as it applies:\n{listed}", name=name),
        _provide_spec(reached),
        _spec(LEAVE, "Stop the running procedure, since the customer does not want it.", reason=reason),
    ]


def _provide_spec(reached: Mapping[str, Value]) -> ToolSpec:
    description = "Give the running procedure values that the customer has told you."
    if not reached:  # Gemini refuses a parameter that is an object with no properties.
        return _spec(PROVIDE, description)
    properties = {name: _json_schema(value) for name, value in reached.items()}
    values = {"type": "object", "description": "Each value, by its name.", "properties": properties}
    return _spec(PROVIDE, description, values=values)


def _spec(tool: str, description: str, /, **properties: Any) -> ToolSpec:
    parameters = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    return ToolSpec(name=tool, description=description, parameters=parameters)


def values_reached(procedure: Procedure, run: ProcedureRun) -> dict[str, Value]:
    """The values of the current step and of those before it. No other can be provided."""
    return {name: value for each in run.path for name, value in (procedure.by_id[each].collect or {}).items()}


def _json_schema(value: Value) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": JSON_TYPES.get(value.type, "string"), "description": _about(value)}
    if value.options:
        schema["enum"] = [option.id for option in value.options]
    return schema


def _about(value: Value) -> str:
    expected = EXPECTED[value.type]
    if source := value.options_from:
        expected = f"the {source.id} of an item of {source.source}"
    elif value.options:
        labelled = (
            f"{each.id} ({in_language(each.label, ())})" if each.label else each.id for each in value.options
        )
        expected = f"one of: {', '.join(labelled)}"
    return f"{value.about.rstrip('.')}. It is {expected}." if value.about else f"It is {expected}."


def step_note(procedure: Procedure, run: ProcedureRun) -> str:
    step = procedure.by_id[run.step]
    lines = [f"You are in the procedure {procedure.name}, at its step {step.id}."]
    if step.collect:
        lines += [step.instructions or "", f"Get these values from the customer, and call {PROVIDE}:"]
        lines += [
            f"- {name}: {_about(each)}" for name, each in step.collect.items() if name not in run.values
        ]
        lines.append("Never guess one. If they have already told you one, provide it without asking again.")
    lines += [_WHILE_WAITING.get(run.waits_for, ""), _ALWAYS]
    return "\n".join(filter(None, lines))
