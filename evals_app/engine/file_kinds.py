"""The kinds for cohorts, for synthetics, and for the Markdown that synthetics name."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agents_app.engine.config import Document, Problems, WorkspaceConfig, editing, is_markdown
from agents_app.engine.config.layout import kinds_in_use
from agents_app.engine.file_kinds import (
    Claim,
    Connection,
    FileKind,
    Layout,
    LoadedWorkspace,
    RuntimeBuilder,
    Sentence,
    find_connections,
)
from agents_app.engine.file_kinds.markdown import MarkdownKind
from agents_app.engine.procedures.file_kind import PROCEDURES
from evals_app.engine import descriptions, safety_changes
from evals_app.engine.checks import KnownNames, check_expectations
from evals_app.engine.known_articles import KnownArticles
from evals_app.engine.schema import Cohort, Synthetic
from evals_app.engine.suite import (
    COHORTS_FOLDER,
    SYNTHETICS_FOLDER,
    LoadedTests,
    Suite,
    cohort_files,
    load_suite,
)

_PERSONAS_FOLDER = "personas"
_MARKDOWN_KEYS = ("persona", "persona_file", "judge")


class CohortKind(FileKind[LoadedTests, None]):
    """Builds nothing: a run of the gate reads the files itself."""

    name = "cohort"
    label = "Test set"
    layout = Layout(folders=(COHORTS_FOLDER,), folder_keys=("evals",), names_other_files=False, opt_in=False)
    can_be_added = True
    is_test = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        for agent, target in config.named_by_agents("evals", folder=True):
            for path in config.workspace.config_files(target):
                yield Claim(path, agent)
        yield from map(Claim, config.workspace.config_files(COHORTS_FOLDER))

    def load(self, loaded: LoadedWorkspace) -> LoadedTests:
        config = loaded.config
        paths = cohort_files(loaded.workspace, config.agents.values())
        suite = load_suite(
            loaded.workspace, loaded.problems, cohorts=paths, synthetics=(), names=config.known_agents
        )
        check_expectations(suite, _known_names(loaded))
        return LoadedTests(config, paths, suite)

    def json_schema(self) -> dict[str, Any]:
        return Cohort.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(
            document, is_free_text=lambda path: path[0] in ("cases", "fixtures"), any_url=False
        )

    def safety_changes(self, before: LoadedTests, after: LoadedTests) -> Iterable[Sentence]:
        return safety_changes.in_cohorts(before, after)

    def describe(self, before: LoadedTests, after: LoadedTests) -> Iterable[Sentence]:
        return descriptions.of_cohorts(before.suite, after.suite)

    def build(self, spec: LoadedTests, builder: RuntimeBuilder) -> None:
        return None

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        """It has no case yet, since a made-up one could pass for evidence.

        It goes beside the agent's other cohorts, so that the agent's `evals` covers it too.
        """
        others = sorted(claim.path for claim in self.claims(config) if claim.agent == agent)
        folder = posixpath.dirname(others[0]) if others else ""
        if not folder.startswith(f"{COHORTS_FOLDER}/"):
            folder = COHORTS_FOLDER
        return {f"{folder}/{name}.yaml": editing.dump({"cohort": name, "agent": agent, "grader": "judge"})}

    def names_in_use(self, config: WorkspaceConfig, agent: str) -> Iterable[str]:
        return _names(self.claims(config), config, agent, "cohort")


class SyntheticKind(FileKind[LoadedTests, None]):
    """Its spec has the cohorts too, since an agent is untested only if it has neither."""

    name = "synthetic"
    label = "Test customer"
    layout = Layout(folders=(SYNTHETICS_FOLDER,), opt_in=False)
    can_be_added = True
    is_test = True

    def claims(self, config: WorkspaceConfig) -> Iterable[Claim]:
        return map(Claim, config.workspace.config_files(SYNTHETICS_FOLDER))

    def load(self, loaded: LoadedWorkspace) -> LoadedTests:
        config, cohorts = loaded.config, loaded.get(COHORTS)
        paths = loaded.workspace.config_files(SYNTHETICS_FOLDER)
        own = load_suite(
            loaded.workspace, loaded.problems, cohorts=(), synthetics=paths, names=config.known_agents
        )
        check_expectations(own, _known_names(loaded))
        suite = Suite(cohorts.suite.cohorts, own.synthetics, [*cohorts.suite.blank, *own.blank])
        return LoadedTests(config, [*cohorts.paths, *paths], suite)

    def json_schema(self) -> dict[str, Any]:
        return Synthetic.model_json_schema()

    def connections(self, document: Document) -> Iterable[Connection]:
        return find_connections(document, is_free_text=lambda path: path[0] == "fixtures", any_url=False)

    def safety_changes(self, before: LoadedTests, after: LoadedTests) -> Iterable[Sentence]:
        return safety_changes.in_synthetics(before, after)

    def describe(self, before: LoadedTests, after: LoadedTests) -> Iterable[Sentence]:
        return descriptions.of_synthetics(before.suite, after.suite)

    def build(self, spec: LoadedTests, builder: RuntimeBuilder) -> None:
        return None

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        return {f"{SYNTHETICS_FOLDER}/{name}.yaml": editing.dump({"name": name, "agent": agent})}

    def names_in_use(self, config: WorkspaceConfig, agent: str) -> Iterable[str]:
        return _names(self.claims(config), config, agent, "name")


def _known_names(loaded: LoadedWorkspace) -> KnownNames:
    """If an agent or a procedure does not load, no procedure's name can be called wrong."""
    config = loaded.config
    procedures = loaded.get(PROCEDURES)
    listed = {claim.path for claim in PROCEDURES.claims(config)}
    all_loaded = config.known_agents is not None and listed <= set(procedures)
    return KnownNames(
        loaded.registry if loaded.check_tools else None,
        config.known_agents,
        list(procedures.values()) if all_loaded else None,
        KnownArticles(config.workspace, config.knowledge_folders(), config.agents),
    )


def _names(claims: Iterable[Claim], config: WorkspaceConfig, agent: str, key: str) -> Iterator[str]:
    """The names that an agent's tests give themselves under `key`, which need not be their files' names."""
    for path in dict.fromkeys(claim.path for claim in claims):
        document = config.workspace.document(path, Problems())
        if document and agent in (document.data.get("agent"), document.data.get("path")):
            yield str(document.data.get(key) or "")


class PersonaKind(MarkdownKind):
    """A synthetic's persona, or the rubric for its judge."""

    name = "persona"
    label = "Persona or marking guide"
    layout = Layout(folders=(_PERSONAS_FOLDER, "graders"), path_keys=_MARKDOWN_KEYS, opt_in=False)
    can_be_added = True

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        workspace = config.workspace
        for file in workspace.config_files(SYNTHETICS_FOLDER):
            if (document := workspace.document(file, Problems())) is None:
                continue
            for key in _MARKDOWN_KEYS:
                written = document.data.get(key)
                path = workspace.resolve(file, written.strip()) if isinstance(written, str) else None
                if path and is_markdown(path):
                    yield Claim(path)
        # Notes, such as a README among the cohorts, are also anyone's to edit.
        folders = {folder for kind in kinds_in_use(None) for folder in kind.layout.folders}
        for folder in sorted(folders):
            for path in workspace.markdown_files(folder):
                yield Claim(path, is_read=False)

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        return {f"{_PERSONAS_FOLDER}/{name}.md": f"# {name}\n"}


COHORTS = CohortKind()
SYNTHETICS = SyntheticKind()
PERSONAS = PersonaKind()
