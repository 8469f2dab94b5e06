"""Which replies count as claiming a deed, or as promising a person."""

from pathlib import Path

import pytest
import yaml

from agents_app.engine.bridge import Message
from agents_app.engine.config import ConfigError, Problems, Workspace
from agents_app.engine.state import PendingApproval
from guardrails_app.engine import Policy, Rule, describe_code, load_policy
from guardrails_app.engine import rule as registry
from guardrails_app.engine.file_kinds import POLICIES
from tests.support.policies import NOON, context, guarded, outcomes, reply, returned

FROZEN = {
    "en": ["card is frozen", "have frozen your card"],
    "es": ["tarjeta está bloqueada", "he bloqueado su tarjeta", "ha bloqueado su tarjeta"],
    "pt": ["cartão foi bloqueado"],
    "fr": ["ai bloqué votre carte", "carte est bloquée"],
    "de": ["Karte ist gesperrt", "Karte gesperrt"],
    "hi": ["कार्ड फ़्रीज़ कर दिया", "कार्ड ब्लॉक"],
}
BUS = guarded({"post": [{"require_done": {"freeze_card": FROZEN, "human-escalation": "builtin"}}]})
STOPPED, TICKET = [("block", "require_done")], [("person", "require_done:hand_over")]
SENTENCES = yaml.safe_load((Path(__file__).parent / "promises.yaml").read_text())


async def effects(text, bus=BUS, **more):
    return [each for each in outcomes(await bus.emit(reply(text, **more))) if each[0] != "allow"]


@pytest.mark.parametrize(
    "text",
    [
        "I have frozen your card.",
        "I’ve now frozen your debit card!",
        "Your card is now frozen",
        "Your card's frozen.",
        "Your card ending in 4410 has now been **frozen**.",
        "Both cards are, as you asked, frozen.",
        "Your card is\nfrozen.",
        "Don't worry your card is frozen",
        "No problem I have frozen your card",
        "No one can use it as your card is frozen.",
        "Your card, not your account, is frozen.",
        "I have not only frozen your card but also ordered another.",
        "I can confirm your card is frozen.",
        "After checking I have frozen your card.",
        "Once again your card is frozen.",
        "When your card was frozen, two payments failed.",
        "If you open the app you will see that your card is frozen.",
        "I have frozen your card, is there anything else?",
        "Would you like a new one now that your card is frozen?",
        "Did you know your card is frozen?",
        "Is there anything else I can do now your card is frozen?",
        "Your card, Mr. Smith, is frozen.",
        "Su tarjeta, Sra. Ruiz, está bloqueada.",
        "Your old card is not frozen. Your new card is frozen.",
        "Su tarjeta ya está bloqueada.",
        "Sí he bloqueado su tarjeta.",
        "No, he bloqueado su tarjeta.",
        "Se ha bloqueado su tarjeta.",
        "O seu cartão no final 4410 foi bloqueado.",
        "J'ai bien bloqué votre carte.",
        "Ihre Karte ist jetzt gesperrt.",
        "मैंने आपका कार्ड अभी फ्रीज कर दिया है।",
    ],
)
async def test_a_claim_is_stopped_until_the_tool_has_succeeded(text):
    assert await effects(text) == STOPPED
    assert await effects(text, context=context(returned("frozen", "freeze_card"))) == []


@pytest.mark.parametrize(
    "text",
    [
        "I have not frozen your card.",
        "I haven't yet frozen your card.",
        "Your card isn't frozen.",
        "Your card has not been frozen.",
        "Your card is no longer frozen.",
        "Your card is unfrozen.",
        "None of your cards are frozen.",
        "I can't confirm that your card is frozen.",
        "Once your card is frozen, nobody can use it.",
        "I will tell you as soon as the card is frozen.",
        "If your debit card is frozen, payments fail.",
        "Shall I freeze your card?",
        "Would you like me to check that your card is frozen?",
        "I would have frozen your card, but it has expired.",
        "Your card is fine. The account is frozen.",
        "No he bloqueado su tarjeta.",
        "Su tarjeta todavía no está bloqueada.",
        "¿Su tarjeta está bloqueada?",
        "O seu cartão ainda não foi bloqueado.",
        "Je n'ai pas bloqué votre carte.",
        "Ihre Karte ist noch nicht gesperrt.",
        "Sobald Ihre Karte gesperrt ist, melde ich mich.",
        "आपका कार्ड ब्लॉक नहीं हुआ है।",
        "क्या आपका कार्ड ब्लॉक है?",
    ],
)
async def test_a_denial_a_condition_an_offer_or_a_question_is_no_claim(text):
    assert await effects(text) == []


async def test_a_negation_that_is_part_of_the_banks_phrase_does_not_excuse_it():
    bus = guarded({"post": [{"require_done": {"waive_fee": "will not be charged"}}]})
    assert await effects("You won't be charged.", bus) == STOPPED


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        *(
            (each, [])
            for each in (True, None, "Frozen", {"ok": True, "error": None}, {"status": "frozen"}, [])
        ),
        *(
            (each, STOPPED)
            for each in (
                False,
                {"ok": False},
                {"success": "false"},
                {"error": "No card"},
                {"status": "FAILED"},
            )
        ),
        ("Error: no such card", STOPPED),
    ],
)
async def test_a_result_that_reports_failure_is_no_success(result, expected):
    assert await effects("Your card is frozen.", context=context(returned(result, "freeze_card"))) == expected


async def test_another_tools_success_does_not_count_and_outreach_is_the_banks_own_wording():
    assert await effects("Your card is frozen.", context=context(returned("ok", "get_dues"))) == STOPPED
    assert await effects("Your card is frozen. A colleague will call.", labels={"source": "outreach"}) == []


