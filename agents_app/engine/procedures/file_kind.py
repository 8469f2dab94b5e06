"""The kind of file for a procedure."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agents_app.engine.config import Document, Problems, WorkspaceConfig, editing
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.procedures.schema import Procedure

#: The valid procedures, by path.
Procedures = Mapping[str, Procedure]
PROCEDURES_FOLDER = "procedures"
_FIRST_STEPS = [{"id": "to_a_person", "hand_over": {"reason": "This procedure has no steps yet"}}]


class ProcedureKind(FileKind[Procedures, Procedures]):
    name = "procedure"
    label = "Procedure"
    # It needs no entry under `use`: a file is read only if an agent lists it, which no older agent does.
    layout = Layout(list_keys=("procedures",), opt_in=False)
    in_evidence_packs = True
    can_be_added = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, path in config.listed_by_agents("procedures"):
            yield Claim(path, agent)
        # A draft keeps the file of a procedure that was taken off its agents.
        for path in config.workspace.config_files(PROCEDURES_FOLDER):
            yield Claim(path, is_read=False)

    def load(self, loaded: LoadedWorkspace) -> Procedures:
        procedures = {}
        for path in dict.fromkeys(claim.path for claim in self.claims(loaded.config) if claim.is_read):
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

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        """A procedure that only hands over, and the agent's file with that procedure listed."""
        path, document = f"{PROCEDURES_FOLDER}/{name}.yaml", config.documents[agent]
        when = f"The customer asks about {name.replace('-', ' ').replace('_', ' ')}"
        listed = document.data.get("procedures") or []
        paths = [*listed, path] if isinstance(listed, list) else [listed, path]
        return {
            path: editing.dump({"name": name, "when": when, "steps": _FIRST_STEPS}),
            document.file: editing.set_value(document.text, ("procedures",), paths, document.file),
        }

    def names_in_use(self, config: WorkspaceConfig, agent: str) -> Iterable[str]:
        paths = (path for _, path in config.listed_by_agents("procedures"))
        documents = (config.workspace.document(path, Problems()) for path in paths)
        return [str(document.data.get("name")) for document in documents if document]


PROCEDURES = ProcedureKind()
