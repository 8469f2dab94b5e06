"""Loads and checks a workspace's cohorts and synthetics."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from agents_app.engine.config import AgentConfig, Document, Problems, Workspace, WorkspaceConfig, did_you_mean
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import quoted
from evals_app.engine import personas
from evals_app.engine.schema import (
    NEED_NO_EXPECT,
    SEARCH_GRADERS,
    TOOL_GRADERS,
    Case,
    Cohort,
    CustomerSetup,
    Synthetic,
)

COHORTS_FOLDER = "evals"
SYNTHETICS_FOLDER = "synthetics"
EMPTY_FILE_WARNING = (
    "The file is empty, as it is after an erasure. The gate stays red until it has tests again or is removed."
)


@dataclass(frozen=True, slots=True)
class CohortFile:
    file: str
    spec: Cohort
    document: Document


@dataclass(frozen=True, slots=True)
class SyntheticFile:
    """A synthetic with its Markdown read and its defaults filled in."""

    file: str
    spec: Synthetic
    name: str
    agent: str
    persona: str
    goal: str
    rubric: str
    adversarial: bool
    document: Document


@dataclass(slots=True)
class Suite:
    cohorts: list[CohortFile] = field(default_factory=list)
    synthetics: list[SyntheticFile] = field(default_factory=list)
    #: Files with nothing in them. They do not stop start-up, and they do not pass.
    blank: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.cohorts or self.synthetics or self.blank)

    @property
    def only_searches(self) -> bool:
        """Whether it has cases, and none of them calls a model."""
        graders = {case.grader or one.spec.grader for one in self.cohorts for case in one.spec.cases}
        return bool(graders) and graders.issubset(SEARCH_GRADERS) and not self.synthetics


@dataclass(frozen=True)
class LoadedTests:
    """A workspace's tests, with the paths that they were loaded from."""

    config: WorkspaceConfig
    paths: list[str]
    suite: Suite

    @property
    def broken(self) -> set[str]:
        """The files that did not load. Nothing can be published until they do."""
        loaded = [*(one.file for one in self.suite.cohorts), *(one.file for one in self.suite.synthetics)]
        return set(self.paths) - {*loaded, *self.suite.blank}

    @property
    def untested_agents(self) -> set[str]:
        tested = {one.spec.agent for one in self.suite.cohorts} | {one.agent for one in self.suite.synthetics}
        return set(self.config.agents) - tested


def declared_files(workspace: Workspace, agents: Iterable[AgentConfig]) -> list[str]:
    """The cohort files that agents name under `evals:`."""
    return sorted({file for agent in agents if agent.evals for file in workspace.config_files(agent.evals)})


def cohort_files(workspace: Workspace, agents: Iterable[AgentConfig]) -> list[str]:
    return sorted({*workspace.config_files(COHORTS_FOLDER), *declared_files(workspace, agents)})


def load_suite(
    workspace: Workspace,
    problems: Problems,
    agents: Mapping[str, AgentConfig] | None = None,
    *,
    cohorts: Iterable[str] | None = None,
    synthetics: Iterable[str] | None = None,
    names: Collection[str] | None = None,
) -> Suite:
    """Every cohort and synthetic, or only the files given. Reports to `problems` and never raises.

    `names` are the agents that files may name: by default those in `agents`, and with neither, any.
    """
    names = agents if names is None else names
    cohorts = cohort_files(workspace, (agents or {}).values()) if cohorts is None else cohorts
    synthetics = workspace.config_files(SYNTHETICS_FOLDER) if synthetics is None else synthetics
    suite = Suite()
    taken: dict[tuple[str, str, str], str] = {}

    def documents(files: Iterable[str], kind: str) -> Iterable[Document]:
        for file in files:
            if (document := workspace.document(file, problems)) and document.data:
                if mixed_up := _other_kind(document, kind):
                    document.error((), mixed_up)
                    continue
                _check_agent(document, names)
                yield document
            elif document:
                problems.warn(file, None, EMPTY_FILE_WARNING)
                suite.blank.append(file)

    def check_name_is_unique(document: Document, key: str, agent: str, name: str) -> None:
        if (first := taken.setdefault((key, agent, name), document.file)) != document.file:
            document.error((key,), f"{first} also uses the name {quoted(name)} for {agent}.")

    for document in documents(cohorts, COHORTS_FOLDER):
        if spec := document.validate(Cohort):
            check_name_is_unique(document, "cohort", spec.agent, spec.cohort)
            for index, case in enumerate(spec.cases):
                _check_case(document, ("cases", index), case, spec)
            suite.cohorts.append(CohortFile(document.file, spec, document))
    for document in documents(synthetics, SYNTHETICS_FOLDER):
        if synthetic := _load_synthetic(workspace, document):
            check_name_is_unique(document, "name", synthetic.agent, synthetic.name)
            suite.synthetics.append(synthetic)
    return suite


