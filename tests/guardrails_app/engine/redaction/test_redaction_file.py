import re

import jsonschema
import pytest

from agents_app.engine.config import ConfigError, Problems, Workspace
from agents_app.engine.file_kinds import LoadedWorkspace
from guardrails_app.engine import file_kinds
from guardrails_app.engine.redaction import RedactionConfig, Redactor, register_recogniser
from guardrails_app.engine.redaction.recognisers import REGISTERED

FILE = r"""
builtin: [card, email, phone, aadhaar, ssn, iban, pan, upi, cvv]
custom: { loan_ref: "LN-\\d{6}", api_token: "tok_[a-z]+" }
never_store: [card, cvv]
"""


@pytest.fixture
def names():
    yield "names"
    REGISTERED.pop("names", None)


def errors_in(text):
    problems = Problems()
    assert Redactor.load(Workspace({"r.yaml": text}), "r.yaml", problems) is None
    return [str(problem) for problem in problems.errors]


def test_a_file_sets_the_kinds_and_patterns(tmp_path):
    path = tmp_path / "redaction.yaml"
    path.write_text(FILE)
    assert Redactor.from_file(path).redact("é LN-123456 tok_abc a@b.example") == (
        "é [LOAN_REF_1] [API_TOKEN_1] [EMAIL_1]"
    )


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml"):
        Redactor.from_file(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("builtin:\n  - card\n  - emial", 3, 'Did you mean "email"'),
        ("custom:\n  a: x\n  b: '('", 3, "not a valid pattern"),
        ("custom:\n  b: '(?<=a)b'", 2, "no look-around"),
        ("custom:\n  b: '\\d*'", 2, "matches the empty string"),
        ("custom:\n  b: 'x|\\b'", 2, "matches the empty string"),
        ("custom:\n  loan ref: x", 2, "cannot name a pattern"),
        ("never_store: [crad]", 1, 'Did you mean "card"'),
        ("regions: [UK]", 1, "not a country code"),
        ("recognisers: [spacy]", 1, "register_recogniser"),
        ("bultin: [card]", 1, 'Did you mean "builtin"'),
    ],
)
def test_a_mistake_is_reported_at_its_line(text, line, words):
    [error] = errors_in(text)
    assert error.startswith(f"r.yaml:{line}:")
    assert words in error


def test_keywords_are_checked_like_the_file():
    with pytest.raises(ConfigError, match=r"custom\.bad: This pattern matches the empty string"):
        Redactor(custom={"bad": "a?"})


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    assert Redactor(custom={"slow": "(a+)+b"}).redact("a" * 5000) == "a" * 5000


def test_overlapping_findings_leave_no_part_showing():
    assert Redactor(custom={"tag": "ID a"}).redact("ID a@example.com!") == "[EMAIL_1]!"


def test_the_schema_accepts_kinds_and_refuses_others():
    validator = jsonschema.Draft202012Validator(RedactionConfig.model_json_schema())
    assert validator.is_valid({"builtin": ["card"], "custom": {"a": "b"}})
    assert not validator.is_valid({"builtin": ["crad"]})


def test_a_registered_recogniser_adds_its_own_kinds(names):
    register_recogniser(
        names, lambda text: [(*m.span(1), "PERSON") for m in re.finditer(r"I am (\w+ \w+)", text)]
    )
    masker = Redactor.load(Workspace({"r.yaml": "recognisers: [names]"}), "r.yaml", Problems()).masker({})
    assert masker.mask("I am Jane Doe") == "I am [PERSON_1]"
    assert masker.mask("Hello Jane Doe, not Jane Doers") == "Hello [PERSON_1], not Jane Doers"
    assert masker.unmask("Dear [PERSON_1]") == "Dear Jane Doe"


@pytest.mark.parametrize("finding", [(0, 99, "person"), (2, 1, "person"), (0, 2, "no name")])
def test_a_finding_that_cannot_be_masked_is_an_error(names, finding):
    register_recogniser(names, lambda text: [finding])
    with pytest.raises(ValueError, match='recogniser "names"'):
        Redactor(recognisers=[names]).redact("Jane")


@pytest.mark.parametrize("has_bug", [True, False])
def test_a_python_whose_regular_expressions_would_leak_is_warned_of(monkeypatch, has_bug):
    assert not file_kinds.has_possessive_quantifier_bug(), "Run the tests on Python 3.11.5 or newer"
    monkeypatch.setattr(file_kinds, "has_possessive_quantifier_bug", lambda: has_bug)
    loaded = LoadedWorkspace.without_code(Workspace({"zolva.yaml": "redaction: r.yaml", "r.yaml": "{}"}))
    assert loaded.get(file_kinds.REDACTION).redactor
    assert any("3.11.5" in warning.message for warning in loaded.problems.warnings) is has_bug
