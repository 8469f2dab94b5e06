"""The procedure editor's forms, sent as a browser sends them."""

import json
import re
from copy import copy

import pytest
import yaml

from agents_app.engine.procedures import schema
from agents_app.releases import drafts, live
from tests.support.accounts import signed_in
from tests.support.actions import DISPUTE
from tests.support.changes import AGENT, draft_of, text_of
from tests.support.evals import case, cohort
from tests.support.procedures import BILINGUAL, EVERYTHING, PATH, editor, publish_bank, steps_of


@pytest.fixture
def draft(db, tmp_path, settings):
    settings.ZOLVA_WORKSPACE = None
    publish_bank(tmp_path / "bank", EVERYTHING, BILINGUAL)
    yield draft_of({})
    live.forget()


@pytest.fixture
def ann(draft):
    return signed_in("compliance", "ann")


def send(window, **typed):
    """Also sends fields that the page's script would have added."""
    window.page = window.client.post(window.url, {**window.form_with("id"), **typed}, follow=True)
    return window.page


def row(kind, key, **fields):
    return {f"{kind}-{key}-{name}": value for name, value in fields.items()}


def rewrite(draft, text):
    return drafts.save_files(draft=draft, changes={PATH: text}, actor="user:ann")


def problems_at(window, field):
    return window.page.text.partition(f'id="problems-{field}"')[2].partition("</div>")[0]


def test_the_example_has_every_key_of_the_schema():
    models = [schema.Procedure, schema.ProcedureStep, schema.Value, schema.Option, schema.OptionSource]
    fields = [
        each for model in (*models, schema.Branch, schema.HandOver) for each in model.model_fields.items()
    ]
    assert [name for name, field in fields if f"{field.alias or name}:" not in EVERYTHING] == []


def test_saving_any_form_unchanged_changes_nothing(draft, ann):
    for step in steps_of(draft):
        assert "Nothing was different" in send(editor(ann, draft, f"step={step}")).text, step
    window = editor(ann, draft)
    assert "Nothing was different" in window.submit(when=window.form_with("when")["when"]).text
    assert text_of(draft, PATH) == EVERYTHING


def test_what_each_form_shows_is_enough_to_write_its_step_afresh(draft, ann):
    steps = steps_of(draft)
    forms = {step: editor(ann, draft, f"step={step}").form_with("id") for step in steps}
    for step, form in forms.items():
        editor(ann, draft, f"step={step}").submit(remove=step)
        kind = next(kind for kind in schema.STEP_KEYS if kind in steps[step])
        window = editor(ann, draft, f"add={kind}")
        send(window, **{**form, "seen": window.form_with("id")["seen"]})
    steps["which"]["instructions"] = "Be quick.\nBe kind."  # A form drops the last line break.
    assert steps_of(draft) == steps
    assert list(steps_of(draft)) == list(steps)


def test_an_edit_rewrites_only_its_own_words_and_returns_to_the_step(draft, ann):
    page = send(editor(ann, draft, "step=which"), ask__es="¿Cuál?", **row("value", 1, about="Why"))
    assert text_of(draft, PATH) == EVERYTHING.replace("¿Qué tarjeta?", "¿Cuál?").replace(
        "What happened", "Why"
    )
    assert page.redirect_chain[-1][0].endswith("step=which")


@pytest.mark.parametrize(("old", "new"), [("person", "desk"), ("again", "retry"), ("which", "ask")])
def test_branches_follow_a_renamed_step(draft, ann, old, new):
    send(editor(ann, draft, f"step={old}"), id=new)
    assert text_of(draft, PATH) == EVERYTHING.replace(f": {old}", f": {new}")


def test_uses_of_a_result_follow_a_renamed_call(draft, ann):
    send(editor(ann, draft, "step=cards"), id="look up")
    wanted = EVERYTHING.replace("id: cards", "id: look_up").replace(" cards.", " look_up.")
    assert text_of(draft, PATH) == wanted.replace("{cards.", "{look_up.")


