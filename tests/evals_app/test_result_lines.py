import json

import pytest

from evals_app.engine.result_lines import from_lines, to_lines


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({"eligible": False}, "eligible: false"),
        ({"payments": [{"at": "10:30"}, {"id": "42"}]}, 'payments.1.at: 10:30\npayments.2.id: "42"'),
        ([{"tags": []}, {}], "1.tags: []\n2: {}"),
        ({"answer": "no"}, 'answer: "no"'),
        ("done", "done"),
        (None, "null"),
        ("Note: paid", '"Note: paid"'),
        ({"a.b": 1}, '{\n  "a.b": 1\n}'),
        ({"2026": " x\n"}, '{\n  "2026": " x\\n"\n}'),
    ],
)
def test_a_result_survives_being_shown_in_a_form(result, text):
    assert to_lines(result) == text
    assert json.dumps(from_lines(text)) == json.dumps(result)


def test_yes_and_no_in_a_form_are_true_and_false():
    assert from_lines("eligible: no\nopen: Yes\ncountry: NO") == {
        "eligible": False,
        "open": True,
        "country": "NO",
    }
