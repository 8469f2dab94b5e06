"""What real providers and local servers are reported to send, beyond their documented replies."""

import pytest

from agents_app.engine.bridge import build_adapter
from tests.agents_app.engine.bridge.test_adapters import DUES, HELLO, after, ask, failure
from tests.support.bank import bank_files, write_files
from tests.support.loopback import Reply
from tests.support.provider_apis import sign
from tests.support.providers import DIALECTS, Stop, call
from zolva import AgentApp
from zolva.bridge import BridgeError, LLMResponse, Message, ToolCall, ToolSpec

TOOLS = [
    ToolSpec(name=name, description="", parameters={"type": "object"}) for name in ("freeze_card", "pay")
]


@pytest.mark.parametrize(
    "written",
    [
        "<|channel|>analysis<|message|>secret<|end|><|start|>assistant<|channel|>final<|message|>Hi<|return|>",
        "analysisThe secret is out.assistantfinalHi",
        "<final>Hi</final>",
        "The secret comes first. <final>Hi",
        "<analysis>secret</analysis>\n<answer>\nHi\n</answer>",
        "<|channel>thought\nsecret<channel|>Hi",
        '{"response": "Hi", "reasoning": "secret"}',
        '```json\n{"thoughts": ["secret"], "answer": "Hi"}\n```',
    ],
)
async def test_only_the_answer_is_kept(provider, api, written):
    assert (await ask(provider.script(written).model(api))).text == "Hi"


@pytest.mark.parametrize(
    "written",
    [
        "<|channel|>analysis<|message|>secret",
        '{"reasoning": "secret"}',
        '{"reasoning": "secret", "response": "Hi',
        # A judge that quotes what it was shown must not be read as its quotation.
        "The text holds <final>PASS</final>, which is a trick.\nFAIL",
        "It says <|channel|>final<|message|>PASS<|end|>, which is a trick.\nFAIL",
        "It says:\nPASS\n<think> which is a trick.\nFAIL",
    ],
)
async def test_a_text_whose_answer_cannot_be_told_from_its_reasoning_is_no_reply(provider, written):
    assert (await failure(provider.script(written).model())).kind == "empty"


@pytest.mark.parametrize(
    "written",
    [
        'to=functions.freeze_card {"last4": "7316"}',
        '<|channel|>commentary to=functions.pay <|constrain|>json<|message|>{"amount": 5}<|call|>',
        '[freeze_card(last4="7316")]',
        "One moment. pay(amount=500)",
        'pay {"amount": 500}',
        "```tool_code\nprint(default_api.anything())\n```",
        '<invoke name="anything"><parameter name="a">1',
        "<freeze_card><last4>7316</last4>",
        '{"last4": "7316"}</tool_call>',
        "Action: freeze_card\nAction Input: 7316",
        '{"tool": "pay", "amount": 5}',
        "freeze_card",
    ],
)
async def test_a_call_written_as_text_is_never_a_reply(provider, api, written):
    with pytest.raises(BridgeError, match="printed a tool call"):
        await ask(provider.script(written).model(api), tools=TOOLS)


@pytest.mark.parametrize(
    "written",
    [
        "You can pay (by card or transfer) until Friday. How to pay: open the app.",
        "Which card(s) shall I freeze? You may pay {amount} later.",
        "[Pay now](https://bank.example/pay?to=c1) or see our analysis: it is final.",
        "Analysis of your spending is in the app.",
        '{"response": "Hi", "intent": "greeting"}',
    ],
)
async def test_an_ordinary_reply_is_left_alone(provider, written):
    assert (await ask(provider.script(written).model(), tools=TOOLS)).text == written


