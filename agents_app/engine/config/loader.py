"""From a workspace's files to its agents and settings."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from agents_app.engine.config.built_in_tools import PROCEDURE_TOOLS
from agents_app.engine.config.document import Document, leaves
from agents_app.engine.config.fields import has_reference
from agents_app.engine.config.folder import AGENTS_FOLDER
from agents_app.engine.config.layout import SETTINGS_FILE, kinds_in_use
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import Problems, did_you_mean, quoted
from agents_app.engine.config.schema import (
    AGENT_NAME,
    HANDOFF_TOOL,
    HUMAN,
    AgentConfig,
    ModuleName,
    WorkspaceSettings,
)
from agents_app.engine.config.text import is_config, is_markdown
from agents_app.engine.config.workspace import Workspace

#: Where procedures are usually kept. One is read only if an agent lists it, wherever it is.
PROCEDURES_FOLDER = "procedures"
#: Where articles are usually kept. They are read only if an agent lists their folder, wherever it is.
KNOWLEDGE_FOLDER = "knowledge"
_AGENT_KEYS = {"instructions", "model"}
#: A file beside the agents that has one of these keys is not an agent. A new kind needs no entry here,
#: since its files have a place of their own.
_OTHER_KINDS_KEYS = {
    *("pre", "post", "tool_output", "on_violation"),
    *("cohort", "cases", "persona", "persona_file", "goal"),
    *("builtin", "custom", "channels", "steps"),
}


@dataclass(slots=True)
class WorkspaceConfig:
    workspace: Workspace
    #: The agents whose files fit the schema. Use them only if no problem was reported.
    agents: dict[str, AgentConfig] = field(default_factory=dict)
    settings: WorkspaceSettings = field(default_factory=WorkspaceSettings)
    #: Each agent's file by the agent's name, those with errors included.
    documents: dict[str, Document] = field(default_factory=dict)
    settings_document: Document | None = None
    #: The policies that agents name, those of agents with errors included.
    policy_files: set[str] = field(default_factory=set)
    #: False if an agent's file is too broken to tell the agent's name.
    all_agents_named: bool = True
    #: False if `zolva.yaml` is too broken to tell which plugins it lists.
    all_plugins_named: bool = True

    @property
    def agent_names(self) -> list[str]:
        """Every declared agent, so that one broken file does not make each mention of it an error."""
        return list(self.documents)

    @property
    def known_agents(self) -> list[str] | None:
        """The names to check a mention against. None if one is unreadable, since any mention may mean it."""
        return self.agent_names if self.all_agents_named else None

    @property
    def root_files(self) -> list[str]:
        """The names, without extensions, of the files in the root that belong to a kind in use."""
        layouts = (kind.layout for kind in kinds_in_use(self.settings_document))
        return [layout.root_file for layout in layouts if layout.root_file]

    def named_by_agents(self, key: str, folder: bool = False) -> Iterator[tuple[str, str]]:
        """Each agent's name, with the path that its file gives under `key`. The file may have errors."""
        for name, document in self.documents.items():
            ref = document.data.get(key)
            if isinstance(ref, str) and (path := self.workspace.resolve(document.file, ref, folder)):
                yield name, path

    def listed_by_agents(self, key: str) -> Iterator[tuple[str, str]]:
        """As `named_by_agents`, for a key whose value is a list of config files."""
        for name, document in self.documents.items():
            for _, ref in names_listed(document, key):
                if (path := self.workspace.resolve(document.file, ref)) and is_config(path):
                    yield name, path

    def knowledge_folders(self) -> dict[str, tuple[str, ...]]:
        """What each agent lists under `knowledge`, as paths from the root. Its file may have errors."""
        found = {}
        for name, document in self.documents.items():
            refs = (ref for _, ref in names_listed(document, "knowledge"))
            paths = (self.workspace.resolve(document.file, ref, folder=True) for ref in refs)
            if folders := tuple(filter(None, paths)):
                found[name] = folders
        return found

    def tools_of_procedures(self, agent: str) -> list[str] | None:
        """The tools that an agent's procedures call or offer. None if one of their files cannot be read."""
        own, names = self.documents[agent], []
        if not isinstance(own.data.get("procedures"), list | None):
            return None
        for _, ref in names_listed(own, "procedures"):
            path = self.workspace.resolve(own.file, ref)
            if (tools := tools_of_procedure(self.workspace, path or ref)) is None:
                return None
            names += tools
        return list(dict.fromkeys(names))

    def words_in_policy(self, agent: str) -> set[str]:
        """Every text value in an agent's policy. What they mean is known only to a higher layer."""
        path = self.agents[agent].guardrails
        document = self.workspace.document(path, Problems()) if path else None
        return {value for _, value in leaves(document.data if document else {}) if isinstance(value, str)}


def tools_of_procedure(workspace: Workspace, path: str) -> list[str] | None:
    """The tools that a procedure calls or offers, though it may have errors. None if it cannot be read."""
    document = workspace.document(path, Problems()) if path in workspace and is_config(path) else None
    if document is None or not isinstance(steps := document.data.get("steps"), list):
        return None
    return [str(name) for at, name in leaves(steps) if at[1:2] in (("call",), ("tools",)) and name]