def test_a_renamed_value_keeps_its_place_and_its_uses_follow(draft, ann):
    send(editor(ann, draft, "step=which"), **row("value", 0, name="days"), **row("value", 2, name="card"))
    steps = steps_of(draft)
    assert [(name, each["type"]) for name, each in steps["which"]["collect"].items()] == [
        ("days", "choice"),
        ("why", "choice"),
        ("card", "number"),
    ]
    assert (steps["block"]["with"]["card_id"], steps["which"]["next"][0]["if"]) == ("{days}", "card")


def test_tests_that_expect_a_step_follow_its_rename(draft, ann):
    cases = [case(expect="card-dispute.done"), case(expect="card-dispute.done", grader="contains")]
    drafts.save_files(
        draft=draft, changes={"evals/c.yaml": cohort(*cases, grader="procedure")}, actor="user:ann"
    )
    send(editor(ann, draft, "step=done"), id="finished")
    editor(ann, draft).submit(name="lost-card", when="A card is lost")
    expected = [each["expect"] for each in yaml.safe_load(text_of(draft, "evals/c.yaml"))["cases"]]
    assert expected == ["lost-card.finished", "card-dispute.done"]


def test_a_step_moves_with_its_comments(draft, ann):
    send(editor(ann, draft, "step=which"), position="3", instructions="Be brief.")
    editor(ann, draft).submit(up="person")
    assert list(steps_of(draft)) == ["cards", "block", "done", "which", "person", "again"]
    assert "  # Both in one go.\n  - id: which\n" in text_of(draft, PATH)


def test_removing_a_step_says_what_leads_to_it_and_leaves_those_branches_as_errors(draft, ann):
    window = editor(ann, draft, "step=person")
    assert "choose another step in place of it in cards and which" in window.page.text
    assert "used in done" in editor(ann, draft, "step=block").page.text
    window.submit(remove="person")
    window = editor(ann, draft, "step=cards")
    assert "There is no step named" in problems_at(window, "branch-2-go_to")
    assert "person (no such step)" in window.page.text


def test_the_only_step_cannot_be_removed(draft, ann):
    rewrite(draft, "name: a\nwhen: b\nsteps: [{ id: hi, say: Hello }]\n")
    assert "at least one step" in editor(ann, draft, "step=hi").submit(remove="hi").text
    assert list(steps_of(draft)) == ["hi"]


COMPARISONS = [
    (["cards.code", "equals", "7"], {"equals": "7"}),
    (["cards.fee", "equals", "7"], {"equals": 7}),
    (["{cards.replaceable}", "equals", "Yes"], {"equals": True}),
    (["cards.replaceable", "no", "left over"], {"equals": False}),
    (["cards.code", "one_of", 'a, "b, c", 1'], {"one_of": ["a", "b, c", "1"]}),
    (["cards.fee", "below", "0.5"], {"below": 0.5}),
    (["cards.code", "not_empty", ""], {"is_empty": False}),
]


def test_a_branch_compares_with_a_value_of_its_subjects_type(draft, ann):
    fields = {}
    for number, (typed, _) in enumerate(COMPARISONS):
        test = dict(zip(["subject", "test", "operand"], typed, strict=True))
        fields |= row("branch", f"new{number}", **test, go_to="end", at_most="2")
    keys = [f"new{number}" for number in range(len(COMPARISONS))]
    send(editor(ann, draft, "step=cards"), branches=[*keys, "0"], **fields)
    *new, old = steps_of(draft)["cards"]["next"]
    wanted = [
        {"if": typed[0].strip("{}"), **test, "go_to": "end", "at_most": 2} for typed, test in COMPARISONS
    ]
    assert json.dumps(new) == json.dumps(wanted)
    assert "# a frozen account" in text_of(draft, PATH) and old["equals"] == "007"


