"""A bank's typed Python functions, as tools with a contract."""

import asyncio
import contextvars
import inspect
import json
import math
import re
import traceback
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints, overload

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

from agents_app.engine import threads
from agents_app.engine.bridge.types import ToolSpec
from agents_app.engine.cancellation import raise_if_cancelled
from agents_app.engine.inputs import storable_data
from agents_app.engine.limits import Limits, setting_name
from agents_app.engine.offload import offload, size_of

HANDOFF = "handoff"
F = TypeVar("F", bound=Callable[..., Any])

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True, slots=True)
class ToolContext:
    """Annotate a parameter with this to receive it. Use `call_id` as the idempotency key."""

    session_id: str
    customer_ref: str | None
    call_id: str


class ToolDefinitionError(TypeError, ValueError):
    """A function cannot be registered as a tool."""


class ToolContractError(Exception):
    """The call was wrong and nothing was done. The message goes to the model, which may try again."""


class ToolFailure(Exception):
    """The tool broke, so a person takes over. The message holds none of the tool's own text."""

    def __init__(self, message: str, *, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


class ToolNotStarted(ToolFailure):
    """No thread became free in time, so the function was never called."""


class Tool:
    #: The kind of its thread pool. Fixtures have their own, so rehearsals take no thread from customers.
    _pool_kind = "tool"

    def __init__(self, function: Callable[..., Any], name: str | None, timeout: float | None) -> None:
        self.function = function
        self.name = name or function.__name__
        self.timeout = timeout
        self.description = inspect.getdoc(function) or self.name
        if self.name == HANDOFF:
            raise ToolDefinitionError("The tool name 'handoff' is reserved. Choose another.")
        if not _NAME.fullmatch(self.name):
            raise ToolDefinitionError(f"Tool {self.name!r}: use 1 to 64 letters, digits, '_' or '-'.")
        try:
            self._read_signature(get_type_hints(function, include_extras=True))
        except (NameError, PydanticUserError) as error:
            cause = str(error).splitlines()[0]
            raise ToolDefinitionError(f"Tool {self.name}: an annotation cannot be used: {cause}") from error

    def _read_signature(self, hints: dict[str, Any]) -> None:
        fields: dict[str, Any] = {}
        self._context_names: list[str] = []
        #: Field name to parameter name. Aliases let a parameter be called `schema` or `json`.
        self._names: dict[str, str] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ToolDefinitionError(f"Tool {self.name}: parameter {name!r} must be a named one.")
            if name not in hints:
                raise ToolDefinitionError(f"Tool {self.name}: parameter {name!r} needs a type annotation.")
            if hints[name] in (ToolContext, ToolContext | None):
                self._context_names.append(name)
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            self._names[key := f"p{len(fields)}"] = name
            kind = hints[name] | None if default is None else hints[name]  # as in `note: str = None`
            fields[key] = (Annotated[kind, Field(alias=name)], default)
        if "return" not in hints:
            raise ToolDefinitionError(f"Tool {self.name}: the return value needs a type annotation.")
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        self._arguments: type[BaseModel] = create_model(self.name, __config__=config, **fields)
        self._returns: TypeAdapter[Any] = TypeAdapter(hints["return"])
        self._schema = self._arguments.model_json_schema()
        if '"writeOnly": true' in json.dumps(self._schema):
            raise ToolDefinitionError(
                f"Tool {self.name}: arguments are stored for rules and staff, so none can be a secret type."
            )

    @property
    def parameters(self) -> list[str]:
        return list(self._names.values())

    def result_schema(self) -> dict[str, Any]:
        """The JSON Schema of what it returns; empty if its type has none."""
        try:
            return self._returns.json_schema(mode="serialization", by_alias=False)
        except PydanticUserError:
            return {}

    def spec(self, hidden: Collection[str] = ()) -> ToolSpec:
        schema = {key: value for key, value in self._schema.items() if key != "title"}
        schema["properties"] = {
            name: kind for name, kind in schema["properties"].items() if name not in hidden
        }
        schema["required"] = [name for name in schema.get("required", []) if name not in hidden]
        return ToolSpec(name=self.name, description=self.description, parameters=schema)

    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as the tool will get them, defaults included, as JSON data for rules and staff."""
        parsed = self._parse(args)
        shown = _as_data(parsed)
        # The tool gets `shown`, parsed again. A validator that multiplies would pay more than was approved.
        again = self._parse(shown)
        if again != parsed and _as_data(again) != shown:
            raise ToolFailure(f"{self.name} was not run: its validators change an argument at every check")
        return shown

    def _parse(self, args: Mapping[str, Any]) -> BaseModel:
        try:
            # As JSON, in which even a strict type takes a date as text.
            return self._arguments.model_validate_json(to_json(dict(args)), extra="forbid")
        except ValidationError as error:
            raise ToolContractError(f"Invalid arguments for {self.name}: {_faults(error)}") from None

    async def run(
        self,
        args: Mapping[str, Any],
        context: ToolContext,
        limits: Limits,
        *,
        deadline: float = math.inf,
        before: Callable[[], Awaitable[None]] | None = None,
    ) -> Any:
        """Call the function once, and return its checked result as JSON data.

        `deadline` is the turn's, on the event loop's clock. `before` is awaited after any wait for a thread,
        just before the function starts. If it raises, the function does not start.
        """
        parsed = self._parse(args)
        keywords = {name: getattr(parsed, key) for key, name in self._names.items()}
        keywords |= dict.fromkeys(self._context_names, context)
        with await self._reserve(partial(self.function, **keywords), limits, deadline) as reservation:
            if before is not None:
                await before()
            value = await self._call(reservation, limits, deadline)
        return await offload(partial(self._result, value, limits), size=size_of(value))

    async def _reserve(self, call: Callable[[], Any], limits: Limits, deadline: float) -> threads.Reservation:
        give_up = asyncio.get_running_loop().time() + (self.timeout or limits.tool_seconds)
        try:
            async with asyncio.timeout_at(min(give_up, deadline)):
                return await threads.pool(self._pool_kind, self.name, limits.tool_threads).reserve(call)
        except TimeoutError:
            limit = f"{limits.tool_threads:,} ({setting_name('tool_threads')})"
            busy = f"{self.name} was not started: earlier calls held all its threads, whose limit is {limit}"
            raise ToolNotStarted(busy) from None

    async def _call(self, reservation: threads.Reservation, limits: Limits, deadline: float) -> Any:
        seconds = self.timeout or limits.tool_seconds
        give_up = asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(min(give_up, deadline)) as timer:
                return await reservation.call()
        except (ToolContractError, ToolFailure):
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raise_if_cancelled(error)
            if timer.expired():
                late = f"{self.name} gave no answer within {seconds:g} s"
                if deadline < give_up:
                    late = f"The turn ran out of time inside {self.name}"
                raise ToolFailure(f"{late}, so its outcome is unknown", outcome_unknown=True) from None
            # Only the type and place: the message may hold a password, and tickets are kept for years.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise ToolFailure(f"{self.name} raised {type(error).__name__} ({place})") from error

    def _result(self, value: Any, limits: Limits) -> Any:
        try:
            checked = self._returns.validate_python(storable_data(value))
            encoded = self._returns.dump_json(checked, warnings="error")
        except ValidationError as error:
            raise ToolFailure(f"{self.name} ran but returned the wrong shape: {_faults(error)}") from None
        except (ValueError, RecursionError):
            raise ToolFailure(f"{self.name} ran but its result cannot be written as JSON") from None
        if len(encoded) > limits.tool_result_bytes:
            limit = f"{limits.tool_result_bytes:,} bytes ({setting_name('tool_result_bytes')})"
            raise ToolFailure(f"{self.name} ran but its result is over the limit of {limit}")
        return json.loads(encoded)

    def replaced_by(self, fixture: Callable[..., Any] | None) -> "Tool":
        """The same contract over `fixture`, which may leave out parameters that it does not need."""
        wanted = inspect.signature(fixture).parameters if fixture else {}
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())

        def stand_in(**keywords: Any) -> Any:
            if fixture is None:
                raise ToolFailure(f"{self.name} has no fixture: add a function of that name to fixtures.py")
            return fixture(**{k: v for k, v in keywords.items() if takes_all or k in wanted})

        twin = copy(self)
        twin.function, twin._pool_kind = stand_in, "fixture"
        return twin


def _as_data(arguments: BaseModel) -> dict[str, Any]:
    return arguments.model_dump(mode="json", by_alias=True, warnings=False, round_trip=True)


def _faults(error: ValidationError) -> str:
    faults = error.errors(include_input=False, include_url=False)[:10]
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}" for fault in faults)


class ToolRegistry(Mapping[str, Tool]):
    def __init__(self, tools: Mapping[str, Tool] | None = None) -> None:
        self._tools = dict(tools or {})

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def register(self, function: F, *, name: str | None = None, timeout: float | None = None) -> F:
        """Add a function, and return it unchanged. Also a decorator: `@registry.register`."""
        self.add(Tool(function, name, timeout))
        return function

    def add(self, new: Tool) -> None:
        if new.name in self._tools:
            first = self._tools[new.name].function.__module__
            raise ToolDefinitionError(f"A tool named {new.name!r} is already registered, by {first}.")
        self._tools[new.name] = new

    def with_fixtures(self, fixtures: Mapping[str, Callable[..., Any]]) -> "ToolRegistry":
        """A registry that can reach no real tool: calling one that has no fixture is a failure."""
        return ToolRegistry({name: real.replaced_by(fixtures.get(name)) for name, real in self.items()})

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Inside this block, `@tool` registers here and not in the default registry."""
        token = _target.set(self)
        try:
            yield
        finally:
            _target.reset(token)


default_registry = ToolRegistry()
_target: contextvars.ContextVar[ToolRegistry] = contextvars.ContextVar("tool_registry")


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, name: str | None = None, timeout: float | None = None, registry: ToolRegistry | None = None
) -> Callable[[F], F]: ...
def tool(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    timeout: float | None = None,
    registry: ToolRegistry | None = None,
) -> F | Callable[[F], F]:
    """Register a fully annotated function, sync or async, as a tool. Its docstring is its description."""
    target = _target.get(default_registry) if registry is None else registry
    register = partial(target.register, name=name, timeout=timeout)
    return register if function is None else register(function)
