"""Sets of tools by name, and the `@tool` decorator that adds a function to one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar, overload

from agents_app.engine.tools.errors import ToolDefinitionError
from agents_app.engine.tools.fixture import FixtureTool
from agents_app.engine.tools.function import FunctionTool
from agents_app.engine.tools.protocol import Tool

F = TypeVar("F", bound=Callable[..., Any])


class ToolRegistry(Mapping[str, Tool]):
    """A set of tools, by name.

    Pass one to `AgentApp.from_config(registry=...)` in place of the workspace's tools.
    """

    def __init__(self, tools: Mapping[str, Tool] | None = None) -> None:
        self._tools = dict(tools or {})

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def register(
        self,
        function: F,
        *,
        name: str | None = None,
        timeout: float | None = None,
        summary: str | dict[str, str] | None = None,
        identifies: bool = False,
        read_only: bool = False,
    ) -> F:
        """Add a function as a tool, and return it unchanged. Also a decorator: `@registry.register`."""
        self.add(
            FunctionTool(function, name, timeout, summary=summary, identifies=identifies, read_only=read_only)
        )
        return function

    def add(self, new: Tool) -> None:
        """Add a tool, such as one from another registry. Raises `ValueError` if its name is taken."""
        if new.name in self._tools:
            source = self._tools[new.name].source
            raise ToolDefinitionError(f"A tool named {new.name!r} is already registered, by {source}.")
        self._tools[new.name] = new

    def with_fixtures(self, fixtures: Mapping[str, Callable[..., Any]]) -> "ToolRegistry":
        """A copy in which each tool calls the fixture of its name. Calling a tool that has none fails."""
        return ToolRegistry(
            {
                name: real if real.is_built_in else FixtureTool(real, fixtures.get(name))
                for name, real in self.items()
            }
        )

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Inside this block, `@tool` registers here and not in the default registry."""
        token = _collecting.set(self)
        try:
            yield
        finally:
            _collecting.reset(token)


default_registry = ToolRegistry()
_collecting: ContextVar[ToolRegistry] = ContextVar("tool_registry")


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    timeout: float | None = None,
    registry: ToolRegistry | None = None,
    summary: str | dict[str, str] | None = None,
    identifies: bool = False,
    read_only: bool = False,
) -> Callable[[F], F]: ...
def tool(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    timeout: float | None = None,
    registry: ToolRegistry | None = None,
    summary: str | dict[str, str] | None = None,
    identifies: bool = False,
    read_only: bool = False,
) -> F | Callable[[F], F]:
    """Register a fully annotated function, sync or async, as a tool. Its docstring is its description.

    `summary` is what a customer or a member of staff confirms, such as "Send {amount} to {recipient}".
    `identifies` lets the tool say who the customer is. `read_only` says that it changes nothing.
    """
    target = _collecting.get(default_registry) if registry is None else registry
    register = partial(
        target.register,
        name=name,
        timeout=timeout,
        summary=summary,
        identifies=identifies,
        read_only=read_only,
    )
    return register if function is None else register(function)
