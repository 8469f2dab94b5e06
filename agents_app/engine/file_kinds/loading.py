"""A workspace as its kinds of file see it: which kind claims each file, and what each kind loaded."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

from agents_app.engine.config import Problems, Workspace, WorkspaceConfig, is_config, load_workspace_config
from agents_app.engine.config.layout import all_kinds, kinds_in_use
from agents_app.engine.file_kinds.base import AnyKind, Claim, FileKind, Spec
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.tools import Tool, ToolRegistry

_keys_by_kind: dict[AnyKind, set[str]] = {}


def _keys_of(kind: AnyKind) -> set[str]:
    """The top-level keys of a kind's files. They are kept, since making a JSON Schema is slow."""
    if kind not in _keys_by_kind:
        _keys_by_kind[kind] = set((kind.json_schema() or {}).get("properties", ()))
    return _keys_by_kind[kind]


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
    def claims(self) -> dict[str, list[tuple[AnyKind, Claim]]]:
        """The claims on each file, in the order of the kinds. If any kind reads a file, only those count."""
        read: dict[str, list[tuple[AnyKind, Claim]]] = defaultdict(list)
        unread: dict[str, list[tuple[AnyKind, Claim]]] = defaultdict(list)
        for kind in self.kinds:
            for claim in kind.claims(self.config):
                (read if claim.is_read else unread)[claim.path].append((kind, claim))
        found = dict(read)
        for path in unread.keys() - read.keys():
            kind, claim = unread[path][0]
            if owner := (self._kind_by_keys(path, kind) if is_config(path) else kind):
                found[path] = [(owner, claim)]
        return found

    def _kind_by_keys(self, path: str, kind_of_folder: AnyKind) -> AnyKind | None:
        """For a file that nothing reads: the kind whose schema has most of its keys, if any has one."""
        document = self.workspace.document(path, Problems())
        if document is None or not document.data:
            return kind_of_folder
        candidates = [kind_of_folder, *self.kinds]  # In a tie, the first wins.
        shared = {kind: len(document.data.keys() & _keys_of(kind)) for kind in candidates}
        best = max(shared, key=shared.__getitem__)
        return best if shared[best] else None

    @property
    def unclaimed(self) -> list[str]:
        return [path for path in self.workspace if path not in self.claims]

    @cached_property
    def connections(self) -> frozenset[Connection]:
        found: set[Connection] = set()
        for path in filter(is_config, self.claims):
            # A file that does not parse cannot be run, so it reaches nothing.
            if document := self.workspace.document(path, Problems()):
                for kind in {kind for kind, _claim in self.claims[path]}:
                    found.update(kind.connections(document))
        return frozenset(found)