def load_agents(path: str | os.PathLike[str]) -> dict[str, AgentConfig]:
    """The agents in a workspace or its `agents` folder, by name. Raises `ConfigError` with every problem."""
    problems = Problems()
    config = load_workspace_config(Workspace.from_folder(path, problems), problems)
    problems.raise_if_any()
    return config.agents


def load_workspace_config(workspace: Workspace, problems: Problems) -> WorkspaceConfig:
    """Read `zolva.yaml` and every agent's file, reporting to `problems` and never raising."""
    config = WorkspaceConfig(workspace)
    _load_settings(config, problems)
    for stem in config.root_files:
        names = workspace.variants(stem)
        for name in names[1:]:
            problems.add(name, None, f"There is also {names[0]}, and only one can be read. Keep one.")

    documents, unparsed = _agent_documents(config, problems)
    if not documents and not unparsed:
        message = "No agent is defined. Add agents/NAME.yaml, or start a workspace with `zolva init`."
        problems.add(str(workspace.root or ""), None, message)
    config.all_agents_named = not unparsed
    for document in documents:
        agent = _load_agent(config, document)
        name = agent.name if agent else str(document.data.get("name") or "")
        if not re.fullmatch(AGENT_NAME, name):
            config.all_agents_named = False
        if not name:
            continue
        if name == HUMAN:
            document.error(("name",), f'"{HUMAN}" stands for a person, so no agent can have that name.')
        elif name in config.documents:
            document.error(("name",), f"{config.documents[name].file} also names its agent {quoted(name)}.")
        else:
            if twin := lookalike(name, [HUMAN, *config.documents]):
                document.warn(("name",), f"The name {quoted(name)} is easily taken for {quoted(twin)}.")
            config.documents[name] = document
            if agent:
                config.agents[name] = agent
    for document in documents:
        _check_handoffs(document, config.known_agents)
    return config


def lookalike(name: str, others: Iterable[str]) -> str | None:
    """The first of `others` that is `name` but for letter case and punctuation."""

    def letters(text: str) -> str:
        return re.sub(r"[-_.]", "", text).casefold()

    return next((other for other in others if letters(other) == letters(name)), None)


def _load_settings(config: WorkspaceConfig, problems: Problems) -> None:
    file = config.workspace.find(SETTINGS_FILE)
    if file is None:
        return
    if (document := config.workspace.document(file, problems)) is None:
        config.all_plugins_named = False
        return
    config.settings_document = document
    redaction = _config_path(config.workspace, document, "redaction")
    _refuse_no_value(document, ("retention", "conversations_days"), "Give a number of days")
    settings = document.validate(WorkspaceSettings)
    if settings is None:
        # Without its plugins, every tool and provider that they register would be reported as unknown too.
        plugins = document.validate(list[ModuleName], ("plugins",)) if document.get(("plugins",)) else []
        config.all_plugins_named = plugins is not None
        settings = WorkspaceSettings(plugins=plugins or [])
    config.settings = settings.model_copy(update={"redaction": redaction})


def _agent_documents(config: WorkspaceConfig, problems: Problems) -> tuple[list[Document], bool]:
    """The files that define agents, and whether one that may have done so failed to parse."""
    workspace = config.workspace
    home = AGENTS_FOLDER if workspace.config_files(AGENTS_FOLDER) else ""
    skipped = {name for stem in config.root_files for name in workspace.variants(stem)}
    files = [file for file in workspace.config_files(home) if file not in skipped]
    parsed = {file: workspace.document(file, problems) for file in files if posixpath.dirname(file) == home}
    # A policy or a cohort may be kept beside its agent.
    others = {config.settings.redaction}
    for file, document in parsed.items():
        refs = (document.data.get(key) for key in ("guardrails", "evals") if document)
        others |= {workspace.resolve(file, ref) for ref in refs if isinstance(ref, str)}
        others |= {
            workspace.resolve(file, ref)
            for _, ref in (names_listed(document, "procedures") if document else ())
        }
    for file in files if home else ():
        nested = None if file in parsed else workspace.document(file, Problems())
        if nested and nested.data.keys() >= _AGENT_KEYS:
            problems.add(
                file, 1, f"An agent's file is read only from {AGENTS_FOLDER}/ itself. Move it there."
            )
    documents = [
        document
        for file, document in parsed.items()
        if document
        and (
            document.data.keys() & _AGENT_KEYS
            or not (file in others or document.data.keys() & _OTHER_KINDS_KEYS)
        )
    ]
    return documents, any(document is None and file not in others for file, document in parsed.items())


