"""Makes a redacted case from a failure, and adds it to a cohort's text."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from typing import Any

from agents_app.engine.config import (
    ConfigError,
    Problems,
    Workspace,
    editing,
    is_config,
    load_workspace_config,
    parse_document,
    path_problem,
)
from agents_app.engine.config.failure_cases import case_indexes
from agents_app.engine.masking import Masker, NoRedaction, Redaction
from evals_app.engine.suite import COHORTS_FOLDER, CohortFile, load_suite
from feedback_app.engine.failures import Failure, FeedbackError
from guardrails_app.engine.redaction import DEFAULT_KINDS, Redactor
from guardrails_app.engine.redaction.custom import CustomRedaction

#: This rule's verdict depends on the time, so a case made from its failure records the time.
_CONTACT_WINDOW_RULE = "block_outside_window"


def with_default_kinds(redaction: Redaction | None) -> Redaction:
    """`redaction` with every default kind added, because cases go into version control."""
    if isinstance(redaction, CustomRedaction):
        redaction = redaction.given
    if isinstance(redaction, Redactor):
        config = redaction.config
        kinds = list(dict.fromkeys([*DEFAULT_KINDS, *config.builtin]))
        return Redactor(kinds, **config.model_dump(exclude={"builtin"}))
    if redaction is None or isinstance(redaction, NoRedaction):
        return Redactor()
    return redaction


def redaction_of(workspace: Workspace) -> Redaction:
    """The redaction for this workspace's cases. Raises `ConfigError` if it cannot be known."""
    problems = Problems()
    config = load_workspace_config(workspace, problems)
    # Errors in zolva.yaml could hide its redaction file. Errors in an agent's file could not.
    if broken := [problem for problem in problems.errors if problem.file in workspace.variants("zolva")]:
        raise ConfigError(broken)
    problems, path = Problems(), config.settings.redaction
    redactor = Redactor.load(workspace, path, problems) if path else None
    problems.raise_if_any()
    return with_default_kinds(redactor)


def redacted_turns(failure: Failure, redaction: Redaction) -> list[str]:
    return _masked(failure, redaction)[1]


def _masked(failure: Failure, redaction: Redaction) -> tuple[Masker, list[str]]:
    """A masker, and the customer's masked messages.

    The masker sees the tool results first, since only they may show that a value is personal.
    """
    masker = redaction.masker({})
    results = [json.loads(entry.content) for entry in failure.transcript if entry.role == "tool"]
    masker.mask_data([failure.customer_turns, results])
    return masker, [masker.mask(text) for text in failure.customer_turns]


def case_for(
    failure: Failure,
    redaction: Redaction,
    *,
    turns: Sequence[str] | None = None,
    customer_ref: str = "",
) -> dict[str, Any]:
    """The failure's case.

    `turns` are the redacted messages as a person edited them. `customer_ref` names a sample customer.
    """
    masker, said = _masked(failure, redaction)
    if turns is not None:
        said = [masker.mask(masker.unmask(text)) for text in turns if text.strip()]
    if not said:
        raise FeedbackError("A test needs a message from the customer, and this failure has none.")
    case: dict[str, Any] = {
        "input": said if len(said) > 1 else said[0],
        "expect": masker.mask(masker.unmask(failure.expect)),
        "grader": "judge",
        "source": failure.id,
    }
    if customer_ref:
        case["customer_ref"] = customer_ref
    if customer_ref and failure.assurance:
        case["assurance"] = failure.assurance
    if failure.timezone:
        case["timezone"] = failure.timezone
    # A language that was detected is left to be detected again, since that may be what failed.
    given = [entry.data["language"] for entry in failure.transcript if entry.data.get("language_is_given")]
    if given:
        case["language"] = given[-1]
    if failure.cause == _CONTACT_WINDOW_RULE:
        case["now"] = failure.created_at.isoformat(timespec="minutes")
    return case


def cohorts_for(workspace: Workspace, failure: Failure) -> list[CohortFile]:
    """The cohorts that the failure's case may join."""
    agents = load_workspace_config(workspace, Problems()).agents
    cohorts = load_suite(workspace, Problems(), agents, synthetics=()).cohorts
    return [found for found in cohorts if found.spec.agent in (failure.first_agent, failure.agent)]


def default_customer(workspace: Workspace, failure: Failure, redaction: Redaction) -> str:
    """The customer that the agent's other cases use most, since fixtures know no real customer.

    The conversation's customer is kept if those cases use that customer, or name no customer.
    """
    known: Counter[str] = Counter()
    for cohort in cohorts_for(workspace, failure):
        for case in cohort.spec.cases:
            customer = case.within(cohort.spec).customer_ref
            if customer and not case.source:
                known[customer] += 1
    if failure.customer_ref and known and failure.customer_ref not in known:
        return known.most_common(1)[0][0]
    return redaction.masker({}).mask(failure.customer_ref or "")


def default_cohort(workspace: Workspace, failure: Failure) -> str:
    """A file of regressions, in the folder that the agent's own cohorts are in."""
    for found in cohorts_for(workspace, failure):
        if found.spec.agent == failure.first_agent and found.spec.cohort == "regressions":
            return found.file
    agent = load_workspace_config(workspace, Problems()).agents.get(failure.first_agent)
    declared = agent.evals if agent else None
    if declared and declared not in workspace and not workspace.get(f"{declared}/regressions.yaml"):
        return posixpath.join(declared, "regressions.yaml")
    return f"{COHORTS_FOLDER}/{failure.first_agent}/regressions.yaml"


def with_case(workspace: Workspace, file: str, failure: Failure, case: dict[str, Any]) -> str:
    """The text of `file`, which may be new, with the case in it. Everything else in it stays as written."""
    if not is_config(file):
        raise FeedbackError(f"A test set is a .yaml, .yml or .json file, and {file} is not.")
    if problem := path_problem(file):
        raise FeedbackError(problem)
    text, problems = workspace.get(file, ""), Problems()
    document = parse_document(file, text, problems)
    problems.raise_if_any()
    data = document.data if document else {}
    if not data:
        heading = {"cohort": _unused_name(workspace, file, failure), "agent": failure.first_agent}
        text = editing.set_value(text, (), heading, file)
    elif "cohort" not in data:
        raise FeedbackError(f'{file} is not a test set: it has no "cohort" key.')
    elif data.get("agent") not in (failure.first_agent, failure.agent):
        raise FeedbackError(
            f"{file} tests {data.get('agent')}, and this failure is {failure.first_agent}'s. "
            "A test set has one agent, so choose another."
        )
    # An earlier attempt to accept this failure may have been interrupted after it wrote the case.
    if earlier := case_indexes(text, file, {failure.id}):
        text = editing.set_value(text, ("cases", earlier[0]), case, file)
    else:
        text = editing.append(text, ("cases",), case, file)
    load_suite(Workspace({file: text}), problems, cohorts=[file], synthetics=())
    problems.raise_if_any()
    return text


def _unused_name(workspace: Workspace, file: str, failure: Failure) -> str:
    taken = {found.spec.cohort for found in cohorts_for(workspace, failure)}
    stem = posixpath.splitext(file)[0]
    return stem if posixpath.basename(stem) in taken else posixpath.basename(stem)
