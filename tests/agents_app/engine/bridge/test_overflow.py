import pytest

from agents_app.engine.bridge import BridgeError, ContextOverflow, Message, build_adapter
from tests.support.loopback import Reply
from tests.support.providers import Stop


def error(message, status=400, **fields):
    return Reply(status, json={"error": {"message": message, **fields}})


OVERFLOWS = {
    "OpenAI": error("This model's maximum context length is 8192 tokens. However, your messages resulted"),
    "Azure": error("Input tokens exceed the configured limit of 272000 tokens."),
    "Responses": error("Your input exceeds the context window of this model."),
    "Anthropic": error("prompt is too long: 213462 tokens > 200000 maximum"),
    "Anthropic, with the reply": error("input length and `max_tokens` exceed context limit: 9 + 8 > 16"),
    "vLLM": error("The decoder prompt (length 5951) is longer than the maximum model length of 4096."),
    "vLLM, newer": error("You passed 9 input tokens. However, the model's context length is only 8 tokens"),
    "llama.cpp": error("request (9 tokens) exceeds the available context size (8 tokens), try increasing it"),
    "Ollama": error("prompt too long; exceeded max context length by 12 tokens"),
    "Ollama, as a 500": Reply(500, json={"error": "the input length exceeds the context length"}),
    "LiteLLM": error("litellm.ContextWindowExceededError: litellm.BadRequestError", code="400"),
    "FastAPI": Reply(400, json={"detail": "This model's maximum context length is 8 tokens"}),
    "plain text": Reply(400, body="prompt is too long"),
    "a proxy": Reply(413, body="<html>413 Request Entity Too Large</html>"),
    "a gateway's 200": error("This endpoint's maximum context length is 8192 tokens", 200),
}
OTHERS = {
    "a rate limit": error("Too many tokens, please wait before trying again.", 429),
    "too many tools": error("Invalid 'tools': array too long."),
    "a long reply": Stop("cut_off"),
}


async def failure(provider, api, answer):
    adapter = build_adapter(provider.script(answer, answer, answer).model(api))
    with pytest.raises(BridgeError) as raised:
        await adapter.complete(model="m", system="", messages=[Message(role="user", content="Hi")], tools=[])
    return raised.value


@pytest.mark.parametrize("name", [*OVERFLOWS, *OTHERS])
async def test_an_overflow_is_told_from_other_errors(provider, name):
    raised = await failure(provider, "chat", (OVERFLOWS | OTHERS)[name])
    assert isinstance(raised, ContextOverflow) == (name in OVERFLOWS)
    assert name in OTHERS or len(provider.requests) == 1


@pytest.mark.parametrize(
    ("api", "answer"),
    [
        ("anthropic", Stop("model_context_window_exceeded")),
        ("mistral", Stop("cut_off")),
        ("responses", Reply(json={"status": "failed", "error": {"code": "context_length_exceeded"}})),
    ],
)
async def test_a_reply_that_stops_at_a_full_window_is_an_overflow(provider, api, answer):
    assert isinstance(await failure(provider, api, answer), ContextOverflow)
