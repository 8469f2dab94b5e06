"""Carrying a draft forward, and the difference shown in review."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.engine.config.merging import merge_lines
from agents_app.releases import diffs, drafts, merging, selectors
from agents_app.releases.errors import MergeConflict
from tests.support.changes import ANN, BOB, CASES, COHORT, LINES, MD, draft_of, ship, text_of

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d", "e\u2028f\n"]), max_size=8).map("".join)


@given(texts, texts)
def test_an_edit_on_one_side_or_the_same_on_both_merges_to_itself(base, edited):
    for sides in ((edited, base), (base, edited), (edited, edited)):
        merged = merge_lines(base, *sides)
        assert (merged.text(), list(merged.clashes)) == (edited, [])


@given(st.sets(st.integers(0, 11)), st.sets(st.integers(0, 11)))
def test_no_edit_is_lost_silently(mine, theirs):
    def text(edited, mark):
        return "".join(f"{mark if n in edited else 'line'} {n}\n" for n in range(12))

    merged = merge_lines(text((), ""), text(mine, "mine"), text(theirs, "theirs"))
    assert all(f"mine {n}\n" in merged.text("mine") for n in mine)
    assert all(f"theirs {n}\n" in merged.text("theirs") for n in theirs)
    assert bool(merged.clashes) == bool(mine & theirs)


@pytest.mark.parametrize(
    ("base", "mine", "theirs"),
    [
        ("a: 1\n", None, "a: 2\n"),
        ("a: 1\n", "a: 2\n", None),
        (None, "a: 1\n", "a: 2\n"),
        ("a: 1\n", "a: 1\npost: none\n", "a: 1\npost: [x]\n"),
    ],
)
def test_a_removal_against_an_edit_and_two_values_for_one_key_are_conflicts(base, mine, theirs):
    merge = merging.merge_files(*({} if text is None else {"p.yaml": text} for text in (base, mine, theirs)))
    conflict = merge.conflicts["p.yaml"]
    assert (conflict.take("mine"), conflict.take("theirs"), merge.changes) == (mine, theirs, {})


@pytest.mark.parametrize("base", [{COHORT: CASES}, {}])
def test_cases_added_to_one_cohort_on_both_sides_are_both_kept(base):
    mine, theirs = ({COHORT: f"{CASES}  - {{ input: {word}, expect: x }}\n"} for word in ("mine", "theirs"))
    merged = merging.merge_files(base, mine, theirs).changes[COHORT]
    assert merged.startswith(theirs[COHORT])
    assert (merged.count("mine"), merged.count("input")) == (1, 3)


def test_a_comment_on_an_added_case_is_kept():
    mine, theirs = ({COHORT: f"{CASES}  - {{ input: {end}\n"} for end in ("a } # Why.", "b }"))
    assert merging.merge_files({COHORT: CASES}, mine, theirs).changes == {
        COHORT: theirs[COHORT] + "  - { input: a } # Why.\n"
    }


def test_a_clean_carry_forward_keeps_both_edits_and_makes_nobody_an_author(first, gate):
    draft = draft_of({MD: LINES.replace("one", "ONE")})
    ship({MD: LINES.replace("six", "SIX")})
    draft = drafts.rebase_draft(draft=draft, actor=BOB)
    assert (text_of(draft), draft.base_id) == (LINES.replace("one", "ONE").replace("six", "SIX"), 2)
    assert selectors.authors_of(draft) == [ANN]


@pytest.mark.parametrize(
    ("choice", "kept"), [("mine", "Rule mine."), ("theirs", "Rule live."), ("own", "Rule own.")]
)
def test_a_conflict_is_shown_and_settled_only_where_it_clashes(first, gate, client_as, choice, kept):
    draft = draft_of({MD: LINES.replace("one", "mine").replace("four", "FOUR")})
    ship({MD: LINES.replace("one", "live").replace("six", "SIX")})
    with pytest.raises(MergeConflict):
        drafts.rebase_draft(draft=draft, actor=ANN)
    bob, url = client_as("compliance", "bob"), f"/changes/{draft.pk}/update/"
    page = bob.post(url)
    assert "<ins>mine</ins>" in page.text
    assert "<ins>live</ins>" in page.text

    own = page.context["conflicts"][0]["text"].replace("mine", "own")
    form = {f"take:{MD}": choice, f"text:{MD}": own}
    assert bob.post(url, {**form, "seen": "0.0"}).status_code == 409
    assert bob.post(url, {**form, "seen": page.context["stamp"]}).status_code == 302
    assert text_of(draft) == LINES.replace("Rule one.", kept).replace("four", "FOUR").replace("six", "SIX")
    assert selectors.authors_of(draft) == [ANN, BOB]


def test_the_difference_marks_the_words_numbers_the_lines_and_folds_the_rest():
    lines = diffs.of_text(LINES + "Be very brief.\n", "New.\n" + LINES + "Be very short.\n")
    assert [(line.kind, line.number) for line in lines] == [
        *[("add", 1), ("same", 2), ("same", 3), ("hunk", 2), ("same", 6), ("same", 7), ("del", 7), ("add", 8)]
    ]
    assert [[text for text, marked in line.parts if marked] for line in lines[-2:]] == [["brief"], ["short"]]


def test_the_difference_shows_characters_that_a_screen_would_hide():
    (line,) = diffs.of_text("", "Pay\u200b\u202e\U000e0041 ₹4,200 क्\u200dष\n")
    assert line.parts[0][0] == "Pay[U+200B][U+202E][U+E0041] ₹4,200 क्\u200dष"
