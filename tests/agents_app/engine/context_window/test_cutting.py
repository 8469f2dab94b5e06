import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_app.engine.context_window.cutting import cut_result, cut_text
from agents_app.engine.context_window.fitting import CUT_TOKENS
from agents_app.engine.context_window.tokens import estimate_tokens
from agents_app.engine.prompting import to_json

DATA = st.recursive(
    st.integers() | st.none() | st.builds(lambda text, times: text * times, st.text(), st.integers(1, 200)),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@settings(max_examples=60, deadline=None)
@given(DATA, st.integers(CUT_TOKENS, 1500))
def test_any_result_is_cut_to_json_that_fits_and_cannot_close_its_fence(data, tokens):
    cut = cut_result(to_json(data), tokens, failed=False)
    assert estimate_tokens(cut) <= tokens and "<" not in cut
    assert list(json.loads(cut)) == ["note", "partial_result"]


@pytest.mark.parametrize(
    "value", ["[EMAIL_12]", "$12,500.75", "12 500,75", "१२,५००", "https://a.example/pay"]
)
@pytest.mark.parametrize("between", [" and ", "和"])
def test_a_placeholder_number_or_link_is_shown_whole_or_not_at_all(value, between):
    for tokens in range(40, 100):
        shown = cut_text(f"{value}{between}" * 50, tokens).removesuffix("[the rest is left out]")
        assert re.fullmatch(f"[ {between}]*", shown.replace(value, "")), shown
    assert value in shown


def test_a_cut_error_does_not_say_that_the_call_succeeded():
    cut = json.loads(cut_result(to_json({"error": "No such account. " * 200}), CUT_TOKENS, failed=True))
    assert "returned an error" in cut["note"] and cut["partial_result"]["error"].startswith("No such account")


def test_a_text_with_no_spaces_keeps_its_start():
    for tokens in range(2000, 2020):
        shown = cut_text("abc[EMAIL_12]1250" * 900, tokens).removesuffix(" [the rest is left out]")
        assert len(shown) > 2000 and re.fullmatch(r"(a|b|c|\[EMAIL_12\]|1250)+", shown)
