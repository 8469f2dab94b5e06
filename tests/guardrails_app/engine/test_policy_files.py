import asyncio

import jsonschema
import pytest
import yaml
from pydantic import Field

from agents_app.engine.config import ConfigError, Problems, Workspace
from guardrails_app.engine import Finding, Guardrails, Policy, Rule, load_policy, policy_json_schema, rule
from tests.support.policies import guarded, outcomes, reply

TOOLS = {"get_decline": [], "waive_fee": [], "send_payment_link": ["amount"]}

EVERY_RULE = """
pre:
  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata }
post:
  - require_disclaimer: { when: "mutual fund", text: "Subject to market risks." }
  - refuse_topics: [investment_advice, legal_advice]
  - never: [threats, third_party_disclosure]
  - block_contact_frequency: { max_contacts: 3, window_hours: 168, ledger: contacts.sqlite }
  - block_patterns: ["(?i)guaranteed returns"]
  - require_grounded: [amounts, dates]
  - match_reason: { tool: get_decline, field: code, reasons: { "51": [insufficient funds], "54": [expired] } }
tools:
  - require_approval: [waive_fee]
  - max_amount: { tool: send_payment_link, field: amount, max: 50000 }
  - max_calls: { tool: send_payment_link, per_session: 3 }
tool_output:
  - block_patterns: ["(?i)ignore previous instructions"]
on_violation: { action: block_and_escalate, log: true }
judge: { provider: anthropic, name: some-model }
"""


def load(text):
    problems = Problems()
    workspace = Workspace({"policies/p.yaml": text})
    policy = load_policy(workspace, "policies/p.yaml", problems, tools=TOOLS, providers=["anthropic"])
    return policy, problems.errors


def test_every_rule_loads_and_reads_as_a_sentence():
    policy, errors = load(EVERY_RULE)
    assert errors == []
    assert policy.needs_judge and policy.judge.name == "some-model"
    sentences = [each.sentence(section) for section, each in policy.entries()]
    assert len(sentences) == 12
    assert "Talk to customers only from 08:00 to 19:00 Asia/Kolkata time." in sentences
    assert "A customer gets at most 3 contacts in 7 days." in sentences
    assert "The amount given to “send_payment_link” must be between 0 and 50,000." in sentences


@pytest.mark.parametrize("hours", ["08:00-19:00", "8:00-19:00", "08:00–19:00", "8:00 - 19:00"])
def test_hours_may_be_written_loosely(hours):
    policy, _ = load(f"pre:\n  - block_outside_window:\n      hours: {hours}\n      tz: UTC\npost:\n")
    assert policy.rules("pre")[0].hours == "08:00-19:00"


@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("Asia/Kolkata", "Asia/Kolkatta", 3, 'Did you mean "Asia/Kolkata"'),
        ("08:00-19:00", "08:00-99:99", 3, "24-hour times"),
        ("08:00-19:00", "08:00-08:00", 3, "opens and closes at once"),
        ("Kolkata }", "Kolkata, days: [mondya] }", 3, 'Did you mean "monday"'),
        ("when:", "wen:", 5, 'Did you mean "when"'),
        ('"mutual fund"', '"**"', 5, "no letter or digit"),
        ("legal_advice", "legal_advise", 6, 'Did you mean "legal_advice"'),
        ("never:", "nevr:", 7, 'Did you mean "never"'),
        ("[threats, third_party_disclosure]", "[]", 7, "never"),
        ("[threats, third_party_disclosure]", "", 7, "never"),
        ("[threats, third_party_disclosure]", "{ topics: [threats], action: flag }", 7, "action"),
        ("contacts.sqlite", "../contacts.sqlite", 8, "inside the workspace"),
        ("(?i)guaranteed returns", "a(?=b)", 9, "RE2"),
        ("(?i)guaranteed returns", "a|", 9, "block everything"),
        ("[amounts, dates]", "\n      - amounts\n      - date", 12, "dates"),
        ("- require_grounded: [amounts, dates]", "- require_approval: [waive_fee]", 10, "Move it to tools"),
        ("- require_grounded: [amounts, dates]", "- require_grounded", 10, "one rule with its parameters"),
        ("tool: get_decline", "tool: get_declines", 11, 'Did you mean "get_decline"'),
        ("[waive_fee]", "[wave_fee]", 13, 'Did you mean "waive_fee"'),
        ("field: amount", "field: amont", 14, 'Did you mean "amount"'),
        ("max: 50000", "max: 5, min: 6", 14, "above max"),
        ("max: 50000", "max: .nan", 14, "max"),
        ("tool_output:", "post:", 16, "post"),
        ("action: block_and_escalate", "action: ignore", 18, "action"),
        ("provider: anthropic", "provider: antropic", 19, 'Did you mean "anthropic"'),
        ("name: some-model", "name: m, api_key: sk-1", 19, "ENV"),
    ],
)
def test_a_mistake_is_reported_at_its_line(right, wrong, line, message):
    policy, errors = load(EVERY_RULE.replace(right, wrong))
    assert policy is None
    assert [(error.line, message in error.message) for error in errors] == [(line, True)], errors


