"""The interface that every kind of tool implements. All other code uses tools only through it."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from agents_app.engine.bridge.types import ToolSpec
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.languages.tags import check_tag
from agents_app.engine.templates import references_in
from agents_app.engine.tools.errors import ToolDefinitionError, ToolFailure

#: The name of the built-in tool with which an agent passes a conversation on.
HANDOFF = "handoff"
#: An error about arguments or a result lists at most this many faults.
MAX_FAULTS_SHOWN = 10

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MAY_NOT_IDENTIFY = "A tool called {}, which only a tool with identifies=True may do"


@dataclass(frozen=True, slots=True)
class ToolContext:
    """Facts about the current call. A tool receives it through a parameter annotated with this class."""

    #: The conversation's id.
    session_id: str
    #: The conversation's customer, or None.
    customer_ref: str | None
    #: Unique to this call. Pass it to your own system as the idempotency key.
    call_id: str

    def identify(self, customer_ref: str, level: Assurance = "basic", *, subject: str | None = None) -> None:
        """Say who the customer is, and how surely. It takes effect once the tool has returned in time.

        The tool must have `identifies=True`. `subject` is what `identity_failed` would have been given.
        """
        raise ToolFailure(_MAY_NOT_IDENTIFY.format("identify"))

    def identity_failed(self, subject: str | None = None) -> None:
        """Count a failed attempt. A `subject`, such as a phone number, counts across conversations."""
        raise ToolFailure(_MAY_NOT_IDENTIFY.format("identity_failed"))


class Tool(Protocol):
    """A named operation whose arguments and result are described by JSON Schemas.

    Subclass it to inherit `parameters` and `spec`. An implementation needs no code for binding, policy,
    approval, time-outs or size limits: the orchestrator and `run_tool` apply those to every tool.
    """

    name: str
    #: For the model, and for staff in the console.
    description: str
    #: In seconds. With None, the `tool_seconds` limit applies.
    timeout: float | None
    #: The file that defines the tool, for error messages.
    source: str
    #: The words that a customer or a member of staff confirms, with parameters in braces. Or one by language.
    summary: str | dict[str, str] | None = None
    #: Whether the tool may say who the customer is.
    identifies: bool = False
    #: Whether the tool changes nothing.
    read_only: bool = False
    #: Whether the tool is Zolva's own. It reaches none of the bank's systems, so rehearsals need no fixture.
    is_built_in: bool = False

    @abstractmethod
    def argument_schema(self) -> Mapping[str, Any]:
        """A JSON Schema of type object, with one entry in `properties` for each parameter."""

    @abstractmethod
    def result_schema(self) -> Mapping[str, Any]:
        """The JSON Schema of the result. It is empty if nothing is known about the result."""

    @abstractmethod
    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments as JSON data with defaults filled in, or raise `ToolContractError`.

        Rules and staff see what this returns, and the tool later runs with it. So validating it again
        must not change it. An argument that is not in `parameters` must be refused.
        """

    @abstractmethod
    def prepare_call(self, args: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        """Return a callable that makes the call with validated `args`. Nothing may run yet.

        An `async` callable is run on the event loop, and any other on one of the tool's threads.
        """

    @abstractmethod
    def fixture_arguments(self, args: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        """The keyword arguments to offer a fixture that is called in place of this tool."""

    @abstractmethod
    def encode_result(self, value: Any) -> bytes:
        """Check what the call returned, and encode it as JSON.

        Raises `WrongResultShape`, or `ValueError` if JSON cannot hold the value.
        """

    @property
    def parameters(self) -> list[str]:
        """The name of every argument that `validate` accepts. An agent's `bind` applies to these."""
        return list(self.argument_schema()["properties"])

    def spec(self, hidden: Collection[str] = ()) -> ToolSpec:
        """The tool as the model sees it, without the `hidden` parameters."""
        schema = {key: value for key, value in self.argument_schema().items() if key != "title"}
        schema["properties"] = {
            name: kind for name, kind in schema["properties"].items() if name not in hidden
        }
        schema["required"] = [name for name in schema.get("required", []) if name not in hidden]
        return ToolSpec(name=self.name, description=self.description, parameters=schema)


def check_name(name: str) -> None:
    """Raise `ToolDefinitionError` unless every model provider accepts `name` and it is not reserved."""
    if name == HANDOFF:
        raise ToolDefinitionError("The tool name 'handoff' is reserved. Choose another.")
    if not _VALID_NAME.fullmatch(name):
        raise ToolDefinitionError(f"Tool {name!r}: use 1 to 64 letters, digits, '_' or '-'.")


def check_summary(name: str, summary: object, parameters: Collection[str]) -> None:
    """Raise `ToolDefinitionError` unless the summary, in each language, names only parameters."""
    by_language = summary if isinstance(summary, dict) and summary else {"en": summary}
    try:
        for tag, template in by_language.items():
            check_tag(tag)
            if not isinstance(template, str) or not template.strip():
                raise ValueError("must be a text, or a text for each language.")
            for reference in references_in(template):
                if reference.partition(".")[0] not in parameters:
                    raise ValueError(f"has {{{reference}}}, which is none of its parameters.")
    except ValueError as error:
        raise ToolDefinitionError(f"Tool {name}: its summary {error}") from None


def check_no_secrets(name: str, argument_schema: Mapping[str, Any]) -> None:
    """Raise `ToolDefinitionError` if an argument is `writeOnly`, as pydantic marks its secret types."""
    if '"writeOnly": true' in json.dumps(argument_schema):
        raise ToolDefinitionError(
            f"Tool {name}: arguments are stored for rules and staff, so none can be a secret type."
        )
