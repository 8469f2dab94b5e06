"""What `zolva validate` says about a procedure, and on which line."""

import json
import time

import pytest
from jsonschema import validate

from agents_app.engine.config import Problems, Workspace, parse_document
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.tools import ToolRegistry
from tests.support.actions import DISPUTE, action_files, write_action_bank
from tests.support.bank import calls, says, write_files
from tests.support.cli import zolva
from tests.support.procedure_tools import REGISTRY
from zolva import AgentApp, assembly
from zolva.bridge.fake import FakeAdapter

PATH, AGENT = "procedures/card-dispute.yaml", "agents/support.yaml"
MODEL = "{ provider: openai, name: m }"
ASK = "{ id: ask, collect: { v: { type: %s } } }"
CHECK = "{ id: check, call: check_dispute, with: { transaction_id: T1 }%s }"
DONE = "{ id: done, say: Done, next: end }"
HUMAN = "{ id: human, hand_over: { reason: Help } }"


def steps(*lines):
    """A procedure whose first step is on line 4."""
    return "name: p\nwhen: Always\nsteps:\n" + "".join(f"  - {line}\n" for line in lines)


def checked(procedure=DISPUTE, agent=None, files=(), registry=REGISTRY):
    written = action_files(MODEL, procedure=procedure, files=files)
    del written["tools.py"]
    if agent:
        written[AGENT] = written[AGENT].replace(*agent)
    return assembly.check(Workspace(written), registry=registry).problems


def only(problems):
    [problem] = problems
    return str(problem)


def branching(value, *branches):
    ask = f"{{ id: ask, collect: {{ v: {value} }}, next: [{', '.join(branches)}] }}"
    return steps(ask, DONE)


def test_the_test_bank_has_no_error_and_no_warning():
    problems = checked()
    assert (problems.errors, problems.warnings) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("go_to: too_late", "go_to: to_late", 11, 'no step with the id "to_late". Did you mean "too_late"?'),
        ("next: end", "next: finish", 18, 'To finish, write "end"'),
        ("confirm: customer", "confirm: customer\n    if_declined: dne", 16, 'Did you mean "done"?'),
        ("id: done", "id: which", 16, 'An earlier step also has the id "which"'),
        ("id: done", "id: end", 16, "no step can have that id"),
        ("call: check_dispute", "call: check_disputes", 9, 'Did you mean "check_dispute"?'),
        ("[list_transactions]", "[list_transaction]", 7, 'Did you mean "list_transactions"?'),
        ("[list_transactions]", "[provide]", 7, "built-in tool"),
        ("call: check_dispute", "call: handoff", 9, '"hand_over" step'),
        ("check.eligible", "check.eligable", 11, 'has no field "eligable". Did you mean "eligible"?'),
        ("check.eligible", "check_dispute.eligible", 11, 'Write "check"'),
        ("equals: false", "equals: refused", 11, "is true or false, so this test cannot be made"),
        ("equals: false", "above: 3", 11, "is true or false, so this test cannot be made"),
        ("equals: false", "equals: null", 11, 'write "is_empty: true"'),
        ("eligible, equals: false", "status, equals: opn", 11, 'is never "opn". Did you mean "open"?'),
        ("{file.reference}", "{fil.reference}", 17, 'Did you mean "file"?'),
        ("{file.reference}", "{transaction_id.date}", 17, 'plain value, so it has no field "date"'),
        ("{file.reference}", "{which.transaction_id}", 17, 'Did you mean "transaction_id"?'),
        ("reason: The payment is too old to dispute here", 'reason: "{file.reference}"', 20, "used before"),
        ("confirm: customer", "confirm:", 15, '"confirm" has no value'),
        (
            "confirm: customer",
            "confirm: customer\n    if_declined: done",
            18,
            'after a no to the call of "file"',
        ),
        ("confirm: customer", "confirm: customer\n    if_declined: which", 16, "could repeat for ever"),
        ("next: end", "next: which", 18, 'Going back to "which" could repeat for ever'),
        ('"{transaction_id}" }\n    next', "{transaction_id} }\n    next", 10, 'in quotes, as in "{amount}"'),
        (
            '"Your dispute is open. Its reference is {file.reference}."',
            "{file.reference} it is",
            17,
            "in quotes",
        ),
        (
            "    next: [{ if: check.eligible, equals: false, go_to: too_late }]\n",
            "",
            18,
            'reach the step "too_late"',
        ),
    ],
)
def test_one_slip_in_the_dispute_is_one_error_on_its_line(old, new, line, said):
    assert old in DISPUTE
    error = only(checked(DISPUTE.replace(old, new)).errors)
    assert error.startswith(f"{PATH}:{line}: ")
    assert said in error


