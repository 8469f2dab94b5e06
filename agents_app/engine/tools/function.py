"""A tool made from a typed Python function. Its schemas come from the annotations, through pydantic."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic_core import to_json

from agents_app.engine.tools.errors import (
    ToolContractError,
    ToolDefinitionError,
    ToolFailure,
    WrongResultShape,
)
from agents_app.engine.tools.protocol import (
    MAX_FAULTS_SHOWN,
    Tool,
    ToolContext,
    check_name,
    check_no_secrets,
    check_summary,
)


class FunctionTool(Tool):
    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None,
        timeout: float | None,
        *,
        summary: str | dict[str, str] | None = None,
        identifies: bool = False,
        read_only: bool = False,
    ) -> None:
        self.function = function
        self.name = name or function.__name__
        self.timeout = timeout
        self.summary = summary
        self.identifies = identifies
        self.read_only = read_only
        self.description = inspect.getdoc(function) or self.name
        self.source = f"{function.__module__}.py"
        check_name(self.name)
        try:
            self._read_signature(get_type_hints(function, include_extras=True))
        except (NameError, PydanticUserError) as error:
            cause = str(error).splitlines()[0]
            raise ToolDefinitionError(f"Tool {self.name}: an annotation cannot be used: {cause}") from error
        check_no_secrets(self.name, self._argument_schema)
        if summary is not None:
            check_summary(self.name, summary, self.parameters)

    def _read_signature(self, hints: dict[str, Any]) -> None:
        fields: dict[str, Any] = {}
        self._context_parameters: list[str] = []
        # Fields are named p0, p1 and so on, with the parameter's name as an alias. Otherwise a parameter
        # called `schema` or `json` would clash with an attribute of pydantic's BaseModel.
        self._parameter_of_field: dict[str, str] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ToolDefinitionError(f"Tool {self.name}: parameter {name!r} must be a named one.")
            if name not in hints:
                raise ToolDefinitionError(f"Tool {self.name}: parameter {name!r} needs a type annotation.")
            if hints[name] in (ToolContext, ToolContext | None):
                self._context_parameters.append(name)
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            annotation = hints[name] | None if default is None else hints[name]  # as in `note: str = None`
            field = f"p{len(fields)}"
            fields[field] = (Annotated[annotation, Field(alias=name)], default)
            self._parameter_of_field[field] = name
        if "return" not in hints:
            raise ToolDefinitionError(f"Tool {self.name}: the return value needs a type annotation.")
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        self._arguments: type[BaseModel] = create_model(self.name, __config__=config, **fields)
        self._result: TypeAdapter[Any] = TypeAdapter(hints["return"])
        self._argument_schema: dict[str, Any] = self._arguments.model_json_schema()

    @property
    def parameters(self) -> list[str]:
        # Not read from the schema, which omits a `SkipJsonSchema` parameter. `bind` must still apply to one.
        return list(self._parameter_of_field.values())

    def argument_schema(self) -> Mapping[str, Any]:
        return self._argument_schema

    def result_schema(self) -> Mapping[str, Any]:
        try:
            return self._result.json_schema(mode="serialization", by_alias=False)
        except PydanticUserError:
            return {}

    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        parsed = self._parse(args)
        validated = _as_json_data(parsed)
        # `validated` is parsed again when the tool runs. A validator that multiplies an amount would then
        # pay more than staff approved.
        parsed_again = self._parse(validated)
        if parsed_again != parsed and _as_json_data(parsed_again) != validated:
            raise ToolFailure(f"{self.name} was not run: its validators change an argument at every check")
        return validated

    def prepare_call(self, args: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        return partial(self.function, **self._keyword_arguments(args, context))

    def fixture_arguments(self, args: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        return self._keyword_arguments(args, context)

    def encode_result(self, value: Any) -> bytes:
        try:
            return self._result.dump_json(self._result.validate_python(value), warnings="error")
        except ValidationError as error:
            raise WrongResultShape(_describe_faults(error)) from None

    def _keyword_arguments(self, args: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        """The arguments as the Python types that the function's annotations name."""
        parsed = self._parse(args)
        keywords = {name: getattr(parsed, field) for field, name in self._parameter_of_field.items()}
        return keywords | dict.fromkeys(self._context_parameters, context)

    def _parse(self, args: Mapping[str, Any]) -> BaseModel:
        try:
            # In JSON mode, even a strict model accepts a date that is given as text.
            return self._arguments.model_validate_json(to_json(dict(args)), extra="forbid")
        except ValidationError as error:
            raise ToolContractError(f"Invalid arguments for {self.name}: {_describe_faults(error)}") from None


def _as_json_data(arguments: BaseModel) -> dict[str, Any]:
    return arguments.model_dump(mode="json", by_alias=True, warnings=False, round_trip=True)


def _describe_faults(error: ValidationError) -> str:
    faults = error.errors(include_input=False, include_url=False)[:MAX_FAULTS_SHOWN]
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}" for fault in faults)
