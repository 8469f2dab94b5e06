"""What Review says about a change to a procedure, and what it calls out as less safe."""

import pytest

from agents_app.engine.config import Problems, Workspace, editing
from agents_app.engine.config.document import leaves
from agents_app.engine.config.merging import merge_file
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.releases import descriptions
from agents_app.releases.admin_only import admin_only
from agents_app.releases.safety_changes import find_safety_changes

PATH, AGENT = "procedures/refund.yaml", "agents/support.yaml"
REFUND = """\
name: refund
when: The customer wants money back
steps:
  - id: ask
    collect:
      amount: { type: number, about: What they paid }
      why: { type: choice, options: [{ id: late, label: { en: Late, es: Tarde } }, broken] }
    instructions: Be brief.
    ask: How much, and why?
    tools: [list_orders]
  - id: check
    call: check_order
    with: { amount: "{amount}" }
    next:
      - { if: check.eligible, equals: false, go_to: refused }
      - { if: amount, above: 500, go_to: large }
  - id: pay
    call: pay_back
    with: { amount: "{amount}" }
    confirm: customer
    summary: "Refund {amount}"
    if_declined: again
  - { id: done, say: "Done: {pay.receipt}", next: end }
  - { id: large, call: pay_back, with: { amount: "{amount}" }, confirm: human, next: end }
  - { id: again, say: Nothing was paid., next: [{ go_to: ask, at_most: 2 }, { go_to: end }] }
  - { id: refused, hand_over: { reason: Not eligible } }
"""
SUPPORT = f"""\
name: support
instructions: support.md
model: {{ provider: openai, name: m }}
tools: [{{ name: send, confirm: customer }}, {{ name: close, confirm: human }}]
procedures: [{PATH}]
bind: {{ customer_id: customer_ref }}
"""
BEFORE = Workspace({AGENT: SUPPORT, "agents/support.md": "Help.", PATH: REFUND})
ELIGIBLE = "      - { if: check.eligible, equals: false, go_to: refused }\n"
LARGE = "      - { if: amount, above: 500, go_to: large }\n"
REFUSED = "  - { id: refused, hand_over: { reason: Not eligible } }\n"


def edited(*pairs, path=PATH, before=BEFORE):
    text = before[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return before.changed({path: text})


def called_out(after, before=BEFORE):
    for workspace in (before, after):
        loaded = LoadedWorkspace.without_code(workspace)
        loaded.load_all()
        assert loaded.problems.errors == []
    return [each.text.removeprefix("The procedure refund ") for each in find_safety_changes(before, after)]


def described(after, path=PATH, before=BEFORE):
    return next(each.sentences for each in descriptions.between(before, after) if each.file.path == path)


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        (
            (ELIGIBLE, "", REFUSED, ""),
            [
                "no longer checks “eligible” from the step check.",
                "can now call pay_back without checking “eligible” from the step check.",
                "no longer hands over to a person at refused.",
            ],
        ),
        (
            ("above: 500", "above: 5000"),
            ["can now call pay_back without a person's approval when amount is 2,750."],
        ),
        (
            (ELIGIBLE + LARGE, LARGE + ELIGIBLE),
            [
                "can now call pay_back without checking “eligible” from the step check.",
                "can now call pay_back when “eligible” from the step check is no.",
                "no longer hands over to a person at refused when amount is 501.",
            ],
        ),
        (
            ("equals: false", "equals: true"),
            [
                "can now call pay_back when “eligible” from the step check is no.",
                "no longer hands over to a person at refused when “eligible” from the step check is no.",
            ],
        ),
        (
            ("go_to: refused", "go_to: refused, at_most: 1"),
            ["can now call pay_back when “eligible” from the step check is no."],
        ),
        (("    confirm: customer\n", ""), ["can now call pay_back without the customer's confirmation."]),
        (("confirm: human", "confirm: customer"), ["can now call pay_back without a person's approval."]),
        (
            ('    summary: "Refund {amount}"\n', ""),
            ["no longer has its own words for confirming pay_back, at the step pay."],
        ),
        (("Refund {amount}", "Refund"), ["leaves amount out of the words for confirming pay_back."]),
        (("at_most: 2", "at_most: 9"), ["may now go from again to ask 9 times. It was at most twice."]),
        (
            ('"{amount}" }\n    next', "1 }\n    next"),
            ["gives check_order something else as “amount”, at the step check."],
        ),
        (
            ("  - { id: done,", "  - { id: gift, call: give_credit }\n  - { id: done,"),
            ["calls give_credit at the step gift, and nobody confirms that."],
        ),
        (
            ("}, broken]", "}, broken, other]"),
            ["now accepts one of “Late”, “broken” or “other” as why. It accepted one of “Late” or “broken”."],
        ),
        (
            ("[list_orders]", "[list_orders, waive]"),
            ["The model of support may now call waive at the step ask of refund."],
        ),
    ],
)
def test_a_loosening_is_called_out(edits, said):
    assert called_out(edited(*edits)) == said