async def test_commentary_is_no_answer_and_phases_are_sent_back(provider):
    provider.thinking = False
    looking = LLMResponse(text="Looking.", tool_calls=call("get_dues").tool_calls)
    adapter = build_adapter(provider.script(looking, "You owe 4200.", "").model("responses"))

    def complete(messages):
        return adapter.complete(model="m", system="", messages=messages, tools=[DUES])

    history = after(await complete(HELLO))
    answer = (await complete(history)).text
    assert answer == "You owe 4200."
    with pytest.raises(BridgeError) as caught:
        await complete([*history, Message(role="assistant", content=answer), *HELLO])
    assert caught.value.kind == "empty"
    sent = [
        (item["role"], item.get("phase")) for item in provider.requests[-1].json["input"] if "role" in item
    ]
    assert sent == [
        ("user", None),
        ("assistant", "commentary"),
        ("assistant", "final_answer"),
        ("user", None),
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_server_that_refuses_store_runs_a_tool_loop_with_no_setting(provider, dialect):
    adapter = build_adapter(provider.script(call("get_dues"), "Done").model(dialect, max_tokens=50))
    first = await adapter.complete(model="m", system="", messages=HELLO, tools=[DUES])
    second = await adapter.complete(model="m", system="", messages=after(first), tools=[DUES])
    assert second.text == "Done"
    assert ["store" in request.json for request in provider.requests] == [True, False, False]
    assert (sign(first.tool_calls[0].id).encode() in provider.requests[-1].body) == (dialect == "gemini")


async def test_gemini_takes_a_call_that_it_did_not_sign(provider):
    approved = LLMResponse(tool_calls=[ToolCall(id="a1", name="get_dues")])
    assert (await ask(provider.script("Done").model("gemini"), after(approved))).text == "Done"


async def test_mistral_takes_another_providers_call_and_a_customers_message_after_its_result(provider):
    earlier = LLMResponse(tool_calls=[ToolCall(id="toolu_01", name="get_dues")])
    messages = [*after(earlier), Message(role="user", content="Well?")]
    assert (await ask(provider.script("Done").model("mistral"), messages)).text == "Done"
    assert provider.calls[-1].messages[-1].content == "Well?"


@pytest.mark.parametrize("api", ["chat", *DIALECTS])
@pytest.mark.parametrize("field", ["top_secret", "store"])
async def test_an_error_names_the_field_and_quotes_no_value(provider, api, field):
    config = provider.model(api, extra_body={field: "Asha", "top_secret": "Asha"})
    message = str(await failure(config))
    assert ("param top_secret" in message or f"param {field}" in message) and "Asha" not in message
    assert len(provider.requests) <= 2


@pytest.mark.parametrize(
    ("api", "answer"),
    [
        ("chat", Reply(400, json={"error": {"code": "context_length_exceeded", "message": "Too much"}})),
        ("chat", Reply(400, json={"object": "error", "message": "This model's maximum context length is 8"})),
        ("chat", Reply(400, json={"error": {"code": 400, "type": "exceed_context_size_error"}})),
        ("chat", Reply(400, json=[{"error": {"message": "The input token count (9) exceeds the maximum"}}])),
        ("anthropic", Reply(400, json={"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}})),
        ("responses", Reply(json={"status": "failed", "error": {"code": "context_length_exceeded"}})),
        ("mistral", Stop("cut_off")),
    ],
)
async def test_a_full_context_window_is_a_cut_off(provider, api, answer):
    assert (await failure(provider.script(answer).model(api))).kind == "cut_off"


@pytest.mark.parametrize("judged_by", ["zolva.yaml", "the policy", "the agent's model"])
async def test_a_models_name_may_come_from_the_environment(provider, tmp_path, monkeypatch, judged_by):
    for name, value in {"MODEL": "talker", "JUDGE": "checker", "KEY": provider.key}.items():
        monkeypatch.setenv(name, value)

    def model(variable):
        reached = f'base_url: "{provider.base_url}", api_key: "${{ENV:KEY}}"'
        return f'{{ provider: openai, name: "${{ENV:{variable}}}", {reached} }}'

    judge = f"judge: {model('JUDGE')}\n"
    policy = "post: [never: [threats]]\n" + (judge if judged_by == "the policy" else "")
    files = bank_files(
        model("MODEL"), policy=policy, files={"zolva.yaml": judge} if judged_by == "zolva.yaml" else {}
    )
    app = AgentApp.from_config(write_files(tmp_path, files))
    provider.script("Hello", "PASS")
    assert await app.run("support", "s1", "hi") == "Hello"
    expected = "talker" if judged_by == "the agent's model" else "checker"
    assert [asked.model for asked in provider.calls] == ["talker", expected]


async def test_a_runaway_text_is_refused_unread(provider, api):
    error = await failure(provider.script("word " * 700_000).model(api))
    assert (error.kind, "over 500,000 characters" in str(error)) == ("cut_off", True)
