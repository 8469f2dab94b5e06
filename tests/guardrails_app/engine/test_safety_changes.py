import pytest

from agents_app.engine.config import Workspace
from guardrails_app.engine import file_kinds
from tests.support.bank import bank_files
from tests.support.file_kinds import safety_changes

KINDS = [file_kinds.POLICIES, file_kinds.REDACTION]
POLICY = """
pre:
  - block_outside_window: { hours: "08:00-19:00", tz: UTC, days: mon-fri }
post:
  - never: [threats, harassment]
  - refuse_topics: [legal_advice]
  - require_disclaimer: { when: [fund, bond], text: Capital at risk. }
  - block_patterns: [guaranteed, risk.free]
  - require_grounded: [amounts, dates]
  - block_contact_frequency: { max_contacts: 3, window_hours: 168 }
  - match_reason: { tool: get_dues, field: code, reasons: { "51": [no funds], "54": [expired] } }
tools:
  - require_approval: [pay, refund]
  - max_amount: { tool: pay, field: amount, max: 500 }
  - max_calls: { tool: pay, per_session: 2 }
on_violation: { action: block_and_escalate }
"""
REDACTION = (
    "builtin: [card, email, phone]\ncustom: { loan: 'LN-\\d+' }\nnever_store: [card]\nregions: [IN, GB]\n"
)


def workspace(policy=POLICY, redaction=REDACTION, **changes):
    files = bank_files(policy=policy, files={"zolva.yaml": "redaction: r.yaml", "r.yaml": redaction})
    del files["tools.py"]
    return Workspace({**files, **changes})


def found(after):
    return [text for _, text in safety_changes(KINDS, workspace(), after)]


@pytest.mark.parametrize(
    ("old", "looser", "stricter", "words"),
    [
        ("08:00-19:00", "08:00-19:01", "09:00-19:00", "Now: Talk to customers only from 08:00 to 19:01"),
        ("08:00-19:00", "18:00-09:00", "8:00–19:00", "may now allow more"),
        ("mon-fri", "mon-sat", "[mon, tue]", "Monday to Saturday"),
        ("tz: UTC", "tz: Asia/Tokyo", "tz: 'UTC'", "Asia/Tokyo"),
        ("mon-fri", "mon-fri, applies_to: outreach", "mon-fri, applies_to: all", "Start contact only"),
        (
            "threats, harassment",
            "threats",
            "harassment, threats, politics",
            "no longer checked for harassment",
        ),
        (
            "never: [threats, h",
            "refuse_topics: [threats]\n  - never: [h",
            "never: [threats]\n  - never: [h",
            "under “never”",
        ),
        ("refuse_topics: [legal_advice]", "never: [politics]", "never: [legal_advice]", "for legal advice"),
        ("[threats,", "[{name: threats, description: Only bombs.},", "[{name: threats},", "was reworded"),
        ("when: [fund, bond],", "when: [fund],", "", "mentions “fund” must"),
        ("Capital at risk.", "Fine.", "Your capital at risk!, on_missing: append", "“Fine.”"),
        ("guaranteed, risk.free", "guaranteed", "risk.free, guaranteed, sure", "may now match “risk.free”"),
        ("[amounts, dates]", "{figures: [amounts, dates], allow: [$5]}", "[dates, amounts]", "except “$5”"),
        ("max_contacts: 3", "max_contacts: 4", "max_contacts: 2", "at most 4 contacts"),
        ("window_hours: 168", "window_hours: 24", "window_hours: 200", "in 24 hours"),
        ("[no funds]", "[no funds, expired]", "[no funds, low balance]", "may now allow more"),
        ("[pay, refund]", "[refund]", "[pay]", "no longer approves “pay”"),
        ("max: 500", "max: 500, min: -1", "max: 499", "between -1 and 500"),
        ("per_session: 2", "per_session: 3", "per_session: 0", "at most 3 times"),
        ("  - max_calls", "#", "  # a note\n  - max_calls", "A rule was removed: Use “pay” at most 2"),
        ("action: block_and_escalate", "action: flag", "log: true", "now only recorded"),
        ("on_violation:", "judge: {provider: x, name: y}\non_violation:", "on_violation :", "another judge"),
        ("post:", "psot:", "post: ", "could not be compared"),
    ],
)
def test_a_looser_policy_is_called_out_and_a_stricter_one_is_not(old, looser, stricter, words):
    [(path, text)] = safety_changes(KINDS, workspace(), workspace(POLICY.replace(old, looser)))
    assert (path, text[:9]) == ("policies/support.yaml", "support: ")
    assert words in text
    assert found(workspace(POLICY.replace(old, stricter))) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("email, ", "", "Model providers will now see email addresses."),
        ("never_store: [card]", "", "Transcripts will now keep payment card numbers."),
        ("custom", "#", "Model providers will now see “loan”."),
        ("LN-", "LOAN-", "The pattern for “loan” was changed"),
        ("IN, ", "", "Local phone numbers of IN"),
        ("builtin", "biultin", "has errors"),
        ("[card, email", "[iban, email", None),
    ],
)
def test_redaction_that_hides_less_is_called_out(old, new, words):
    assert [words in text for text in found(workspace(redaction=REDACTION.replace(old, new)))] == [
        True
    ] * bool(words)


def test_unnaming_a_file_or_renaming_an_agent_hides_nothing():
    assert len(found(workspace(policy=None))) == 12
    renamed = workspace()["agents/support.yaml"].replace("name: support", "name: help")
    assert found(workspace(**{"agents/support.yaml": renamed})) == []
    looser = workspace(POLICY.replace("500", "900"), **{"agents/support.yaml": renamed})
    assert "help: A rule may now allow more" in found(looser)[0]


def test_a_pattern_that_takes_the_place_of_a_built_in_kind_is_called_out():
    before, after = "builtin: [pin]\n", "builtin: [pin]\ncustom: { pin: 'PIN\\d{4}' }\n"
    [(_, words)] = safety_changes(KINDS, workspace(redaction=before), workspace(redaction=after))
    assert "replaces the built-in one" in words
