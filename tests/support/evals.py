"""Shorthand for tests of cohorts and synthetics."""

import json
import shutil
from pathlib import Path

from tests.support.bank import bank_files, calls, write_files
from zolva import AgentApp, EvalRunner
from zolva.bridge import LLMResponse
from zolva.bridge.fake import FakeAdapter

MOCKBANK = Path(__file__).parents[2] / "examples" / "mockbank"

FIXTURES = """
def get_dues(customer_id: str) -> dict[str, int]:
    return {"due": 5}


def refund(customer_id: str, amount: int) -> str:
    return "rehearsed"
"""

#: For the bank in `tests.support.actions`.
ACTION_FIXTURES = """
def list_payees():
    return [{"name": "Ann Lee", "iban": "GB33BUKB20201555555555"}]


def send_money():
    return {"receipt": "R-1"}


def list_transactions():
    return [{"id": "T1", "merchant": "Corner Books"}, {"id": "T0", "merchant": "Old Mill Cafe"}]


def check_dispute(transaction_id):
    return {"eligible": transaction_id == "T1"}


def file_dispute(transaction_id):
    return {"reference": f"D-{transaction_id}"}
"""


class Answers:
    """A model that is no script: `answer(last message)` gives its reply."""

    def __init__(self, answer):
        self.answer = answer

    async def complete(self, *, model, system, messages, tools=()):
        return LLMResponse(text=self.answer(messages[-1].content))


class Disputes:
    """A model that disputes the payment T1. It is no script, so cases run at the same time."""

    async def complete(self, *, model, system, messages, tools=()):
        if "at its step which" in system:
            return calls("provide", values={"transaction_id": "T1"})
        return calls("start_procedure", name="card-dispute")


def echo():
    return Answers(lambda text: f"You said {text}")


def cohort(*cases, name="c", **keys):
    """A cohort file's text. JSON is YAML too."""
    defaults = {"cohort": name, "agent": "support", "grader": "contains", "customer_ref": "c1"}
    return json.dumps({**defaults, **keys, "cases": list(cases)})


def case(input="hi", expect="hi", **keys):
    return {"input": input, **({} if expect is None else {"expect": expect}), **keys}


def bank_with(files, **more):
    return bank_files(files={"fixtures.py": FIXTURES, **files}, **more)


def app_in(folder, files, adapter=(), *, policy=None, **keywords):
    adapter = FakeAdapter(adapter) if isinstance(adapter, list | tuple) else adapter
    write_files(folder, bank_with(files, policy=policy))
    return AgentApp.from_config(folder, adapter=adapter, **keywords)


async def run_cohort(folder, text, adapter=(), *, policy=None, files=None, **options):
    app = app_in(folder, {"evals/c.yaml": text, **(files or {})}, adapter, policy=policy)
    return await EvalRunner(app, **options).run("evals/")


def mockbank_copy(folder):
    return shutil.copytree(MOCKBANK, folder / "bank", ignore=shutil.ignore_patterns("__pycache__", ".zolva"))


def work():
    """Do what the worker would do with the runs that wait."""
    from evals_app.models import Run
    from evals_app.tasks import run_gate

    for pk in Run.objects.filter(status="queued").values_list("pk", flat=True):
        run_gate.call(pk)
