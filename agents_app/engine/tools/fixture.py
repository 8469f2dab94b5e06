"""A tool for evals and the playground. It has a real tool's contract, but calls a fixture in its place."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from agents_app.engine.tools.errors import ToolFailure
from agents_app.engine.tools.protocol import Tool, ToolContext


class FixtureTool(Tool):
    """The fixture may leave out parameters that it does not need. Without a fixture, every call fails."""

    def __init__(self, real: Tool, fixture: Callable[..., Any] | None) -> None:
        self.name = real.name
        self.description = real.description
        self.timeout = real.timeout
        self.source = real.source
        self.summary = real.summary
        self.identifies = real.identifies
        self.read_only = real.read_only
        self._real = real
        self._fixture = fixture

    @property
    def parameters(self) -> list[str]:
        return self._real.parameters

    def argument_schema(self) -> Mapping[str, Any]:
        return self._real.argument_schema()

    def result_schema(self) -> Mapping[str, Any]:
        return self._real.result_schema()

    def validate(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return self._real.validate(args)

    def prepare_call(self, args: Mapping[str, Any], context: ToolContext) -> Callable[[], Any]:
        return partial(self._call_fixture, self.fixture_arguments(args, context))

    def fixture_arguments(self, args: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        return self._real.fixture_arguments(args, context)

    def encode_result(self, value: Any) -> bytes:
        return self._real.encode_result(value)

    def _call_fixture(self, offered: dict[str, Any]) -> Any:
        if self._fixture is None:
            raise ToolFailure(f"{self.name} has no sample data: add a function of that name to fixtures.py")
        accepted = inspect.signature(self._fixture).parameters
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            return self._fixture(**offered)
        return self._fixture(**{name: value for name, value in offered.items() if name in accepted})
