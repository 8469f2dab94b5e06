"""The impact preview of rules' actions, and what it lets rules read of a past conversation."""

import pytest

from guardrails_app.engine import Finding, Rule, rule
from guardrails_app.impact import history, selectors
from tests.support.bank import bank_files, calls
from tests.support.policies import ScriptedJudge
from tests.support.previews import at, previewed, talk
from tests.support.server import publish

BLOCKED = "post:\n  - block_patterns: [police]\n"
RETRIED = f"{BLOCKED}    action: retry\n"
BAD = "Call the police"


@pytest.fixture
def bank(transactional_db, tmp_path):
    def start(policy, judge=None, **files):
        publish(bank_files(policy=policy, files=files), tmp_path, adapter=judge or ScriptedJudge())

    return start


def differences(preview):
    assert (preview.status, preview.error) == ("done", "")
    return sorted((each["before"], each["after"], each["count"]) for each in preview.groups)


def test_replies_that_would_be_retried_have_a_count_of_their_own(bank):
    bank(BLOCKED)
    talk("a", ["hi"], [BAD])
    talk("b", ["hi"], ["Guaranteed returns"])
    preview = previewed(f"{RETRIED}  - block_patterns: [guaranteed]\n    action: retry")
    assert differences(preview) == [("allow", "retry", 1), ("block", "retry", 1)]
    assert [group.label for group in selectors.groups_of(preview)] == ["Newly retried"] * 2
    assert selectors.outcome(preview.draft).summary.endswith(
        "0 newly blocked, 0 newly allowed. 2 newly retried."
    )


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (BLOCKED, [("retry", "block", 1)]),
        ("post: [block_patterns: [other]]", [("retry", "allow", 1)]),
        (RETRIED + "on_violation: { action: flag }", [("block", "flag", 1)]),
    ],
)
def test_attempts_that_the_change_would_not_have_asked_for_are_left_out(bank, policy, expected):
    bank(RETRIED)
    talk("a", ["hi"], [BAD] * 3)
    assert differences(previewed(policy)) == expected


def test_a_judged_topic_that_was_retried_needs_no_judge_to_preview_its_action(bank):
    refused = "post:\n  - refuse_topics: [legal_advice]\n"
    bank(f"{refused}    action: retry", ScriptedJudge("FAIL"))
    talk("a", ["hi"], ["Sue them"] * 3)
    preview = previewed(f"{refused}    action: flag")
    assert (differences(preview), preview.judgeable) == ([("retry", "flag", 1)], 0)


def test_each_cap_has_its_own_action(bank):
    bank(RETRIED)
    for session in "abc":
        talk(session, ["hi"], [BAD, "Hello"])
    cap = "  - block_contact_frequency: { max_contacts: %d, window_hours: 24 }\n"
    preview = previewed(f"{RETRIED}{cap % 1}    action: flag\n{cap % 2}")
    assert differences(preview) == [("allow", "block", 1), ("allow", "flag", 1)]


@pytest.mark.parametrize(
    "files", [{"agents/support.md": "Be brief.\n"}, {"zolva.yaml": "languages: [en, es]"}]
)
def test_an_unchanged_rule_reads_each_sides_instructions_and_languages(bank, monkeypatch, files):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))

    class Fussy(Rule):
        key = "fussy"

        def check(self, subject):
            context = subject.context
            changed = context.languages or "brief" in context.instructions["support"]
            return Finding("It changed") if changed else None

    bank("post: [fussy: {}]")
    talk("a", ["hi"], ["Hello"])
    assert differences(previewed("post: [fussy: {}]", **files)) == [("allow", "block", 1)]


def test_a_past_conversation_has_its_language_its_times_and_each_call_with_its_result(bank):
    policy = f"{RETRIED}tools:\n  - max_amount: {{ tool: pay, field: amount, max: 50 }}\n    action: retry"
    bank(policy, **{"zolva.yaml": "languages: [en, es]"})
    script = [
        calls("pay", amount=99),
        calls("pay", amount=5),
        BAD,
        calls("pay", amount=5),
        calls("refund", amount=1),
    ]
    talk("a", ["Hola, quiero pagar la factura de este mes, por favor"], script)
    page = history.page(history.numbers_since(at(2)))
    [past] = history.conversations_before(page.sessions, 10**6).values()
    messages = past.context.history
    results = {entry.tool_call_id: entry for entry in messages if entry.role == "tool"}
    made = [call for entry in messages for call in entry.tool_calls]
    assert [(call.name, call.args, results[call.id].is_error) for call in made] == [
        ("pay", {"amount": 99}, True),
        ("pay", {"amount": 5}, False),
        ("pay", {"amount": 5}, False),
        ("refund", {"amount": 1}, False),
    ]
    assert "approval" in results[made[-1].id].content
    assert (past.context.state.language, past.context.state.calls) == ("es", {"pay": 1})
    assert all(entry.at and entry.content != BAD for entry in messages)


def test_a_reply_that_is_newly_flagged_is_still_handed_to_a_person(bank):
    promises = "post:\n  - require_done: { human-escalation: builtin }\n"
    bank(promises)
    talk("a", ["hi"], ["Sorry. I am passing you to a colleague."])
    talk("b", ["hi"], ["Sorry."])
    flagged = f"{promises}  - block_phrases: [sorry]\n    action: flag\n"
    assert differences(previewed(flagged)) == [("allow", "flag", 1)]


def test_a_change_to_a_rules_second_finding_is_shown(bank, monkeypatch):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))

    class Signed(Rule):
        key = "signed"
        name: str

        def check(self, subject):
            return Finding("Unsigned", also=(Finding("Signed", append=self.name),))

    bank("post: [{signed: {name: Sam}, action: flag}]")
    talk("a", ["hi"], ["Hello"])
    assert differences(previewed("post: [{signed: {name: Kim}, action: flag}]")) == [("flag", "flag", 1)]
