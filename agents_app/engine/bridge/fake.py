"""An adapter for tests: it returns scripted replies and records each request."""

from collections.abc import Iterable, Sequence
from typing import Any

from agents_app.engine.bridge.types import BridgeError, LLMResponse, Message, ToolSpec


class FakeAdapter:
    """A model for tests. Each call uses the next entry of `script`.

    An `LLMResponse` is returned, a string is returned as the reply's text, and an exception is raised.
    """

    scripted = True

    def __init__(self, script: Iterable[LLMResponse | str | BaseException] = ()) -> None:
        self.script = list(script)
        #: One dict per call, with `model`, `system`, `messages` and `tools` as they were at the time.
        self.calls: list[dict[str, Any]] = []

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        self.calls.append(
            {
                "model": model,
                "system": system,
                "messages": [message.model_copy(deep=True) for message in messages],
                "tools": [spec.model_copy(deep=True) for spec in tools],
            }
        )
        if not self.script:
            raise BridgeError(
                f"The FakeAdapter's script is exhausted: it has no entry for call {len(self.calls)}."
            )
        entry = self.script.pop(0)
        if isinstance(entry, BaseException):
            raise entry
        return LLMResponse(text=entry) if isinstance(entry, str) else entry.model_copy(deep=True)