MISTAKES = [
    ("done", {"id": "block"}, "Another step has that name."),
    ("done", {"id": "9 lives"}, "begin with a letter"),
    ("done", {"id": "end"}, "stands for the end"),
    ("done", {"say__es": "Hola {"}, "brace without its partner"),
    ("block", {"with-card_id": "{a b}"}, "only a name between braces"),
    ("which", row("value", 1, name="card"), "already asks for a value of that name"),
    ("which", row("value", 1, options="a\r\nA"), "twice"),
    ("which", row("value", 1, options__es="gone = Ido"), "not an option in the first box"),
    ("which", row("value", 0, source="a b"), "Choose a list"),
    ("cards", row("branch", 2, upper="1,000"), "Give a number"),
    ("again", row("branch", 0, at_most="21"), "from 1 to 20"),
]


def test_a_form_with_an_error_says_so_and_keeps_what_was_typed(draft, ann):
    windows = {step: editor(ann, draft, f"step={step}") for step in {step for step, _, _ in MISTAKES}}
    for step, typed, said in MISTAKES:
        window = copy(windows[step])
        page = send(window, **typed)
        assert (page.status_code, said in page.text) == (422, True), said
        assert {name: window.form_with("id")[name][0] for name in typed} == typed
    assert text_of(draft, PATH) == EVERYTHING


def test_unfinished_work_is_saved_with_each_problem_at_its_field(draft, ann):
    window = editor(ann, draft, "step=block")
    send(window, **{"with-card_id": "", "with-days": "{cards.fees}", "summary": "{done.x}"})
    assert steps_of(draft)["block"]["with"] == {"reason": "{why}", "days": "{cards.fees}", "notify": True}
    assert "In Spanish, this text leaves out {done.x}" in problems_at(window, "summary")
    send(window, summary="Block it for {cards.fee}")
    assert "block_card needs" in problems_at(window, "call")
    assert "Did you mean &quot;fee&quot;?" in problems_at(window, "with-days")
    assert "Needs a correction" in editor(ann, draft).page.text


ADVICE = [
    (", at_most: 2", "", "Use a branch with a limit"),
    ("if_declined: again", "if_declined: which", "give that step a branch with a limit"),
    ("    if_declined: again\n", "", "Make another step lead to it"),
    ("    next: end\n", "", "Under “Go on to”"),
    ("    confirm: customer\n", "", "Choose who must agree first"),
    ('card_id: "{card}", ', "", "Fill it in"),
]


def test_advice_is_given_in_the_forms_words_and_not_the_files(draft, ann):
    for old, new, advice in ADVICE:
        draft = rewrite(draft, EVERYTHING.replace(old, new))
        assert advice in editor(ann, draft).page.context["editor_html"]


def test_a_call_has_a_field_for_each_unbound_parameter_and_offers_earlier_values(draft, ann):
    window = editor(ann, draft, "step=block")
    fields = [name for name in window.form_with("id") if name.startswith("with-")]
    assert fields == ["with-card_id", "with-reason", "with-days", "with-notify"]
    offered = window.page.text.partition('data-offered="earlier"')[2].partition("</template>")[0]
    assert ('value="cards.fee"' in offered, 'value="why"' in offered, "block." in offered) == (
        True,
        True,
        False,
    )
    send(window, **{"with-days": "12", "with-notify": "no", "with-card_id": "12"})
    assert steps_of(draft)["block"]["with"] == {
        "card_id": "12",
        "reason": "{why}",
        "days": 12,
        "notify": False,
    }


BROKEN_STEPS = [
    "just words",
    "{ id: 7, say: Hi, call: list_cards, colour: red }",
    "{ id: a, collect: [x], tools: 3, ask: [1], next: { a: b } }",
    "{ id: a, collect: { x: { type: choice, options: [[1], { label: 2 }], options_from: 4 }, y: null } }",
    "{ id: a, call: no, with: { x: '{' }, confirm: boss, if_declined: [1], next: [3, { go_to: 4 }] }",
    "{ id: a, hand_over: now, next: end }",
    "{ id: a, say: { en: [x] }, next: [{ if: 3, one_of: a, at_most: no }] }",
]