@pytest.mark.parametrize(
    ("procedure", "line", "said"),
    [
        (steps(ASK % "text", "{ id: again, collect: { v: {} } }"), 5, 'The step "ask" also collects "v"'),
        (steps("{ id: ask, collect: { check: {} } }", CHECK % ""), 4, "also the id of a call"),
        (steps('{ id: hi, say: "{v}" }', ASK % "text"), 4, 'used before the step "ask" has collected it'),
        (steps('{ id: ask, collect: { v: {} }, ask: "{v}?" }'), 4, "used before"),
        (
            steps(
                CHECK % ", next: [{ if: check.eligible, equals: no, go_to: b }]",
                ASK % "text",
                '{ id: b, say: "{v}" }',
            ),
            6,
            'can reach "b" without passing "ask"',
        ),
        (
            steps(
                '{ id: hi, say: "{v}" }', "{ id: ask, collect: { v: {} }, next: [{ go_to: hi, at_most: 1 }] }"
            ),
            4,
            "used before",
        ),
        (steps(DONE, "{ id: a, say: A }", "{ id: b, say: B }"), 5, 'No run can reach the step "a"'),
        (steps("{ id: a, say: A, next: a }"), 4, "could repeat for ever"),
        (
            branching("{}", "{ go_to: done }", "{ if: v, equals: a, go_to: end }"),
            4,
            'one above it has no "if"',
        ),
        (
            branching(
                "{ type: number }", "{ if: v, above: 5, go_to: end }", "{ if: v, above: 9, go_to: done }"
            ),
            4,
            "those above it come first",
        ),
        (branching("{ type: number }", "{ if: v, above: 9, below: 5, go_to: end }"), 4, "No number passes"),
        (
            branching("{ type: number }", '{ if: v, equals: "1,000", go_to: end }'),
            4,
            "compare it with a number",
        ),
        (branching("{}", "{ if: v, above: 5, go_to: end }"), 4, '"above" tests only a number'),
        (branching("{}", "{ if: v, equals: 1234, go_to: end }"), 4, 'in quotes: "1234"'),
        (branching("{ type: date }", "{ if: v, equals: 20/07/2026, go_to: end }"), 4, "the form 2026-07-20"),
        (branching("{ type: yes_no }", "{ if: v, equals: maybe, go_to: end }"), 4, "true or false"),
        (
            branching("{ type: choice, options: [lost, stolen] }", "{ if: v, one_of: [Stolen], go_to: end }"),
            4,
            'no option "Stolen". Did you mean "stolen"?',
        ),
        (
            branching("{ type: choice, options: [1, more] }", "{ if: v, equals: 1, go_to: end }"),
            4,
            'quotes: "1"',
        ),
        (
            branching("{ type: choice, options: [{ id: a, label: X }, { id: b, label: x }] }"),
            4,
            "tell them apart",
        ),
        (
            steps(
                *(f"{{ id: s{n}, say: Hi }}" for n in range(60)),
                "{ id: z, say: Z, next: [{ go_to: s0, at_most: 20 }] }",
            ),
            64,
            "over 1,000 steps",
        ),
    ],
)
def test_a_fault_in_the_flow_is_one_error_on_its_line(procedure, line, said):
    error = only(checked(procedure).errors)
    assert error.startswith(f"{PATH}:{line}: ")
    assert said in error


