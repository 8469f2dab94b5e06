"""One loopback server for the three model APIs, which rejects what the real services are known to reject."""

import asyncio
import itertools
from dataclasses import dataclass

from agents_app.engine.bridge import LLMResponse, ToolCall
from agents_app.engine.config.schema import ModelConfig
from tests.support.loopback import Loopback, Reply, awaited
from tests.support.provider_apis import APIS, Asked, Invalid

__all__ = ["API_NAMES", "Asked", "MockProvider", "Stop", "call", "say"]

API_NAMES = ("chat", "responses", "anthropic")
#: Servers that imitate Chat Completions, with ways of their own.
DIALECTS = {"gemini": "/v1beta/openai", "mistral": "/mistral/v1"}

_call_numbers = itertools.count(1)


def say(text):
    return LLMResponse(text=text)


def call(name, /, **args):
    return LLMResponse(tool_calls=[ToolCall(id=f"call_{next(_call_numbers)}", name=name, args=args)])


@dataclass
class Stop:
    """A reply that ends badly, in each API's own words: `cut_off`, `refused`, or another stop reason."""

    reason: str
    text: str = "Your balance is"


class MockProvider(Loopback):
    """Answers from `script`, then from `respond(asked)` or `adapter`.

    An answer is an LLMResponse, a string, a Stop or a raw Reply. With `thinking`, replies carry signed
    reasoning, and a request that replays it edited or after a changed prefix is rejected.
    """

    def __init__(
        self, script=(), *, respond=None, adapter=None, key="test-key", latency=0, thinking=True, **options
    ):
        super().__init__(**options)
        self.script(*script)
        self.respond = respond or (adapter and (lambda asked: adapter.complete(**vars(asked))))
        self.key = key
        self.latency = latency
        self.thinking = thinking
        self.calls = []
        self.rejected = []
        self._numbers = itertools.count(1)

    @property
    def base_url(self):
        return f"{self.url}/v1"

    def model(self, api="chat", **settings):
        if api in DIALECTS:
            return self.model("chat", base_url=self.url + DIALECTS[api], **settings)
        chosen = {"provider": "anthropic"} if api == "anthropic" else {"provider": "openai", "api": api}
        return ModelConfig(
            **{"name": "mock-model", "base_url": self.base_url, "api_key": self.key} | chosen | settings
        )

    async def answer(self, request):
        api = next((api for api in APIS if request.path.endswith(api.path)), None)
        if api is None or request.method != "POST":
            self.rejected.append(f"no route {request.method} {request.path}")
            return Reply(404, body="<html>Not found</html>")
        headers = {api.request_id_header: f"req_{next(self._numbers)}"}
        try:
            api.authenticate(request.headers, self.key)
            asked = api.read(request)
            if self._record:
                self.calls.append(asked)
            if not (self._script or self.respond):
                raise Invalid("the mock's script is exhausted")
        except Invalid as error:
            self.rejected.append(str(error))
            return Reply(error.status, json=api.error(error), headers=headers)

        answer = self._script.popleft() if self._script else await awaited(self.respond(asked))
        if self.latency:
            await asyncio.sleep(self.latency)
        if isinstance(answer, Reply):
            return answer
        stop = answer.reason if isinstance(answer, Stop) else None
        if not isinstance(answer, LLMResponse):
            answer = say(answer.text if stop else answer)
        usage = (
            answer.usage.input_tokens or len(request.body) // 4,
            answer.usage.output_tokens or len(answer.text) // 4 + 1,
        )
        return Reply(json=api.write(request.json, answer, stop, usage, self.thinking), headers=headers)
