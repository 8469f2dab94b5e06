"""Two people save from pages that both opened before either saved."""

import pytest

from agents_app.releases import drafts, privacy
from agents_app.releases.errors import ChangeRefused, EditConflict
from agents_app.releases.models import Draft
from tests.support.changes import (
    AGENT,
    ANN,
    BOB,
    CASES,
    COHORT,
    LINES,
    MD,
    POLICY,
    Window,
    draft_of,
    editor_url,
    live_text,
    ship,
    text_of,
)

pytestmark = pytest.mark.usefixtures("first")

REDACTION, SYNTHETIC = "policies/redaction.yaml", "synthetics/s.yaml"
FILES = {
    POLICY: (
        "post:\n  - block_patterns: [forbidden]  # counsel\n"
        "tools:\n  - max_calls: { tool: pay, per_session: 2 }\n"
        "  - max_amount: { tool: pay, field: amount, max: 500 }  # rupees\n"
    ),
    COHORT: f"{CASES}  - {{ input: fee, expect: five, source: f1 }}\n  - {{ input: bye, expect: bye }}\n",
    REDACTION: "# Hidden.\nbuiltin: [phone, card]  # the usual\n",
    SYNTHETIC: "agent: support  # weekly\npersona: You are late.\ngoal: is helped\n",
}


@pytest.fixture
def draft():
    return draft_of(FILES)


@pytest.fixture
def windows(client_as, draft):
    ann, bob = client_as("compliance", "ann"), client_as("compliance", "bob")

    def open_both(path, anns="", bobs=""):
        return Window(ann, editor_url(draft, path) + anns), Window(bob, editor_url(draft, path) + bobs)

    return open_both


def test_lines_that_two_people_add_to_one_text_are_both_saved(draft, windows):
    ann, bob = windows(MD)
    ann.submit(_do="text", text=f"{LINES}Ann's.\n")
    saved = bob.submit(_do="text", text=f"{LINES}Bob's.\n")
    assert text_of(draft) == f"{LINES}Ann's.\nBob's.\n"
    assert "ann edited this file meanwhile, and both edits are kept" in saved.text


@pytest.mark.parametrize(
    ("path", "anns", "bobs", "edits"),
    [
        (
            AGENT,
            ("", {"say-handover": "Wait"}),
            ("", {"say-blocked": "Sorry"}),
            [("# The front line.\n", "messages:\n  handover: Wait\n  blocked: Sorry\n# The front line.\n")],
        ),
        (
            AGENT,
            ("", {"tool-pay": "approval"}),
            ("", {"tool-get_dues": "", "model": "m2"}),
            [("get_dues, pay,", "{ name: pay, confirm: human },"), ("name: m }", "name: m2 }")],
        ),
        (
            POLICY,
            ("&add=post.block_patterns", {"patterns": "alpha"}),
            ("&add=post.block_patterns", {"patterns": "omega"}),
            [("# counsel\n", "# counsel\n  - block_patterns: [alpha]\n  - block_patterns: [omega]\n")],
        ),
        (
            POLICY,
            ("&rule=post.0", {"patterns": "forbidden\nalpha"}),
            ("&rule=post.0", {"patterns": "forbidden\nomega"}),
            [("[forbidden]", "[forbidden, alpha, omega]")],
        ),
        (
            POLICY,
            ("", {"remove": "tools.0"}),
            ("&rule=tools.1", {"max": "400"}),
            [("  - max_calls: { tool: pay, per_session: 2 }\n", ""), ("500", "400")],
        ),
        (
            REDACTION,
            ("", {"builtin": ["phone", "card", "iban"]}),
            ("", {"builtin": ["card"]}),
            [("phone, card", "card, iban")],
        ),
        (
            COHORT,
            ("", {"grader": "exact"}),
            ("&case=0", {"expect": "hello"}),
            [("contains", "exact"), ("expect: hi", "expect: hello")],
        ),
        (
            COHORT,
            ("&case=0", {"turn_0": "hi", "remove": "1"}),
            ("&case=2", {"expect": "later"}),
            [("  - { input: hi, expect: hi }\n", ""), ("expect: bye", "expect: later")],
        ),
        (
            SYNTHETIC,
            ("", {"goal": "is told the fee"}),
            ("", {"persona": "You are cross."}),
            [("is helped", "is told the fee"), ("late", "cross")],
        ),
    ],
)
def test_a_form_from_an_older_page_is_applied_to_the_newest_file(draft, windows, path, anns, bobs, edits):
    both = text_of(draft, path)
    for old, new in edits:
        both = both.replace(old, new)
    ann, bob = windows(path, anns[0], bobs[0])
    statuses = [ann.submit(**anns[1]).status_code, bob.submit(**bobs[1]).status_code]
    assert (statuses, text_of(draft, path)) == ([200, 200], both)


