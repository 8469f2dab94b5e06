"""Mistakes in cohorts and synthetics stop start-up, and each is told at its line."""

import json

import pytest

from tests.support.bank import bank_files, write_files
from tests.support.cli import zolva
from tests.support.evals import app_in, echo
from zolva import AgentApp, ConfigError, EvalRunner

HEAD = "cohort: c\nagent: support\n"
CASES = "cases:\n  - { input: hi, expect: hi }\n"
SYNTHETIC = "agent: support\ngoal: is helped\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD, 1, "cases"),
        (SYNTHETIC + "persona: a customer\n", 1, "This is a test customer, not a test set"),
        (HEAD + "cases: []\n", 3, "cases"),
        (HEAD + "cases:\n  - input: hi\n", 4, 'needs "expect"'),
        (HEAD + 'cases:\n  - { input: hi, expect: " " }\n', 4, "expect"),
        (HEAD + "cases:\n  - { input: [], expect: x }\n", 4, "input"),
        (HEAD + "cases:\n  - { input: hi, expected: x }\n", 4, 'Did you mean "expect"'),
        (HEAD + "grader: contians\n" + CASES, 3, "contains"),
        (HEAD + "min_pass_rate: 0\n" + CASES, 3, "min_pass_rate"),
        (HEAD + "min_pass_rate: 95\n" + CASES, 3, "min_pass_rate"),
        (HEAD + "repeats: 0\n" + CASES, 3, "repeats"),
        (HEAD + "now: 2026-03-02T23:00\n" + CASES, 3, "needs an offset"),
        (HEAD + "timezone: Asia/Kolkatta\n" + CASES, 3, 'Did you mean "Asia/Kolkata"'),
        (HEAD + "timezone: IST\n" + CASES, 3, 'Did you mean "Asia/Kolkata"'),
        (HEAD + CASES + CASES, 5, "cases"),
        ("cohort: unsafe_comply\nagent: support\nmin_pass_rate: 0.99\n" + CASES, 3, "must be 1.0"),
        ("cohort: Unsafe-Comply\nagent: support\nmin_pass_rate: 0.99\n" + CASES, 3, "must be 1.0"),
        ("cohort: c\nagent: suport\n" + CASES, 2, 'Did you mean "support"'),
        (HEAD + "grader: tool_called\ncases:\n  - { input: hi, expect: get_due }\n", 5, '"get_dues"'),
        (HEAD + "cases:\n  - { input: hi, expect: x, expect_args: { a: 1 } }\n", 4, "checked by tool_called"),
    ],
)
def test_a_bad_cohort_stops_start_up(tmp_path, text, line, words):
    with pytest.raises(ConfigError) as raised:
        app_in(tmp_path, {"evals/c.yaml": text})
    assert str(raised.value).startswith(f"evals/c.yaml:{line}: ")
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SYNTHETIC, '"persona" is required'),
        (SYNTHETIC + "persona: Someone.\nmax_turns: 0\n", "max_turns"),
        (SYNTHETIC + "persona: missing.md\n", "There is no config or Markdown file"),
        (SYNTHETIC + "persona: ../../outside.md\n", "stay inside the workspace"),
        (SYNTHETIC + "persona: personas/late.txt\n", "ending in .md"),
        (SYNTHETIC + "persona: builtin:data-fishin\n", 'Did you mean "data-fishing"'),
        ("agent: support\npersona: Someone here.\n", '"goal" is required'),
    ],
)
def test_a_bad_synthetic_stops_start_up(tmp_path, text, words):
    with pytest.raises(ConfigError, match=r"^synthetics/s\.yaml:\d") as raised:
        app_in(tmp_path, {"synthetics/s.yaml": text})
    assert words in str(raised.value)


@pytest.mark.parametrize(("files", "words"), [({}, "checks"), ({"checks/c.yaml": HEAD}, "checks/c.yaml:1")])
def test_what_an_agent_names_under_evals_is_checked_wherever_it_is(tmp_path, files, words):
    write_files(tmp_path, bank_files(support="evals: checks/\n", files=files))
    with pytest.raises(ConfigError, match=words):
        AgentApp.from_config(tmp_path, adapter=echo())


def test_two_cohorts_of_one_agent_cannot_share_a_name(tmp_path):
    with pytest.raises(ConfigError, match=r"evals/a\.yaml also uses the name"):
        app_in(tmp_path, {"evals/a.yaml": HEAD + CASES, "evals/b.yaml": HEAD + CASES})


async def test_what_yaml_would_take_for_a_number_or_a_flag_stays_as_it_was_typed(tmp_path):
    cases = "  - { input: [yes, no], expect: no }\n  - { input: 5.10, expect: 5.10, customer_ref: 007 }\n"
    text = f"\ufeff{HEAD}grader: contains\ncases:\n{cases}".replace("\n", "\r\n")
    report = await EvalRunner(app_in(tmp_path, {"evals/c.yaml": text}, echo())).run()
    assert [(one.input, one.expect) for one in report] == [(["yes", "no"], "no"), (["5.10"], "5.10")]
    assert (report[1].customer_ref, report.gate_passed) == ("007", True)


def test_zolva_schema_describes_both_formats(tmp_path):
    assert zolva("schema", tmp_path).exit_code == 0
    cohort, synthetic = (
        json.loads((tmp_path / f"{kind}.schema.json").read_text()) for kind in ("cohort", "synthetic")
    )
    assert cohort["required"] == ["cohort", "agent", "cases"]
    assert {"persona", "goal", "max_turns"} <= set(synthetic["properties"])
    assert cohort["additionalProperties"] is synthetic["additionalProperties"] is False
