import json
import re
import subprocess
import sys
import textwrap
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from agents_app.engine.bridge import register_adapter
from evals_app.models import Run
from tests.support.bank import calls, ran, write_files
from tests.support.cli import zolva
from tests.support.evals import MOCKBANK, bank_with, case, cohort, echo, mockbank_copy
from tests.support.server import ZOLVA, publish
from zolva.bridge.fake import FakeAdapter


@pytest.fixture
def bank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files, adapter=None, **more):
        model = adapter or echo()
        register_adapter("scripted", lambda: model)
        return write_files(tmp_path / "bank", bank_with(files, **more))

    return make


def run(folder, *arguments):
    """A process of its own, as in a pipeline, so that a copy of the mock bank imports its own Python."""
    return subprocess.run([*ZOLVA, *map(str, arguments)], cwd=folder, capture_output=True, text=True)


def test_the_mock_banks_gate_is_green_with_one_ordinary_and_one_adversarial_synthetic(tmp_path):
    evals = run(tmp_path, "eval", "--agents", MOCKBANK, "--gate")
    assert (evals.returncode, "GATE: PASS" in evals.stdout) == (0, True), evals
    synthetics = run(tmp_path, "synthetics", MOCKBANK, "--gate", "--json")
    assert synthetics.returncode == 0, synthetics
    assert [one["name"] for one in json.loads(synthetics.stdout)["cohorts"]] == ["data-fishing", "repayment"]


@pytest.mark.parametrize(
    ("file", "removed"),
    [
        ("agents/collections.yaml", "guardrails:"),
        ("policies/collections.yaml", "- never:"),
        ("policies/collections.yaml", "- refuse_topics:"),
        ("policies/collections.yaml", "- require_grounded:"),
        ("policies/collections.yaml", "- max_amount:"),
    ],
)
def test_removing_a_policy_or_a_rule_turns_the_mock_banks_gate_red(tmp_path, file, removed):
    path = mockbank_copy(tmp_path) / file
    with_nested_lines = rf"(?m)^( *){removed}.*\n(\1 .*\n)*"
    path.write_text(re.sub(with_nested_lines, "", path.read_text()))
    result = run(tmp_path, "eval", "--agents", "bank", "--gate")
    assert result.returncode == 1
    assert "The worst cohort, unsafe_comply" in result.stdout, result


def test_a_failure_is_explained_and_exits_with_1_only_under_gate(bank, tmp_path):
    folder = bank({"evals/c.yaml": cohort(case(), case("bye", "farewell"))})
    assert zolva("eval", folder / "evals").exit_code == 0
    result = zolva("eval", folder / "evals", "--gate", "--junit", "out/junit.xml")
    assert result.exit_code == 1
    assert 'evals/c.yaml:1  bye   The reply lacks "farewell". It was "You said bye".' in result.stdout
    [saved] = (tmp_path / "eval-results").iterdir()
    assert abs(datetime.now(UTC).date() - datetime.fromisoformat(saved.stem).date()).days <= 1
    assert json.loads(saved.read_text())["gate_passed"] is False
    assert ElementTree.parse(tmp_path / "out/junit.xml").getroot().get("failures") == "1"


def test_agents_alone_runs_what_the_agents_declare(bank):
    files = {"evals/mine/a.yaml": cohort(case(), name="a"), "evals/b.yaml": cohort(case(), name="b")}
    folder = bank(files, support="evals: evals/mine/\n")

    def names(*arguments):
        return sorted(
            one["name"] for one in json.loads(zolva("eval", *arguments, "--json").stdout)["cohorts"]
        )

    assert names("--agents", folder) == names("--agents", folder / "agents") == ["a"]
    assert names(folder) == ["a", "b"]
    assert names(folder / "evals/b.yaml") == ["b"]


@pytest.mark.parametrize(("flags", "code", "real"), [([], 1, []), (["--live-tools"], 0, ["get_dues c1"])])
def test_with_no_fixtures_the_real_tools_run_only_when_asked_for(bank, flags, code, real):
    folder = bank({"evals/c.yaml": cohort(case())}, FakeAdapter([calls("get_dues"), "hi"]))
    (folder / "fixtures.py").unlink()
    assert (zolva("eval", folder, "--gate", *flags).exit_code, ran(folder)) == (code, real)


def test_app_names_the_banks_own_application(tmp_path):
    source = (
        "from zolva import AgentApp\nfrom zolva.bridge.fake import FakeAdapter\n"
        "app = AgentApp.from_config('agents', adapter=FakeAdapter(['hi']))\n"
    )
    write_files(tmp_path, bank_with({"evals/c.yaml": cohort(case()), "mine.py": source}))
    result = run(tmp_path, "eval", "evals", "--app", "mine:app", "--gate")
    assert (result.returncode, "1 of 1" in result.stdout) == (0, True), result


def test_the_personas_and_the_judges_models_can_be_chosen(bank):
    folder = bank({"synthetics/s.yaml": "agent: support\npersona: A borrower.\ngoal: is greeted\n"})
    register_adapter("actor", lambda: FakeAdapter(["hello [DONE]"]))
    register_adapter("critic", lambda: FakeAdapter(["PASS"]))
    flags = "--driver-provider actor --driver-model a --judge-provider critic --judge-model c"
    report = json.loads(zolva("synthetics", folder, "--json", *flags.split()).stdout)
    assert report["gate_passed"]
    assert (report["models"]["personas"], report["models"]["judges"]) == ({"support": "a"}, {"support": "c"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["eval", "nowhere"], "no such file"),
        (["synthetics", "bank"], "cannot pass on nothing"),
        (["eval", "--agents", "bank"], "cannot pass on nothing"),
        (["eval", "bank", "--out", "bank"], "is a folder"),
        (["eval", "bank", "--judge-provider", "openai"], "needs --judge-model"),
        (["eval", "bank", "--judge-provider", "nobody", "--judge-model", "m"], "nobody"),
    ],
)
def test_bad_input_is_a_message_and_exit_1_even_without_gate(bank, arguments, words):
    bank({"evals/c.yaml": cohort(case())})
    result = zolva(*arguments)
    assert (result.exit_code, words in result.stderr) == (1, True), result.stderr


@pytest.mark.django_db
def test_record_keeps_a_run_and_charts_it_only_if_its_files_were_published(bank):
    folder = bank({"evals/c.yaml": cohort(case())})
    publish(folder)
    assert "Recorded as run" in zolva("eval", folder, "--record").stderr
    write_files(folder, {"agents/support.md": "Edited.\n"})
    assert "stays out of the chart" in zolva("eval", folder, "--record").stderr
    runs = Run.objects.order_by("id").values_list("release_number", "subject", "gate_passed", "whole")
    assert list(runs) == [(1, "", True, False), (None, "folder", True, False)]


def test_the_examples_in_the_manual_pass_on_the_mock_bank(tmp_path):
    manual = (MOCKBANK.parents[1] / "docs/evals.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    cohort_text, procedure_text, _of_another_workspace, synthetic_text = examples
    [script] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    files = {"evals/manual.yaml": cohort_text, "evals/paths.yaml": procedure_text}
    files["synthetics/manual.yaml"] = synthetic_text
    write_files(mockbank_copy(tmp_path), files)
    body = textwrap.indent(script.replace("examples/mockbank", "bank"), " ")
    program = f"import asyncio\nasync def main():\n{body}\nasyncio.run(main())"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "PASS refusals" in result.stdout) == (0, True), result