@pytest.mark.parametrize(
    ("value", "arguments", "said"),
    [
        ("text", "recipient: A, amont: 5", 'no parameter "amont". Did you mean "amount"?'),
        ("text", "recipient: A", 'send_money needs "amount"'),
        ("text", "recipient: A, amount: 5, customer_id: c1", 'support binds "customer_id"'),
        ("text", "recipient: A, amount: lots", 'does not accept this as "amount"'),
        ("text", "recipient: 12345678, amount: 5", "Put it in quotes"),
        ("text", "recipient: A, amount: 5, speed: slow", "'now' or 'later'"),
        ("number", 'recipient: "{v}", amount: 5', 'needs text as "recipient", and this is a number'),
        ("yes_no", 'recipient: A, amount: "{v}"', "and this is yes or no"),
        ("choice, options: [now, soon]", 'recipient: A, amount: 5, speed: "{v}"', 'the option "soon"'),
    ],
)
def test_arguments_are_checked_against_the_tools_parameters(value, arguments, said):
    error = only(
        checked(steps(ASK % value, f"{{ id: pay, call: send_money, with: {{ {arguments} }} }}")).errors
    )
    assert error.startswith(f"{PATH}:5: ")
    assert said in error


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ('from: recent, id: idd, label: "{merchant}"', 'An item of "recent" has no field "idd"'),
        ('from: recent, id: id, label: "{merchnt}"', 'Did you mean "merchant"?'),
        ("from: recent.0, id: id, label: A", '"from" must name a list'),
        ("from: recent.id, id: id, label: A", 'pick an item by its position, as in "0.id"'),
    ],
)
def test_options_from_a_result_are_checked_against_its_schema(source, said):
    ask = ASK % f"choice, options_from: {{ {source} }}"
    assert said in only(checked(steps("{ id: recent, call: list_transactions }", ask)).errors)


@pytest.mark.parametrize(
    "procedure",
    [
        # Both answers have a branch, so no run goes on to the step below without the result.
        steps(
            "{ id: ask, collect: { v: { type: yes_no } }, next: "
            "[{ if: v, equals: yes, go_to: check }, { if: v, equals: false, go_to: end }] }",
            '{ id: tell, say: "{check.status}", next: end }',
            CHECK % ", next: tell",
        ),
        # A value that only some runs collect is tested before it is used.
        steps(
            CHECK % ", next: [{ if: check.eligible, equals: true, go_to: b }]",
            ASK % "text",
            "{ id: b, say: B, "
            "next: [{ if: v, is_empty: true, go_to: end }, { if: v, equals: x, go_to: end }] }",
            '{ id: c, say: "{v}" }',
        ),
        steps(
            ASK % "text",
            CHECK % ", next: [{ if: check.eligible, equals: true, go_to: done }, { go_to: ask, at_most: 2 }]",
            HUMAN,
            DONE,
        ),
        steps(
            "{ id: recent, call: list_transactions }",
            ASK % 'choice, options_from: { from: recent, id: id, label: "{merchant}" }',
            '{ id: pay, call: refund, with: { payment: "{v}", amount: "{recent.0.amount}" } }',
        ),
        branching(
            "{ type: choice, options: [yes, no, 2.50, true] }", '{ if: v, one_of: [no, "2.50"], go_to: end }'
        ),
        branching("{ type: choice, options: [3, 6] }", "{ if: v, equals: 3, go_to: end }"),
        steps(
            "{ id: ask, collect: { code: {}, token: {}, password: { about: Their word } } }",
            '{ id: open, call: unlock, with: { password: "{password} {code} {token}" } }',
        ),
    ],
)
def test_a_sound_procedure_passes_here_and_in_the_json_schema(procedure):
    problems = checked(procedure)
    assert (problems.errors, problems.warnings) == ([], [])
    validate(parse_document(PATH, procedure, Problems()).data, PROCEDURES.json_schema())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    confirm: customer\n", "", "13: Nobody confirms this call"),
        ("[list_transactions]", "[file_dispute]", "13: The model of support may also call file_dispute"),
        ("    next: end\n", "", '16: After "done", a run goes on to "too_late"'),
        (
            "go_to: too_late",
            "go_to: too_late, at_most: 2",
            '11: Once this branch is used up, a run goes on to "file"',
        ),
        ('"{transaction_id}" }\n    next', "transaction_id }\n    next", "10: This is sent as the text"),
        ("{file.reference}", "{{file.reference}}", "17: Double braces"),
        ('"{transaction_id}" }\n    next', '"${transaction_id}" }\n    next', '10: The "$" is sent too'),
        (
            "    next: end\n",
            "    next: more\n  - id: more\n    say: It is case #1\n    next: end\n",
            "20: YAML drops",
        ),
        (
            "    next: [{",
            "    confirm: human\n    next: [{",
            "11: Whoever confirms this call is shown the name",
        ),
    ],
)
def test_a_likely_slip_is_a_warning(old, new, said):
    problems = checked(DISPUTE.replace(old, new))
    assert problems.errors == []
    assert f"{PATH}:{said}" in only(problems.warnings)