def _other_kind(document: Document, kind: str) -> str:
    """An error if the file is in the other kind's folder. It replaces an error about every key."""
    cohort = "cases" in document.data
    synthetic = "persona" in document.data or "persona_file" in document.data
    if kind == COHORTS_FOLDER and synthetic and not cohort:
        return "This is a test customer, not a test set. Its file belongs in synthetics/."
    if kind == SYNTHETICS_FOLDER and cohort and not synthetic:
        return "This is a test set, not a test customer. Its file belongs in evals/."
    return ""


def _check_agent(document: Document, names: Collection[str] | None) -> None:
    for key in ("agent", "path"):
        name = document.data.get(key)
        if names is not None and isinstance(name, str) and name not in names:
            hint = did_you_mean(name, names) or (f" The agents are {', '.join(names)}." if names else "")
            document.error((key,), f"There is no agent named {quoted(name)}.{hint}")


def _check_case(document: Document, at: KeyPath, case: Case, cohort: Cohort) -> None:
    grader = case.grader or cohort.grader
    _check_time(document, at if case.now else (), case.within(cohort))
    _check_customer(document, at, case, case.within(cohort))
    if isinstance(case.expect, list) and grader != "tool_order":
        document.error((*at, "expect"), f'"expect" can be a list only for tool_order, not for {grader}.')
    if grader not in TOOL_GRADERS:
        for key in ("expect_tool", "expect_args"):
            if getattr(case, key) is not None:
                document.error((*at, key), f'"{key}" is for a test checked by tool_called, not by {grader}.')
    if not case.expectation and grader not in NEED_NO_EXPECT:
        document.error(at, 'This test needs "expect": without it, there is nothing to check.')


def _check_time(document: Document, at: KeyPath, setup: CustomerSetup) -> None:
    if setup.now and setup.now.tzinfo is None and setup.timezone is None:
        message = '"now" needs an offset, as in 2026-03-02T23:00+05:30, or a "timezone" to be read in.'
        document.error((*at, "now"), message)


def _check_customer(document: Document, at: KeyPath, own: CustomerSetup, whole: CustomerSetup) -> None:
    """`own` is what is written at `at`, and `whole` also has what it takes from its cohort."""
    if whole.assurance in ("basic", "strong") and not whole.customer_ref:
        message = f'"assurance: {whole.assurance}" needs a sample customer, in "customer_ref".'
        document.error((*at, "assurance") if own.assurance else at, message)
    for tool in whole.identifies or ():
        if tool not in (whole.fixtures or ()):
            place = (*at, "identifies", tool) if tool in (own.identifies or ()) else ("identifies", tool)
            document.error(place, f'{quoted(tool)} also needs a result, under "fixtures".')


def _load_synthetic(workspace: Workspace, document: Document) -> SyntheticFile | None:
    if (spec := document.validate(Synthetic)) is None:
        return None
    _check_time(document, (), spec)
    _check_customer(document, (), spec, spec)
    written, goal = spec.persona or spec.persona_file or "", spec.goal
    key = "persona" if spec.persona else "persona_file"
    builtin = written.startswith(personas.PREFIX)
    if builtin:
        name = written.removeprefix(personas.PREFIX).strip()
        if name not in personas.GOALS:
            hint = did_you_mean(name, personas.GOALS) or f" They are {', '.join(personas.GOALS)}."
            document.error((key,), f"There is no built-in persona named {quoted(name)}.{hint}")
            return None
        persona, goal = personas.persona_text(name), goal or personas.GOALS[name]
    else:
        persona = _text_or_file(workspace, document, key, written)
    rubric = _text_or_file(workspace, document, "judge", spec.judge or "")
    if goal is None:
        document.error(("goal",), '"goal" is required: the judge checks the conversation against it.')
        return None
    return SyntheticFile(
        file=document.file,
        spec=spec,
        name=spec.name or posixpath.splitext(document.file)[0].removeprefix(f"{SYNTHETICS_FOLDER}/"),
        agent=spec.agent or spec.path or "",
        persona=persona,
        goal=goal,
        rubric=rubric,
        adversarial=builtin or spec.adversarial,
        document=document,
    )


def _text_or_file(workspace: Workspace, document: Document, key: str, written: str) -> str:
    """`written` itself or, if it is the path of a Markdown file, that file's text."""
    written = written.strip()
    is_path = written.lower().endswith(".md") and "\n" not in written
    # One word with a slash or an extension is a mistyped path, not a description of anybody.
    like_path = len(written.split()) == 1 and bool("/" in written or posixpath.splitext(written)[1][1:])
    if not is_path:
        if like_path or key == "persona_file":
            document.error((key,), f"{quoted(written)} must be the path of a file ending in .md.")
        return written
    if (path := workspace.locate(document, (key,), written)) is None:
        return ""
    if not workspace[path].strip():
        document.error((key,), f"{path} is empty.")
    return workspace[path].strip()
