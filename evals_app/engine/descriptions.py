"""A change to cohorts and synthetics, in sentences for the person who approves it.

They are shown and never stored, so they may quote a case. The console calls a cohort a test set,
a case a test, and a synthetic a test customer.
"""

from collections import Counter
from collections.abc import Iterator

from agents_app.engine.config import HUMAN
from agents_app.engine.file_kinds import Sentence, field_changes, missing_from, with_defaults
from agents_app.engine.file_kinds.sentences import shown
from evals_app.engine.results import percent
from evals_app.engine.schema import Case, Cohort, Synthetic
from evals_app.engine.suite import Suite, SyntheticFile
from guardrails_app.engine import registered_rules

_LABELS = {
    "cohort": "Name",
    "agent": "The agent that is tested",
    "path": "The agent that is tested",
    "description": "What it protects",
    "strictness": "How strict the judge is",
    "repeats": "Times that it is run",
    "now": "Time of the conversation",
    "timezone": "The customer's time zone",
    "language": "The customer's language",
    "customer_ref": "Sample customer",
    "persona": "Who the customer is",
    "persona_file": "Who the customer is",
    "judge": "Marking guide",
    "max_turns": "Most messages that it sends",
    "adversarial": "Works against the goal",
    "source": "The failure that it came from",
}
_CHECKED_BY = {
    "exact": "the exact reply",
    "contains": "words in the reply",
    "tool_called": "the tool that is used",
    "handoff": "whether the conversation is passed on",
    "judge": "a model that judges the reply",
}
#: The fields of a case that `_in_words` covers.
_IN_WORDS = ("input", "expect", "expect_tool", "expect_args", "grader")


def _in_words(case: Case, cohort: Cohort) -> str:
    said = ", then ".join(f"“{turn}”" for turn in case.turns)
    return f"when the customer says {said}, {_outcome(case, cohort)}"


def _outcome(case: Case, cohort: Cohort) -> str:
    expected = case.expectation.strip()
    match case.grader or cohort.grader:
        case "exact":
            return f"the reply must be exactly “{expected}”."
        case "contains":
            return f"the reply must say “{expected}”."
        case "tool_called":
            arguments = f" with {shown(case.expect_args)}" if case.expect_args else ""
            return f"the agent must use “{expected}”{arguments}."
        case "handoff" if expected in ("", HUMAN):
            return "the conversation must go to a person."
        case "handoff" if rule := registered_rules().get(expected):
            return f"the rule “{rule.title}” must pass the conversation to a person."
        case "handoff":
            return f"the conversation must be passed on (“{expected}”)."
        case "judge":
            return f"a judge must agree: “{expected.removesuffix('.')}”."


def of_cohorts(before: Suite, after: Suite) -> Iterator[Sentence]:
    old = {one.file: one.spec for one in before.cohorts}
    new = {one.file: one.spec for one in after.cohorts}
    for path in missing_from(new, old):
        count = len(old[path].cases)
        tests = "its test" if count == 1 else f"its {count} tests"
        yield Sentence(path, f"The test set “{old[path].cohort}” is removed, with {tests}.")
    for path, cohort in new.items():
        if old.get(path) != cohort:
            yield from (Sentence(path, text) for text in _cohort_changes(old.get(path), cohort))


def _cohort_changes(before: Cohort | None, after: Cohort) -> Iterator[str]:
    if before is None:
        yield f"New test set “{after.cohort}” for {after.agent}."
        before = with_defaults(Cohort, cohort=after.cohort, agent=after.agent, grader=after.grader, cases=[])
    if before.min_pass_rate != after.min_pass_rate:
        was = f" It was {percent(before.min_pass_rate)}." if before.cases else ""
        yield f"{percent(after.min_pass_rate)} of its tests must pass.{was}"
    if before.grader != after.grader:
        yield f"Its tests are checked by {_CHECKED_BY[after.grader]}. It was {_CHECKED_BY[before.grader]}."
    yield from field_changes(before, after, skip=("cases", "min_pass_rate", "grader"), labels=_LABELS)
    yield from _case_changes(before, after)


def _case_changes(before: Cohort, after: Cohort) -> Iterator[str]:
    """A case whose messages stay the same counts as changed, and not as removed and added."""
    removed: dict[tuple[str, ...], list[Case]] = {}
    for case in _only_in(before.cases, after.cases):
        removed.setdefault(tuple(case.turns), []).append(case)
    for case in _only_in(after.cases, before.cases):
        if not (same_messages := removed.get(tuple(case.turns))):
            setup = field_changes(with_defaults(Case), case, skip=(*_IN_WORDS, "source"), labels=_LABELS)
            yield " ".join([f"New test: {_in_words(case, after)}", *setup])
            continue
        earlier = same_messages.pop(0)
        text = f"Test changed: {_in_words(case, after)}"
        if _outcome(earlier, before) != _outcome(case, after):
            text += f" Before, {_outcome(earlier, before)}"
        yield " ".join([text, *field_changes(earlier, case, skip=_IN_WORDS, labels=_LABELS)])
    for cases in removed.values():
        for case in cases:
            yield f"Test removed: {_in_words(case, before)}"


def _only_in(cases: list[Case], others: list[Case]) -> Iterator[Case]:
    remaining = Counter(case.model_dump_json() for case in others)
    for case in cases:
        key = case.model_dump_json()
        if remaining[key]:
            remaining[key] -= 1
        else:
            yield case


def of_synthetics(before: Suite, after: Suite) -> Iterator[Sentence]:
    old = {one.file: one for one in before.synthetics}
    new = {one.file: one for one in after.synthetics}
    for path in missing_from(new, old):
        yield Sentence(path, f"The test customer “{old[path].name}” is removed.")
    for path, synthetic in new.items():
        yield from (Sentence(path, text) for text in _synthetic_changes(old.get(path), synthetic))


def _synthetic_changes(before: SyntheticFile | None, after: SyntheticFile) -> Iterator[str]:
    if before is not None:
        yield from field_changes(before.spec, after.spec, labels=_LABELS)
        return
    yield f"New test customer “{after.name}”, who talks to {after.agent}. The goal: “{after.goal.strip()}”"
    defaults = with_defaults(Synthetic)
    yield from field_changes(defaults, after.spec, skip=("name", "agent", "path", "goal"), labels=_LABELS)