def test_words_are_checked_in_each_of_the_workspaces_languages():
    languages = {"zolva.yaml": "languages: [en, es]"}
    warnings = [str(each) for each in checked(files=languages).warnings]
    assert len(warnings) == 2
    assert f"{PATH}:15: The summary of file_dispute has no words in Spanish" in warnings[0]
    assert f'{PATH}:17: "say" has no words in Spanish' in warnings[1]
    summary = 'confirm: customer\n    summary: { en: "Dispute {transaction_id}", es: Reclamar }'
    error = only(checked(DISPUTE.replace("confirm: customer", summary), files=languages).errors)
    assert 'In Spanish, "summary" leaves out {transaction_id}' in error


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (f"[{PATH}]", PATH, '5: "procedures" must be a list'),
        (
            f"[{PATH}]",
            "[card-dispute]",
            f"5: A procedure is listed by the path of its config file, such as {PATH}",
        ),
        (f"[{PATH}]", "[support.md]", "5: A procedure is listed by the path"),
        (f"[{PATH}]", f"[{PATH}, ../{PATH}]", "is listed twice"),
        (f"[{PATH}]", f"[{PATH}, procedures/copy.yaml]", 'both name their procedure "card-dispute"'),
        ("card-dispute.yaml", "card-disputes.yaml", f'Did you mean "{PATH}"?'),
        ("[list_payees,", "[provide,", '4: "provide" is built in for an agent that has procedures'),
        (
            "customer_ref }",
            "customer_ref, transaction: session_id }",
            'to bind. Did you mean "transaction_id"?',
        ),
    ],
)
def test_an_agents_list_of_procedures_is_checked(old, new, said):
    error = only(checked(agent=(old, new), files={"procedures/copy.yaml": DISPUTE}).errors)
    assert error.startswith(AGENT)
    assert said in error


def test_a_binding_that_only_a_procedure_uses_is_accepted():
    assert checked(agent=("[list_payees, { name: send_money, confirm: customer }]", "[]")).errors == []


def test_an_agent_without_procedures_may_keep_a_tool_named_like_a_built_in():
    agent = {AGENT: f"name: support\ninstructions: support.md\nmodel: {MODEL}\ntools: [provide]\n"}
    assert 'once it lists a file under "procedures"' in only(checked(files=agent).errors)
    assert checked(files=agent, registry=ToolRegistry({"provide": REGISTRY["unlock"]})).errors == []


