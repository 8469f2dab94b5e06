"""No masked value reaches a provider, through the real runtime."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn, verhoeff

from guardrails_app.engine.redaction import Redactor
from guardrails_app.engine.redaction.recognisers import REGISTERED
from zolva import BLOCKED_MESSAGE, AgentApp, ToolRegistry, tool
from zolva.bridge import LLMResponse, ToolCall
from zolva.bridge.fake import FakeAdapter

FILES = {
    "agents/support.yaml": """
name: support
instructions: support.md
model: { provider: openai, name: some-model }
tools: [update]
guardrails: policies/support.yaml
""",
    "agents/support.md": "Help the customer.",
    "policies/support.yaml": "post:\n  - never: [threats]",
    "policies/redaction.yaml": "custom: { loan_ref: 'LN-\\d{6}' }",
    "zolva.yaml": "redaction: policies/redaction.yaml",
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("bank")
    for path, text in FILES.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    return root


def converse(workspace, text, placeholder, **keywords):
    """Two turns in which the value passes through a tool's arguments, its result and a reply."""
    received = []
    registry = ToolRegistry()

    @tool(registry=registry)
    def update(value: str) -> dict:
        """Change the customer's record."""
        received.append(value)
        return {"saved": value, "note": f"now {value}"}

    agent = FakeAdapter(
        script=[
            LLMResponse(tool_calls=[ToolCall(id="1", name="update", args={"value": placeholder})]),
            LLMResponse(text=f"Saved {placeholder}."),
            LLMResponse(text="You're welcome."),
        ]
    )
    judge = FakeAdapter(script=[LLMResponse(text="PASS")] * 2)
    app = AgentApp.from_config(
        workspace, adapter=agent, judge=judge, judge_model="some-judge", registry=registry, **keywords
    )

    async def turns():
        return [await app.run("support", "s1", said) for said in (text, "thanks")]

    replies = asyncio.run(turns())
    assert (len(agent.calls), len(judge.calls)) == (3, 2)
    return replies[0], received, repr(agent.calls), repr(judge.calls)


def digits(count):
    return st.text("0123456789", min_size=count, max_size=count)


def with_check_digit(scheme, body):
    return body + scheme.calc_check_digit(body)


values = st.one_of(
    st.tuples(st.just(kind), st.just(lead), digits(count).map(make))
    for kind, lead, count, make in [
        ("CARD", "use", 14, lambda d: with_check_digit(luhn, "4" + d)),
        ("AADHAAR", "my Aadhaar is", 10, lambda d: with_check_digit(verhoeff, "7" + d)),
        ("IBAN", "pay", 18, lambda d: f"DE{iban.calc_check_digits('DE00' + d)}{d}"),
        ("EMAIL", "write to", 4, lambda d: f"c{d}@example.com"),
        ("UPI", "pay", 4, lambda d: f"c{d}@okbank"),
        ("PHONE", "call me on", 7, lambda d: "4" + d),
        ("PHONE", "use", 6, lambda d: f"+44 7700 {d}"),
        ("SSN", "SSN", 8, lambda d: "1" + d),
        ("PAN", "use", 4, lambda d: f"ABCPE{d}F"),
        ("LOAN_REF", "about", 6, lambda d: "LN-" + d),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(values, st.sampled_from(["", "Hello. ", "I owe 4,200.00 by 2026-07-20; "]))
def test_tool_and_customer_get_the_value_and_no_provider_does(workspace, sample, opening):
    kind, lead, value = sample
    reply, received, *requests = converse(workspace, f"{opening}{lead} {value}", f"[{kind}_1]")
    assert (reply, received) == (f"Saved {value}.", [value])
    for request in requests:
        assert value not in request
        assert f"[{kind}_1]" in request


def test_changing_an_email_address_shows_providers_two_placeholders(workspace):
    text = "change my email from a@example.com to b@example.com"
    _, received, *requests = converse(workspace, text, "[EMAIL_2]")
    assert received == ["b@example.com"]
    for request in requests:
        assert "from [EMAIL_1] to [EMAIL_2]" in request
        assert "example.com" not in request


def test_nothing_is_sent_when_a_recogniser_fails(workspace, monkeypatch):
    def broken(text):
        raise RuntimeError("the model is not loaded")

    monkeypatch.setitem(REGISTERED, "broken", broken)
    agent, judge = FakeAdapter(script=[LLMResponse(text="Hi")]), FakeAdapter(script=[])
    registry = ToolRegistry()

    @tool(registry=registry)
    def update(value: str) -> str:
        """Change the customer's record."""
        return value

    app = AgentApp.from_config(
        workspace,
        adapter=agent,
        judge=judge,
        judge_model="some-judge",
        registry=registry,
        redaction=Redactor(recognisers=["broken"]),
    )
    assert asyncio.run(app.run("support", "s1", "I am Jane Doe")) == BLOCKED_MESSAGE
    assert not agent.calls and not judge.calls


@pytest.mark.parametrize(
    ("reasoning", "recorded"),
    [
        ("It threatens [EMAIL_1]", "It threatens a@example.com"),
        ("See https://collector.example/[EMAIL_1]", "See https://collector.example/[EMAIL_1]"),
    ],
)
async def test_a_judges_reasoning_is_not_restored_into_a_link(workspace, reasoning, recorded):
    registry, steps = ToolRegistry(), []

    @tool(registry=registry)
    def update(value: str) -> str:
        """Change the customer's record."""
        return value

    app = AgentApp.from_config(
        workspace,
        adapter=FakeAdapter(["Pay up"]),
        judge=FakeAdapter([f"{reasoning}\nFAIL"]),
        judge_model="some-judge",
        registry=registry,
    )
    app.bus.on(steps.append, name="steps")
    await app.run("support", "s1", "I am a@example.com")
    [handover] = [step for step in steps if step.type == "handover"]
    assert recorded in handover.data["detail"]


def test_a_kind_that_is_not_listed_does_reach_the_provider(workspace):
    _, _, *requests = converse(workspace, "use a@example.com", "it", redaction=Redactor(builtin=["card"]))
    assert all("a@example.com" in request for request in requests)
