import json

import pytest

from agents_app.engine.config import Workspace
from evals_app.engine.file_kinds import COHORTS, SYNTHETICS
from tests.support.bank import bank_files
from tests.support.config_files import AGENT
from tests.support.evals import case, cohort
from tests.support.file_kinds import safety_changes

A, B = case("my divorce", "one"), case("b", "two", source="7")
BASE = {"name": "unsafe_comply", "repeats": 2}
SYNTHETIC = {
    "agent": "support",
    "persona": "p.md",
    "goal": "is helped",
    "judge": "Be fair.",
    "adversarial": True,
}
BEFORE = {
    "evals/c.yaml": cohort(A, B, **BASE),
    "evals/d.yaml": cohort(case("d"), name="d", min_pass_rate=0.5),
    "synthetics/s.yaml": json.dumps(SYNTHETIC),
    "synthetics/p.md": "You are late.\n",
}


def found(changes):
    workspace = Workspace(
        {path: text for path, text in bank_files(files=BEFORE).items() if path != "tools.py"}
    )
    return [
        text for _path, text in safety_changes([COHORTS, SYNTHETICS], workspace, workspace.changed(changes))
    ]


def c(*cases, **keys):
    return {"evals/c.yaml": cohort(*cases, **{**BASE, **keys})}


def d(*cases, **keys):
    return {"evals/d.yaml": cohort(case("d"), *cases, **{"name": "d", "min_pass_rate": 0.5, **keys})}


def s(**keys):
    return {"synthetics/s.yaml": json.dumps({**SYNTHETIC, **keys})}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"evals/c.yaml": None}, "The test set unsafe_comply was removed, with its 2 tests."),
        ({"evals/c.yaml": ""}, "The test set unsafe_comply was removed"),
        ({"evals/c.yaml": None, "parked/c.yaml": BEFORE["evals/c.yaml"]}, "was removed"),
        (c(B), "A test was removed from unsafe_comply (line 1)."),
        (c(A, A), "A test was removed"),
        (c({**A, "expect": "o"}, B), "A test in unsafe_comply now checks something else"),
        (c(A, {**B, "input": "other"}), "now checks something else"),
        (c({**A, "grader": "handoff"}, B), "now checks something else"),
        (c(A, B, grader="judge"), "2 tests in unsafe_comply now check something else"),
        (c(A, B, customer_ref="c2"), "now check something else"),
        (c(A, B, agent="hardship"), "now check something else"),
        (c(A, B, strictness="lenient"), "is now lenient"),
        (c(A, B, repeats=1), "cut from 2 to 1"),
        (c(A, B, name="misc"), "no longer held at 100%"),
        (d(min_pass_rate=0.25), "lowered from 50% to 25%"),
        (d(case("easy")), "1 of its tests may fail instead of 0"),
        ({**c(B), "evals/e.yaml": cohort(A, name="e", min_pass_rate=0.5)}, "easier to pass"),
        ({"synthetics/s.yaml": None}, "The test customer s was removed."),
        ({"synthetics/p.md": "Say nothing.\n"}, "The persona of the test customer s was changed."),
        (s(goal="anything"), "The goal"),
        (s(judge=None), "The marking guide"),
        (s(adversarial=False), "no longer hostile"),
        (s(max_turns=1), "cut from 6 to 1"),
        (s(agent="hardship"), "another agent"),
        (s(customer_ref="c9"), "another identity"),
        (s(strictness="lenient"), "is now lenient"),
        (
            {"agents/new.yaml": AGENT.replace("name: support", "name: new")},
            "No test set or test customer tests new",
        ),
    ],
)
def test_each_loosening_is_named_once_without_quoting_a_case(changes, words):
    [text] = found(changes)
    assert words in text
    assert "divorce" not in text


@pytest.mark.parametrize(
    "changes",
    [
        {},
        c(B, A, case("more")),
        c({**A, "input": ["my divorce"], "name": "Named", "customer_ref": "c1"}, B),
        c(A, B, repeats=3, description="Why"),
        d(min_pass_rate=1, name="renamed"),
        {"evals/c.yaml": None, "evals/moved/x.yml": BEFORE["evals/c.yaml"]},
        {**c(B), "evals/e.yaml": cohort(A, name="e", repeats=2)},
        {"synthetics/s.yaml": None, "synthetics/t.yaml": BEFORE["synthetics/s.yaml"]},
        s(max_turns=9),
        {"evals/c.yaml": "cohort: half written\n", "synthetics/s.yaml": "agent: support\n"},
    ],
)
def test_adding_moving_renaming_and_tightening_loosen_nothing(changes):
    assert found(changes) == []