def test_renaming_a_value_is_not_called_out_and_hides_no_loss():
    renamed = ("amount: { type", "paid: { type", "{amount}", "{paid}", "if: amount", "if: paid")
    assert called_out(edited(*renamed)) == []
    assert called_out(edited(*renamed, "above: 500", "above: 5000")) == [
        "can now call pay_back without a person's approval when amount is 2,750."
    ]
    another_value = edited(*renamed, "What they paid", "What they want")
    assert "gives pay_back something else as “amount”, at the step pay." in called_out(another_value)


def test_a_new_way_round_a_check_is_called_out():
    shortcut = "    tools: [list_orders]\n    next: [{ if: why, equals: late, go_to: pay }]\n"
    said = called_out(edited("    tools: [list_orders]\n", shortcut))
    assert (
        said[0] == "can now call pay_back without checking “eligible” from the step check or checking amount."
    )


def test_a_call_that_now_follows_a_no_is_called_out():
    before = edited(
        "  - { id: done,", "  - { id: ship, call: send_letter }\n  - { id: done,", "{pay.receipt}", ""
    )
    after = edited("[{ go_to: ask, at_most: 2 }, { go_to: end }]", "ship", before=before)
    assert called_out(after, before) == [
        "can now call send_letter without first calling pay_back or the customer's confirmation of pay_back."
    ]


@pytest.mark.parametrize(
    "edits",
    [
        ("How much, and why?", "Tell me more", "Be brief.", "Be kind.", "Refund {", "Pay back {"),
        ("at_most: 2", "at_most: 1"),
        (
            "id: check",
            "id: look",
            "check.eligible",
            "look.eligible",
            "refused",
            "to_staff",
            "id: ask",
            "id: q",
            ": ask,",
            ": q,",
        ),
        ("    call: check_order\n", "    call: check_order\n    confirm: customer\n"),
        (LARGE, "      - { if: amount, above: 9000, go_to: refused }\n" + LARGE),
        (
            ELIGIBLE + LARGE,
            ELIGIBLE + "      - { if: amount, below: 500, go_to: pay }\n"
            "      - { if: amount, equals: 500, go_to: pay }\n      - { go_to: large }\n",
        ),
        ("}, broken]", "}]"),
    ],
)
def test_a_change_that_is_as_safe_or_safer_is_not_called_out(edits):
    assert called_out(edited(*edits)) == []


def test_a_lower_threshold_for_a_handover_is_not_called_out_and_a_higher_one_is():
    before = edited(LARGE, "      - { if: amount, above: 9000, go_to: refused }\n" + LARGE)
    assert called_out(edited("9000", "8000", before=before), before) == []
    assert called_out(edited("9000", "9500", before=before), before) == [
        "can now call pay_back when amount is 9,250."
    ]


@pytest.mark.parametrize(
    ("old", "new", "said", "warned"),
    [
        (
            "{ name: send, confirm: customer }",
            "send",
            "support no longer asks the customer before it uses “send”.",
            ["support may call send without the customer's confirmation."],
        ),
        (
            "close, confirm: human",
            "close, confirm: customer",
            "The customer must confirm each use of “close”.",
            ["support may call close without a person's approval. The customer confirms instead."],
        ),
        (
            "send, confirm: customer",
            "send, confirm: human",
            "A person must approve each use of “send”.",
            ["support may call send without the customer's confirmation. A person approves instead."],
        ),
        (
            f"[{PATH}]",
            "[]",
            f"support may no longer start the procedure in “{PATH}”.",
            [f"support no longer follows the procedure in {PATH}."],
        ),
        (
            "tools: [",
            "tools: [pay_back, ",
            "support may use “pay_back”.",
            [
                "support gains the tool pay_back.",
                "The model of support may now call pay_back itself. "
                "Until now only a procedure could, so the model can skip the steps before that call.",
            ],
        ),
    ],
)
def test_a_change_to_an_agents_confirmations_or_procedures_is_described_and_called_out(
    old, new, said, warned
):
    after = edited(old, new, path=AGENT)
    assert said in described(after, AGENT)
    assert called_out(after) == warned


