"""A tool made from plain JSON Schemas and a handler, for tools that have no Python signature."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agents_app.engine.tools.errors import ToolContractError, ToolDefinitionError, WrongResultShape
from agents_app.engine.tools.protocol import MAX_FAULTS_SHOWN, Tool, ToolContext, check_name, check_no_secrets

#: Called with the validated arguments. It may be `async`, and returns JSON data.
Handler = Callable[[dict[str, Any], ToolContext], Any]

#: At the top of an argument schema, these could declare a parameter that `bind` and rules would not see.
_HIDES_PARAMETERS = ("$ref", "allOf", "anyOf", "oneOf", "patternProperties")
_MAX_RULE_CHARS = 200


class JsonSchemaTool(Tool):
    """Unlike a `FunctionTool`, it converts nothing: "5" is not a number, and `format` is not checked.

    Unknown arguments are refused, whatever the schema says. Defaults are filled in at the top level only.
    """

    def __init__(
        self,
        *,
        name: str,
        description: str,
        argument_schema: Mapping[str, Any],
        handler: Handler,
        source: str,
        result_schema: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> None:
        check_name(name)
        check_no_secrets(name, argument_schema)
        if argument_schema.get("type") != "object":
            raise ToolDefinitionError(f"Tool {name}: the schema of its arguments must have the type object.")
        for keyword in _HIDES_PARAMETERS:
            if keyword in argument_schema:
                raise ToolDefinitionError(
                    f"Tool {name}: list its parameters in properties, not in {keyword}."
                )
        self.name = name
        self.description = description
        self.source = source
        self.timeout = timeout
        self._handler = handler
        self._argument_schema = deepcopy({"properties": {}, **argument_schema, "additionalProperties": False})
        self._result_schema = deepcopy(dict(result_schema or {}))
        self._argument_validator = _build_validator(name, self._argument_schema)
        self._result_validator = _build_validator(name, self._result_schema)
        self._defaults = _valid_defaults(self._argument_validator, self._argument_schema["properties"])

    def argument_schema(self) -> Mapping[str, Any]:
        return self._argument_schema

    def result_schema(self) -> Mapping[str, Any]:
        return self._result_schema

    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        try:
            validated: dict[str, Any] = json.loads(_encode({**self._defaults, **args}))
        except ValueError:
            faults = "they must be JSON data, and numbers must be finite"
        else:
            faults = _describe_faults(self._argument_validator, validated)
        if faults:
            raise ToolContractError(f"Invalid arguments for {self.name}: {faults}")
        return validated

    def prepare_call(self, args: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        # `validate` returns a copy, so the handler cannot change the arguments that were recorded.
        return partial(self._handler, self.validate(args), context)

    def fixture_arguments(self, args: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        return self.validate(args)

    def encode_result(self, value: Any) -> bytes:
        encoded = _encode(value)
        if faults := _describe_faults(self._result_validator, json.loads(encoded)):
            raise WrongResultShape(faults)
        return encoded


def _build_validator(tool_name: str, schema: dict[str, Any]) -> Validator:
    validator_class = validator_for(schema, default=Draft202012Validator)
    # With its default registry, jsonschema would download a `$ref` that names a URL.
    no_other_schemas: Registry[Any] = Registry()
    try:
        validator_class.check_schema(schema)
        resolver = no_other_schemas.resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError as error:
        raise ToolDefinitionError(f"Tool {tool_name}: a schema is not valid: {error.message}") from None
    except Unresolvable as error:
        raise ToolDefinitionError(f"Tool {tool_name}: $ref {error.ref} is not in its schema.") from None
    return validator_class(schema, registry=no_other_schemas)


def _references(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _references(child)


def _valid_defaults(validator: Validator, properties: Mapping[str, Any]) -> dict[str, Any]:
    """Skips a default that its own schema forbids. Generated schemas often give a string the default null."""
    return {
        name: schema["default"]
        for name, schema in properties.items()
        if isinstance(schema, dict)
        and "default" in schema
        and validator.evolve(schema=schema).is_valid(schema["default"])
    }


def _encode(value: Any) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except TypeError:
        raise ValueError("The value is not JSON data") from None


def _describe_faults(validator: Validator, value: Any) -> str:
    """Empty if `value` is valid."""
    faults = islice(validator.iter_errors(value), MAX_FAULTS_SHOWN)
    return "; ".join(f"{'.'.join(map(str, fault.path)) or 'value'}: {_reason(fault)}" for fault in faults)


def _reason(fault: ValidationError) -> str:
    """Most of jsonschema's own messages quote the value, which may be personal. These two name only keys."""
    if fault.validator in ("required", "additionalProperties"):
        return fault.message
    return f"must satisfy {json.dumps({fault.validator: fault.validator_value})[:_MAX_RULE_CHARS]}"
