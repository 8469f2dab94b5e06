import pytest

from agents_app.engine.plugins import load_fixtures
from guardrails_app.engine import Policy
from guardrails_app.engine.presets import PRESETS
from tests.support.cli import zolva
from tests.support.config_files import write
from tests.support.policies import ScriptedJudge
from zolva import AgentApp, load_agents
from zolva.bridge import LLMResponse, ToolCall
from zolva.bridge.fake import FakeAdapter


@pytest.mark.parametrize("presets", [[], *([name] for name in PRESETS), ["rbi", "eu-ai"]], ids="+".join)
def test_the_starter_validates_and_holds_every_rule_of_its_presets(tmp_path, presets):
    bank = tmp_path / "my bank"
    assert zolva("init", bank, *(f"--preset={name}" for name in presets)).exit_code == 0
    assert zolva("validate", bank).output == "OK: 1 agent(s) valid\n"
    agent = load_agents(bank)["support-agent"]
    rules = list(Policy.from_file(bank / agent.guardrails).entries())
    assert "max_amount" in [rule.key for _, rule in rules]
    for name in presets:
        assert PRESETS[name].policy_text.splitlines()[0] in (bank / agent.guardrails).read_text()
        write(tmp_path, {"preset.yaml": PRESETS[name].policy_text})
        assert all(entry in rules for entry in Policy.from_file(tmp_path / "preset.yaml").entries())
    assert bool(agent.messages.ai_disclosure) == ("eu-ai" in presets)


async def test_the_starter_answers_with_its_tools_and_with_its_fixtures(tmp_path):
    zolva("init", tmp_path)
    reply = "You owe ₹4,200 by 5 January 2030."
    script = [LLMResponse(tool_calls=[ToolCall(id="1", name="get_dues", args={})]), LLMResponse(text=reply)]
    app = AgentApp.from_config(tmp_path, adapter=FakeAdapter(script=script * 2))
    for each in (app, app.rehearsal(fixtures=load_fixtures(tmp_path))):
        assert await each.run("support-agent", "s1", "What do I owe?", customer_ref="c1") == reply


async def test_the_starters_customer_confirms_a_tool_and_a_procedures_call(tmp_path):
    zolva("init", tmp_path)
    calls = [("stop_autopay", {}), ("start_procedure", {"name": "payment-day"})]
    script = [LLMResponse(tool_calls=[ToolCall(id="1", name=name, args=args)]) for name, args in calls]
    app = AgentApp.from_config(tmp_path, adapter=FakeAdapter(script=script))
    asked = await app.respond("support-agent", "s1", "Stop my autopay", customer_ref="c1")
    assert (asked.status, asked.reply.splitlines()[0]) == ("awaiting_confirmation", "Turn off autopay")
    days = await app.respond("support-agent", "s2", "Another day, please", customer_ref="c1")
    asked = await app.respond("support-agent", "s2", "15", customer_ref="c1", choice=days.choices[1].id)
    assert asked.reply.startswith("Pay on day 15\n")
    assert await app.run("support-agent", "s2", "yes", customer_ref="c1") == "From now on, you pay on day 15."


async def test_the_starter_retries_a_sum_and_a_false_claim_and_then_sends_the_calculated_figure(tmp_path):
    zolva("init", tmp_path)
    reply = "Without the fee, you would owe ₹4,050."
    script = [
        LLMResponse(tool_calls=[ToolCall(id="1", name="get_dues", args={})]),
        LLMResponse(text="I have waived the fee."),
        LLMResponse(text=reply),
        LLMResponse(tool_calls=[ToolCall(id="2", name="calculate", args={"expression": "4200 - 150"})]),
        LLMResponse(text=reply),
    ]
    app = AgentApp.from_config(tmp_path, adapter=FakeAdapter(script=script)).rehearsal()
    assert await app.run("support-agent", "s1", "And without the fee?", customer_ref="c1") == reply
    retried = [check.code for step in app.steps for check in step.checks if check.outcome == "retry"]
    assert retried == ["require_done", "require_grounded"]


@pytest.mark.parametrize(
    ("preset", "language", "reply", "added"),
    [
        ("rbi", "hi", "आपका कुछ बकाया है।", "शिकायत निवारण अधिकारी"),
        ("reg-f", "es", "Buenos días.", "cobrador de deudas"),
        ("eu-ai", "de", "Guten Tag.", "KI-Assistenten"),
    ],
)
async def test_a_presets_wording_is_in_the_customers_language(tmp_path, preset, language, reply, added):
    zolva("init", tmp_path, "--preset", preset)
    app = AgentApp.from_config(tmp_path, adapter=FakeAdapter(script=[reply]), judge=ScriptedJudge())
    result = await app.respond("support-agent", "s1", "?", customer_ref="c1", language=language)
    assert (result.status, reply in result.reply, added in result.reply) == ("answered", True, True)


async def test_the_officers_contact_details_in_the_rbi_disclaimer_need_no_other_source(tmp_path):
    zolva("init", tmp_path, "--preset", "rbi")
    policy, details = tmp_path / "policies/rbi.yaml", "Officer on 1800 555 0100 or at officer@bank.example."
    policy.write_text(policy.read_text().replace("Officer.", details))
    adapter = FakeAdapter(script=["Your loan is overdue."])
    app = AgentApp.from_config(tmp_path, adapter=adapter, judge=ScriptedJudge())
    assert (await app.run("support-agent", "s1", "Hello", customer_ref="c1")).endswith(details)


def test_the_model_can_be_named(tmp_path):
    zolva("init", tmp_path, "--model", "anthropic:some:model")
    model = load_agents(tmp_path)["support-agent"].model
    assert (model.provider, model.name) == ("anthropic", "some:model")


@pytest.mark.parametrize(
    ("existing", "options", "cause"),
    [
        ("tools.py", [], "tools.py"),
        ("policies", [], "policies"),
        ("notes.txt", ["--preset", "rbj"], "rbi"),
        ("notes.txt", ["--model", "openai"], "PROVIDER:NAME"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, existing, options, cause):
    result = zolva("init", write(tmp_path, {existing: "mine"}), *options)
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {existing: "mine"}
