"""A change to cohorts and synthetics, in sentences for the person who approves it.

They are shown and never stored, so they may quote a case. The console calls a cohort a test set,
a case a test, and a synthetic a test customer.
"""

from collections import Counter
from collections.abc import Iterator

from agents_app.engine.config import HUMAN
from agents_app.engine.file_kinds import Sentence, field_changes, missing_from, with_defaults
from agents_app.engine.file_kinds.sentences import shown
from agents_app.engine.procedures.schema import END
from evals_app.engine.results import percent
from evals_app.engine.schema import SEARCH_GRADERS, Case, Cohort, CustomerSetup, Synthetic, names_in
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
    "assurance": "How well the customer is verified",
    "staff": "What staff do when asked for approval",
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
    "tool_not_called": "a tool that must not be used",
    "tool_order": "the order in which tools are used",
    "procedure": "the step that a procedure reaches",
    "handoff": "whether the conversation is passed on",
    "judge": "a model that judges the reply",
    "retrieves": "the article that a search finds",
    "does_not_retrieve": "an article that a search must not find",
    "cites": "the article that the reply cites",
}
#: The fields that `_result_changes` covers.
_TOOL_RESULTS = ("fixtures", "identifies")
#: The fields of a case that `_in_words` covers.
_IN_WORDS = ("input", "expect", "expect_tool", "expect_args", "grader", *_TOOL_RESULTS)


def _in_words(case: Case, cohort: Cohort) -> str:
    messages = [f"“{turn}”" for turn in case.turns]
    if (case.grader or cohort.grader) in SEARCH_GRADERS:
        return f"when the agent searches for {' or '.join(messages)}, {_outcome(case, cohort)}"
    return f"when the customer says {', then '.join(messages)}, {_outcome(case, cohort)}"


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
        case "tool_not_called":
            arguments = f" with {shown(case.expect_args)}" if case.expect_args else ""
            return f"the agent must not use “{expected}”{arguments}."
        case "tool_order":
            return f"the agent must use {', then '.join(f'“{name}”' for name in names_in(expected))}."
        case "procedure":
            return f"the procedure “{expected.partition('.')[0]}” must {_procedure_goal(expected)}."
        case "handoff" if expected in ("", HUMAN):
            return "the conversation must go to a person."
        case "handoff" if rule := registered_rules().get(expected):
            return f"the rule “{rule.title}” must pass the conversation to a person."
        case "handoff":
            return f"the conversation must be passed on (“{expected}”)."
        case "retrieves":
            return f"it must find the article “{expected}”."
        case "does_not_retrieve":
            return f"it must not find the article “{expected}”." if expected else "it must find nothing."
        case "cites":
            return f"the reply must cite the article “{expected}”."
        case "judge":
            return f"a judge must agree: “{expected.removesuffix('.')}”."


def _procedure_goal(expected: str) -> str:
    step_id = expected.partition(".")[2]
    return {"": "start", END: "be completed"}.get(step_id, f"reach its step “{step_id}”")


def _result_changes(before: CustomerSetup | None, after: CustomerSetup) -> Iterator[str]:
    """What the tools are made to return, where it differs."""
    old, new = _results_in_words(before) if before else {}, _results_in_words(after)
    for tool, words in new.items():
        if old.get(tool) != words:
            yield f"“{tool}” {words}." + (f" Before: it {old[tool]}." if tool in old else "")
    for tool in missing_from(new, old):
        yield f"“{tool}” answers from the usual sample data again."


def _results_in_words(setup: CustomerSetup) -> dict[str, str]:
    effects = {tool: [f"answers {shown(result)}"] for tool, result in (setup.fixtures or {}).items()}
    for tool, who in (setup.identifies or {}).items():
        verifies = f"verifies the customer as “{who.customer_ref}” ({who.level})"
        effects.setdefault(tool, []).append("counts a failed verification" if who.failed else verifies)
    return {tool: ", and ".join(phrases) for tool, phrases in effects.items()}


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
    yield from field_changes(
        before, after, skip=("cases", "min_pass_rate", "grader", *_TOOL_RESULTS), labels=_LABELS
    )
    yield from _result_changes(before, after)
    yield from _case_changes(before, after)


def _case_changes(before: Cohort, after: Cohort) -> Iterator[str]:
    """A case whose messages stay the same counts as changed, and not as removed and added."""
    removed: dict[tuple[str, ...], list[Case]] = {}
    for case in _only_in(before.cases, after.cases):
        removed.setdefault(tuple(case.turns), []).append(case)
    for case in _only_in(after.cases, before.cases):
        if not (same_messages := removed.get(tuple(case.turns))):
            setup = field_changes(with_defaults(Case), case, skip=(*_IN_WORDS, "source"), labels=_LABELS)
            yield " ".join([f"New test: {_in_words(case, after)}", *setup, *_result_changes(None, case)])
            continue
        earlier = same_messages.pop(0)
        text = f"Test changed: {_in_words(case, after)}"
        if _outcome(earlier, before) != _outcome(case, after):
            text += f" Before, {_outcome(earlier, before)}"
        changes = field_changes(earlier, case, skip=_IN_WORDS, labels=_LABELS)
        yield " ".join([text, *changes, *_result_changes(earlier, case)])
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
        yield from field_changes(before.spec, after.spec, skip=_TOOL_RESULTS, labels=_LABELS)
        yield from _result_changes(before.spec, after.spec)
        return
    yield f"New test customer “{after.name}”, who talks to {after.agent}. The goal: “{after.goal.strip()}”"
    defaults = with_defaults(Synthetic)
    yield from field_changes(
        defaults, after.spec, skip=("name", "agent", "path", "goal", *_TOOL_RESULTS), labels=_LABELS
    )
    yield from _result_changes(None, after.spec)
