import threading
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr

from agents_app.engine.limits import Limits
from agents_app.engine.tools import run_tool
from tests.support.bank import bank_files, says, write_files
from zolva import AgentApp, ConfigError, ToolContext, ToolContractError, ToolRegistry, tool
from zolva.bridge.fake import FakeAdapter

CONTEXT = ToolContext("s1", "c1", "call-1")


class Plan(BaseModel):
    amount: Decimal
    first: date


def no_parameter_type(a) -> int: ...
def no_return_type(a: int): ...
def star(*a: int) -> int: ...
def handoff(to: str) -> int: ...
def unusable(a: threading.Thread) -> int: ...
def secret(pin: SecretStr) -> int: ...
def fine(a: int) -> int: ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (no_parameter_type, "'a' needs a type"),
        (no_return_type, "return value needs a type"),
        (star, "named"),
        (handoff, "reserved"),
        (unusable, "annotation cannot be used"),
        (secret, "secret type"),
        (fine, "already registered"),
    ],
)
def test_a_function_without_a_contract_or_a_name_of_its_own_is_refused(function, cause):
    registry = ToolRegistry()
    assert tool(registry=registry)(fine) is fine
    with pytest.raises(TypeError, match=cause):
        tool(registry=registry)(function)


async def test_a_sync_tool_runs_on_a_thread_with_typed_arguments_and_its_context():
    registry, seen = ToolRegistry(), []

    @registry.register
    def offer(plan: Plan, context: ToolContext, schema: str = "a") -> Plan:
        """Offer a plan."""
        seen.extend([plan.first, context, schema, threading.current_thread() is threading.main_thread()])
        return plan

    given = {"amount": "10.50", "first": "2026-07-20"}
    args = registry["offer"].validate({"plan": given})
    assert args == {"plan": given, "schema": "a"}
    assert await run_tool(registry["offer"], args, CONTEXT, Limits()) == given
    assert seen == [date(2026, 7, 20), CONTEXT, "a", False]
    spec = registry["offer"].spec()
    assert (spec.description, list(spec.parameters["properties"])) == ("Offer a plan.", ["plan", "schema"])
    with pytest.raises(ToolContractError, match=r"plan\.note"):
        registry["offer"].validate({"plan": {**given, "note": "x"}})


async def test_strict_models_tidying_validators_and_a_default_of_none_all_work():
    class Strict(Plan):
        model_config = ConfigDict(strict=True)
        tags: list[str] = ()

    def offer(
        plan: Strict,
        code: Annotated[str, AfterValidator(lambda code: code.upper())],
        note: str = None,  # noqa: RUF013
    ) -> str:
        return f"{plan.first!r} {code} {note}"

    (registry := ToolRegistry()).register(offer)
    args = registry["offer"].validate({"plan": {"amount": "1", "first": "2026-07-20"}, "code": "inr"})
    assert await run_tool(registry["offer"], args, CONTEXT, Limits()) == "datetime.date(2026, 7, 20) INR None"


@pytest.mark.parametrize("amount", [float("nan"), "inf", None])
def test_an_amount_must_be_a_finite_number(amount):
    def pay(amount: float) -> None: ...

    (registry := ToolRegistry()).register(pay)
    assert registry["pay"].validate({"amount": "5"}) == {"amount": 5.0}
    with pytest.raises(ToolContractError, match="amount"):
        registry["pay"].validate({"amount": amount})


def test_a_fault_in_tools_py_is_reported_at_its_line(tmp_path):
    write_files(tmp_path, bank_files(files={"tools.py": "from zolva import tool\n\n1 / 0\n"}))
    with pytest.raises(ConfigError, match=r"tools\.py:3: .*ZeroDivisionError"):
        AgentApp.from_config(tmp_path, adapter=FakeAdapter([]))


async def test_a_plugins_hook_joins_its_own_workspace_only(tmp_path):
    plugin = "from zolva import *\nregister_hook(lambda step: Verdict(False, 'no'), vetoes=['response'])\n"
    files = {"zolva.yaml": "plugins: [bank_hooks]\n", "bank_hooks.py": plugin}
    for name, extra, status in [("with", files, "escalated"), ("without", {}, "answered")]:
        folder = write_files(tmp_path / name, bank_files(files=extra))
        app = AgentApp.from_config(folder, adapter=FakeAdapter([says("hi")]))
        assert (await app.respond("support", "s", "hi")).status == status


def test_a_limit_that_is_no_number_names_its_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_MODEL_CALLS", "ten")
    with pytest.raises(ConfigError, match="ZOLVA_LIMIT_MODEL_CALLS"):
        AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=FakeAdapter([]))


def test_start_up_needs_the_models_key_and_a_judge_that_can_be_built(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    files = bank_files("{ provider: openai, name: m }", policy="post:\n  - never: [threats]\n")
    write_files(tmp_path, files)
    for options in [{}, {"adapter": FakeAdapter([])}]:  # An injected adapter never doubles as the judge.
        with pytest.raises(ConfigError, match=r"agents/support\.yaml:3: .*OPENAI_API_KEY"):
            AgentApp.from_config(tmp_path, **options)
    assert AgentApp.from_config(tmp_path, adapter=FakeAdapter([]), judge=FakeAdapter([])).runtime.judge