def _load_agent(config: WorkspaceConfig, document: Document) -> AgentConfig | None:
    """The checks read the file's own data, so that they are made even when another key is wrong."""
    workspace, agent = config.workspace, document.validate(AgentConfig)
    loaded: dict[str, Any] = {
        "procedures": _procedure_paths(workspace, document),
        "knowledge": _knowledge_paths(workspace, document),
        "instructions": _instructions(workspace, document),
        "guardrails": _config_path(workspace, document, "guardrails"),
        "evals": _config_path(workspace, document, "evals", folder=True),
    }
    if loaded["guardrails"]:
        config.policy_files.add(loaded["guardrails"])
    seen = set()
    for at, name in names_listed(document, "tools"):
        if name == HANDOFF_TOOL:
            document.error(at, f'"{HANDOFF_TOOL}" is built in. List its targets under "handoffs" instead.')
        elif name in PROCEDURE_TOOLS and document.data.get("procedures"):
            document.error(
                at,
                f'"{name}" is built in for an agent that has procedures. Remove it from "tools", '
                "and rename any tool of your own that has that name.",
            )
        elif name in seen:
            document.error(at, f"The tool {quoted(name)} is listed twice.")
        seen.add(name)
        _refuse_no_value(document, (*at, "confirm"), 'Write "human" or "customer"')
    return agent.model_copy(update=loaded) if agent else None


def _procedure_paths(workspace: Workspace, document: Document) -> list[str]:
    paths: list[str] = []
    for at, ref in names_listed(document, "procedures"):
        meant = workspace.resolve(document.file, ref) or workspace.find(f"{PROCEDURES_FOLDER}/{ref}")
        if not is_config(ref):
            example = meant if meant and is_config(meant) else f"{PROCEDURES_FOLDER}/card-dispute.yaml"
            document.error(at, f"A procedure is listed by the path of its config file, such as {example}.")
        elif workspace.locate(document, at, ref) in paths:
            document.error(at, f"The procedure {quoted(ref)} is listed twice.")
        paths.append(meant or ref)
    return paths


def _knowledge_paths(workspace: Workspace, document: Document) -> list[str]:
    paths = []
    instructions = workspace.resolve(document.file, str(document.data.get("instructions")))
    for at, ref in names_listed(document, "knowledge"):
        path = workspace.resolve(document.file, ref, folder=True)
        if path and instructions and f"{instructions}/".startswith(f"{path}/"):
            document.error(
                at, f"{quoted(ref)} holds the agent's instructions. Give articles their own folder."
            )
        elif path and workspace.markdown_files(path):
            paths.append(path)
        else:
            document.error(
                at,
                f"There is no article at {quoted(ref)}, beside this file or from the root. "
                f"List a folder inside the workspace that holds .md files, such as {KNOWLEDGE_FOLDER}/.",
            )
    return list(dict.fromkeys(paths))


def _refuse_no_value(document: Document, at: KeyPath, advice: str) -> None:
    """Reading one of these as "none" would switch a safeguard off because its value was left out."""
    if document.get(at, default="") is None:
        document.error(at, f'"{at[-1]}" has no value. {advice}, or remove the key.')


def _instructions(workspace: Workspace, document: Document) -> str:
    at = ("instructions",)
    ref = document.get(at)
    if ref is None or isinstance(ref, dict | list):
        return ""  # the schema has said so
    if not is_markdown(str(ref)):
        document.error(at, '"instructions" must be the path of a Markdown file, such as support.md.')
    elif path := workspace.locate(document, at, ref):
        if not workspace[path].strip():
            document.problems.add(
                path, 1, f"The file is empty, and {document.file} takes instructions from it."
            )
        elif has_reference(workspace[path]):
            document.problems.warn(
                path, None, "${ENV:...} is never expanded here. The model sees it as it is."
            )
        return workspace[path]
    return ""


def _config_path(workspace: Workspace, document: Document, key: str, folder: bool = False) -> str | None:
    _refuse_no_value(document, (key,), "Give a path")
    ref = document.data.get(key)
    if ref is None or isinstance(ref, dict | list) or not str(ref).strip():
        return None
    path = workspace.locate(document, (key,), str(ref), folder)
    if path and not (workspace.config_files(path) if folder else is_config(path)):
        document.error((key,), f'"{key}" must lead to a .yaml, .yml or .json file, and {path} does not.')
        return None
    return path


def names_listed(document: Document, key: str) -> Iterator[tuple[KeyPath, str]]:
    """The names in the list at `key`, passing over whatever the schema will refuse."""
    entries: Any = document.data.get(key)
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        name = entry.get("name") if isinstance(entry, dict) else entry
        if isinstance(name, str | int | float):
            yield (key, index), str(name)


def _check_handoffs(document: Document, agents: list[str] | None) -> None:
    seen = set()
    for at, target in names_listed(document, "handoffs"):
        if target != HUMAN and target == document.data.get("name"):
            document.error(at, "An agent cannot hand off to itself.")
        elif target in seen:
            document.error(at, f"The handoff to {quoted(target)} is listed twice.")
        elif agents is not None and target not in (*agents, HUMAN):
            hint = did_you_mean(target, [*agents, HUMAN]) or f' For a person, write "{HUMAN}".'
            document.error(at, f"There is no agent named {quoted(target)} to hand off to.{hint}")
        seen.add(target)
