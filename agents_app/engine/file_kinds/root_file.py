"""A base for the commonest kind: one optional file in the workspace's root, with a pydantic model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds.base import Built, Claim, FileKind, Sentence
from agents_app.engine.file_kinds.connections import Connection, find_connections
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.file_kinds.sentences import field_changes

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class RootFile(Generic[Model]):
    #: Empty if the workspace has no such file.
    path: str = ""
    #: None if there is no file, or if it has errors.
    settings: Model | None = None
    document: Document | None = None

    @property
    def has_errors(self) -> bool:
        return bool(self.path) and self.settings is None


class RootFileKind(FileKind[RootFile[Model], Built]):
    """The file is NAME.yaml. A subclass supplies `safety_changes` and `build`."""

    can_be_added = True

    def __init__(self, name: str, label: str, model: type[Model]) -> None:
        self.name = name
        self.label = label
        self.layout = Layout(root_file=name)
        self.model = model
        self.form_model = model

    def claims(self, config: WorkspaceConfig) -> Iterable[Claim]:
        return map(Claim, config.workspace.variants(self.name))

    def load(self, loaded: LoadedWorkspace) -> RootFile[Model]:
        if (path := loaded.workspace.find(self.name)) is None:
            return RootFile()
        document = loaded.workspace.document(path, loaded.problems)
        return RootFile(path, document.validate(self.model) if document else None, document)

    def json_schema(self) -> dict[str, Any]:
        return self.model.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(document)

    def describe(self, before: RootFile[Model], after: RootFile[Model]) -> Iterable[Sentence]:
        if before.has_errors or after.has_errors:
            return ()
        path = after.path or before.path
        return (Sentence(path, text) for text in field_changes(before.settings, after.settings))

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        return {f"{self.name}.yaml": f"# {self.label}\n"}
