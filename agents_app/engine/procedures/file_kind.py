"""The kind of file for a procedure."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.procedures.schema import Procedure

#: The valid procedures, by path.
Procedures = Mapping[str, Procedure]


class ProcedureKind(FileKind[Procedures, Procedures]):
    name = "procedure"
    label = "Procedure"
    # It needs no entry under `use`: a file is read only if an agent lists it, which no older agent does.
    layout = Layout(list_keys=("procedures",), opt_in=False)
    in_evidence_packs = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, path in config.listed_by_agents("procedures"):
            yield Claim(path, agent)

    def load(self, loaded: LoadedWorkspace) -> Procedures:
        procedures = {}
        for path in dict.fromkeys(claim.path for claim in self.claims(loaded.config)):
            document = loaded.workspace.document(path, loaded.problems)
            if document and (procedure := document.validate(Procedure)):
                procedures[path] = procedure
        return procedures

    def json_schema(self) -> dict[str, Any]:
        return Procedure.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return ()

    def safety_changes(self, before: Procedures, after: Procedures) -> Iterable[Sentence]:
        return ()

    def describe(self, before: Procedures, after: Procedures) -> Iterable[Sentence]:
        return ()

    def build(self, spec: Procedures, builder: RuntimeBuilder) -> Procedures:
        return spec


PROCEDURES = ProcedureKind()