def test_a_tool_that_a_customer_confirms_should_have_a_summary():
    warning = only(checked(agent=("[list_payees,", "[{ name: unlock, confirm: customer },")).warnings)
    assert warning.startswith(f"{AGENT}:4: A customer is asked to confirm the name unlock")
    assert checked(agent=("[list_payees,", "[{ name: unlock, confirm: human },")).warnings == []


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("", []),
        ("tools: [{ name: send_money, confirm: customer }]", ["label_yes"]),
        ("guardrails: policies/p.yaml", ["label_yes"]),
        (f"procedures: [{PATH}]", ["label_yes", "label_continue"]),
    ],
)
def test_only_notices_that_can_be_sent_need_a_translation(lines, named):
    files = {
        "zolva.yaml": "languages: [en, sw]",
        "policies/p.yaml": "tools: [{ require_approval: [send_money], action: ask_customer }]",
        AGENT: f"name: support\ninstructions: support.md\nmodel: {MODEL}\n{lines}\n",
    }
    warning = only(each for each in checked(files=files).warnings if "These notices" in each.message)
    assert [name for name in ("label_yes", "label_continue") if name in warning] == named


def test_a_procedure_that_no_agent_lists_is_pointed_out_and_is_no_part_of_the_release(tmp_path):
    before = Workspace.from_folder(write_action_bank(tmp_path, model=MODEL)).release
    write_files(tmp_path, {"procedures/spare.yaml": DISPUTE, "procedures/other.yaml": "a: 1"})
    result = zolva("validate", tmp_path)
    assert result.exit_code == 0
    assert "procedures/spare.yaml" in result.output
    assert "other.yaml" not in result.output
    assert Workspace.from_folder(tmp_path).release == before
    assert "No agent lists this file" in only(checked(files={"procedures/spare.yaml": DISPUTE}).warnings)


async def test_a_flat_folder_runs_a_json_procedure_whose_test_is_written_as_no(tmp_path):
    files = action_files()
    data = parse_document(PATH, DISPUTE.replace("equals: false", "equals: no"), Problems()).data
    flat = {
        "support.yaml": files[AGENT].replace(PATH, "dispute.json"),
        "support.md": "Help.",
        "dispute.json": json.dumps(data),
        "spare.yaml": DISPUTE,
        "tools.py": files["tools.py"],
    }
    start, give = (
        calls("start_procedure", name="card-dispute"),
        calls("provide", values={"transaction_id": "T1"}),
    )
    model = FakeAdapter(script=[start, give, says("Done")])
    app = AgentApp.from_config(write_files(tmp_path, flat), adapter=model)
    result = await app.respond("support", "s1", "Not my payment", customer_ref="c1")
    assert result.status == "awaiting_confirmation"


def test_a_hundred_steps_with_more_paths_than_could_be_listed_are_checked_at_once():
    lines = [
        f"{{ id: s{n}, collect: {{ v{n}: {{ type: number }} }}, "
        f"next: [{{ if: v0, above: {n}, go_to: s{n + 2} }}] }}"
        for n in range(98)
    ]
    started = time.process_time()
    problems = checked(steps(*lines, "{ id: s98, say: A }", '{ id: s99, say: "{v0} {v50}" }'))
    assert '"v50" may have no value here' in only(problems.errors)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("kind", "rule", "is_warned"),
    [
        ("number", "{ figures: amounts, sources: tools }", True),
        ("date", "{ figures: dates, sources: tools }", True),
        ("date", "{ figures: amounts, sources: tools }", False),
        ("text", "{ figures: amounts, sources: tools }", False),
        ("number", "{ figures: amounts }", False),
        ("number", "{ figures: amounts, sources: [tools, customer] }", False),
        ("number", "{ figures: amounts, sources: tools, trusted_tools: check_dispute }", False),
    ],
)
def test_words_that_repeat_a_collected_figure_are_warned_of_if_grounding_would_stop_them(
    kind, rule, is_warned
):
    procedure = steps(ASK % kind, CHECK % "", '{ id: done, say: "You said {v}." }')
    written = action_files(MODEL, procedure=procedure, policy=f"post:\n  - require_grounded: {rule}\n")
    del written["tools.py"]
    problems = assembly.check(Workspace(written), registry=REGISTRY).problems
    warned = [(each.file, each.line) for each in problems.warnings if "is no source" in each.message]
    assert (problems.errors, warned) == ([], [(PATH, 6)] if is_warned else [])
