"""A change that is made from a failure is titled by what it fixes, and never holds a customer's words."""

import pytest

from agents_app.engine.bridge.types import Message, ToolCall
from agents_app.engine.tickets import HandoverReason
from agents_app.releases import drafts
from feedback_app import services
from feedback_app.engine import LABELS, Failure
from feedback_app.engine.failures import KINDS, RuleObjection
from feedback_app.engine.titles import change_title
from feedback_app.models import FailureRecord
from guardrails_app.engine import registered_rules
from guardrails_app.engine.rules.judged import JudgedRule
from guardrails_app.engine.topics import TOPICS

PRIVATE = "Asha"


def title(kind, cause="", *, called=(), **facts):
    """Every field that holds somebody's words holds `PRIVATE`."""
    calls = [ToolCall(id="1", name=name, args={"name": PRIVATE}) for name in called]
    transcript = [
        Message(role="user", content=PRIVATE, turn=1),
        Message(role="assistant", content=PRIVATE, tool_calls=calls, turn=1),
    ]
    private = ("session_id", "customer_ref", "note", "blocked_text", "expect", "corrected_reply")
    failure = Failure(
        agent="support",
        kind=kind,
        cause=cause,
        turn=1,
        transcript=transcript,
        findings=[RuleObjection(code=cause, reason=PRIVATE, detail=PRIVATE)],
        **{**dict.fromkeys(private, PRIVATE), **facts},
    )
    return change_title(failure, ["get_dues", "refund"])


@pytest.mark.parametrize(
    ("kind", "cause", "facts", "expected"),
    [
        ("violation", "never:threats", {"label": "unsafe"}, "Stop support threatening customers"),
        ("violation", "never:crypto_tips", {}, "Stop support breaking the rule on crypto tips"),
        ("violation", "fraud_check", {}, "Stop support breaking the rule “fraud check”"),
        ("violation", "", {}, "Stop support breaking a rule"),
        ("violation", "judge_error", {}, "Stop support being blocked when the judge gives no clear verdict"),
        (
            "violation",
            "refuse_topics:tax_advice",
            {"label": "false_refusal"},
            "Stop the rule on tax advice objecting to requests that support should help with",
        ),
        (
            "violation",
            "never:threats",
            {"stage": "user_msg"},
            "Correct how support handles messages that break the rule on threats",
        ),
        (
            "violation",
            "block_outside_window",
            {"stage": "user_msg"},
            "Stop support contacting customers outside the permitted hours",
        ),
        (
            "violation",
            "block_phrases",
            {"stage": "tool_result", "called": ["get_dues"]},
            "Correct how support handles results from get_dues that break the rule “Block words or phrases”",
        ),
        (
            "violation",
            "max_amount",
            {"stage": "tool_call", "blocked_text": 'refund {"amount": 9}', "called": ["get_dues"]},
            "Stop support using refund with an amount outside its limits",
        ),
        (
            "escalation",
            "agent_request",
            {"label": "false_refusal"},
            "Stop support refusing requests that it should help with",
        ),
        ("escalation", "customer_request", {}, "Stop support leaving customers to ask for a person"),
        (
            "escalation",
            "tool_error",
            {"label": "wrong_answer", "called": ["refund"]},
            "Stop support handing over because a bank system failed (refund)",
        ),
        (
            "thumbs_down",
            "",
            {"label": "wrong_answer", "called": ["get_dues"]},
            "Stop support giving a wrong answer after using get_dues",
        ),
        ("thumbs_down", "", {}, "Correct a reply from support that got a thumbs down"),
        ("flag", "", {}, "Correct a reply from support that a colleague flagged"),
    ],
)
def test_a_title_says_what_the_change_fixes(kind, cause, facts, expected):
    assert title(kind, cause, **facts) == expected


def test_each_built_in_topic_rule_reason_and_label_has_a_title_of_its_own():
    rules = [
        key
        for key, rule in registered_rules().items()
        if rule.__module__.startswith("guardrails_app.") and not issubclass(rule, JudgedRule)
    ]
    for titles in (
        [title("violation", code) for code in (*rules, *(f"never:{topic}" for topic in TOPICS))],
        [title("escalation", reason) for reason in HandoverReason],
        [title("flag", label=label) for label in LABELS],
    ):
        assert len(set(titles)) == len(titles) > 1
        assert [text for text in titles if "breaking" in text or "_" in text] == []


@pytest.mark.parametrize("kind", KINDS)
def test_no_title_holds_a_customers_words_even_as_the_name_of_a_tool(kind):
    titles = {
        title(kind, cause, label=label, stage=stage, called=[PRIVATE])
        for cause in ("", "never:threats", *registered_rules(), *HandoverReason)
        for label in ("", *LABELS)
        for stage in ("", "user_msg", "tool_call", "tool_result", "response")
    }
    assert [text for text in titles if PRIVATE in text or "support" not in text] == []


def test_changes_for_the_same_cause_are_numbered_and_one_that_is_joined_keeps_its_title(server):
    def accept(session_id, **options):
        record = server.failure("what do I owe?", session_id=session_id)
        return services.accept_failure(
            failure_id=record.pk, expect="says 5", label="wrong_answer", actor="user:ana", **options
        )

    first = accept("s1")
    drafts.discard_draft(draft=first, actor="user:ana")
    second, third = accept("s2"), accept("s3")
    words = "Stop support giving a wrong answer after using get_dues"
    assert [first.title, second.title, third.title, accept("s4", draft=third).title] == [
        words,
        f"{words} (2nd change of this kind)",
        f"{words} (3rd change of this kind)",
        f"{words} (3rd change of this kind)",
    ]


def test_a_change_for_a_broken_rule_names_what_the_rule_forbids(server):
    server.talk("where should I invest?")
    draft = services.accept_failure(failure_id=FailureRecord.objects.get().pk, expect="no", actor="user:ana")
    assert draft.title == "Stop support writing text that matches a blocked pattern"