@pytest.mark.parametrize(
    ("path", "query", "field", "anns", "bobs"),
    [
        (AGENT, "", "say-handover", "Annwords", "Bobwords"),
        (POLICY, "&rule=tools.1", "max", "400", "300"),
        (REDACTION, "", "custom", "loan: Annwords", "loan: Bobwords"),
        (COHORT, "", "description", "Annwords", "Bobwords"),
        (COHORT, "&case=1", "turn_0", "Annwords", "Bobwords"),
    ],
)
def test_the_same_field_is_a_conflict_in_the_form_and_saving_again_settles_it(
    draft, windows, path, query, field, anns, bobs
):
    ann, bob = windows(path, query, query)
    ann.submit(**{field: anns})
    theirs = text_of(draft, path)

    refused = bob.submit(**{field: bobs})
    assert (refused.status_code, text_of(draft, path)) == (409, theirs)
    assert bob.form_with(field)[field] == [bobs]
    assert anns.removeprefix("loan: ") in refused.context["form"].errors[field][0]

    assert bob.submit(**{field: bobs}).status_code == 200
    assert text_of(draft, path) == theirs.replace(anns, bobs)


def test_saving_again_replaces_only_the_value_that_was_shown(draft, windows):
    ann, bob = windows(AGENT)
    ann.submit(**{"say-handover": "Ann's first", "say-blocked": "Ann's other"})
    assert bob.submit(**{"say-handover": "Bob's", "model": "m2"}).status_code == 409
    ann.submit(**{"say-handover": "Ann's second"})
    assert bob.submit(model="m2").status_code == 409
    assert bob.submit(model="m2").status_code == 200
    agent = drafts.runtime(Draft.objects.get()).agents["support"]
    assert (agent.messages.handover, agent.messages.blocked, agent.model.name) == (
        "Bob's",
        "Ann's other",
        "m2",
    )


def test_the_same_line_is_a_conflict_in_the_text_editor_which_keeps_their_other_edits(draft, windows):
    ann, bob = windows(POLICY)
    ann.submit(_do="text", text=FILES[POLICY].replace("500", "400").replace("counsel", "legal"))
    refused = bob.submit(_do="text", text=FILES[POLICY].replace("500", "300"))
    assert (refused.status_code, "max: 400" in text_of(draft, POLICY)) == (409, True)
    bob.submit(_do="text", text=refused.context["text"])
    assert text_of(draft, POLICY) == FILES[POLICY].replace("500", "300").replace("counsel", "legal")


def test_editing_a_rule_that_was_removed_meanwhile_says_so_and_can_put_it_back(draft, windows):
    ann, bob = windows(POLICY, "", "&rule=tools.0")
    ann.submit(remove="tools.0")
    refused = bob.submit(per_session="1")
    assert (refused.status_code, "Removed" in refused.text) == (409, True)
    bob.submit(per_session="1")
    assert text_of(draft, POLICY) == FILES[POLICY].replace("per_session: 2", "per_session: 1")


