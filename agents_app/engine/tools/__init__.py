"""Tools: what an agent calls to read or change something in the bank's systems.

`protocol.Tool` is the interface. `function`, `json_schema` and `fixture` each implement it.
`running.run_tool` runs any of them, and `registry` holds them by name.
"""

from agents_app.engine.tools.errors import ToolContractError, ToolDefinitionError, ToolFailure, ToolNotStarted
from agents_app.engine.tools.protocol import HANDOFF, Tool, ToolContext
from agents_app.engine.tools.registry import ToolRegistry, default_registry, tool
from agents_app.engine.tools.running import run_tool

__all__ = [
    "HANDOFF",
    "Tool",
    "ToolContext",
    "ToolContractError",
    "ToolDefinitionError",
    "ToolFailure",
    "ToolNotStarted",
    "ToolRegistry",
    "default_registry",
    "run_tool",
    "tool",
]
