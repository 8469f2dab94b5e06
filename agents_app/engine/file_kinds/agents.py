"""The kinds for an agent's own two files: its settings and its instructions."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from agents_app.engine.bridge import LLMAdapter
from agents_app.engine.config import (
    HUMAN,
    AgentConfig,
    Document,
    WorkspaceConfig,
    check_agents,
    editing,
    is_markdown,
)
from agents_app.engine.config.folder import AGENTS_FOLDER
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds import agent_changes
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection, find_connections
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.file_kinds.markdown import MarkdownKind
from agents_app.engine.file_kinds.notices import lacks_languages, unused_notices, warn_of_untranslated
from agents_app.engine.languages import languages_lacking
from agents_app.engine.tools import Tool
from agents_app.engine.tools.calculate import CalculateTool

_FIRST_INSTRUCTIONS = "Say whom this agent helps, what it should do and what it must never do."
_calculate_tool = cache(CalculateTool)


class AgentKind(FileKind[WorkspaceConfig, Mapping[str, LLMAdapter]]):
    """Builds each agent's model adapter. The loader has read the agents already, as other kinds name them."""

    name = "agent"
    label = "Agent"
    layout = Layout(folders=(AGENTS_FOLDER,), opt_in=False)
    in_evidence_packs = True
    can_be_added = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for name, document in config.documents.items():
            yield Claim(document.file, name)
        in_folder = config.workspace.config_files(AGENTS_FOLDER)
        in_root = [path for path in config.workspace.config_files() if "/" not in path]
        for path in in_folder or in_root:
            yield Claim(path, is_read=False)

    def load(self, loaded: LoadedWorkspace) -> WorkspaceConfig:
        loaded.add_tool(_calculate_tool())
        check_agents(loaded.config, loaded.problems, tools=loaded.tools, providers=loaded.providers)
        languages = loaded.config.settings.languages
        never_sent = unused_notices(loaded.config) if languages else ()
        for name, agent in loaded.config.agents.items():
            document = loaded.config.documents[name]
            warn_of_untranslated(document, ("messages",), agent.messages, languages, never_sent)
            _warn_of_summaries(document, agent, loaded.registry, languages)
        return loaded.config

    def json_schema(self) -> dict[str, Any]:
        return AgentConfig.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        free_text = ("bind", "messages")
        return find_connections(document, is_free_text=lambda path: path[0] in free_text, any_url=False)

    def safety_changes(self, before: WorkspaceConfig, after: WorkspaceConfig) -> Iterable[Sentence]:
        return agent_changes.safety_changes(before, after)

    def describe(self, before: WorkspaceConfig, after: WorkspaceConfig) -> Iterable[Sentence]:
        return agent_changes.describe(before, after)

    def build(self, spec: WorkspaceConfig, builder: RuntimeBuilder) -> Mapping[str, LLMAdapter]:
        adapters = {}
        for name, agent in spec.agents.items():
            adapter = builder.options.adapter or builder.adapter(agent.model, spec.documents[name], "model")
            if adapter is not None:
                adapters[name] = adapter
        return adapters

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        """An agent with the model and policy of `agent`, no tools, and a way to reach a person."""
        source = config.documents[agent]
        stem = posixpath.join(posixpath.dirname(source.file), name)
        data = {
            "name": name,
            "instructions": f"{name}.md",
            "model": source.get(("model",)),
            "handoffs": [HUMAN],
        }
        if policy := config.workspace.resolve(source.file, str(source.data.get("guardrails") or "")):
            data["guardrails"] = policy
        return {f"{stem}.yaml": editing.dump(data), f"{stem}.md": f"# {name}\n\n{_FIRST_INSTRUCTIONS}\n"}

    def names_in_use(self, config: WorkspaceConfig, agent: str) -> Iterable[str]:
        return [HUMAN, *config.agent_names]


def _warn_of_summaries(
    document: Document, agent: AgentConfig, tools: Mapping[str, Tool], languages: Sequence[str]
) -> None:
    confirms = agent.confirms
    for index, name in enumerate(agent.tool_names):
        if confirms.get(name) != "customer" or name not in tools:
            continue
        if tools[name].summary is None:
            document.warn(
                ("tools", index),
                f'A customer is asked to confirm the name {name} and its arguments. Give it a "summary".',
            )
        elif lacking := languages_lacking(tools[name].summary, languages):
            document.warn(("tools", index), lacks_languages(f"The summary of {name}", lacking))


class InstructionsKind(MarkdownKind):
    name = "instructions"
    label = "Instructions"
    layout = Layout(path_keys=("instructions",), opt_in=False)
    in_evidence_packs = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, path in config.named_by_agents("instructions"):
            if is_markdown(path):
                yield Claim(path, agent)
        paths = config.workspace.markdown_files(AGENTS_FOLDER)
        if not config.workspace.config_files(AGENTS_FOLDER):
            paths += [path for path in config.workspace.markdown_files() if "/" not in path]
        for path in paths:
            yield Claim(path, is_read=False)


AGENTS = AgentKind()
INSTRUCTIONS = InstructionsKind()
