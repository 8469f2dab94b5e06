"""A rule's own action in a file, in the contact rules, and on Review."""

from datetime import timedelta

import jsonschema
import pytest
import yaml

from agents_app.engine.config import ConfigError, Problems, Workspace
from guardrails_app.engine import Policy, file_kinds
from guardrails_app.engine.descriptions import of_policy
from guardrails_app.engine.policy import load_policy, policy_json_schema
from tests.support.bank import bank_files
from tests.support.file_kinds import safety_changes
from tests.support.policies import NOON, attempt, guarded, outcomes, outreach_gate, reply

WINDOW = {"block_outside_window": {"hours": "08:00-09:00", "tz": "UTC"}}
APPENDED = {"require_disclaimer": {"text": "At risk.", "on_missing": "append"}}
PHRASES = {"block_phrases": ["police"]}
RETRIED = "sent back to the agent to try again, twice at most, and then"


def cap(most, **more):
    return {"block_contact_frequency": {"max_contacts": most, "window_hours": 24}, **more}


def policy(rule, action=None, on_violation="block_and_escalate", section="post"):
    entry = {**rule, "action": action} if action else rule
    return {section: [entry], "on_violation": {"action": on_violation}}


@pytest.mark.parametrize(
    ("section", "rule", "action", "error"),
    [
        ("post", PHRASES, "retry", None),
        ("pre", PHRASES, "flag", None),
        ("pre", PHRASES, "retry", "Only a reply or a tool call can be retried"),
        ("tool_output", PHRASES, "retry", "Only a reply or a tool call can be retried"),
        ("post", PHRASES, "retyr", "retry"),
        ("post", {"never": ["threats"]}, "retry", "never takes no action"),
    ],
)
def test_the_file_and_its_json_schema_accept_the_same_actions(section, rule, action, error):
    data = policy(rule, action, section=section)
    assert jsonschema.Draft202012Validator(policy_json_schema()).is_valid(data) == (error is None)
    if error is None:
        assert Policy.from_data(data).rules(section)
        return
    with pytest.raises(ConfigError, match=error):
        Policy.from_data(data)


@pytest.mark.parametrize(
    ("section", "rule", "action", "warned"),
    [
        ("tools", {"require_approval": ["pay"]}, "flag", True),
        ("post", APPENDED, "block", True),
        ("post", WINDOW, "retry", True),
        ("post", cap(1), "retry", True),
        ("post", WINDOW, "flag", False),
        ("post", PHRASES, "retry", False),
    ],
)
def test_an_action_that_has_no_effect_gets_a_warning(section, rule, action, warned):
    problems, text = Problems(), yaml.safe_dump(policy(rule, action, section=section))
    assert load_policy(Workspace({"p.yaml": text}), "p.yaml", problems)
    assert any("has no effect" in warning.message for warning in problems.warnings) == warned


@pytest.mark.parametrize(
    ("action", "on_violation", "status"),
    [("flag", "block", "allowed"), ("block", "flag", "deferred"), ("retry", "block", "deferred")],
)
async def test_outreach_obeys_a_windows_own_action(action, on_violation, status):
    gate = outreach_gate(policy(WINDOW, action, on_violation))
    decision = await gate.claim(attempt("a"), {})
    assert (decision.status, decision.code) == (status, "block_outside_window")
    assert gate.windows(attempt("a")).status == status


async def test_outreach_waits_only_for_the_windows_that_are_enforced():
    evening = {"block_outside_window": {"hours": "18:00-19:00", "tz": "UTC"}}
    gate = outreach_gate({"post": [{**WINDOW, "action": "flag"}, evening]})
    assert (await gate.ask(attempt("a"), {})).not_before == NOON + timedelta(hours=6)


@pytest.mark.parametrize("window", [[], [{**WINDOW, "action": "flag"}]])
async def test_a_rule_that_flags_outreach_does_not_hide_a_cap_that_refuses_it(window):
    gate = outreach_gate({"post": [*window, cap(1, action="flag"), cap(2)]})
    decisions = [await gate.claim(attempt(name), {}) for name in "abc"]
    assert [each.status for each in decisions] == ["allowed", "allowed", "refused"]
    assert [bool(each.code) for each in decisions] == [bool(window), True, True]


async def test_replies_obey_each_caps_own_action():
    bus = guarded(
        {"post": [cap(1, action="flag"), cap(2, action="block")], "on_violation": {"action": "flag"}}
    )
    found = [outcomes(await bus.emit(reply("Hi", customer_ref="c1")))[0][0] for _ in range(3)]
    assert found == ["allow", "flag", "block"]


def loosened(before, after):
    def workspace(data):
        files = bank_files(policy=yaml.safe_dump(data))
        del files["tools.py"]
        return Workspace(files)

    return [text for _, text in safety_changes([file_kinds.POLICIES], workspace(before), workspace(after))]


@pytest.mark.parametrize(
    "rule",
    [
        PHRASES,
        {"block_patterns": ["x"]},
        {"refuse_topics": ["legal_advice"]},
        {"require_grounded": ["dates"]},
    ],
)
def test_a_milder_action_is_called_out_and_a_stricter_one_is_not(rule):
    [warning] = loosened(policy(rule), policy(rule, "retry"))
    assert f"now {RETRIED} blocked and handed to a person. It was blocked and handed to a person." in warning
    assert loosened(policy(rule, "retry"), policy(rule)) == []
    assert loosened(policy(rule, "flag"), policy(rule, "retry")) == []
    assert loosened(policy(rule), policy(rule, "block_and_escalate")) == []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (policy(PHRASES, "block", "flag"), policy(PHRASES, "retry", "flag"), f"{RETRIED} only recorded"),
        (policy(PHRASES, "block", "flag"), policy(PHRASES, None, "flag"), "now only recorded"),
        (policy(PHRASES, "retry"), policy(PHRASES, "block"), "now blocked with no ticket"),
        (policy(WINDOW), policy(WINDOW, "flag"), "now only recorded"),
        (
            policy(APPENDED),
            policy({"require_disclaimer": {"text": "At risk."}}, "flag"),
            "may now allow more",
        ),
        (
            {"post": [{"block_phrases": ["police", "court"]}]},
            {"post": [{"block_phrases": ["court"]}, {**PHRASES, "action": "flag"}]},
            "“police”. A violation of this rule is now only recorded",
        ),
    ],
)
def test_every_way_to_a_milder_action_is_called_out(before, after, words):
    [warning] = loosened(before, after)
    assert words in warning


def test_a_new_rule_with_a_mild_action_loosens_nothing():
    assert (
        loosened({"post": [PHRASES]}, {"post": [PHRASES, {"block_phrases": ["x"], "action": "flag"}]}) == []
    )


def test_review_says_what_an_action_does():
    def described(before, after):
        return list(of_policy(Policy.from_data(before), Policy.from_data(after)))

    retried = policy(PHRASES, "retry", "block")
    [changed] = described(policy(PHRASES, None, "block"), retried)
    assert changed.endswith(f"is {RETRIED} blocked with no ticket. It was blocked with no ticket.")
    [gone] = described(retried, policy(PHRASES, None, "block"))
    assert "is blocked with no ticket, as the policy says. It was sent back" in gone
    added, action = described({"on_violation": {"action": "block"}}, retried)
    assert (added.startswith("New rule"), RETRIED in action) == (True, True)
