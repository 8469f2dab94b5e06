"""Checks the fields that a rule names against the deployed tools. Each check raises `ValueError`."""

from pydantic import ValidationInfo

from agents_app.engine.config import did_you_mean
from agents_app.engine.tools import Tool
from guardrails_app.engine.field_paths import Holds, path_error
from guardrails_app.engine.rule import known_tools


def deployed_tool(name: str, info: ValidationInfo) -> Tool | None:
    """None if there is no such tool, or if the policy is not being checked against the tools."""
    tool: Tool | None = ((info.context or {}).get("registry") or {}).get(name)
    return tool


def check_parameter(tool: str, path: str, info: ValidationInfo, *, holds: Holds = "value") -> None:
    if holds != "amount" and "" in path.split("."):  # For an amount, it has always counted as missing.
        raise ValueError(f'"{path}" needs a name on both sides of each dot.')
    name, parameters = path.split(".")[0], (known_tools(info) or {}).get(tool)
    if parameters is not None and name not in parameters:
        raise ValueError(f'The tool "{tool}" has no parameter "{name}".{did_you_mean(name, parameters)}')
    deployed = deployed_tool(tool, info)
    if deployed and (error := path_error(deployed.argument_schema(), path, holds=holds)):
        raise ValueError(f'The parameters of "{tool}" have {error}')


def check_result_field(tool: str, path: str, info: ValidationInfo) -> None:
    """An empty path stands for the whole result."""
    deployed = deployed_tool(tool, info)
    if deployed and (error := path_error(deployed.result_schema(), path)):
        raise ValueError(f'The result of "{tool}" has {error}')