def test_a_file_with_errors_still_opens_in_the_form(draft, ann):
    for step in BROKEN_STEPS:
        draft = rewrite(draft, f"name: a\nwhen: b\nsteps: [{step}]\n")
        window = editor(ann, draft, "step=a" if "id: a" in step else "step=1")
        assert "Needs a correction" in window.page.text, step
        assert "Name of the step" in send(window, id="b").text, step
        draft.refresh_from_db()


def test_saving_a_step_drops_a_key_that_is_an_error(draft, ann):
    rewrite(draft, "name: a\nwhen: b\nsteps: [{ id: hi, say: Hello, colour: red }]\n")
    send(editor(ann, draft, "step=hi"))
    assert steps_of(draft) == {"hi": {"id": "hi", "say": "Hello"}}


def test_two_people_who_edit_different_steps_both_keep_their_edits(draft, ann):
    bob = signed_in("compliance", "bob")
    mine = editor(ann, draft, "step=done")
    send(editor(bob, draft, "add=say"), id="hello", say="Hello", position="0")
    send(editor(bob, draft, "step=done"), id="finished")
    assert "both edits are kept" in send(mine, say="All done.").text
    steps = steps_of(draft)
    assert (next(iter(steps)), steps["finished"]["say"]["en"]) == ("hello", "All done.")


def test_a_conflict_keeps_what_was_typed_with_its_new_rows_and_saving_again_settles_it(draft, ann):
    mine = editor(ann, draft, "step=which")
    send(editor(signed_in("compliance", "bob"), draft, "step=which"), instructions="Theirs")
    new = row("value", "new3", name="seen_on", type="date")
    page = send(mine, instructions="Mine", values=["0", "1", "2", "new3"], **new)
    assert (page.status_code, "bob changed this to “Theirs”" in page.text) == (409, True)
    send(mine)
    step = steps_of(draft)["which"]
    assert (step["instructions"], step["collect"]["seen_on"]) == ("Mine", {"type": "date"})


def test_a_form_that_is_sent_twice_acts_once(draft, ann):
    window = editor(ann, draft, "add=say")
    form = {**window.form_with("id"), "id": "hello", "say": "Hello"}
    for token in ("same", "same", "another"):
        assert ann.post(window.url, {**form, "_submission": token}).status_code == 302
    assert text_of(draft, PATH).count("id: hello") == 1


def test_the_preview_draws_what_is_typed_and_stores_nothing(draft, ann):
    window = editor(ann, draft, "step=done")
    url = f"/procedures/changes/{draft.pk}/preview/?path={PATH}&step=done"
    typed = {**window.form_with("id"), "id": "bye", "say": "<b>Bye</b>"}
    assert "bye (You are editing this): Say “&lt;b&gt;Bye" in ann.post(url, typed).text
    assert ann.post(url, {"position": "x", "branches": ["<", "9"]}).status_code == 200
    assert ann.post(url.replace(PATH, AGENT), typed).status_code == 404
    assert text_of(draft, PATH) == EVERYTHING


def preview(client, draft, step, **typed):
    form = editor(client, draft, f"step={step}").form_with("id")
    url = f"/procedures/changes/{draft.pk}/preview/?path={PATH}&step={step}"
    return client.post(url, {**form, **typed}).text


def templates_in(html, attribute):
    return dict(re.findall(f'<template {attribute}="(.*?)">(.*?)</template>', html, re.DOTALL))


def test_the_preview_marks_a_mistake_as_it_is_typed_and_an_empty_field_only_after_a_refusal(draft, ann):
    found = templates_in(preview(ann, draft, "done", id="", say="Hi {"), "data-found")
    assert list(found) == ["say"] and "brace without its partner" in found["say"]
    assert list(templates_in(preview(ann, draft, "done", id="", refused="1"), "data-found")) == ["id"]
    found = templates_in(preview(ann, draft, "again", **row("branch", 0, at_most="99")), "data-found")
    assert "from 1 to 20" in found["branch-0-at_most"]


