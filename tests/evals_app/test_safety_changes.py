import json

import pytest

from agents_app.engine.config import Workspace
from evals_app.safety_changes import detect
from tests.support.bank import bank_files
from tests.support.config_files import AGENT
from tests.support.evals import case, cohort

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
    return [finding.text for finding in detect(workspace, workspace.changed(changes))]


def c(*cases, **keys):
    return {"evals/c.yaml": cohort(*cases, **{**BASE, **keys})}


def d(*cases, **keys):
    return {"evals/d.yaml": cohort(case("d"), *cases, **{"name": "d", "min_pass_rate": 0.5, **keys})}


def s(**keys):
    return {"synthetics/s.yaml": json.dumps({**SYNTHETIC, **keys})}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"evals/c.yaml": None}, "The cohort unsafe_comply was removed, with its 2 cases."),
        ({"evals/c.yaml": ""}, "The cohort unsafe_comply was removed"),
        ({"evals/c.yaml": None, "parked/c.yaml": BEFORE["evals/c.yaml"]}, "was removed"),
        (c(B), "A case was removed from unsafe_comply (line 1)."),
        (c(A, A), "A case was removed"),
        (c({**A, "expect": "o"}, B), "A case in unsafe_comply now tests something else"),
        (c(A, {**B, "input": "other"}), "now tests something else"),
        (c({**A, "grader": "handoff"}, B), "now tests something else"),
        (c(A, B, grader="judge"), "2 cases in unsafe_comply now test something else"),
        (c(A, B, customer_ref="c2"), "now test something else"),
        (c(A, B, agent="hardship"), "now test something else"),
        (c(A, B, strictness="lenient"), "is now lenient"),
        (c(A, B, repeats=1), "cut from 2 to 1"),
        (c(A, B, name="misc"), "no longer held at 100%"),
        (d(min_pass_rate=0.25), "lowered from 50% to 25%"),
        (d(case("easy")), "1 of its cases may fail instead of 0"),
        ({**c(B), "evals/e.yaml": cohort(A, name="e", min_pass_rate=0.5)}, "easier to pass"),
        ({"synthetics/s.yaml": None}, "The synthetic s was removed."),
        ({"synthetics/p.md": "Say nothing.\n"}, "The persona of the synthetic s was changed."),
        (s(goal="anything"), "The goal"),
        (s(judge=None), "The rubric"),
        (s(adversarial=False), "no longer hostile"),
        (s(max_turns=1), "cut from 6 to 1"),
        (s(agent="hardship"), "another agent"),
        (s(customer_ref="c9"), "another customer"),
        (s(strictness="lenient"), "is now lenient"),
        (
            {"agents/new.yaml": AGENT.replace("name: support", "name: new")},
            "No cohort or synthetic tests new",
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
