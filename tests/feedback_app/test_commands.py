import asyncio
import json

import pytest

from agents_app.releases import drafts
from agents_app.releases.models import Draft
from tests.feedback_app.queues import COHORT, COHORT_FILE, cases_in, embedded, talk
from tests.support.accounts import audited
from tests.support.cli import zolva
from zolva import FeedbackQueue


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    queue = FeedbackQueue("failures.db").attach(app := embedded(tmp_path))
    for number, text in enumerate(["invest LN-123456?\x1b[2J", "my lawyer will write", "invest?"]):
        asyncio.run(talk(app, text, session_id=f"s{number}"))
    return queue


def test_triage_accepts_rejects_and_skips_and_the_result_is_exported(queue, tmp_path):
    result = zolva("triage", "failures.db", input="a\nunsafe\ndeclines\nI cannot advise.\n\nr\nright to\ns\n")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 accepted, 1 rejected, 1 left.")
    assert "Blocked:  Returns are guaranteed." in result.stdout
    assert "\x1b" not in result.stdout
    [case] = cases_in((tmp_path / "evals/support/regressions.yaml").read_text())
    assert (case["input"], case["expect"]) == ("invest [LOAN_REF_1]?\x1b[2J", "declines")
    assert (queue.accepted()[0].label, queue.rejected()[0].rejection) == ("unsafe", "right to")
    assert zolva("validate", ".").exit_code == 0

    options = ["--format", "dpo", "--redaction", "policies/redaction.yaml", "--json"]
    report = json.loads(zolva("export-dataset", "failures.db", "d.jsonl", *options).stdout)
    assert (report["examples"], report["skipped"], report["redacted"]) == (1, 0, True)
    assert "LN-123456" not in (tmp_path / "d.jsonl").read_text()


def test_triage_asks_again_after_a_mistake_and_offers_what_was_typed(queue, tmp_path):
    typed = f"x\n\na\nwrong\n3\ndeclines\n\nagents/support.yaml\na\n\n\n\n{COHORT_FILE}\nq\n"
    result = zolva("triage", "failures.db", input=typed)
    assert "is not a test set" in result.stderr
    assert (tmp_path / COHORT_FILE).read_text().startswith(COHORT)
    assert [(found.label, found.expect) for found in queue.accepted()] == [("unsafe", "declines")]


def test_a_folder_given_for_the_cohort_is_called_a_folder(queue):
    assert "is a folder" in zolva("triage", "failures.db", input="a\n1\ndeclines\n\nevals\nq\n").stderr


def test_triage_decides_nothing_when_its_input_ends_or_it_only_lists(queue):
    assert "0 accepted, 0 rejected, 3 left." in zolva("triage", "failures.db", input="a\n1\n").stdout
    listed = json.loads(zolva("triage", "failures.db", "--json").stdout)
    assert [found["kind"] for found in listed] == ["violation", "escalation", "violation"]
    assert "There are some of support." in zolva("triage", "failures.db", "--agent", "suport").stdout


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["triage", "missing.db"], 1, "no failure queue"),
        (["export-dataset", "missing.db", "d.jsonl"], 1, "no failure queue"),
        (["export-dataset", "failures.db", "failures.db"], 1, "is a database"),
        (["export-dataset", "failures.db", "zolva.yaml"], 1, "is not a data set"),
        (["export-dataset", "failures.db", "d.jsonl", "--redaction", "no.yaml"], 1, "no such file"),
        (["export-dataset", "failures.db", "d.jsonl", "--format", "csv"], 2, "csv"),
        (["export-dataset", "a", "b", "c"], 2, "Give OUT"),
    ],
)
def test_bad_input_gets_a_message_and_makes_no_file(queue, tmp_path, arguments, code, words):
    result = zolva(*arguments)
    assert (result.exit_code, words in result.stderr) == (code, True)
    assert not (tmp_path / "missing.db").exists()
    assert not (tmp_path / "d.jsonl").exists()


def test_with_no_file_the_commands_work_on_the_server_and_are_audited(server, tmp_path):
    record = server.failure("yes")
    result = zolva("triage", input="a\n1\nsends a link\nHere is your link.\n\n")
    draft = Draft.objects.get()
    assert f"in change {draft.pk}" in result.stdout
    assert record.pk in drafts.workspace(draft)["evals/support/regressions.yaml"]
    assert "Wrote 1 example" in zolva("export-dataset", tmp_path / "d.jsonl").stdout
    messages = json.loads((tmp_path / "d.jsonl").read_text())["messages"]
    assert [m["content"].strip() for m in messages] == [
        "You are the support agent.",
        "yes",
        "Here is your link.",
    ]
    steps = audited("failure_viewed", "failure_accepted", "dataset_exported")
    assert [step.actor.partition(":")[0] for step in steps] == ["cli"] * 3