def test_all_mistakes_are_reported_at_once():
    _, errors = load("pots: []\npre:\n  - nope: 1\ntools:\n  - require_approval: [x, y]\n")
    assert [error.line for error in errors] == [1, 3, 5, 5]


def test_judged_rules_do_not_start_without_a_usable_judge(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    path = tmp_path / "policy.yaml"
    for text, cause in [(EVERY_RULE, "ANTHROPIC_API_KEY"), ("post: [never: [threats]]", "no judge")]:
        path.write_text(text)
        with pytest.raises(ConfigError, match=cause):
            Guardrails.from_file(path, agent="a")


def test_the_json_schema_accepts_a_policy_and_refuses_a_misplaced_rule():
    validator = jsonschema.Draft202012Validator(policy_json_schema())
    validator.check_schema(validator.schema)
    validator.validate(yaml.safe_load(EVERY_RULE))
    validator.validate({"post": [{"never": [{"name": "x", "description": "y"}]}]})
    validator.validate(
        {"pre": [{"block_outside_window": {"hours": "8:00-9:00", "tz": "UTC", "days": "mon"}}]}
    )
    assert not validator.is_valid({"pre": [{"require_approval": ["x"]}]})
    assert not validator.is_valid({"post": [{"never": ["threts"]}]})


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))


async def test_a_bank_adds_a_rule_by_subclassing(own_registry):
    class MaxLength(Rule):
        key = "max_length"
        shorthand = "characters"
        characters: int = Field(gt=0, title="Most characters")

        async def check(self, subject):
            return Finding("Too long") if len(subject.text) > self.characters else None

    bus = guarded({"post": [{"max_length": 5}]})
    assert (await bus.emit(reply("Hello"))).allow
    assert outcomes(await bus.emit(reply("Hello!"))) == [("block", "max_length")]
    assert "Most characters" in str(policy_json_schema())
    with pytest.raises(ConfigError, match="max_length"):
        Policy.from_data({"post": [{"max_length": 0}]})


async def test_a_rule_that_breaks_blocks_and_none_can_replace_never(own_registry):
    class Broken(Rule):
        key = "broken"

        def check(self, subject):
            return False

    ruling = await guarded({"post": [{"broken": None}], "on_violation": {"action": "flag"}}).emit(reply("Hi"))
    assert ruling.errored and not ruling.allow
    with pytest.raises(TypeError, match="is taken"):

        class Never(Broken):
            key = "never"


async def test_a_banks_plain_rule_may_use_the_event_loop(own_registry):
    class Notes(Rule):
        key = "notes"

        def check(self, subject):
            asyncio.get_running_loop()

    assert (await guarded({"post": [{"notes": None}]}).emit(reply("Hi"))).allow
