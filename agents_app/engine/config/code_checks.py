"""Checks the tools and providers that agents name against the code that is deployed."""

from collections.abc import Collection, Iterator, Mapping

from agents_app.engine.config.built_in_tools import PROCEDURE_TOOLS
from agents_app.engine.config.document import Document
from agents_app.engine.config.fields import has_reference
from agents_app.engine.config.loader import WorkspaceConfig, names_listed
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import Problems, did_you_mean, quoted
from agents_app.engine.config.schema import HANDOFF_TOOL


def check_agents(
    config: WorkspaceConfig,
    problems: Problems,
    tools: Mapping[str, Collection[str]] | None = None,
    providers: Collection[str] | None = None,
) -> None:
    """`tools` maps each name to its parameters. None leaves that kind of name unchecked."""
    for name, document in config.documents.items():
        found = [] if tools is None else list(_tool_faults(document, tools, config.tools_of_procedures(name)))
        for at, message in [*found, *_provider_faults(document, "model", providers)]:
            problems.add(document.file, document.line(at), message)
    if settings := config.settings_document:
        for at, message in _provider_faults(settings, "judge", providers):
            problems.add(settings.file, settings.line(at), message)


def _tool_faults(
    document: Document, tools: Mapping[str, Collection[str]], in_procedures: list[str] | None
) -> Iterator[tuple[KeyPath, str]]:
    listed = [(at, name) for at, name in names_listed(document, "tools") if name != HANDOFF_TOOL]
    unknown = [(at, name) for at, name in listed if name not in tools]
    for at, name in unknown:
        hint = did_you_mean(name, tools) or " Define it with @tool in tools.py or in a plugin."
        if name not in PROCEDURE_TOOLS:
            yield at, f"There is no tool named {quoted(name)}.{hint}"
        elif not document.data.get("procedures"):
            yield at, f'"{name}" is built in. The agent gets it once it lists a file under "procedures".'
    bound = document.data.get("bind")
    if unknown or not isinstance(bound, dict) or in_procedures is None:
        return
    if not all(name in tools for name in in_procedures):
        return  # The procedure's own check says so.
    # A misspelt binding would leave the real parameter for the model to fill.
    names = [*(name for _, name in listed), *in_procedures]
    parameters = {parameter for name in names for parameter in tools[name]}
    for name in bound:
        if name not in parameters:
            hint = did_you_mean(name, parameters)
            yield ("bind", name), f"None of this agent's tools has a parameter {quoted(name)} to bind.{hint}"


def _provider_faults(
    document: Document, key: str, providers: Collection[str] | None
) -> Iterator[tuple[KeyPath, str]]:
    at = (key, "provider")
    name = document.get(at)
    if providers is None or name is None or isinstance(name, dict | list) or has_reference(str(name)):
        return
    if str(name) not in providers:
        hint = did_you_mean(str(name), providers) or f" The providers are {', '.join(sorted(providers))}."
        yield at, f"There is no provider named {quoted(str(name))}.{hint}"