def test_the_preview_tells_what_an_edit_does_to_another_step(draft, ann):
    assert "At the step" not in preview(ann, draft, "which")
    found = templates_in(preview(ann, draft, "which", tools=["block_card"]), "data-found")
    assert "At the step block: The model of support may also call block_card itself" in found[""]


def test_a_choice_from_a_result_is_offered_its_lists_and_their_items_fields(draft, ann):
    offered = templates_in(editor(ann, draft, "step=which").page.text, "data-offered")
    assert re.findall('value="(.*?)"', offered["lists"]) == ["cards.cards"]
    assert re.findall('value="(.*?)"', offered["items of cards.cards"]) == ["id", "last4"]


def test_a_call_shows_the_tools_own_words_for_a_confirmation(draft, ann):
    assert "“Block the card {card_id}”" in editor(ann, draft, "step=block").page.text
    assert "Its own words" not in editor(ann, draft, "step=cards").page.text


def test_review_links_an_error_to_its_step_and_falls_back_to_its_line(draft, ann):
    draft = rewrite(draft, EVERYTHING.replace("    if_declined: again\n", ""))
    page = ann.get(draft.get_absolute_url()).text
    assert 'step=again">Procedure: card-dispute, step again</a>: No run can reach' in page
    assert "Make another step lead to it" in page
    draft = rewrite(draft, "colour: red\n" + EVERYTHING)
    assert "Procedure: card-dispute, line 1</a>" in ann.get(draft.get_absolute_url()).text


def test_review_tells_an_agents_two_procedures_apart_and_a_name_may_be_typed_with_spaces(draft, ann):
    ann.post(
        f"/changes/{draft.pk}/files/add/", {"kind": "procedure", "name": " lost  card", "agent": "support"}
    )
    shortcuts = (
        ann.get(draft.get_absolute_url()).text.partition('id="edit-more"')[2].partition("</section>")[0]
    )
    labels = re.findall(r'class="btn small"[^>]*>(.*?)</a>', shortcuts)
    assert {"Instructions", "Procedure: card-dispute", "Procedure: lost-card"} <= set(labels)


def test_a_procedure_of_100_steps_is_edited_and_takes_no_more(draft, ann):
    steps = [{"id": f"s{number}", "say": "Hello"} for number in range(100)]
    rewrite(draft, yaml.safe_dump({"name": "a", "when": "b", "steps": steps}))
    window = editor(ann, draft, "step=s99")
    assert "Add a step" not in window.page.text
    send(window, say="Bye")
    assert steps_of(draft)["s99"]["say"] == "Bye"
    assert "at most 100 steps" in send(editor(ann, draft, "add=say"), id="more", say="More").text


def test_agents_are_chosen_on_the_form_and_removing_the_file_takes_it_off_them(draft, ann):
    listed = text_of(draft, AGENT)
    window = editor(ann, draft)
    assert "No agent has this procedure" in window.submit(agents=[], when="Lost").text
    assert "procedures" not in text_of(draft, AGENT)
    window.submit(agents=["support"], when="Lost")
    assert yaml.safe_load(text_of(draft, AGENT)) == yaml.safe_load(listed)
    ann.post(window.url, {"_do": "remove", "seen": window.form_with("when")["seen"]})
    assert (text_of(draft, PATH), "procedures" in text_of(draft, AGENT)) == (None, False)
    ann.post(window.url, {"_do": "revert", "seen": ""})
    assert yaml.safe_load(text_of(draft, AGENT)) == yaml.safe_load(listed)


def test_an_auditor_reads_the_forms_and_is_offered_no_edit(draft):
    rewrite(draft, DISPUTE)
    page = editor(signed_in("auditor"), draft, "step=check").page.text
    assert "check.eligible" in page
    assert [
        words for words in ("Save the step", "Add a step", "Remove the", "/preview/") if words in page
    ] == []