def test_a_confirmation_that_a_procedure_had_from_its_agent_cannot_go_unnoticed():
    before = edited(
        "tools: [",
        "tools: [{ name: check_order, confirm: human }, { name: list_orders, confirm: human }, ",
        path=AGENT,
    )
    said = " ".join(called_out(BEFORE, before))
    assert "can now call check_order without a person's approval." in said
    assert "may now call list_orders unconfirmed" in said


def test_a_longer_time_to_confirm_is_called_out():
    longer, shorter = (BEFORE.changed({"zolva.yaml": f"confirmations: {{ minutes: {n} }}"}) for n in (60, 2))
    assert described(longer, "zolva.yaml") == [
        "Minutes for which a customer's yes is accepted: now 60. It was 5."
    ]
    assert called_out(longer) == ["A customer's yes is accepted for longer after the question: 60 minutes."]
    assert called_out(shorter) == []


def test_a_new_procedure_is_described_whole_and_a_removed_one_is_named():
    without = edited(f"[{PATH}]", "[]", path=AGENT).changed({PATH: None})
    sentences = described(BEFORE, before=without)
    assert sentences[0] == "New procedure for support: refund."
    assert sentences[4] == (
        "Step 3, pay: Call pay_back. The input “amount”: the value of amount. Confirmation: the customer "
        "confirms. The words to confirm: “Refund {amount}”. After a no: go to again. "
        "What follows: go to done."
    )
    assert called_out(BEFORE, without) == [
        f"support gains the procedure in {PATH}.",
        "The model of support may now call list_orders at the step ask of refund.",
        "calls check_order at the step check, and nobody confirms that.",
    ]
    assert described(without) == ["The procedure refund is removed from support."]
    assert admin_only(BEFORE, base=without) == admin_only(without, base=BEFORE) == []


def test_a_changed_branch_is_described_with_what_it_was():
    assert described(edited("above: 500", "above: 800")) == [
        "Step check, what follows: now if “eligible” from the step check is no, go to refused; if amount is "
        "above 800, go to large; otherwise go to pay. It was: if “eligible” from the step check is no, "
        "go to refused; if amount is above 500, go to large; otherwise go to pay.",
        "This procedure is used by support.",
    ]


def test_every_value_in_the_file_is_in_the_description_when_it_changes():
    tried = 0
    for at, value in leaves(BEFORE.document(PATH, Problems()).data):
        other = (
            not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else f"{value}_x"
        )
        sentences = described(BEFORE.changed({PATH: editing.set_value(REFUND, at, other)}))
        if "has errors" not in sentences[0]:
            tried += 1
            assert isinstance(other, bool) or str(other).split(".")[-1].split()[-1] in " ".join(sentences), at
            assert sentences[-1] == "This procedure is used by support."
    assert tried > 20


def test_a_procedure_with_errors_is_not_taken_for_a_removed_one():
    broken = edited("go_to: large", "go_to: nowhere")
    assert described(broken) == ["This file has errors, so the change cannot be described."]
    assert find_safety_changes(BEFORE, broken) == []


def test_an_editor_who_is_no_admin_may_name_a_password_or_a_link_in_a_procedure():
    after = edited(
        "      amount:",
        "      password: {}\n      amount:",
        "Nothing was paid.",
        '"See https://bank.example"',
    )
    assert called_out(after) == admin_only(after, base=BEFORE) == []


def test_two_peoples_edits_to_one_procedure_are_merged_step_by_step():
    done = '  - { id: done, say: "Done: {pay.receipt}", next: end }\n'
    mine = REFUND.replace(done, "").replace(REFUSED, REFUSED + done.replace("Done", "Paid"))
    theirs = REFUND.replace('receipt}", next: end', 'receipt}", next: refused').replace("500", "300")
    merged = merge_file(PATH, REFUND, mine, theirs)
    assert not merged.clashes
    assert merged.text().endswith(REFUSED + '  - { id: done, say: "Paid: {pay.receipt}", next: refused }\n')
    assert "above: 300" in merged.text()
    ours, others = (REFUND + f"  - {{ id: bye, say: {words} }}\n" for words in ("Bye", "Thanks"))
    assert len(merge_file(PATH, REFUND, ours, others).clashes) == 1


def test_two_people_can_each_give_an_agent_its_first_procedure():
    base = SUPPORT.replace(f"procedures: [{PATH}]\n", "")
    merged = merge_file(AGENT, base, base + "procedures: [a.yaml]\n", base + "procedures: [b.yaml]\n")
    assert not merged.clashes
    assert "procedures: [b.yaml, a.yaml]" in merged.text()
