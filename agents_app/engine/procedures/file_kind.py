"""The kind of file for a procedure."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agents_app.engine.config import Document, Problems, WorkspaceConfig, editing
from agents_app.engine.config.layout import Layout, listed_by_no_agent
from agents_app.engine.config.loader import PROCEDURES_FOLDER
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.procedures.descriptions import describe
from agents_app.engine.procedures.listed import Procedures
from agents_app.engine.procedures.safety_changes import safety_changes
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.procedures.validation import read_procedure
from agents_app.engine.procedures.validation.agents import AgentChecks, repeated_names
from agents_app.engine.procedures.validation.calls import CallChecks, built_in_faults
from agents_app.engine.procedures.validation.faults import report

_FIRST_STEPS = [{"id": "to_a_person", "hand_over": {"reason": "The agent cannot finish this request"}}]


class ProcedureKind(FileKind[Procedures, Mapping[str, Procedure]]):
    name = "procedure"
    label = "Procedure"
    # It needs no entry under `use`: a file is read only if an agent lists it, which no older agent does.
    layout = Layout(list_keys=("procedures",), usual_place=(PROCEDURES_FOLDER, "steps"), opt_in=False)
    in_evidence_packs = True
    can_be_added = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, path in config.listed_by_agents("procedures"):
            yield Claim(path, agent)
        # A draft keeps the file of a procedure that was taken off its agents.
        for path in config.workspace.config_files(PROCEDURES_FOLDER):
            yield Claim(path, is_read=False)

    def load(self, loaded: LoadedWorkspace) -> Procedures:
        config, procedures = loaded.config, Procedures(loaded.config)
        documents = {}
        for path in procedures.agents:
            document = loaded.workspace.document(path, loaded.problems)
            if document and (procedure := read_procedure(document, config.settings.languages)):
                documents[path], procedures[path] = document, procedure
                report(document, built_in_faults(procedure))
                if loaded.check_tools:
                    report(document, CallChecks(procedure, loaded.registry).faults())
        for name, agent in config.agents.items():
            report(config.documents[name], repeated_names(agent, procedures))
            if agent.procedures and loaded.check_tools:
                checks = AgentChecks(agent, config, procedures, loaded.registry)
                for path in filter(procedures.__contains__, agent.procedures):
                    report(documents[path], checks.faults(procedures[path]))
        for path, [(kind, claim), *_] in loaded.claims.named.items():
            # An agent whose file has errors may be the one that lists it.
            if kind is self and not claim.is_read and config.all_agents_named:
                loaded.problems.warn(path, None, listed_by_no_agent(self.layout))
        return procedures

    def json_schema(self) -> dict[str, Any]:
        return Procedure.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        """A procedure names only tools that are deployed, so nothing in it can reach another system."""
        return ()

    def safety_changes(self, before: Procedures, after: Procedures) -> Iterable[Sentence]:
        return dict.fromkeys(safety_changes(before, after))

    def describe(self, before: Procedures, after: Procedures) -> Iterable[Sentence]:
        return describe(before, after)

    def build(self, spec: Procedures, builder: RuntimeBuilder) -> Mapping[str, Procedure]:
        return dict(spec)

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