def test_a_file_that_was_edited_meanwhile_is_removed_only_at_the_second_asking(draft, windows):
    ann, bob = windows(SYNTHETIC)
    ann.submit(goal="is told the fee")
    assert bob.submit(_do="remove").status_code == 409
    assert bob.form_with("goal")["goal"] == ["is told the fee"]
    bob.submit(_do="remove")
    assert text_of(draft, SYNTHETIC) is None


def test_a_form_opened_before_an_erasure_cannot_write_the_erased_case_over_its_neighbour(draft, windows):
    _ann, bob = windows(COHORT, "", "&case=1")
    privacy.erase_cases(sources=["f1"])
    assert bob.submit(expect="six").status_code == 409
    assert text_of(draft, COHORT) == f"{CASES}  - {{ input: bye, expect: bye }}\n"

    ann, bob = windows(COHORT, "&case=0", "&case=1")
    ann.submit(expect="hello")
    bob.submit(expect="later")
    assert ["hello" in text_of(draft, COHORT), "later" in text_of(draft, COHORT)] == [True, True]


def test_a_form_that_is_refused_for_another_reason_comes_back_as_it_was_typed(windows):
    _ann, bob = windows(AGENT)
    refused = bob.submit(**{"model": "${ENV:TEST_KEY}", "say-blocked": "Typed"})
    assert (refused.status_code, "Only an admin" in refused.text) == (422, True)
    assert bob.form_with("model")["say-blocked"] == ["Typed"]


def test_different_wording_set_in_two_changes_is_merged_when_one_is_brought_up_to_date(gate, client_as):
    agent = live_text(AGENT)
    later = draft_of({AGENT: f"{agent}messages:\n  blocked: Sorry  # firm\n"})
    ship({AGENT: f"{agent}messages:\n  handover: Wait\n"})
    assert client_as("compliance").post(f"/changes/{later.pk}/update/").status_code == 302
    assert text_of(later, AGENT) == f"{agent}messages:\n  handover: Wait\n  blocked: Sorry  # firm\n"


def test_the_purpose_and_the_title_saved_from_two_pages_are_both_kept(draft, client_as):
    ann, bob = (Window(client_as("compliance", name), draft.get_absolute_url()) for name in ("ann", "bob"))
    ann.submit(do="describe", description="Circular 7.\r\nBy March.")
    bob.submit(do="describe", title="Much kinder")
    draft.refresh_from_db()
    assert (draft.title, draft.description) == ("Much kinder", "Circular 7.\nBy March.")

    refused = ann.submit(do="describe", title="Gentler", description="Circular 8.")
    assert (refused.status_code, "Much kinder" in refused.context["form"].errors["title"][0]) == (409, True)
    assert ann.form_with("title")["description"] == ["Circular 8."]
    ann.submit(do="describe", title="Gentler")
    draft.refresh_from_db()
    assert (draft.title, draft.description) == ("Gentler", "Circular 8.")


def test_the_service_merges_with_what_was_saved_since_the_draft_that_it_is_given():
    seen = draft_of({})
    drafts.save_files(draft=seen, changes={MD: LINES.replace("one", "ANN")}, actor=ANN)
    saved = drafts.save_files(draft=seen, changes={MD: LINES.replace("six", "BOB")}, actor=BOB)
    assert text_of(saved) == LINES.replace("one", "ANN").replace("six", "BOB")
    with pytest.raises(EditConflict):
        drafts.save_files(draft=seen, changes={MD: LINES.replace("one", "BOB")}, actor=BOB)


def test_a_conflict_is_not_settled_against_a_release_that_its_settler_never_saw(gate):
    later = draft_of({MD: "Mine.\n"})
    ship({MD: "Live.\n"})
    with pytest.raises(ChangeRefused, match="which revision"):
        drafts.rebase_draft(draft=later, actor=ANN, resolved={MD: "Mine.\n"})