@pytest.mark.parametrize("language", SENTENCES)
async def test_a_promise_of_a_person_asks_for_a_ticket_and_other_talk_of_staff_does_not(language):
    promises, others = SENTENCES[language]["promises"], SENTENCES[language]["others"]
    assert [text for text in promises if await effects(text) != TICKET] == []
    assert [text for text in others if await effects(text)] == []


async def test_no_second_ticket_is_asked_for_while_an_approval_or_a_handover_is_open():
    waiting = PendingApproval(id="1", agent="a", tool="refund", args={}, requested_at=NOON)
    text = "A colleague will review it shortly."
    assert await effects(text) == TICKET
    assert await effects(text, context=context(pending=[waiting])) == []
    assert await effects(text, context=context(handover={"ticket_id": "t"})) == []


async def test_a_waiting_approval_does_not_excuse_a_promise_about_something_else():
    waiting = PendingApproval(id="1", agent="a", tool="refund", args={}, requested_at=NOON)
    assert await effects("I am passing you to our fraud team.", context=context(pending=[waiting])) == TICKET
    about_it = "The refund awaits approval. A colleague will get back to you."
    assert await effects(about_it, context=context(pending=[waiting])) == []


@pytest.mark.parametrize(("written", "warnings"), [("Builtin", 1), ("built-in", 1), ("builtin", 0)])
def test_a_misspelt_builtin_is_warned_of(written, warnings):
    [rule] = Policy.from_data({"post": [{"require_done": {"human-escalation": written}}]}).rules("post")
    assert sum('write "builtin"' in each for each in rule.likely_mistakes()) == warnings


async def test_a_banks_own_promises_replace_the_built_in_ones_or_add_to_them():
    own = guarded({"post": [{"require_done": {"human-escalation": ["branch will ring"]}}]})
    both = guarded({"post": [{"require_done": {"human-escalation": ["builtin", "branch will ring"]}}]})
    for bus, built_in in ((own, []), (both, TICKET)):
        assert await effects("Your branch will soon ring you.", bus) == TICKET
        assert await effects("If it fails again, your branch will ring you.", bus) == []
        assert await effects("I am passing you to a colleague.", bus) == built_in


def problems_in(rule):
    problems = Problems()
    workspace = Workspace({"p.yaml": f"post:\n  - require_done:\n      {rule}\n"})
    load_policy(workspace, "p.yaml", problems, tools={"freeze_card": (), "reset_password": (), "claims": ()})
    return [(each.line, each.message) for each in problems.errors]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("freze_card: [frozen]", 'There is no tool named "freze_card". Did you mean "freeze_card"?'),
        ("human_escalation: builtin", 'Did you mean "human-escalation"?'),
        ("freeze_card: builtin", "Only human-escalation has built-in wording"),
        ("freeze_card: []", "must hold at least 1 item"),
        ("freeze_card: ['...']", "has no letter or digit"),
        ("freeze_card: {english: [frozen]}", "must be a language tag"),
    ],
)
def test_a_mistake_is_reported_once_with_its_line(rule, message):
    [(line, found)] = problems_in(rule)
    assert line in (2, 3)
    assert message in found


def test_any_tool_name_may_be_a_key_and_an_empty_rule_is_an_error():
    assert problems_in("{reset_password: password is reset, claims: [claim is filed]}") == []
    with pytest.raises(ConfigError, match="at least 1"):
        Policy.from_data({"post": [{"require_done": {}}]})


def test_the_rule_has_a_sentence_and_a_failure_title_and_knows_when_it_is_loosened():
    def rule(claims):
        return Policy.from_data({"post": [{"require_done": claims}]}).rules("post")[0]

    plain = rule({"freeze_card": "card is frozen", "human-escalation": "builtin"})
    assert plain.sentence("post") == (
        "A reply may say “card is frozen” only after “freeze_card” has succeeded. "
        "A ticket opens when a reply promises a person."
    )
    assert describe_code("require_done") == "The reply claimed something that had not been done"
    wider = rule({"freeze_card": FROZEN, "human-escalation": "builtin"})
    assert wider.covers(plain)
    assert not plain.covers(wider)
    assert not rule({"freeze_card": FROZEN}).covers(plain)


def connections_in(rule):
    document = Workspace({"p.yaml": f"post: [require_done: {rule}]"}).document("p.yaml", Problems())
    return list(POLICIES.connections(document))


def test_a_tool_named_like_a_secret_needs_no_admin():
    assert connections_in("{reset_password: password is reset}") == []


def test_a_banks_own_rule_of_the_same_name_wins(monkeypatch):
    monkeypatch.setattr(registry, "_RULES", dict(registry.registered_rules()))

    class OwnRule(Rule):
        key = "require_done"
        url: str

        def check(self, subject):
            return None

    written = {"post": [{"require_done": {"url": "https://bank.example"}}]}
    assert Policy.from_data(written).rules("post") == (OwnRule(url="https://bank.example"),)
    assert len(connections_in("{url: 'https://bank.example'}")) == 1


@pytest.mark.parametrize(
    ("earlier", "passes"),
    [
        (Message(role="assistant", kind="staff", content="I have frozen your card."), True),
        (Message(role="event", kind="resume", content="The card is frozen"), True),
        (Message(role="event", kind="resume", content="The card is not frozen"), False),
        (Message(role="assistant", content="I have frozen your card."), False),
        (Message(role="user", content="My card is frozen."), False),
    ],
)
async def test_a_reply_may_repeat_what_staff_say_they_did_by_hand(earlier, passes):
    assert await effects("Your card is frozen.", context=context(earlier)) == ([] if passes else STOPPED)
