"""A workspace as its kinds of file see it: which kind claims each file, and what each kind loaded."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

from agents_app.engine.config import Problems, Workspace, WorkspaceConfig, is_config, load_workspace_config
from agents_app.engine.config.layout import all_kinds, kinds_in_use
from agents_app.engine.file_kinds.base import AnyKind, FileKind, Spec
from agents_app.engine.file_kinds.claims import Claims
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.tools import Tool, ToolRegistry


class LoadedWorkspace:
    """Each kind is loaded once, when it is first asked for."""

    def __init__(
        self,
        config: WorkspaceConfig,
        problems: Problems,
        *,
        registry: ToolRegistry | None = None,
        check_tools: bool = False,
        providers: Collection[str] | None = None,
    ) -> None:
        self.config = config
        self.problems = problems
        self.registry = ToolRegistry() if registry is None else registry
        #: False if the bank's tools could not be imported, so that no tool's name can be called wrong.
        self.check_tools = check_tools
        #: The names of the model providers, or None if they are not to be checked.
        self.providers = providers
        #: The names of the tools that came from `add_tool`.
        self.added_tools: set[str] = set()
        self._specs: dict[AnyKind, Any] = {}
        #: A server's threads share the instance for a stored release.
        self._lock = threading.RLock()

    @classmethod
    def without_code(cls, workspace: Workspace) -> Self:
        """Reads the files alone. It imports no plugin, so it is safe for files that nobody has reviewed."""
        problems = Problems()
        return cls(load_workspace_config(workspace, problems), problems)

    @property
    def workspace(self) -> Workspace:
        return self.config.workspace

    @property
    def tools(self) -> Mapping[str, Collection[str]] | None:
        """Each tool's parameters by the tool's name, or None if tools are not to be checked."""
        return {name: tool.parameters for name, tool in self.registry.items()} if self.check_tools else None

    @cached_property
    def kinds(self) -> list[AnyKind]:
        """The kinds that this workspace uses."""
        return kinds_in_use(self.config.settings_document)

    def get(self, kind: FileKind[Spec, Any]) -> Spec:
        """What the kind loaded. A kind that the workspace does not use is shown none of its files."""
        with self._lock:
            if kind not in self._specs:
                self._specs[kind] = kind.load(self if kind in self.kinds else self._without_files_of(kind))
        return cast(Spec, self._specs[kind])

    def load_all(self) -> None:
        for kind in all_kinds():
            self.get(kind)

    def _without_files_of(self, kind: AnyKind) -> "LoadedWorkspace":
        hidden = [path for path in self.workspace if kind.layout.covers(path)]
        workspace = self.workspace.changed(dict.fromkeys(hidden)) if hidden else self.workspace
        return LoadedWorkspace(replace(self.config, workspace=workspace), Problems())

    def add_tool(self, tool: Tool) -> None:
        """From `FileKind.load`: let the kinds later in the list name this tool. A bank's own tool wins."""
        if tool.name not in self.registry:
            self.registry = ToolRegistry({**self.registry, tool.name: tool})
            self.added_tools.add(tool.name)

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.config, self.kinds)

    @property
    def unclaimed(self) -> list[str]:
        return self.claims.unclaimed

    @cached_property
    def connections(self) -> frozenset[Connection]:
        found: set[Connection] = set()
        for path in filter(is_config, self.claims.named):
            # A file that does not parse cannot be run, so it reaches nothing.
            if document := self.workspace.document(path, Problems()):
                for kind in {kind for kind, _claim in self.claims[path]}:
                    found.update(kind.connections(document))
        return frozenset(found)
